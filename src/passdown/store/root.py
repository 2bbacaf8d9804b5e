"""The project that a folder, as a person named it, belongs to."""

from __future__ import annotations

import os
from pathlib import Path

from passdown.base.errors import PassdownError
from passdown.store.layout import find_root


def project_root(path: str | os.PathLike[str]) -> Path:
    if not os.path.isdir(path):
        raise PassdownError(f"{os.fspath(path)} is not a folder.", "Give the project's folder.")
    return Path(find_root(os.fspath(path)))
