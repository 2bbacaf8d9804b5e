"""Codex CLI. It has no limits of its own, and only its transcript shows each model call."""

from __future__ import annotations

import math
import os
import re
from pathlib import Path

import tomlkit

from passdown.agents.protocol import Request, Usage
from passdown.agents.stream import (
    HostAgent,
    Launch,
    Stream,
    Tail,
    at,
    home,
    is_id,
    option,
    total,
    variable,
)
from passdown.hosts.events import text_at
from passdown.install.definitions import hook_table, installed_program
from passdown.install.trust import codex_hash

# The file that Codex says a hook is from, when it is from the command line.
_SOURCE = "C:\\<session-flags>\\config.toml" if os.name == "nt" else "/<session-flags>/config.toml"


class CodexStream(Stream):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self._home = Path(variable(request, "CODEX_HOME") or home(request) / ".codex")
        self._transcript = self._find_transcript(skip=True)
        self._pending: set[str] = set()  # tool calls with no result yet
        self._called = False  # whether the answer under way calls a tool
        self._continues = False  # whether the last whole answer did
        self._retries = 0

    def _find_transcript(self, *, skip: bool) -> Tail | None:
        if not is_id(self.conversation):
            return None
        found = self._home.glob(f"sessions/*/*/*/rollout-*{self.conversation}.jsonl")
        return next((Tail(path, skip=skip) for path in found), None)

    def read(self, event: object) -> None:
        kind = text_at(event, "type")
        if kind == "thread.started":
            self.conversation = text_at(event, "thread_id")
        elif kind == "item.completed" and text_at(event, "item", "type") == "agent_message":
            self.message = text_at(event, "item", "text")
        elif kind == "turn.completed":
            self.ending = "finished"
            self.look()
            if not self.usage.turns:  # no transcript; after a resume this sum holds earlier calls
                tokens = total(at(event, "usage"), "input_tokens", "output_tokens")
                self.usage = Usage(1, 0 if self.request.resume else tokens)
        elif kind == "turn.failed":
            self.fail(text_at(event, "error", "message"))
        elif kind == "error" and (error := text_at(event, "message")).startswith("Reconnecting"):
            self._retries += 1
            endless = "waiting for network" in error
            self.retrying(error, math.inf if endless else self._retries, 0)

    def look(self) -> None:
        self._transcript = self._transcript or self._find_transcript(skip=False)
        for row in self._transcript.rows() if self._transcript else ():
            self._row(text_at(row, "type"), at(row, "payload"))

    def _row(self, kind: str, payload: object) -> None:
        call = text_at(payload, "call_id")
        if kind == "turn_context":
            self.model = text_at(payload, "model")
        elif kind == "token_usage_record":
            self.usage += Usage(1, total(at(payload, "usage"), "input_tokens", "output_tokens"))
            self._continues, self._called, self._retries = self._called, False, 0
        elif kind == "response_item" and call:
            if text_at(payload, "type").endswith("_output"):
                self._pending.discard(call)
            else:
                self._pending.add(call)
                self._called = True
        if self._continues and not self._pending:
            self._continues = False
            self.going_on()


def _hooks() -> str:
    """Our hooks with their own approval, which leaves every other hook as trusted as it was."""
    hooks = hook_table("codex", installed_program())
    state = {
        f"{_SOURCE}:{name}:0:0": {"trusted_hash": codex_hash(name, groups[0]["hooks"][0])}
        for event, groups in hooks.items()
        for name in [re.sub(r"(?<!^)(?=[A-Z])", "_", event).lower()]
    }
    holder = tomlkit.array()  # whose tables are written on one line
    holder.append({**hooks, "state": state})
    return f"hooks={holder.as_string()[1:-1]}"


class CodexAgent(HostAgent):
    name = "codex"

    def prepare(self, request: Request, program: str, scratch: Path) -> Launch:
        arguments = [
            *("exec", "--json", "--skip-git-repo-check"),
            *("--sandbox", "read-only" if request.read_only else "workspace-write"),
            *(("-c", _hooks()) if request.hooks else ("--disable", "hooks")),
            *option("--model", self.model),
            *option("resume", request.resume),
            "-",
        ]
        stream = CodexStream(request)
        stream.version = self.version(request, program)
        return Launch(arguments, {}, stream)
