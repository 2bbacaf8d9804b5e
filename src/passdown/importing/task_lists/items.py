"""A task list of any format, reduced to what they all share."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

# Shelved: the list has cancelled, deferred or blocked it, so no run should pick it up.
State: TypeAlias = Literal["open", "finished", "shelved"]


@dataclass
class Item:
    title: str
    id: str = ""  # as the list spells it; blank if it has none
    state: State = "open"
    details: str = ""
    after: list[str] = field(default_factory=list)
    context: str = ""  # tells apart rows that have the same title and no id
    parent: str = ""  # the id of the row that it is a part of
    is_epic: bool = False  # it only groups other rows


@dataclass
class TaskList:
    format: str
    items: list[Item] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # each says where, and why
    notes: list[str] = field(default_factory=list)
    tag: str = ""
