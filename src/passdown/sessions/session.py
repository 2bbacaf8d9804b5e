"""A session: one agent's run on one project, from stand-up to wind-down."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from functools import cache, cached_property
from typing import Any, Self

import msgspec
from msgspec.structs import replace

from passdown.base.text import now, one_line
from passdown.contract.action import Action, Decision
from passdown.contract.authority import Authority
from passdown.contract.entries import Entry, denials_of
from passdown.contract.fields import Contract
from passdown.contract.findings import Cause, Finding, Verdict, cause_of, ranked, verdict_of
from passdown.handoff.seal import Grant
from passdown.project import Project
from passdown.records.checkpoints import checkpoint
from passdown.records.host_process import HostProcess
from passdown.records.record import (
    TERMINAL,
    Context,
    Progress,
    Record,
    load_record,
    save_record,
    update_record,
)
from passdown.records.session_rules import SessionRules
from passdown.records.threads import threads_here
from passdown.sessions import due
from passdown.sessions.trail import record_answer
from passdown.store.layout import session_key
from passdown.verifier.seen_commands import start_list

TYPE_CHECKING = False
if TYPE_CHECKING:
    from passdown.briefing.compose import Occasion
    from passdown.sealing.draft import Source
    from passdown.sealing.write import Sealed
    from passdown.system.revision import Snapshot
    from passdown.verifier.state import State

_OLD_RISKS = 60  # the newest; the pre-tool hook reads them all


class Report:
    """Findings, and the verdict that follows from them."""

    def __init__(self, findings: list[Finding], state: State | None = None) -> None:
        self._findings = findings
        self._state = state

    @property
    def findings(self) -> list[Finding]:
        return self._findings

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.findings)

    @property
    def cause(self) -> Cause | None:
        return cause_of(self.findings)

    def to_json(self) -> dict[str, Any]:
        findings = msgspec.to_builtins(self.findings)
        since = self._state.since.to_json() if self._state else None
        return {"verdict": self.verdict, "cause": self.cause, "findings": findings, "since": since}


class Session(Report):
    """Made by `passdown.standup`. A person's `accept` shows in it at once."""

    def __init__(self, project: Project, record: Record, state: State | None = None) -> None:
        self.project = project
        self._record = record
        self._state = state
        self._read_files = state.read_files if state else cache(project.snapshot)
        if state is not None:
            self.state = state
        else:
            project.stat_cache.learns = True

    @cached_property
    def state(self) -> State:
        from passdown.verifier.state import State

        state = State(self.project, self._record.context)
        state.read_files = self._read_files
        return state

    def files_now(self) -> Snapshot:
        """Read once, and not before something needs them."""
        return self._read_files()

    @property
    def record(self) -> Record:
        self._record = load_record(self.project.store, self._record.key) or self._record
        return self._record

    @contextlib.contextmanager
    def updating(self) -> Iterator[Record]:
        """The record, to be changed under the lock."""
        with update_record(self.project.store, self._record) as record:
            self._record = record
            yield record

    @property
    def findings(self) -> list[Finding]:
        return self.record.findings

    @property
    def authority(self) -> Authority:
        """What the session may do, once it is not stopped."""
        return self.record.held

    @property
    def contract(self) -> Contract:
        return self.state.contract

    @cached_property
    def briefing(self) -> str:
        return self.briefing_on("start")

    def briefing_on(self, occasion: Occasion) -> str:
        from passdown.briefing.compose import compose

        record = self.record
        if record.context.errand:
            return record.context.errand
        return compose(self.state, record, occasion, duty=due.duty(self.state, record))

    @property
    def gate(self) -> SessionRules:
        record = self.record
        return SessionRules(str(self.project.root), record.key, record.gate())

    def ask(self, action: Action) -> Decision:
        """Put an action to the guard before doing it. The answer is true if it may go ahead."""
        return self.gate.ask(action)

    def checkpoint(self, message: str = "") -> None:
        """Record the work so far as this session's own, so that it does not stop the next one."""
        with self.updating() as record:
            # Where the application's revision stands for the files, the journal is the account.
            if self.project.git or not record.context.revision:
                checkpoint(self.project, record, cache(self.project.snapshot))
            if message:
                record_answer(self.project, record, message)

    def winddown(self, source: Source = None) -> Sealed:
        """Seal the handoff on disk, or write it first from Markdown, JSON or a contract."""
        from passdown.sealing.winddown import wind_down

        return wind_down(self.project, source, self.record)

    def close(self) -> None:
        with self.updating() as record:
            record.ended = now()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.checkpoint()
        self.close()

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"briefing": self.briefing}


