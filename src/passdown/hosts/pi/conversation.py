"""pi's conversations, and how to start one."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from passdown.base.text import seconds_of
from passdown.hosts.conversation import (
    Conversation,
    Kind,
    Launch,
    Remark,
    exit_failure,
    files_for,
    last_rows,
    newest_first,
    opening_row,
    own_folder,
    tool_remarks,
)
from passdown.hosts.events import text_at
from passdown.hosts.transcript import joined_text
from passdown.hosts.values import at, list_at

_WRITERS = ("write", "edit")
_ENDINGS: dict[str, Kind] = {"stop": "answered", "error": "failed", "aborted": "interrupted"}


def launch(prompt: str, briefing: Path, attach: bool) -> Launch:
    return Launch([prompt, "--append-system-prompt", str(briefing)] if attach else [prompt])


def find(root: Path) -> Iterator[Conversation]:
    files = files_for(own_folder("PI_CODING_AGENT_DIR") / "sessions", root, "*.jsonl")
    for modified, file in newest_first(files):
        about = opening_row(file, "cwd")
        folder = text_at(about, "cwd")
        name = text_at(about, "id") or file.stem
        yield Conversation(name, modified, folder, partial(_remarks, file), str(file))


def _remarks(file: Path) -> Iterator[Remark]:
    calls = {}
    for row in last_rows(file):
        time = seconds_of(text_at(row, "timestamp"))
        message = at(row, "message")
        role = text_at(message, "role")
        words = joined_text(at(message, "content"))
        if role == "user":
            # The text of a file or a skill that the person named comes before their words.
            yield Remark("asked", time, words.rpartition("</file>")[2].rpartition("</skill>")[2])
        elif role == "assistant":
            if words:
                yield Remark("said", time, words)
            for part in list_at(message, "content"):
                calls[text_at(part, "id")] = at(part, "arguments")
            yield Remark(_ENDINGS.get(text_at(message, "stopReason"), "used"), time)
        elif role == "toolResult":
            given = calls.pop(text_at(message, "toolCallId"), None)
            failure = exit_failure(words, r"Command exited with code (\d+)$")
            yield from tool_remarks(time, text_at(message, "toolName"), given, _WRITERS, failure)
