"""The files that a transfer test leaves: JSON, JUnit XML, and each trial's raw material."""

from __future__ import annotations

import re
import shutil
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import msgspec

from passdown.base.errors import PassdownError
from passdown.base.text import printable
from passdown.system.atomic import write_atomic
from passdown.system.files import pretty_json
from passdown.transfer.results import FORMAT, Results, Trial

REPORT, JUNIT, PAGE, RAW, IN_PROGRESS = "report.json", "junit.xml", "report.html", "raw", ".trials"
REPORT_MARK = ".passdown-eval"


def prepare_folder(out: Path) -> None:
    """Clear an earlier run's results, but never files that are not ours."""
    ours = [out / name for name in (REPORT, JUNIT, PAGE, RAW)]
    taken = [path for path in ours if path.exists()]
    if taken and not (out / REPORT_MARK).exists():
        raise PassdownError(
            f"{taken[0]} exists, and passdown did not write it.", "Choose another --out."
        )
    if not out.exists():
        write_atomic(out / ".gitignore", b"*\n")
    write_atomic(out / REPORT_MARK, b"")
    for path in ours:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def write_artifacts(out: Path, results: Results, trials: list[Trial]) -> None:
    names = ("date", "passdown", "agent", "agent_version", "model", "scripted")
    origin = {"format": FORMAT} | {name: getattr(results, name) for name in names}
    for trial in trials:
        files = {"handoff.md": trial.handoff, "handoff-transferred.md": trial.transferred}
        files["trial.json"] = pretty_json(origin | msgspec.to_builtins(trial))
        for name, text in files.items():
            write_atomic(
                out / RAW / trial.task / str(trial.repeat) / name, text.encode(), durable=False
            )
    write_atomic(out / JUNIT, _junit(results))
    write_atomic(out / REPORT, pretty_json(results).encode())
    if not any(trial.error for trial in trials):  # else the next run repeats only those
        shutil.rmtree(out / IN_PROGRESS, ignore_errors=True)


def _junit(results: Results) -> bytes:
    def add(parent: Element, tag: str, **attributes: str) -> Element:
        safe = {k: re.sub("[\ufffe\uffff]", "", printable(v)) for k, v in attributes.items()}
        return SubElement(parent, tag, safe)

    root = Element("testsuites")
    suite = add(root, "testsuite", name=results.suite, timestamp=results.date[:19])
    for task in results.tasks:
        case = add(suite, "testcase", classname="transfer", name=task.id)
        if task.unfair:
            add(case, "skipped", message="Unfair: it fails even with the whole request.")
        elif task.cause:
            add(case, "failure", type=task.cause, message=f"{task.signal} {task.repair}")
        elif task.errors:
            add(case, "error", message="; ".join(task.errors))
    gate = add(root, "testsuite", name=f"{results.suite}: {results.decision}")
    for check in results.scorecard:
        case = add(gate, "testcase", classname="scorecard", name=check.name)
        if not check.passed:
            add(case, "failure", message=f"{check.condition}: {check.result}")
    for group in (root, suite, gate):
        for attribute, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
            group.set(attribute, str(len(group.findall(f".//{tag}"))))
    indent(root)
    xml: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    return xml
