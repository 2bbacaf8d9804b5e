"""What an action is known to do: the commands that it runs, and the paths that it writes."""

from __future__ import annotations

import os

from passdown.contract.authority import split_rule
from passdown.guard import paths

# Parts of a word that only the running shell knows.
ANYTHING = "\0"
A_NAME = "\1"  # a file's name or a revision, so not an option

# How far a write reaches.
FILE = "file"
INSIDE = "inside"  # a folder, some of whose files change
TREE = "tree"  # a folder that goes, with all that it holds

# What a command does, apart from its redirections.
READS = "reads"
EDITS = "edits"  # nothing but write the files that it names
CLOSES = "closes"  # passdown's own, which a session needs in order to hand off
OTHER = "other"


def known_part(word: str) -> str:
    return word.partition(ANYTHING)[0].partition(A_NAME)[0]


def is_known(word: str) -> bool:
    return ANYTHING not in word and A_NAME not in word


class Command:
    """One simple command."""

    __slots__ = ("forms", "kind")

    def __init__(self, kind: str, forms: list[str]) -> None:
        self.kind = kind
        self.forms = forms  # as written, then as wrapped and unwrapped


class Effects:
    __slots__ = ("commands", "doubt", "network", "own", "person_only", "reads", "retired", "writes")

    def __init__(self) -> None:
        self.commands: list[Command] = []
        self.reads: list[str] = []  # absolute, with wildcards and unknown parts left in
        self.writes: list[tuple[str, str]] = []  # likewise, each with its reach
        self.network = ""  # the first program that uses it
        self.own: list[str] = []  # passdown's commands, such as "note" or "task add"
        self.person_only = ""  # the first such command
        self.retired: list[str] = []  # the ids given to `passdown retire`
        self.doubt = ""  # why the line may do more than is listed here

    @property
    def harmless(self) -> bool:
        only_reads = all(command.kind == READS for command in self.commands)
        return only_reads and not (self.writes or self.doubt or self.network)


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

    def is_persons(self, files: list[str], root: str) -> bool:
        path = paths.folded(paths.in_full(self.name, root))
        # `git restore .` is everyday work, and seldom touches these files.
        parent = self.reach == TREE or (self.reach == INSIDE and self.name != ".")
        for file in files:
            if file in path and f"{path}/".startswith(f"{file}/"):
                return True
            if (parent or self.wild) and paths.reaches(file, path, wild=self.wild, parent=parent):
                return True
        return False
