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
