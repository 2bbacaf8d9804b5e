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


def persons_files(root: str, stores: list[str]) -> list[str]:
    """The absolute, folded paths of what only a person may change."""
    home = os.path.expanduser("~")
    files = _and_targets(root, root, ["passdown.toml", ".passdown", *HOOK_FILES])
    files += _and_targets(home, os.path.realpath(home), HOOK_FILES)
    for store in filter(None, stores):
        files += [paths.folded(paths.slashed(path)) for path in (store, os.path.realpath(store))]
    return files


def _and_targets(top: str, real_top: str, names: list[str]) -> list[str]:
    """The files as named and where they lead, since dotfiles are often links."""
    tops = {paths.folded(paths.slashed(each)).rstrip("/") for each in (top, real_top)}
    files = [f"{each}/{name.casefold()}" for each in tops for name in names]
    for name in names:
        if paths.may_be_linked(real_top, name):
            target = os.path.realpath(os.path.join(real_top, name))
            files.append(paths.folded(paths.slashed(target)))
    return files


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
