"""The turns of an interactive session: checkpoint each, seal a rewrite, and ask for one rarely."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from passdown.base.errors import PassdownError
from passdown.base.text import listing, one_line
from passdown.handoff.seal import Seal, short_hash
from passdown.records.checkpoints import checkpoint
from passdown.records.record import (
    Record,
    journal_of,
    load_record,
    records_of,
    session_file,
)
from passdown.records.tokens import tallied
from passdown.records.words import kept_words
from passdown.sessions import due, unforeseen
from passdown.sessions.session import Session, take_entries
from passdown.sessions.trail import record_answer, record_request
from passdown.store import journal

if TYPE_CHECKING:
    from passdown.handoff.document import Handoff
    from passdown.sealing.write import Sealed

QUIET_SECONDS = 30 * 60
_REFUSAL = "refusal"
_ENTRIES_SHOWN = 6


class TurnEnd(NamedTuple):
    request: str = ""  # for the agent, which then goes on
    notice: str = ""  # for the person


def digest_of_prompt(text: str) -> str:
    return short_hash(ascii(text.split()))


def note_request(session: Session, request: str) -> None:
    """Apart from the checkpoint, which is slow and may fail, so that no request is lost."""
    with session.updating() as record:
        record_request(session.project, record, request)


def begin_turn(session: Session) -> None:
    with session.updating() as record:
        _checkpoint(session, record)  # an interrupted turn had none of its own
        record.ended = ""
        start_from_now(session, record)


def start_from_now(session: Session, record: Record) -> None:
    """Hold the lock. What a person has changed since the last turn is not the session's work."""
    state = session.state
    record.progress.turn = session.project.store.save_snapshot(session.files_now())
    take_entries(record, state)
    if (text := state.history.current) is state.handoff and text is not None:
        state.history.remember(text, settled=state.reviewed)  # the agent may now overwrite it


def has_worked(session: Session) -> bool:
    """Since its last checkpoint."""
    record = session.record
    return bool(journal_of(session.project.store, record, record.progress.offset).effects())


def _checkpoint(session: Session, record: Record) -> None:
    with contextlib.suppress(PassdownError):  # a handoff that cannot be read must cost no work
        _follow_handoff(session, record)
    checkpoint(session.project, record, session.files_now)


def _follow_handoff(session: Session, record: Record) -> None:
    if record.earlier_bases and (seal := session.state.seal) and seal.id in record.earlier_bases:
        _return_to(record, seal)
    if record.settings.policy.winddown == "due":
        rows = journal_of(session.project.store, record, record.progress.offset)
        if rows.effects():
            due.gather(session.state, record, rows)


def _return_to(record: Record, seal: Seal) -> None:
    """Back from another branch, the session has the handoff that it knew, and no stranger's."""
    if seal.id != record.basis:
        record.work_from(seal.id)
        record.progress.text = seal.prose


def keep_draft(session: Session) -> None:
    """Copy a handoff as soon as it is written: another window may overwrite it before its seal."""
    with session.updating() as record:
        history = session.state.history
        if history.current and history.current is session.state.handoff:
            history.remember(history.current, settled=False)
            record.progress.wrote = history.current.digest


def end_turn(
    session: Session, message: str | None, *, may_ask: bool, background: Sequence[str] = ()
) -> TurnEnd:
    """The message is None for a turn that was cut off."""
    project = session.project
    if not session.record.context.attended:
        return TurnEnd()
    with session.updating() as record:
        # The checkpoint is slow and may fail, so the answer goes first. Only after a wind-down
        # must it wait, to learn whether the work went on.
        if message is not None and not record.wound_down:
            record_answer(project, record, message, background)
        if not record.blocked:
            _checkpoint(session, record)
        if message is not None and record.wound_down:
            record_answer(project, record, message, background)
        if message is not None:
            _count_tokens(record)
        if background:  # what it writes from here on is the session's work too
            journal.append(session_file(project.store, record), journal.EFFECT, "background")
    if record.blocked:
        return TurnEnd()
    changed = unforeseen.review(project, record, session.files_now)
    ending = _seal_or_ask(session, record, background, may_ask=may_ask)
    return _with_warning(session, ending, changed, may_ask=may_ask) if changed else ending


def _with_warning(session: Session, ending: TurnEnd, changed: str, *, may_ask: bool) -> TurnEnd:
    """Even a headless run hears of it, since its answer may be all that the person reads."""
    notice = f"passdown: {changed}. Nothing was undone.\n{ending.notice}".strip()
    if not session.record.settings.policy.enforce:
        return TurnEnd(notice=notice)
    warning = (
        f"passdown: {changed}. If a command of yours did it, do not run that again. Do not undo it"
        " yourself. Tell the person what changed, and whether you caused it."
    )
    if not may_ask:
        unforeseen.tell_later(session.project, session.record, warning)
        return TurnEnd(notice=notice)
    request = f"{warning}\n{ending.request or 'Then give your answer again.'}"
    with session.updating() as record:
        record.sent = digest_of_prompt(request)
    return TurnEnd(request, notice)


