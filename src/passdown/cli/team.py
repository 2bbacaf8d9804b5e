"""The commands for working on several branches."""

from __future__ import annotations

from pathlib import Path

import click

from passdown.base.text import plural
from passdown.cli import output
from passdown.cli.options import directory, directory_option, json_option
from passdown.cli.output import say
from passdown.project import Project
from passdown.records.caller import require_person
from passdown.records.trail import delete_trails
from passdown.report.figures import entry_json
from passdown.sealing.branches import prune_handoffs
from passdown.sealing.merge import merge_files
from passdown.store.root import project_root
from passdown.store.store import Store


@click.command()
@click.option("--dry-run", is_flag=True, help="Say what would go, and change nothing.")
@click.option("--trail", is_flag=True, help="Delete the trail instead, on every branch.")
@directory_option
@json_option
def prune(dry_run: bool, trail: bool) -> None:
    """Clear the handoffs of merged branches, and keep their entries.

    \b
    Examples:
      passdown prune           on main, after a merge
      passdown prune --trail   forget what was asked and answered since the handoff
    """
    if trail:
        _prune_trail(dry_run)
        return
    pruned = prune_handoffs(Project(directory()), dry_run=dry_run)
    if output.as_json({"removed": pruned.removed, "kept": list(map(entry_json, pruned.kept))}):
        return
    for name in pruned.removed:
        say("Would remove " if dry_run else "Removed ", name)
    if pruned.kept:
        say("Their entries stay in force, in the register:")
        output.entries(pruned.kept)
    if not pruned.removed:
        say("No merged branch has left a handoff.")


def _prune_trail(dry_run: bool) -> None:
    if not dry_run:
        require_person("prune")
    sessions = delete_trails(Store(project_root(directory())), dry_run=dry_run)
    if output.as_json({"removed": [], "kept": [], "trails": sessions}):
        return
    if sessions:
        verb = "Would delete" if dry_run else "Deleted"
        say(f"{verb} the trail of {plural(sessions, 'session')}.")
    else:
        say("There is no trail.")


@click.command("merge-driver")
@click.argument("base", type=click.Path(path_type=Path))
@click.argument("ours", type=click.Path(path_type=Path))
@click.argument("theirs", type=click.Path(path_type=Path))
@click.argument("name")
@directory_option
def merge_driver(base: Path, ours: Path, theirs: Path, name: str) -> None:
    """Merge two versions of a handoff or task. `init` tells git to call this.

    \b
    Example, in git's settings:
      passdown merge-driver %O %A %B %P
    """
    merge_files(directory(), directory() / base, directory() / ours, directory() / theirs, name)
