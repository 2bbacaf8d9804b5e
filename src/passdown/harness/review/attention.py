"""What needs a person: work to review, and tasks that cannot go on without one."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from passdown.base.text import one_line, plural
from passdown.tasks.plans import awaits_approval
from passdown.tasks.task import PERSON, Task

if TYPE_CHECKING:
    from passdown.contract.entries import Entry


class Need(NamedTuple):
    why: str
    command: str  # that moves the task on


def is_held(task: Task) -> bool:
    return task.status in ("stuck", "waiting")


def awaits_review(task: Task) -> bool:
    if task.status == "waiting":
        return task.waits_for == "review"
    came_finished = task.status == "claimed" and bool(task.source) and not task.attempts
    return task.finished and not task.approved and not came_finished


def lost_tests(task: Task) -> list[str]:
    return task.proof.lost if task.proof else []


def to_review(tasks: Iterable[Task]) -> list[Task]:
    """The gravest first: lost tests, then no proof, then flags."""

    def gravity(task: Task) -> tuple[bool, bool, bool]:
        return bool(lost_tests(task)), task.status != "done", bool(task.flags)

    return sorted(filter(awaits_review, tasks), key=gravity, reverse=True)


def last_message(task: Task) -> str:
    """What the agent last said."""
    said = [each.notes for each in task.attempts if each.notes and each.agent != PERSON]
    return said[-1] if said else ""


def side_effects(task: Task) -> list[str]:
    """Of all its sessions: no diff shows these, and no rejection undoes them."""
    return list(dict.fromkeys(said for each in task.attempts for said in each.side_effects))


def gist(text: str, limit: int = 240) -> str:
    """What failed comes first, and a check's own verdict last."""
    lines = [line for line in text.splitlines() if line.strip()]
    if len(lines) <= 2:
        return one_line(text, 2 * limit)
    return f"{one_line(lines[0], limit)} … {one_line(lines[-1], limit)}"


def last_attempt(task: Task) -> str:
    if not task.attempts:
        return ""
    last = task.attempts[-1]
    if last.agent == PERSON:
        return gist(last.notes)
    return f"Last attempt: {last.result}. {gist(last.why)}".rstrip()


def need_of(task: Task, entries: Iterable[Entry]) -> Need:
    """For a task that is stuck or waiting. `entries` are those in force."""
    if task.status == "stuck":
        parked = f" `passdown task diff {task.id}` has its work." if task.parked else ""
        why = f"It used {plural(task.spent, 'attempt')}.{parked} {last_attempt(task)}"
        return Need(why.rstrip(), f"passdown task retry {task.id}")
    if task.waits_for == "review":
        return Need("Its work waits for review, and is in no commit yet.", "passdown review")
    if awaits_approval(task):
        return Need("Its plan is not approved yet.", "passdown plan")
    if task.waits_for == "approval":
        why = "It was proposed, and is not approved yet."
        if task.listed:
            why = f"It is cancelled or deferred in {task.source}."
        elif task.check:
            why += f" Its check would be `{one_line(task.check)}`."
        return Need(why, f"passdown task approve {task.id}")
    for entry in entries:
        if entry.id == task.waits_for:
            return Need(f"It asks: {entry.text}", f'passdown answer {entry.id} "..."')
    return Need("Its question is no longer open.", f"passdown run --task {task.id}")
