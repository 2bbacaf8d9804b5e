"""A row of Qwen Code's transcript."""

from __future__ import annotations

from passdown.hosts.events import text_at
from passdown.hosts.transcript import Fact, joined_text
from passdown.hosts.values import at, list_at, total


def read(row: object) -> Fact | None:
    parts = list_at(row, "message", "parts")
    if not parts or text_at(row, "type") != "assistant":
        return None
    usage = at(row, "usageMetadata")
    return Fact(
        text=joined_text([part for part in parts if not at(part, "thought")]),
        answer=text_at(row, "uuid"),
        tokens=total(usage, "totalTokenCount"),
        context=total(usage, "promptTokenCount"),  # which includes the cached ones
        folder=text_at(row, "cwd"),
    )
