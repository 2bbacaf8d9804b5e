"""Codex's conversations, and how to start one."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from passdown.base.text import seconds_of
from passdown.hosts.codex.transcript import read
from passdown.hosts.conversation import (
    Conversation,
    Launch,
    Remark,
    last_rows,
    newest_first,
    opening_row,
    own_folder,
)
from passdown.hosts.events import text_at
from passdown.hosts.transcript import joined_text
from passdown.hosts.values import at, table_at

_AFTER_EDITORS_CONTEXT = "## My request for Codex:"


def launch(prompt: str, briefing: Path, attach: bool) -> Launch:
    """It cannot attach a text file, but its sandbox lets the model read one without asking."""
    return Launch([prompt])


def find(root: Path) -> Iterator[Conversation]:
    sessions = own_folder("CODEX_HOME") / "sessions"
    for modified, file in newest_first(sessions.glob("*/*/*/*.jsonl")):
        about = at(opening_row(file, "payload", "cwd"), "payload")
        folder = text_at(about, "cwd")
        if not at(about, "source", "subagent"):
            remarks = partial(_remarks, file, text_at(about, "git", "branch"))
            name = text_at(about, "id") or file.stem
            yield Conversation(name, modified, folder, remarks, str(file))


def _remarks(file: Path, branch: str) -> Iterator[Remark]:
    """Only its events are read: its messages with the role `user` also hold injected text."""
    for row in last_rows(file):
        if text_at(row, "type") != "event_msg":
            continue
        time = seconds_of(text_at(row, "timestamp"))
        event = at(row, "payload", "item") or at(row, "payload")
        kind = text_at(event, "type")
        words = joined_text(at(event, "content")) or text_at(event, "message")
        if kind in ("UserMessage", "user_message"):
            yield Remark("asked", time, words.rpartition(_AFTER_EDITORS_CONTEXT)[2], branch=branch)
        elif kind in ("AgentMessage", "agent_message"):
            yield Remark("said", time, words)
        elif kind == "task_complete":
            yield Remark("failed" if at(event, "error") else "answered", time)
        elif kind == "turn_aborted":
            yield Remark("interrupted", time)
        elif kind == "CommandExecution" and (fact := read(row)):
            yield Remark("ran", time, fact.command, fact.failure)
        for path in table_at(event, "changes"):
            yield Remark("wrote", time, path)
