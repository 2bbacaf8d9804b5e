"""What the four drivers share: start a host's program, follow its events, and end it at a limit."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shutil
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from passdown.agents.protocol import Ending, Outcome, Request, Usage
from passdown.agents.provider_errors import ending_for, retry_after
from passdown.base.errors import PassdownError
from passdown.base.text import one_line
from passdown.install.jsonc import without_comments
from passdown.system.files import parse_json
from passdown.system.processes import MARK_VARIABLE, Ran, run_process

# A host may retry this often, this soon. A longer wait is the harness's, off the session's clock.
RETRIES = 2
RETRY_SECONDS = 20
_DETAIL = 600


def at(value: object, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def number_at(value: object, *keys: str) -> float:
    """Zero if anything but a sane count or amount is there."""
    found = at(value, *keys)
    return found if isinstance(found, int | float) and 0 < found < 1e15 else 0


def total(value: object, *names: str) -> int:
    return int(sum(number_at(value, name) for name in names))


def is_id(text: str) -> bool:
    """Whether this can go in a command line or a file pattern as it is."""
    return re.fullmatch(r"\w[\w-]{0,99}", text, re.ASCII) is not None


def _whole(text: str) -> str:
    """JavaScript cuts strings between the halves of a character, and half cannot be stored."""
    return text.encode(errors="replace").decode()


def _decode(line: str | bytes) -> object:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


class Tail:
    """A JSON-lines file that is being written. `skip` leaves out what it holds already."""

    def __init__(self, path: Path, *, skip: bool = False) -> None:
        self._path, self._position = path, path.stat().st_size if skip else 0

    def rows(self) -> Iterator[object]:
        with contextlib.suppress(OSError), self._path.open("rb") as file:
            file.seek(self._position)
            while (line := file.readline()).endswith(b"\n"):
                self._position += len(line)
                yield _decode(line)


class Stream:
    """One launch so far. A host's subclass fills it in from that host's events."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.usage = self._reported = Usage()
        self.conversation = request.resume
        self.message = self.error = self.version = self.model = ""
        self.status = 0  # the error's, in HTTP
        self.wait = 0.0
        self.ending: Ending | None = None  # as the host reported it
        self.gave_up = False  # on the host's own retries
        self._cut: Ending | None = None  # a limit that we enforce
        self._lock = threading.Lock()  # lines come on one thread, and `enough` on another

    def read(self, event: object) -> None:
        raise NotImplementedError

    def look(self) -> None:
        """Take in what the host says in files, not in its stream."""

    def exited(self, code: int) -> None:
        """Take in what the host says by its exit code."""

    def fail(self, error: str, status: float = 0) -> None:
        self.ending, self.error, self.status = None, error or "an unnamed error", int(status)

    def retrying(self, error: str, attempt: float, seconds: float, status: float = 0) -> None:
        if attempt > RETRIES or seconds > RETRY_SECONDS:
            self.fail(error, status)
            self.gave_up, self.wait = True, seconds

    def on_line(self, line: str) -> None:
        with self._lock:
            self.read(_decode(line))

    def enough(self) -> bool:
        with self._lock:
            self.look()
            usage = self.usage
        if usage != self._reported:
            self._reported = usage
            self.request.on_usage(usage)
        return self.gave_up or self._cut is not None

    def going_on(self) -> None:
        """It is about to call the model again: the one moment at which a limit wastes nothing."""
        if 0 < self.request.max_cost <= self.usage.cost:
            self._cut = "cost limit"
        elif 0 < self.request.max_turns <= self.usage.turns:
            self._cut = "turn limit"

    def _end(self, ran: Ran) -> tuple[Ending, str]:
        if self.ending and (self.ending != "finished" or not ran.code):
            return self.ending, ""
        if self._cut:
            return self._cut, ""
        if ran.timed_out:
            return "timed out", f"still running after {self.request.timeout:g} s"
        said = self.error or f"exit {ran.code}: {ran.stderr.strip()[-_DETAIL:]}".rstrip(": ")
        # Once it is at work, its stderr may be about the user's own code.
        if self.error or not self.usage.turns:
            if known := ending_for(said, self.status):
                return known, said
            if self.gave_up:
                return "interrupted", said
            if not self.usage.turns and (ran.code or 0) >= 0:
                return "unavailable", said
        return "crashed", said

    def follow(self, command: Sequence[str], env: Mapping[str, str]) -> Outcome:
        request = self.request
        # Hosts start commands outside their own process group, so only a mark finds them all.
        mark = {MARK_VARIABLE: os.environ.get(MARK_VARIABLE, "agent")}
        ran = run_process(
            command,
            request.workspace,
            request.timeout,
            env={**mark, **request.env, **env},
            stdin=request.prompt,
            cancel=request.cancel,
            on_line=self.on_line,
            enough=self.enough,
        )
        self.enough()
        self.exited(ran.code or 0)
        ending, detail = self._end(ran)
        return Outcome(
            ending,
            _whole(self.message.strip()) if ending == "finished" else "",
            one_line(_whole(detail), _DETAIL),
            self.usage,
            self.conversation if is_id(self.conversation) else "",
            max(self.wait, retry_after(detail)) if ending == "interrupted" else 0,
            _whole(self.version),
            _whole(self.model),
        )


class Launch(NamedTuple):
    arguments: list[str]
    env: dict[str, str]
    stream: Stream


class HostAgent:
    """A host's own program, which has the host's name."""

    name = ""
    guarded = True

    def __init__(self, model: str = "") -> None:
        self.model = model
        self._version = ""

    def prepare(self, request: Request, program: str, scratch: Path) -> Launch:
        """`scratch` is a private folder that lasts for this launch."""
        raise NotImplementedError

    def version(self, request: Request, program: str) -> str:
        """Asked once, of a host whose events do not say."""
        if not self._version:
            command = [program, "--version"]
            ran = run_process(
                command, request.workspace, 60, env=request.env, cancel=request.cancel
            )
            found = re.search(r"\d+\.\d+\S*", ran.stdout)
            self._version = found[0] if found else ""
        return self._version

    def run(self, request: Request) -> Outcome:
        program = shutil.which(self.name, path=variable(request, "PATH") or None)
        if program is None:
            return Outcome("unavailable", detail=f"`{self.name}` is not on PATH")
        program = os.path.abspath(program)
        try:
            with tempfile.TemporaryDirectory(
                prefix="passdown-", ignore_cleanup_errors=True
            ) as scratch:
                arguments, env, stream = self.prepare(request, program, Path(scratch))
                stream.model = self.model
                return stream.follow([program, *arguments], env)
        except (OSError, PassdownError) as error:
            return Outcome("unavailable", detail=str(error))


def variable(request: Request, name: str) -> str:
    """As the host will find it."""
    return request.env.get(name, os.environ.get(name, ""))


def home(request: Request) -> Path:
    return Path(request.env.get("HOME") or Path.home())


def option(flag: str, value: object) -> list[str]:
    """Nothing for a blank or a zero."""
    return [flag, str(value)] if value else []


def parse_settings(text: str, name: str) -> dict[str, Any]:
    """A host's JSON settings, which may hold comments."""
    settings = parse_json(without_comments(text).strip() or "{}", name)
    if not isinstance(settings, dict):
        raise PassdownError(f"{name} is not a JSON object.", "Repair it.")
    return settings


def merged(base: object, more: object) -> Any:
    """Tables are merged, lists are joined, and anything else is replaced."""
    if isinstance(base, dict) and isinstance(more, dict):
        return base | {key: merged(base.get(key), value) for key, value in more.items()}
    return base + more if isinstance(base, list) and isinstance(more, list) else more
