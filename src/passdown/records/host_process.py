"""The agent program behind a session, so that an open one can be told from one that was killed."""

import contextlib
import os
import platform
from itertools import islice
from pathlib import Path

from msgspec import Struct

from passdown.system.ancestors import Process, ancestors, described

_ANCESTORS = 4  # the hook's shell, a shim or up to two relaunches, the host


class HostProcess(Struct, frozen=True):
    pid: int
    started: float
    machine: str  # a container that shares the store has other processes under the same ids


def _machine() -> str:
    namespace = "/proc/self/ns/pid"
    return platform.node() + (os.readlink(namespace) if os.path.islink(namespace) else "")


def this_process() -> HostProcess:
    import psutil

    return HostProcess(os.getpid(), psutil.Process().create_time(), _machine())


def _is_program(process: Process, program: str) -> bool:
    # An interpreter is followed by its script.
    names = [process.name, *map(os.path.basename, process.arguments[:2])]
    return program in (name.lstrip(".").partition(".")[0].lower() for name in names)


def may_run_in(program: str, root: Path) -> bool:
    """Whether that program is at work in the project, for a session whose process is not known."""
    import psutil

    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            is_here = Path(process.cwd()).is_relative_to(root)
            if is_here and _is_program(described(process), program):
                return True
    return False


def find_host_process(program: str) -> HostProcess | None:
    """None unless a near ancestor of this hook is plainly that program."""
    for process in islice(ancestors(), _ANCESTORS):
        if _is_program(process, program):
            return HostProcess(process.pid, process.started, _machine())
    return None


def is_running(host: HostProcess | None) -> bool | None:
    """None where that cannot be known."""
    if host is None or host.machine != _machine():
        return None
    import psutil

    try:
        process = psutil.Process(host.pid)
        same = abs(process.create_time() - host.started) < 2
        return same and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
    except psutil.Error:
        return None
