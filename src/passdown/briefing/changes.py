"""What git says has happened since the handoff."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Iterable
from functools import cached_property

from passdown.base.text import listing, one_line, plural
from passdown.briefing.room import Page, bullet
from passdown.contract.fields import texts
from passdown.handoff.artifacts import file_names_in
from passdown.system.commits import Commit
from passdown.verifier.since import author_of, size_of, subject_of
from passdown.verifier.state import State

_COMMITS_SHOWN = 12
_FILES_OF_A_COMMIT = 3
_FILES_SHOWN = 8
_COUNT_ROOM = 50


def file_list(state: State, paths: Iterable[str]) -> str:
    """Uncommitted files, each with its size."""
    names = sorted(paths)
    for number, path in enumerate(names[:_FILES_SHOWN]):  # the rest are only counted
        name = one_line(path, 120) + state.since.uncommitted_size(path)
        names[number] = name if path in state.snapshot.files else f"{name} (deleted)"
    return listing(names, _FILES_SHOWN)


class Changes:
    """`told` are the uncommitted files that the trail has already given an owner."""

    def __init__(self, state: State, told: Collection[str]) -> None:
        self._state = state
        self._since = state.since
        self._told = told
        self._named = {change.path for change in state.drift.changes if change.artifact}
        self._named.update(state.seal.artifacts if state.seal else ())
        self._in_step = set(file_names_in("\n".join(texts(state.stated.next))[:5000]))

    def _is_in_step(self, path: str) -> bool:
        return path in self._in_step or posixpath.basename(path) in self._in_step

    def _rank(self, path: str) -> int:
        if self._is_in_step(path):
            return 0
        return 1 if path in self._named else 2

    def _commit_line(self, commit: Commit, files_shown: int) -> str:
        edits = sorted(commit.edits.values(), key=lambda e: (self._rank(e.path), -e.lines))
        names = []
        for edit in edits[:files_shown]:
            name = one_line(edit.path, 120) + size_of(edit)
            if not edit.content:
                name += " (deleted)"
            if self._is_in_step(edit.path):
                name += ", which the next step names"
            names.append(name)
        if rest := edits[files_shown:]:
            names.append(plural(len(rest), "more file" if names else "file"))
        made = f'{commit.id[:7]} by {author_of(commit)}, "{subject_of(commit)}"'
        return f"- {made}: {'; '.join(names)}"

    @cached_property
    def _other_lines(self) -> list[str]:
        since = self._since
        uncommitted = since.uncommitted
        untold = sorted(path for path in since.changes if path not in self._told)
        loose = [path for path in untold if path in uncommitted]
        apart = [path for path in untold if path not in uncommitted and not since.last_commit(path)]
        lines = []
        if loose:
            files = file_list(self._state, loose)
            lines.append(f"Uncommitted changes (do not revert; whose is not known): {files}")
        if apart:
            names = [f"{one_line(path, 120)} ({since.changes[path].how})" for path in apart]
            lines.append(f"Not as they were: {listing(names, _FILES_SHOWN)}")
        if since.doubt:
            lines.append(f"This may not be exact: {since.doubt}.")
        return [bullet(line) for line in lines]

    def render(self, room: int) -> list[str]:
        """The newest commit comes first, then those that touch named files."""
        commits = self._since.commits
        older = sorted(commits[1:], key=lambda commit: min(map(self._rank, commit.edits)))
        chosen = [*commits[:1], *older][:_COMMITS_SHOWN]
        page = Page(room - _COUNT_ROOM)
        for newest in chosen[:1]:
            page.put((0, 0), self._commit_line(newest, 0))
            page.put((0, 0), self._commit_line(newest, 1))
        for number, line in enumerate(self._other_lines):
            page.put((2, number), line)
        shown = 0
        while shown < len(chosen) and page.put((0, shown), self._commit_line(chosen[shown], 1)):
            shown += 1
        shown = max(shown, page.has((0, 0)))
        for number, commit in enumerate(chosen[:shown]):
            page.put((0, number), self._commit_line(commit, _FILES_OF_A_COMMIT))
        page.free += _COUNT_ROOM
        if rest := len(commits) - shown:
            over = "Over " if self._since.capped else ""
            page.put((1,), f"- {over}{plural(rest, 'more commit')}: see `git log`.")
        return page.lines
