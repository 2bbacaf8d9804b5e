"""Write a file so that a crash tears nothing, and clear up after one that did crash.

The hooks' quiet path loads this, so it does without `pathlib`.
"""

from __future__ import annotations

import contextlib
import os
import stat
from collections.abc import Callable

_ENDING = ".passdown-tmp"
_TRIES = 20
_swept: set[str] = set()


def write_atomic(path: str | os.PathLike[str], data: bytes, *, durable: bool = True) -> None:
    """Replace a file in one step, through a symlink and keeping its mode."""
    path = os.path.realpath(path)
    folder = os.path.dirname(path)
    for tries_left in reversed(range(_TRIES)):
        try:
            if not os.path.isdir(folder):
                os.makedirs(folder, exist_ok=True)
            _replace(path, data, durable)
            break
        except OSError as error:
            # Another process may have swept our temporary file away, or be deleting the folder.
            if not (isinstance(error, FileNotFoundError | FileExistsError) and tries_left):
                error.filename = path
                raise
    if folder not in _swept:  # once, since an import may write thousands of files here
        _swept.add(folder)
        _remove(folder, _is_temporary)


def _replace(path: str, data: bytes, durable: bool) -> None:
    folder, name = os.path.split(path)
    temporary = os.path.join(folder, f".{name}.{os.urandom(4).hex()}{_ENDING}")
    try:
        with open(temporary, "xb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        with contextlib.suppress(FileNotFoundError):
            os.chmod(temporary, stat.S_IMODE(os.stat(path).st_mode))
        os.replace(temporary, path)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
        raise


def _is_temporary(name: str) -> bool:
    """As against a file that was set aside, whose name has the same ending."""
    token = name.removesuffix(_ENDING).rpartition(".")[2]
    return len(token) == 8 and not token.strip("0123456789abcdef")


def sweep_temporaries(folder: str | os.PathLike[str]) -> None:
    """Remove all that killed commands left, files set aside too. Hold the project's lock."""
    _remove(folder, lambda name: True)


def _remove(folder: str | os.PathLike[str], is_leftover: Callable[[str], bool]) -> None:
    with contextlib.suppress(OSError):
        for name in os.listdir(folder):
            if name.startswith(".") and name.endswith(_ENDING) and is_leftover(name):
                with contextlib.suppress(OSError):
                    os.unlink(os.path.join(folder, name))
