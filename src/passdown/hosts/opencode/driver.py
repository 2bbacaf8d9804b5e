"""OpenCode 1 and 2. Neither has a limit that holds, so we enforce them."""

from __future__ import annotations

import json
from importlib.resources import files
from pathlib import Path
from typing import Any

from passdown.hosts.driver import (
    Launch,
    Request,
    Start,
    Stream,
    Usage,
    option,
    state_folder,
    variable,
)
from passdown.hosts.events import text_at
from passdown.hosts.opencode.setup import SETUP
from passdown.hosts.settings_files import merged, parse_settings
from passdown.hosts.table import HOSTS
from passdown.hosts.transcript import JsonLines
from passdown.hosts.values import at, number_at, total

_CONFIG = "OPENCODE_CONFIG_CONTENT"
_HOMES = {
    "XDG_DATA_HOME": ".local/share",
    "XDG_STATE_HOME": ".local/state",
    "XDG_CONFIG_HOME": ".config",
    "XDG_CACHE_HOME": ".cache",
}


class OpenCodeStream(Stream):
    def __init__(self, request: Request, watched: Path) -> None:
        super().__init__(request)
        self._watched = JsonLines(watched)

    def read(self, event: object) -> None:
        kind = text_at(event, "type")
        part = at(event, "part")
        self.conversation = self.conversation or text_at(event, "sessionID")
        if kind == "step_start":
            self.message = ""
            self.ending = None
        elif kind == "text":
            self.message += f"{text_at(part, 'text')}\n"
        elif kind == "tool_use":
            self.called(text_at(part, "tool"), at(part, "state", "input"))
        elif kind == "step_finish":
            self._step(part)
        elif kind == "error" and not self.gave_up:
            error = at(event, "error", "data") or at(event, "error")
            said = text_at(error, "message") or text_at(event, "error", "name")
            self.fail(said, number_at(error, "statusCode") or number_at(error, "status"))

    def _step(self, part: object) -> None:
        tokens = total(at(part, "tokens"), "input", "output", "reasoning")
        tokens += total(at(part, "tokens", "cache"), "read", "write")
        self.usage += Usage(1, tokens, number_at(part, "cost"))
        if text_at(part, "reason") == "tool-calls":
            self.going_on()
        elif text_at(part, "reason") != "error":
            self.ending = "finished"

    def look(self) -> None:
        for row in self._watched.rows():
            self.model = self.model or text_at(row, "model")
            if attempt := number_at(row, "attempt"):
                seconds = number_at(row, "delay") / 1000
                self.retrying(text_at(row, "error"), attempt, seconds, number_at(row, "status"))


def _has_plugin(workspace: Path) -> bool:
    """Whether it will load the one that `init` wrote. A second would brief it twice."""
    for folder in (workspace, *workspace.parents):
        if (folder / HOSTS["opencode"].shared).is_file():
            in_worktree = any((f / ".git").exists() for f in (folder, *folder.parents))
            return in_worktree or folder == workspace
        if (folder / ".git").exists():
            break
    return False


def _package(folder: Path, source: str) -> str:
    """Version 2 takes a plugin only as a folder."""
    folder.mkdir()
    manifest = {"name": folder.name, "type": "module", "main": "index.js"}
    (folder / "package.json").write_text(json.dumps(manifest))
    (folder / "index.js").write_text(source, encoding="utf-8")
    return folder.as_uri()


def state(request: Request) -> list[Path]:
    return [state_folder(request, name, usual) / "opencode" for name, usual in _HOMES.items()]


def prepare(start: Start) -> Launch:
    request = start.request
    version = start.version()
    is_version_1 = version.startswith(("0.", "1."))
    installed = _has_plugin(request.workspace)
    watch = files(__package__).joinpath("watch.js").read_text(encoding="utf-8")
    plugins = [_package(start.scratch / "watch", watch)]
    arguments = ["run", "--format", "json"]
    if not is_version_1:
        # Its background service would have neither our environment nor our plugins.
        arguments.append("--standalone")
    if request.hooks and not installed:
        plugins.append(_package(start.scratch / "passdown", SETUP.plugin_source(start.passdown)))
    elif installed and not request.hooks:
        if is_version_1:
            arguments.append("--pure")
        else:
            plugins.append("-passdown")
    ours: dict[str, Any] = {"plugin": plugins}
    if request.read_only:
        ours["permission"] = {"edit": "deny", "bash": "deny"}
    config = merged(parse_settings(variable(request, _CONFIG), _CONFIG), ours)
    arguments += option("--model", start.model)
    # A title saves the model call that would make one up.
    arguments += option("--session", request.resume) or ["--title", "passdown"]
    stream = OpenCodeStream(request, start.scratch / "watch" / "seen.jsonl")
    stream.version = version
    return Launch(arguments, {_CONFIG: json.dumps(config)}, stream)
