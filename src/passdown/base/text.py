"""Small helpers for text that people and agents wrote."""

from __future__ import annotations

import re
import time
from collections.abc import Sequence
from datetime import UTC, datetime

_CJK = "\u3040-\u30ff\u3400-\u9fff"
# Control characters, lone surrogates and the marks that reverse reading order.
_UNPRINTABLE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


def printable(text: str) -> str:
    """Spell out whatever a terminal would act on rather than show."""
    if text.isprintable():
        return text
    return re.sub(_UNPRINTABLE, lambda m: ascii(m[0])[1:-1], text.replace("\r\n", "\n"))


def without_colour(text: str) -> str:
    return re.sub(r"\x1b\[[0-9;]*m", "", text)


def without_paste_marks(text: str) -> str:
    """Undo what hides Markdown's structure in pasted text: colour codes and no-break spaces."""
    return without_colour(text).replace("\xa0", " ")


def one_line(text: str, limit: int = 200) -> str:
    line = printable(" ".join(text.split()))
    return line if len(line) <= limit else line[: limit - 1] + "…"


def word_count(text: str) -> int:
    """Chinese and Japanese have no spaces; two characters count as a word."""
    rest, characters = re.subn(f"[{_CJK}]", " ", text)
    return sum(any(c.isalnum() for c in word) for word in rest.split()) + characters // 2


def plural(count: int, noun: str, many: str = "") -> str:
    return f"{count:,} {noun if count == 1 else many or noun + 's'}"


def listing(names: Sequence[str], limit: int = 8) -> str:
    """Names joined by commas, saying how many were left off."""
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more


def suggestion(word: str, options: Sequence[str]) -> str:
    """A sentence that offers the closest option, or else all of them."""
    from difflib import get_close_matches

    close = get_close_matches(word.lower(), options, n=1)
    return f"Did you mean `{close[0]}`?" if close else f"Choose from: {listing(options, 14)}."


def timestamp(seconds: float) -> str:
    """In UTC, to the millisecond, in a form that sorts."""
    moment = datetime.fromtimestamp(seconds, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def now() -> str:
    return timestamp(time.time())


def seconds_of(stamp: str) -> float:
    """0 for what is no time."""
    try:
        return datetime.fromisoformat(stamp).timestamp()
    except (ValueError, OverflowError, OSError):
        return 0


def age_of(stamp: str) -> str:
    """As "2 days"."""
    seconds = time.time() - seconds_of(stamp)
    for unit, length in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if seconds >= length:
            return plural(int(seconds // length), unit)
    return "under a minute"


def shortened(text: str, limit: int) -> str:
    """At most `limit` bytes, from both ends: a request or a message often ends in its point."""
    data = text.encode(errors="replace")
    if len(data) <= limit:
        return text
    mark = " […] "
    room = max(0, limit - len(mark.encode()))
    head = data[: room - room // 3].decode(errors="ignore")
    tail = data[len(data) - room // 3 :].decode(errors="ignore")
    return head + mark + tail
