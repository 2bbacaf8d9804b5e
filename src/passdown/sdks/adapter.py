"""What every adapter shares: the keywords that it takes, the briefing's place, and `adopt`."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import Literal, TypedDict, Unpack

from passdown.project import Project, StrPath
from passdown.sdks.actions import Does
from passdown.sdks.conversations import Conversations
from passdown.sdks.options import Options
from passdown.sdks.run import Run
from passdown.sealing.draft import Source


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


def with_briefing(instructions: str | None, briefing: str) -> str:
    """The application's own instructions come first."""
    return f"{instructions}\n\n{briefing}" if instructions else briefing


class Adapter:
    """Holds options only, so that one adapter serves any number of runs at once."""

    def __init__(self, path: StrPath = ".", **options: Unpack[Keywords]) -> None:
        self.options: Options[Run] = Options(os.path.abspath(path), **options)

    def adopt(self, conversation: str) -> None:
        """Vouch that a conversation begun elsewhere is this project's and the current owner's."""
        store = Project(self.options.path).store
        Conversations(store, self.options.current_owner()).claim([conversation])
