"""Which of several copies of our hooks acts on an event.

A host runs every copy that it has, and skips an untrusted one without a word. So no copy defers to
another that is merely installed: the first to bring an event claims it, and the rest yield.
"""

from __future__ import annotations

import os
import time
from io import FileIO
from zlib import crc32

from passdown.store.layout import HOOK_ARRIVALS, HOOKS_DOUBLED

_CLAIMS = b"claims"
_RECENT_BYTES = 8 * 1024
_FULL_BYTES = 1024 * 1024
# A host may run its hooks one after another, and standing up may take a hook's whole time.
_SECONDS_APART = 600
_SECONDS_APART_BEFORE_A_TOOL = 10


def is_first(store: str, copy: str, kind: str, event_text: str) -> bool:
    """False if another copy has brought this event. Any doubt means that this one acts."""
    mark = b"%08x" % crc32(_without_timestamp(event_text).encode(errors="replace"))
    name = copy.encode()
    now = int(time.time())
    since = now - (_SECONDS_APART_BEFORE_A_TOOL if kind == "before" else _SECONDS_APART)
    row = b"%s %s %d " % (mark, name, now)
    try:
        with _open_arrivals(store) as file:
            if not _is_claimed(_rows_before(file, file.tell(), mark), name, since):
                # Appending puts copies that claim at the same moment in one order.
                length = file.write(row + _CLAIMS + b"\n")
                if not _is_claimed(_rows_before(file, file.tell() - length, mark), name, since):
                    return True
            file.write(row + b"yields\n")
        open(os.path.join(store, HOOKS_DOUBLED), "ab").close()
    except (OSError, ValueError):
        return True
    return False


def _is_claimed(rows: list[list[bytes]], own_name: bytes, since: int) -> bool:
    """A copy brings an event once, so what stands before its own row is an earlier event's."""
    yielded = set()
    for _, name, moment, outcome in reversed(rows):
        if name == own_name or int(moment) < since:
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
