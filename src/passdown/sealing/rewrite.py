"""What one wind-down changed in the handoff's words, small enough for the log."""

from __future__ import annotations

from msgspec import Struct

from passdown.base.redact import scrub
from passdown.base.text import one_line

_LINES_KEPT = 12


class Rewrite(Struct, frozen=True, omit_defaults=True):
    added: list[str] = []  # the first few
    removed: list[str] = []
    added_count: int = 0
    removed_count: int = 0


def _lines(prose: str) -> dict[str, None]:
    lines = (" ".join(line.split()) for line in scrub(prose).split("\n"))
    return dict.fromkeys(line.removeprefix("- ") for line in lines if line and line[0] != "#")


def rewrite_of(before: str, after: str) -> Rewrite:
    """Headings, spacing and the order of lines count for nothing."""
    old, new = _lines(before), _lines(after)
    added = [line for line in new if line not in old]
    removed = [line for line in old if line not in new]
    return Rewrite(
        [one_line(line) for line in added[:_LINES_KEPT]],
        [one_line(line) for line in removed[:_LINES_KEPT]],
        len(added),
        len(removed),
    )
