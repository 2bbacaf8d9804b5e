"""A task with `workflow = "run"` is in the task list, and is handed over as the harness does it."""

from __future__ import annotations

from passdown.harness.attempt import context_for
from passdown.harness.run import RunOptions
from passdown.harness.run_summary import INTERRUPTED, hand_over
from passdown.project import Project
from passdown.records.record import RUN
from passdown.sessions.session import Session, stand_up
from passdown.tasks.files import TaskBook
from passdown.transfer.suite import Case


def add_task(project: Project, case: Case) -> None:
    book = TaskBook(project.root)
    title, _, details = case.prompts[0].strip().partition("\n")
    task = book.new(title, case.id)
    task.details = details.strip()
    task.check = case.check
    book.save(task)


def open_attempt(project: Project, case: Case) -> Session | None:
    """None in an arm that lacks the task list."""
    task = TaskBook(project.root).find(case.id)
    if task is None:
        return None
    return stand_up(project, RUN, "", context_for(RunOptions(), task, _work(project)))


def interrupt(project: Project, case: Case) -> None:
    hand_over(project, TaskBook(project.root).get(case.id), _work(project), INTERRUPTED)


def _work(project: Project) -> list[str]:
    return sorted(project.snapshot().uncommitted)
