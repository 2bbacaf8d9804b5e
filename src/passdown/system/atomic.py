"""Write a file so that a crash tears nothing, and clear up after one that did crash."""

from __future__ import annotations

import contextlib
import os
import stat
from pathlib import Path

_ENDING = ".passdown-tmp"
_TRIES = 20
_swept: set[Path] = set()


def write_atomic(path: Path, data: bytes, *, durable: bool = True) -> None:
    """Replace a file in one step, through a symlink and keeping its mode."""
    path = Path(os.path.realpath(path))
    for tries_left in reversed(range(_TRIES)):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            _replace(path, data, durable)
            break
        except OSError as error:
            # Another process may have swept our temporary file away, or be deleting the folder.
            if not (isinstance(error, FileNotFoundError | FileExistsError) and tries_left):
                error.filename = str(path)
                raise
    if path.parent not in _swept:  # once, since an import may write thousands of files here
        _swept.add(path.parent)
        _remove(path.parent, f".*.{'[0-9a-f]' * 8}{_ENDING}")


def _replace(path: Path, data: bytes, durable: bool) -> None:
    temporary = path.with_name(f".{path.name}.{os.urandom(4).hex()}{_ENDING}")
    try:
        with temporary.open("xb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        with contextlib.suppress(FileNotFoundError):
            temporary.chmod(stat.S_IMODE(path.stat().st_mode))
        temporary.replace(path)
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()


def sweep_temporaries(folder: Path) -> None:
    """Remove all that killed commands left, files set aside too. Hold the project's lock."""
    _remove(folder, f".*{_ENDING}")


def _remove(folder: Path, pattern: str) -> None:
    with contextlib.suppress(OSError):
        for leftover in folder.glob(pattern):
            with contextlib.suppress(OSError):
                leftover.unlink()
