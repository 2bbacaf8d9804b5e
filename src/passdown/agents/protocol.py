"""What the harness and the transfer test ask of an agent."""

from __future__ import annotations

import re
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol, TypeAlias

from msgspec import Struct

Ending: TypeAlias = Literal[
    "finished",
    "turn limit",
    "cost limit",
    "timed out",
    "crashed",
    "interrupted",  # a rate limit, usage limit or outage: wait, and go on
    "unavailable",  # it cannot run at all: not installed, not logged in, or refused by its provider
]
_PASSING_TROUBLE = (
    r"(?i)rate.?limit|usage limit|too many requests|overloaded|\b(429|502|503|529)\b|quota"
    r"|temporarily unavailable|service unavailable|network error|connection (error|reset|refused)"
    r"|ECONNRE(SET|FUSED)|ETIMEDOUT|ENOTFOUND"
)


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


class Outcome(Struct, frozen=True, omit_defaults=True):
    ending: Ending
    message: str = ""  # the agent's final one
    detail: str = ""  # what went wrong
    usage: Usage = Usage()  # of this call alone, also after a resume
    conversation: str = ""  # blank if it cannot be resumed
    retry_after: float = 0  # seconds, where the provider says
    version: str = ""
    model: str = ""


class Agent(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def guarded(self) -> bool:
        """Whether its tool calls come to our guard. If so, the harness requires proof of that."""

    def run(self, request: Request) -> Outcome:
        """Run one session to its end, leaving no process. Raises only Cancelled."""


def is_passing_trouble(text: str) -> bool:
    """Whether an error's text says that trying again later may work."""
    return re.search(_PASSING_TROUBLE, text) is not None
