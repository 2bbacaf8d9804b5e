"""`passdown import`, and what `init` finds to import."""

from __future__ import annotations

import shlex

import click
from msgspec.structs import asdict

from passdown.base.errors import PassdownError
from passdown.base.sizes import MEGABYTE
from passdown.base.text import listing, one_line, plural
from passdown.cli import output
from passdown.cli.options import directory, directory_option, json_option
from passdown.cli.output import say, styled, talk
from passdown.handoff.document import Handoff
from passdown.importing.handoff import Imported, import_handoff
from passdown.importing.recognise import list_format
from passdown.importing.task_lists import find_lists
from passdown.project import Project
from passdown.records.caller import require_person
from passdown.report.figures import entry_json
from passdown.system.files import read_text

_ROWS = 40


@click.command("import")
@click.argument("file", type=click.Path())
@click.option("--dry-run", is_flag=True, help="Show what would happen, and write nothing.")
@click.option("--as", "kind", type=click.Choice(["handoff", "tasks"]), help="Say what the file is.")
@click.option(
    "--check",
    metavar="TEMPLATE",
    default="",
    help="Each task's check; {id} is its id, and {id_} that id with underscores.",
)
@click.option("--tag", metavar="NAME", default="", help="Which tag of a Task Master list.")
@click.option("--handoff", metavar="FILE", type=click.Path(), help="Write this, not SESSION.md.")
@directory_option
@json_option
def import_(
    file: str, dry_run: bool, kind: str | None, check: str, tag: str, handoff: str | None
) -> None:
    """Adopt a handoff or a task list that you already keep.

    A handoff is put in passdown's sections and sealed; of a log, the newest entry is taken. The
    original is kept. Only a person may run it.

    Of Task Master's tags it takes the one in state.json, else master, else the first. An id holds
    only letters, digits, -, _ and a dot, so it is safe in a check. If a stand-up would stop,
    importing a handoff exits 3 and writes nothing.

    \b
    Examples:
      passdown import HANDOFF.md --dry-run
      passdown import claude-progress.txt
      passdown import prd.json --check "pytest -k {id_}"
    """
    if not dry_run:
        require_person("import")
    path = directory() / file
    if kind is None and path.is_dir():
        kind = "tasks"
    elif kind is None:
        text = read_text(path, 20 * MEGABYTE, guess=True).text
        kind = "tasks" if check or tag or list_format(text, file) else "handoff"
    if kind == "tasks":
        from passdown.cli.import_tasks import import_tasks

        if handoff:
            fix = "Leave it out, or add `--as handoff`."
            raise PassdownError(f"{file} is read as a task list, which takes no --handoff.", fix)
        import_tasks(Project(directory()), path, check=check, tag=tag, dry_run=dry_run)
        return
    if path.is_dir():
        raise PassdownError(f"{file} is a folder.", "Name the one file that is the handoff.")
    if check or tag:
        raise PassdownError("--check and --tag are for task lists.", "Leave them out.")
    imported = import_handoff(directory(), file, handoff=handoff, dry_run=dry_run)
    facts = asdict(imported)
    moved = [entry_json(entry) for entry in imported.moved]
    if not output.as_json({"kind": "handoff", **facts, "moved": moved}):
        _show(imported)


def _show(imported: Imported) -> None:
    verb = "Would import" if imported.dry_run else "Imported and sealed"
    say(styled(f"{verb} {imported.source} as {imported.handoff}", "green", bold=True))
    for placed in imported.placed[:_ROWS]:
        source = one_line(placed.source, 44).ljust(44)
        say(f"  {source}  -> {placed.section} ", styled(f"({placed.items})", dim=True))
    if more := imported.placed[_ROWS:]:
        say(f"  and {len(more):,} more; --json lists them")
    if imported.unplaced:
        titles = listing([f'"{one_line(title, 60)}"' for title in imported.unplaced], _ROWS)
        say(styled("Not placed", "warning"), f", and kept under their own headings: {titles}")
    if imported.older_entries:
        older = plural(imported.older_entries, "older entry", "older entries")
        say(f'Took the newest entry, "{one_line(imported.entry, 80)}", and left out {older}.')
    say(f"Next step: {one_line(imported.next) or 'none found'}")
    for entry in imported.moved:
        say("To the register: ", *output.entry_line(entry))
    say(f"The original: {imported.original}")
    if imported.replaced not in ("", imported.original):
        say(f"The handoff that it replaces: {imported.replaced}")
    output.findings(imported.findings, err=True)
    if imported.dry_run:
        talk("Nothing was written.")


def import_offers(project: Project) -> list[str]:
    """The command for each handoff and task list that is not passdown's yet."""
    names = project.found_handoffs
    if project.handoff_path.is_file():
        try:
            if Handoff(read_text(project.handoff_path, guess=True).text, project.handoff_name).seal:
                names = []
        except PassdownError:
            pass  # `check` says what is wrong with it
    found = dict.fromkeys([*names[:5], *find_lists(project.root)])
    paths = [f"./{name}" if name.startswith("-") else name for name in found]
    return [f"passdown import {shlex.quote(path)}" for path in paths]
