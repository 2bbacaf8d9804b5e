"""The handoff in its author's own words."""

from __future__ import annotations

import re
from functools import cached_property

from passdown.base.redact import redact
from passdown.base.text import one_line, printable, without_colour
from passdown.briefing.room import Part, size
from passdown.handoff.document import Handoff
from passdown.handoff.run_section import without_run_section
from passdown.system.files import pretty_json
from passdown.verifier.authors_words import authors_prose
from passdown.verifier.state import State


def _words(state: State, handoff: Handoff) -> str:
    """Less the seal, and less what a run of 0.1.0 wrote as if it were the author."""
    text = handoff.prose
    if handoff.is_json and state.stated != handoff.contract:
        text = pretty_json(state.stated.to_json())
    elif not handoff.is_json:
        authors = authors_prose(text, state.project.root)
        text = text if authors == without_run_section(text) else authors
    if handoff.seal is None or handoff.edited:  # else the wind-down took its secrets out
        text = redact(text)[0]
    return printable(without_colour(text)).rstrip()


class HandoffText(Part):
    """It stands in a fence, so that no line of it can pass for one of passdown's."""

    def __init__(self, state: State) -> None:
        super().__init__("", self._render)
        self._name = one_line(state.project.handoff_name, 80)
        self._history = state.history
        self._words = _words(state, state.handoff) if state.handoff else ""
        self._note = "no need to open it" if state.broken is None else "as it was when last intact"
        self.heading = f"## {self._name}, whole ({self._note})"
        self._fence = _fence_for(self._words)
        self.whole_size = size(["", self.heading, self._fence, self._words, self._fence])
        self.is_whole = True

    def _render(self, room: int) -> list[str]:
        room -= size([self._fence, self._fence])
        if not self._words:
            return []
        self.is_whole = size([self._words]) <= room
        if self.is_whole:
            return [self._fence, self._words, self._fence]
        from passdown.briefing.excerpt import excerpt

        self.heading = f"## {self._name}, in part"
        lines, notice = excerpt(self._words, self._history.older_prose(), self._name, room)
        return [self._fence, *lines, self._fence, notice]

    def says(self, text: str) -> bool:
        """Whether an entry that the file states is among the lines shown."""
        return self.is_whole or _letters(text) in self._shown

    @cached_property
    def _shown(self) -> str:
        return _letters("".join(self.lines))


def _fence_for(text: str) -> str:
    longest = {mark: max(map(len, re.findall(f"{mark}+", text)), default=0) for mark in "`~"}
    mark = min(longest, key=lambda mark: max(longest[mark], 2))
    return mark * min(max(3, longest[mark] + 1), 200)


def _letters(text: str) -> str:
    return re.sub(r"\W+", "", text)
