"""The commands in a skill's text. Claude Code runs them as it loads it, and fires no hook."""

from __future__ import annotations

import glob
import os
import re

_COMMAND = re.compile(r"```!\s*(.*?)```|(?:^|\s)!`([^`]+)`", re.DOTALL)
_MOST_BYTES = 1 << 20


def inline_commands(skill: str, folders: list[str]) -> list[str]:
    """Those of every skill of this name in the `.claude` folders, since any may be the one."""
    commands = []
    for path in _files_of(skill.strip().removeprefix("/"), folders):
        try:
            with open(path, "rb") as file:
                text = file.read(_MOST_BYTES).decode(errors="replace")
        except OSError:
            continue
        commands += [block or inline for block, inline in _COMMAND.findall(text)]
    return commands


def _files_of(skill: str, folders: list[str]) -> list[str]:
    if "\0" in skill:
        return []
    name = glob.escape(skill)
    patterns = [f"skills/{name}/SKILL.md", f"commands/{name.replace(':', '/')}.md"]
    plugin, _, inner = name.partition(":")
    if inner:
        installed = f"plugins/cache/*/{plugin}/*"
        patterns += [f"{installed}/skills/{inner}/SKILL.md", f"{installed}/commands/{inner}.md"]
    found = []
    for folder in dict.fromkeys(folders):
        for pattern in patterns:
            found += glob.glob(f"{glob.escape(folder)}/{pattern}")
    return list(filter(os.path.isfile, found))  # a pipe would never open
