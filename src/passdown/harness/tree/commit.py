"""Put a task down: commit its work, or park it. Each step can be repeated after a crash."""

from __future__ import annotations

from collections.abc import Callable

from msgspec.structs import replace

from passdown.base.redact import scrub
from passdown.base.text import one_line, printable
from passdown.harness.run import Halt
from passdown.harness.run_summary import hand_over
from passdown.harness.tree.claims import Claim
from passdown.harness.tree.commit_faults import commit_fault, message_fault
from passdown.harness.tree.workspace import Workspace
from passdown.project import Project
from passdown.sealing.commit import commit_until_settled
from passdown.sealing.commit_files import uncommitted_under
from passdown.store.layout import DATA_DIR
from passdown.system.files import first_bytes
from passdown.system.git import Git, GitError
from passdown.tasks.files import TaskBook
from passdown.tasks.task import TRAILER, Task
from passdown.tasks.wording import proof_in_words


def message_for(task: Task) -> str:
    flags = "\n".join(f"- {one_line(flag, 500)}" for flag in task.flags)
    parts = [one_line(task.title, 66), proof_in_words(task), flags, f"{TRAILER}: {task.id}"]
    return "\n\n".join(filter(None, parts))


class _OwnFiles:
    """The tasks, register and handoff, which a hook may format too."""

    def __init__(self, project: Project, git: Git) -> None:
        self._names = (project.handoff_name, project.handoff_target, DATA_DIR)
        self._git = git
        self._seen: set[str] = set()  # once committed, git no longer lists them

    def uncommitted(self) -> list[str]:
        paths = uncommitted_under(self._git, self._names)
        return sorted(path for path in paths if not path.endswith(".passdown-tmp"))

    def contents(self) -> list[bytes]:
        self._seen.update(self.uncommitted())
        return [first_bytes(self._git.folder / path) for path in sorted(self._seen)]


def commit_progress(project: Project, git: Git, message: str, seal: Callable[[], None]) -> str:
    """Seal, and commit the tasks, register and handoff, but never the user's settings.

    Both are done again when a pre-commit formatter rewrites files. Returns why git refused, or
    blank.
    """
    seal()
    own = _OwnFiles(project, git)
    outcome = commit_until_settled(
        git, message, paths=own.uncommitted, contents=own.contents, reseal=seal
    )
    if outcome.failure and not outcome.committed:
        git.run("reset", "-q", "--", ".")
        return outcome.failure.message
    return ""


def _commit_work(workspace: Workspace, task: Task) -> GitError | None:
    work = set(workspace.work)
    if not work:
        return None
    own = _OwnFiles(workspace.project, workspace.git)
    outcome = commit_until_settled(
        workspace.git,
        message_for(task),
        paths=lambda: sorted(work.intersection(workspace.work)),
        contents=lambda: (workspace.look().files, own.contents()),
        reseal=lambda: None,
    )
    return None if outcome.committed else outcome.failure


def has_landed(git: Git, claim: Claim) -> bool:
    """Whether the task's commit was made before the run died."""
    trailers = f"--format=%(trailers:key={TRAILER},valueonly)"
    found = git.ask("log", trailers, f"{claim.base}..HEAD", "--")
    return claim.task in (found or "").split()


def land(workspace: Workspace, task: Task) -> str:
    """Commit a finished task's work, and nothing else. Returns why a hook objects to it, or blank.

    Halts at a fault that no agent can fix. The claim then keeps the work, for the next run.
    """
    claim = workspace.claim
    claim.phase, claim.closing = "landing", task
    workspace.save()
    if operation := workspace.git.operation_begun():
        workspace.pause()
        raise Halt(f"Task {task.id} passed, but git now has {operation}.", operation.fix)
    refusal = _commit_work(workspace, task)
    if refusal is None:
        record_landing(workspace, task)
        return ""
    workspace.git.run("reset", "-q", "--", ".")
    if fault := commit_fault(workspace, message_for(task), refusal):
        workspace.set_aside()
        workspace.pause()
        raise Halt(
            f"Task {task.id} passed, but cannot be committed. {_in_words(fault)}",
            f"Put that right, then run again: the work is kept on {claim.aside}, and is committed"
            " with no new session.",
        )
    claim.phase, claim.closing = "working", None
    workspace.save()
    return refusal.message


def _in_words(fault: str) -> str:
    return printable(scrub(fault)).rstrip(": .") + "."


def prove_commit(git: Git, task: Task) -> None:
    """Halts, before any session is paid for, if git would refuse this task's commit."""
    if fault := message_fault(git, message_for(replace(task, status="done"))):
        raise Halt(
            f"Task {task.id} could not be committed, so no session began. {_in_words(fault)}",
            "Put that right, then run again. If the subject is at fault, change it with"
            f" `passdown task edit {task.id} --title TEXT`.",
        )


def record_landing(workspace: Workspace, task: Task) -> None:
    parked, task.parked = task.parked, ""
    TaskBook(workspace.project.root).save(task)
    hand_over(workspace.project, task, [])
    if parked:
        workspace.git.run("update-ref", "-d", parked)
    workspace.release()


def leave(project: Project, workspace: Workspace, task: Task) -> None:
    """Put down a task that is not finished. Its notes are committed when the run ends.

    `project` is the user's own, where the progress is kept; the workspace may be a scratch tree.
    """
    claim = workspace.claim
    if claim.phase == "working" and workspace.work:
        task.parked = workspace.park(workspace.work)
    claim.phase, claim.closing = "leaving", task
    workspace.save()
    workspace.discard(workspace.work)
    TaskBook(project.root).save(task)
    hand_over(project, task, [])
    if not claim.tree:
        workspace.release()
