"""Wind-down: validate a handoff, keep what it drops, and seal it."""

from __future__ import annotations

from msgspec.structs import replace

from passdown.base.errors import Refused, Stopped
from passdown.base.text import now
from passdown.contract.findings import Finding, stops
from passdown.handoff.document import Handoff
from passdown.project import Project
from passdown.records.record import Context, Record, load_record, restart_progress, update_record
from passdown.sealing.draft import Source, draft_of
from passdown.sealing.rewrite import rewrite_of
from passdown.sealing.write import Sealed, write_sealed
from passdown.verifier.state import State
from passdown.verifier.verify import verify


def wind_down(
    project: Project,
    source: Source = None,
    record: Record | None = None,
    context: Context | None = None,
) -> Sealed:
    with project.store.lock():
        if record:
            record = load_record(project.store, record.key) or record
        context = context or (record.context if record and not record.ended else None)
        state = State(project, context, purpose="seal")
        if record and record.kind == "run":
            raise Refused(
                "In a run, passdown writes the handoff itself.", "End with your notes instead."
            )
        if record:
            _refuse_if_stopped(state, record)
        draft, findings = draft_of(state, source)
        held = project.settings.authority & state.inherited
        live = record if record and not record.ended else None
        if live:
            held &= live.authority.authority
        overtaken = bool(live and state.seal and live.basis != state.seal.id)
        kept = _archive_replaced(state, draft, source is not None)
        if overtaken:
            fix = f"Its entries are in the register. Read its text in {kept or 'git'}."
            findings.append(
                Finding(
                    "sealed_meanwhile",
                    draft.name,
                    "the handoff that this session read",
                    "one that another session sealed since",
                    fix,
                    "warning",
                )
            )
        earlier = (*state.history.earlier, state.history.previous)
        before = next((h.prose for h in earlier if h and h.seal == state.seal), "")
        sealed = write_sealed(state, draft, held, findings)
        if live:
            with update_record(project.store, live) as live:
                live.basis = sealed.seal
                start = project.store.save_snapshot(state.snapshot)
                restart_progress(project.store, live, start, draft.digest)
                live.ended = now() if live.kind == "terminal" else ""
        project.store.log(
            "winddown",
            f"sealed {draft.name}",
            live.key if live else "",
            seal=sealed.seal,
            moved=[e.text for e in sealed.moved],
            next=draft.contract.next,
            rewrite=rewrite_of(before, draft.prose),
        )
        project.store.prune()
        return sealed


def _refuse_if_stopped(state: State, record: Record) -> None:
    """Sealing would clear the stop, which only a person may do."""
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


def _archive_replaced(state: State, draft: Handoff, replaces_file: bool) -> str:
    """Keep the texts that this wind-down supersedes. Returns the path of the last sealed one."""
    history = state.history
    if replaces_file and history.current and history.current is not history.previous:
        history.archive(history.current.text)
    sealed = [
        h for h in (*history.earlier, history.previous) if h and h.seal and h.digest != draft.digest
    ]
    return history.archive(sealed[0].text) if sealed else ""
