"""Gemini CLI.

No flag gives it settings, and it reads system settings only from files that root owns. So it gets
a home for the launch: links to all that is in the user's own, and their settings with ours added.
"""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from passdown.agents.protocol import Request, Usage
from passdown.agents.stream import (
    RETRIES,
    HostAgent,
    Launch,
    Stream,
    at,
    home,
    merged,
    option,
    parse_settings,
    total,
    variable,
)
from passdown.hosts.events import text_at
from passdown.install.definitions import hook_table, installed_program, is_ours
from passdown.system.files import read_text

_WORKING = ["--approval-mode", "auto_edit", "--allowed-tools", "run_shell_command"]
_READING = ["--approval-mode", "default"]  # headless, this offers no tool that writes or runs
_SETTINGS = Path(".gemini", "settings.json")


class GeminiStream(Stream):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self._answering = False

    def read(self, event: object) -> None:
        kind = text_at(event, "type")
        if kind == "init":
            self.conversation, self.model = text_at(event, "session_id"), text_at(event, "model")
        elif kind == "tool_use" or text_at(event, "role") == "assistant":
            self._answer(text_at(event, "content"))
        elif kind == "tool_result":
            self._answering, self.message = False, ""
        elif kind == "error" and text_at(event, "severity") != "warning":
            self.fail(text_at(event, "message"))
        elif kind == "result":
            self.usage = Usage(self.usage.turns, total(at(event, "stats"), "total_tokens"))
            if text_at(event, "status") == "success":
                self.ending = "finished"
            elif text_at(event, "error", "type") == "FatalTurnLimitedError":
                self.ending = "turn limit"
            else:
                self.fail(text_at(event, "error", "message") or self.error)

    def exited(self, code: int) -> None:
        """Its error events have no HTTP status. It exits with it, of which POSIX keeps one byte."""
        status = code + 256 if code < 256 else code
        if self.error and 400 <= status < 600:
            self.status = status

    def _answer(self, text: str) -> None:
        if not self._answering:
            self.going_on()  # only past the limit: a project's own maxSessionTurns overrides ours
            self._answering = True
            self.usage += Usage(turns=1)
        self.message += text


def _settings_in(folder: Path) -> dict[str, Any]:
    file = folder / _SETTINGS
    return parse_settings(read_text(file).text, str(file)) if file.exists() else {}


def _our_commands(value: object) -> list[str]:
    if is_ours(value):
        return [text_at(value, "command")]
    inside = value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
    return [command for item in inside for command in _our_commands(item)]


def _link_home(real: Path, scratch: Path) -> None:
    (real / ".gemini" / "tmp").mkdir(parents=True, exist_ok=True)  # conversations must outlast us
    (scratch / ".gemini").mkdir()
    for path in (*(real / ".gemini").iterdir(), real / ".agents", real / ".env"):
        if path != real / _SETTINGS and path.exists():
            (scratch / path.relative_to(real)).symlink_to(path, path.is_dir())


class GeminiAgent(HostAgent):
    name = "gemini"

    def prepare(self, request: Request, program: str, scratch: Path) -> Launch:
        real = Path(variable(request, "GEMINI_CLI_HOME") or home(request)).absolute()
        settings = _settings_in(real)
        ours: dict[str, Any] = {
            "general": {"maxAttempts": RETRIES + 1},
            "model": {"maxSessionTurns": request.max_turns or -1},
            # In CI it hides most variables from hooks.
            "security": {"environmentVariableRedaction": {"allowed": list(request.env)}},
        }
        if request.hooks:
            ours["hooks"] = hook_table(self.name, installed_program())
        else:
            installed = [settings, _settings_in(request.workspace)]
            ours["hooksConfig"] = {"disabled": _our_commands(installed)}
        _link_home(real, scratch)
        (scratch / _SETTINGS).write_text(json.dumps(merged(settings, ours)))
        arguments = [
            *("--output-format", "stream-json"),
            *option("--model", self.model),
            *option("--resume", request.resume),
            *(_READING if request.read_only else _WORKING),
        ]
        # It does not run in a folder that is not trusted, and no new worktree is.
        trust = variable(request, "GEMINI_CLI_TRUST_WORKSPACE") or "true"
        env = {"GEMINI_CLI_HOME": str(scratch), "GEMINI_CLI_TRUST_WORKSPACE": trust}
        stream = GeminiStream(request)
        stream.version = self.version(request, program)
        return Launch(arguments, env, stream)
