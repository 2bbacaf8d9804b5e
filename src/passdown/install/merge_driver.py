"""Tell this clone's git to merge the handoff and tasks with passdown. Nothing tracked changes."""

from __future__ import annotations

import re
import shlex
from pathlib import Path

from passdown.install.program import installed_program
from passdown.project import Project
from passdown.store.layout import HANDOFF_NAMES, find_worktree
from passdown.system.atomic import write_atomic
from passdown.system.git import Git
from passdown.tasks.files import TASKS

_ATTRIBUTE = b" merge=passdown"
_TASK_FILES = f"{TASKS}/*.json"


def _attributes(git: Git) -> tuple[Path, list[bytes]]:
    file = git.folder / git.text("rev-parse", "--git-path", "info/attributes")
    return file, file.read_bytes().splitlines(keepends=True) if file.is_file() else []


def _folder_pattern(git: Git) -> bytes:
    """How each of this project's lines starts."""
    return b"/" + re.sub(r"[\s\"*?\[\\]", "?", git.prefix()).encode(errors="replace")


def _line(folder: bytes, glob: str) -> bytes:
    return folder + glob.replace(" ", "?").encode(errors="replace") + _ATTRIBUTE + b"\n"


def _folders_below(folder: bytes, lines: list[bytes]) -> tuple[bytes, ...]:
    """Those of the projects inside this one, each of which has a line for its tasks."""
    ending = _TASK_FILES.encode() + _ATTRIBUTE
    below = []
    for line in lines:
        start, found, _ = line.partition(ending)
        if found and start != folder and start.startswith(folder):
            below.append(start)
    return tuple(below)


def install_merge_driver(project: Project) -> bool:
    """Returns whether anything had to be set."""
    git = project.git
    if git is None:
        return False
    # If passdown is gone or gives up, git's own merge leaves its usual markers.
    program = shlex.join(installed_program()).replace("%", "%%")
    driver = f"{program} merge-driver %O %A %B %P || git merge-file %A %O %B"
    is_new = git.ask("config", "--local", "merge.passdown.driver") != driver
    if is_new:
        git.run("config", "--local", "merge.passdown.driver", driver)
    handoff = project.settings.handoff_pattern.replace("{branch}", "**/*") or project.handoff_name
    file, lines = _attributes(git)
    globs = [handoff, _TASK_FILES]
    if project.handoff_was_found and handoff not in HANDOFF_NAMES:
        globs.append(HANDOFF_NAMES[0])  # an import, or a wind-down beside a log, writes this one
    folder = _folder_pattern(git)
    wanted = [_line(folder, glob) for glob in globs]
    if new := [line for line in wanted if line not in lines]:
        write_atomic(file, b"".join([*new, *lines]))  # first, so that the user's own lines win
    return is_new or bool(new)


def remove_merge_driver(root: Path) -> None:
    if find_worktree(str(root)) is None:
        return
    git = Git(root)
    file, lines = _attributes(git)
    folder = _folder_pattern(git)
    others = _folders_below(folder, lines)
    kept = []
    for line in lines:
        is_here = line.startswith(folder) and not line.startswith(others)
        if not (is_here and line.rstrip().endswith(_ATTRIBUTE)):
            kept.append(line)
    if lines and not kept:
        file.unlink()
    elif kept != lines:
        write_atomic(file, b"".join(kept))
    if not any(_ATTRIBUTE in line for line in kept):
        git.ask("config", "--local", "--remove-section", "merge.passdown")
