"""A session: one agent's run on one project, from stand-up to wind-down."""

from __future__ import annotations

import os
from functools import cached_property
from typing import Any

import msgspec

from passdown.contract.authority import Authority
from passdown.contract.fields import Contract
from passdown.contract.findings import Cause, Finding, Verdict, cause_of, verdict_of
from passdown.contract.text import now
from passdown.handoff.seal import Grant
from passdown.project.project import Project
from passdown.ritual.briefing import compose
from passdown.ritual.records import Context, Record, load_record, prune, save_record
from passdown.ritual.verify import State, verify
from passdown.ritual.winddown import Sealed, Source, wind_down


class Report:
    """Findings, and the verdict that follows from them."""

    def __init__(self, findings: list[Finding]) -> None:
        self._findings = findings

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
        return {"verdict": self.verdict, "cause": self.cause, "findings": findings}


class Session(Report):
    """Made by `passdown.standup`. A person's `accept` shows in it at once."""

    def __init__(self, state: State, record: Record) -> None:
        self._state = state
        self._record = record
        self.project = state.project

    @property
    def record(self) -> Record:
        self._record = load_record(self.project.store, self._record.key) or self._record
        return self._record

    @property
    def findings(self) -> list[Finding]:
        return self.record.findings

    @property
    def authority(self) -> Authority:
        """What the session may do, once it is not stopped."""
        return self.record.authority.authority

    @property
    def contract(self) -> Contract:
        return self._state.contract

    @cached_property
    def briefing(self) -> str:
        return compose(self._state, self.findings)

    def winddown(self, source: Source = None) -> Sealed:
        """Seal the handoff on disk, or write it first from Markdown, JSON or a contract."""
        return wind_down(self.project, source, self.record)

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"briefing": self.briefing}


def stand_up(
    project: Project, host: str, session_id: str = "", context: Context | None = None
) -> Session:
    state = State(project, context)
    record = Record(
        host=host,
        id=session_id or os.urandom(6).hex(),
        root=ascii(str(project.root)),
        handoff=project.handoff_name,
        started=now(),
        context=state.context,
        basis=state.seal.id if state.seal else "",
        authority=Grant.of(state.authority),
        settings=project.settings,
        findings=verify(state),
    )
    session = Session(state, record)
    save_record(project.store, record)
    session.briefing  # noqa: B018 (composed now, from the state that was verified)
    if state.handoff is not None and state.handoff is state.history.current:
        state.history.remember(state.handoff, settled=state.reviewed)
    summary = session.verdict + (f" ({session.cause})" if session.cause else "")
    project.store.log("standup", summary, record.key, findings=record.findings[:20])
    prune(project.store)
    return session
