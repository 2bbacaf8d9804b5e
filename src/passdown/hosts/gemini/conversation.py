"""Gemini CLI's conversations, and how to start one."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from passdown.base.text import seconds_of
from passdown.hosts.conversation import (
    Conversation,
    Remark,
    exit_failure,
    last_rows,
    launch_with_mention,
    newest_first,
    opening_row,
    own_folder,
    tool_remarks,
)
from passdown.hosts.events import text_at
from passdown.hosts.gemini import events
from passdown.hosts.transcript import joined_text
from passdown.hosts.values import at, list_at

_WRITERS = ("write_file", "replace")
_INJECTED = ("<session_context>", "<state_snapshot>", "System: ")
launch = launch_with_mention


def find(root: Path) -> Iterator[Conversation]:
    folders: dict[Path, str] = {}
    for mark in own_folder("GEMINI_CLI_HOME").glob(".gemini/tmp/*/.project_root"):
        folder = os.fsdecode(mark.read_bytes()).strip() if mark.is_file() else ""
        if Path(folder).is_relative_to(root):
            folders |= dict.fromkeys(mark.parent.glob("chats/*.jsonl"), folder)
    for modified, file in newest_first(folders):
        about = opening_row(file, "sessionId")
        if about and text_at(about, "kind") != "subagent":
            name = text_at(about, "sessionId")
            yield Conversation(name, modified, folders[file], partial(_remarks, file), str(file))


def _remarks(file: Path) -> Iterator[Remark]:
    # A message is written again whenever it changes.
    messages = {text_at(row, "id"): row for row in last_rows(file) if text_at(row, "type")}
    for message in messages.values():
        time = seconds_of(text_at(message, "timestamp"))
        kind = text_at(message, "type")
        words = joined_text(at(message, "displayContent") or at(message, "content"))
        if kind == "user":
            words = events.parse("BeforeAgent", {"prompt": words}).text.strip()
            if words and not words.startswith(_INJECTED):
                yield Remark("asked", time, words)
        elif kind == "error":
            yield Remark("failed", time)
        elif kind == "gemini":
            if words:
                yield Remark("answered", time, words)
            for call in list_at(message, "toolCalls"):
                yield from _call(call)


def _call(call: object) -> list[Remark]:
    time = seconds_of(text_at(call, "timestamp"))
    results = list_at(call, "result")
    output = "".join(text_at(part, "functionResponse", "response", "output") for part in results)
    failure = exit_failure(output, r"\nExit Code: (\d+)")
    return tool_remarks(time, text_at(call, "name"), at(call, "args"), _WRITERS, failure)
