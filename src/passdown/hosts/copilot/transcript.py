"""A row of Copilot CLI's transcript."""

from __future__ import annotations

import contextlib
import os

from passdown.hosts.events import text_at
from passdown.hosts.transcript import Fact, JsonLines
from passdown.hosts.values import at, total
from passdown.system.files import MEGABYTE


def read(row: object) -> Fact | None:
    kind = text_at(row, "type")
    of_subagent = bool(at(row, "agentId"))
    if kind == "session.usage_record":
        usage = at(row, "data", "usage")  # its `inputTokens` include the cached ones
        context = 0 if of_subagent else total(usage, "inputTokens")
        return Fact(tokens=total(usage, "inputTokens", "outputTokens"), context=context)
    if of_subagent:
        return None
    if kind == "session.start":
        return Fact(folder=text_at(row, "data", "context", "cwd"))
    if kind == "user.message":
        return Fact(turn_failed=False)
    if kind == "assistant.message":
        return Fact(text=text_at(row, "data", "content"), turn_failed=False)
    if kind == "session.error":
        return Fact(turn_failed=True)
    return None


def closing_message(path: str) -> str:
    """Its Stop event does not carry one."""
    said = ""
    with contextlib.suppress(OSError, ValueError):
        lines = JsonLines(path, max(0, os.path.getsize(path) - MEGABYTE))
        for row in lines.rows(holding=b'.message"'):
            if fact := read(row):
                said = fact.text
    return said
