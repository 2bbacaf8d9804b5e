"""One copy of our hooks among several: whether it acts in this project, and on this event.

A host runs every copy that it has, and skips an untrusted one without a word. So no copy defers to
another that is merely installed: the first to bring an event acts on it, and the rest do not.
"""

from __future__ import annotations

import os
import time
from io import FileIO
from zlib import crc32

from passdown.hosts.table import PROJECT_LEVEL
from passdown.store.layout import (
    BASELINE_VARIABLE,
    HANDOFF_NAMES,
    HANDOFF_VARIABLE,
    HOOK_ARRIVALS,
    SETTINGS,
)

_SEAL_MARKS = (b"<!-- passdown seal v", b'"passdownSeal"')
_HANDOFF_BYTES = 16 * 1024 * 1024
_RECENT_BYTES = 8 * 1024
_CLAIMS = b"claims"
_FULL_BYTES = 1024 * 1024
# A host may run its hooks one after another, and standing up may take a hook's whole time.
_SECONDS_APART = 600
_SECONDS_APART_BEFORE_A_TOOL = 10


def uses_passdown(root: str) -> bool:
    """Whether the project has passdown.toml or a sealed handoff."""
    if os.path.lexists(os.path.join(root, SETTINGS)):
        return True
    names = (os.environ.get(HANDOFF_VARIABLE, ""), *HANDOFF_NAMES)
    return any(_is_sealed(os.path.join(root, name)) for name in names)


def _is_sealed(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as file:
            text = file.read(_HANDOFF_BYTES).replace(b"\0", b"")  # it may be saved as UTF-16
    except OSError:
        return False
    return any(mark in text for mark in _SEAL_MARKS)


class Copy:
    """`host` is the one that its command names, which another program may be running."""

    def __init__(self, host: str, level: str, event_text: str) -> None:
        self.fires_everywhere = level != PROJECT_LEVEL
        self._name = f"{host}/{level}".encode()
        self._event_text = event_text

    def acts_in(self, root: str) -> bool:
        if not self.fires_everywhere:
            return True
        return not os.environ.get(BASELINE_VARIABLE) and uses_passdown(root)

    def is_first(self, store: str, kind: str) -> bool:
        """False if another copy has brought this event. Any doubt means that this one acts."""
        mark = b"%08x" % crc32(_without_timestamp(self._event_text).encode(errors="replace"))
        now = int(time.time())
        since = now - (_SECONDS_APART_BEFORE_A_TOOL if kind == "before" else _SECONDS_APART)
        row = b"%s %s %d " % (mark, self._name, now)
        try:
            with _open_arrivals(store) as file:
                if not self._is_claimed(_rows_before(file, file.tell(), mark), since):
                    # Appending puts copies that claim at the same moment in one order.
                    length = file.write(row + _CLAIMS + b"\n")
                    if not self._is_claimed(_rows_before(file, file.tell() - length, mark), since):
                        return True
                file.write(row + b"yields\n")
                return False
        except (OSError, ValueError):
            return True

    def _is_claimed(self, rows: list[list[bytes]], since: int) -> bool:
        """A copy brings an event once, so what stands before its own row is an earlier event's."""
        yielded = set()
        for _, name, moment, outcome in reversed(rows):
            if name == self._name or int(moment) < since:
                return False
            if outcome == _CLAIMS and name not in yielded:
                return True
            yielded.add(name)
        return False


def _without_timestamp(text: str) -> str:
    """A host may stamp the event anew for each hook."""
    before, _, rest = text.partition('"timestamp"')
    return before + rest.partition(",")[2]


def _open_arrivals(store: str) -> FileIO:
    if not os.path.isdir(store):
        os.makedirs(store, exist_ok=True)
    file = FileIO(os.path.join(store, HOOK_ARRIVALS), "a+")
    if file.tell() > _FULL_BYTES:
        file.truncate(0)
        file.seek(0)
    return file


def _rows_before(file: FileIO, end: int, mark: bytes) -> list[list[bytes]]:
    start = file.seek(max(0, end - _RECENT_BYTES))
    text = file.read(end - start)
    if mark not in text:
        return []
    return [line.split() for line in text.splitlines() if line.startswith(mark)]
