"""A row of Qwen Code's transcript."""

from __future__ import annotations

from passdown.hosts.events import text_at
from passdown.hosts.transcript import Fact, joined_text
from passdown.hosts.values import at, list_at, total


def read(row: object) -> Fact | None:
    folder = text_at(row, "cwd")
    if text_at(row, "systemPayload", "uiEvent", "event.name") == "qwen-code.api_error":
        prompt = text_at(row, "systemPayload", "uiEvent", "prompt_id")
        is_the_turns = prompt.startswith(text_at(row, "sessionId") + "##")  # not a side request's
        return Fact(folder=folder, turn_failed=True if is_the_turns else None)
    parts = list_at(row, "message", "parts")
    if not parts:
        return None
    if text_at(row, "type") != "assistant":
        return Fact(folder=folder, turn_failed=False)
    usage = at(row, "usageMetadata")
    return Fact(
        text=joined_text([part for part in parts if not at(part, "thought")]),
        answer=text_at(row, "uuid"),
        tokens=total(usage, "totalTokenCount"),
        context=total(usage, "promptTokenCount"),  # which includes the cached ones
        turn_failed=False,
        folder=folder,
    )
