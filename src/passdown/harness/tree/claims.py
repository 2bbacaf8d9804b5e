"""A claim says that a working tree's uncommitted changes belong to a task. It outlives a crash."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator
from typing import Literal

import msgspec
from msgspec import Struct

from passdown.base.errors import PassdownError, Refused, require_known_format
from passdown.store.layout import CLAIMS, RUN, RUN_LOCK
from passdown.store.store import Store
from passdown.system.atomic import write_atomic
from passdown.tasks.task import Task

FORMAT = 1


class Claim(Struct, kw_only=True):
    format: int = FORMAT
    task: str
    tree: str = ""  # a scratch worktree; blank for the user's own
    mark: str = ""  # of the run that made it
    branch: str
    base: str
    # copy: the work is safe on its ref, so the tree can be cleared. landing and leaving: the task
    # is being closed as `closing`, with its work committed or cleared.
    phase: Literal["copy", "working", "landing", "leaving"] = "working"
    closing: Task | None = None
    theirs: list[str] = []  # the user's untracked files
    ignored: list[str] = []  # files and whole folders that git ignored when the task began
    made: dict[str, str] = {}  # untracked files that a check or `setup` left, by content id
    paused: dict[str, str] | None = None  # exactly the work, after an orderly pause
    guarded: dict[str, str] | None = None  # passdown's files, while a session runs
    sheltered: dict[str, str] = {}  # the user's untracked files that it may not change, by id
    copies: dict[str, str] = {}  # for untracked files of the user's, their copies' names
    committer: str = ""  # the name on the latest session's commits and reflog entries
    began: float = 0  # when that session did
    noted: float = 0  # when `ignored_files` was made
    ignored_files: dict[str, str] = {}  # the user's, each with what tells it after a move
    aside: str = ""  # the ref that holds the work for now, while the tree is needed without it
    shelter: str = ""  # in a claim of 0.1.0, the commit that holds the sheltered files

    @property
    def name(self) -> str:
        return f"{CLAIMS}/{self.task}.{'tree' if self.tree else 'main'}.json"


def save_claim(store: Store, claim: Claim) -> None:
    # The standard encoder, since it can spell a file name that is not valid UTF-8.
    write_atomic(store.path(claim.name), json.dumps(msgspec.to_builtins(claim)).encode())


def drop_claim(store: Store, claim: Claim) -> None:
    store.path(claim.name).unlink(missing_ok=True)


def load_claims(store: Store) -> list[Claim]:
    """A damaged claim is no claim: its changes then count as the user's, and are left alone."""
    claims = []
    for path in sorted(store.path(CLAIMS).glob("*.json")):
        with contextlib.suppress(
            ValueError, AttributeError, OSError, RecursionError, msgspec.ValidationError
        ):
            data = json.loads(path.read_bytes())
            require_known_format(str(path), data.get("format"), FORMAT)
            claims.append(msgspec.convert(data, Claim))
    return claims


class RunInProgress(Refused):
    """Another process holds the folder."""


@contextlib.contextmanager
def only_run(store: Store) -> Iterator[None]:
    from filelock import FileLock, Timeout

    try:
        store.path(RUN).mkdir(parents=True, exist_ok=True)
        lock = FileLock(store.path(RUN_LOCK), timeout=0)
        lock.acquire()
    except Timeout:
        raise RunInProgress(
            "Another `passdown run` is at work in this folder.",
            "Let it finish, or end it with Ctrl-C. `--jobs N` runs tasks side by side.",
        ) from None
    except OSError as error:
        raise PassdownError(
            f"Cannot write to {store.folder}: {error.strerror}.", "Make it writable."
        ) from None
    try:
        yield
    finally:
        lock.release()


def run_is_at_work(store: Store) -> bool:
    try:
        with only_run(store):
            return False
    except RunInProgress:
        return True
