"""Write a session's turns into the trail. Hold the lock around each of these."""

from __future__ import annotations

from collections.abc import Sequence

from passdown.project import Project
from passdown.records.record import Record
from passdown.records.threads import follow_branch
from passdown.records.trail import MESSAGE_BYTES, kept_words, load_trail, save_trail
from passdown.records.transcript import salvage

_COMMAND_BYTES = 300


def record_request(project: Project, record: Record, request: str) -> None:
    """A blank request opens a turn that the host began."""
    record.wound_down = False
    record.sent = ""
    if record.keeps_trail:
        trail = load_trail(project.store, record)
        trail.begin(request, project.branch)
        save_trail(project.store, record, trail)


def record_answer(
    project: Project, record: Record, message: str, background: Sequence[str] = ()
) -> None:
    """Call it after the checkpoint, and before the transcript's tokens are counted."""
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
    turn = turn or trail.begin("", project.branch)
    follow_branch(project, trail, turn)
    turn.answer = answer or turn.answer
    turn.finished = True
    known = {command for earlier in trail.turns for command in earlier.background}
    running = (kept_words(command, _COMMAND_BYTES) for command in background)
    turn.background += [command for command in running if command and command not in known]
    # Some hosts tell a hook no exit code.
    for command, how in salvage(record.context.transcript, record.tally.offset).commands.items():
        kept = kept_words(command, _COMMAND_BYTES)
        for earlier in trail.turns:
            earlier.failed.pop(kept, None)
        if how:
            turn.failed[kept] = how
    save_trail(project.store, record, trail)


def record_handoff_asked(project: Project, record: Record) -> None:
    trail = load_trail(project.store, record)
    if trail.turns:
        trail.turns[-1].handoff_asked = True
        save_trail(project.store, record, trail)
