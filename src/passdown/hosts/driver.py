"""How a host is run with nobody there.

Its `driver` module has `prepare(start) -> Launch`, and `state(request)`: the files and folders
outside the project that it must be able to write.
"""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, Protocol, TypeAlias

from msgspec import Struct

from passdown.contract.action import Action
from passdown.hosts.table import usual_folder
from passdown.hosts.values import at, decode

Ending: TypeAlias = Literal[
    "finished",
    "turn limit",
    "cost limit",
    "timed out",
    "crashed",
    "interrupted",  # a rate limit, usage limit or outage: wait, and go on
    "unavailable",  # it cannot run at all: not installed, not logged in, or refused by its provider
]
# A host may retry this often, this soon. A longer wait is the harness's, off the session's clock.
RETRIES = 2
RETRY_SECONDS = 20
# The arguments that say most of a tool call, the best first.
_SUBJECTS = ("command", "file_path", "filePath", "pattern", "path", "url", "query", "description")


class Usage(Struct, frozen=True, omit_defaults=True):
    turns: int = 0
    tokens: int = 0
    cost: float = 0  # US dollars, where the agent reports them

    def __add__(self, other: Usage) -> Usage:
        return Usage(self.turns + other.turns, self.tokens + other.tokens, self.cost + other.cost)


@dataclass(frozen=True)
class Request:
    prompt: str
    workspace: Path
    timeout: float
    env: Mapping[str, str] = field(default_factory=dict)  # added to our own environment
    max_turns: int = 0  # zero is no limit, as for the cost
    max_cost: float = 0
    resume: str = ""  # an earlier outcome's conversation
    read_only: bool = False
    hooks: bool = True  # false runs the agent without passdown, as a baseline
    cancel: threading.Event | None = None
    on_usage: Callable[[Usage], None] = lambda usage: None  # this call's usage so far
    on_tool: Callable[[str, str], None] = lambda name, subject: None  # at each tool call
    # Given the agent's own state, the command that confines a program.
    sandbox: Callable[[Sequence[Path]], Sequence[str]] | None = None

    def inside(self, state: Sequence[Path] = ()) -> Sequence[str]:
        """What every program of the session must be started with."""
        return self.sandbox(state) if self.sandbox else ()


class Guard(Protocol):
    """The session's guard, for a program that asks its driver and not a hook."""

    def stands(self) -> None:
        """The program is about to work."""

    def refusal(self, actions: Sequence[Action]) -> str:
        """Blank if they may go ahead."""

    def finished(self, actions: Sequence[Action], *, failed: bool, asked: bool) -> None: ...


class Stream:
    """One launch so far. A host's subclass fills it in from that host's events."""

    exit_code_counts = True  # a failing one overrules its word that it has finished

    def __init__(self, request: Request) -> None:
        self.request = request
        self.usage = self._reported = Usage()
        self.conversation = request.resume
        self.message = self.error = self.version = self.model = ""
        self.status = 0  # the error's, in HTTP
        self.wait = 0.0
        self.ending: Ending | None = None  # as the host reported it
        self.gave_up = False  # on the host's own retries
        self.cut: Ending | None = None  # a limit that we enforce
        self.unready = ""  # what it has yet to do before it can be given the prompt
        self._lock = threading.Lock()  # lines come on one thread, and `enough` on another

    def stdin(self) -> Iterable[str]:
        return [self.request.prompt]

    def close(self) -> None:
        """The program is gone, so `stdin` must end."""

    def read(self, event: object) -> None:
        raise NotImplementedError

    def look(self) -> None:
        """Take in what the host says in files, not in its stream."""

    def exited(self, code: int) -> None:
        """Take in what the host says by its exit code."""

    def called(self, tool: str, arguments: object) -> None:
        subjects = (at(arguments, key) for key in _SUBJECTS)
        self.request.on_tool(tool, next((s for s in subjects if isinstance(s, str)), ""))

    def fail(self, error: str, status: float = 0) -> None:
        self.ending = None
        self.error = error or "an unnamed error"
        self.status = int(status)

    def retrying(self, error: str, attempt: float, seconds: float, status: float = 0) -> None:
        if attempt > RETRIES or seconds > RETRY_SECONDS:
            self.fail(error, status)
            self.gave_up = True
            self.wait = seconds

    def on_line(self, line: str) -> None:
        with self._lock:
            self.read(decode(line))

    def enough(self) -> bool:
        with self._lock:
            self.look()
            usage = self.usage
        if usage != self._reported:
            self._reported = usage
            self.request.on_usage(usage)
        return self.gave_up or self.cut is not None

    def going_on(self) -> None:
        """It is about to call the model again: the one moment at which a limit wastes nothing."""
        if 0 < self.request.max_cost <= self.usage.cost:
            self.cut = "cost limit"
        elif 0 < self.request.max_turns <= self.usage.turns:
            self.cut = "turn limit"


class Start(NamedTuple):
    """What a driver is given for one launch."""

    request: Request
    model: str
    scratch: Path  # a private folder that lasts for this launch
    passdown: Sequence[str]  # the command for the hooks to start
    version: Callable[[], str]  # asks the program, for a host whose events do not say
    guard: Guard


class Launch(NamedTuple):
    arguments: list[str]
    env: dict[str, str]
    stream: Stream


def is_id(text: str) -> bool:
    """Whether this can go in a command line or a file pattern as it is."""
    return re.fullmatch(r"\w[\w-]{0,99}", text, re.ASCII) is not None


def variable(request: Request, name: str) -> str:
    """As the host will find it."""
    return request.env.get(name, os.environ.get(name, ""))


def home(request: Request) -> Path:
    return Path(request.env.get("HOME") or Path.home())


def state_folder(request: Request, name: str, usual: str = "") -> Path:
    """The folder that this variable names, or else the usual one, which the table may know."""
    return Path(variable(request, name) or home(request) / (usual or usual_folder(name)))


def option(flag: str, value: object) -> list[str]:
    """Nothing for a blank or a zero."""
    return [flag, str(value)] if value else []
