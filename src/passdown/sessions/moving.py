"""A session goes on in another checkout: its record there, and the request that it takes along."""

from __future__ import annotations

from functools import cache
from pathlib import Path

from msgspec.structs import replace

from passdown.base.text import now, seconds_of
from passdown.project import Project
from passdown.records.checkpoints import checkpoint
from passdown.records.record import (
    Gathered,
    Progress,
    Record,
    load_record,
    save_record,
    session_file,
    update_record,
)
from passdown.records.trail import Trail, Turn, load_trail, save_trail
from passdown.sessions import unforeseen
from passdown.sessions.session import stand_up, take_entries
from passdown.store.layout import TRAIL_AWAY
from passdown.store.store import Store
from passdown.system.branches import creation_time
from passdown.verifier.seen_commands import unasked
from passdown.verifier.state import State


@unasked()
def move_session(key: str, source: str, target: str, *, mid_turn: bool) -> bool:
    """Returns whether it moved. `source` is `target` where the checkout that it left is gone."""
    record = load_record(Store(Path(source)), key)
    if record is None:
        return False
    # The settings stay frozen, and a worktree may not even have their file.
    entered = Project(target, settings=record.settings)
    if record.scope:
        entered = Project(target, record.handoff, record.settings)
    if not _enter(entered, record):
        return False
    if source != target:
        left = Project(source, record.handoff, record.settings)
        worked = _close(left, record)
        if mid_turn:
            _carry_request(left, entered, record, worked=worked)
    elif mid_turn:
        _recover_request(entered, record)
    entered.store.remove(session_file(entered.store, record, TRAIL_AWAY))
    return True


def refresh_rules(root: str, key: str) -> None:
    """Write the session's rules in a checkout again, with its register as it is now."""
    if known := load_record(Store(Path(root)), key):
        project = Project(root, known.handoff, known.settings)
        with update_record(project.store, known) as record:
            take_entries(record, State(project, record.context))


def _enter(project: Project, record: Record) -> bool:
    """Nothing is verified: a checkout that differs from the first is what the session asked for."""
    with project.store.lock():
        known = load_record(project.store, record.key)
        fresh = Progress(gathered=Gathered(context=record.tally.context))
        arriving = replace(
            record,
            handoff=project.handoff_name,
            branch=project.branch_label,
            briefed_on=known.briefed_on if known else {},
            progress=known.progress if known else fresh,
        )
        if not save_record(project.store, arriving):
            return False
        session = stand_up(
            project,
            record.host,
            record.id,
            record.context,
            findings=record.findings,
            process=record.process,
        )
        unforeseen.watch(project, session.record, lambda: session.state.snapshot)
    return True


def _close(project: Project, known: Record) -> bool:
    """Returns whether the turn has changed any file here."""
    with update_record(project.store, known) as record:
        before = record.progress.work
        checkpoint(project, record, cache(project.snapshot))
        record.ended = now()
        return record.progress.work != before


def _carry_request(left: Project, entered: Project, record: Record, *, worked: bool) -> None:
    """The turn under way moves. A copy stays, as finished, with any work that it has done."""
    old = load_trail(left.store, record)
    turn = old.under_way
    if turn is None:
        return
    earlier = []
    if _was_branched_in(turn, entered):  # then what was asked before leads up to its work
        earlier = [each for each in old.turns[:-1] if each.branch == turn.branch]
    _go_on_with(entered, record, turn, earlier)
    with left.store.lock():
        old = load_trail(left.store, record)
        if old.under_way and worked:
            old.turns[-1].finished = True
        elif old.under_way:
            old.turns.pop()
        save_trail(left.store, record, old)


def _recover_request(project: Project, record: Record) -> None:
    spare = project.store.read(session_file(project.store, record, TRAIL_AWAY), Trail)
    if spare and spare.under_way:
        _go_on_with(project, record, spare.under_way, [])


def _go_on_with(project: Project, record: Record, turn: Turn, earlier: list[Turn]) -> None:
    with project.store.lock():
        trail = load_trail(project.store, record)
        if not trail.turns:
            trail.turns = [replace(each, branch=project.branch_label) for each in earlier]
        elif _is_same(trail.turns[-1], turn):  # it has been here before in this turn
            trail.turns.pop()
        trail.turns.append(replace(turn, branch=project.branch_label))
        save_trail(project.store, record, trail)


def _is_same(one: Turn, other: Turn) -> bool:
    return (one.time, one.request) == (other.time, other.request)


def _was_branched_in(turn: Turn, project: Project) -> bool:
    if project.git is None:
        return False
    return creation_time(project.git, project.branch) >= int(seconds_of(turn.time))
