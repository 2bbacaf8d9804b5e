"""See whether a check in a worktree takes its code from the user's checkout.

An editable install does that. Only a running Python knows where it imports from, so each one that
the check starts is asked, through a `sitecustomize` module.
"""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from passdown.harness.jobs.output import Tried, try_command
from passdown.harness.jobs.setup import installed_packages
from passdown.project import Project
from passdown.system.git import split_names
from passdown.tasks.checks import Checker
from passdown.tasks.runners import python_path

# It runs in the project's Python, which may be old.
_SPY = """\
import atexit, os, sys

def tell(here=os.path.dirname(__file__), realpath=os.path.realpath, open=open):
    rows = [("root", entry) for entry in sys.path] + [("prefix", sys.prefix)]
    for name, module in list(sys.modules.items()):
        try:
            known = object.__getattribute__(module, "__dict__")  # wakes no lazy module
        except AttributeError:
            continue
        file = known.get("__file__")
        places = dict(known.get("MAPPING", {})) if name.startswith("__editable__") else {}
        if isinstance(file, str) and name != "__main__":
            rows.append(("file", file))
            if "." not in name:
                places[name] = os.path.dirname(file) if "__path__" in known else file
        rows += [("root", os.path.dirname(place)) for place in places.values()]
    try:
        with open(os.path.join(here, "seen"), "ab") as seen:
            for kind, path in set(rows):
                seen.write(os.fsencode("%s %s\\0" % (kind, realpath(path))))
    except (OSError, TypeError):
        pass

atexit.register(tell)
sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
ours = sys.modules.pop("sitecustomize")
try:
    import sitecustomize  # the one that this hides
except ImportError:
    sys.modules["sitecustomize"] = ours
"""


class Imports(NamedTuple):
    roots: set[str]  # the checkout's folders that Python searches
    files: set[str]  # the checkout's modules that it loaded
    shared: bool  # whether it ran from an environment outside the tree


class Checkout:
    """A checkout's committed files. Its ignored ones, such as .venv, may be shared."""

    def __init__(self, project: Project, commit: str) -> None:
        self.root = project.root.resolve()
        self.files = set(project.files_at(commit) or ())
        self.folders = {folder.as_posix() for file in self.files for folder in Path(file).parents}

    def among(self, paths: Iterable[str], known: set[str]) -> set[str]:
        inside = [Path(path) for path in paths if Path(path).is_relative_to(self.root)]
        return known.intersection(path.relative_to(self.root).as_posix() for path in inside)

    def linked_from(self, tree: Project) -> set[str]:
        """Its folders that the tree's node_modules leads to, as when that folder is shared."""
        packages = installed_packages(tree.root / "node_modules")
        return self.among(map(os.path.realpath, packages), self.folders)

    def watch(self, tree: Project, checker: Checker, command: str) -> tuple[Tried, Imports]:
        folder = tree.store.folder / "imports"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "sitecustomize.py").write_text(_SPY, encoding="utf-8")
        (folder / "seen").write_bytes(b"")
        tried = try_command(checker, command, python_path([folder], checker.env))
        seen: dict[str, list[str]] = {"root": [], "file": [], "prefix": []}
        for row in split_names((folder / "seen").read_bytes()):
            kind, _, path = row.partition(" ")
            seen.setdefault(kind, []).append(path)
        shutil.rmtree(folder, ignore_errors=True)
        return tried, Imports(
            roots=self.among(seen["root"], self.folders),
            files=self.among(seen["file"], self.files),
            shared=not all(Path(path).is_relative_to(tree.root) for path in seen["prefix"]),
        )
