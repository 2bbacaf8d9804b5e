"""A run's events and tool calls, written as they happen, for `passdown log --follow`."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Callable, Iterator

import msgspec
from msgspec import Struct

from passdown.base.errors import Refused
from passdown.base.redact import scrub
from passdown.base.text import now, one_line
from passdown.harness.run import Update
from passdown.store.layout import FEED
from passdown.store.store import Store
from passdown.system.files import encode_json

_POLL = 0.1
_TEXT = 500


class Happening(Struct):
    time: str
    event: str  # start, halt, end, or an update's kind
    summary: str = ""
    task: str = ""
    attempt: int = 0
    status: str = ""
    pid: int = 0  # the run's


class Feed:
    """It begins with the first update, so a run that is refused leaves another's feed alone."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._begun = False

    def update(self, update: Update) -> None:
        if not self._begun:
            self._begun = True
            self._store.write_bytes(FEED, _line("start", Update("info")))
        if update.kind != "usage":
            self._append(_line(update.kind, update))

    def close(self, event: str, text: str) -> None:
        if self._begun:
            self._append(_line(event, Update("info", text)))

    def _append(self, line: bytes) -> None:
        with contextlib.suppress(OSError), self._store.path(FEED).open("ab", buffering=0) as file:
            file.write(line)


def _line(event: str, update: Update) -> bytes:
    text = one_line(scrub(update.text[: 8 * _TEXT]), _TEXT)
    row = Happening(now(), event, text, update.task, update.attempt, update.status, os.getpid())
    return encode_json(row) + b"\n"


def _read(store: Store, offset: int = 0) -> tuple[list[Happening], int]:
    """The whole lines from an offset on, and the offset after them."""
    data, rows = b"", []
    with contextlib.suppress(OSError), store.path(FEED).open("rb") as file:
        file.seek(offset)
        data = file.read()
    data = data[: data.rfind(b"\n") + 1]
    for line in data.splitlines():
        with contextlib.suppress(ValueError, msgspec.DecodeError):
            rows.append(msgspec.json.decode(line, type=Happening))
    return rows, offset + len(data)


def _is_over(rows: list[Happening]) -> bool:
    return any(row.event in ("halt", "end") for row in rows)


def _is_alive(pid: int) -> bool:
    import psutil

    try:
        return bool(psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
    except psutil.Error:
        return False


def follow(store: Store, on_waiting: Callable[[], None]) -> Iterator[list[Happening]]:
    """All that the present run has done, or else the next, and then each addition to its end."""
    rows, offset = _read(store)
    if not rows or _is_over(rows) or not _is_alive(rows[0].pid):
        on_waiting()
        earlier = rows[:1]
        while not rows or rows[:1] == earlier:
            time.sleep(5 * _POLL)
            rows, offset = _read(store)
    pid = rows[0].pid
    yield rows
    while not _is_over(rows):
        time.sleep(_POLL)
        alive = _is_alive(pid)  # before reading, so that its last lines are not missed
        rows, offset = _read(store, offset)
        if not rows and not alive:
            raise Refused("The run has gone, with no last word.", "Run again to go on.")
        yield rows
