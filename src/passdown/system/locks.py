"""Lock a file against other processes and threads. The system frees it if the holder dies."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
from collections.abc import Iterator

from passdown.base.errors import PassdownError

_HELD: set[tuple[int, int, str]] = set()  # each process, thread and file


@contextlib.contextmanager
def locked(path: str | os.PathLike[str], timeout: float) -> Iterator[None]:
    """A thread that holds the lock may take it again."""
    path = os.fspath(path)
    holder = (os.getpid(), threading.get_ident(), os.path.realpath(path))
    if holder in _HELD:
        yield
        return
    with contextlib.ExitStack() as release:
        if not _take_if_free(path, release):
            _wait_for(path, timeout, release)
        _HELD.add(holder)
        release.callback(_HELD.remove, holder)
        yield


def _take_if_free(path: str, release: contextlib.ExitStack) -> bool:
    """The same lock as filelock's, whose import takes longer than starting Python."""
    if sys.platform == "win32":
        return False
    import fcntl

    with contextlib.suppress(OSError), contextlib.ExitStack() as undo:
        descriptor = os.open(path, os.O_RDWR | os.O_NOFOLLOW)
        undo.callback(os.close, descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        undo.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)  # a forked child may share it
        if os.fstat(descriptor).st_nlink:  # else its last holder has deleted it
            release.push(undo.pop_all())
            return True
    return False


def _wait_for(path: str, timeout: float, release: contextlib.ExitStack) -> None:
    from filelock import FileLock, Timeout

    try:
        release.enter_context(FileLock(path, timeout=timeout).acquire(poll_interval=0.01))
    except Timeout:
        raise PassdownError(
            f"Another passdown command has held {path} for {timeout} seconds.",
            "Let it finish, or end it, then try again.",
        ) from None
