"""Each session's part in what has happened on this branch since the handoff."""

from __future__ import annotations

from typing import Literal, NamedTuple

from passdown.base.text import seconds_of, timestamp
from passdown.project import Project
from passdown.records.host_process import is_running
from passdown.records.record import Record, journal_of, session_file
from passdown.records.trail import Trail, Turn, end_turns, load_trail, records_with_trail
from passdown.records.transcript import ended_in_error
from passdown.store import journal
from passdown.store.layout import JOURNAL
from passdown.system.branches import switches_to, was_made_from

Presence = Literal["closed", "killed", "open", "unknown"]


class Thread(NamedTuple):
    record: Record
    trail: Trail
    turns: list[Turn]  # those of this branch
    active: str  # when it last did anything

    def presence(self, seen_from: Record | None) -> Presence:
        # A window that a usage limit stopped is left open, and the person goes on elsewhere.
        if self.record.ended or (
            self.unanswered and ended_in_error(self.record.context.transcript)
        ):
            return "closed"
        running = is_running(self.record.process)
        # A host's process outlives a conversation that was cleared with no end event.
        shared = seen_from and seen_from.context.hooked and seen_from.process == self.record.process
        if running is None or (running and shared):
            return "unknown"
        return "open" if running else "killed"

    @property
    def requests_gone(self) -> int:
        """Those that the trail's bounds left no room for."""
        return self.trail.dropped + sum(turn.forgotten for turn in self.turns)

    @property
    def unanswered(self) -> Turn | None:
        turn = self.trail.under_way
        return turn if self.turns and turn is self.turns[-1] else None


def thread_of(project: Project, record: Record) -> Thread:
    trail = load_trail(project.store, record)
    last_call = journal.modified(session_file(project.store, record, JOURNAL))
    active = max(trail.saved, record.started, timestamp(last_call))
    turn = trail.under_way
    if turn and turn.branch != project.branch_label and _has_switched(project, record, turn):
        follow_branch(project, turn)
    turns = [turn for turn in trail.turns if turn.branch == project.branch_label]
    return Thread(record, trail, turns, active)


def _has_switched(project: Project, record: Record, turn: Turn) -> bool:
    """No end of the turn said which branch it had moved to, so git's log of moves must."""
    rows = journal_of(project.store, record, record.progress.offset)
    commands = rows.of_kind(journal.EFFECT)
    if project.git is None or not commands:
        return False
    began = int(max(seconds_of(turn.time), commands[0].time))
    moves = switches_to(project.git, project.branch)
    return any(began <= moved <= rows[-1].time + 1 for moved in moves)


def follow_branch(project: Project, turn: Turn) -> None:
    """A turn belongs to the branch that it ends on."""
    left = turn.branch
    if left == project.branch_label or project.git is None:
        return
    turn.branch = project.branch_label
    if was_made_from(project.git, project.branch, left, int(seconds_of(turn.time))):
        turn.branched_from = left


def _with_inherited_turns(thread: Thread, threads: list[Thread]) -> Thread:
    """A session that makes a branch takes along what it knew, and leaves it on the old one too."""
    for maker in threads:
        fork = next((turn for turn in maker.turns if turn.branched_from), None)
        if fork and (maker is thread or thread.record.key in maker.record.briefed_on):
            turns = [
                turn
                for turn in thread.trail.turns
                if turn.branch == fork.branch
                or (turn.branch == fork.branched_from and turn.time <= fork.time)
            ]
            return thread._replace(turns=turns)
    return thread


def threads_here(project: Project, owner: str = "") -> list[Thread]:
    """Oldest first. One user of an application is not told what another asked."""
    threads = [
        thread_of(project, record)
        for record in records_with_trail(project.store)
        if (record.scope or "") == project.scope and record.context.owner == owner
    ]
    threads = [_with_inherited_turns(thread, threads) for thread in threads]
    return sorted((thread for thread in threads if thread.turns), key=lambda t: t.active)


def threads_known_to(project: Project, writer: Record | None) -> list[Thread]:
    """Those that this session's handoff would cover: its own, and those that it was briefed on.

    One that has gone on since, or is known to be open, is another window's.
    """
    known = []
    for thread in threads_here(project, writer.context.owner if writer else ""):
        key = thread.record.key
        if writer and key == writer.key:
            known.append(thread)
            continue
        briefed = writer is None or writer.briefed_on.get(key, "") >= thread.active
        if briefed and thread.presence(writer) != "open":
            known.append(thread)
    return known


def end_threads(project: Project, writer: Record | None, *, went_on: bool = False) -> None:
    """Hold the lock. `went_on` keeps the writer's last turn, which worked on after the handoff."""
    for thread in threads_known_to(project, writer):
        ended = [turn for turn in thread.turns if turn.branch == project.branch_label]
        if went_on and writer and thread.record.key == writer.key:
            ended = ended[:-1]
        end_turns(project.store, thread.record, thread.trail, ended)
