"""A row of Gemini CLI's transcript."""

from __future__ import annotations

from passdown.hosts.events import text_at
from passdown.hosts.transcript import Fact, joined_text
from passdown.hosts.values import at, total


def read(row: object) -> Fact | None:
    if text_at(row, "type") != "gemini":
        return None
    return Fact(
        text=joined_text(at(row, "content")),
        answer=text_at(row, "id"),
        tokens=total(at(row, "tokens"), "total"),
        context=total(at(row, "tokens"), "input"),  # which includes the cached ones
    )
