"""Bring parked work back, when other work has landed meanwhile."""

from __future__ import annotations

from passdown.base.text import listing, printable
from passdown.harness.tree.workspace import Workspace
from passdown.tasks.task import Task


def bring_back(workspace: Workspace, task: Task) -> list[str]:
    """Restore a task's parked work. Returns the paths that no longer apply."""
    workspace.claim.phase = "copy"
    workspace.save()
    conflicts = workspace.unpark(task.parked)
    workspace.claim.phase = "working"
    workspace.save()
    return conflicts


def conflict_note(task: Task, paths: list[str]) -> str:
    return (
        f"Its changes to {listing([printable(p) for p in paths])} conflict with work that landed"
        f" meanwhile, so they are not in the tree. Make them again; `git show {task.parked}` has"
        " them."
    )
