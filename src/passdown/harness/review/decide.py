"""A person's decision on a task's work, and the commit that records it."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from passdown.base.errors import PassdownError, Refused
from passdown.base.redact import redact
from passdown.base.text import listing, now, one_line, printable
from passdown.contract.findings import stops
from passdown.harness.review.take_out import take_out
from passdown.harness.review.work import REJECTED_TRAILER, committed_work
from passdown.harness.run_summary import hand_over
from passdown.harness.task_actions import approve_task
from passdown.harness.tree.claims import Claim, RunInProgress, load_claims, only_run
from passdown.project import Project
from passdown.records.caller import require_person
from passdown.records.record import Context
from passdown.sealing.commit import commit_until_settled, require_git
from passdown.sealing.commit_files import uncommitted_under
from passdown.store.layout import DATA_DIR
from passdown.system.git import literal
from passdown.tasks.branches import elsewhere
from passdown.tasks.files import TASKS, TaskBook
from passdown.tasks.task import PERSON, Attempt, Task
from passdown.verifier.state import State
from passdown.verifier.verify import verify

REASON_LIMIT = 1400  # a briefing shows this much of an attempt's notes whole


class Rejection(NamedTuple):
    task: Task
    commit: str  # that took its work out; blank if none was in the branch
    said: list[str]


@contextlib.contextmanager
def at_rest(project: Project) -> Iterator[Claim | None]:
    """Hold the tree against a run. Gives the claim of one that was paused with work in the tree."""
    if project.git and (operation := project.git.open_operation()):
        raise Refused(f"git has {operation}.", operation.fix)
    with contextlib.ExitStack() as held:
        try:
            held.enter_context(only_run(project.store))
        except RunInProgress:
            raise Refused(
                "A run is at work in this folder, and it commits here.",
                "Let it finish, or end it with `passdown run --stop`.",
            ) from None
        claim = next((each for each in load_claims(project.store) if not each.tree), None)
        if claim and claim.paused is None:
            raise Refused(
                f"A run was killed while it worked on {claim.task}.",
                f"Run `passdown run --task {claim.task}` first, which puts the tree in order.",
            )
        yield claim


def accept(project: Project, task_id: str) -> tuple[Task, str]:
    with at_rest(project):
        return approve_task(project, task_id, project.settings.run.check_timeout)


def commit_accepted(project: Project, names: list[str]) -> str:
    """Returns why git refused, or blank."""
    if not names or project.git is None:
        return ""
    with at_rest(project):
        return _record(project, names, f"Accept the work of {listing(names, 4)}")


def reject(project: Project, task_id: str, reason: str) -> Rejection:
    """Take its work out, and open it again with the reason as notes."""
    require_person("task reject")
    reason = printable(redact(reason)[0]).strip()
    if not reason or len(reason) > REASON_LIMIT:
        raise PassdownError(
            f"A rejection needs a reason, of at most {REASON_LIMIT:,} characters.",
            "Say what the next session should do otherwise. `task edit --details` holds more.",
        )
    git = require_git(project)
    with at_rest(project) as paused:
        book = TaskBook(project.root)
        task = book.get(task_id)
        commits = committed_work(project, book.tasks)
        own = [commit.id for commit in commits if task.id in commit.tasks]
        _require_work(project, task, own, paused)
        unfinished = []
        if paused and paused.paused:
            unfinished = [path for path in paused.paused if path.isprintable()]
        stopped = stops(verify(State(project, Context(own=unfinished))))
        body = f"\n\nReason: {one_line(reason, REASON_LIMIT)}\n\n{REJECTED_TRAILER}: {task.id}\n"
        subject = one_line(f"Take out task {task.id}: {task.title}", 72)
        commit = take_out(project, git, task.id, commits, subject + body)
        said = [_what_became_of(task, own, commit), *_dependents(book, task)]
        _reopen(project, task, reason, said[0])

        def seal() -> None:
            if not stopped:  # sealing must clear no stop
                news = f"A person rejected the work of task {task.id}: {one_line(reason)}"
                at_hand = book.find(paused.task) if paused else None
                hand_over(project, at_hand, unfinished, news)

        if refusal := _record(project, [task.id], f"Reopen task {task.id}{body}", seal):
            said.append(f"The task is saved, but not committed: {refusal}")
        if stopped:
            said.append("The handoff was already at a stop, which stays: see `passdown check`.")
    return Rejection(task, commit, said)


def _require_work(project: Project, task: Task, commits: list[str], paused: Claim | None) -> None:
    if paused and paused.task == task.id:
        raise Refused(
            f"Task {task.id} is unfinished, and its work is still in the tree.",
            f"Let `passdown run --task {task.id}` finish first.",
        )
    if not (task.finished or task.parked or commits):
        raise Refused(
            f"Task {task.id} is {task.status}, with no work to reject.",
            elsewhere(TaskBook(project.root), task.id)
            or f"`passdown task drop {task.id}` deletes it, and `passdown task edit` changes it.",
        )


def _what_became_of(task: Task, commits: list[str], taken_out_by: str) -> str:
    said = []
    if taken_out_by:
        shown = " ".join(commit[:7] for commit in commits)
        said.append(f"Commit {taken_out_by[:7]} takes its work out; `git show {shown}` has it.")
    if task.parked:
        said.append(f"Its parked work will not be brought back; `git show {task.parked}` has it.")
    return " ".join(said) or "No commit on this branch holds its work, so no file was changed."


def _dependents(book: TaskBook, task: Task) -> list[str]:
    names = [each.id for each in book.tasks if each.finished and task.id in each.after]
    if not names:
        return []
    return [
        f"The work of {listing(names)} came after it and stays in, though it may not work until"
        f" {task.id} is redone. `passdown task verify` checks the done tasks again."
    ]


def _reopen(project: Project, task: Task, reason: str, outcome: str) -> None:
    question = task.waits_for if task.waits_for not in ("approval", "review") else ""
    task.reopen()
    if question:
        task.wait_for(question)
    task.parked = ""
    task.review = []
    notes = f"A person rejected the work: {reason}"
    task.attempts.append(Attempt(now(), "failed", outcome, notes, agent=PERSON))
    with project.store.lock():
        TaskBook(project.root).save(task)
    project.store.log("reject", f"{task.id}: {one_line(reason)}", task=task.id)


def _record(
    project: Project, names: Collection[str], message: str, seal: Callable[[], None] = lambda: None
) -> str:
    """Commit these tasks' files, and what `seal` writes, but none that the person had changed."""
    git = require_git(project)
    own = (project.handoff_name, project.handoff_target, DATA_DIR)
    theirs = uncommitted_under(git, own) - {f"{TASKS}/{name}.json" for name in names}
    seal()
    ours = uncommitted_under(git, own) - theirs

    def contents() -> list[bytes]:
        files = [project.root / path for path in sorted(ours)]
        return [file.read_bytes() for file in files if file.is_file()]

    outcome = commit_until_settled(
        git,
        message,
        paths=lambda: sorted(ours & uncommitted_under(git, own)),
        contents=contents,
        reseal=seal,
    )
    if outcome.failure and not outcome.committed:
        git.run("reset", "-q", "--", *literal(*ours))
        return outcome.failure.message
    return ""
