"""`passdown report`: the project on one page."""

from __future__ import annotations

from pathlib import Path

import click

from passdown.base.errors import PassdownError
from passdown.cli import output
from passdown.cli.options import directory, directory_option, handoff_option, json_option
from passdown.cli.output import say, styled, talk
from passdown.project import Project
from passdown.report.overview import Overview
from passdown.report.project import project_page
from passdown.store.layout import REPORT_PAGE
from passdown.system.atomic import write_atomic


def _keep(project: Project, page: bytes) -> Path:
    """In the store, or else in the ignored folder that stands in for it."""
    for store in (project.store, project.store.spare):
        if store.write_bytes(REPORT_PAGE, page):
            return store.path(REPORT_PAGE)
    raise PassdownError(
        f"Cannot write to {project.store.folder}.", "Name another place with `--out FILE`."
    )


def _write(path: Path, page: bytes) -> Path:
    if path.exists() and path.suffix.lower() not in (".html", ".htm"):
        raise PassdownError(
            f"{path} exists and is not a page, so it was left alone.",
            "Give `--out` a file name that ends in .html.",
        )
    write_atomic(path, page)
    return path.absolute()


@click.command()
@click.option(
    "--out", metavar="FILE", type=click.Path(), help="Write the page here, not in the store."
)
@handoff_option
@directory_option
@json_option
def report(out: str | None, handoff: str | None) -> None:
    """Write one HTML page of the project, and print its path.

    It opens with what needs a person, then shows the verdict, each task's work, the handoff,
    sessions, rewrites, the register, stops and refused actions. It works offline.

    It exits 0 even for a stop; use `check` as a gate. --out replaces only an .html or .htm file.
    The page holds up to 200 rows a list, 150 paragraphs of the handoff, 200 lines of each of 40
    diffs, and 1,000 characters a text. Absolute paths are shortened.

    \b
    Examples:
      passdown report
      passdown report --out ~/billing.html
    """
    overview = Overview(directory(), handoff)
    page = project_page(overview)
    path = _keep(overview.project, page) if out is None else _write(directory() / out, page)
    found = overview.report
    facts = {
        "path": str(path),
        "verdict": found.verdict if found else None,
        "cause": found.cause if found else None,
        "problems": overview.problems,
    }
    if not output.as_json(facts | overview.timeline.to_json()):
        for problem in overview.problems:
            talk(styled("warning", "warning"), f"  {problem}")
        say(str(path))
