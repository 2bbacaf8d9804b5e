"""`passdown import`, for a task list: do it, and say what became of each row."""

from __future__ import annotations

from pathlib import Path

import msgspec

from passdown.base.text import listing, plural
from passdown.cli import output
from passdown.cli.output import say, talk
from passdown.cli.task_display import task_json, task_line
from passdown.importing.tasks import ImportedTasks, adopt_list
from passdown.project import Project

_LINES_SHOWN = 30


def import_tasks(project: Project, path: Path, *, check: str, tag: str, dry_run: bool) -> None:
    report = adopt_list(project, path, check=check, tag=tag, dry_run=dry_run)
    tasks = [task_json(task) for task in report.tasks]
    if output.as_json({"kind": "tasks", **msgspec.structs.asdict(report), "tasks": tasks}):
        return
    say(_summary(report))
    touched = {*report.added, *report.updated}
    shown = [task for task in report.tasks if task.id in touched][:_LINES_SHOWN]
    width = max((len(task.id) for task in shown), default=0)
    output.say_lines(("  ", *task_line(task, width)) for task in shown)
    if len(touched) > len(shown):
        say(f"  and {len(touched) - len(shown):,} more")
    for lines in ([f"Skipped {line}." for line in report.skipped], report.notes):
        output.say_lines([line] for line in lines[:_LINES_SHOWN])
        if len(lines) > _LINES_SHOWN:
            say(f"And {len(lines) - _LINES_SHOWN:,} more, which --json lists.")
    if report.gone:
        say(f"No longer in the list, and kept until `passdown task drop`: {listing(report.gone)}.")
    if unchecked := sum(not task.check and not task.finished for task in report.tasks):
        talk(
            f"With no check, {plural(unchecked, 'task')} can only be claimed, never done."
            " Import again with one, such as --check 'pytest -k {id_}'."
        )
    if dry_run:
        talk("This was a dry run: nothing was written.")


def _summary(report: ImportedTasks) -> str:
    tag = f", tag {report.tag}" if report.tag else ""
    name = f"{report.source} ({report.format}{tag})"
    if not report.tasks:
        return f"{name} holds no tasks. A task is a `- [ ]` line, or a JSON object with a title."
    total, added, updated = len(report.tasks), len(report.added), len(report.updated)
    return (
        f"{name}: {plural(total, 'task')}, {sum(t.finished for t in report.tasks):,} finished;"
        f" {added:,} new, {updated:,} updated, {total - added - updated:,} unchanged."
    )
