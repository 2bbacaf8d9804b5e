"""What shows that nothing has moved since a session was last brought up to date.

A prompt or the end of a turn that did the whole work leaves this in the session's folder, and any
later change to the session's record deletes it. The quiet path of the hooks loads this.
"""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable
from typing import Any, TypedDict
from zlib import crc32

from passdown.guard.paths import expand
from passdown.store.layout import find_worktree
from passdown.system.stamps import had_settled, stamp


class Leeway(TypedDict):
    """Within these, no handoff is due."""

    words: int  # bytes that the trail may grow by, as a briefing tells it
    least_context: int  # tokens; fewer show a compaction
    most_context: int
    limit_percent: float


class Quiet(TypedDict):
    branch: str
    journal: int  # its length, all of it checkpointed
    landmarks: list[str]  # the files that say which commit, settings, handoff and rules these are
    landmarks_stamp: int
    denied: list[str]  # globs, whose files are watched even if git ignores them
    files_stamp: int
    files: str  # the path of the list of files that the turn starts from
    transcript: str
    tally: dict[str, Any]  # every field of the record's
    leeway: Leeway | None


def stamp_of(paths: Iterable[str], settled_by: int | None = None) -> int | None:
    """One number for all the files. None if one of them was written too near `settled_by`."""
    stamps = []
    for path in paths:
        try:
            status = os.lstat(path)
        except OSError:
            stamps.append(0)
            continue
        if settled_by and not had_settled(status, settled_by):
            return None
        stamps.append(stamp(status))
    return hash(tuple(stamps))


def files_stamp(
    root: str, git_status: bytes, denied: list[str], settled_by: int | None = None
) -> int | None:
    """One number for all that differs from HEAD. None if no number could stand for it."""
    top = os.fsencode(os.path.join(find_worktree(root) or root, ""))
    stamps = [crc32(git_status), len(git_status)]
    for row in git_status.split(b"\0")[:-1]:
        if row.endswith(b"/"):
            continue  # a nested repository, which is no part of the project
        try:
            status = os.lstat(top + row[3:])
        except OSError:
            if b"D" in row[:2]:
                continue
            return None
        if stat.S_ISDIR(status.st_mode):
            return None  # a submodule, which can change further with no sign of it here
        if settled_by and not had_settled(status, settled_by):
            return None
        stamps.append(stamp(status))
    watched = stamp_of((path for glob in denied for path in expand(f"{root}/{glob}")), settled_by)
    return None if watched is None else hash((watched, *stamps))
