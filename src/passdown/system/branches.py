"""Which branch this is, where it came from, and where its work ends up."""

from __future__ import annotations

import os
import re

from passdown.system.git import Git

LONG_LIVED = ("main", "master", "trunk", "develop")
_CI_VARIABLES = ("GITHUB_HEAD_REF", "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME", "CI_COMMIT_BRANCH")


def _names(git: Git, *filters: str) -> dict[str, str]:
    """Each branch's name, without its remote, to its ref. A local branch wins."""
    refs = git.ask("for-each-ref", "--format=%(refname)", *filters, "refs/heads", "refs/remotes")
    names = {
        re.sub(r"^refs/(heads|remotes/[^/]+)/", "", ref): ref for ref in (refs or "").split()[::-1]
    }
    names.pop("HEAD", None)
    return names


def branch_refs(git: Git) -> dict[str, str]:
    return _names(git)


def rebasing_branch(git: Git) -> str | None:
    for folder in ("rebase-merge", "rebase-apply"):
        file = git.folder / git.text("rev-parse", "--git-path", f"{folder}/head-name")
        if file.is_file():
            return os.fsdecode(file.read_bytes()).strip().removeprefix("refs/heads/")
    return None


def detached_branch(git: Git) -> str | None:
    """The branch that a detached HEAD stands for: in a rebase, in CI, or at a branch's tip."""
    if rebasing := rebasing_branch(git):
        return rebasing
    named = next(filter(None, map(os.environ.get, _CI_VARIABLES)), None)
    if named and git.ask("check-ref-format", f"refs/heads/{named}") is not None:
        return named
    return min(_names(git, "--points-at", "HEAD"), default=None)


def default_branch(git: Git) -> str | None:
    if remote := git.ask("symbolic-ref", "-q", "refs/remotes/origin/HEAD"):
        return remote.removeprefix("refs/remotes/origin/")
    names = branch_refs(git)
    return next((name for name in LONG_LIVED if name in names), None)


def likely_parents(git: Git, branch: str) -> list[str]:
    """Best first. git keeps no parent for a branch, but this clone's reflog may remember one."""
    own = git.ask("reflog", "--format=%gs", f"refs/heads/{branch}", "--") or ""
    created = re.findall(r"branch: Created from (?:refs/(?:heads|remotes)/)?(?:origin/)?(\S+)", own)
    moves = git.ask("reflog", "-500", "--format=%gs", "HEAD", "--") or ""
    left = re.findall(rf"(?m)checkout: moving from (\S+) to {re.escape(branch)}$", moves)[-1:]
    return [*created, *left, *filter(None, [default_branch(git)])]


def was_made_from(git: Git, branch: str, parent: str, since: int) -> bool:
    """Whether this clone made the branch out of that one, at that time or later."""
    if creation_time(git, branch) < since:
        return False
    return [name for name in likely_parents(git, branch) if name != "HEAD"][:1] == [parent]


def _reflog(git: Git, ref: str) -> list[tuple[int, str]]:
    """The time and description of each move, newest first."""
    log = git.ask("reflog", "-500", "--date=unix", "--format=%gd %gs", ref, "--") or ""
    return [(int(time), what) for time, what in re.findall(r"(?m)@\{(\d+)\} (.*)$", log)]


def switches_to(git: Git, branch: str) -> list[int]:
    moves = _reflog(git, "HEAD")
    return [
        t for t, what in moves if what.startswith("checkout:") and what.endswith(f" to {branch}")
    ]


def creation_time(git: Git, branch: str) -> int:
    """0 if this clone does not remember it."""
    moves = _reflog(git, f"refs/heads/{branch}")
    return next((time for time, what in moves if what.startswith("branch: Created")), 0)
