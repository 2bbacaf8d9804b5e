"""Take up what an earlier run left, whether it was paused or killed."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable
from pathlib import Path

from passdown.base.redact import scrub
from passdown.base.text import listing, now, printable
from passdown.harness.run import Halt
from passdown.harness.tree.claims import Claim, drop_claim, load_claims
from passdown.harness.tree.commit import has_landed, land, leave, record_landing
from passdown.harness.tree.ignored_files import follow_ignored, open_repositories, put_back_ignored
from passdown.harness.tree.protected_files import restore_guarded, share_proposals
from passdown.harness.tree.refs import session_switched, settle_commits
from passdown.harness.tree.untracked_files import keep_overwritten, put_back_deleted
from passdown.harness.tree.workspace import Workspace, git_mark, refuse_own_changes, steady_git
from passdown.harness.tree.worktrees import remove_tree
from passdown.harness.watchdog import forget_runs, last_alive
from passdown.project import Project
from passdown.settings import Settings
from passdown.store.layout import RUN
from passdown.system.atomic import sweep_temporaries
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
    git = steady_git(project, claim.mark)
    book = TaskBook(project.root)
    root = Path(claim.tree, git.prefix())
    task = book.find(claim.task)
    if (
        task
        and not task.finished
        and claim.phase == "working"
        and Path(claim.tree, ".git").exists()
    ):
        tree = Workspace(Project(root, project.handoff_name, Settings()), claim, project.store)
        if claim.committer:
            with contextlib.suppress(Halt):  # what the files hold is parked all the same
                settle_commits(tree)
            share_proposals(tree, project)
            open_repositories(tree, tree.hidden().repositories)
        tree.undo_commits()
        tree.look()
        if tree.work:
            task.parked = tree.park(tree.work)
            book.save(task)
    elif task and claim.closing and not task.finished:
        book.save(claim.closing)
    remove_tree(git, claim.tree)
    drop_claim(project.store, claim)


def _take_up_main(
    bare: Project, claim: Claim, mark: str, warn: Callable[[str], None]
) -> Workspace | None:
    workspace = Workspace(bare, claim, bare.store)
    git = workspace.git
    ended = last_alive(bare.store.path(RUN), claim.mark)
    base, in_session = claim.base, claim.guarded is not None
    if claim.phase == "landing" and claim.closing and has_landed(git, claim):
        workspace.project = Project(bare.root, bare.handoff_name)
        record_landing(workspace, claim.closing)
        return None
    later = _changed_since(workspace, ended)
    if claim.aside:  # taking it back clears the tree
        _set_apart_users(workspace, later)
    said = _settle_killed(workspace, ended) if in_session else []
    claim.base = git.commit_id() or ""
    claim.branch = git.branch() or ""
    restore_guarded(workspace, base, until=ended)
    put_back_ignored(workspace)
    if kept := keep_overwritten(workspace):
        said.append(
            f"Your untracked {listing(list(kept))} changed during or after the session that was"
            f" killed. As it was before: {listing(list(kept.values()))}."
        )
    if put_back := put_back_deleted(workspace):
        said.append(
            f"Your untracked {listing(put_back)} went missing during or after the session that was"
            " killed, and passdown put that back."
        )
    workspace.look()
    if in_session:
        said += follow_ignored(workspace)
    for sentence in said:
        warn(printable(sentence))
    workspace.note_ignored()  # the user may have added some since
    _set_apart_users(workspace, later)
    workspace.project = project = Project(bare.root, bare.handoff_name)
    claim.mark, claim.paused = mark, None
    workspace.git = steady_git(project, mark)
    workspace.save()
    return _go_on(project, workspace, in_session)


def _settle_killed(workspace: Workspace, ended: float) -> list[str]:
    claim, git = workspace.claim, workspace.git
    if not claim.committer:  # 0.1.0 marked no commit, so only their time tells the agent's
        newest = int(git.text("log", "-1", "--format=%ct"))
        same_branch = git.branch() == (claim.branch or None)
        if same_branch and newest <= ended and git.is_ancestor(claim.base, "HEAD"):
            workspace.undo_commits()
        return []
    if claim.branch and git.branch() != claim.branch and not session_switched(workspace):
        return []  # the user has moved to another branch since
    try:
        said = settle_commits(workspace)
    except Halt as halt:  # said once; the user has had the tree since, and the run goes on
        return [halt.message]
    root = workspace.project.root
    folders = workspace.hidden().repositories
    made = [name for name in folders if (root / name / ".git").lstat().st_mtime <= ended]
    return said + open_repositories(workspace, made)


def _changed_since(workspace: Workspace, ended: float) -> set[str]:
    """The changes that were made after the run ended."""
    claim, root = workspace.claim, workspace.project.root

    def is_later(path: str) -> bool:
        if claim.paused is not None:
            return claim.paused.get(path) != workspace.snapshot.files.get(path, "")
        # A deleted file leaves no time of its own, so its folder's stands for it.
        file = root / path
        nearest = next(place for place in (file, *file.parents) if os.path.lexists(place))
        return nearest.lstat().st_mtime > ended

    return set(filter(is_later, workspace.work))


def _set_apart_users(workspace: Workspace, later: set[str]) -> None:
    claim, snapshot = workspace.claim, workspace.snapshot
    theirs = [path for path in workspace.work if path in later]
    refuse_own_changes(
        [p for p in theirs if p not in snapshot.untracked or p in (claim.paused or ())]
    )
    claim.theirs += theirs


def _go_on(project: Project, workspace: Workspace, in_session: bool) -> Workspace | None:
    claim = workspace.claim
    book = TaskBook(project.root)
    task = book.find(claim.task)
    shelf = claim.aside
    conflicts = workspace.take_back() if shelf else []
    if conflicts and task:
        said = f"Its changes to {listing(conflicts)} no longer apply; `git show {shelf}` has them."
        task.attempts.append(Attempt(now(), "conflict", printable(said)))
        book.save(task)
        claim.phase, claim.closing = "working", None
    if claim.phase == "landing" and claim.closing and task:
        workspace.git.run("reset", "-q", "--", ".")
        workspace.look()
        claim.closing.title = task.title  # a new one may be what clears a hook's refusal
        refusal = land(workspace, claim.closing)
        if not refusal:
            return None
        why = f"The checks passed, but the commit was refused. {printable(scrub(refusal))}"
        task.attempts.append(Attempt(now(), "interrupted", why))
        book.save(task)
    elif claim.phase == "leaving" and claim.closing:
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
