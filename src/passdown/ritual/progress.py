"""What a briefing says of the tasks."""

from __future__ import annotations

from typing import NamedTuple

from passdown.contract.errors import PassdownError
from passdown.contract.text import listing, one_line
from passdown.project.project import Project
from passdown.tasks.book import TaskBook
from passdown.tasks.task import Attempt, Task

_NOTES_ROOM = 1500


class TaskBriefing(NamedTuple):
    id: str
    task: list[str]
    notes: list[str]  # newest first, like the next two
    done: list[str]
    claimed: list[str]


def _task_lines(task: Task, assigned: bool) -> list[str]:
    lines = [f"{'Task' if assigned else 'Next in the task list,'} {task.id}: {task.title}"]
    lines += [f"It is done when this passes: `{task.check}`"] if task.check else []
    lines += [f"Do not change: {listing(task.protect, 20)}"] if task.protect else []
    if task.parked and not assigned:
        lines.append(f"Its unfinished work is parked: see `git show {task.parked}`.")
    return [*lines, task.details] if task.details else lines


def _attempt_lines(number: int, attempt: Attempt) -> str:
    notes = attempt.notes
    if len(notes) > _NOTES_ROOM:
        notes = f"{notes[: _NOTES_ROOM // 3]} [cut] {notes[-2 * _NOTES_ROOM // 3 :]}"
    why = (
        attempt.why if len(attempt.why) < 800 else f"{attempt.why[:300]} [cut] {attempt.why[-500:]}"
    )
    return "\n".join(filter(None, [f"Attempt {number} ({attempt.result}). {notes}".strip(), why]))


def task_briefing(project: Project, assigned: str) -> TaskBriefing:
    """For the assigned task, or else the first that is ready."""
    book = TaskBook(project.root)
    try:
        task = book.find(assigned) if assigned else next(iter(book.ready()), None)
    except PassdownError as error:
        return TaskBriefing("", [f"The tasks cannot be read; tell the person. {error}"], [], [], [])
    done, claimed = (
        [f"{t.id} {one_line(t.title, 100)}" for t in reversed(book.tasks) if t.status == status]
        for status in ("done", "claimed")
    )
    if task is None:
        return TaskBriefing("", [], [], done, claimed)
    notes = [_attempt_lines(n, attempt) for n, attempt in enumerate(task.attempts, 1)]
    return TaskBriefing(task.id, _task_lines(task, bool(assigned)), notes[::-1], done, claimed)
