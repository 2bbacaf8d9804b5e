"""What a person does to tasks: add, edit, retry, drop, approve and verify."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import Any

from passdown.base.errors import PassdownError, Refused
from passdown.base.redact import redact
from passdown.base.text import listing, now, one_line, printable
from passdown.contract.findings import stops
from passdown.contract.globs import path_matches
from passdown.harness.proof.by_hand import prove
from passdown.harness.tree.claims import load_claims, only_run, run_is_at_work
from passdown.project import Project
from passdown.records.caller import refuse_agent, require_person
from passdown.tasks.checks import Checker, refuse_unsafe_check
from passdown.tasks.files import TaskBook
from passdown.tasks.task import Attempt, Task

DETAILS_LIMIT = 100_000


@contextlib.contextmanager
def editing(project: Project, task_id: str, command: str) -> Iterator[tuple[TaskBook, Task]]:
    """The task, unless a run is working on it this moment."""
    require_person(command)
    with project.store.lock():
        book = TaskBook(project.root)
        task = book.get(task_id)
        claimed = any(claim.task == task.id for claim in load_claims(project.store))
        if claimed and run_is_at_work(project.store):
            raise Refused(f"A run is working on {task.id} now.", "Wait for it, or end the run.")
        yield book, task


def tidy_task(task: Task) -> None:
    """Make its text safe to commit and to show, or refuse it."""
    if not task.title.strip() or len(task.details) > DETAILS_LIMIT:
        raise PassdownError(
            "A task needs a title, and its details at most 100,000 characters.", "Correct that."
        )
    refuse_unsafe_check(task.check)
    task.title = _tidy_title(task.title)
    task.details = printable(redact(task.details)[0])
    task.protect = [printable(glob) for glob in task.protect]


def _tidy_title(title: str) -> str:
    return one_line(redact(title)[0], 2000)


def warnings_for(project: Project, task: Task) -> list[str]:
    """What would keep any session from finishing the task."""
    if not task.protect or task.finished:
        return []
    warnings = []
    for word in dict.fromkeys(re.findall(r"[\w./@+-]+", task.check)):
        path = word.removeprefix("./")
        is_file_name = "/" in path or "." in path
        if word.startswith(("-", "/")) or not is_file_name or os.path.exists(project.root / path):
            continue
        if glob := next((glob for glob in task.protect if path_matches(glob, path)), None):
            warnings.append(
                f"Its check names {path}, which does not exist, and `{glob}` forbids writing it."
                " Old tests need no --protect, since work that loses one is never done:"
                f" `passdown task edit {task.id} --unprotect {shlex.quote(glob)}`."
                " Or protect the old files by name."
            )
    return warnings


def _apply(book: TaskBook, task: Task, changes: dict[str, Any]) -> Task:
    for name, value in changes.items():
        setattr(task, name, value)
    tidy_task(task)
    if "after" in changes:
        task.after = list(dict.fromkeys(n if n == task.id else book.get(n).id for n in task.after))
        book.refuse_cycles([task])
    book.save(task)
    return task


def add_task(
    project: Project,
    title: str,
    task_id: str = "",
    *,
    check: str = "",
    after: Sequence[str] = (),
    protect: Sequence[str] = (),
    details: str = "",
    turns: int = 0,
    long: bool = False,
    proposed: bool = False,
) -> Task:
    """A task that an agent has `proposed` waits until a person approves it."""
    if not proposed:
        refuse_agent("add a task")
    fields = {"check": check.strip(), "after": list(after), "protect": list(protect)}
    with project.store.lock():
        book = TaskBook(project.root)
        if proposed and not task_id and (same := _proposed_before(book, title, check)):
            return same
        task = book.new(title, task_id)
        if proposed:
            task.wait_for("approval")
        return _apply(book, task, fields | {"details": details, "turns": turns, "long": long})


def _proposed_before(book: TaskBook, title: str, check: str) -> Task | None:
    """Each attempt at a task is apt to propose the same follow-up."""
    proposal = (_tidy_title(title), check.strip())
    for task in book.tasks:
        if task.waits_for == "approval" and (task.title, task.check) == proposal:
            return task
    return None


def edit_task(project: Project, task_id: str, **changes: Any) -> Task:
    """Set fields of a task. What an old check proved, a new one has not."""
    with editing(project, task_id, "task edit") as (book, task):
        if changes.get("check", task.check) != task.check:
            task.failed_before = None
            if task.finished:
                task.finish(evidence=None)
        return _apply(book, task, changes)


def drop_task(project: Project, task_id: str) -> Task:
    with editing(project, task_id, "task drop") as (book, task):
        waiting = [t.id for t in book.tasks if task.id in t.after and not t.finished]
        if waiting and not task.finished:
            raise Refused(
                f"{listing(waiting)} cannot start before {task.id}.",
                f"Drop that first, or run `passdown task edit {waiting[0]} --not-after {task.id}`.",
            )
        book.delete(task)
    project.store.log("drop", f"{task.id} {task.title}", task=task.id)
    return task


def retry_task(project: Project, task_id: str) -> tuple[Task, list[str]]:
    """Open a task afresh. Returns it, and the parked files that are back in the tree."""
    with editing(project, task_id, "task retry") as (book, task):
        task.reopen()
        book.save(task)
    # In a tree that is busy, the work comes back when the task's turn comes.
    with contextlib.suppress(Refused), only_run(project.store):
        if task.parked and project.git and not load_claims(project.store):
            return task, _restore(project, task)
    return task, []


def _restore(project: Project, task: Task) -> list[str]:
    from passdown.harness.run_summary import hand_over
    from passdown.harness.tree.conflicts import bring_back, conflict_note
    from passdown.harness.tree.workspace import Workspace
    from passdown.verifier.state import State
    from passdown.verifier.verify import verify

    if stops(verify(State(project))) or (task.check and not task.can_be_proved):
        return []
    workspace = Workspace.take(project, task.id, "")
    if conflicts := bring_back(workspace, task):
        task.attempts.append(Attempt(now(), "conflict", conflict_note(task, conflicts)))
        TaskBook(project.root).save(task)
    workspace.pause()
    hand_over(project, task, workspace.work)
    return workspace.work


def approve_task(project: Project, task_id: str, timeout: float) -> tuple[Task, str]:
    """Approve a proposed task, work that waits for review, or finished work. Says what followed."""
    with editing(project, task_id, "task approve") as (book, task):
        if task.status == "waiting" and task.waits_for in ("approval", "review"):
            task.approved = task.waits_for == "review"
            if task.approved:
                said = "The next run checks and commits its work."
            else:
                said = "The next run may take it."
            task.resume()
        elif task.finished:
            task.approved = True
            task.review = []
            said = ""
            if task.status == "claimed":
                said = "It stays claimed: only a check makes a task done."
        else:
            raise Refused(
                f"Task {task.id} is {task.status}, with nothing to approve.",
                f"See `passdown task show {task.id}`.",
            )
        book.save(task)
    if task.status == "claimed" and task.check:
        said = prove(project, Checker(project.root, timeout), task, vouched=True)
    project.store.log("approve", f"{task.id} {task.title}", task=task.id)
    return task, said
