"""Tell from a file's size, times, inode and mode that it has not been written to."""

from __future__ import annotations

import os

# How long a file's times may stand still while it is written, in nanoseconds.
TICK = 20_000_000
COARSE_TICK = 2_000_000_000  # where times are in whole seconds
_SECOND = 1_000_000_000


def stamp(status: os.stat_result) -> int:
    """A number that any write to the file changes, unless it comes in the same tick as the last."""
    return hash(
        (status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino, status.st_mode)
    )


def had_settled(status: os.stat_result, moment: int) -> bool:
    """Whether the file has stood still since before that moment, so that any write will show."""
    written = max(status.st_mtime_ns, status.st_ctime_ns)
    tick = TICK if written % _SECOND else COARSE_TICK
    return written + tick < moment


def disk_time(own_folder: str | os.PathLike[str]) -> int | None:
    """Now by the disk's clock, which on a network need not be ours. None if we may not write."""
    try:
        os.utime(own_folder)
        return os.stat(own_folder).st_mtime_ns
    except OSError:
        return None
