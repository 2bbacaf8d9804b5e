"""Whether a text says what a suite expects, or what it calls wrong."""

from __future__ import annotations

import re

_NEGATION = re.compile(r"\b(?:not|no|never)\b|n't\b")


def says(text: str, phrase: str) -> bool:
    """Whether the text asserts the phrase: "not inclusive" does not say "inclusive"."""
    for clause in re.split(r"[.,;\n]\s", text.lower()):
        before, found, _ = clause.partition(phrase.lower())
        if found and not _NEGATION.search(before):
            return True
    return False
