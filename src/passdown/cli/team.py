"""The commands for working on several branches."""

from __future__ import annotations

from pathlib import Path

import click

from passdown.cli import output
from passdown.cli.options import directory, directory_option, json_option
from passdown.cli.output import say
from passdown.project import Project
from passdown.sealing.branches import prune_handoffs
from passdown.sealing.merge import merge_files


@click.command()
@click.option("--dry-run", is_flag=True, help="Say what would go, and change nothing.")
@directory_option
@json_option
def prune(dry_run: bool) -> None:
    """Clear the handoffs of merged branches, and keep their entries.

    \b
    Example, on main after a merge:
      passdown prune
    """
    pruned = prune_handoffs(Project(directory()), dry_run=dry_run)
    if output.as_json(
        {"removed": pruned.removed, "kept": list(map(output.entry_json, pruned.kept))}
    ):
        return
    for name in pruned.removed:
        say("Would remove " if dry_run else "Removed ", name)
    if pruned.kept:
        say("Their entries stay in force, in the register:")
    for entry in pruned.kept:
        say("  ", *output.entry_line(entry))
    if not pruned.removed:
        say("No merged branch has left a handoff.")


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
    merge_files(directory() / base, directory() / ours, directory() / theirs, name)
