"""Record the project's files in a seal, and later find which of them have moved."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Collection
from typing import Any, NamedTuple

from passdown.base.errors import PassdownError
from passdown.handoff.artifacts import declared_artifacts, named_artifacts
from passdown.handoff.document import Handoff
from passdown.handoff.seal import JSON_KEY, MARK, Seal
from passdown.project import Project
from passdown.store.layout import SEALED_HERE
from passdown.store.store import Store
from passdown.system.files import read_text, stays_inside
from passdown.system.revision import (
    ALGORITHM,
    Files,
    Snapshot,
    differing,
    digest,
    snapshot_folder,
)

UNTRACKED_LISTED = 100
_ID_LENGTH = 12
_MARKS_KEPT = 1000


class Change(NamedTuple):
    path: str
    before: str | None  # a content id; None when the file was not there
    after: str | None
    artifact: bool = False
    stray: bool = False  # untracked, and not named by the handoff

    @property
    def how(self) -> str:
        if self.before is None:
            return "added"
        return "deleted" if self.after is None else "changed"


class Drift(NamedTuple):
    changes: list[Change]
    absent: int = 0  # files that git never carried, and that are not here
    doubt: str = ""  # why the changes may not be the whole or exact list


def _path_hash(path: str) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:10]


def _short(content_id: str | None) -> str | None:
    return content_id and content_id[:_ID_LENGTH]


def _under(folder: str, files: Files) -> Files:
    return {path: id_ for path, id_ in files.items() if path.startswith(folder)}


def _folder_id(folder: str, files: Files) -> str:
    return digest(_under(folder, files))[-_ID_LENGTH:]


def _ignored_folder_id(project: Project, folder: str) -> str | None:
    path = project.root / folder
    files = snapshot_folder(path, project.own_files, project.stat_cache).files
    return _folder_id("", files) if path.is_dir() else None


def artifacts_of(project: Project, handoff: Handoff, files: Collection[str]) -> list[str]:
    names = named_artifacts(handoff, project.root, files)
    own = project.own_files([name.rstrip("/") for name in names])
    return [name for name in names if name.rstrip("/") not in own and not is_handoff(project, name)]


def is_handoff(project: Project, path: str) -> bool:
    """Whether a file is some other sealed handoff, which is no part of the work."""
    if not path.endswith((".md", ".json", ".txt")) or not (project.root / path).is_file():
        return False
    try:
        text = read_text(project.root / path, guess=True).text
        marked = f"\n<!-- {MARK} v" in text or f'"{JSON_KEY}"' in text
        return marked and Handoff(text, path).seal is not None
    except PassdownError:
        return False


def _local_mark(artifacts: Files, local: list[str]) -> str:
    return digest({name: artifacts.get(name, "") for name in local})


def _mark_sealed_here(store: Store, mark: str) -> None:
    """This is the checkout whose ignored and untracked artifacts the seal describes."""
    marks = store.recall(SEALED_HERE, list[str]) or []
    if mark not in marks:
        store.keep(SEALED_HERE, [*marks, mark][-_MARKS_KEPT:])


def _was_sealed_here(store: Store, seal: Seal) -> bool:
    mark = _local_mark(seal.artifacts, seal.local)
    # 0.1.0 kept the mark among the lists of files.
    return mark in (store.recall(SEALED_HERE, list[str]) or []) or store.has_files(mark)


def _artifact_ids(
    project: Project, handoff: Handoff, snapshot: Snapshot
) -> tuple[Files, list[str]]:
    """Each artifact's id, and those that git does not carry to other clones."""
    artifacts: Files = {}
    local = []
    for name in artifacts_of(project, handoff, snapshot.files):
        if not name.endswith("/"):
            artifacts[name] = _short(snapshot.reread(name)) or ""
            if name not in snapshot.files:
                local.append(name)
        elif inside := _under(name, snapshot.files):
            artifacts[name] = _folder_id(name, snapshot.tracked)
            loose = sorted(p for p in snapshot.untracked & inside.keys() if p.isprintable())
            for path in loose[:UNTRACKED_LISTED]:
                if path not in artifacts:
                    local.append(path)
                artifacts[path] = _short(inside[path]) or ""
        else:
            artifacts[name] = _ignored_folder_id(project, name) or ""
            local.append(name)
    return artifacts, local


