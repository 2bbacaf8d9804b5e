"""Which file is the handoff when nobody names one: a sealed one, else the last worked on."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from passdown.base.errors import PassdownError
from passdown.handoff.foreign.discover import (
    Candidate,
    candidates_among,
    find_candidates,
    reads_like_a_handoff,
    usual_handoff,
)
from passdown.handoff.seal import JSON_KEY, MARK
from passdown.store.layout import HANDOFF_NAMES
from passdown.system.files import read_text
from passdown.system.git import Git, split_names

_FILES_READ = 40
# A regular expression that Python and git read alike.
_SEAL_LINE = f'^(<!-- {MARK}|  "{JSON_KEY}":)'


def _has_seal(text: str) -> bool:
    return re.search(_SEAL_LINE, text, re.MULTILINE) is not None


def _only_shows_a_seal(text: str) -> bool:
    """A page about passdown has one in a code fence."""
    outside_fences = re.sub(r"(?ms)^```.*?^```", "", text)
    return _has_seal(text) and not _has_seal(outside_fences)


class HandoffChoice:
    def __init__(self, root: Path, git: Git | None, sealed_in_store: Callable[[str], bool]) -> None:
        self._root = root
        self._git = git
        self._sealed_in_store = sealed_in_store
        # What HEAD was seen to hold, which spares the verifier the same question.
        self.seen_at_head: dict[str, bytes | None] = {}

    @cached_property
    def name(self) -> str:
        usual = usual_handoff(self._root)
        if usual and self._settles_it(usual):
            return usual
        first = next(iter(self.found), None)
        if first and (usual or _has_seal(self._text(first) or "")):
            return first
        return usual or self._deleted() or first or HANDOFF_NAMES[0]

    def _settles_it(self, usual: str) -> bool:
        """Most projects end here, with no search. An agent may just have overwritten the seal."""
        text = self._text(usual)
        if text is None:
            return True  # the verifier says why it cannot be read
        if _has_seal(text) or self._sealed_in_store(usual):
            return True
        if self._git is None:
            return False
        self.seen_at_head[usual] = self._git.file_at("HEAD", usual)
        return _holds_seal(self.seen_at_head[usual])

    @cached_property
    def found(self) -> list[str]:
        """The handoffs that are on disk, best first."""
        candidates = find_candidates(self._root)
        once_sealed: set[str] = set()
        if len(candidates) > 1:
            names = [candidate.name for candidate in candidates]
            once_sealed = set(filter(self._sealed_in_store, names))
            ages = dict.fromkeys(names, 0)
            if self._git:
                once_sealed |= self._git.ever_held(names, _SEAL_LINE)
                ages = self._git.ages(names)
            candidates.sort(key=lambda c: (c.name not in once_sealed, ages[c.name]))
        ranks: dict[str, int] = {}
        for candidate in candidates[:_FILES_READ]:
            rank = self._rank(candidate, candidate.name in once_sealed)
            if rank is not None:
                ranks[candidate.name] = rank
        return sorted(ranks, key=ranks.__getitem__)

    def _rank(self, candidate: Candidate, was_sealed: bool) -> int | None:
        """Lower is better, and None is no handoff."""
        text = self._text(candidate.name)
        if text is None:
            return None
        if (was_sealed or _has_seal(text)) and not _only_shows_a_seal(text):
            return 1 if candidate.is_unusual else 0
        if not candidate.is_unusual or reads_like_a_handoff(text, candidate):
            return 2
        return None

    def _deleted(self) -> str | None:
        """A sealed handoff that was deleted is still the handoff."""
        git, usual = self._git, HANDOFF_NAMES[0]
        if git is None:
            return None
        if self.found and git.ever_held([usual], _SEAL_LINE):
            return usual
        deleted = split_names(git.run("ls-files", "-z", "--deleted"))
        for candidate in candidates_among(deleted)[:_FILES_READ]:
            if _holds_seal(git.file_at("HEAD", candidate.name)):
                return candidate.name
        return None

    def _text(self, name: str) -> str | None:
        path = self._root / name
        if not path.is_file() or not path.resolve().is_relative_to(self._root):
            return None
        try:
            return read_text(path, guess=True).text
        except PassdownError:
            return None


def _holds_seal(data: bytes | None) -> bool:
    # Without its zero bytes, the seal of a UTF-16 file is ASCII too.
    return _has_seal((data or b"").replace(b"\0", b"").decode("latin-1"))
