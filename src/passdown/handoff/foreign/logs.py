"""Find the entries of an appended log, and the newest of them.

That is found by date, then session number, then the log's direction; else it is the last. A date
such as 01/02/2026 is not guessed at.
"""

from __future__ import annotations

import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from passdown.handoff.foreign.meanings import MONTHS, date_in, meaning_of, session_number
from passdown.handoff.sections import Section
from passdown.handoff.vocabulary import folded

_ACCOUNT = ("status", "happened")
_PER_ENTRY = (*_ACCOUNT, "next")
_MONTH = f"(?:{'|'.join(MONTHS)})[a-z]{{0,6}}"
_ENTRY_HEADING = (
    r"(?i)\d\d?/\d\d?/\d\d"
    r"|^\W{0,9}(previous|earlier|prior|latest|last|current) session\b\W{0,9}$"
    r"|^\W{0,9}(session|update|addendum)\W{0,3}(:|$)"
)
_DATE_FIRST = r"(?i)[\[*]{0,2}(?:(?:date|session|update)\W{1,4})?\d{1,4}[-/.年]"
_NUMBER_FIRST = r"[\[*]{0,2}\w+ ?#?\d+ ?(\W|$)"


class Log(NamedTuple):
    """Each entry is the indices of its sections. A section in none of them is a standing one."""

    newest: list[int]
    older: list[list[int]]


def _parents(sections: list[Section]) -> list[int]:
    parents: list[int] = []
    above: list[int] = []
    for index, section in enumerate(sections):
        while above and sections[above[-1]].level >= section.level:
            above.pop()
        parents.append(above[-1] if above else 0)
        above.append(index)
    return parents


def opens_entry(text: str, *, is_heading: bool = True) -> bool:
    """Whether it opens one entry of a log: a date, a numbered session, an update."""
    numbered = session_number(text) is not None
    if is_heading:
        return numbered or bool(date_in(text) or re.search(_ENTRY_HEADING, text))
    # Prose mentions dates and sessions too, so a plain line has to start with one.
    if re.match(_DATE_FIRST, text) and date_in(text[:40]):
        return True
    return numbered and len(text) < 100 and re.match(_NUMBER_FIRST, text) is not None


def _is_dated_topic(title: str) -> bool:
    words = re.match(r"\W{0,9}([^\W\d]{2}\D*)", title)
    entry = rf"(?i)\W*(\w+ )?(session|update|addendum|log|entry|day|iteration|date|{_MONTH})\b"
    return words is not None and session_number(title) is None and not re.match(entry, words[1])


def _headed_entries(sections: list[Section], parents: list[int]) -> list[int]:
    """Headings that are dates or numbered sessions; a dated decision or plan is no entry."""
    found = []
    for index, section in enumerate(sections):
        if section.inherited or not opens_entry(section.title):
            continue
        above = sections[parents[index]].title if parents[index] > 1 else ""
        if all(meaning_of(title) in ("", *_ACCOUNT) for title in (section.title, above)):
            found.append(index)
    levels = Counter(sections[index].level for index in found)
    level = min((level for level, count in levels.items() if count > 1), default=0)
    found = [index for index in found if sections[index].level == level]
    # As one of two, or beside the one status or next step, "Release 2026-03-01" is only a topic.
    topics = all(_is_dated_topic(sections[index].title) for index in found)
    beside = Counter(meaning_of(s.title) for s in sections if s.level == level)
    few = len(found) == 2 or 1 in (beside["next"], beside["status"])
    return [] if topics and few else found


