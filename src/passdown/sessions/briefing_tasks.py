"""What a briefing says of the tasks."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from passdown.base.errors import PassdownError
from passdown.base.text import listing, one_line
from passdown.project import Project
from passdown.tasks.files import TaskBook
from passdown.tasks.task import Attempt, Task

TALLY = "Of the tasks, "
_NOTES_ROOM = 1500
_COUNTS = TALLY + r"(\d+ \w+(, )?)*\."
_NONE_READY = r"Every task is finished\.|No task is ready\. A person should look at .*?\.(?= |$)"


class TaskBriefing(NamedTuple):
    id: str
    task: list[str]
    notes: list[str]  # newest first, like the next two
    done: list[str]
    claimed: list[str]
    # Given the handoff's status, goal or next step, brings what a run wrote there up to date.
    restated: Callable[[Sequence[str]], list[str]] = list


def tally(book: TaskBook) -> str:
    counts = Counter(task.status for task in book.tasks)
    return f"{TALLY}{', '.join(f'{count} {name}' for name, count in sorted(counts.items()))}."


def _step(task: Task) -> str:
    return f"Task {task.id}: {one_line(task.title)}"


def next_step(book: TaskBook, task: Task | None) -> str:
    ready = book.ready()
    if ready := [t for t in ready if task and t.id == task.id] or ready:
        return _step(ready[0])
    if left := [f"{t.id} ({t.status})" for t in book.tasks if not t.finished]:
        return f"No task is ready. A person should look at {listing(left, 5)}."
    return "Every task is finished."


def _restated(book: TaskBook, task: Task | None, lines: Sequence[str]) -> list[str]:
    """Tasks are answered, added and retried with no new handoff. A person's own words stay."""

    def restate(line: str) -> str:
        if found := re.match(_COUNTS, line):
            return tally(book) + line[found.end() :]
        if found := re.match(_NONE_READY, line):
            return next_step(book, task) + line[found.end() :]
        named = book.find(found[1]) if (found := re.match(r"Task (\S+): ", line)) else None
        if named and f"{line} ".startswith(f"{_step(named)} "):
            return next_step(book, task) + line.removeprefix(_step(named))
        return line

    return [restate(line) if book.tasks else line for line in lines]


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
    restated = partial(_restated, book, task)
    if task is None:
        return TaskBriefing("", [], [], done, claimed, restated)
    notes = [_attempt_lines(n, attempt) for n, attempt in enumerate(task.attempts, 1)]
    return TaskBriefing(
        task.id, _task_lines(task, bool(assigned)), notes[::-1], done, claimed, restated
    )
