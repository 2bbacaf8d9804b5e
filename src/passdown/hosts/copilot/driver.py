"""Copilot CLI, over ACP. Its own notices and errors come as if the model had said them."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from passdown.hosts.acp import AcpStream
from passdown.hosts.driver import Launch, Request, Start, Usage, option, state_folder, variable
from passdown.hosts.events import text_at


class CopilotStream(AcpStream):
    def count_tokens(self, tokens: int) -> None:
        """It gives the sum of this launch's prompts."""
        self.usage += Usage(tokens=max(tokens - self.usage.tokens, 0))

    def update(self, kind: str, update: dict[str, Any]) -> None:
        text = text_at(update, "content", "text") if kind == "agent_message_chunk" else ""
        if text.startswith("Error: "):
            self.fail(text.removeprefix("Error: "))
        elif not text.startswith(("Info: ", "Warning: ")):
            if text or kind == "tool_call":
                self.error = ""  # it has gone on
            super().update(kind, update)


def state(request: Request) -> list[Path]:
    return [state_folder(request, "COPILOT_HOME")]


def prepare(start: Start) -> Launch:
    request = start.request
    arguments = [
        "--acp",
        "--allow-all-paths",  # it still asks about each write and command
        *option("--model", start.model),
    ]
    if request.read_only:
        arguments += ["--deny-tool", "write"]
    stream = CopilotStream(request, start.guard)
    stream.model = variable(request, "COPILOT_MODEL")
    return Launch(arguments, {"COPILOT_ALLOW_ALL": "false"}, stream)
