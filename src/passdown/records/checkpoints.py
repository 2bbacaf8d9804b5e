"""Checkpoints, and what they and the journal say of work that no handoff describes."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from passdown.project import Project
from passdown.records.record import Record, journal_of, records_of
from passdown.store import journal
from passdown.system.revision import Files, Snapshot, differing

_SIDE_BY_SIDE = 8


class Unfinished(NamedTuple):
    """What sessions have done since the seal."""

    checkpointed: set[str]  # files that are exactly as a checkpoint has them
    journalled: set[str]  # files that a session wrote after its last checkpoint
    unclosed: bool = False  # the last session that changed anything never closed
    unaccounted: bool = False  # since its last checkpoint it ran commands, which may write anything


class Work(NamedTuple):
    """One session's uncommitted files."""

    certain: set[str]  # just as it left them
    likely: set[str]  # changed since a turn began in which it ran commands, and which never ended


def checkpoint(project: Project, record: Record, snapshot: Callable[[], Snapshot]) -> None:
    """Add what the session has changed to its record."""
    store = project.store
    progress = record.progress
    rows = journal_of(store, record, progress.offset)
    progress.offset = rows.end
    if not rows.effects():
        return
    files = snapshot().files
    written = rows.targets(journal.WRITE)
    before = store.load_files(progress.turn)
    changed = (
        sorted(written & snapshot().uncommitted) if before is None else differing(before, files)
    )
    if not rows.of_kind(journal.EFFECT):
        changed = [path for path in changed if path in written]  # the rest is someone else's
    elif not written.issuperset(changed):
        theirs = written_by_others(project, record) - written
        changed = [path for path in changed if path not in theirs]
    work = (store.load_files(progress.work) or {}) | {path: files.get(path, "") for path in changed}
    start = before if progress.start == progress.turn else store.load_files(progress.start)
    work = {path: id_ for path, id_ in work.items() if start is None or start.get(path, "") != id_}
    progress.work = store.save_files(work) if work else ""
    progress.turn = store.save_snapshot(snapshot())


def written_by_others(project: Project, record: Record) -> set[str]:
    """The files that are just as a session beside this one left them."""
    found = set()
    for other in records_of(project, _SIDE_BY_SIDE):
        if other.key != record.key and not other.ended:
            rows = journal_of(project.store, other, other.progress.sealed_offset)
            left = {row.target: row.detail for row in rows.of_kind(journal.WROTE)}
            found |= {
                p for p, was in left.items() if was == journal.signature(str(project.root / p))
            }
    return found


def _checkpointed(project: Project, record: Record, snapshot: Snapshot) -> set[str]:
    work: Files = project.store.load_files(record.progress.work) or {}
    return {path for path, id_ in work.items() if snapshot.files.get(path, "") == id_}


def _journalled(project: Project, rows: journal.Rows, snapshot: Snapshot) -> set[str]:
    """Written files that nobody has touched since, or whose write was cut short."""
    last = {row.target: row for row in rows.of_kind(journal.WRITE, journal.WROTE)}
    found = set()
    for path, row in last.items():
        if row.kind == journal.WROTE:
            as_left = row.detail == journal.signature(str(project.root / path))
        else:
            as_left = path in snapshot.uncommitted or project.git is None
        if as_left:
            found.add(path)
    return found


def unfinished_work(project: Project, basis: str, snapshot: Callable[[], Snapshot]) -> Unfinished:
    found: Unfinished | None = None
    for record in records_of(project):
        if record.basis != basis or record.context.task:  # the harness keeps its own account
            continue
        progress = record.progress
        rows = journal_of(project.store, record, progress.offset)
        cut_short = bool(rows.effects())
        if not cut_short and not progress.work:
            continue
        if found is None:
            found = Unfinished(
                set(), set(), cut_short or not record.ended, bool(rows.of_kind(journal.EFFECT))
            )
        found.checkpointed.update(_checkpointed(project, record, snapshot()))
        found.journalled.update(_journalled(project, rows, snapshot()))
    return found or Unfinished(set(), set())


def work_of(project: Project, record: Record, snapshot: Callable[[], Snapshot]) -> Work:
    rows = journal_of(project.store, record, record.progress.offset)
    if not (record.progress.work or rows.effects()):
        return Work(set(), set())
    now = snapshot()
    certain = _checkpointed(project, record, now) | _journalled(project, rows, now)
    certain.discard(project.handoff_name)
    likely: set[str] = set()
    before = project.store.load_files(record.progress.turn)
    if before is not None and rows.of_kind(journal.EFFECT):
        likely = set(differing(before, now.files)) - certain - written_by_others(project, record)
    if project.git:
        return Work(certain & now.uncommitted, likely & now.uncommitted)
    return Work(certain, likely)
