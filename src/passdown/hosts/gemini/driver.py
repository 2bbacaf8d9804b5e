"""Gemini CLI.

No flag gives it settings, and it reads system settings only from files that root owns. So it gets
a home for the launch: links to all that is in the user's own, and their settings with ours added.
"""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from passdown.hosts.driver import (
    RETRIES,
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
from passdown.hosts.gemini.setup import SETUP
from passdown.hosts.hook_commands import is_ours
from passdown.hosts.settings_files import merged, read_settings
from passdown.hosts.values import at, total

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
            self.conversation = text_at(event, "session_id")
            self.model = text_at(event, "model")
        elif kind == "tool_use" or text_at(event, "role") == "assistant":
            self._answer(text_at(event, "content"))
            if kind == "tool_use":
                self.called(text_at(event, "tool_name"), at(event, "parameters"))
        elif kind == "tool_result":
            self._answering = False
            self.message = ""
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


def _our_commands(value: object) -> list[str]:
    if is_ours(value):
        return [text_at(value, "command")]
    if isinstance(value, dict):
        value = list(value.values())
    if not isinstance(value, list):
        return []
    return [command for item in value for command in _our_commands(item)]


def _link_home(real: Path, scratch: Path) -> None:
    (real / ".gemini" / "tmp").mkdir(parents=True, exist_ok=True)  # conversations must outlast us
    (scratch / ".gemini").mkdir()
    for path in (*(real / ".gemini").iterdir(), real / ".agents", real / ".env"):
        if path != real / _SETTINGS and path.exists():
            (scratch / path.relative_to(real)).symlink_to(path, path.is_dir())


def _real_home(request: Request) -> Path:
    return state_folder(request, "GEMINI_CLI_HOME").absolute()


def state(request: Request) -> list[Path]:
    return [_real_home(request) / ".gemini"]


def prepare(start: Start) -> Launch:
    request = start.request
    real = _real_home(request)
    settings = read_settings(real / _SETTINGS)
    ours: dict[str, Any] = {
        "general": {"maxAttempts": RETRIES + 1},
        "model": {"maxSessionTurns": request.max_turns or -1},
        # In CI it hides most variables from hooks.
        "security": {"environmentVariableRedaction": {"allowed": list(request.env)}},
    }
    if request.hooks:
        ours["hooks"] = SETUP.hook_table(start.passdown)
    else:
        installed = [settings, read_settings(request.workspace / _SETTINGS)]
        ours["hooksConfig"] = {"disabled": _our_commands(installed)}
    _link_home(real, start.scratch)
    (start.scratch / _SETTINGS).write_text(json.dumps(merged(settings, ours)))
    arguments = [
        *("--output-format", "stream-json"),
        *option("--model", start.model),
        *option("--resume", request.resume),
        *(_READING if request.read_only else _WORKING),
    ]
    # It does not run in a folder that is not trusted, and no new worktree is.
    trust = variable(request, "GEMINI_CLI_TRUST_WORKSPACE") or "true"
    env = {"GEMINI_CLI_HOME": str(start.scratch), "GEMINI_CLI_TRUST_WORKSPACE": trust}
    stream = GeminiStream(request)
    stream.version = start.version()
    return Launch(arguments, env, stream)
