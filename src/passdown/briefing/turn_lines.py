"""A turn of the trail, as a briefing tells it."""

from __future__ import annotations

from passdown.base.text import shortened
from passdown.briefing.room import bullet
from passdown.records.trail import REQUEST_BYTES, Turn

SHORT_MESSAGE = 160


def told_size(turns: list[Turn]) -> int:
    """The bytes that these take in a briefing, with the agent's messages shortened."""
    lines = [request_line(turn.request, REQUEST_BYTES) for turn in turns if turn.request]
    lines += [answer_line(turn, SHORT_MESSAGE) for turn in turns if turn.answer]
    return sum(len(line.encode()) + 1 for line in lines)


def request_line(request: str, limit: int) -> str:
    return bullet(f'The person asked: "{shortened(request, limit)}"', 2 * REQUEST_BYTES)


def answer_line(turn: Turn, limit: int) -> str:
    lead = "The agent said" if turn.finished else "Its last words"
    return bullet(f'{lead}: "{shortened(" ".join(turn.answer.split()), limit)}"', 2 * limit)
