"""The files behind a server's command, so that editing one is noticed without starting it.

They are its program, a file that the command names, the sources under its script's folder, a named
folder or a `-m` package, and the project's manifests and lock files.
"""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

MAX_ENTRIES = 5000  # looked at in each folder tree
_SOURCE = (".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".rb", ".go", ".rs", ".php", ".sh")
_MANIFESTS = ("package.json", "package-lock.json", "pyproject.toml", "uv.lock", "go.mod")
_SKIPPED = ("node_modules", "__pycache__", "venv", "target")


class Sources(NamedTuple):
    stamps: list[str]
    has_code: bool  # false for the likes of `npx` and `docker`, whose code is somewhere else


def sources_of(command: Sequence[str], root: Path) -> Sources:
    here = os.path.join(root, command[0])
    program = shutil.which(here if os.path.dirname(command[0]) else command[0]) or here
    words = [part for word in command[1:] for part in (word, word.partition("=")[2]) if part]
    named = [os.path.join(root, word) for word in words]
    code = [path for path in (program, *named) if path.endswith(_SOURCE) and os.path.isfile(path)]
    code += _modules(command, root)
    folders = {*map(os.path.dirname, code), *filter(os.path.isdir, named)}
    files = {program, *named, *code, *(os.path.join(root, name) for name in _MANIFESTS)}
    for folder in folders:
        files.update(f for f in islice(_walk(folder), MAX_ENTRIES) if f.endswith(_SOURCE))
    return Sources([_stamp(file) for file in sorted(files) if os.path.isfile(file)], bool(code))


def _modules(command: Sequence[str], root: Path) -> list[str]:
    """What `python -m NAME` would run, if it is in the project."""
    names = [name.partition(".")[0] for flag, name in pairwise(command) if flag == "-m"]
    stems = [os.path.join(root, folder, name) for name in names for folder in ("", "src")]
    packages = [os.path.join(stem, "__init__.py") for stem in stems if os.path.isdir(stem)]
    return packages + [f"{stem}.py" for stem in stems if os.path.isfile(f"{stem}.py")]


def _walk(top: str) -> Iterator[str]:
    for folder, below, names in os.walk(top):
        below[:] = sorted(name for name in below if name[0] != "." and name not in _SKIPPED)
        yield folder
        yield from (os.path.join(folder, name) for name in sorted(names))


def _stamp(path: str) -> str:
    try:
        status = os.stat(path)
    except OSError:
        return path
    return f"{os.path.realpath(path)} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