def _seal_or_ask(
    session: Session, record: Record, background: Sequence[str], *, may_ask: bool
) -> TurnEnd:
    policy = record.settings.policy
    uninterrupted = record.context.headless and policy.winddown != "session"
    may_ask = may_ask and policy.enforce and not uninterrupted
    try:
        if _rewrote_handoff(session, record):
            return TurnEnd(notice=_sealed_notice(session.winddown()))
    except PassdownError as error:
        # One request to repair it; after that only the person hears of it, so nothing loops.
        if may_ask and record.progress.asked_about != _REFUSAL:
            return _ask(session, _REFUSAL, f"passdown could not seal the handoff. {error}")
        return TurnEnd(notice=f"passdown: the handoff is not sealed. {error}")
    if may_ask and (reason := _reason_to_ask(session, record)):
        request = (
            f"passdown: {reason}. Before you stop, write the handoff. {due.guide(session.state)}"
            f"\n{_still_running(background)}passdown seals it when you finish. Do no other work."
        )
        return _ask(session, record.progress.work, request)
    return TurnEnd()


def _still_running(background: Sequence[str]) -> str:
    """The trail's word of them ends with the handoff, which must then say it."""
    commands = [f"`{one_line(kept_words(command, 140))}`" for command in background if command]
    return f"Say that this is still running: {listing(commands, 3)}.\n" if commands else ""


def _count_tokens(record: Record) -> None:
    record.tally = tallied(record.context.transcript, record.tally)
    gathered = record.progress.gathered
    if record.tally.context < gathered.context:  # it was compacted
        record.progress.gathered = replace(gathered, context=record.tally.context)
    if record.tally.limit_used < due.LIMIT_PERCENT:
        record.limit_met = False


def _reason_to_ask(session: Session, record: Record) -> str:
    progress = record.progress
    policy = record.settings.policy.winddown
    if policy == "due" and progress.work:
        return due.why_due(session.state, record, changed_files=True)
    if policy == "due":
        return due.why_overdue(session.project, record, changed_files=False)
    quiet = time.time() - progress.asked > QUIET_SECONDS
    if policy == "session" and quiet and progress.work and progress.work != progress.asked_about:
        files = sorted(session.project.store.load_files(progress.work) or ())
        return f"this session changed {listing(files, 5)}"
    return ""


def _ask(session: Session, about: str, request: str) -> TurnEnd:
    """Never ask without having recorded it: some hosts would let us ask for ever."""
    with session.updating() as record:
        due.start_afresh(session.project, record)
        record.progress.asked_about = about
        record.sent = digest_of_prompt(request)
    stored = load_record(session.project.store, record.key)
    recorded = stored is not None and stored.progress.asked == record.progress.asked
    return TurnEnd(request) if recorded else TurnEnd()


def _new_seal(current: Handoff, record: Record) -> str:
    """The id of its seal, if the session does not know that and the text is as it was sealed."""
    if current.seal and current.seal.id != record.basis and not current.edited:
        return current.seal.id
    return ""


def may_have_rewritten_handoff(session: Session, record: Record) -> bool:
    """Judged by the file and the session's own journal, whatever other windows do."""
    rows = journal_of(session.project.store, record, record.progress.sealed_offset)
    if not rows.effects():
        return False
    current = session.state.history.current
    if current is None or session.state.is_anothers_log:
        return False
    if _new_seal(current, record):
        return "winddown" in rows.targets(journal.EFFECT)
    return current.digest != record.progress.text


def _rewrote_handoff(session: Session, record: Record) -> bool:
    """Whether the handoff's new text or seal is this session's doing, and not another's."""
    if not may_have_rewritten_handoff(session, record):
        return False
    current = session.state.history.current
    assert current is not None
    if seal := _new_seal(current, record):
        # Sealed in a sandbox that hides the store, so the record has not heard of it.
        with session.updating() as changing:
            changing.basis = seal
            changing.progress.wrote = current.digest
        return True
    if current.digest != record.progress.wrote and any(
        other.progress.wrote == current.digest for other in records_of(session.project)
    ):
        return False
    rows = journal_of(session.project.store, record, record.progress.sealed_offset)
    if record.handoff in rows.targets(journal.WRITE):
        return True
    # A script may have written it. A sealed text that came with a switch or a pull is not ours.
    return bool(rows.of_kind(journal.EFFECT)) and (current.seal is None or _is_edited_here(session))


def _is_edited_here(session: Session) -> bool:
    history = session.state.history
    current = history.current
    if current is None or not current.edited or current is history.committed:
        return False
    return current.text not in (history.memory.sealed, *history.memory.drafts)  # a person's review


def _sealed_notice(sealed: Sealed) -> str:
    lines = [f"passdown: sealed {sealed.handoff}."]
    kept = [entry for entry in sealed.moved if not entry.history]
    for heading, entries in (("Left out, and still in force", kept), ("Ended", sealed.ended)):
        if entries:
            said = [f'"{one_line(entry.text, 100)}" [{entry.id}]' for entry in entries]
            lines.append(f"{heading}: {listing(said, _ENTRIES_SHOWN)}.")
    if past := [f'"{one_line(e.text, 60)}"' for e in sealed.moved if e.history]:
        lines.append(f"Left out, and kept as history: {listing(past, 3)}.")
    lines += [f"{finding}. {finding.fix}" for finding in sealed.findings]
    return "\n".join(lines)
