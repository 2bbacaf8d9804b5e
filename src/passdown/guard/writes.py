"""The rules about writing one path."""

from __future__ import annotations

import os

from passdown.contract.authority import split_rule
from passdown.guard import paths
from passdown.guard.effects import FILE, INSIDE, TREE
from passdown.hosts.table import HOOK_FILES


class Write:
    """One spelling of a path that an action writes."""

    __slots__ = ("name", "reach", "wild")

    def __init__(self, name: str, reach: str = FILE, wild: bool = False) -> None:
        self.name = name  # from the root, or absolute if outside the project
        self.reach = reach
        self.wild = wild  # the shell may take it for a glob

    def is_handoff(self, handoff: str) -> bool:
        same = os.path.normcase(self.name) == os.path.normcase(os.path.normpath(handoff))
        return same and self.reach != TREE

    def touches(self, glob: str, root: str) -> bool:
        """Whether it may alter what the glob names. Case is ignored, as some file systems do."""
        glob = paths.folded(os.path.expanduser(glob))
        name, root = paths.folded(self.name), paths.folded(root)
        if paths.matches(glob, name, root):
            return True
        if self.reach == FILE and not self.wild:
            return False
        whole = glob if paths.is_outside(glob) else f"{root}/{glob}"
        parent = self.reach != FILE
        return paths.reaches(whole, paths.in_full(name, root), wild=self.wild, parent=parent)

    def is_allowed_by(self, allow: tuple[str, ...], root: str) -> bool:
        return any(
            kind == "write" and (not glob or paths.matches(glob, self.name, root))
            for kind, glob in map(split_rule, allow)
        )


def persons_files(root: str, store: str) -> list[str]:
    """The absolute, folded paths of what only a person may change."""
    home = os.path.expanduser("~")
    files = [os.path.join(root, name) for name in ("passdown.toml", ".passdown")]
    files += [os.path.join(top, name) for top in (root, home) for name in HOOK_FILES]
    if store:
        files.append(store)
    files += [os.path.realpath(path) for path in files]  # dotfiles are often links
    return list(dict.fromkeys(paths.folded(paths.slashed(path)) for path in files))


def is_persons(write: Write, files: list[str], root: str) -> bool:
    path = paths.folded(paths.in_full(write.name, root))
    # `git restore .` is everyday work, and seldom touches these files.
    parent = write.reach == TREE or (write.reach == INSIDE and write.name != ".")
    for file in files:
        if f"{path}/".startswith(f"{file}/"):
            return True
        if (parent or write.wild) and paths.reaches(file, path, wild=write.wild, parent=parent):
            return True
    return False
