"""OpenCode 1 and 2. Neither has a limit that holds, so we enforce them."""

from __future__ import annotations

import json
from importlib.resources import files
from pathlib import Path
from typing import Any

from passdown.agents.protocol import Request, Usage
from passdown.agents.stream import (
    HostAgent,
    Launch,
    Stream,
    Tail,
    at,
    merged,
    number_at,
    option,
    parse_settings,
    total,
    variable,
)
from passdown.hosts.events import text_at
from passdown.install.definitions import installed_program
from passdown.install.layout import PLUGIN
from passdown.install.texts import plugin
from passdown.store.layout import find_worktree

_CONFIG = "OPENCODE_CONFIG_CONTENT"


class OpenCodeStream(Stream):
    def __init__(self, request: Request, watched: Path) -> None:
        super().__init__(request)
        self._watched = Tail(watched)

    def read(self, event: object) -> None:
        kind, part = text_at(event, "type"), at(event, "part")
        self.conversation = self.conversation or text_at(event, "sessionID")
        if kind == "step_start":
            self.message, self.ending = "", None
        elif kind == "text":
            self.message += f"{text_at(part, 'text')}\n"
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
                seconds, status = number_at(row, "delay") / 1000, number_at(row, "status")
                self.retrying(text_at(row, "error"), attempt, seconds, status)


def _has_plugin(workspace: Path) -> bool:
    """Whether it will load the one that `init` wrote. A second would brief it twice."""
    top = find_worktree(str(workspace)) or workspace
    folders = (workspace, *workspace.parents)
    return any((folder / PLUGIN).is_file() for folder in folders if folder.is_relative_to(top))


def _package(folder: Path, source: str) -> str:
    """Version 2 takes a plugin only as a folder."""
    folder.mkdir()
    manifest = {"name": folder.name, "type": "module", "main": "index.js"}
    (folder / "package.json").write_text(json.dumps(manifest))
    (folder / "index.js").write_text(source, encoding="utf-8")
    return folder.as_uri()


class OpenCodeAgent(HostAgent):
    name = "opencode"

    def prepare(self, request: Request, program: str, scratch: Path) -> Launch:
        version = self.version(request, program)
        first, installed = version.startswith(("0.", "1.")), _has_plugin(request.workspace)
        watch = files("passdown.agents").joinpath("opencode_watch.js").read_text(encoding="utf-8")
        plugins = [_package(scratch / "watch", watch)]
        # Version 2's background service would have neither our environment nor our plugins.
        arguments = ["run", "--format", "json", *([] if first else ["--standalone"])]
        if request.hooks and not installed:
            plugins.append(_package(scratch / "passdown", plugin(installed_program())))
        elif installed and not request.hooks:
            if first:
                arguments.append("--pure")
            else:
                plugins.append("-passdown")
        ours: dict[str, Any] = {"plugin": plugins}
        if request.read_only:
            ours["permission"] = {"edit": "deny", "bash": "deny"}
        config = merged(parse_settings(variable(request, _CONFIG), _CONFIG), ours)
        arguments += option("--model", self.model)
        # A title saves the model call that would make one up.
        arguments += option("--session", request.resume) or ["--title", "passdown"]
        stream = OpenCodeStream(request, scratch / "watch" / "seen.jsonl")
        stream.version = version
        return Launch(arguments, {_CONFIG: json.dumps(config)}, stream)
