"""A row of Copilot CLI's transcript."""

from __future__ import annotations

import contextlib
import mmap
import os
import time
from pathlib import Path

from passdown.base.sizes import MEGABYTE
from passdown.base.text import seconds_of
from passdown.hosts.events import text_at
from passdown.hosts.transcript import Fact, JsonLines
from passdown.hosts.values import at, total

_SESSIONS_SEARCHED = 20
_LONGEST_WAIT = 2  # seconds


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


def wait_for_event(path: str, timestamp: str) -> None:
    """It writes its rows a moment late. Once a hook's event is there, so is all that led to it."""
    mark = f'"timestamp":{round(seconds_of(timestamp) * 1000)}'.encode()
    deadline = time.monotonic() + _LONGEST_WAIT
    while os.path.isdir(os.path.dirname(path)) and time.monotonic() < deadline:
        with contextlib.suppress(OSError):
            lines = JsonLines.tail(path, MEGABYTE)
            if any(lines.rows(holding=mark)):
                return
        time.sleep(0.02)


def closing_message(path: str) -> str:
    """Its Stop event does not carry one."""
    said = ""
    with contextlib.suppress(OSError, ValueError):
        lines = JsonLines.tail(path, MEGABYTE)
        for row in lines.rows(holding=b'.message"'):
            if fact := read(row):
                said = fact.text
    return said


def compacted_since_briefing(path: str, offset: int) -> bool:
    """It records each compaction, and what each hook answered."""
    compacted = False
    for row in JsonLines(path, offset).rows():
        if at(row, "agentId") or text_at(row, "data", "hookType") == "subagentStart":
            continue
        if text_at(row, "type") == "session.compaction_complete" and at(row, "data", "success"):
            compacted = True
        elif "# passdown briefing" in text_at(row, "data", "output", "additionalContext"):
            compacted = False
    return compacted


def session_with(subagent: str, sessions: str) -> str:
    """The id of the session that has this subagent. An event names only its nearest parent."""
    mark = f'"agentId":"{subagent}"'.encode(errors="replace")
    paths = []
    with contextlib.suppress(OSError):
        paths = sorted(Path(sessions).glob("*/events.jsonl"), key=os.path.getmtime, reverse=True)
    for path in filter(Path.is_file, paths[:_SESSIONS_SEARCHED]):
        with (
            contextlib.suppress(OSError, ValueError),
            open(path, "rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text,
        ):
            if text.rfind(mark) >= 0:
                return path.parent.name
    return ""
