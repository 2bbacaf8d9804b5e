"""Bring parked work back, when other work has landed meanwhile.

Lines that two tasks only added at one place are both kept, unless they share an unindented line.
Other conflicts come back marked. A change to a binary or deleted file is left out, and the notes
name the ref that has it.
"""

from __future__ import annotations

import re
import tempfile
from pathlib import Path
from typing import NamedTuple

from passdown.base.text import listing, printable
from passdown.harness.tree.workspace import Workspace
from passdown.system.git import GitError, literal
from passdown.system.processes import run_process
from passdown.tasks.task import Task

# Markers so long that no file has them, until each conflict is settled or given the usual ones.
_CONFLICT = re.compile(
    rb"^<{41} [^\r\n]*(\r?\n)(.*?)^\|{41} [^\n]*\n(.*?)^={41}\r?\n(.*?)^>{41} [^\n]*\n",
    re.MULTILINE | re.DOTALL,
)


class Merged(NamedTuple):
    joined: list[str]  # both sides added lines at one place, and both are kept
    conflicts: list[str]


def merge_parked(workspace: Workspace, task: Task, *, mark: bool) -> Merged:
    """Merge a task's parked work into a clean tree. With `mark`, conflicts are written too."""
    apart = workspace.unpark(task.parked)
    theirs = workspace.theirs_among(apart)
    joined = []
    for path in apart:
        if path in theirs:
            continue
        text = _three_way(workspace, task.parked, path)
        if text is None:
            continue
        if all(map(_both_only_add, _CONFLICT.finditer(text))):
            joined.append(path)
        if mark or path in joined:
            (workspace.project.root / path).write_bytes(_CONFLICT.sub(_settle, text))
    if apart:
        workspace.look()
    return Merged(joined, [path for path in apart if path not in joined])


def _three_way(workspace: Workspace, ref: str, path: str) -> bytes | None:
    """None unless it is a text file on both sides."""
    git, file = workspace.git, workspace.project.root / path
    if file.is_symlink() or not file.is_file():
        return None
    if not git.text("ls-tree", ref, "--", *literal(path)).startswith("100"):
        return None
    with tempfile.TemporaryDirectory(prefix="passdown-") as name:
        folder = Path(name)
        (folder / "landed").write_bytes(file.read_bytes())
        (folder / "work").write_bytes(git.run("cat-file", "--filters", f"{ref}:./{path}"))
        try:
            base = git.run("cat-file", "--filters", f"{ref}^:./{path}")
        except GitError:  # both made the file, and two whole files are never one
            base = b"\n" + name.encode() + b"\n"
        (folder / "base").write_bytes(base)
        merge = ["git", "merge-file", "--diff3", "--marker-size=41", "landed", "base", "work"]
        conflicts = run_process(merge, folder, 60).code
        if conflicts is None or not 0 <= conflicts <= 127:
            return None
        return (folder / "landed").read_bytes()


def _both_only_add(conflict: re.Match[bytes]) -> bool:
    """Not if both add the same top-level line: then they may well define the same thing."""
    _, landed, base, work = conflict.groups()
    shared = set(landed.splitlines()).intersection(work.splitlines())
    return not base and not any(re.match(rb"\w", line) for line in shared)


def _settle(conflict: re.Match[bytes]) -> bytes:
    end, landed, _, work = conflict.groups()
    if _both_only_add(conflict):
        return landed + work
    return b"".join(
        [b"<<<<<<< landed meanwhile", end, landed, b"=======", end, work, b">>>>>>> this task", end]
    )


def bring_back(workspace: Workspace, task: Task) -> list[str]:
    """Restore a task's parked work. Returns the paths that conflict, marked where they can be."""
    workspace.claim.phase = "copy"
    workspace.save()
    conflicts = merge_parked(workspace, task, mark=True).conflicts
    workspace.claim.phase = "working"
    workspace.save()
    return conflicts


def conflict_note(task: Task, paths: list[str]) -> str:
    return (
        f"Its changes to {listing([printable(p) for p in paths])} conflict with work that landed"
        " meanwhile. Its work is back in the tree, with each conflict between <<<<<<< and >>>>>>>"
        " lines: keep what both sides need, and remove the markers. A change that cannot be marked"
        f" (a binary, deleted or untracked file) is left out; `git show {task.parked}` has it."
    )
