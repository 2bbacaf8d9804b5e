"""A row of pi's transcript."""

from __future__ import annotations

from passdown.hosts.events import text_at
from passdown.hosts.transcript import Fact, joined_text
from passdown.hosts.values import at, total

# It leaves the cached tokens out of `input`.
_INPUT = ("input", "cacheRead", "cacheWrite")


def tokens_of(usage: object) -> int:
    return total(usage, *_INPUT, "output")


def read(row: object) -> Fact | None:
    if text_at(row, "type") == "session":
        return Fact(folder=text_at(row, "cwd"))
    if text_at(row, "type") != "message":
        return None
    message = at(row, "message")
    if text_at(message, "role") == "user":  # what an extension adds is a `custom_message`
        return Fact(turn_failed=False)
    if text_at(message, "role") != "assistant":
        return None
    if text_at(message, "stopReason") == "error":
        return Fact(turn_failed=True)
    return Fact(
        text=joined_text(at(message, "content")),
        answer=text_at(row, "id"),
        tokens=tokens_of(at(message, "usage")),
        context=total(at(message, "usage"), *_INPUT),
        turn_failed=False,
    )
