"""Wind-down: validate a handoff, keep what it drops, and seal it."""

from __future__ import annotations

from typing import Literal

from msgspec.structs import replace

from passdown.base.errors import PassdownError, Refused, Stopped
from passdown.base.text import now, seconds_of
from passdown.contract.findings import Finding, stops, warning
from passdown.handoff.document import Handoff
from passdown.handoff.run_section import without_run_section
from passdown.handoff.seal import MOST_DISPLACED, Displaced, Seal, Written
from passdown.project import Project
from passdown.records.record import (
    Record,
    journal_of,
    load_record,
    records_of,
    restart_progress,
    update_record,
)
from passdown.records.threads import end_threads
from passdown.sealing.advice import advice_on_rewrite
from passdown.sealing.draft import Source, draft_of
from passdown.sealing.dropped import displaced_text
from passdown.sealing.rewrite import rewrite_of
from passdown.sealing.write import Sealed, write_sealed
from passdown.store import journal
from passdown.verifier.state import State
from passdown.verifier.verify import verify

Sealer = Literal["author", "run", "formatter"]


def wind_down(
    project: Project, source: Source = None, record: Record | None = None, *, by: Sealer = "author"
) -> Sealed:
    """A run adds its own section, and a formatter's reseal takes in what a commit hook changed."""
    store = project.store
    with store.lock():
        if record:
            record = load_record(store, record.key) or record
        live = record if record and not record.ended else None
        state = _state_to_seal(project, live, replaces_file=source is not None)
        if record:
            _refuse_if_stopped(state, record)
        draft, findings = draft_of(state, source)
        written = _date_of_prose(state, draft, by, live)
        rewritten = by == "author" and written is None
        displaced = _displaced(state, draft, live, rewritten)
        if source is not None and state.history.current is not state.history.previous:
            _archive(state, state.history.current, draft)
        if rewritten:
            findings += advice_on_rewrite(state, draft)
            findings += [_replaced_warning(state, lost) for lost in displaced]
        held = project.settings.authority & state.inherited
        if live:
            held &= live.authority.authority
        before = next((handoff.prose for handoff in state.history.sealed_before), "")
        sealed = write_sealed(
            state,
            draft,
            held,
            findings,
            accepted=state.history.acceptance.reason,
            written=written,
            displaced=displaced,
        )
        if rewritten:
            end_threads(state.project, live, went_on=_went_on(state, live, source))
        if live:
            _restart(state, live, sealed.seal, draft)
        store.log(
            "winddown",
            f"sealed {draft.name}",
            live.key if live else "",
            seal=sealed.seal,
            moved=[e.text for e in sealed.moved],
            next=draft.contract.next,
            rewrite=rewrite_of(before, draft.prose),
        )
        store.prune()
        return sealed


def _state_to_seal(project: Project, live: Record | None, *, replaces_file: bool) -> State:
    context = live.context if live else None
    state = State(project, context, purpose="seal")
    if not state.is_anothers_log:
        return state
    beside = project.with_usual_handoff()
    if not replaces_file and not beside.handoff_path.exists():
        raise PassdownError(
            f"{project.handoff_name} is another tool's log, which passdown reads and leaves alone.",
            f"Write {beside.handoff_name} beside it; `passdown winddown --guide` says how.",
        )
    return State(beside, context, purpose="seal")


def _date_of_prose(state: State, draft: Handoff, by: Sealer, live: Record | None) -> Written | None:
    """None for words that are written now. Sealing old words again makes them no newer."""
    seal = state.seal
    sealed_unseen = live and seal and live.progress.wrote == seal.prose != live.progress.text
    if by == "formatter" or sealed_unseen:  # the second, in a sandbox that hides the store
        return seal.written if seal else None
    if by == "run":
        has_author = draft.is_json or without_run_section(draft.prose).strip()
        return state.origin if has_author else None
    return seal.origin if seal and seal.prose == draft.digest else None


def _archive(state: State, replaced: Handoff | None, draft: Handoff) -> str:
    if replaced is None or replaced.digest == draft.digest:
        return ""
    return state.history.archive(replaced.text)


