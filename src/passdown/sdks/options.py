"""The options that every adapter takes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Generic, Literal, TypeVar

from passdown.base.errors import PassdownError
from passdown.contract.action import Action
from passdown.project import StrPath
from passdown.sdks.actions import Does
from passdown.sealing.draft import Source

RunT = TypeVar("RunT")  # the run that a callback is given


@dataclass(frozen=True)
class Options(Generic[RunT]):
    path: str
    actions: Mapping[str, Does] = field(default_factory=dict)
    on_stop: Literal["read-only", "raise"] = "read-only"
    winddown: bool | Callable[[RunT], Source] = True
    revision: str | Callable[[], str] = ""
    owner: str | Callable[[], str] = ""
    name: str = "agent"
    handoff: StrPath | None = None
    strict: bool = False
    on_end: Callable[[RunT], object] | None = None

    def __post_init__(self) -> None:
        if self.on_stop not in ("read-only", "raise"):
            raise PassdownError(f"on_stop is {self.on_stop!r}.", 'Give "read-only" or "raise".')
        if not isinstance(self.winddown, bool) and not callable(self.winddown):
            raise PassdownError(
                "winddown is neither a bool nor a function.",
                "Give a function that takes the run and returns the handoff.",
            )
        for name, does in self.actions.items():
            if not isinstance(does, Action) and not callable(does):
                raise PassdownError(
                    f"actions[{name!r}] is {does!r}.",
                    "Give reads(), writes(ARG), runs(ARG), network(), an Action or a function.",
                )

    def current_revision(self) -> str:
        return str(self.revision() if callable(self.revision) else self.revision)

    def current_owner(self) -> str:
        return str(self.owner() if callable(self.owner) else self.owner)
