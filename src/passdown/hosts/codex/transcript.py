"""A row of Codex's transcript."""

from __future__ import annotations

from passdown.hosts.events import text_at
from passdown.hosts.transcript import Fact, joined_text
from passdown.hosts.values import at, number_at, table_at, total


def tokens_of(usage: object) -> int:
    """Its `input_tokens` include the cached ones."""
    return total(usage, "input_tokens", "output_tokens")


def read(row: object) -> Fact | None:
    payload = at(row, "payload")
    if text_at(row, "type") == "token_usage_record":
        usage = at(payload, "usage")
        return Fact(tokens=tokens_of(usage), context=total(usage, "input_tokens"))
    if limits := table_at(payload, "rate_limits"):
        return Fact(limit_used=_fullest(limits))
    if text_at(payload, "type") == "task_started":
        # The first row's `source` would not show that the session was resumed in the other way.
        trigger = text_at(payload, "turn_attribution", "turn_trigger")
        return Fact(turn_failed=False, headless=trigger == "exec")
    if text_at(payload, "type") == "task_complete":
        return Fact(turn_failed=bool(at(payload, "error")))
    item = at(payload, "item")
    if text_at(item, "type") == "AgentMessage":
        return Fact(text=joined_text(at(item, "content")))
    if text_at(item, "type") == "CommandExecution":
        return _command(item)
    if folder := text_at(payload, "cwd"):
        return Fact(folder=folder)
    return None


def _fullest(limits: object) -> float | None:
    """It has a short window and a long one, and whichever fills first ends the session."""
    windows = [table_at(limits, name) for name in ("primary", "secondary")]
    used = [min(number_at(window, "used_percent"), 100) for window in windows if window]
    return max(used, default=None)


def _command(item: object) -> Fact | None:
    """Its hooks are told no exit code, so only the transcript shows a failure."""
    command = at(item, "command")
    if isinstance(command, list) and command:
        command = command[-1]  # after the shell and its flag
    code = at(item, "exit_code")
    if not isinstance(command, str):
        return None
    return Fact(command=command, failure=f"exit {code}" if code else "")