def _notes_on_files(entries: list[Entry]) -> list[tuple[str, str, str]]:
    from passdown.handoff.artifacts import file_names_in

    notes = []
    for entry in entries:
        if entry.path:
            said = f"{entry.kind} for {entry.path}: {one_line(entry.text, 2000)} [{entry.id}]"
            notes.append((entry.id, entry.path, said))
    old_risks = [e for e in entries if e.history and e.kind == "risk" and not e.path]
    for risk in old_risks[:_OLD_RISKS]:
        said = f"a risk of {risk.added}, perhaps past: {one_line(risk.text, 400)} [{risk.id}]"
        notes += [(risk.id, f"**/{name}", said) for name in file_names_in(risk.text[:2000])[:3]]
    return notes


def take_entries(record: Record, state: State) -> None:
    """Give the record what the guard needs of the register."""
    record.notes = _notes_on_files(state.entries)
    record.denials = denials_of(state.entries)


def briefed_now(project: Project, record: Record) -> dict[str, str]:
    """The trails that a briefing would tell this session."""
    return {t.record.key: t.active for t in threads_here(project, record.context.owner)}


def new_record(state: State, host: str, session_id: str) -> Record:
    return Record(
        host=host,
        id=session_id,
        handoff=state.project.handoff_name,
        started=now(),
        context=state.context,
        authority=Grant.of(state.authority & state.context.limit.authority),
        settings=state.project.settings,
        branch=state.project.branch_label,
        scope=state.project.scope,
        progress=Progress(),
    )


def preview(project: Project, context: Context) -> Session:
    """A session as it would be opened, with nothing stored."""
    from passdown.verifier.state import State
    from passdown.verifier.verify import verify

    state = State(project, context)
    return Session(
        project, replace(new_record(state, "preview", ""), findings=verify(state)), state
    )


def stand_up(
    project: Project,
    host: str,
    session_id: str = "",
    context: Context | None = None,
    *,
    also: Finding | None = None,
    findings: list[Finding] | None = None,
    process: HostProcess | None = None,
) -> Session:
    """Open a session, or verify a known one again: it keeps its work, and gains no authority.

    The harness passes the `findings` of the user's own tree, which a scratch one merely copies.
    """
    from passdown.briefing.compose import compose
    from passdown.verifier.state import State
    from passdown.verifier.verify import verify

    store = project.store
    session_id = session_id or os.urandom(4).hex()
    start_list(project)
    project.stat_cache.learns = True
    known = None
    with contextlib.ExitStack() as held:
        key = session_key(host, session_id)
        if host != TERMINAL and load_record(store, key):  # nobody else writes a new record
            held.enter_context(store.lock())
            known = load_record(store, key)
        state = State(project, context, purpose="stand up")
        if findings is None:
            findings = ranked([*verify(state), *filter(None, [also])])
        record = _verified(known or new_record(state, host, session_id), state, findings)
        record.process = process
        if known is None or not record.context.hooked:  # hooks may tell a known one only the news
            record.briefed_on = briefed_now(project, record)
        session = Session(project, record, state)
        session.briefing = compose(state, record, duty=due.duty(state, record))
        save_record(store, record)
    current = state.history.current
    if current is not None and current is state.handoff:
        state.history.remember(current, settled=state.reviewed)
    if known is None or known.findings != findings:  # a stopped session is verified at each prompt
        summary: str = verdict_of(findings)
        if cause := cause_of(findings):
            summary += f" ({cause})"
        store.log("standup", summary, record.key, findings=findings[:20])
    store.prune()
    return session


def _verified(record: Record, state: State, findings: list[Finding]) -> Record:
    """The record as of this stand-up."""
    progress = record.progress
    if record.kind == "agent":  # no other is ever checkpointed
        if not progress.text and state.history.current:
            progress.text = state.history.current.digest
        if not state.unfinished.unclosed or not progress.turn:
            progress.turn = state.project.store.save_snapshot(state.snapshot)
        progress.start = progress.start or progress.turn
        git = state.project.git
        if git and record.settings.policy.winddown == "due":
            progress.head = progress.head or git.commit_id() or ""
    verified = replace(
        record,
        ended="",
        context=state.context,
        basis=state.seal.id if state.seal else "",
        authority=Grant.of(record.authority.authority & state.authority),
        findings=findings,
    )
    take_entries(verified, state)
    return verified
