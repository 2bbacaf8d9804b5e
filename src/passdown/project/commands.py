"""Run a command that a person configured, with a time limit and no process left behind."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO, NamedTuple

from passdown.project.files import MEGABYTE
from passdown.project.git import clean_environment

OUTPUT_LIMIT = MEGABYTE


class Ran(NamedTuple):
    code: int | None  # None when it timed out
    stdout: str
    stderr: str


def kill_group(pid: int) -> None:
    """End a process that was started as a group leader, with its children."""
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True)
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)


def read_bounded(file: IO[bytes], limit: int = OUTPUT_LIMIT) -> str:
    """The start and end of what a command wrote, with the cut marked."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    if size <= limit:
        return file.read().decode(errors="replace")
    head = file.read(limit // 2)
    file.seek(size - limit // 2)
    return (head + b"\n[%d bytes cut]\n" % (size - limit) + file.read()).decode(errors="replace")


def run_shell(
    command: str, folder: Path, timeout: float, env: Mapping[str, str] | None = None
) -> Ran:
    # Files, not pipes: a background child that keeps a pipe open would hang the read.
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        process = subprocess.Popen(
            command,
            shell=True,
            cwd=folder,
            env={**clean_environment(), **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=err,
            start_new_session=True,
        )
        try:
            code: int | None = process.wait(timeout)
        except subprocess.TimeoutExpired:
            code = None
        finally:
            kill_group(process.pid)
            process.wait()
        return Ran(code, read_bounded(out), read_bounded(err))
