"""Build the trail from the hosts' own records, for sessions that no hook saw.

Each reading replaces that session's part of the trail, so a second one doubles nothing.
"""

from __future__ import annotations

import os
from itertools import islice

from msgspec.structs import replace

from passdown.base.text import seconds_of, timestamp
from passdown.project import Project
from passdown.records.conversations import Exchange, PastSession, conversations_in, read_session
from passdown.records.host_process import may_run_in
from passdown.records.record import Context, Record, load_record, recent_records, save_record
from passdown.records.trail import (
    SESSIONS_KEPT,
    Trail,
    load_trail,
    save_trail,
)
from passdown.records.words import COMMAND_BYTES, MESSAGE_BYTES, kept_words
from passdown.sessions.session import new_record
from passdown.store import journal
from passdown.store.layout import KEPT, SESSIONS, session_key
from passdown.system.branches import switches_to, was_made_from
from passdown.system.revision import Files
from passdown.verifier.state import State

_FIRST_TURNS = 30
_LAST_TURNS = 120
_SLACK_SECONDS = 2  # between a file's time and the host's note of the call that wrote it


def read_back(project: Project) -> list[PastSession]:
    """Returns the sessions that were looked at, newest first, with those that hooks recorded."""
    sessions = _recent_sessions(project)
    state = State(project)
    for session in reversed(sessions):
        hooked = load_record(project.store, session_key(session.host, session.conversation.id))
        if hooked is None:
            _keep(state, session)
    return sessions


def _recent_sessions(project: Project) -> list[PastSession]:
    """Back to the last one in which an agent did anything, or else to the last reading.

    A person who meets a usage limit often opens a new session, only to meet it again.
    """
    records = list(recent_records(project.store, KEPT[SESSIONS]))
    last_reading = seconds_of(max((record.read_back for record in records), default=""))
    runs = [record for record in records if record.kind == "run"]
    found: list[PastSession] = []
    for host, conversation in islice(conversations_in(project.root), SESSIONS_KEPT):
        is_news = 0 < last_reading < conversation.modified
        # A host also writes to a conversation that is only opened or closed.
        if not is_news and any(s.worked and s.ended >= conversation.modified for s in found):
            break
        session = read_session(host, conversation)
        if session.exchanges and not _was_a_run(session, runs) and _is_on_branch(project, session):
            found.append(session)
    found.sort(key=lambda session: session.ended, reverse=True)
    last_work = next((session.ended for session in found if session.worked), 0)
    return [s for s in found if s.ended >= last_work or 0 < last_reading < s.ended]


def _was_a_run(session: PastSession, runs: list[Record]) -> bool:
    """The harness's prompts are not the person's."""
    file = session.conversation.file
    began = timestamp(session.exchanges[0].began)
    for run in runs:
        if file and run.context.transcript == os.path.realpath(file):
            return True
        if run.context.agent.startswith(session.host) and run.started <= began <= run.ended:
            return True
    return False


def _is_on_branch(project: Project, session: PastSession) -> bool:
    """Work goes along to a branch that is made from its own, and to no other."""
    git = project.git
    if git is None or session.branch in ("", "HEAD", project.branch):
        return True
    arrived = max(switches_to(git, project.branch), default=0)
    if arrived < int(session.ended):  # it moved here itself
        return True
    return was_made_from(git, project.branch, session.branch, int(session.ended))


def _keep(state: State, session: PastSession) -> None:
    project = state.project
    # Under an id of its own, so that it never stands in for the session if hooks later see that.
    record = new_record(state, session.host, f"read-{session.conversation.id}")
    # What is in the trail stays there: a handoff that was pulled since then does not cover it.
    kept = {turn.time for turn in load_trail(project.store, record).turns}
    exchanges = [
        exchange
        for exchange in session.exchanges
        if timestamp(exchange.began) in kept or _is_after_handoff(state, exchange)
    ]
    if not exchanges:
        return
    record = replace(
        record,
        started=timestamp(exchanges[0].began),
        context=Context(agent=session.host),
        basis=state.seal.id if state.seal else "",
        read_back=timestamp(session.ended),
    )
    stopped = session.ending in ("failed", "interrupted")
    if stopped or not may_run_in(session.host, project.root):
        record.ended = timestamp(session.ended)
    trail = _trail_of(exchanges, project.branch_label)
    work = _work_of(state, exchanges)
    with project.store.lock():
        record.progress.work = project.store.save_files(work) if work else ""
        save_record(project.store, record)
        save_trail(project.store, record, trail, as_of=timestamp(session.ended))


def _is_after_handoff(state: State, exchange: Exchange) -> bool:
    """The turn that wrote the handoff ends just after it, and is no news."""
    written = seconds_of(state.written_at)
    if exchange.began >= written:
        return True
    if exchange.ended < written:
        return False
    later = [path for path in exchange.written if journal.modified(path) > written]
    return exchange.ending != "answered" or bool({*later} - {str(state.project.handoff_path)})


def _trail_of(exchanges: list[Exchange], branch: str) -> Trail:
    trail = Trail(dropped=max(0, len(exchanges) - _FIRST_TURNS - _LAST_TURNS))
    outcomes = {command: how for e in exchanges for command, how in e.commands.items()}
    for exchange in exchanges[:_FIRST_TURNS] + exchanges[_FIRST_TURNS + trail.dropped :]:
        turn = trail.begin(exchange.request, branch)
        turn.time = timestamp(exchange.began)
        turn.answer = kept_words(exchange.words, MESSAGE_BYTES)
        turn.finished = exchange.ending == "answered"
        for command in exchange.commands:
            if outcomes[command]:
                turn.failed[kept_words(command, COMMAND_BYTES)] = outcomes[command]
    return trail


def _work_of(state: State, exchanges: list[Exchange]) -> Files:
    """The changed files that were last written during one of its turns, and could be its doing."""
    snapshot = state.snapshot
    root = state.project.root
    changed = {*snapshot.uncommitted, *(change.path for change in state.drift.changes)}
    if state.project.git is None:
        changed.update(snapshot.files)
    work = {}
    for path in changed:
        file = str(root / path)
        modified = journal.modified(file)
        for exchange in exchanges:
            during = exchange.began <= modified <= exchange.ended + _SLACK_SECONDS
            deleted = not modified
            if (during and exchange.ran) or ((during or deleted) and file in exchange.written):
                work[path] = snapshot.files.get(path, "")
    return work
