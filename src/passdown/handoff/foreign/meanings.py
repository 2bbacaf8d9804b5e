"""What someone else's heading, label, tag or key means, and the dates in it."""

from __future__ import annotations

import re
import unicodedata
from functools import cache, lru_cache

from passdown.handoff.foreign import phrases

_LONGEST = 120  # anything longer is a sentence
# When one heading names two things, the first of these wins: it is the one not to lose.
_ORDER = (
    *("next", "backlog", "constraints", "failed", "unresolved", "risks", "decisions"),
    *("goal", "status", "happened", "artifacts"),
)
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH_NAME = rf"({'|'.join(MONTHS)})[a-z]{{0,6}}\.?"
_DAY = r"(\d\d?)(?:st|nd|rd|th)?"
_YEAR_FIRST = r"(?<!\d)(20\d\d)[-/._年년]? ?(\d\d?)[-/._月월] ?(\d\d?)(?!\d)"
_DIGITS_ALONE = r"(?<!\d)(20\d\d)([01]\d)([0-3]\d)(?!\d)"
_YEAR_LAST = r"(?<!\d)(\d\d?)([./])(\d\d?)\2(20\d\d)"


def words_of(text: str) -> list[str]:
    """Without case, accents, numbers, emoji or punctuation. `nextSteps` is two words."""
    text = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", text).lower()
    if not text.isascii():
        bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
        text = unicodedata.normalize("NFC", bare)
    return re.findall(r"[^\W\d_]+", text.replace("to do", "todo").replace("to-do", "todo"))


def _spelt(text: str) -> str:
    return " ".join(words_of(text))


@cache
def _fillers() -> frozenset[str]:
    return frozenset(words_of(phrases.FILLERS))


def _key(words: list[str]) -> str:
    kept = (word for word in words if word not in _fillers())
    return " ".join(re.sub("ies$", "y", word).removesuffix("s") for word in kept)


@cache
def _whole() -> dict[str, str]:
    table = {
        _key(words_of(phrase)): meaning
        for meaning, listed in phrases.WHOLE.items()
        for phrase in listed.split(",")
    }
    return table | {"next todo": "next", "what todo next": "next", "": ""}


@cache
def _listed(listed: str) -> list[str]:
    return [_spelt(phrase) for phrase in listed.split(",")]


def _is_spaceless(text: str) -> bool:
    return bool(text) and max(text) >= "\u3040"


def _within(words: list[str]) -> str:
    spaced, joined = f" {' '.join(words)} ", "".join(words)
    short = len(joined) <= 14
    for meaning, listed in phrases.WITHIN.items():
        for phrase in _listed(listed):
            if _is_spaceless(phrase):
                if short and phrase in joined:
                    return meaning
            elif f" {phrase} " in spaced:
                return meaning
    return ""


def _ending(words: list[str]) -> str:
    tails = {" ".join(words[-1:]), " ".join(words[-2:])} if len(words) <= 4 else set()
    found = (m for m, listed in phrases.ENDINGS.items() if tails.intersection(_listed(listed)))
    return next(found, "")


def _next_something(words: list[str]) -> str:
    key = _key(words).split()
    marked = len(key) <= 4 and any(_key([word]) in key[:-1] for word in _listed(phrases.NEXT_WORDS))
    return "backlog" if marked and not set(words) & set(_listed(phrases.NEXT_JS)) else ""


def _part(text: str, loose: bool) -> str:
    words = words_of(text)
    if meaning := _whole().get(_key(words), ""):
        return meaning
    if loose:
        return _within(words) or _ending(words) or _next_something(words)
    return _within(words) if _is_spaceless("".join(words)) and len(text) <= 10 else ""


@lru_cache(maxsize=4096)
def meaning_of(title: str, *, loose: bool = True) -> str:
    """A key of `phrases.WHOLE`, or blank. A label is not `loose`: prose has colons too."""
    if len(title) > _LONGEST:
        title = title[:_LONGEST].rpartition(":")[0]
    title = re.sub(r"^\W{0,4}(?:[一二三四五六七八九十\d]{1,3}、|[A-Z]\. |[IVX]{1,4}\. )", "", title)
    if re.search(r"(?i)\((resolved|fixed|done)\)", title):
        return "happened"
    for number, clause in enumerate(re.split(r"[:：(（—–]|\s-+\s", title)):
        parts = re.split(r"(?i)[/&,+|、・与和]|\s(?:and|y|e|et|und|и|및)\s", clause)
        found = {_part(part, loose and len(parts) < 5) for part in parts}
        if not loose and "" in found:
            return ""
        if number:  # "Phase 2: done" and "Fix: a bug" are about something else
            found &= {*_ORDER} if _is_spaceless(_spelt(title)) else {"next"}
        elif re.search(r"(?i)\b(phase|stage|task|issue|bug|question)\W{0,3}\d", clause):
            found &= {"next"}
        if meaning := next((meaning for meaning in _ORDER if meaning in found), ""):
            return meaning
    return ""


def means_none(text: str) -> bool:
    return len(text) < 40 and not re.search(r"\d", text) and _spelt(text) in _listed(phrases.NONE)


def date_in(text: str) -> tuple[int, ...]:
    """Year, month, day, hour and minute; empty if there is none, or 01/02 could be either."""
    text = text[:200].lower()
    if found := re.search(_YEAR_FIRST, text) or re.search(_DIGITS_ALONE, text):
        year, month, day = map(int, found.groups())
    elif found := re.search(_YEAR_LAST, text):
        day, month, year = int(found[1]), int(found[3]), int(found[4])
        if found[2] == "/" and max(day, month) <= 12:
            return ()
        if month > 12:
            day, month = month, day
    elif found := re.search(rf"(?<!\d){_DAY} {_MONTH_NAME},? (20\d\d)", text):
        day, month, year = int(found[1]), MONTHS.index(found[2]) + 1, int(found[3])
    elif found := re.search(rf"\b{_MONTH_NAME} {_DAY},? (20\d\d)", text):
        day, month, year = int(found[2]), MONTHS.index(found[1]) + 1, int(found[3])
    else:
        return ()
    return (year, month, day, *_time_after_date(text[found.end() :]))


def _time_after_date(rest: str) -> tuple[int, ...]:
    """Hour and minute; empty if there is none."""
    time = re.match(r"\D{1,4}(\d\d?)[:-]?(\d\d)(?:[:-]\d\d)?(?!\d) ?([ap]m)?", rest)
    if time is None:
        return ()
    hour = int(time[1])
    if time[3] == "am":
        hour %= 12
    elif time[3] == "pm":
        hour = hour % 12 + 12
    return hour, int(time[2])


def session_number(title: str) -> int | None:
    word = "session|sesi[oó]n|sess[aã]o|sessione|sitzung|сессия|iteration|day|会话|セッション|세션"
    found = re.match(rf"(?i)\W{{0,9}}(?:\w+ )?(?:{word})\W{{0,3}}(\d{{1,4}})(?![\d/.-]\d)", title)
    return int(found[1]) if found else None
