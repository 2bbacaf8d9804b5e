"""One project, opened: its folder, settings, handoff file, repository and store."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from pathlib import Path

from passdown.base.errors import PassdownError
from passdown.base.text import printable
from passdown.handoff.choice import HandoffChoice
from passdown.handoff.seal import JSON_KEY, MARK, short_hash
from passdown.hosts.table import HOST_FILES
from passdown.settings import Settings, load_settings
from passdown.store.layout import (
    CHARSETS,
    CONTENT_IDS,
    DATA_DIR,
    HANDOFF_NAMES,
    HANDOFFS,
    SETTINGS,
    find_worktree,
)
from passdown.store.root import project_root
from passdown.store.store import Store
from passdown.system.background import begin
from passdown.system.branches import detached_branch, rebasing_branch
from passdown.system.charsets import cache_charsets_in
from passdown.system.git import Git
from passdown.system.revision import Files, Snapshot, snapshot_folder, snapshot_repository
from passdown.system.stat_cache import StatCache

StrPath = str | os.PathLike[str]
_OWN_NAMES = (SETTINGS, *HANDOFF_NAMES)


class Project:
    def __init__(
        self,
        path: StrPath = ".",
        handoff: StrPath | None = None,
        settings: Settings | None = None,
    ) -> None:
        """A relative `handoff` is taken from `path`, like any file name on a command line."""
        self.root = project_root(path)
        self.store = Store(self.root)
        self.stat_cache = StatCache(self.store.folder / CONTENT_IDS)
        cache_charsets_in(self.store.folder / CHARSETS)
        self.settings = settings or load_settings(self.root)
        self._coming_snapshot: Callable[[], Snapshot] | None = None
        self._chosen = None
        if handoff is not None:
            file = Path(path, handoff)
            self._chosen = file.parent.resolve() / file.name

    @cached_property
    def git(self) -> Git | None:
        top = find_worktree(str(self.root))
        if top is None:
            return None
        git = Git(self.root)
        return None if top != str(self.root) and git.ignores_folder() else git

    @cached_property
    def branch(self) -> str:
        name = self.git.branch() if self.git else None
        if self.git and name is None:
            find = detached_branch if self.settings.per_branch else rebasing_branch
            name = find(self.git)
        return name or "HEAD"

    @property
    def branch_label(self) -> str:
        """As the store spells it, since git allows names that are not valid UTF-8."""
        return printable(self.branch)

    def branch_of(self, name: str) -> str | None:
        """The branch whose handoff a file would be, if there is one for each."""
        start, found, end = self.settings.handoff_pattern.partition("{branch}")
        fits = found and name.startswith(start) and name[len(start) :].endswith(end)
        return name[len(start) :].removesuffix(end) if fits else None

    @cached_property
    def scope(self) -> str:
        """Blank for the project's own handoff; else the name of the one that stands apart."""
        if self._chosen is None or self.branch_of(self.handoff_name):
            return ""
        usual = Project(self.root, settings=self.settings).handoff_name
        return "" if self.handoff_name == usual else self.handoff_name

    @cached_property
    def handoff_path(self) -> Path:
        if self._chosen:
            return self._chosen
        if self.settings.handoff:
            name = self.settings.handoff_pattern
            if self.settings.per_branch:
                name = name.replace("{branch}", self.branch)
            return Path(os.path.normpath(self.root / name))
        return self.root / self._choice.name

    @cached_property
    def _choice(self) -> HandoffChoice:
        return HandoffChoice(self.root, self.git, self._sealed_in_store)

    @property
    def found_handoffs(self) -> list[str]:
        """Every file that could be the handoff, best first. This searches the project."""
        return self._choice.found

    def memory_name(self, handoff: str) -> str:
        """Where the store keeps a handoff's earlier texts on this branch."""
        return f"{HANDOFFS}/{short_hash(handoff)}/{short_hash(ascii(self.branch))}.json"

    def _sealed_in_store(self, handoff: str) -> bool:
        try:
            kept = (self.store.folder / self.memory_name(handoff)).read_bytes()
        except (OSError, UnicodeError):
            return False
        return f"<!-- {MARK}".encode() in kept or JSON_KEY.encode() in kept

    def handoff_at(self, commit: str) -> bytes | None:
        name = self.handoff_target
        if commit == "HEAD" and name in self._choice.seen_at_head:
            return self._choice.seen_at_head.pop(name)  # only once, since HEAD moves
        return self.git.file_at(commit, name) if self.git else None

    def with_usual_handoff(self) -> Project:
        """For writing our handoff beside another tool's log."""
        project = Project(self.root, settings=self.settings)
        project.handoff_path = self.root / HANDOFF_NAMES[0]
        return project

    @property
    def handoff_was_found(self) -> bool:
        """Whether nobody named the handoff."""
        return not (self._chosen or self.settings.handoff)

    @cached_property
    def handoff_name(self) -> str:
        """The handoff as people would name it: from the project's root, where it lies below."""
        path = self.handoff_path
        name = (path.relative_to(self.root) if path.is_relative_to(self.root) else path).as_posix()
        if any("\ud800" <= character <= "\udfff" for character in name):
            raise PassdownError(f"The name {name} is not valid UTF-8.", "Rename it.")
        return name

    @property
    def handoff_target(self) -> str:
        """The file of the project that holds its text: another, if the handoff is a link."""
        target = Path(os.path.realpath(self.handoff_path))
        inside = target.is_relative_to(self.root)
        return target.relative_to(self.root).as_posix() if inside else self.handoff_name

    def own_files(self, paths: Collection[str]) -> list[str]:
        """Those of the paths that are passdown's own, and so no part of the revision."""
        exact = {self.handoff_name, self.handoff_target, *HOST_FILES}
        endings = (*_OWN_NAMES, *exact, ".passdown-tmp")
        own = [
            path
            for path in paths
            if (DATA_DIR in path or path.endswith(endings)) and _is_own(path, exact)
        ]
        if self.settings.per_branch:
            start = self.settings.handoff_pattern.partition("{branch}")[0]
            own += [path for path in paths if path.startswith(start) and self.branch_of(path)]
        return list(dict.fromkeys(own))

    def snapshot(self) -> Snapshot:
        read, self._coming_snapshot = self._coming_snapshot, None
        return read() if read else self._read_files()

    def _read_files(self) -> Snapshot:
        if self.git:
            return snapshot_repository(self.git, self.own_files, self.stat_cache)
        return snapshot_folder(self.root, self.own_files, self.stat_cache)

    @contextlib.contextmanager
    def reading_ahead(self, activity: Callable[[], object] = lambda: None) -> Iterator[None]:
        """Begin a session's next snapshot now, so that git works while Python loads modules.

        It is taken again if `activity` gives another answer by the time that it is needed.
        """
        self.stat_cache.learns = True
        self.own_files(())  # settles which file is the handoff, before there are two threads
        before = activity()
        wait = begin(self._read_files)

        def read() -> Snapshot:
            snapshot = wait()
            return snapshot if activity() == before else self._read_files()

        self._coming_snapshot = read
        try:
            yield
        finally:
            self._coming_snapshot = None
            with contextlib.suppress(Exception):  # unused, it must still remove its scratch folder
                wait()

    def files_at(self, commit: str) -> Files | None:
        files = self.git.tree(commit) if self.git else None
        for path in self.own_files(files or ()):
            assert files is not None
            del files[path]
        return files


def _is_own(path: str, exact: set[str]) -> bool:
    return (
        path in exact
        or path.rpartition("/")[2] in _OWN_NAMES
        or path.endswith(".passdown-tmp")
        or f"/{DATA_DIR}/" in f"/{path}/"
    )
