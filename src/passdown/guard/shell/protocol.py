"""What the rules for words and programs may ask of the walk that calls them.

Import it only under TYPE_CHECKING: it needs `typing`, which the pre-tool hook must not load.
"""

from __future__ import annotations

from typing import Protocol

from tree_sitter import Node

from passdown.guard.effects import Effects


class Shell(Protocol):
    effects: Effects
    root: str
    cwd: str
    variables: dict[str, str]
    stdin: str | None
    piped: str

    def __enter__(self) -> None: ...
    def __exit__(self, *_: object) -> None: ...
    def spend(self, steps: int) -> None: ...
    def doubt(self, why: str) -> None: ...
    def read(self, text: str) -> None: ...
    def read_apart(self, text: str, cwd: str, args: list[str]) -> None: ...
    def descend(self, node: Node) -> None: ...
    def printed_since(self, first: int) -> str: ...
