"""Qwen Code's conversations, and how to start one."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from passdown.base.text import seconds_of
from passdown.hosts.conversation import (
    Conversation,
    Remark,
    exit_failure,
    files_for,
    last_rows,
    launch_with_mention,
    newest_first,
    opening_row,
    own_folder,
    tool_remarks,
)
from passdown.hosts.events import text_at
from passdown.hosts.transcript import joined_text
from passdown.hosts.values import at, list_at

_WRITERS = ("write_file", "edit", "notebook_edit")
_ATTACHED = "\n--- Content from referenced files ---"
launch = launch_with_mention


def find(root: Path) -> Iterator[Conversation]:
    files = files_for(own_folder("QWEN_HOME") / "projects", root, "chats/*.jsonl")
    for modified, file in newest_first(files):
        folder = text_at(opening_row(file, "cwd"), "cwd")
        yield Conversation(file.stem, modified, folder, partial(_remarks, file), str(file))


def _remarks(file: Path) -> Iterator[Remark]:
    for row in last_rows(file):
        time = seconds_of(text_at(row, "timestamp"))
        parts = [part for part in list_at(row, "message", "parts") if not at(part, "thought")]
        words = joined_text(parts)
        event = at(row, "systemPayload", "uiEvent")
        if text_at(row, "provenance") == "real_user":
            words = text_at(row, "systemPayload", "displayText") or words.partition(_ATTACHED)[0]
            yield Remark("asked", time, words, branch=text_at(row, "gitBranch"))
        elif text_at(row, "type") == "assistant":
            goes_on = any(at(part, "functionCall") for part in parts)
            yield Remark("said" if goes_on else "answered", time, words)
        elif text_at(event, "event.name") == "qwen-code.tool_call":
            failure = exit_failure(text_at(event, "error"), r"\nExit Code: (\d+)")
            tool = text_at(event, "function_name")
            yield from tool_remarks(time, tool, at(event, "function_args"), _WRITERS, failure)
        elif text_at(event, "event.name") == "qwen-code.api_error":
            yield Remark("failed", time)
