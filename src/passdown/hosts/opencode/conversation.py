"""OpenCode's conversations, which are in a database, and how to start one."""

from __future__ import annotations

import contextlib
import json
import os
import sqlite3
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from passdown.hosts.conversation import (
    FILES_SEARCHED,
    READ_BYTES,
    Conversation,
    Launch,
    Remark,
    own_folder,
    tool_remarks,
)
from passdown.hosts.events import text_at
from passdown.hosts.opencode import events
from passdown.hosts.settings_files import merged
from passdown.hosts.transcript import LONGEST_ROW
from passdown.hosts.values import at, decode, list_at

_WRITERS = ("write", "edit", "multiedit", "apply_patch", "patch")
_MESSAGES_READ = 5000
_SETTINGS = "OPENCODE_CONFIG_CONTENT"


class _Version(NamedTuple):
    """Both queries give the newest first."""

    table: str
    messages: str  # the rowid, role and id of a session's
    parts: str = ""  # the rowids of a message's, where they have a table of their own


class _Stored(NamedTuple):
    role: str  # blank where the data says it
    data: bytes
    parts: list[bytes]  # newest first


_VERSION_1 = _Version(
    "message",
    "SELECT rowid, '', id FROM message WHERE session_id = ?"
    " ORDER BY time_created DESC, id DESC LIMIT ?",
    "SELECT rowid FROM part WHERE message_id = ? ORDER BY id DESC",
)
_VERSION_2 = _Version(
    "session_message",
    "SELECT rowid, type, '' FROM session_message WHERE session_id = ? ORDER BY seq DESC LIMIT ?",
)


def launch(prompt: str, briefing: Path, attach: bool) -> Launch:
    variables = {}
    settings = decode(os.environ.get(_SETTINGS) or "{}")
    if attach and isinstance(settings, dict):
        variables[_SETTINGS] = json.dumps(merged(settings, {"instructions": [str(briefing)]}))
    return Launch(["--prompt", prompt], variables)


@contextlib.contextmanager
def _database() -> Iterator[sqlite3.Connection]:
    file = own_folder("XDG_DATA_HOME") / "opencode" / "opencode.db"
    address = f"{file.absolute().as_uri()}?mode=ro"
    with contextlib.closing(sqlite3.connect(address, uri=True)) as database:
        database.execute("BEGIN")  # one view of it, while OpenCode may go on writing
        yield database


def _select(query: str, *values: object) -> list[Any]:
    """Nothing, if the database is missing or damaged, or has the other version's tables."""
    try:
        with _database() as database:
            return database.execute(query, values).fetchall()
    except sqlite3.Error:
        return []


def find(root: Path) -> Iterator[Conversation]:
    found = []
    for table, version in (("session", _VERSION_1), ("session_v2", _VERSION_2)):
        query = (
            f"SELECT id, CAST(time_updated AS REAL), directory FROM {table}"
            " WHERE parent_id IS NULL AND time_updated > 0 ORDER BY time_updated DESC LIMIT ?"
        )
        for name, updated, folder in _select(query, FILES_SEARCHED):
            remarks = partial(_remarks, version, name)
            found.append(Conversation(str(name), updated / 1000, str(folder), remarks))
    yield from sorted(found, key=lambda conversation: conversation.modified, reverse=True)


def _remarks(version: _Version, session: str) -> Iterator[Remark]:
    try:
        with _database() as database:
            messages, is_whole = _last_messages(database, version, session)
    except sqlite3.Error:
        return
    if not is_whole:
        yield Remark("cut", 0)
    for stored in reversed(messages):
        message = decode(stored.data)
        parts = [decode(part) for part in reversed(stored.parts)]
        if not version.parts:
            prompt = {"type": "text", "text": text_at(message, "text")}
            parts = list_at(message, "content") or [prompt]
        yield from _message(stored.role or text_at(message, "role"), message, parts)


def _last_messages(
    database: sqlite3.Connection, version: _Version, session: str
) -> tuple[list[_Stored], bool]:
    """Newest first, as far as the limits allow, and whether that is all of them."""
    messages: list[_Stored] = []
    room = READ_BYTES
    for row, role, name in database.execute(version.messages, (session, _MESSAGES_READ + 1)):
        data = _data(database, version.table, row)
        room -= len(data)
        if room < 0 or len(messages) == _MESSAGES_READ:
            return messages, False
        messages.append(_Stored(role, data, []))
        if not version.parts:
            continue
        for (part,) in database.execute(version.parts, (name,)):
            data = _data(database, "part", part)
            room -= len(data)
            if room < 0:
                return messages, False
            messages[-1].parts.append(data)
    return messages, True


def _data(database: sqlite3.Connection, table: str, row: int) -> bytes:
    """Blank if it is too long or no text. A query would load it whole, even to give its length."""
    try:
        with database.blobopen(table, "data", row, readonly=True) as blob:
            return blob.read() if len(blob) <= LONGEST_ROW else b""
    except sqlite3.Error:
        return b""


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
