"""A session's journal: one line for each side effect, appended by hooks that run side by side.

The pre-tool hook loads this, so it uses JSON's C core without the `json` package's imports.
"""

from __future__ import annotations

import os
import time
from _json import encode_basestring_ascii, make_scanner

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

JOURNAL = "journal.v1.jsonl"
# write: about to write a path. wrote: did, leaving this signature. effect: a command or tool
# whose effects are not known. failed: a command failed. refused: the guard objected.
EFFECTS = ("write", "effect")


class _Plain:
    strict = False
    object_hook = object_pairs_hook = array_hook = None
    parse_float = parse_constant = float
    parse_int = int


def loads(text: str) -> Any:
    """Like `json.loads`; every fault is a ValueError."""
    text = text.strip("\ufeff \t\r\n")
    try:
        value, end = make_scanner(_Plain)(text, 0)  # type: ignore[arg-type]
    except (StopIteration, RecursionError, SystemError):  # the last, when `json` is not loaded
        raise ValueError("not JSON") from None
    if end != len(text):
        raise ValueError("more than one JSON value")
    return value


def dumps(value: str | dict[str, Any] | list[str]) -> str:
    """JSON for strings, and lists and objects of them."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{dumps(key)}:{dumps(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(dumps, value)) + "]"
    return encode_basestring_ascii(value)


def append(folder: str, kind: str, target: str = "", detail: str = "") -> None:
    line = "\n" + dumps([f"{time.time():.3f}", kind, target, detail])
    try:
        with open(os.path.join(folder, JOURNAL), "ab", buffering=0) as file:
            file.write(line.encode())
        os.utime(folder)  # so that the store lists sessions by their last activity
    except OSError:
        pass  # a full disk is no reason to refuse an action that the guard allowed


def read(folder: str, offset: int = 0) -> tuple[list[list[str]], int]:
    """The rows from a byte offset on, each `[time, kind, target, detail]`, and the next offset."""
    try:
        with open(os.path.join(folder, JOURNAL), "rb") as file:
            file.seek(offset)
            data = file.read()
    except OSError:
        return [], offset
    rows = []
    for line in data.decode(errors="replace").split("\n"):
        try:
            row = loads(line)
        except ValueError:
            continue
        if isinstance(row, list) and len(row) == 4 and all(isinstance(cell, str) for cell in row):
            rows.append(row)
    return rows, offset + len(data)


def signature(path: str) -> str:
    """Tells cheaply whether a file is still as a tool call left it."""
    try:
        status = os.lstat(path)
    except (OSError, ValueError):
        return "absent"
    return f"{status.st_size}:{status.st_mtime_ns}"
