"""The tasks' progress on branches other than this one."""

from __future__ import annotations

import posixpath
import shlex

from passdown.base.text import listing, printable
from passdown.store.layout import find_worktree
from passdown.system.git import Git
from passdown.tasks.files import TASKS, TaskBook


def elsewhere(book: TaskBook, only: str = "") -> str:
    """Says which other branches have news of the tasks, as after `run --branch`. Blank if none."""
    if find_worktree(str(book.root)) is None:
        return ""
    how = ("--source", "--format=%x00%S", "--name-only", "--no-follow")
    which = ("--diff-filter=d", "--branches", "--not", "HEAD", "--", TASKS)
    log = Git(book.root).ask("log", *how, *which) or ""
    finished = {task.id.lower() for task in book.tasks if task.finished}
    branches: dict[str, None] = {}
    for entry in log.split("\0")[1:]:
        branch, *paths = entry.split()
        names = {posixpath.basename(path).removesuffix(".json").lower() for path in paths}
        if only:
            names &= {only.lower()}
        if names - finished:
            branches[printable(branch)] = None
    if not branches:
        return ""
    what = f"Task {only} has" if only else "Tasks have"
    first = shlex.quote(next(iter(branches)))
    return f"{what} progress on {listing(list(branches), 3)}: `git switch {first}` to see it."
