"""How the work of `run --branch` gets into the branch that the person was on."""

from __future__ import annotations

import shlex

from passdown.project import Project
from passdown.store.branch_switches import switches_to


def merge_step(project: Project) -> str:
    """Blank unless a run switched to this branch, from one that still lacks its commits."""
    git = project.git
    if git is None:
        return ""
    branch = git.branch() or ""  # asked afresh: a run has switched since the project was opened
    switches = switches_to(project.store, branch)
    left = switches[-1].left if switches else ""
    if not left:
        return ""
    tip = git.commit_id(f"refs/heads/{left}")
    if tip is None or git.is_ancestor("HEAD", tip):
        return ""
    return (
        f"The work is on the branch {branch}. To bring it into {left} after the review,"
        f" commit any changes, then run `git switch {shlex.quote(left)}` and"
        f" `git merge {shlex.quote(branch)}`."
    )
