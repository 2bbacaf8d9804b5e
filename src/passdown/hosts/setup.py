"""What `init` and `doctor` ask of a host. Its `setup` module has `SETUP`, one of these."""

from __future__ import annotations

import json
import os
import re
import shutil
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal, NamedTuple

from passdown.hosts.hook_commands import ON_PATH
from passdown.hosts.table import HOSTS

HookTable = dict[str, list[dict[str, Any]]]
HOOK_SECONDS = 600  # any hook may have to stand up, which runs the project's own commands
SESSION_END_SECONDS = 3  # the most that every host allows
_PLUGIN_COMMAND = re.compile(r"^const COMMAND = (\[.*\]);", re.MULTILINE)


class Placed(NamedTuple):
    """One of our hooks, and where it stands in a host's settings."""

    event: str
    group: int
    position: int
    hook: dict[str, Any]
    matcher: object


class Trust(NamedTuple):
    state: Literal["yes", "no", "unknown"]
    why: str = ""
    fix: str = ""


class McpFile(NamedTuple):
    name: str
    key: str  # of its table of servers
    variable: str = ""  # a pattern for its way to name one, where that is not ${NAME}


class Setup:
    """A host takes either hooks in JSON settings (`events` and `hook`), or a `plugin`."""

    name: str
    trust_step: str  # what a person does after `init`
    mcp: McpFile
    events: tuple[str, ...] = ()
    plugin = ""  # a JavaScript file in its folder, with a line `const COMMAND = [...];`
    reads_comments = False  # in its hook files
    reads_bom = False
    uses_main_checkout = False  # in a linked worktree, for its hooks and their trust
    skill_comment = "<!-- {} -->"

    def hook(self, event: str, first: Sequence[str], windows: bool) -> dict[str, Any]:
        """One definition. It tries the program `first`, if there is one, and then PATH."""
        raise NotImplementedError

    def trust(self, root: Path, hooks: list[Placed]) -> Trust:
        """Whether it will run our hooks, as far as its own files say. They are only ever read."""
        raise NotImplementedError

    def is_on_path(self) -> bool:
        return shutil.which(self.name) is not None

    def skill(self, description: str, body: str) -> str:
        return f"---\nname: winddown\ndescription: {description}\n---\n\n{body}\n"

    def mcp_entry(self, command: Sequence[str]) -> dict[str, object]:
        return {"command": command[0], "args": list(command[1:])}

    def hook_table(
        self, program: Sequence[str] = ON_PATH, *, windows: bool = os.name == "nt"
    ) -> HookTable:
        """The value of "hooks" in its settings."""
        first = () if tuple(program) == ON_PATH else tuple(program)
        return {event: [{"hooks": [self.hook(event, first, windows)]}] for event in self.events}

    def plugin_source(self, program: Sequence[str]) -> str:
        file = files(f"passdown.hosts.{self.name}").joinpath(self.plugin)
        line = f"const COMMAND = {json.dumps(list(program))};"
        return _PLUGIN_COMMAND.sub(lambda _: line, file.read_text(encoding="utf-8"), count=1)


def setup_of(host: str) -> Setup:
    setup: Setup = HOSTS[host].load("setup").SETUP
    return setup


def plugin_program(text: str) -> list[str] | None:
    """The command that an installed plugin starts."""
    found = _PLUGIN_COMMAND.search(text)
    try:
        return [str(word) for word in json.loads(found[1])] if found else None
    except ValueError:
        return None


def seconds_for(event: str) -> int:
    return SESSION_END_SECONDS if event == "SessionEnd" else HOOK_SECONDS
