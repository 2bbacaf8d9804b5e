"""A glance at a text's titles and checkboxes, which tells a handoff from a task list."""

from __future__ import annotations

import re
from typing import NamedTuple

from passdown.handoff.foreign.meanings import meaning_of

_CHARACTERS = 100_000
_TITLES = 400
_TITLE = r"(?:#+|\*\*|<|==+)(.{2,90})|([^:|]{2,40})(?::|$)"
_BOX = r"([-*+]|\d+\.) +\[.\]"


class Outline(NamedTuple):
    titles: list[str]  # headings and labels, or the keys of JSON
    meanings: set[str]
    told: set[str]  # the meanings that have more than checkboxes under them
    box_share: float  # of the lines that are not headings

    @property
    def is_checklist(self) -> bool:
        return self.box_share >= 0.8 and "next" not in self.meanings

    @property
    def hands_over(self) -> bool:
        """Whether it says both how things stand and what comes next."""
        return "next" in self.meanings and bool(self.meanings & {"status", "happened", "goal"})


def _told(lines: list[str]) -> set[str]:
    told = set()
    meaning = ""
    for line in lines:
        if line.startswith("#"):
            meaning = meaning_of(line.lstrip("# "))
        elif meaning and not re.match(_BOX, line):
            told.add(meaning)
    return told


def outline_of(text: str, *, is_json: bool = False) -> Outline:
    text = re.sub(r"(?s)\n```.*?(\n```|$)", "\n", text[:_CHARACTERS].strip())
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    if is_json:
        titles = re.findall(r'"([\w -]{2,40})"\s*:', text)
    else:
        marked = (re.match(_TITLE, line) for line in lines)
        titles = [found[1] or found[2] for found in marked if found]
    meanings = {meaning_of(title.strip()) for title in titles[:_TITLES]}
    prose = [line for line in lines if not line.startswith("#")]
    boxes = [line for line in prose if re.match(_BOX, line)]
    return Outline(titles, meanings, _told(lines), len(boxes) / max(len(prose), 1))