def is_among(path: str, names: Collection[str]) -> bool:
    """Whether it is one of them, or lies in one that is a folder."""
    return path in names or path.startswith(tuple(name for name in names if name.endswith("/")))


def file_facts(project: Project, handoff: Handoff, snapshot: Snapshot) -> dict[str, Any]:
    """The fields of a seal that describe the files."""
    artifacts, local = _artifact_ids(project, handoff, snapshot)
    declared = declared_artifacts(handoff, project.root, snapshot.files)
    listed = sorted(snapshot.untracked, key=lambda path: (path not in artifacts, path))
    pairs = [f"{_path_hash(p)}:{snapshot.files[p][:10]}" for p in listed[:UNTRACKED_LISTED]]
    project.store.save_files(snapshot.tracked, snapshot.revision)
    if local:
        _mark_sealed_here(project.store, _local_mark(artifacts, local))
    return {
        "revision": snapshot.revision,
        "base": (project.git.commit_id() or "")[:_ID_LENGTH] if project.git else "",
        "whole": project.store.save_snapshot(snapshot) if listed else "",
        "artifacts": artifacts,
        "local": local,
        "declared": [name for name in artifacts if name in declared],
        "untracked": " ".join(pairs),
    }


class _Comparison:
    """One seal against one snapshot."""

    def __init__(self, project: Project, seal: Seal, snapshot: Snapshot) -> None:
        self.project, self.seal, self.snapshot = project, seal, snapshot
        self.listed = dict(pair.partition(":")[::2] for pair in seal.untracked.split())
        intact = snapshot.revision == seal.revision
        # The files that were untracked at the seal, whether or not they have been committed since.
        self.loose = self._listed_among(snapshot.untracked if intact else snapshot.files)
        adopted = self.loose - snapshot.untracked
        self.tracked = (
            snapshot.without(snapshot.untracked | adopted) if adopted else snapshot.tracked
        )
        self.same = intact or snapshot.revision == seal.whole
        self.same = self.same or bool(adopted and digest(self.tracked) == seal.revision)

    def _listed_among(self, paths: Collection[str]) -> set[str]:
        return {p for p in paths if _path_hash(p) in self.listed} if self.listed else set()

    def _baseline(self) -> tuple[Files | None, str]:
        """The tracked files at the seal, and a doubt if they are only close to that."""
        project, seal = self.project, self.seal
        if (files := project.store.load_files(seal.revision)) is not None:
            return files, ""
        if project.git is None:
            return None, "the list of files at the seal is not on this machine"
        sealing = project.git.commit_adding(project.handoff_target, seal.id, seal.base)
        near = None
        for commit in filter(None, [sealing, seal.base]):
            if (files := project.files_at(commit)) is not None:
                all_committed = digest(files) == seal.whole
                for path in self._listed_among(files):
                    del files[path]
                if all_committed or digest(files) == seal.revision:
                    return files, ""
                near = files if commit == seal.base else near
        if near is not None:
            return (
                near,
                "compared with the commit before the seal, so it lists that session's work too",
            )
        return None, "this clone lacks the commit that would name the files"

    def other_changes(self) -> tuple[list[Change], str]:
        files, untracked = self.snapshot.files, self.snapshot.untracked
        changes = [
            Change(path, before, files[path], stray=path in untracked)
            for path in sorted(self.loose)
            if not files[path].startswith(before := self.listed[_path_hash(path)])
        ]
        changes = [change for change in changes if not is_handoff(self.project, change.path)]
        if self.same:
            return changes, ""
        baseline, doubt = self._baseline()
        if baseline is None:
            return changes, doubt
        released = {path: files[path] for path in untracked if path in baseline}
        current = self.tracked | released if released else self.tracked
        whole = self.project.store.load_files(self.seal.whole) or {}
        for path in differing(baseline, current):
            change = Change(path, baseline.get(path) or whole.get(path), current.get(path))
            if change.before != change.after and not is_handoff(self.project, path):
                changes.append(change)
        return changes, doubt

    def artifact_id(self, name: str) -> str | None:
        if not name.endswith("/"):
            found, sealed = _short(self.snapshot.reread(name)), self.seal.artifacts[name]
            # A CRLF file that git did not list at the seal gets another id on being added.
            unlisted = found != sealed and (name in self.seal.local or not self.seal.base)
            return sealed if unlisted and _short(self.snapshot.direct_id(name)) == sealed else found
        if name in self.seal.local:
            return _ignored_folder_id(self.project, name)
        return self.seal.artifacts[name] if self.same else _folder_id(name, self.tracked)