def _repeated_entries(sections: list[Section], parents: list[int]) -> list[int]:
    """With no dates, a log shows in its next steps coming round again."""
    all_steps = [index for index, s in enumerate(sections) if meaning_of(s.title) == "next"]
    titles = Counter(folded(sections[index].title) for index in all_steps)
    steps = [index for index in all_steps if titles[folded(sections[index].title)] > 1]
    if len(steps) < 2:
        return []
    owners = list(dict.fromkeys(parents[index] for index in steps))
    if len(owners) == len(steps):
        told = {parents[n] for n, s in enumerate(sections) if meaning_of(s.title) in _ACCOUNT}
        alike = len({folded(sections[index].title) for index in owners}) == 1
        if not alike and not told.issuperset(owners):
            return []
        # An entry may word its next step differently, as a first one often does.
        others = told & {parents[index] for index in all_steps}
        level = sections[owners[0]].level
        return sorted({*owners, *(index for index in others if sections[index].level == level)})
    counts = Counter(folded(section.title) for section in sections)
    first = next(
        folded(s.title) for s in sections if counts[folded(s.title)] > 1 and meaning_of(s.title)
    )
    return [index for index, s in enumerate(sections) if folded(s.title) == first]


def _reporting_entries(sections: list[Section]) -> list[int]:
    """Or in most of its sections opening alike, with a label such as "Implemented:"."""
    labels = [s.blocks[0].source[:40].partition(":")[0] if s.blocks else "" for s in sections]
    label, count = Counter(labels).most_common(1)[0]
    if count < max(5, len(sections) / 2) or meaning_of(label, loose=False) != "happened":
        return []
    return [index for index, found in enumerate(labels) if found == label]


def _spans(sections: list[Section], starts: list[int]) -> list[list[int]]:
    counts = Counter(folded(section.title) for section in sections)
    spans = []
    for start, end in pairwise([*starts, len(sections)]):
        span = [start]
        level = sections[start].level
        inside = True
        for index in range(start + 1, end):
            section = sections[index]
            if section.level <= level:  # in a flat log, an entry's parts are its siblings
                between = end < len(sections) and meaning_of(section.title) in _PER_ENTRY
                inside = between or counts[folded(section.title)] > 1
            if inside:
                span.append(index)
        spans.append(span)
    return spans


def _date(section: Section) -> tuple[int, ...]:
    first = section.blocks[0].source[:80] if section.blocks else ""
    labelled = re.match(r"(?i)\W{0,6}((last )?updated|date|fecha|data|datum|дата|日期|\d)", first)
    return date_in(section.title) or (date_in(first) if labelled else ())


def _sort_keys(heads: list[Section]) -> list[tuple[int, ...]]:
    """For each entry, what tells its age; empty if nothing does."""
    dates = [_date(head) for head in heads]
    if any(len(date) == 3 for date in dates):  # times count only if every date has one
        dates = [date[:3] for date in dates]
    numbers = [session_number(head.title) for head in heads]
    counted: list[tuple[int, ...]] = [() if number is None else (number,) for number in numbers]
    if all(counted) and all(dates):
        return [date + number for date, number in zip(dates, counted, strict=True)]
    if all(counted) or not any(dates):
        return counted
    return dates


def _newest(heads: list[Section]) -> int:
    """By date, then number. The way that the log runs settles ties, and entries with neither."""
    for index, head in enumerate(heads):
        if re.search(r"(?i)\((latest|current)\)|^\W{0,9}(latest|current) session", head.title):
            return index
    keys = _sort_keys(heads)
    trend = sum((a < b) - (a > b) for a, b in pairwise(filter(None, keys)))
    if not trend and re.search(r"(?i)previous|earlier|prior|last session", heads[-1].title):
        trend = -1
    order = list(range(len(heads)))
    if trend >= 0:  # the log grows downwards
        order.reverse()
    return max(order, key=keys.__getitem__) if keys[order[0]] else order[0]


def find_log(sections: list[Section]) -> Log | None:
    if not sections:
        return None
    parents = _parents(sections)
    starts = (
        _headed_entries(sections, parents)
        or _repeated_entries(sections, parents)
        or _reporting_entries(sections)
    )
    if len(starts) < 2:
        return None
    spans = _spans(sections, starts)
    newest = spans.pop(_newest([sections[index] for index in starts]))
    return Log(newest, spans)
