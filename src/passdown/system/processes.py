"""Run a program with a time limit and bounded output, and leave no process of it behind."""

from __future__ import annotations

import contextlib
import os
import shlex
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from passdown.base.sizes import MEGABYTE
from passdown.system.git import clean_environment

OUTPUT_LIMIT = MEGABYTE
LINE_LIMIT = 16 * MEGABYTE
# Every descendant inherits this, even one that leaves its process group.
MARK_VARIABLE = "PASSDOWN_PROCESS"
_GRACE = 2.0


class Cancelled(Exception):
    """The person asked for the run to end."""


class Ran(NamedTuple):
    code: int | None  # None when we ended it
    stdout: str
    stderr: str
    timed_out: bool = False


class _Capture(threading.Thread):
    """Drains a pipe, keeping the start and the end of what came."""

    def __init__(self, pipe: IO[bytes], on_line: Callable[[str], None] | None = None) -> None:
        super().__init__(daemon=True)
        self._pipe, self._on_line = pipe, on_line
        self._head = bytearray()
        self._tail: deque[bytes] = deque()
        self._kept = self._cut = 0
        self.start()

    def run(self) -> None:
        line = bytearray()
        with self._pipe:
            while chunk := os.read(self._pipe.fileno(), 1 << 16):
                self._keep(chunk)
                if self._on_line:
                    *ended, rest = chunk.split(b"\n")
                    for piece in ended:
                        self._on_line((line + piece).decode(errors="replace"))
                        line.clear()
                    if len(line) < LINE_LIMIT:
                        line += rest
        if self._on_line and line:
            self._on_line(line.decode(errors="replace"))

    def _keep(self, chunk: bytes) -> None:
        if len(self._head) < OUTPUT_LIMIT // 2:
            self._head += chunk
            return
        self._tail.append(chunk)
        self._kept += len(chunk)
        while self._kept > OUTPUT_LIMIT // 2:
            dropped = len(self._tail.popleft())
            self._kept, self._cut = self._kept - dropped, self._cut + dropped

    def text(self) -> str:
        self.join(_GRACE)  # a process that escaped us may still hold the pipe
        mark = b"\n[%d bytes cut]\n" % self._cut if self._cut else b""
        return b"".join([self._head, mark, *self._tail.copy()]).decode(errors="replace")


def _find_marked(mark: str, *, kill: bool) -> bool:
    """Whether any process that we started carries this mark, or one that extends it."""
    import psutil

    found = False
    for pid in set(psutil.pids()) - {os.getpid()}:
        with contextlib.suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if f"{process.environ().get(MARK_VARIABLE)}.".startswith(f"{mark}."):
                found = True
                if kill:
                    process.kill()
    return found


def wait_for(mark: str, seconds: float = 30, *, kill: bool = False) -> None:
    deadline = time.monotonic() + seconds
    while _find_marked(mark, kill=kill) and time.monotonic() < deadline:
        time.sleep(0.01)


def reap(mark: str) -> None:
    """End the marked processes, looking again for any that were forked meanwhile."""
    wait_for(mark, _GRACE, kill=True)


def _end_group(process: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
            if process.poll() is None:  # a chance to end its own children and save its session
                os.killpg(process.pid, signal.SIGTERM)
                process.wait(_GRACE)
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def _feed(process: subprocess.Popen[bytes], text: Iterable[str], exited: threading.Event) -> None:
    assert process.stdin is not None
    with contextlib.suppress(OSError), process.stdin:
        for piece in [text] if isinstance(text, str) else text:
            process.stdin.write(piece.encode(errors="replace"))
            process.stdin.flush()
    process.wait()
    exited.set()


def shell_words(arguments: Sequence[str]) -> str:
    """Quoted for the shell that `run_process` uses on this system."""
    return subprocess.list2cmdline(arguments) if sys.platform == "win32" else shlex.join(arguments)


def run_process(
    command: str | Sequence[str],
    folder: Path,
    timeout: float,
    *,
    env: Mapping[str, str] | None = None,
    stdin: str | Iterable[str] = "",
    cancel: threading.Event | None = None,
    on_line: Callable[[str], None] | None = None,
    enough: Callable[[], bool] = lambda: False,
    inside: Sequence[str] = (),
) -> Ran:
    """Run a shell command, or a program with its arguments. `env` adds to our own environment.

    It is ended at the timeout, or once `enough()` is true. `cancel` ends it and raises Cancelled.
    `inside` is a program that starts it, such as a sandbox. `stdin` may come in pieces, over time.
    """
    if inside:
        command = [*inside, *(["/bin/sh", "-c", command] if isinstance(command, str) else command)]
    env = dict(env or {})
    if MARK_VARIABLE in env:
        env[MARK_VARIABLE] += f".{os.urandom(4).hex()}"
    process = subprocess.Popen(
        command,
        shell=isinstance(command, str),
        cwd=folder,
        env={**clean_environment(), "PWD": str(folder), **env},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )
    assert process.stdout is not None and process.stderr is not None
    deadline, exited = time.monotonic() + timeout, threading.Event()
    try:
        out, err = _Capture(process.stdout, on_line), _Capture(process.stderr)
        threading.Thread(target=_feed, args=(process, stdin, exited), daemon=True).start()
        while not exited.wait(0.05) and process.poll() is None:
            if cancel and cancel.is_set():
                raise Cancelled
            if time.monotonic() > deadline or enough():
                break
        code = process.poll()
    finally:
        _end_group(process)
        if MARK_VARIABLE in env:
            reap(env[MARK_VARIABLE])
    return Ran(code, out.text(), err.text(), code is None and time.monotonic() > deadline)