def drift_since_seal(project: Project, seal: Seal, snapshot: Snapshot) -> Drift:
    comparison = _Comparison(project, seal, snapshot)
    if seal.revision.startswith(ALGORITHM + ":"):
        others, doubt = comparison.other_changes()
    else:
        others, doubt = [], f"the revision's algorithm, {seal.revision.partition(':')[0]}, is newer"
    changes = {change.path: change for change in others}
    absent = len(comparison.listed) - len(comparison.loose)
    sealed_here = _was_sealed_here(project.store, seal)
    for name, before in seal.artifacts.items():
        if not stays_inside(project.root, name):
            continue
        after = comparison.artifact_id(name)
        # Another checkout has its own .env or build output, or none, and that is no drift.
        foreign = name in seal.local and not sealed_here
        if after is None and foreign:
            absent += _path_hash(name) not in comparison.listed
        elif after == before:
            changes.pop(name, None)
        elif foreign and not snapshot.carries(name):
            changes[name] = Change(name, before, after, stray=True)
        elif not name.endswith("/") or name in seal.local or doubt:
            changes[name] = Change(name, before, snapshot.reread(name) or after, artifact=True)
        else:
            inside = [c for c in others if c.path.startswith(name) and not c.stray]
            changes |= {change.path: change._replace(artifact=True) for change in inside}
    return Drift(sorted(changes.values()), absent, doubt)


def new_untracked(project: Project, seal: Seal, snapshot: Snapshot) -> list[Change]:
    """The untracked files that were not there at the seal. They never stop a session."""
    listed = {pair.partition(":")[0] for pair in seal.untracked.split()}
    if not snapshot.untracked:
        return []
    # In the order of `files`, which is nearly sorted, so that later sorting is quick.
    new = list(filter(snapshot.untracked.__contains__, snapshot.files))
    if len(listed) >= UNTRACKED_LISTED:
        whole = project.store.load_files(seal.whole)
        if whole is None:  # another checkout's list, which the seal holds only in part
            return []
        new = [path for path in new if path not in whole]
    elif listed:
        new = [path for path in new if _path_hash(path) not in listed]
    return [Change(path, None, snapshot.files[path], stray=True) for path in new]


def drift_since_commit(
    project: Project, handoff: Handoff, commit: str, snapshot: Snapshot
) -> Drift:
    """For a handoff that was never sealed: what has moved since the commit that saved it."""
    baseline = project.files_at(commit) or {}
    named = artifacts_of(project, handoff, baseline)
    folders = tuple(name for name in named if name.endswith("/"))
    current = snapshot.without(snapshot.untracked - baseline.keys()).copy()
    current |= {name: snapshot.reread(name) or "" for name in named if name in current}
    return Drift(
        [
            Change(
                path,
                baseline.get(path),
                current.get(path),
                path in named or path.startswith(folders),
            )
            for path in differing(baseline, current)
            if not is_handoff(project, path)
        ]
    )
