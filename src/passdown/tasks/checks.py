"""Run a check, and say which of passed, failed, timed out and could not run it was."""

from __future__ import annotations

import re
import tempfile
import threading
from collections.abc import Iterable, Mapping, Sequence
from glob import glob
from pathlib import Path
from typing import Literal, NamedTuple

from passdown.base.errors import PassdownError
from passdown.base.redact import redact, scrub
from passdown.base.text import now, printable, without_colour
from passdown.contract.globs import any_matches
from passdown.system.processes import run_process
from passdown.system.revision import Snapshot, digest
from passdown.tasks.junit import Tests, names, read_reports
from passdown.tasks.runners import past_failures, python_path, stopped_early, with_report
from passdown.tasks.task import Evidence, Result, Task

_OUTPUT_KEPT = 1200
_STOPPED_EARLY = "The run of the tests stopped early."
_NOT_RUN = (126, 127, 9009)  # the shell's codes for a program that is missing or not executable
# How Python, Node and the shells say that the module or script to start is not there.
_NOT_FOUND = (
    r"(?:python[\w.]*: (?:No module named |can't open file '"
    r"|Error while finding module specification for ')|sh: 0: (?:cannot|Can't) open "
    r"|Error: Cannot find module ')([^'\n:]+)"
)
# No task is to write one of these, so its absence is never the work left undone.
_PYTHON_TOOLS = ("pytest", "mypy", "ruff", "flake8", "pylint", "black", "coverage", "tox", "nox")
# How pytest, unittest, Go and Jest name what failed.
_FAILING = r"(?m)^[ \t-]*(?:FAILED|FAIL|ERROR):?[ \t]+(\w\S*(?: \([A-Za-z_][\w.]*\))?)"


class Checked(NamedTuple):
    command: str
    result: Literal["passed", "failed", "timed out", "could not run"]
    output: str
    failing: frozenset[str] = frozenset()  # the tests that its whole output names as failing
    missing: str = ""  # the script or module that it failed to find, which may be the very work
    tests: Tests | None = None  # none if they were not counted
    uncounted: str = ""  # why not, where there was a report

    @property
    def as_failure(self) -> Result:
        """The result of an attempt that this check turns down."""
        return "timed out" if self.result == "timed out" else "failed"

    def __str__(self) -> str:
        said = f"`{self.command}` {self.result}"
        return f"{said}:\n{self.output}" if self.output else f"{said}."


