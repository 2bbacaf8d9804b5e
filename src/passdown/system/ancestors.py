"""The processes that started this one."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import psutil


class Process(NamedTuple):
    pid: int
    started: float
    name: str
    arguments: list[str]


def described(process: psutil.Process) -> Process:
    return Process(process.pid, process.create_time(), process.name(), process.cmdline())


def ancestors() -> Iterator[Process]:
    """Nearest first, for as far as they can be read."""
    # Importing psutil takes as long as starting Python, and a session's start waits for this.
    return _from_proc() if sys.platform == "linux" else _from_psutil()


def _from_psutil() -> Iterator[Process]:
    import psutil

    with contextlib.suppress(psutil.Error, OSError):
        process = psutil.Process().parent()
        while process:
            yield described(process)
            process = process.parent()


def _from_proc() -> Iterator[Process]:
    with contextlib.suppress(OSError, ValueError, IndexError):
        booted = int(_read("/proc/stat").partition("btime")[2].split()[0])
        pid = os.getppid()
        while pid:
            name, _, rest = _read(f"/proc/{pid}/stat").partition("(")[2].rpartition(")")
            fields = rest.split()
            started = booted + int(fields[19]) / os.sysconf("SC_CLK_TCK")
            # A program that sets its own title may put spaces between the arguments.
            line = _read(f"/proc/{pid}/cmdline").rstrip("\0")
            yield Process(pid, started, name, line.split("\0" if "\0" in line else " "))
            pid = int(fields[1])


def _read(path: str) -> str:
    with open(path, "rb") as file:
        return os.fsdecode(file.read())
