"""OpenCode's conversations, which are in a database, and how to start one."""

from __future__ import annotations

import contextlib
import json
import os
import sqlite3
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from passdown.hosts.conversation import (
    FILES_SEARCHED,
    Conversation,
    Launch,
    Remark,
    own_folder,
    tool_remarks,
)
from passdown.hosts.events import text_at
from passdown.hosts.opencode import events
from passdown.hosts.settings_files import merged
from passdown.hosts.values import at, decode, list_at

_WRITERS = ("write", "edit", "multiedit", "apply_patch", "patch")
_MESSAGES_READ = 5000
_SETTINGS = "OPENCODE_CONFIG_CONTENT"


def launch(prompt: str, briefing: Path, attach: bool) -> Launch:
    variables = {}
    settings = decode(os.environ.get(_SETTINGS) or "{}")
    if attach and isinstance(settings, dict):
        variables[_SETTINGS] = json.dumps(merged(settings, {"instructions": [str(briefing)]}))
    return Launch(["--prompt", prompt], variables)


def _select(query: str, *values: object) -> list[Any]:
    """Nothing, if the database is missing or damaged, or has the other version's tables."""
    file = own_folder("XDG_DATA_HOME") / "opencode" / "opencode.db"
    try:
        address = f"{file.absolute().as_uri()}?mode=ro"
        with contextlib.closing(sqlite3.connect(address, uri=True)) as database:
            return database.execute(query, values).fetchall()
    except sqlite3.Error:
        return []


def find(root: Path) -> Iterator[Conversation]:
    found = []
    for table, remarks in (("session", _version_1), ("session_v2", _version_2)):
        query = (
            f"SELECT id, CAST(time_updated AS REAL), directory FROM {table}"
            " WHERE parent_id IS NULL AND time_updated > 0 ORDER BY time_updated DESC LIMIT ?"
        )
        for name, updated, folder in _select(query, FILES_SEARCHED):
            found.append(
                Conversation(str(name), updated / 1000, str(folder), partial(remarks, name))
            )
    yield from sorted(found, key=lambda conversation: conversation.modified, reverse=True)


def _version_1(session: str) -> Iterator[Remark]:
    newest = "FROM message WHERE session_id = ? ORDER BY time_created DESC, id DESC LIMIT ?"
    parts: dict[str, list[object]] = {}
    query = (
        f"SELECT message_id, data FROM part WHERE message_id IN (SELECT id {newest}) ORDER BY id"
    )
    for name, data in _select(query, session, _MESSAGES_READ):
        parts.setdefault(name, []).append(decode(str(data)))
    for name, data in reversed(_select(f"SELECT id, data {newest}", session, _MESSAGES_READ)):
        message = decode(str(data))
        yield from _message(text_at(message, "role"), message, parts.get(name, []))


def _version_2(session: str) -> Iterator[Remark]:
    query = "SELECT type, data FROM session_message WHERE session_id = ? ORDER BY seq DESC LIMIT ?"
    for role, data in reversed(_select(query, session, _MESSAGES_READ)):
        message = decode(str(data))
        prompt = {"type": "text", "text": text_at(message, "text")}
        yield from _message(role, message, list_at(message, "content") or [prompt])


def _message(role: str, message: object, parts: list[object]) -> Iterator[Remark]:
    texts = [p for p in parts if text_at(p, "type") == "text" and not at(p, "synthetic")]
    words = "\n".join(text_at(part, "text") for part in texts)
    stamp = at(message, "time", "completed") or at(message, "time", "created")
    time = stamp / 1000 if isinstance(stamp, int) and stamp.bit_length() < 64 else 0
    if role == "user" and words:
        request = events.parse("prompt", {"input": {"prompt": {"text": words}}}).text
        yield Remark("asked", time, request)
    if role != "assistant" or at(message, "summary"):  # a compaction's
        return
    if words:
        yield Remark("said", time, words)
    for part in parts:
        if tool := text_at(part, "tool") or text_at(part, "name"):
            code = at(part, "state", "metadata", "exit")
            failure = f"exit {code}" if code else ""
            yield from tool_remarks(time, tool, at(part, "state", "input"), _WRITERS, failure)
    error = text_at(message, "error", "name") or text_at(message, "error", "type")
    if error:
        yield Remark("interrupted" if "abort" in error.lower() else "failed", time)
    elif text_at(message, "finish") == "stop":
        yield Remark("answered", time)
