"""Cut a handoff that does not fit, by section, keeping the newest and the most binding.

What a section is taken to mean decides only what is cut first. Every line shown is the author's.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from passdown.base.text import listing, one_line
from passdown.briefing.room import Page, size
from passdown.handoff.foreign.logs import find_log
from passdown.handoff.foreign.markup import as_headings
from passdown.handoff.foreign.meanings import meaning_of
from passdown.handoff.foreign.phrases import FORBIDDING
from passdown.handoff.sections import Section, split_sections
from passdown.handoff.vocabulary import folded

_CUT = "[…]"
_NOTICE_ROOM = 480
_STEP, _RULES, _PRESENT, _WARNINGS, _OTHER, _PAST, _OLDER_ENTRY = range(7)
_RANKS = {
    "next": _STEP,
    **dict.fromkeys(("constraints", "permissions"), _RULES),
    **dict.fromkeys(("status", "goal"), _PRESENT),
    **dict.fromkeys(("backlog", "risks", "failed", "unresolved", "decisions"), _WARNINGS),
    **dict.fromkeys(("happened", "artifacts"), _PAST),
}
# What each rank gets, in all and for one section, before any gets more.
_FIRST_SHARES = {
    _STEP: (2400, 1800),
    _RULES: (2000, 1500),
    _PRESENT: (2000, 1400),
    _WARNINGS: (1400, 700),
    _OTHER: (1000, 500),
}


class _Piece(NamedTuple):
    title: str
    start: int  # its first line, from 0
    lines: list[str]
    rank: int
    level: int
    age: int  # how many entries of a log are newer than its own


def _starts(lines: list[str], sections: list[Section]) -> dict[int, int]:
    """The line of each section's heading, however the author marked it."""
    starts = {0: 0}
    words = [folded(line) if len(line) < 400 else "" for line in lines]
    at = 0
    for index, section in enumerate(sections[1:], 1):
        title = folded(section.title)
        found = next((n for n in range(at, len(lines)) if title and words[n] == title), None)
        if found is not None:
            starts[index] = found
            at = found + 1
    return starts


def _entry_ages(sections: list[Section]) -> dict[int, int]:
    log = find_log(sections)
    if log is None:
        return {}
    ages = dict.fromkeys(log.newest, 0)
    by_distance = sorted(log.older, key=lambda entry: abs(entry[0] - log.newest[0]))
    for age, entry in enumerate(by_distance, 1):
        ages |= dict.fromkeys(entry, age)
    return ages


def _ranks(sections: list[Section], ages: dict[int, int]) -> list[int]:
    ranks = []
    parents: list[tuple[int, int]] = []
    step_seen = False
    for index, section in enumerate(sections):
        parents = [parent for parent in parents if parent[0] < section.level]
        above = parents[-1][1] if parents else _OTHER
        own = None if section.inherited else section.concept
        rank = _RANKS.get(own or meaning_of(section.title), above)
        if ages.get(index):
            rank = _WARNINGS if rank == _RULES else _OLDER_ENTRY
        elif rank == _STEP and above != _STEP:  # a second plan is most often an older one
            rank = _OTHER if step_seen else _STEP
            step_seen = True
        elif index in ages:
            rank = min(rank, _PRESENT)
        if section.title and (index > 1 or section.level > 1):  # a title says nothing of the rest
            parents.append((section.level, rank))
        if index <= 1 and not ages.get(index):  # the top of a file is where its news is put
            rank = min(rank, _PRESENT)
        ranks.append(rank)
    return ranks


def _pieces(text: str) -> list[_Piece]:
    lines = text.split("\n")
    sections = split_sections(as_headings(text))
    ages = _entry_ages(sections)
    ranks = _ranks(sections, ages)
    starts = _starts(lines, sections)
    ends = [*list(starts.values())[1:], len(lines)]
    pieces = []
    for (index, start), end in zip(starts.items(), ends, strict=True):
        rank = ranks[index]
        if rank == _OTHER and _forbids(lines[start:end]):
            rank = _WARNINGS
        if end > start:
            section = sections[index]
            age = ages.get(index, 0)
            pieces.append(_Piece(section.title, start, lines[start:end], rank, section.level, age))
    return pieces


def _forbids(lines: list[str]) -> bool:
    return any(re.search(FORBIDDING, line.lstrip("-*_> "), re.IGNORECASE) for line in lines[:200])


def _opening(piece: _Piece, room: int) -> str:
    """All of it, or its first lines and a mark. Blank if there is no room for more than a title."""
    if size(piece.lines) <= room:
        return "\n".join(piece.lines)
    room -= size([_CUT])
    kept = []
    for line in piece.lines:
        if size([line]) > room:
            if room > 300:  # a paragraph on one line
                kept.append(line.encode()[: room - 1].decode(errors="ignore"))
            break
        kept.append(line)
        room -= size([line])
    has_text = any(map(str.strip, kept[1:] if piece.title else kept))
    return "\n".join([*kept, _CUT]) if has_text else ""


def _with_news_first(pieces: list[_Piece], older: str) -> list[_Piece]:
    """In a file that grows, the newest sections are those that its last version lacked."""
    known = set(older.split("\n"))
    new = [p for p in pieces if 2 * sum(line not in known for line in p.lines) > len(p.lines)]
    if 2 * len(new) > len(pieces):  # it was rewritten, so all of it is as new
        return pieces
    starts = {piece.start for piece in new}
    return [p._replace(rank=min(p.rank, _PRESENT)) if p.start in starts else p for p in pieces]


def excerpt(text: str, older: str, name: str, room: int) -> tuple[list[str], str]:
    """The lines that fit, in the file's order, and a sentence on where the rest is."""
    pieces = _with_news_first(_pieces(text), older)
    page = Page(room - _NOTICE_ROOM)
    shown: dict[int, str] = {}

    def offer(piece: _Piece, most: int) -> None:
        held = size([shown[piece.start]]) if piece.start in shown else 0
        part = _opening(piece, min(most, held + page.free))
        if size([part]) > max(held, 1) and page.put((piece.start,), part):
            shown[piece.start] = part

    ordered = sorted(pieces, key=lambda piece: (piece.rank, piece.age, piece.start))
    for rank, (in_all, for_one) in _FIRST_SHARES.items():
        floor = page.free - in_all
        for piece in ordered:
            if piece.rank == rank:
                offer(piece, min(for_one, page.free - floor))
    for piece in ordered:
        offer(piece, room)
    cut = [
        f'"{one_line(piece.title, 40)}" (line {piece.start + 1})'
        for piece in sorted(ordered, key=lambda piece: (piece.rank > _RULES, piece.level))
        if shown.get(piece.start) != "\n".join(piece.lines) and piece.title
    ]
    notice = f"The rest is in {one_line(name, 80)}: read it where your work needs it."
    for count in (8, 6, 4, 2):
        if cut and size([longer := f"{notice} Cut: {listing(cut, count)}."]) <= _NOTICE_ROOM:
            return page.lines, longer
    return page.lines, notice
