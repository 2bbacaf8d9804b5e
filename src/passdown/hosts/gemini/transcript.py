"""A row of Gemini CLI's transcript."""

from __future__ import annotations

from passdown.base.sizes import MEGABYTE
from passdown.hosts.events import text_at
from passdown.hosts.transcript import Fact, JsonLines, joined_text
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


def closing_message(all_said: str, path: str) -> str:
    """A hook is given all that a turn said. The transcript shows where the last part began."""
    try:
        lines = JsonLines.tail(path, MEGABYTE)
    except (OSError, ValueError):
        return all_said
    answers = [fact.text.strip() for row in lines.rows() if (fact := read(row))]
    if answers and answers[-1] and all_said.rstrip().endswith(answers[-1]):
        return answers[-1]
    return all_said
