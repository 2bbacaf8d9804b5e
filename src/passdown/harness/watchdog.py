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

from passdown.store.layout import STOP_REQUEST

_BEAT = 1.0


def _pulse_file(folder: Path, mark: str) -> Path:
    return folder / f"alive-{mark}"


def last_alive(folder: Path, mark: str) -> float:
    """The latest time at which a dead run's processes can have written anything."""
    try:
        status = _pulse_file(folder, mark).stat()
    except OSError:
        return 0
    # An empty file means that the watchdog died too, some time after its last beat.
    return status.st_mtime + (0 if status.st_size else 2 * _BEAT)


@contextlib.contextmanager
def watched(folder: Path) -> Iterator[str]:
    """Yields the mark that the run's processes must carry."""
    mark = os.urandom(8).hex()
    pulse = _pulse_file(folder, mark)
    pulse.parent.mkdir(parents=True, exist_ok=True)
    pulse.touch()
    (folder / Path(STOP_REQUEST).name).unlink(missing_ok=True)  # it was meant for an earlier run
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, mark, pulse],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as watchdog:
        yield mark
        watchdog.kill()  # an orderly end has left it nothing to do


def forget_runs(folder: Path, but: str) -> None:
    for pulse in folder.glob("alive-*"):
        if pulse != _pulse_file(folder, but):
            pulse.unlink(missing_ok=True)


def _watch(mark: str, pulse: Path) -> None:
    from passdown.system.processes import reap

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
