"""Start a program past its batch file.

On Windows npm installs NAME.cmd. cmd.exe reads the arguments of such a file again by its own rules,
and takes at most 8,191 characters.
"""

from __future__ import annotations

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from passdown.base.errors import PassdownError

_BATCH = (".cmd", ".bat")
# The file beside it that gets all the arguments, as npm, pnpm and Yarn write that.
_TARGET = re.compile(r'"%(?:dp0%|~dp0)\\([^"%]+)"\s+%\*')
_SPECIAL = re.compile(r'["&|<>^%\r\n]')


def past_shim(program: Path) -> list[str]:
    """The command that a package manager's batch file stands for; else the program itself."""
    if program.suffix.lower() not in _BATCH:
        return [str(program)]
    found = _TARGET.search(program.read_text(encoding="utf-8", errors="replace"))
    target = program.parent.joinpath(*found[1].split("\\")) if found else program
    if target.is_file() and target.suffix.lower() == ".exe":
        return [str(target)]
    beside = program.with_name("node.exe")
    node = str(beside) if beside.is_file() else shutil.which("node")
    if node and target.is_file() and target.suffix.lower() in (".js", ".mjs", ".cjs"):
        return [node, str(target)]
    return [str(program)]


def require_intact(command: Sequence[str]) -> None:
    """Refuse to give a batch file arguments that it would split, or run."""
    program, *arguments = command
    if program.lower().endswith(_BATCH) and any(map(_SPECIAL.search, arguments)):
        raise PassdownError(
            f"{program} is a batch file, which cannot pass on these arguments.",
            "Install the program with npm, or put its .exe first on PATH.",
        )
