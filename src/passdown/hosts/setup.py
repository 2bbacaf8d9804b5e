"""What `init` and `doctor` ask of a host. Its `setup` module has `SETUP`, one of these."""

from __future__ import annotations

import json
import os
import re
import shutil
from collections.abc import Iterable, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal, NamedTuple

from passdown.hosts.hook_commands import ON_PATH, Call, powershell_script
from passdown.hosts.settings_files import read_settings
from passdown.hosts.table import HOSTS, PROJECT_LEVEL, state_folder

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
    extras: tuple[tuple[str, str], ...] = ()  # what our entry needs beside its command


class Bundle(NamedTuple):
    """How a host reads the plugin, or the extension, that is in passdown's repository."""

    folder: str  # under plugins/
    manifest: str
    hooks: str
    root: str  # what stands for the folder in a hook's command
    removal: str  # the command that takes it out


class Setup:
    """A host takes either hooks in JSON settings (`events` and `hook`), or a `plugin`."""

    name: str
    trust_step: str  # what a person does after `init`
    mcp: McpFile
    user_hooks: str  # in its `home`
    user_skill = "skills/winddown/SKILL.md"
    user_step = "Start a new session."  # after `init --user`
    bundle: Bundle | None = None
    events: tuple[str, ...] = ()
    plugin = ""  # a JavaScript file in its folder, with a line `const COMMAND = [...];`
    reads_comments = False  # in its hook files
    reads_bom = False
    stamp = ""  # how a new hook file starts, where the host would rewrite one that lacks it
    uses_main_checkout = False  # in a linked worktree, for its hooks and their trust
    reaches_worktrees = False  # personal hooks in the main checkout fire in its worktrees too
    skill_has_name = True  # in its front matter; otherwise the file's name is the skill's
    skill_comment = "<!-- {} -->"

    def home(self) -> Path:
        """The folder of the user's own settings."""
        variable = next(iter(HOSTS[self.name].state))
        return Path(state_folder(variable)).absolute()

    def bundle_folders(self) -> list[Path]:
        """Where it has installed our plugin, unless that is turned off."""
        return []

    def hook(self, event: str, call: Call, windows: bool) -> dict[str, Any]:
        """One definition."""
        raise NotImplementedError

    def trust(self, root: Path, hooks: list[Placed]) -> Trust:
        """Whether it will run our hooks, as far as its own files say. They are only ever read."""
        raise NotImplementedError

    def trust_everywhere(self, root: Path, level: str, hooks: list[Placed]) -> Trust:
        """As `trust`, for the user's hooks or the plugin's."""
        return self.trust(root, hooks)

    def command_line(self, hook: dict[str, Any]) -> list[str]:
        """How the host starts one of our definitions on this system."""
        if os.name == "nt" and (script := powershell_script(hook)):
            return ["powershell", "-NoProfile", "-Command", script]
        return [*self.shell(), hook["command"]]

    def shell(self) -> list[str]:
        return ["bash", "-c"]

    def is_on_path(self) -> bool:
        return shutil.which(self.name) is not None

    def skill(self, description: str, body: str) -> str:
        name = "name: winddown\n" if self.skill_has_name else ""
        return f"---\n{name}description: {description}\n---\n\n{body}\n"

    def mcp_entry(self, command: Sequence[str]) -> dict[str, object]:
        return {"command": command[0], "args": list(command[1:]), **dict(self.mcp.extras)}

    def hook_table(
        self,
        program: Sequence[str] = ON_PATH,
        *,
        windows: bool = os.name == "nt",
        level: str = PROJECT_LEVEL,
    ) -> HookTable:
        """The value of "hooks" in its settings."""
        return {
            event: [{"hooks": [self.hook(event, self.call(event, program, level), windows)]}]
            for event in self.events
        }

    def call(self, event: str, program: Sequence[str], level: str) -> Call:
        first = () if tuple(program) == ON_PATH else tuple(program)
        interpreter = _interpreter_of(first[0]) if len(first) == 1 else ""
        kind = HOSTS[self.name].load("events").KINDS[event]
        # The user's hooks fire in every project, where a warning at each prompt would be too much.
        warning_kinds = ("start", "prompt") if level == PROJECT_LEVEL else ("start",)
        arguments = f"hook {self.name} --event {event}"
        if level != PROJECT_LEVEL:
            arguments += f" --level {level}"
        warns = bool(first) and kind in warning_kinds
        return Call(first, arguments, kind == "before", interpreter, warns)

    def plugin_source(self, program: Sequence[str], level: str = PROJECT_LEVEL) -> str:
        file = files(f"passdown.hosts.{self.name}").joinpath(self.plugin)
        line = f"const COMMAND = {json.dumps(list(program))};"
        source = _PLUGIN_COMMAND.sub(lambda _: line, file.read_text(encoding="utf-8"), count=1)
        return source.replace(f'const LEVEL = "{PROJECT_LEVEL}";', f'const LEVEL = "{level}";')


def _interpreter_of(script: str) -> str:
    """The Python that a script names, which may be removed while the script stays."""
    try:
        with open(script, "rb") as file:
            opening = os.fsdecode(file.read(4096))
    except OSError:
        return ""
    # Installers put a long path, or one with a space, on a second line that sh runs.
    found = re.match(r"""#!(?:(/\S*python\S*)|/bin/sh\n'''exec' ['"]?(/.+?)['"]? "\$0")""", opening)
    if not found:
        return ""
    return found[1] or found[2]


def setup_of(host: str) -> Setup:
    setup: Setup = HOSTS[host].load("setup").SETUP
    return setup


def all_hooks_disabled(paths: Iterable[Path]) -> Trust | None:
    """The objection, if the first of these settings files to say either way turns hooks off."""
    for path in paths:
        disabled = read_settings(path).get("disableAllHooks")
        if disabled is True:
            return Trust("no", f"{path} sets disableAllHooks", "Remove that setting.")
        if disabled is False:
            break
    return None


def plugin_program(text: str) -> list[str] | None:
    """The command that an installed plugin starts."""
    found = _PLUGIN_COMMAND.search(text)
    try:
        return [str(word) for word in json.loads(found[1])] if found else None
    except ValueError:
        return None


def seconds_for(event: str) -> int:
    return SESSION_END_SECONDS if event == "SessionEnd" else HOOK_SECONDS
