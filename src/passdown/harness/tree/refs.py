"""After a session: its own commits become plain changes, and everybody else's stay as they are."""

from __future__ import annotations

import contextlib
import os
from typing import NamedTuple

from passdown.base.text import listing, plural
from passdown.harness.run import Halt
from passdown.harness.tree.workspace import Workspace
from passdown.system.git import Git, GitError, split_names

_HEADS = "refs/heads/"
_LOOK = "Look at `git log` and `git status`, then run again."
_STILL_WORK = "The changes that are still uncommitted then count as the task's."


class _Commit(NamedTuple):
    id: str
    parents: list[str]
    own: bool  # the session made it


def read_refs(git: Git) -> dict[str, str]:
    """What each ref points at, without passdown's own."""
    rows = git.text("for-each-ref", "--format=%(refname) %(objectname) %(symref)").split("\n")
    plain = [row.split(" ") for row in rows if row and not row.startswith("refs/passdown/")]
    return {name: id_ for name, id_, *target in plain if not any(target)}


def moved_refs(workspace: Workspace, before: dict[str, str], branch: str) -> list[str]:
    """In words, with the id that would restore each. `branch` is the run's own."""
    claim = workspace.claim
    after = read_refs(workspace.git)
    home = _HEADS + branch
    refs = before.keys() | after.keys()
    # Beside a scratch tree, the run itself moves its branch.
    moves = _reflog(workspace.git, home, "-500") if claim.tree else []
    if all(name != claim.committer for _, name in moves):
        refs.discard(home)
    moved = []
    for ref in sorted(refs):
        old = before.get(ref, "")[:10]
        new = after.get(ref, "")[:10]
        name = ref.removeprefix(_HEADS).removeprefix("refs/remotes/").removeprefix("refs/")
        if not old:
            moved.append(f"{name} (new, at {new})")
        elif not new:
            moved.append(f"{name} (deleted, was {old})")
        elif old != new:
            moved.append(f"{name} (from {old} to {new})")
    return moved


def settle_commits(workspace: Workspace) -> list[str]:
    """Put HEAD back on the run's branch, with the session's work uncommitted. Says what it found.

    Halts, having changed nothing, where that could cost anybody else a commit.
    """
    claim, git = workspace.claim, workspace.git
    if operation := git.operation_begun():
        raise Halt(f"The session ended with {operation} in git, which is kept.", operation.fix)
    head, ref = (git.ask("rev-parse", "HEAD", "--symbolic-full-name", "HEAD") or "\n").split("\n")
    home = _HEADS + claim.branch if claim.branch else "HEAD"
    floor = claim.base if claim.tree else _last_set_by_others(workspace, home)
    if (head, ref, floor) == (claim.base, home, claim.base) and not claim.aside:
        workspace.unstage()
        return []
    if ref != home and not claim.tree and not session_switched(workspace):
        raise Halt(
            "Somebody else changed the branch during the session. Everything is kept as it is.",
            f"Switch to the branch that the run should use, then run again. {_STILL_WORK}",
        )
    said = []
    keep = claim.base if claim.tree else _where_branch_belongs(workspace, home, floor)
    if others := _commits(workspace, claim.base, keep):
        count = plural(len(others), "commit")
        said.append(f"The branch gained {count} during the session, kept up to {keep[:10]}.")
    if not head or claim.aside or _tree_is_on(workspace, keep, head):
        claim.base = keep
        workspace.undo_commits()
    else:
        _move_work(workspace, head, keep)
    where = claim.branch or "the run's commit"
    if ref != home or claim.aside:
        left = ref.removeprefix(_HEADS) if ref not in (home, "HEAD") else head[:10]
        said.append(
            f"The agent left {where} for {left or 'a new branch'}. passdown went back, and moved"
            f" the work to {where}."
        )
    if claim.aside:
        shelf = claim.aside
        if conflicts := workspace.take_back():
            said.append(
                f"Its changes to {listing(conflicts)} do not apply there, so they are not in the"
                f" tree. `git show {shelf}` has them."
            )
    return said


def _reflog(git: Git, ref: str, *limits: str) -> list[list[str]]:
    """The id and committer of each move, newest first."""
    log = git.ask("log", "-g", "--format=%H %gn", *limits, ref, "--")
    return [row.split(" ", 1) for row in (log or "").split("\n") if " " in row]


def _last_set_by_others(workspace: Workspace, ref: str) -> str:
    """Even a commit that the agent has since reset away is in the reflog."""
    claim = workspace.claim
    moves = _reflog(workspace.git, ref, "-500")
    others = [id_ for id_, name in moves if name != claim.committer]
    return others[0] if others else claim.base


