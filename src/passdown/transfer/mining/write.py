"""`passdown eval --init --from-git` and `--from-run`: write the suite that a search found."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

import tomlkit
from msgspec.structs import asdict, replace

from passdown.base.errors import PassdownError
from passdown.system.atomic import write_atomic
from passdown.transfer.mining.search import Search
from passdown.transfer.suite import OUTSIDE_EFFECTS_HINT, Case

_HEADER = """\
# Each task is a commit. Its sessions start from the commit before, and only `check` gets the
# `hidden` files. The source session is ended after `cut` tool calls.
"""


def write_from_history(
    path: Path, root: Path, *, from_run: bool, progress: Callable[[str], None]
) -> Search:
    if path.exists():
        raise PassdownError(f"{path} exists already.", "Give another path.")
    search = Search(root, from_run, progress)
    search.run()
    try:
        workspace = Path(os.path.relpath(search.root, path.parent.resolve()))
    except ValueError:  # on another drive
        workspace = search.root
    suite = search.suite
    document = {
        "name": suite.name,
        "setup": suite.setup,
        "python_path": suite.python_path,
        "task": [_table(replace(case, workspace=workspace.as_posix())) for case in search.tasks],
    }
    write_atomic(path, (_HEADER + OUTSIDE_EFFECTS_HINT + tomlkit.dumps(document)).encode())
    return search


def _table(case: Case) -> dict[str, object]:
    table: dict[str, object] = {}
    for key, value in asdict(case).items():
        if isinstance(value, str) and "\n" in value:
            table[key] = tomlkit.string(value, multiline=True)
        elif value and (key, value) != ("workflow", "session"):
            table[key] = value
    return table
