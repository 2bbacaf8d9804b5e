"""A session's journal: one line for each side effect, appended by hooks that run side by side.

The pre-tool hook loads this.
"""

from __future__ import annotations

import os
import time

from passdown.contract.action import Action
from passdown.store.fast_json import dumps, loads
from passdown.store.layout import JOURNAL

WRITE = "write"  # about to write the path
WROTE = "wrote"  # did, leaving the signature in the detail
EFFECT = "effect"  # "run" or "tool" for effects that are not known, or one of our own commands
FAILED = "failed"  # an action failed, with the error in the detail
REFUSED = "refused"  # the guard objected to an action, with its code in the detail
DID = "did"  # an agent without hooks says that it is about to do an action
PUSHED = "pushed"  # a `git push` went through
# Only in a trail's file of calls, which has the same form.
PASSED = "passed"  # a command that had failed
BACKGROUND = "background"  # a command was left running


class Row:
    __slots__ = ("detail", "kind", "target", "time")

    def __init__(self, time: float, kind: str, target: str, detail: str) -> None:
        self.time = time
        self.kind = kind
        self.target = target  # a path, an effect, or an action's kind, a space and its target
        self.detail = detail

    @property
    def action(self) -> Action:
        """Of a row that is FAILED, REFUSED or DID."""
        kind, _, target = self.target.partition(" ")
        return Action(kind, target)


class Rows(list[Row]):
    """A stretch of a journal."""

    end = 0  # the offset of whatever comes next

    def of_kind(self, *kinds: str) -> list[Row]:
        return [row for row in self if row.kind in kinds]

    def targets(self, kind: str) -> set[str]:
        return {row.target for row in self.of_kind(kind)}

    def effects(self) -> list[Row]:
        return self.of_kind(WRITE, EFFECT)

    def failures(self) -> list[Row]:
        return self.of_kind(FAILED)

    def refusals(self) -> list[Row]:
        return self.of_kind(REFUSED)


def append(folder: str, kind: str, target: str = "", detail: str = "", name: str = JOURNAL) -> None:
    line = "\n" + dumps([f"{time.time():.3f}", kind, target, detail])
    try:
        with open(os.path.join(folder, name), "ab", buffering=0) as file:
            file.write(line.encode())
        os.utime(folder)  # so that the store lists sessions by their last activity
    except OSError:
        pass  # a full disk is no reason to refuse an action that the guard allowed


def read(folder: str, offset: int = 0, *, only: str = "", name: str = JOURNAL) -> Rows:
    """The rows from a byte offset on. A torn or damaged line is passed over.

    Asking for `only` one kind spares the parsing of the others.
    """
    rows = Rows()
    rows.end = offset
    try:
        with open(os.path.join(folder, name), "rb") as file:
            file.seek(offset)
            data = file.read()
    except OSError:
        return rows
    rows.end += len(data)
    for line in data.decode(errors="replace").split("\n"):
        if only and f',"{only}",' not in line:
            continue
        try:
            when, *cells = loads(line)
            if all(isinstance(cell, str) for cell in cells):
                rows.append(Row(float(when), *cells))
        except (ValueError, TypeError):
            continue
    return rows


def signature(path: str) -> str:
    """Tells cheaply whether a file is still as a tool call left it."""
    try:
        status = os.lstat(path)
    except (OSError, ValueError):
        return "absent"
    return f"{status.st_size}:{status.st_mtime_ns}"


def modified(path: str) -> float:
    try:
        return os.stat(path).st_mtime
    except OSError:
        return 0
