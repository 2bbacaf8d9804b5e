"""Take a task's commits out of the branch, with a new commit.

As with `git revert`, commit hooks do not run on it. A commit that has lost its trailer is not
found: the task is reopened, and the person is told that no file changed.
"""

from __future__ import annotations

from passdown.base.errors import Refused
from passdown.base.text import listing, printable
from passdown.harness.review.work import WorkCommit
from passdown.harness.tree.workspace import merge_patch, scratch_index
from passdown.project import Project
from passdown.system.git import Git, split_names

_TASKS_TRIED = 12


def take_out(
    project: Project, git: Git, task_id: str, commits: list[WorkCommit], message: str
) -> str:
    """`commits` are every task's, newest first. Returns the new commit, or blank if none is needed.

    The commit is made aside, and the branch then moves to it, so a refusal changes nothing.
    """
    own = [commit for commit in commits if task_id in commit.tasks]
    if not own:
        return ""
    for commit in own:
        if len(commit.tasks) > 1:
            raise Refused(
                f"Commit {commit.id[:7]} holds the work of {listing(commit.tasks)} together, so"
                " nothing was changed.",
                f"Take the work out by hand, then run `passdown task retry {task_id}`.",
            )
    head = git.commit_id() or ""
    tree = _tree_without(git, head, own)
    if tree is None:
        raise _conflict(git, head, task_id, commits)
    paths = split_names(git.run("diff-tree", "-r", "-z", "--name-only", "--relative", head, tree))
    if not paths:
        return ""
    if touched := sorted(project.snapshot().uncommitted.intersection(paths)):
        raise Refused(
            f"Its work is in {printable(listing(touched))}, where there are uncommitted changes,"
            " so nothing was changed.",
            "Commit them or put them aside, then reject it again.",
        )
    signed = ["-S"] if git.ask("config", "--bool", "commit.gpgSign") == "true" else []
    made = git.text("commit-tree", *signed, "-p", head, tree, stdin=message.encode())
    careful = ("--no-overwrite-ignore", "--no-autostash", "--no-verify-signatures", "--no-squash")
    git.run("merge", "-q", "--ff-only", *careful, made)
    return made


def _tree_without(git: Git, head: str, commits: list[WorkCommit]) -> str | None:
    """None if they do not come out cleanly."""
    with scratch_index(git.folder, head) as scratch:
        for commit in commits:
            backwards = ("-p", "--binary", "--full-index", commit.id, f"{commit.id}^")
            patch = git.run("diff-tree", *backwards, "--", *commit.pathspec)
            if not merge_patch(scratch, patch):
                return None
        return scratch.text("write-tree")


def _in_the_way(git: Git, head: str, task_id: str, commits: list[WorkCommit]) -> list[str]:
    """The tasks to reject first, newest first. Empty if that would not be enough."""
    names = [task_id]
    paths: set[str] = set()
    for commit in reversed(commits):
        touched = {edit.path for edit in commit.edits}
        if touched & paths or any(name in names for name in commit.tasks):
            paths |= touched
            names += [name for name in commit.tasks if name not in names]

    def comes_out(chosen: list[str]) -> bool:
        theirs = [commit for commit in commits if any(name in chosen for name in commit.tasks)]
        return _tree_without(git, head, theirs) is not None

    if not comes_out(names):
        return []
    others = [name for name in reversed(names) if name != task_id]
    # Sharing a file is not always a conflict.
    for name in others[:_TASKS_TRIED]:
        fewer = [other for other in others if other != name]
        if comes_out([task_id, *fewer]):
            others = fewer
    return others


def _conflict(git: Git, head: str, task_id: str, commits: list[WorkCommit]) -> Refused:
    own = [commit.id[:7] for commit in commits if task_id in commit.tasks]
    by_hand = f"run `git revert {' '.join(own)}`, resolve the conflicts, and reject it again."
    if names := _in_the_way(git, head, task_id, commits):
        return Refused(
            f"The work of {listing(names, 30)} changes the same lines as that of {task_id}, so"
            " nothing was changed.",
            f"Reject {', then '.join(names)} first. Or {by_hand}",
        )
    return Refused(
        f"A later commit, which is no task's, changes the same lines as {task_id}, so nothing was"
        " changed.",
        f"To take it out by hand, {by_hand}",
    )
