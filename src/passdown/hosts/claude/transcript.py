"""A row of Claude Code's transcript."""

from __future__ import annotations

from passdown.hosts.events import text_at
from passdown.hosts.transcript import Fact, joined_text
from passdown.hosts.values import at, total

# It leaves the cached tokens out of `input_tokens`.
_INPUT = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


def tokens_of(usage: object) -> int:
    return total(usage, *_INPUT, "output_tokens")


def read(row: object) -> Fact | None:
    folder = text_at(row, "cwd")
    if at(row, "isApiErrorMessage"):
        return Fact(folder=folder, turn_failed=not at(row, "isSidechain"))
    if folder and text_at(row, "origin", "kind") == "human":
        return Fact(folder=folder, turn_failed=False)
    if text_at(row, "type") != "assistant":
        return Fact(folder=folder) if folder else None
    usage = at(row, "message", "usage")
    return Fact(
        text=joined_text(at(row, "message", "content")),
        answer=text_at(row, "message", "id"),
        tokens=tokens_of(usage),
        context=0 if at(row, "isSidechain") else total(usage, *_INPUT),  # a subagent has its own
        turn_failed=False,
        folder=folder,
    )