def _displaced(
    state: State, draft: Handoff, live: Record | None, rewritten: bool
) -> list[Displaced]:
    """Keep the texts that this one supersedes. Returns those that its author never read."""
    history = state.history
    seal = state.seal
    last = next((h for h in (*history.earlier, history.previous) if h and h.seal), None)
    kept = _archive(state, last, draft)
    if not rewritten:
        return seal.displaced if seal else []
    if live is None:
        return []
    lost = []
    if seal and last and live.basis not in (seal.id, seal.origin.id):
        # On another branch than the one that it began on, an older handoff is no news.
        unseen = live.branch in ("", state.project.branch_label) or seal.origin.time > live.started
        reworded = seal.written is None or seal.origin.time > live.started
        if unseen and reworded and not _sealed_it_unseen(state, live, seal):
            lost += [*seal.displaced, displaced_text(last, kept)]
    others = {r.progress.wrote for r in records_of(state.project) if r.key != live.key}
    for text in history.earlier:
        if text.digest in others and text.digest != draft.digest:
            lost.append(displaced_text(text, history.archive(text.text)))
    return lost[-MOST_DISPLACED:]


def _sealed_it_unseen(state: State, live: Record, seal: Seal) -> bool:
    """Whether the seal is this session's own, made where a sandbox kept it out of the store."""
    store = state.project.store
    rows = journal_of(store, live, live.progress.sealed_offset).of_kind(journal.EFFECT)
    times = [row.time for row in rows if row.target == "winddown"]
    if len(times) < 2 or seconds_of(seal.origin.time) < int(times[0]):
        return False
    return all(event.detail.get("seal") != seal.id for event in store.events())


def _replaced_warning(state: State, lost: Displaced) -> Finding:
    where = state.project.store.path(lost.kept) if lost.kept else "git"
    return warning(
        "sealed_meanwhile",
        state.project.handoff_name,
        "the handoff that this session read",
        "one that another session wrote since",
        f"Its entries are in the register, and the next briefing names its step. See {where}.",
    )


def _went_on(state: State, live: Record | None, source: Source) -> bool:
    """Whether the session wrote other files after it wrote the handoff."""
    if live is None or source is not None:
        return False
    rows = journal_of(state.project.store, live, live.progress.sealed_offset)
    paths = [row.target for row in rows.of_kind(journal.WRITE)]
    name = state.project.handoff_name
    if name not in paths:
        return False
    newest_first = paths[::-1]
    later = newest_first[: newest_first.index(name)]
    return any(path in state.snapshot.files for path in later)


def _restart(state: State, live: Record, seal: str, draft: Handoff) -> None:
    store = state.project.store
    with update_record(store, live) as record:
        record.work_from(seal)
        record.handoff = draft.name
        record.wound_down = True
        restart_progress(store, record, store.save_snapshot(state.snapshot), draft.digest)
        record.ended = now() if record.kind == "terminal" else ""


def _refuse_if_stopped(state: State, record: Record) -> None:
    """Sealing would clear the stop, which only a person may do."""
    if record.kind == "run":
        raise Refused(
            "In a run, passdown writes the handoff itself.", "End with your notes instead."
        )
    if not record.blocked:
        return
    shown = {(finding.code, finding.subject) for finding in stops(record.findings)}
    strict = State(state.project, replace(state.context, strict=record.context.strict))
    strict.tools = state.tools
    standing_stops = [f for f in stops(verify(strict)) if (f.code, f.subject) in shown]
    standing_stops += [f for f in stops(record.findings) if f.code == "foreign_session"]
    # A server that has stopped answering has not been put right.
    if silent := {name for name, tool in state.tools.items() if tool.unreachable}:
        drifted = [f for f in stops(record.findings) if f.code == "tool_schema"]
        standing_stops += [f for f in drifted if f.tool in silent or not f.tool]  # blank in 0.1.0
    if standing_stops:
        raise Stopped(
            f"The last stand-up stopped, so nothing was sealed. {standing_stops[0]}.",
            "A person runs `passdown accept`; then wind down again.",
        )