def session_switched(workspace: Workspace) -> bool:
    # A rebase of another branch switches to it too.
    moves = _reflog(workspace.git, "HEAD", "-1", "-E", "--grep-reflog=^(checkout|rebase)")
    return bool(moves) and moves[0][1] == workspace.claim.committer


def _commits(workspace: Workspace, start: str, end: str) -> list[_Commit]:
    """Those that `end` has and `start` lacks, each before its parents."""
    flags = ("--topo-order", "--format=%H %P%x00%cn")
    log = os.fsdecode(workspace.git.run("log", *flags, end, f"^{start}", "--"))
    commits = []
    for row in log.split("\n")[:-1]:
        ids, _, committer = row.partition("\0")
        id_, *parents = ids.split()
        commits.append(_Commit(id_, parents, committer == workspace.claim.committer))
    return commits


def _holds_only_own(workspace: Workspace, keep: str, head: str) -> bool:
    """Whether `head` is `keep` and then nothing but the session's commits."""
    return workspace.git.is_ancestor(keep, head) and all(
        commit.own for commit in _commits(workspace, keep, head)
    )


def _tree_is_on(workspace: Workspace, keep: str, head: str) -> bool:
    """Whether all that differs from `keep` in the tree is the session's own doing."""
    if _holds_only_own(workspace, keep, head):
        return True
    # A session that only committed, even with --amend, has had no file changed by git.
    git, committer = workspace.git, workspace.claim.committer
    commits = _reflog(git, "HEAD", "-500", "--grep-reflog=^commit")
    moves = _reflog(git, "HEAD", "-500")
    own = [move for move in moves if move[1] == committer]
    return bool(own) and own == [move for move in commits if move[1] == committer]


def _where_branch_belongs(workspace: Workspace, ref: str, floor: str) -> str:
    """At `floor`, where others last put it, or past that with whatever the session pulled."""
    claim, git = workspace.claim, workspace.git
    if floor != claim.base and git.is_ancestor(floor, claim.base):
        raise Halt(
            f"Somebody else moved the branch back during the session, from {claim.base[:10]} to"
            f" {floor[:10]}. Everything is kept as it is.",
            f"{_LOOK} {_STILL_WORK}",
        )
    keep = floor
    tip = git.commit_id(ref)
    if tip and git.is_ancestor(floor, tip):
        gained = _commits(workspace, floor, tip)
        # The newest of others' commits, or else the merge that brought them in.
        for commit in gained:
            if not commit.own or len(commit.parents) > 1:
                if git.is_ancestor(floor, commit.id) and not _buried(workspace, commit.id):
                    keep = commit.id
                if not commit.own:
                    break
        if not all(commit.own for commit in gained) and not _holds_only_own(workspace, keep, tip):
            keep = tip
    if buried := _buried(workspace, keep):
        raise Halt(
            f"The agent's commit {listing(buried)} lies among other people's, so it cannot become"
            " the task's one commit. Everything is kept as it is, and nothing has checked it.",
            _LOOK,
        )
    return keep


def _buried(workspace: Workspace, keep: str) -> list[str]:
    commits = _commits(workspace, workspace.claim.base, keep)
    return [commit.id[:10] for commit in commits if commit.own and len(commit.parents) < 2]


def _move_work(workspace: Workspace, head: str, keep: str) -> None:
    """Check `keep` out, with only what the session itself changed set aside to go on top of it."""
    claim, git = workspace.claim, workspace.git
    start = head
    for commit in _commits(workspace, keep, head):
        if commit.id == start and commit.own and commit.parents:
            start = commit.parents[0]
    workspace.look()
    uncommitted = set(workspace.work)
    own = uncommitted | _differing(workspace, start, head)
    claim.base = start
    own.difference_update(workspace.project.own_files(own))
    there = git.tree(keep) or {}
    work = [path for path in sorted(own) if there.get(path) != workspace.snapshot.files.get(path)]
    workspace.copy_aside(work)
    claim.base = keep
    workspace.save()
    workspace.discard(sorted(uncommitted | _differing(workspace, head, keep)))
    if git.prefix():  # the rest of the repository follows, unless somebody has edited it
        patch = git.run("diff-tree", "-p", "--binary", head, keep, "--", ":/", ":(exclude).")
        with contextlib.suppress(GitError):
            git.run("-C", git.text("rev-parse", "--show-toplevel"), "apply", stdin=patch)
    workspace.undo_commits()


def _differing(workspace: Workspace, one: str, other: str) -> set[str]:
    """Without the user's untracked and ignored files, which an agent's commit may hold."""
    flags = ("-r", "-z", "--name-only", "--relative", "--ignore-submodules")
    paths = split_names(workspace.git.run("diff-tree", *flags, one, other))
    return set(paths).difference(workspace.theirs_among(paths))
