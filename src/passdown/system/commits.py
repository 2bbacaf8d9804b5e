"""What commits and uncommitted edits did to the files of a folder."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator

from msgspec import Struct

from passdown.base.sizes import MEGABYTE
from passdown.system.git import Git, GitError, literal

MOST_COMMITS = 300
_HEADER = "--format=%x01%H%x00%an%x00%ae%x00%ct%x00%s"
_PLAIN_DIFF = ("-z", "--relative", "--no-renames", "--no-ext-diff", "--no-textconv")


class Edit(Struct):
    path: str
    added: int | None = None  # lines; None for a binary file, or where they were not counted
    removed: int | None = None
    content: str = ""  # its id afterwards; blank once deleted

    @property
    def lines(self) -> int:
        return (self.added or 0) + (self.removed or 0)


class Commit(Struct):
    id: str
    author: str
    email: str
    time: int
    subject: str
    edits: dict[str, Edit]


def _with_size(edit: Edit, added: str, removed: str) -> Edit:
    if added.isdecimal():
        edit.added = int(added)
        edit.removed = int(removed)
    return edit


def _parse_log(output: bytes) -> Iterator[Commit]:
    cells = iter(os.fsdecode(output).split("\0"))
    commit = None
    for cell in cells:
        cell = cell.lstrip("\n")
        if cell.startswith("\x01"):
            if commit:
                yield commit
            commit = Commit(cell[1:], next(cells), next(cells), int(next(cells)), next(cells), {})
        elif commit and cell.startswith(":"):
            path = next(cells)
            content = cell.split()[3]
            commit.edits[path] = Edit(path, content=content if content.strip("0") else "")
        elif commit and cell:
            added, removed, path = cell.split("\t", 2)
            _with_size(commit.edits[path], added, removed)
    if commit:
        yield commit


def commits_after(git: Git, base: str, but: str = "") -> list[Commit] | None:
    """Newest first, without merges and without copies of what `base` had, as a rebase makes.

    None if this clone lacks `base`. Changes in the folder `but` are not read.
    """
    which = (f"-{MOST_COMMITS}", "--no-merges", "--full-history", "--cherry-pick", "--right-only")
    left_out = [f":(exclude,literal){but}"] if but else []
    return _log(git, *which, f"{base}...HEAD", "--", ".", *left_out)


def commits_named(git: Git, names: list[str]) -> list[Commit]:
    """Those that this clone has, in the order given."""
    if not names:
        return []
    which = ("--no-walk=unsorted", "--root", "--ignore-missing", "--stdin")
    return _log(git, *which, stdin="\n".join(names).encode()) or []


def commits_made_here(git: Git, since: int) -> list[Commit]:
    """Those that `git commit` has made in this worktree, and not those that came by a pull."""
    how = ("--walk-reflogs", "--date=unix", "--format=%H %gd %gs")
    names = []
    for line in (git.ask("log", *how, f"-{MOST_COMMITS}", "HEAD") or "").split("\n"):
        name, _, rest = line.partition(" HEAD@{")
        when, _, action = rest.partition("} ")
        if when.isdecimal() and int(when) >= since and action.startswith("commit"):
            names.append(name)
    return commits_named(git, names)


def _log(git: Git, *which: str, stdin: bytes = b"") -> list[Commit] | None:
    how = (_HEADER, "--encoding=UTF-8", "--raw", "--no-abbrev", *_PLAIN_DIFF)
    for sizes in (["--numstat"], []):  # a partial clone may lack the files to count
        try:
            output = git.run("log", *how, *sizes, *which, stdin=stdin)
        except GitError:
            continue
        return list(_parse_log(output))
    return None


def uncommitted_edits(git: Git, paths: list[str], untracked: Collection[str]) -> dict[str, Edit]:
    """The size of each against HEAD, where its lines can be counted."""
    edits = {}
    tracked = []
    for path in paths:
        file = git.folder / path
        if path not in untracked:
            tracked += literal(path)
        elif not file.is_symlink() and os.access(file, os.R_OK) and file.stat().st_size < MEGABYTE:
            data = file.read_bytes()
            if b"\0" not in data:
                edits[path] = Edit(path, len(data.splitlines()), 0)
    if tracked:
        # The plumbing, since `git diff` would write the index.
        output = git.ask("diff-index", "--numstat", *_PLAIN_DIFF, "HEAD", "--", *tracked) or ""
        for row in filter(None, output.split("\0")):
            added, removed, path = row.split("\t", 2)
            edits[path] = _with_size(Edit(path), added, removed)
    return edits


def commit_time(git: Git, commit: str) -> int:
    return int(git.ask("show", "-s", "--format=%ct", commit) or 0)
