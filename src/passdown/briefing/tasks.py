"""What a briefing says of the tasks."""

from __future__ import annotations

from typing import NamedTuple

from passdown.base.errors import PassdownError
from passdown.base.text import listing, one_line
from passdown.project import Project
from passdown.tasks.files import TaskBook
from passdown.tasks.task import PERSON, Attempt, Task

_NOTES_ROOM = 1500


class TaskBriefing(NamedTuple):
    id: str
    task: list[str]
    notes: list[str]  # newest first, like the next two
    done: list[str]
    claimed: list[str]
    pilot_notes: str = ""


def next_step(book: TaskBook) -> str:
    """By the task list as it is now. Blank when no task is left."""
    if ready := book.ready():
        return f"Task {ready[0].id}: {one_line(ready[0].title)}"
    if left := [f"{task.id} ({task.status})" for task in book.tasks if not task.finished]:
        return f"No task is ready. A person should look at {listing(left, 5)}."
    return ""


def _task_lines(task: Task, assigned: bool) -> list[str]:
    lines = [f"{'Task' if assigned else 'Next in the task list,'} {task.id}: {task.title}"]
    if task.check:
        lines.append(f"It is done when this passes: `{task.check}`")
    if task.protect:
        lines.append(f"Do not change: {listing(task.protect, 20)}")
    if any(attempt.agent == PERSON for attempt in task.attempts):
        lines.append(
            "A person rejected earlier work on it. Where their reason, below, differs from the"
            " task's title or details, the reason wins."
        )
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
    opening = "" if attempt.agent == PERSON else f"Attempt {number} ({attempt.result})."
    return "\n".join(filter(None, [f"{opening} {notes}".strip(), why]))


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
        held_up = "" if assigned else next_step(book)
        return TaskBriefing("", [held_up] if held_up else [], [], done, claimed)
    notes = [_attempt_lines(n, attempt) for n, attempt in task.numbered_attempts()]
    lines = _task_lines(task, bool(assigned))
    return TaskBriefing(task.id, lines, notes[::-1], done, claimed, task.pilot_notes)
