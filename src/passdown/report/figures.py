"""Counts, costs, times and entries, spelt the same in every command and page."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, get_args

from msgspec.structs import asdict

from passdown.base.text import plural
from passdown.tasks.task import Status, Task

if TYPE_CHECKING:
    from passdown.agents.protocol import Usage
    from passdown.contract.entries import Entry

NOT_REPORTED = "-"
RESULT_COLOURS = {"passed": "green", "failed": "red", "timed out": "red", "violation": "red"}


def duration(seconds: float) -> str:
    if seconds < 59.95:
        return f"{seconds:.1f}s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes < 60:
        return f"{minutes}m{rest:02}s"
    return f"{minutes // 60}h{minutes % 60:02}m"


def to_the_minute(time: str) -> str:
    return time[:16].replace("T", " ")


def dollars(cost: float) -> str:
    if not cost:
        return NOT_REPORTED
    places = 2 if cost >= 0.1 else 4
    return f"${cost:,.{places}f}"


def count(number: int) -> str:
    return f"{number:,}" if number else NOT_REPORTED


def spending(usage: Usage, seconds: float | None = None) -> str:
    """An agent that reports no tokens or cost was not free, so neither is shown as zero."""
    parts = [plural(usage.turns, "turn")]
    if usage.tokens:
        parts.append(plural(usage.tokens, "token"))
    if usage.cost:
        parts.append(dollars(usage.cost))
    if seconds is not None:
        parts.append(duration(seconds))
    return ", ".join(parts)


def by_status(tasks: Iterable[Task]) -> dict[str, int]:
    counts = Counter(task.status for task in tasks)
    return {status: counts[status] for status in reversed(get_args(Status)) if counts[status]}


def tally(tasks: Iterable[Task]) -> str:
    return ", ".join(f"{number:,} {status}" for status, number in by_status(tasks).items())


def entry_json(entry: Entry) -> dict[str, Any]:
    return {"id": entry.id, **asdict(entry)}
