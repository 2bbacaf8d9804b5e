"""Find secrets in text, and take them out.

A secret is certain when its format or its place leaves no other reading, and doubtful otherwise.
A user's own words lose only the certain ones; what passdown keeps by itself loses both.
"""

from __future__ import annotations

from typing import NamedTuple

from passdown.base.secrets import formats, named, nearby
from passdown.base.secrets.values import Span

MASK = "[redacted]"
_ROUNDS = 4
_SHORTEST_TOKEN = 15


class Secret(NamedTuple):
    """Where a secret is. It never holds the value, so it is safe to show."""

    line: int
    kind: str
    certain: bool


def redact(text: str) -> tuple[str, list[str]]:
    """Replace each certain secret with `[redacted]`. Also returns their kinds, once each."""
    return _masked(text, doubtful=False)


def scrub(text: str) -> str:
    """Replace doubtful secrets too: for text that passdown keeps or shows by itself."""
    return _masked(text, doubtful=True)[0]


def without_tokens(text: str) -> str:
    """Replace only providers' tokens, which is quick and sure enough for all that is printed.

    A slip such as `echo x > $TOKEN` makes one a file's name, and names are shown everywhere.
    """
    if len(text) < _SHORTEST_TOKEN or max(map(len, text.split(" "))) < _SHORTEST_TOKEN:
        return text
    for span in reversed(_joined(list(formats.tokens(text, text.lower())))):
        text = text[: span.start] + MASK + text[span.end :]
    return text


def find_secrets(text: str) -> list[Secret]:
    """Every secret, certain or doubtful, in the order of the text."""
    secrets = []
    line = 1
    counted = 0
    for span in _spans(text, doubtful=True):
        line += text.count("\n", counted, span.start)
        counted = span.start
        secrets.append(Secret(line, span.kind, span.certain))
    return secrets


def _masked(text: str, *, doubtful: bool) -> tuple[str, list[str]]:
    kinds = []
    # A mask can put a word's edge in front of a second secret, so look again.
    for _ in range(_ROUNDS):
        spans = _spans(text, doubtful=doubtful)
        if not spans:
            break
        pieces = []
        copied = 0
        for span in spans:
            pieces += [text[copied : span.start], MASK]
            copied = span.end
            kinds.append(span.kind)
        text = "".join(pieces) + text[copied:]
    return text, list(dict.fromkeys(kinds))


def _spans(text: str, *, doubtful: bool) -> list[Span]:
    """In order, and without overlaps."""
    lowered = text.lower()
    found = [*formats.find(text, lowered), *named.find(text, lowered)]
    spans = _joined([span for span in found if span.certain])
    if not doubtful:
        return spans
    # A doubt about a certain secret adds nothing.
    taken = bytearray(len(text))
    for span in spans:
        taken[span.start : span.end] = b"\1" * (span.end - span.start)
    found += nearby.find(text, lowered)
    doubts = [span for span in found if taken.find(1, span.start, span.end) < 0]
    return sorted(spans + _joined(doubts))


def _joined(spans: list[Span]) -> list[Span]:
    joined: list[Span] = []
    # The sort is stable, so a provider's name wins over a general one.
    for span in sorted(spans, key=lambda span: span.start):
        if joined and span.start < joined[-1].end:
            joined[-1] = joined[-1]._replace(end=max(span.end, joined[-1].end))
        else:
            joined.append(span)
    return joined
