"""A turn of the trail, as a briefing tells it."""

from __future__ import annotations

from passdown.base.text import shortened
from passdown.briefing.room import bullet, size
from passdown.records.words import REQUEST_BYTES

SHORT_MESSAGE = 160


def told_size(request: str = "", answer: str = "", *, finished: bool = True) -> int:
    """The bytes that a turn takes in a briefing, with the agent's message shortened."""
    lines = []
    if request:
        lines.append(request_line(request, REQUEST_BYTES))
    if answer:
        lines.append(answer_line(answer, SHORT_MESSAGE, finished=finished))
    return size(lines)


def request_line(request: str, limit: int) -> str:
    return bullet(f'The person asked: "{shortened(request, limit)}"', 2 * REQUEST_BYTES)


def answer_line(answer: str, limit: int, *, finished: bool) -> str:
    lead = "The agent said" if finished else "Its last words"
    return bullet(f'{lead}: "{shortened(" ".join(answer.split()), limit)}"', 2 * limit)