class Checker(NamedTuple):
    folder: Path
    timeout: float
    env: Mapping[str, str] = {}
    cancel: threading.Event | None = None
    inside: Sequence[str] = ()  # the sandbox's command
    scratch: Path | None = None  # where a check may write its report; else the system's

    def importing_from(self, roots: Sequence[str]) -> Checker:
        """So that Python looks in these parts of the checker's folder, before any install."""
        if not roots:
            return self
        path = python_path([self.folder / root for root in roots], self.env)
        return self._replace(env={**self.env, **path})

    def run(self, command: str) -> Checked:
        return self._run(command, command, self.env)

    def run_counting(self, command: str, report: str = "") -> Checked:
        """Run it, and count its tests. `report` is the glob of the JUnit XML that it may write."""
        checked = self._count(command, report)
        if checked.uncounted != _STOPPED_EARLY:
            return checked
        # Not at first: pytest would fail to start under a script that sets its own PYTHONPATH.
        with tempfile.TemporaryDirectory(prefix="passdown-", dir=self.scratch) as folder:
            env = {**self.env, **past_failures(Path(folder), self.env)}
            whole = self._replace(env=env)._count(command, report)
        return whole if whole.tests else checked

    def _count(self, command: str, report: str) -> Checked:
        earlier = self._stamps(report)
        with tempfile.TemporaryDirectory(prefix="passdown-", dir=self.scratch) as folder:
            ours = Path(folder, "junit.xml")
            counting = with_report(command, self.folder, ours)
            checked = self._run(command, counting.command, {**self.env, **counting.env})
            checked = checked._replace(output=_without_line(checked.output, folder))
            written = sorted(file for file, _ in self._stamps(report) - earlier)
            if not written and ours.exists():
                written = [ours]
            if not written or checked.result not in ("passed", "failed"):
                return checked
            if stopped_early(checked.output):
                return checked._replace(uncounted=_STOPPED_EARLY)
            try:
                return checked._replace(tests=read_reports(written, self.folder))
            except PassdownError as error:
                return checked._replace(uncounted=error.message)

    def _stamps(self, pattern: str) -> set[tuple[Path, int]]:
        """A report that an earlier run left says nothing of this one."""
        found = glob(pattern, root_dir=self.folder, recursive=True) if pattern else []
        files = [self.folder / name for name in found]
        return {(file, file.stat().st_mtime_ns) for file in files if file.is_file()}

    def _run(self, command: str, as_run: str, env: Mapping[str, str]) -> Checked:
        ran = run_process(
            as_run, self.folder, self.timeout, env=env, cancel=self.cancel, inside=self.inside
        )
        said = without_colour(ran.stdout + ran.stderr).replace(str(self.folder), ".")
        output = printable(scrub(said[-4 * _OUTPUT_KEPT :])).strip()
        if len(output) > _OUTPUT_KEPT:
            output = "[cut] " + output[-_OUTPUT_KEPT:]
        if ran.code is None:
            return Checked(command, "timed out", output)
        # A script of the project's own that is not there yet may be the very work.
        unwritten = re.match(r"\./\S+", command) and not (self.folder / command.split()[0]).exists()
        missing = command.split()[0][2:] if unwritten else _not_found(command, said)
        if (ran.code in _NOT_RUN and not unwritten) or (ran.code and missing in _PYTHON_TOOLS):
            return Checked(command, "could not run", output)
        if ran.code:
            failing = frozenset(re.findall(_FAILING, said))
            return Checked(command, "failed", output, failing, missing)
        return Checked(command, "passed", output)

    def first_failure(self, commands: Iterable[str]) -> Checked | None:
        ran = map(self.run, dict.fromkeys(filter(None, commands)))
        return next((checked for checked in ran if checked.result != "passed"), None)


def why_not_green(checked: Checked) -> str:
    """Blank if it passed and, where it runs tests, one passed and none failed."""
    if checked.result != "passed":
        return str(checked)
    tests, command = checked.tests, f"`{checked.command}`"
    if tests and tests.failed:
        return f"{command} exits 0, but these tests fail: {names(tests.failed)}."
    if tests and not tests.passed:
        skipped = f" Skipped or expected to fail: {names(tests.skipped)}." if tests.skipped else ""
        return f"{command} exits 0, but no test ran and passed.{skipped}"
    return ""


def _without_line(output: str, holding: str) -> str:
    return "\n".join(line for line in output.split("\n") if holding not in line)


def _not_found(command: str, said: str) -> str:
    """Only what the command itself names: a failed import further in is the code's own fault."""
    found = re.search(_NOT_FOUND, said[-_OUTPUT_KEPT:])
    name = re.split(r"[\\/]", found[1].strip())[-1] if found else ""
    return name if name in re.findall(r"[\w.-]+", command) else ""


def refuse_unsafe_check(check: str) -> None:
    if check != printable(check):
        raise PassdownError("The check holds a control character.", "Put the command in a script.")
    if secrets := redact(check)[1]:
        raise PassdownError(
            f"The check holds a secret ({secrets[0]}), and it would be committed.",
            "Use an environment variable.",
        )


def evidence_for(task: Task, snapshot: Snapshot, revision: str = "") -> Evidence:
    protected = {}
    if task.protect:
        for path, id_ in snapshot.files.items():
            if any_matches(task.protect, path):
                protected[path] = id_
    return Evidence(
        task.check, revision or snapshot.revision, now(), digest(protected) if protected else ""
    )
