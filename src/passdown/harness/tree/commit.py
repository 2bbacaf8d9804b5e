"""Put a task down: commit its work, or park it. Each step can be repeated after a crash."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from passdown.base.text import one_line
from passdown.harness.run_summary import hand_over
from passdown.harness.tree.workspace import Workspace
from passdown.project import Project
from passdown.sealing.commit import commit_until_settled
from passdown.sealing.commit_files import uncommitted_under
from passdown.store.layout import DATA_DIR
from passdown.system.git import Git
from passdown.tasks.files import TaskBook
from passdown.tasks.task import Task
from passdown.tasks.wording import proof_in_words


def _message(task: Task) -> str:
    subject = one_line(task.title, 66)
    body = proof_in_words(task)
    if not body:
        subject, body = (
            f"Record that task {task.id} is {task.status}",
            "Its notes only, none of its work.",
        )
    return f"{subject}\n\n{body}\n\nPassdown-Task: {task.id}"


def commit_progress(
    project: Project,
    git: Git,
    message: str,
    seal: Callable[[], None],
    workspace: Workspace | None = None,
) -> str:
    """Seal, and commit the tasks, register, handoff and any work, but never the user's settings.

    Both are done again when a pre-commit formatter rewrites files. Returns why git refused, or
    blank.
    """
    own = (project.handoff_name, project.handoff_target, DATA_DIR)
    work = workspace.work if workspace else []
    seen: set[str] = set()  # once committed, git no longer lists them

    def own_files() -> list[str]:
        return [p for p in uncommitted_under(git, own) if not p.endswith(".passdown-tmp")]

    def contents() -> object:
        seen.update(own_files())
        files = [project.root / path for path in sorted(seen)]
        texts = [file.read_bytes() for file in files if file.is_file()]
        return texts, workspace.look().files if workspace else None

    seal()
    outcome = commit_until_settled(
        git, message, paths=lambda: sorted({*work, *own_files()}), contents=contents, reseal=seal
    )
    return outcome.failure.message if outcome.failure and not outcome.committed else ""


def land(workspace: Workspace, task: Task) -> str:
    """Commit a finished task with its work. Returns why git refused, or blank."""
    project, claim, book = workspace.project, workspace.claim, TaskBook(workspace.project.root)
    before, parked, task.parked = book.find(task.id), task.parked, ""
    claim.phase, claim.closing = "landing", task
    workspace.save()
    book.save(task)
    seal = partial(hand_over, project, task, [])
    refusal = commit_progress(project, workspace.git, _message(task), seal, workspace)
    if not refusal:
        if parked:
            workspace.git.run("update-ref", "-d", parked)
        workspace.release()
        return ""
    workspace.git.run("reset", "-q", "--", ".")
    if before:
        book.save(before)
    claim.phase, claim.closing = "working", None
    workspace.save()
    return refusal


def shelve(workspace: Workspace, task: Task) -> None:
    """Move the work out of the tree and onto the task's ref."""
    claim = workspace.claim
    if claim.phase == "working" and workspace.work:
        task.parked = workspace.park(workspace.work)
    claim.phase, claim.closing = "leaving", task
    workspace.save()
    workspace.discard(workspace.work)


def leave(project: Project, workspace: Workspace, task: Task, *, commit: bool) -> str:
    """Put down a task that is not finished. Returns why its notes are uncommitted, or blank.

    `project` is the user's own, where the progress is kept; the workspace may be a scratch tree.
    """
    shelve(workspace, task)
    TaskBook(project.root).save(task)
    seal, refusal = partial(hand_over, project, task, []), ""
    if commit:
        git = Git(project.root, workspace.git.env)
        git.detached = True
        refusal = commit_progress(project, git, _message(task), seal)
    else:
        seal()
    if not workspace.claim.tree:
        workspace.release()
    return refusal
