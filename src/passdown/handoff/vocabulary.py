"""Our own headings. `foreign/meanings.py` knows other people's."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Literal, TypeAlias

from passdown.handoff.foreign.meanings import means_none

Concept: TypeAlias = Literal[
    "goal",
    "status",
    "happened",
    "failed",
    "next",
    "constraints",
    "risks",
    "decisions",
    "artifacts",
    "permissions",
    "unresolved",
    "ended",
]

# The headings that passdown writes, in the order that it writes them.
HEADINGS: dict[Concept, str] = {
    "goal": "Goal",
    "status": "Current status",
    "happened": "What happened this session",
    "next": "Next session should",
    "constraints": "Constraints and risks",
    "decisions": "Decisions",
    "artifacts": "Artifacts",
    "permissions": "Permissions",
    "unresolved": "Open questions",
}

_MEANINGS: dict[Concept, str] = {
    "goal": r"goals?|objectives?",
    "status": r"(current )?(status|state)",
    "happened": r"what happened( this session)?",
    "failed": r"dead ends|what failed|failed( approaches| attempts)?",
    "next": r"(the )?next session( should)?|next( steps?)?",
    "constraints": r"constraints?( (and )?risks?)?|risks? (and )?constraints?",
    "risks": r"risks?",
    "decisions": r"decisions?",
    "artifacts": r"art[ie]facts?",
    "permissions": r"permissions?",
    "unresolved": r"(open |unresolved )?questions?|unresolved",
    "ended": r"no longer true",
}


def folded(title: str) -> str:
    """A heading's words, without case, numbering, emoji or punctuation."""
    return re.sub(r"^(\d+ )+", "", " ".join(re.findall(r"[^\W_]+", title.lower())))


@lru_cache(maxsize=4096)
def concept_of(title: str) -> Concept | None:
    words = folded(title)
    return next((c for c, pattern in _MEANINGS.items() if re.fullmatch(pattern, words)), None)


def says_none(text: str) -> bool:
    return text.strip() in ("-", "—", "–") or means_none(text)


def says_unknown(text: str) -> bool:
    return folded(text) in ("unknown", "tbd", "not known")


def is_dead_end(text: str) -> bool:
    label = r"failed|dead[ -]end|rejected|(won.t|did ?n.t|did not|does ?n.t|does not) work"
    return re.match(rf"(?i)[*_]*({label})[*_]*\s*[:—–]", text) is not None


def is_placeholder(text: str) -> bool:
    """What a template holds where its user has yet to write."""
    blank = r"\[[^\[\]]*\]|<(?!\w+:)[^<>]*>|\{\{[^{}]*\}\}|\{[\w -]*\}|\.\.\.|…|TODO|YYYY-MM-DD"
    line = re.sub(r"^\[ \] (?=.)", "", text).strip("*_ ")
    return len(line) < 300 and re.fullmatch(rf"(?:(?:{blank})[ :—-]*)+", line) is not None
