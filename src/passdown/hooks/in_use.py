"""Whether a project uses passdown, judged without git and without writing anything."""

from __future__ import annotations

import os

from passdown.store.layout import HANDOFF_NAMES, HANDOFF_VARIABLE, SETTINGS

_SEAL_MARKS = (b"<!-- passdown seal v", b'"passdownSeal"')
_HANDOFF_BYTES = 16 * 1024 * 1024


def uses_passdown(root: str) -> bool:
    """Whether the project has passdown.toml or a sealed handoff."""
    if os.path.lexists(os.path.join(root, SETTINGS)):
        return True
    names = (os.environ.get(HANDOFF_VARIABLE, ""), *HANDOFF_NAMES)
    return any(_is_sealed(os.path.join(root, name)) for name in names)


def _is_sealed(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as file:
            text = file.read(_HANDOFF_BYTES).replace(b"\0", b"")  # it may be saved as UTF-16
    except OSError:
        return False
    return any(mark in text for mark in _SEAL_MARKS)
