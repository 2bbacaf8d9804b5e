"""What the harness and the transfer test ask of an agent."""

from __future__ import annotations

from typing import Protocol

from msgspec import Struct

from passdown.hosts.driver import Ending, Request, Usage

__all__ = ["Agent", "Ending", "Outcome", "Request", "Usage"]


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
