"""Qwen Code, over ACP. Its tools' names and its tokens are in each update's `_meta`."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

from passdown.contract.action import Action
from passdown.hosts.acp import AcpStream
from passdown.hosts.driver import Launch, Request, Start, Usage, option, state_folder, variable
from passdown.hosts.events import text_at
from passdown.hosts.qwen.events import parse
from passdown.hosts.settings_files import merged, read_settings
from passdown.hosts.values import at, total

_READING = ["--exclude-tools", "write_file,edit,notebook_edit"]
_DEFAULTS_VARIABLE = "QWEN_CODE_SYSTEM_DEFAULTS_PATH"
_SYSTEM_FOLDERS = {
    "darwin": "/Library/Application Support/QwenCode",
    "win32": "C:/ProgramData/qwen-code",
}
# Besides a minute of quick retries, it would sit out a limit for 40 minutes, and say nothing.
_NO_LONG_RETRIES = {"model": {"generationConfig": {"maxRetries": 0}}}


class QwenStream(AcpStream):
    def model_named(self, model_id: str) -> str:
        """From `$runtime|openai|NAME(openai)`, the name that `--model` takes."""
        return model_id.rpartition("|")[2].partition("(")[0]

    def actions(self, call: object) -> list[Action]:
        tool, given = text_at(call, "_meta", "toolName"), at(call, "rawInput")
        if not (tool and given):
            return super().actions(call)
        payload = {"tool_name": tool, "tool_input": given, "cwd": str(self.request.workspace)}
        return parse("PreToolUse", payload).actions

    def update(self, kind: str, update: dict[str, Any]) -> None:
        self.usage += Usage(tokens=total(at(update, "_meta", "usage"), "totalTokens"))
        super().update(kind, update)

    def count_tokens(self, tokens: int) -> None:
        """They are counted already."""


def state(request: Request) -> list[Path]:
    return [state_folder(request, "QWEN_HOME")]


def _system_defaults(request: Request) -> Path:
    """The settings that all others override."""
    folder = Path(_SYSTEM_FOLDERS.get(sys.platform, "/etc/qwen-code"))
    if moved := variable(request, "QWEN_CODE_SYSTEM_SETTINGS_PATH"):
        folder = Path(moved).parent
    return Path(variable(request, _DEFAULTS_VARIABLE) or folder / "system-defaults.json")


def prepare(start: Start) -> Launch:
    theirs = read_settings(_system_defaults(start.request))
    defaults = start.scratch / "defaults.json"
    defaults.write_text(json.dumps(merged(_NO_LONG_RETRIES, theirs)))
    arguments = ["--acp", "--approval-mode", "default", *option("--model", start.model)]
    if start.request.read_only:
        arguments += _READING
    stream = QwenStream(start.request, start.guard)
    return Launch(arguments, {_DEFAULTS_VARIABLE: str(defaults)}, stream)
