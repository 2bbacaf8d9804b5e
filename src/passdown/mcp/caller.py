"""Which session a tool call belongs to."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path

import psutil

from passdown.base.text import now
from passdown.hosts.mcp_calls import ServedCall
from passdown.project import Project
from passdown.records.record import (
    MCP,
    Record,
    load_record,
    named_record,
    recent_records,
    session_file,
    update_record,
)
from passdown.sessions.session import Session, stand_up
from passdown.store.layout import CALLING, HANDOFF_VARIABLE
from passdown.store.store import Store


class Caller:
    """The harness's session, else the hooks', else one of this server's own."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._store = Store(root)
        self._started = now()
        self._last: Record | None = None

    def project(self, record: Record | None = None) -> Project:
        handoff = os.environ.get(HANDOFF_VARIABLE) or None
        return Project(self.root, handoff, record.settings if record else None)

    def known(self, call: ServedCall) -> Session | None:
        record = named_record(self._store) or self._announced(call) or self._earlier()
        self._last = record
        return Session(self.project(record), record) if record else None

    def stand_up(self, again: Record | None = None) -> Session:
        session = stand_up(self.project(), MCP, again.id if again else "")
        self._last = session.record
        return session

    def close(self) -> None:
        record = self._earlier()
        if record and record.host == MCP:
            with update_record(self._store, record) as record:
                record.ended = now()

    def _earlier(self) -> Record | None:
        """That of the last call; before any, a `passdown standup` run since the server started."""
        if self._last is None:
            by_command = (r for r in recent_records(self._store, 5) if r.kind == "terminal")
            return next((r for r in by_command if r.started > self._started and not r.ended), None)
        record = load_record(self._store, self._last.key) or self._last
        return None if record.ended and not record.stopped else record

    def _announced(self, call: ServedCall) -> Record | None:
        """A hook's parent is our own host, or a shell that has ended. Any other is another host."""
        process = psutil.Process()
        hosts = {parent.pid for parent in process.parents()}
        born = process.create_time() - 1
        marks = []
        for record in recent_records(self._store):
            mark = Path(session_file(self._store, record, CALLING + call.name))
            with contextlib.suppress(OSError, ValueError):
                pid, made = int(mark.read_text()), mark.stat().st_mtime
                if made > born and (pid in hosts or not psutil.pid_exists(pid)):
                    marks.append(((pid in hosts, made), mark, record))
        if not marks:
            return None
        _, mark, record = max(marks, key=lambda found: found[0])
        with contextlib.suppress(OSError):
            mark.unlink()
        return record
