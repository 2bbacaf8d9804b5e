"""What a shell command line is known to do, before any rule is applied to it."""

from __future__ import annotations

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
