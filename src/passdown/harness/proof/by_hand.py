"""Check a task as the tree stands, with no session."""

from __future__ import annotations

from collections.abc import Callable

from passdown.base.errors import Refused
from passdown.base.text import now
from passdown.harness.proof.culprit import commit_that_broke
from passdown.harness.run import Update
from passdown.project import Project
from passdown.tasks.checks import Checked, Checker, evidence_for, why_not_green
from passdown.tasks.files import TaskBook
from passdown.tasks.task import Attempt, Evidence, Proof, Task


def _for_task(checker: Checker, task: Task) -> Checker:
    return checker._replace(env={**checker.env, "PASSDOWN_TASK": task.id})


def _look(project: Project, checker: Checker, task: Task) -> Checked:
    return _for_task(checker, task).run_counting(task.check, project.settings.run.report)


def _reopen(project: Project, task: Task, checked: Checked, why: str) -> None:
    result = checked.as_failure
    task.reopen()
    task.failed_before = evidence_for(task, project.snapshot())
    task.attempts.append(Attempt(now(), result, f"It was done, and has regressed. {why}"))
    TaskBook(project.root).save(task)
    project.store.log("reopen", f"{task.id}: `{task.check}` {result}", task=task.id)


def recheck(
    project: Project, checker: Checker, report: Callable[[Update], None], only: Task | None = None
) -> list[str]:
    """Run each done task's check again. Returns the ids of those that this reopens."""
    reopened = []
    passing = set()  # tasks often share one run of tests
    for task in [only] if only else TaskBook(project.root).tasks:
        if task.status != "done" or not task.check or task.check in passing:
            continue
        checked = _look(project, checker, task)
        if checked.result == "failed":
            checked = _look(project, checker, task)
            if not why_not_green(checked):
                report(Update("warning", f"Flaky: `{task.check}` failed, then passed.", task.id))
        why = why_not_green(checked)
        if checked.result == "could not run":
            report(Update("warning", f"Still counted as done, but {checked}", task.id))
        elif why:
            if not only and (commit := commit_that_broke(project, _for_task(checker, task), task)):
                why = f"Commit {commit} broke it.\n{why}"
            _reopen(project, task, checked, why)
            report(Update("warning", f"Reopened: {why}", task.id, status="open"))
            reopened.append(task.id)
        elif checked.tests:
            passing.add(task.check)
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
    checked = _look(project, checker, task)
    seen = evidence_for(task, project.snapshot())
    said = why_not_green(checked)
    if not said:
        return _finish(project, _for_task(checker, task), task, seen, vouched=vouched)
    if checked.result == "could not run":
        return said
    if checked.tests and not checked.tests.failed:
        said += "\nNo test ran and failed, so a later pass proves nothing. Write its tests first."
    elif not task.can_be_proved:
        task.failed_before = seen
    if task.status == "claimed":
        task.reopen()
    TaskBook(project.root).save(task)
    return said


def _finish(
    project: Project, checker: Checker, task: Task, seen: Evidence, *, vouched: bool
) -> str:
    passed = f"`{task.check}` passed."
    claimed_by_run = task.status == "claimed" and task.proof is not None
    if claimed_by_run and not vouched:
        return f"{passed} It stays claimed until `passdown task approve {task.id}`."
    # A run has compared the standard checks before and after, which cannot be done from here.
    if not claimed_by_run:
        if failure := checker.first_failure(project.settings.checks):
            return f"Its own check passes, but {failure}"
        unseen = vouched and not task.can_be_proved
        task.proof = Proof(unproved="it was never seen to fail") if unseen else None
    before = task.failed_before
    if not vouched and before and task.can_be_proved and before.protected != seen.protected:
        return "Its check passes, but its protected files have changed since it failed."
    task.finish(seen if task.can_be_proved or vouched else None)
    TaskBook(project.root).save(task)
    if task.status == "claimed":
        return f"{passed} It was never seen to fail, so that proves nothing."
    return passed
