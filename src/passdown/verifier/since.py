"""What differs from the content that the handoff's prose was written on, whoever made it."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

import msgspec

from passdown.base.redact import scrub
from passdown.base.text import one_line, printable
from passdown.handoff.seal import Seal
from passdown.project import Project
from passdown.system.commits import MOST_COMMITS, Commit, Edit, commits_after, uncommitted_edits
from passdown.system.revision import Snapshot
from passdown.tasks.files import TASKS
from passdown.verifier.drift import Change, Drift, drift_since_seal, new_untracked

_COUNTED_FILES = 200


def size_of(edit: Edit) -> str:
    """As " (+3 -1)", or blank where the lines were not counted."""
    counts = []
    if edit.added:
        counts.append(f"+{edit.added}")
    if edit.removed:
        counts.append(f"-{edit.removed}")
    return f" ({' '.join(counts)})" if counts else ""


def author_of(commit: Commit) -> str:
    return one_line(commit.author, 60)


def subject_of(commit: Commit, limit: int = 120) -> str:
    return one_line(scrub(commit.subject[:1000]), limit)


class Since:
    """`base` is the commit that the prose dates from, and `stand_in` finds one if that is gone."""

    def __init__(
        self,
        project: Project,
        snapshot: Snapshot,
        changes: dict[str, Change],
        base: str = "",
        stand_in: Callable[[], str] = str,
        doubt: str = "",
    ) -> None:
        self._project = project
        self._snapshot = snapshot
        self._base = base
        self._stand_in = stand_in
        self.changes = changes
        self.doubt = doubt  # why there may be more than is listed
        self.capped = False  # there are more commits than were read

    def __bool__(self) -> bool:
        return bool(self.changes or self.doubt or self.commits)

    @cached_property
    def _log(self) -> list[Commit]:
        git = self._project.git
        if git is None:
            return []
        log = commits_after(git, self._base, but=TASKS) if self._base else None
        if log is None and (stand_in := self._stand_in()):
            log = commits_after(git, stand_in, but=TASKS)
        log = log or []
        self.capped = len(log) == MOST_COMMITS
        return log

    @cached_property
    def commits(self) -> list[Commit]:
        """Newest first, less those that only record the sealed content or passdown's own files."""
        counted = []
        moved: set[str] = set()
        for commit in reversed(self._log):
            for path in self._project.own_files(commit.edits):
                del commit.edits[path]
            if any(p in moved or not self._is_as_sealed(e) for p, e in commit.edits.items()):
                moved.update(commit.edits)
                counted.append(commit)
        return counted[::-1]

    def _is_as_sealed(self, edit: Edit) -> bool:
        change = self.changes.get(edit.path)
        sealed = change.before if change else self._snapshot.files.get(edit.path)
        # A seal abbreviates some ids.
        return edit.content.startswith(sealed) if sealed else not edit.content

    @property
    def uncommitted(self) -> frozenset[str]:
        return self._snapshot.uncommitted

    @cached_property
    def _counted(self) -> dict[str, Edit]:
        """The first few hundred uncommitted files, those that differ from the seal's first."""
        git, uncommitted = self._project.git, self.uncommitted
        if git is None:
            return {}
        paths = sorted(path for path in self.changes if path in uncommitted)
        if len(paths) < _COUNTED_FILES:
            paths += sorted(uncommitted.difference(paths))
        return uncommitted_edits(git, paths[:_COUNTED_FILES], self._snapshot.untracked)

    def uncommitted_size(self, path: str) -> str:
        return size_of(self._counted.get(path, Edit(path)))

    @cached_property
    def _last_commits(self) -> dict[str, Commit]:
        return {path: commit for commit in reversed(self.commits) for path in commit.edits}

    def last_commit(self, path: str) -> Commit | None:
        return self._last_commits.get(path)

    def account_of(self, change: Change) -> str:
        """What happened to a file, with its author, subject and size where git knows them."""
        if change.path in self.uncommitted:
            return f"{change.how}{self.uncommitted_size(change.path)}, not committed"
        if commit := self.last_commit(change.path):
            size = size_of(commit.edits[change.path])
            made = f'{commit.id[:7]} by {author_of(commit)}, "{subject_of(commit)}"'
            return f"{change.how}{size} in {made}"
        return change.how

    def to_json(self) -> dict[str, Any] | None:
        if not self:
            return None
        commits = [
            {
                "id": commit.id,
                "author": author_of(commit),
                "subject": subject_of(commit, 1000),
                "files": [
                    {"path": printable(edit.path), "added": edit.added, "removed": edit.removed}
                    for edit in commit.edits.values()
                ],
            }
            for commit in self.commits
        ]
        return {"commits": commits, "files": [printable(path) for path in sorted(self.changes)]}


def since_prose_of(project: Project, seal: Seal, snapshot: Snapshot, drift: Drift) -> Since:
    """`drift` is that from the seal itself, which may be newer than its prose."""
    changes = {change.path: change for change in drift.changes}
    first = seal
    if seal.written:
        first = Seal(authority=seal.authority, **msgspec.structs.asdict(seal.written))
        drift = drift_since_seal(project, first, snapshot)
        # Only the newer seal knows of the artifacts that git ignores.
        changes = {path: change for path, change in changes.items() if path in seal.local}
        changes |= {change.path: change for change in drift.changes}
    for change in new_untracked(project, first, snapshot):
        changes.setdefault(change.path, change)

    def sealing_commit() -> str:
        if project.git is None or not first.id:
            return ""
        return project.git.commit_adding(project.handoff_target, first.id, first.base) or ""

    return Since(project, snapshot, changes, first.base, sealing_commit, drift.doubt)
