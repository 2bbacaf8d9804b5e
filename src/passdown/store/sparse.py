"""A sparse checkout can leave passdown's own files out. Absent, they must not read as empty."""

from __future__ import annotations

import os
import shlex
from pathlib import Path

from passdown.base.errors import Refused
from passdown.base.text import listing
from passdown.store.layout import DATA_DIR, SETTINGS, find_worktree, git_directory


def left_out(root: Path, *more: str) -> list[str]:
    """The settings, register, tasks and `more`, where git has them and the disk does not."""
    top = find_worktree(str(root))
    if top is None or not os.path.exists(os.path.join(git_directory(top), "info/sparse-checkout")):
        return []
    from passdown.system.git import Git, literal, split_names  # `task list` needs no git otherwise

    inside = [name for name in (DATA_DIR, SETTINGS, *more) if not os.path.isabs(name)]
    rows = split_names(Git(root).run("ls-files", "-t", "-z", "--", *literal(*inside)))
    return [row[2:] for row in rows if row[0] == "S" and not os.path.lexists(root / row[2:])]


def how_to_check_out(root: Path, names: list[str]) -> str:
    wanted = sorted({name.partition("/")[0] for name in names})
    return f"In {root}, run `git sparse-checkout add {shlex.join(wanted)}`."


def require_checked_out(root: Path, *more: str) -> None:
    """Writing such a file anew would delete all that it held at the next commit."""
    if names := left_out(root, *more):
        raise Refused(
            f"This sparse checkout leaves out {listing(names, 3)}.", how_to_check_out(root, names)
        )
