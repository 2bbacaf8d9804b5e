"""Copilot CLI's conversations, and how to start one."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from passdown.base.text import seconds_of
from passdown.hosts.conversation import (
    Conversation,
    Launch,
    Remark,
    last_rows,
    newest_first,
    opening_row,
    own_folder,
    tool_remarks,
)
from passdown.hosts.events import text_at
from passdown.hosts.values import at

_WRITERS = ("create", "edit", "apply_patch")


def launch(prompt: str, briefing: Path, attach: bool) -> Launch:
    """It attaches no text file to an interactive prompt, so the model reads it."""
    return Launch(["--add-dir", str(briefing.parent), "-i", prompt])


def find(root: Path) -> Iterator[Conversation]:
    files = own_folder("COPILOT_HOME").glob("session-state/*/events.jsonl")
    for modified, file in newest_first(files):
        context = at(opening_row(file, "data", "context", "cwd"), "data", "context")
        folder = text_at(context, "cwd")
        remarks = partial(_remarks, file, text_at(context, "branch"))
        yield Conversation(file.parent.name, modified, folder, remarks, str(file))


def _remarks(file: Path, branch: str) -> Iterator[Remark]:
    calls = {}
    hooks_reason = ""  # a Stop hook's comes back as a prompt
    for row in last_rows(file):
        if at(row, "agentId"):
            continue
        time = seconds_of(text_at(row, "timestamp"))
        kind = text_at(row, "type")
        data = at(row, "data")
        words = text_at(data, "content")
        if kind == "hook.end":
            hooks_reason = text_at(data, "output", "reason") or hooks_reason
        elif kind == "user.message":
            if words not in ("", hooks_reason) and text_at(data, "source") in ("", "user"):
                yield Remark("asked", time, words, branch=branch)
        elif kind == "assistant.message":
            yield Remark("said" if at(data, "toolRequests") else "answered", time, words)
        elif kind == "tool.execution_start":
            calls[text_at(data, "toolCallId")] = data
        elif kind == "tool.execution_complete":
            call = calls.pop(text_at(data, "toolCallId"), None)
            code = at(data, "shellExecution", "exitCode")
            failure = f"exit {code}" if code else ""
            tool = text_at(call, "toolName")
            yield from tool_remarks(time, tool, at(call, "arguments"), _WRITERS, failure)
        elif kind == "session.error":
            yield Remark("failed", time)
        elif kind == "abort":
            yield Remark("interrupted", time)
