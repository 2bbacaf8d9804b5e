"""Write a session's turns into the trail. Hold the lock around each of these."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from passdown.base.errors import PassdownError
from passdown.project import Project
from passdown.records.record import Record
from passdown.records.threads import follow_branch, thread_of
from passdown.records.trail import (
    Trail,
    Turn,
    load_trail,
    save_trail,
)
from passdown.records.transcript import salvage
from passdown.records.words import COMMAND_BYTES, MESSAGE_BYTES, kept_words


def trail_is_turned_off(project: Project) -> bool:
    """The settings are frozen at stand-up, but a person who turns the trail off means now."""
    try:
        return not Project(project.root).settings.policy.trail
    except PassdownError:  # the next stand-up reports broken settings
        return False


def record_request(project: Project, record: Record, request: str) -> None:
    """A blank request opens a turn that the host began."""
    record.wound_down = False
    record.sent = ""
    if record.keeps_trail and trail_is_turned_off(project):
        policy = replace(record.settings.policy, trail=False)
        record.settings = replace(record.settings, policy=policy)
    if record.keeps_trail:
        trail = thread_of(project, record).trail  # an interrupted turn may have changed branch
        trail.begin(request, project.branch_label)
        save_trail(project.store, record, trail)


def record_answer(
    project: Project, record: Record, message: str, background: Sequence[str] = ()
) -> None:
    """Call it before the transcript's tokens are counted."""
    # What is said of the handoff itself is no news to its reader.
    about_handoff = bool(record.sent) or (record.wound_down and not record.progress.work)
    record.sent = ""
    if not record.keeps_trail or about_handoff:
        return
    trail = load_trail(project.store, record)
    answer = kept_words(message, MESSAGE_BYTES)
    turn = trail.under_way
    if turn is None and trail.turns and answer in ("", trail.turns[-1].answer):
        turn = trail.turns[-1]
    turn = turn or trail.begin("", project.branch_label)
    follow_branch(project, turn)
    turn.answer = answer or turn.answer
    turn.finished = True
    _note_running(trail, turn, background)
    # Some hosts tell a hook no exit code.
    for command, how in salvage(record.context.transcript, record.tally.offset).commands.items():
        kept = kept_words(command, COMMAND_BYTES)
        for earlier in trail.turns:
            earlier.failed.pop(kept, None)
        if how:
            turn.failed[kept] = how
    save_trail(project.store, record, trail)


def _note_running(trail: Trail, turn: Turn, background: Sequence[str]) -> None:
    """An empty list means that all have ended only from a host that is known to send one."""
    running = [kept_words(command, COMMAND_BYTES) for command in background if command]
    if running or any(earlier.lists_running for earlier in trail.turns):
        for earlier in trail.turns:
            earlier.background = []
        turn.background = running
        turn.lists_running = True


def record_handoff_asked(project: Project, record: Record) -> None:
    trail = load_trail(project.store, record)
    if trail.turns:
        trail.turns[-1].handoff_asked = True
        save_trail(project.store, record, trail)
