"""The register's commands."""

from __future__ import annotations

import os

import click

from passdown import api
from passdown.cli import output
from passdown.cli.options import directory, directory_option, handoff_option, json_option
from passdown.contract.entries import Entry
from passdown.project import Project
from passdown.records.caller import caller
from passdown.report.figures import entry_json
from passdown.sealing import entries


def _report(verb: str, entry: Entry) -> None:
    if not output.as_json(entry_json(entry)):
        output.say(output.styled(verb, "green"), " ", *output.entry_line(entry))


@click.command()
@click.argument("kind")
@click.argument("text")
@click.option("--path", metavar="GLOB", default="", help="The files that the entry concerns.")
@click.option("--deny", metavar="RULE", multiple=True, help="Have the guard enforce a constraint.")
@handoff_option
@directory_option
@json_option
def note(kind: str, text: str, path: str, deny: tuple[str, ...], handoff: str | None) -> None:
    """Add an entry that stays in force until it is retired.

    KIND is constraint, decision, risk, question or dead-end.

    \b
    Examples:
      passdown note constraint "Never recompute the fee in a template"
      passdown note constraint "Only I push" --deny "run:git push*"
      passdown note risk "The PDF invoice has no test" --path "pdf/**"
    """
    project = Project(directory(), handoff)
    origin, task = caller(project, "note"), os.environ.get("PASSDOWN_TASK", "")
    _report("Noted", entries.note(project, kind, text, origin, path, task, deny))


@click.command()
@click.argument("entry_id", metavar="ID")
@click.option("--reason", metavar="TEXT", required=True, help="Why it no longer holds.")
@handoff_option
@directory_option
@json_option
def retire(entry_id: str, reason: str, handoff: str | None) -> None:
    """End an entry, with a reason.

    The briefing and `passdown status --entries` show the ids.

    \b
    Example:
      passdown retire r-1a2b3c4d --reason "the PDF has a test now"
    """
    _report("Retired", api.retire(directory(), entry_id, reason, handoff=handoff))


@click.command()
@click.argument("entry_id", metavar="ID")
@click.argument("text")
@handoff_option
@directory_option
@json_option
def answer(entry_id: str, text: str, handoff: str | None) -> None:
    """Answer an open question. For a person only.

    The answer stays in force as a decision, and a task that waited for it is open again.
    ID is the question's, or that task's.

    \b
    Example:
      passdown answer q-1a2b3c4d "Round half up"
    """
    _report("Answered", api.answer(directory(), entry_id, text, handoff=handoff))
