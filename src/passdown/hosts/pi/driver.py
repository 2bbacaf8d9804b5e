"""pi. It has no limits of its own, so we enforce them."""

from __future__ import annotations

from pathlib import Path

from passdown.hosts.driver import Launch, Request, Start, Stream, Usage, option, state_folder
from passdown.hosts.events import text_at
from passdown.hosts.pi.setup import SETUP
from passdown.hosts.pi.transcript import tokens_of
from passdown.hosts.transcript import joined_text
from passdown.hosts.values import at, number_at

_READING = ["--tools", "read,grep,find,ls", "--no-mcp"]


class PiStream(Stream):
    def read(self, event: object) -> None:
        kind = text_at(event, "type")
        if kind == "session":
            self.conversation = text_at(event, "id")
        elif kind == "tool_execution_start":
            self.called(text_at(event, "toolName"), at(event, "args"))
        elif kind == "message_end" and text_at(event, "message", "role") == "assistant":
            self._answer(at(event, "message"))
        elif kind == "turn_end" and at(event, "toolResults"):
            self.going_on()
        elif kind == "auto_retry_start":
            seconds = number_at(event, "delayMs") / 1000
            self.retrying(self.error, number_at(event, "attempt"), seconds, self.status)

    def _answer(self, message: object) -> None:
        reason = text_at(message, "stopReason")
        if reason in ("error", "aborted"):
            said = text_at(message, "errorMessage")
            status = said[:3]  # a provider's error begins with it
            self.fail(said, int(status) if status.isdecimal() else 0)
            return
        usage = at(message, "usage")
        self.usage += Usage(1, tokens_of(usage), number_at(usage, "cost", "total"))
        self.model = self.model or f"{text_at(message, 'provider')}/{text_at(message, 'model')}"
        self.message = joined_text(at(message, "content"))
        self.error = ""
        self.ending = None if reason == "toolUse" else "finished"


def state(request: Request) -> list[Path]:
    return [state_folder(request, "PI_CODING_AGENT_DIR")]


def prepare(start: Start) -> Launch:
    request = start.request
    arguments = [
        *("--mode", "json"),
        *option("--model", start.model),
        *option("--session", request.resume),
    ]
    if request.read_only:
        arguments += _READING
    if request.hooks:  # given by a flag, it needs no trust
        extension = start.scratch / "passdown.js"
        extension.write_text(SETUP.plugin_source(start.passdown), encoding="utf-8")
        arguments += ["--extension", str(extension)]
    stream = PiStream(request)
    stream.version = start.version()
    return Launch(arguments, {"PASSDOWN_PI_EXTENSION": "on" if request.hooks else "off"}, stream)
