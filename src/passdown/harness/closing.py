"""Put a task down: commit its work, or park it. Each step can be repeated after a crash."""

from __future__ import annotations

from passdown.contract.errors import PassdownError
from passdown.contract.text import one_line
from passdown.harness.handover import hand_over
from passdown.harness.workspace import Workspace
from passdown.project.git import Git, GitError, split_names
from passdown.project.locate import DATA_DIR
from passdown.project.project import Project
from passdown.ritual.commit import commit_paths
from passdown.tasks.book import TaskBook
from passdown.tasks.task import Task

_FORMATTER_ROUNDS = 3


def _message(task: Task) -> str:
    subject = one_line(task.title, 66)
    body = {
        "done": f"Verified by passdown: `{one_line(task.check)}` failed before and passes now.",
        "claimed": "Claimed: the agent finished, and no check proves it.",
    }.get(task.status)
    if body is None:
        subject, body = (
            f"Record that task {task.id} is {task.status}",
            "Its notes only, none of its work.",
        )
    return f"{subject}\n\n{body}\n\nPassdown-Task: {task.id}"


def commit_progress(
    project: Project, git: Git, work: list[str], message: str, *, amend: bool = False
) -> None:
    """Commit the work with the tasks, register and handoff, but never the user's settings."""
    own = [f":(literal){name}" for name in (project.handoff_name, project.handoff_target, DATA_DIR)]
    listed = git.run("ls-files", "-z", "-m", "-o", "--exclude-standard", "--", *own)
    paths = [p for p in {*work, *split_names(listed)} if not p.endswith(".passdown-tmp")]
    if paths:
        commit_paths(git, sorted(paths), message, amend=amend)


def land(workspace: Workspace, task: Task) -> str:
    """Commit a finished task with its work. Returns why git refused, or blank."""
    project, claim, book = workspace.project, workspace.claim, TaskBook(workspace.project.root)
    before, parked, task.parked = book.find(task.id), task.parked, ""
    claim.phase, claim.closing = "landing", task
    workspace.save()
    book.save(task)
    work, committed, refusal = workspace.work, False, ""
    for _ in range(_FORMATTER_ROUNDS):
        hand_over(project, task, [])
        seen = workspace.snapshot.files, project.handoff_path.read_bytes()
        try:
            commit_progress(project, workspace.git, work, _message(task), amend=committed)
            committed, refusal = True, ""
        except GitError as error:
            refusal = error.message
        if (workspace.look().files, project.handoff_path.read_bytes()) == seen:
            break  # else a pre-commit formatter rewrote something, so seal that
    if committed:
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
    hand_over(project, task, [])
    refusal = ""
    if commit:
        git = Git(project.root, workspace.git.env)
        git.detached = True
        try:
            commit_progress(project, git, [], _message(task))
        except PassdownError as error:
            refusal = error.message
    if not workspace.claim.tree:
        workspace.release()
    return refusal
