"""Codex CLI. It has no limits of its own, and only its transcript shows each model call."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from pathlib import Path

import tomlkit

from passdown.hosts.codex.setup import SETUP, event_key, trusted_hash
from passdown.hosts.codex.transcript import tokens_of
from passdown.hosts.driver import (
    Launch,
    Request,
    Start,
    Stream,
    Usage,
    is_id,
    option,
    state_folder,
)
from passdown.hosts.events import text_at
from passdown.hosts.transcript import JsonLines
from passdown.hosts.values import at, list_at

# The file that Codex says a hook is from, when it is from the command line.
_SOURCE = "C:\\<session-flags>\\config.toml" if os.name == "nt" else "/<session-flags>/config.toml"


class CodexStream(Stream):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self._home = state(request)[0]
        self._transcript = self._find_transcript(skip=True)
        self._pending: set[str] = set()  # tool calls with no result yet
        self._called = False  # whether the answer under way calls a tool
        self._continues = False  # whether the last whole answer did
        self._retries = 0

    def _find_transcript(self, *, skip: bool) -> JsonLines | None:
        if not is_id(self.conversation):
            return None
        found = self._home.glob(f"sessions/*/*/*/rollout-*{self.conversation}.jsonl")
        for path in found:
            return JsonLines(path, path.stat().st_size if skip else 0)
        return None

    def read(self, event: object) -> None:
        kind = text_at(event, "type")
        if kind == "thread.started":
            self.conversation = text_at(event, "thread_id")
        elif kind == "item.completed" and text_at(event, "item", "type") == "agent_message":
            self.message = text_at(event, "item", "text")
        elif kind == "item.started":
            self._item(at(event, "item"))
        elif kind == "turn.completed":
            self.ending = "finished"
            self.look()
            if not self.usage.turns:  # no transcript; after a resume this sum holds earlier calls
                tokens = tokens_of(at(event, "usage"))
                self.usage = Usage(1, 0 if self.request.resume else tokens)
        elif kind == "turn.failed":
            self.fail(text_at(event, "error", "message"))
        elif kind == "error" and (error := text_at(event, "message")).startswith("Reconnecting"):
            self._retries += 1
            endless = "waiting for network" in error
            self.retrying(error, math.inf if endless else self._retries, 0)

    def _item(self, item: object) -> None:
        kind = text_at(item, "type")
        if kind == "command_execution":
            self.called("shell", item)
        elif kind in ("mcp_tool_call", "web_search"):
            self.called(text_at(item, "tool") or kind, at(item, "arguments") or item)
        for change in list_at(item, "changes"):
            self.called("apply_patch", change)

    def look(self) -> None:
        self._transcript = self._transcript or self._find_transcript(skip=False)
        if self._transcript is None:
            return
        for row in self._transcript.rows():
            self._row(text_at(row, "type"), at(row, "payload"))

    def _row(self, kind: str, payload: object) -> None:
        call = text_at(payload, "call_id")
        if kind == "turn_context":
            self.model = text_at(payload, "model")
        elif kind == "token_usage_record":
            self.usage += Usage(1, tokens_of(at(payload, "usage")))
            self._continues = self._called
            self._called = False
            self._retries = 0
        elif kind == "response_item" and call:
            if text_at(payload, "type").endswith("_output"):
                self._pending.discard(call)
            else:
                self._pending.add(call)
                self._called = True
        if self._continues and not self._pending:
            self._continues = False
            self.going_on()


def _hooks(program: Sequence[str]) -> str:
    """Our hooks with their own approval, which leaves every other hook as trusted as it was."""
    hooks = SETUP.hook_table(program)
    trusted = {}
    for event, (group,) in hooks.items():
        key = event_key(event)
        trusted[f"{_SOURCE}:{key}:0:0"] = {"trusted_hash": trusted_hash(key, group["hooks"][0])}
    holder = tomlkit.array()  # whose tables are written on one line
    holder.append({**hooks, "state": trusted})
    return f"hooks={holder.as_string()[1:-1]}"


def state(request: Request) -> list[Path]:
    return [state_folder(request, "CODEX_HOME")]


def _own_sandbox(request: Request) -> str:
    if request.sandbox:
        return "danger-full-access"  # its own cannot start inside ours
    return "read-only" if request.read_only else "workspace-write"


def prepare(start: Start) -> Launch:
    request = start.request
    arguments = [
        *("exec", "--json", "--skip-git-repo-check"),
        *("--sandbox", _own_sandbox(request)),
        *(("-c", _hooks(start.passdown)) if request.hooks else ("--disable", "hooks")),
        *option("--model", start.model),
        *option("resume", request.resume),
        "-",
    ]
    stream = CodexStream(request)
    stream.version = start.version()
    return Launch(arguments, {}, stream)
