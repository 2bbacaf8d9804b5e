"""The path by which a host starts passdown."""

from __future__ import annotations

import os
import sys
from pathlib import Path


def installed_program() -> list[str]:
    """The command that starts this very installation, whatever is on PATH."""
    from importlib.metadata import PackageNotFoundError, files

    try:
        recorded = files("passdown") or []
    except PackageNotFoundError:
        recorded = []
    for file in recorded:
        if file.name in ("passdown", "passdown.exe"):
            script = Path(os.path.abspath(file.locate()))
            if script.is_file() and os.access(script, os.X_OK):
                return [script.as_posix()]
    return [Path(sys.executable).as_posix(), "-P", "-m", "passdown"]


def cache_around(environment: Path) -> Path | None:
    """The cache that a Python environment is in, if any. Its own tag says nothing."""
    for folder in environment.parents:
        if os.path.isfile(folder / "CACHEDIR.TAG"):
            return folder
    return None


def cache_notes() -> list[str]:
    """A warning, if this installation is a throwaway one such as `uvx` and `pipx run` make."""
    cache = cache_around(Path(sys.prefix))
    if cache is None:
        return []
    return [
        f"This passdown is in a cache, {cache}, and the hooks stop when that is cleaned. "
        "Install it to stay, as with `uv tool install`, and run init again."
    ]
