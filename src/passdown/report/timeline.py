"""What has happened, pieced together from the store and the tasks' attempts."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar, get_args

import msgspec
from msgspec import Struct

from passdown.agents.protocol import Usage
from passdown.base.errors import PassdownError
from passdown.base.text import listing, plural, timestamp
from passdown.contract.fields import Prose, texts
from passdown.contract.findings import Finding, cause_of, stops
from passdown.harness.attempt_log import SessionLog
from passdown.records.record import RUN, TERMINAL, Record
from passdown.records.tokens import tallied
from passdown.sealing.rewrite import Rewrite
from passdown.store import journal
from passdown.store.layout import ATTEMPTS, LOG, OLD_LOG, RECORD, SESSIONS
from passdown.store.store import LogEvent, Store
from passdown.tasks.task import PERSON, Task

T = TypeVar("T")
IncidentKind: TypeAlias = Literal["stop", "acceptance", "refused action"]
_REFUSALS = {
    "stopped": "the session was stopped",
    "person_only": "only a person may",
    "read_only": "the session was read-only",
    "protected": "the task protects it",
    "denied": "a rule denies it",
    "not_allowed": "outside the session's permissions",
}


class SessionRow(Struct, kw_only=True):
    time: str
    agent: str
    result: str
    task: str = ""  # set for the harness's sessions
    id: str = ""  # likewise: what `passdown log` takes
    note: str = ""
    turns: int | None = None  # None wherever nobody reported it
    tokens: int | None = None
    cost: float | None = None


class RewriteRow(Struct):
    time: str
    by: str
    next: str
    lines: Rewrite | None
    moved: list[str]


class Incident(Struct):
    time: str
    kind: IncidentKind
    by: str
    what: str
    why: str


class Total(NamedTuple):
    amount: float
    sessions: int  # those that reported it


class _Detail(Struct):
    findings: list[Finding] = []
    moved: list[str] = []
    next: Prose = None
    rewrite: Rewrite | None = None


class Timeline:
    """Each list is newest first. Whatever cannot be read is left out, and named in `problems`."""

    def __init__(self, store: Store, tasks: Iterable[Task]) -> None:
        self._store = store
        self._unreadable: list[str] = []
        self.sessions: list[SessionRow] = []
        self.rewrites: list[RewriteRow] = []
        self.incidents: list[Incident] = []
        self._by_key: dict[str, SessionRow] = {}  # the latest, and none of a run
        records = {r.key: r for r in self._stored(SESSIONS, f"/{RECORD}", Record)}
        for event, detail in self._events():
            self._add_event(event, detail, _agent(event.session, records.get(event.session)))
        self._add_records(records.values())
        self._add_refusals(records.values())
        self._add_attempts(tasks)
        for rows in (self.sessions, self.rewrites, self.incidents):
            rows.sort(key=lambda row: row.time)
            rows.reverse()

    @property
    def problems(self) -> list[str]:
        if not self._unreadable:
            return []
        return [
            f"The store is damaged, or from a newer passdown: {listing(self._unreadable, 3)}"
            " cannot be read. Some of the history is missing."
        ]

    @property
    def totals(self) -> dict[str, Total]:
        known = {
            name: [value for row in self.sessions if (value := getattr(row, name))]
            for name in ("turns", "tokens", "cost")
        }
        return {name: Total(sum(values), len(values)) for name, values in known.items()}

    @property
    def incident_counts(self) -> dict[str, int]:
        counts = Counter(incident.kind for incident in self.incidents)
        return {kind: counts[kind] for kind in get_args(IncidentKind)}

    def to_json(self) -> dict[str, Any]:
        stopped, accepted, refused = self.incident_counts.values()
        return {
            "sessions": len(self.sessions),
            **{name: total.amount or None for name, total in self.totals.items()},
            "stops": stopped,
            "acceptances": accepted,
            "refused": refused,
        }

    def _stored(self, folder: str, file: str, kind: type[T]) -> Iterator[T]:
        for path in self._store.newest(folder):
            if path.name.startswith("."):  # a write under way
                continue
            name = f"{folder}/{path.name}{file}"
            try:
                value = self._store.read(name, kind)
            except PassdownError:
                value = None
            if value is None:
                self._unreadable.append(name)
            else:
                yield value

    def _events(self) -> list[tuple[LogEvent, _Detail]]:
        found = []
        lines = 0
        try:
            for name in (OLD_LOG, LOG):
                with contextlib.suppress(FileNotFoundError):
                    lines += sum(map(bool, self._store.path(name).read_bytes().splitlines()))
            events = self._store.events()
        except OSError:
            self._unreadable.append("its log")
            return []
        for event in events:
            try:
                found.append((event, msgspec.convert(event.detail, _Detail)))
            except msgspec.ValidationError:
                continue
        if lines > len(found):
            self._unreadable.append(f"{plural(lines - len(found), 'line')} of its log")
        return found

    def _add_session(self, key: str, row: SessionRow) -> None:
        self._by_key[key] = row
        self.sessions.append(row)

    def _add_event(self, event: LogEvent, detail: _Detail, agent: str) -> None:
        if event.event == "standup":
            self._add_standup(event, detail.findings, agent)
        elif event.event == "winddown":
            step = " ".join(texts(detail.next))
            self.rewrites.append(RewriteRow(event.time, agent, step, detail.rewrite, detail.moved))
            if row := self._by_key.get(event.session):
                row.result = "handed off"
                row.note = f"Next: {step}" if step else ""
        elif event.event == "accept":
            self.incidents.append(Incident(event.time, "acceptance", "a person", event.summary, ""))

    def _add_standup(self, event: LogEvent, findings: list[Finding], agent: str) -> None:
        key = event.session
        stopped_by = listing([finding.in_brief for finding in stops(findings)], 3)
        if stopped_by:
            cause = cause_of(findings) or ""
            self.incidents.append(Incident(event.time, "stop", agent, stopped_by, cause))
        if _host(key) == RUN:
            return
        # A host may stand one session up again. In the terminal each time is a new one.
        if key not in self._by_key or _host(key) == TERMINAL:
            self._add_session(key, SessionRow(time=event.time, agent=agent, result="no handoff"))
        if stopped_by:
            row = self._by_key[key]
            row.result, row.note = "stopped", stopped_by

    def _add_records(self, records: Iterable[Record]) -> None:
        for record in records:
            key = record.key
            if key not in self._by_key and record.kind != "run":  # its lines of the log are gone
                result = "stopped" if record.stopped else "unknown"
                row = SessionRow(time=record.started, agent=_agent(key, record), result=result)
                self._add_session(key, row)
            if key in self._by_key and record.kind != "terminal":
                _complete(self._by_key[key], record)

    def _add_refusals(self, records: Iterable[Record]) -> None:
        for record in records:
            if record.kind == "run":  # its own log has them, and outlives a worktree's journal
                continue
            aside = "" if record.settings.policy.enforce else "; let through: `enforce = false`"
            agent = _agent(record.key, record)
            folder = str(self._store.path(SESSIONS, record.key))
            for row in journal.read(folder, only=journal.REFUSED).refusals():
                if time := _timestamp(row.time):
                    why = _REFUSALS.get(row.detail, row.detail) + aside
                    self.incidents.append(Incident(time, "refused action", agent, row.target, why))

    def _add_attempts(self, tasks: Iterable[Task]) -> None:
        logs = {log.id: log for log in self._stored(ATTEMPTS, "", SessionLog)}
        for log in logs.values():
            row = SessionRow(
                time=log.time, agent=log.agent, result=result_of(log), task=log.task, id=log.id
            )
            self._add_attempt(row, log.why, usage_of(log))
            for refusal in log.all_refusals:
                why = _REFUSALS.get(refusal.code, refusal.code)
                self.incidents.append(
                    Incident(log.time, "refused action", log.agent, refusal.action, why)
                )
        for task in tasks:  # these travel with git, so another clone has them too
            for each in task.attempts:
                if each.session not in logs and each.agent != PERSON:
                    row = SessionRow(
                        time=each.time, agent=each.agent, result=each.result, task=task.id
                    )
                    self._add_attempt(row, each.why, Usage(each.turns, each.tokens, each.cost))

    def _add_attempt(self, row: SessionRow, why: str, usage: Usage) -> None:
        row.note, row.tokens, row.cost = why, usage.tokens or None, usage.cost or None
        # A command counts as one turn for the budget, whatever went on inside it.
        row.turns = None if row.agent == "command" else usage.turns or None
        self.sessions.append(row)
        if row.result == "violation":
            self.incidents.append(
                Incident(row.time, "refused action", row.agent, why, "found after the session")
            )


def usage_of(log: SessionLog) -> Usage:
    return log.outcome.usage if log.outcome else Usage()


def result_of(log: SessionLog) -> str:
    """How it was judged, or else how it ended."""
    if log.result:
        return log.result
    return log.outcome.ending if log.outcome else "unfinished"


def _complete(row: SessionRow, record: Record) -> None:
    """Add what the record knows and the log does not."""
    if row.result == "stopped" and not record.stopped:
        row.result, row.note = "no handoff", ""
    tally = tallied(record.context.transcript, record.tally)
    row.turns, row.tokens = tally.turns or None, tally.tokens or None


def _host(key: str) -> str:
    """A session's key starts with its host, and outlasts its record."""
    return key.partition("-")[0]


def _agent(key: str, record: Record | None) -> str:
    if record and record.context.agent:
        return record.context.agent
    host = record.host if record else _host(key)
    return {TERMINAL: "terminal", RUN: "harness"}.get(host, host)


def _timestamp(seconds: float) -> str:
    """Blank for a damaged time."""
    try:
        return timestamp(seconds)
    except (ValueError, OverflowError, OSError):
        return ""
