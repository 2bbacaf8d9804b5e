"""Take up what an earlier run left, whether it was paused or killed."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

from passdown.base.errors import Refused
from passdown.base.text import listing, now, printable
from passdown.harness.tree.claims import Claim, drop_claim, load_claims
from passdown.harness.tree.commit import has_landed, land, leave, record_landing
from passdown.harness.tree.protected_files import restore_guarded
from passdown.harness.tree.untracked_files import put_back_deleted
from passdown.harness.tree.workspace import Workspace, git_mark, refuse_own_changes, steady_git
from passdown.harness.tree.worktrees import remove_tree
from passdown.harness.watchdog import forget_runs, last_alive
from passdown.project import Project
from passdown.settings import Settings
from passdown.store.layout import RUN
from passdown.system.files import sweep_temporaries
from passdown.system.processes import reap, wait_for
from passdown.tasks.files import TASKS, TaskBook
from passdown.tasks.task import Attempt


def take_up(root: Path, handoff: str, mark: str, warn: Callable[[str], None]) -> Workspace | None:
    """Settle every claim. Returns the user's tree if it still holds a task's unfinished work."""
    # The settings may be what a killed session tampered with, so they are read only afterwards.
    bare = Project(root, handoff, Settings())
    claims = load_claims(bare.store)
    for old in {claim.mark for claim in claims} - {""}:
        reap(old)
        wait_for(git_mark(old))
    with bare.store.lock():
        sweep_temporaries(root / TASKS)
    kept = None
    for claim in sorted(claims, key=lambda claim: bool(claim.tree)):
        if claim.tree:
            _clear_tree(bare, claim)
        else:
            kept = _take_up_main(bare, claim, mark, warn) or kept
    forget_runs(bare.store.path(RUN), but=mark)
    return kept


def _clear_tree(project: Project, claim: Claim) -> None:
    git, book = steady_git(project, claim.mark), TaskBook(project.root)
    root, task = Path(claim.tree, git.prefix()), book.find(claim.task)
    if (
        task
        and not task.finished
        and claim.phase == "working"
        and Path(claim.tree, ".git").exists()
    ):
        tree = Workspace(Project(root, project.handoff_name, Settings()), claim, project.store)
        tree.undo_commits()
        tree.look()
        if tree.work:
            task.parked = tree.park(tree.work)
            book.save(task)
    elif task and claim.closing:
        book.save(claim.closing)
    remove_tree(git, claim.tree)
    drop_claim(project.store, claim)


def _take_up_main(
    bare: Project, claim: Claim, mark: str, warn: Callable[[str], None]
) -> Workspace | None:
    workspace = Workspace(bare, claim, bare.store)
    git, ended = workspace.git, last_alive(bare.store.path(RUN), claim.mark)
    head, in_session = git.commit_id() or "", claim.guarded is not None
    if in_session and int(git.text("log", "-1", "--format=%ct")) <= ended and head != claim.base:
        # The killed agent's own commits, unless the user has moved to another branch since.
        if git.branch() == (claim.branch or None):
            workspace.undo_commits()
            head = claim.base
    elif claim.phase == "landing" and claim.closing and has_landed(git, claim):
        workspace.project = Project(bare.root, bare.handoff_name)
        record_landing(workspace, claim.closing)
        return None
    claim.base, claim.branch = head, git.branch() or ""
    restore_guarded(workspace, until=ended)
    if put_back := put_back_deleted(workspace):
        warn(
            f"Your untracked {printable(listing(put_back))} went missing during or after the"
            " session that was killed, and passdown put that back."
        )
    workspace.note_ignored()  # the user may have added some since
    workspace.look()
    _set_apart_users(workspace, ended)
    workspace.project = project = Project(bare.root, bare.handoff_name)
    claim.mark, claim.paused = mark, None
    workspace.git = steady_git(project, mark)
    workspace.save()
    return _go_on(project, workspace, in_session)


def _set_apart_users(workspace: Workspace, ended: float) -> None:
    """What has changed since the run ended is the user's."""
    claim, snapshot = workspace.claim, workspace.snapshot

    def is_theirs(path: str) -> bool:
        if claim.paused is not None:
            return claim.paused.get(path) != snapshot.files.get(path, "")
        file = workspace.project.root / path
        return os.path.lexists(file) and file.lstat().st_mtime > ended

    theirs = list(filter(is_theirs, workspace.work))
    refuse_own_changes(
        [p for p in theirs if p not in snapshot.untracked or p in (claim.paused or ())]
    )
    claim.theirs += theirs


def _go_on(project: Project, workspace: Workspace, in_session: bool) -> Workspace | None:
    claim, book = workspace.claim, TaskBook(project.root)
    task = book.find(claim.task)
    if claim.phase == "landing" and claim.closing:
        workspace.git.run("reset", "-q", "--", ".")
        workspace.look()
        if refusal := land(workspace, claim.closing):
            raise Refused(
                f"Task {claim.task} passed, but its commit is refused: {refusal}", "Put that right."
            )
        return None
    if claim.closing:
        leave(project, workspace, claim.closing)
        return None
    if claim.phase == "copy":
        workspace.discard(workspace.work)
    if task is None or task.finished or not workspace.work:
        workspace.release()  # whatever is left in the tree is the user's now
        return None
    if in_session:
        changed = listing([printable(path) for path in workspace.work], 20)
        task.attempts.append(
            Attempt(now(), "interrupted", f"The run was killed. Changed by then: {changed}.")
        )
        book.save(task)
    return workspace
