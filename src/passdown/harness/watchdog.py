"""Ends the run's agents and checks if the harness itself is killed, and notes when that was.

It lives only as long as the run: it waits for the end of a pipe that the harness holds open.
"""

from __future__ import annotations

import contextlib
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

from passdown.project.store import Store

_BEAT = 1.0


def _pulse_file(store: Store, mark: str) -> Path:
    return store.folder / "run" / f"alive-{mark}"


def last_alive(store: Store, mark: str) -> float:
    """The latest time at which a dead run's processes can have written anything."""
    try:
        status = _pulse_file(store, mark).stat()
    except OSError:
        return 0
    # An empty file means that the watchdog died too, some time after its last beat.
    return status.st_mtime + (0 if status.st_size else 2 * _BEAT)


@contextlib.contextmanager
def watched(store: Store) -> Iterator[str]:
    """Yields the mark that the run's processes must carry."""
    mark = os.urandom(8).hex()
    pulse = _pulse_file(store, mark)
    pulse.parent.mkdir(parents=True, exist_ok=True)
    pulse.touch()
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, mark, pulse],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as watchdog:
        yield mark
        watchdog.kill()  # an orderly end has left it nothing to do


def forget_runs(store: Store, but: str) -> None:
    for pulse in (store.folder / "run").glob("alive-*"):
        if pulse != _pulse_file(store, but):
            pulse.unlink(missing_ok=True)


def _watch(mark: str, pulse: Path) -> None:
    from passdown.project.processes import reap

    reader = threading.Thread(target=sys.stdin.buffer.read)
    reader.start()
    while reader.is_alive():
        with contextlib.suppress(OSError):
            os.utime(pulse)
        reader.join(_BEAT)
    reap(mark)
    with pulse.open("r+") as file:
        file.write("ended")


if __name__ == "__main__":
    _watch(sys.argv[1], Path(sys.argv[2]))
