"""Check a task as the tree stands, with no session."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from passdown.base.errors import Refused
from passdown.base.text import now
from passdown.harness.run import Update
from passdown.project import Project
from passdown.tasks.checks import Checked, Checker, evidence_for
from passdown.tasks.files import TaskBook
from passdown.tasks.task import Attempt, Task


def _for_task(checker: Checker, task: Task) -> Checker:
    env: Mapping[str, str] = {**checker.env, "PASSDOWN_TASK": task.id}
    return checker._replace(env=env)


def _reopen(project: Project, task: Task, checked: Checked) -> None:
    task.reopen()
    task.failed_before = evidence_for(task, project.snapshot())
    task.attempts.append(
        Attempt(now(), checked.result, f"It was done, and has regressed. {checked}")
    )
    TaskBook(project.root).save(task)
    project.store.log("reopen", f"{task.id}: `{task.check}` {checked.result}", task=task.id)


def recheck(
    project: Project, checker: Checker, report: Callable[[Update], None], only: Task | None = None
) -> list[str]:
    """Run each done task's check again. Returns the ids of those that this reopens."""
    reopened = []
    for task in [only] if only else TaskBook(project.root).tasks:
        if task.status != "done" or not task.check:
            continue
        checked = _for_task(checker, task).run(task.check)
        if checked.result == "could not run":
            report(Update("warning", f"Still counted as done, but {checked}", task.id))
        elif checked.result != "passed":
            _reopen(project, task, checked)
            report(Update("warning", f"Reopened: {checked}", task.id, status="open"))
            reopened.append(task.id)
    return reopened


def prove(project: Project, checker: Checker, task: Task, *, vouched: bool = False) -> str:
    """Check a task that is not done, as the tree stands. Returns what was seen.

    A failure is remembered, so that a later pass proves the work. With `vouched`, a person stands
    in for that earlier failure.
    """
    if not task.check:
        raise Refused(
            f"Task {task.id} has no check.",
            f"Give it one: `passdown task edit {task.id} --check CMD`.",
        )
    checker, before = _for_task(checker, task), task.failed_before
    checked = checker.run(task.check)
    seen = evidence_for(task, project.snapshot())
    if checked.result == "passed":
        if failure := checker.first_failure(project.settings.checks):
            return f"Its own check passes, but {failure}"
        if not vouched and before and task.can_be_proved and before.protected != seen.protected:
            return "Its check passes, but its protected files have changed since it failed."
        proved = task.can_be_proved or vouched
        task.finish(seen if proved else None)
    elif checked.result != "could not run":
        task.failed_before = before if task.can_be_proved else seen
        if task.status == "claimed":
            task.resume()
    TaskBook(project.root).save(task)
    if checked.result == "passed" and task.status == "claimed":
        return f"{checked} It was never seen to fail, so that proves nothing."
    return str(checked)
