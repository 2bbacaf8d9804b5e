"""The one reader of the hosts' JSON-lines files, and what a transcript's row says in our terms.

A host's `transcript` module has `read(row) -> Fact | None`, with None for a row that is not its
own or says nothing. These formats are the hosts' internals, so whatever does not fit is skipped.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from passdown.base.sizes import MEGABYTE
from passdown.hosts.events import text_at
from passdown.hosts.values import decode

LONGEST_ROW = 8 * MEGABYTE


class Fact(NamedTuple):
    text: str = ""  # of an answer of the model
    answer: str = ""  # its id, where a host writes one answer in several rows
    tokens: int = 0  # all that the answer used
    context: int = 0  # its input tokens, cached ones included
    limit_used: float | None = None  # percent of the usage limit
    command: str = ""  # one that ran to its end
    failure: str = ""  # how it failed
    turn_failed: bool | None = None  # True where an error ends a turn, False where one goes on
    headless: bool | None = None  # whether the program was started to give one answer
    folder: str = ""  # the session's


class JsonLines:
    """A file that may still be growing. Each reading goes on from where the last one ended."""

    def __init__(self, path: str | Path, offset: int = 0) -> None:
        self.path = path
        self.offset = offset

    @classmethod
    def tail(cls, path: str | Path, size: int) -> JsonLines:
        """Only the file's last bytes."""
        return cls(path, max(0, os.path.getsize(path) - size))

    def rows(self, holding: bytes = b"") -> Iterator[object]:
        """Only lines with the bytes `holding` are parsed, which spares most of a long file."""
        if not os.path.isfile(self.path):  # a pipe would never open
            return
        with contextlib.suppress(OSError), open(self.path, "rb") as file:
            file.seek(self.offset)
            while line := file.readline(LONGEST_ROW):
                row = decode(line) if holding in line else None
                ended = line.endswith(b"\n") or len(line) == LONGEST_ROW
                if not ended and not isinstance(row, dict):
                    return  # it is still being written
                self.offset += len(line)
                if isinstance(row, dict):
                    yield row


def joined_text(parts: object) -> str:
    """A message's content, which is a string or a list of parts."""
    if isinstance(parts, list):
        return "".join(text_at(part, "text") for part in parts)
    return text_at(parts)
