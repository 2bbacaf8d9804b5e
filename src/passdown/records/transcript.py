"""What a session's transcript says: its last words, failed commands and tokens, and its folder."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

from passdown.base.sizes import MEGABYTE
from passdown.hosts.table import HOSTS
from passdown.hosts.transcript import Fact, JsonLines
from passdown.hosts.values import storable

_WINDOW = 2 * MEGABYTE  # of a long transcript, only this much of one end is read


class Salvage(NamedTuple):
    last_message: str
    commands: dict[str, str]  # how each last failed; blank if it then passed


@cache
def _readers() -> list[Callable[[Any], Fact | None]]:
    """The table's first host comes last, since it takes any row that names a folder."""
    hosts = reversed(HOSTS.values())
    return [host.load("transcript").read for host in hosts if host.has_transcript]


def facts(lines: JsonLines, holding: bytes = b"") -> Iterator[Fact]:
    """Every host is asked, since a run's record does not say which one its command started."""
    for row in lines.rows(holding):
        for read in _readers():
            if fact := read(row):
                yield fact
                break


def _last_facts(path: str, offset: int = 0) -> Iterator[Fact]:
    try:
        start = max(offset, os.path.getsize(path) - _WINDOW)
    except (OSError, ValueError):
        return
    yield from facts(JsonLines(path, start))


def is_headless(path: str) -> bool:
    """Whether its newest turn is known to be a headless run's."""
    known = [fact.headless for fact in _last_facts(path) if fact.headless is not None]
    return bool(known) and known[-1]


def ended_in_error(path: str) -> bool:
    """Whether its last turn met a usage limit or the like. No hook of ours is told of that."""
    known = [fact.turn_failed for fact in _last_facts(path) if fact.turn_failed is not None]
    return bool(known) and known[-1]


def salvage(path: str, offset: int = 0) -> Salvage:
    """What the transcript says from a byte offset on."""
    last = ""
    commands: dict[str, str] = {}
    for fact in _last_facts(path, offset):
        last = fact.text.strip() or last
        if fact.command:
            commands[storable(fact.command)] = fact.failure
    return Salvage(storable(last), commands)


def opening_of(path: str) -> Fact:
    """The first row that says where the session began."""
    lines = JsonLines(path)
    for fact in facts(lines):
        if fact.folder or lines.offset > _WINDOW:
            return fact
    return Fact()


def count_on(path: str, so_far: Mapping[str, Any]) -> dict[str, Any]:
    """Go on from the fields of a `TokenCount`, so that a long transcript is read once."""
    count = dict(so_far)
    lines = JsonLines(path, count["offset"])
    for fact in facts(lines, holding=b"oken"):  # "token" or "Token"
        if fact.tokens:
            _count_answer(count, fact)
        if fact.limit_used is not None:
            count["limit_used"] = fact.limit_used
    count["offset"] = lines.offset
    return count


def _count_answer(count: dict[str, Any], fact: Fact) -> None:
    answer = storable(fact.answer[:200])
    last_answer, last_tokens = count["last"]
    if answer and answer == last_answer:
        # An answer is written again for each of its blocks, and when it is updated.
        count["tokens"] -= last_tokens
    else:
        count["turns"] += 1
    count["tokens"] += fact.tokens
    count["last"] = (answer, fact.tokens)
    count["context"] = fact.context or count["context"]
    count["first_context"] = count["first_context"] or fact.context
