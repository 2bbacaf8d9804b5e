"""What a session must be told about a handoff that was not written our way."""

from __future__ import annotations

import re

from passdown.base.text import listing, one_line, plural
from passdown.contract.fields import texts
from passdown.handoff.document import Handoff
from passdown.handoff.foreign.phrases import FORBIDDING


def _titles(titles: list[str], limit: int) -> str:
    return listing([f'"{one_line(title, 50)}"' for title in titles], limit)


def without_next_step(handoff: Handoff | None, *, has_goal: bool) -> list[str]:
    if handoff is None or handoff.is_json or texts(handoff.contract.next):
        return []
    reading = handoff.reading
    titles = list(dict.fromkeys(s.title for s in reading.sections if s.title and s.blocks))
    why = " (its template is not filled in)" if reading.unfilled else ""
    where = f" See its sections: {_titles(titles, 12)}." if titles else ""
    advice = "Work from the goal." if has_goal else "Read it, and ask what comes next."
    return [f"{handoff.name} states no next step{why}. {advice}{where}"]


def unplaced_openings(handoff: Handoff | None) -> list[str]:
    """With no next step stated, what comes next is most likely in a section that we do not know."""
    if handoff is None or handoff.is_json or texts(handoff.contract.next):
        return []
    unplaced = [s for s in handoff.reading.sections if s.concept is None and s.title and s.blocks]
    return [f"{one_line(s.title, 80)}: {one_line(s.body[:2000], 550)}" for s in unplaced]


def unplaced_warnings(handoff: Handoff | None, cut: int) -> list[str]:
    """People put rules under "Notes" too. A guess is briefed, and never enters the register."""
    found = []
    for section in handoff.reading.sections if handoff else ():
        prose = section._replace(blocks=[b for b in section.blocks if b.kind != "code"])
        if section.concept is None:
            unbriefed = prose.items
        else:  # the briefing cuts a long note
            unbriefed = [i for i in prose.items if section.concept == "happened" and len(i) > cut]
        found += [
            f"{one_line(section.title, 50)}: {one_line(item, 500)}".removeprefix(": ")
            for item in map(_forbidding_part, unbriefed[:500])
            if item
        ]
    return found


def _forbidding_part(item: str) -> str:
    """The sentences that forbid, each after the one before it, which may say what "it" is."""
    sentences = re.split(r"(?<=[.!])\s+|(?<=。)", item[:5000])
    forbid = [n for n, s in enumerate(sentences) if re.search(FORBIDDING, s.lstrip("*_ "), re.I)]
    return " ".join(s for n, s in enumerate(sentences) if n in forbid or n + 1 in forbid)


def not_briefed(handoff: Handoff | None) -> list[str]:
    if handoff is None:
        return []
    reading, lines = handoff.reading, []
    if reading.older:
        older = plural(reading.older, "older entry", "older entries")
        lines.append(f'{older} of the log; this briefing is of "{one_line(reading.entry, 80)}"')
    if reading.unplaced:
        lines.append(f"Sections: {_titles(reading.unplaced, 14)}")
    if sum(len(s.body) for s in reading.sections if s.concept is None and not s.title) > 200:
        lines.append("Text that stands under no heading")
    return lines
