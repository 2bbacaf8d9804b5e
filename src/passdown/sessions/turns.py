"""The turns of an interactive session: checkpoint each, seal a rewrite, and ask for one rarely."""

from __future__ import annotations

import time
from functools import cache
from typing import NamedTuple

from passdown.base.errors import PassdownError
from passdown.base.text import listing
from passdown.handoff.instructions import rewrite_request
from passdown.records.checkpoints import checkpoint, stored_message
from passdown.records.record import Record, journal_of, load_record
from passdown.records.tokens import tallied
from passdown.sessions.session import Session, path_notes
from passdown.store import journal

QUIET_SECONDS = 30 * 60


class TurnEnd(NamedTuple):
    request: str = ""  # for the agent, which then goes on
    notice: str = ""  # for the person


def begin_turn(session: Session) -> None:
    """What a person changed between turns is not the session's work."""
    project = session.project
    snapshot = cache(project.snapshot)
    with session.updating() as record:
        checkpoint(project, record, snapshot)  # an interrupted turn had no checkpoint of its own
        record.progress.turn = project.store.save_snapshot(snapshot())
        record.notes = path_notes(session.state)
        record.ended = ""
    state = session.state
    if (text := state.history.current) is state.handoff and text is not None:
        state.history.remember(text, settled=state.reviewed)  # the agent may now overwrite it


def end_turn(session: Session, message: str, *, may_ask: bool) -> TurnEnd:
    project, record = session.project, session.record
    if not record.context.attended or (record.blocked):
        return TurnEnd()
    with session.updating() as record:
        checkpoint(project, record, cache(project.snapshot))
        progress = record.progress
        progress.message = stored_message(message) or progress.message
        record.tally = tallied(record.context.transcript, record.tally)
    may_ask = may_ask and record.settings.policy.enforce
    try:
        if _rewrote_handoff(session, record):
            return _seal(session)
    except PassdownError as error:
        # One request to repair it; after that only the person hears of it, so nothing loops.
        if may_ask and progress.asked_about != "refusal" and _count(session, "refusal"):
            return TurnEnd(f"passdown could not seal the handoff. {error}")
        return TurnEnd(notice=f"passdown: the handoff is not sealed. {error}")
    quiet = time.time() - progress.asked > QUIET_SECONDS
    due = progress.work and progress.work != progress.asked_about and quiet
    if may_ask and due and _count(session, progress.work):
        return TurnEnd(_request(session, record))
    return TurnEnd()


def _count(session: Session, about: str) -> bool:
    """Never ask without having recorded it: some hosts would let us ask for ever."""
    with session.updating() as record:
        record.progress.asked = time.time()
        record.progress.asked_about = about
    stored = load_record(session.project.store, record.key)
    return stored is not None and stored.progress.asked == record.progress.asked


def _rewrote_handoff(session: Session, record: Record) -> bool:
    """Whether the handoff's new text or seal is this session's doing, and not another's."""
    rows = journal_of(session.project.store, record, record.progress.sealed_offset)
    if not rows.effects():
        return False
    current = session.state.history.current
    if current is None:
        return False
    if current.seal and current.seal.id != record.basis and not current.edited:
        if "winddown" not in rows.targets(journal.EFFECT):
            return False
        # Sealed in a sandbox that hides the store, so the record has not heard of it.
        with session.updating() as changing:
            changing.basis = current.seal.id
        return True
    ours = record.handoff in rows.targets(journal.WRITE)
    if current.seal is None and rows.of_kind(journal.EFFECT):
        ours = True
    return ours and current.digest != record.progress.text


def _seal(session: Session) -> TurnEnd:
    sealed = session.winddown()
    notice = f"passdown: sealed {sealed.handoff}."
    if sealed.moved:
        notice += f" Dropped, and kept in the register: {listing([e.id for e in sealed.moved])}."
    for finding in sealed.findings:
        notice += f"\n{finding}. {finding.fix}"
    return TurnEnd(notice=notice)


def _request(session: Session, record: Record) -> str:
    files = sorted(session.project.store.load_files(record.progress.work) or ())
    return (
        f"passdown: this session changed {listing(files, 5)}. Before you stop, write the handoff."
        f" {rewrite_request(record.handoff)}\npassdown seals it when you finish. Do no other work."
    )
