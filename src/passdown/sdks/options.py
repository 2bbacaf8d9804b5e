"""The options that every adapter takes."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, TypedDict, Unpack

from passdown.base.errors import PassdownError
from passdown.contract.action import Action
from passdown.project import Project, StrPath
from passdown.sdks.actions import Does
from passdown.sdks.conversations import Conversations
from passdown.sealing.draft import Source

if TYPE_CHECKING:
    from passdown.sdks.run import Run


class Keywords(TypedDict, total=False):
    actions: Mapping[str, Does]
    on_stop: Literal["read-only", "raise"]
    winddown: bool | Callable[[Run], Source]
    revision: str | Callable[[], str]
    owner: str | Callable[[], str]
    name: str
    handoff: StrPath | None
    strict: bool
    on_end: Callable[[Run], object] | None


@dataclass(frozen=True)
class Options:
    path: str
    actions: Mapping[str, Does] = field(default_factory=dict)
    on_stop: Literal["read-only", "raise"] = "read-only"
    winddown: bool | Callable[[Run], Source] = True
    revision: str | Callable[[], str] = ""
    owner: str | Callable[[], str] = ""
    name: str = "agent"
    handoff: StrPath | None = None
    strict: bool = False
    on_end: Callable[[Run], object] | None = None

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


class Adapter:
    """Holds options only, so that one adapter serves any number of runs at once."""

    def __init__(self, path: StrPath = ".", **options: Unpack[Keywords]) -> None:
        self.options = Options(os.path.abspath(path), **options)

    def adopt(self, conversation: str) -> None:
        """Vouch that a conversation begun elsewhere is this project's and the current owner's."""
        store = Project(self.options.path).store
        Conversations(store, self.options.current_owner()).claim([conversation])
