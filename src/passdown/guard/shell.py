"""Read a shell command line."""

from __future__ import annotations

from passdown.guard.effects import Effects


def effects_of(text: str, cwd: str) -> Effects:
    effects = Effects()
    effects.doubt = "it is not known to only read"
    return effects
