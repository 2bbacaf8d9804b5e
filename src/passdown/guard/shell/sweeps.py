"""Which of the guard's own files `git clean` or `git stash` would take away without naming them.

Only git knows what is untracked or ignored, so these two commands alone cost a call to it.
"""

from __future__ import annotations

import os
from pathlib import Path

from passdown.base.errors import PassdownError
from passdown.guard.effects import TREE, is_known
from passdown.guard.shell.call import Call
from passdown.hosts.table import HOOK_FILES
from passdown.system.git import Git

_WOULD_REMOVE = "Would remove "


def note_swept(call: Call, root: str, flags: list[str], pathspecs: list[str]) -> None:
    """`flags` are those of the `git clean` that would remove the same files."""
    if not all(map(is_known, [call.cwd, *flags, *pathspecs])) or not os.path.isdir(call.cwd):
        return
    git = Git(Path(call.cwd), {"LC_ALL": "C"})
    git.options = ("-c", "core.quotePath=false")
    try:
        listed = git.text("clean", "--dry-run", *flags, "--", *pathspecs)
    except PassdownError:
        return  # the command itself will fail too
    folder = Path(call.cwd).resolve()
    lines = [line for line in listed.splitlines() if line.startswith(_WOULD_REMOVE)]
    swept = {Path(os.path.normpath(folder / line.removeprefix(_WOULD_REMOVE))) for line in lines}
    for name in (*HOOK_FILES, "passdown.toml"):
        file = Path(root, name)
        if os.path.lexists(file) and swept.intersection([file, *file.parents]):
            call.writes([str(file)], TREE)
