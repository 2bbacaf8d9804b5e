"""A session's life in a host: start, prompts, the end of each turn, and the end."""

from __future__ import annotations

import os
import re
from pathlib import Path

from msgspec.structs import replace

from passdown.base.errors import PassdownError
from passdown.base.text import listing, plural
from passdown.contract.findings import Finding, stop, stops
from passdown.hosts.events import HookEvent, Reply
from passdown.project import Project
from passdown.records.record import Context, Record, load_record, update_record
from passdown.sessions import turns
from passdown.sessions.briefing import compose, finding_line
from passdown.sessions.session import Session, stand_up
from passdown.store.layout import HANDOFF_VARIABLE, find_root, session_key
from passdown.store.store import Store
from passdown.verifier.handoff_history import HandoffHistory

_ACCEPT = r"(?i)[\s`\"']*passdown\s+accept(?:\s+--reason[\s=]+(.*?))?[\s`\"'.!]*"


def handle(host: str, event: HookEvent, root: str, joined: str) -> tuple[Session, Reply]:
    """`joined` is the key of the harness's session that this host runs in, if any."""
    store = Store(Path(root))
    record = load_record(store, joined or session_key(host, event.session))
    if record is None:
        session = _stand_up(host, event, Project(root, os.environ.get(HANDOFF_VARIABLE) or None))
        if event.kind == "prompt" and not re.fullmatch(_ACCEPT, event.text[:1000]):
            return session, _opening(session, event)
        if event.kind == "start":
            return session, _opening(session, event)
        if event.kind == "before":
            return session, Reply(context="" if event.subagent else session.briefing)
    else:
        session = Session(_project_of(root, record), record)
    if joined and event.transcript and not event.subagent and record:
        with session.updating() as record:
            record.context = replace(record.context, transcript=os.path.realpath(event.transcript))
    return session, _HANDLERS[event.kind](session, event)


def _project_of(root: str, record: Record) -> Project:
    """With a handoff for each branch, a session that changes branch changes its handoff."""
    project = Project(root, record.handoff, record.settings)
    if not record.context.attended or project.branch_of(record.handoff) is None:
        return project
    project = Project(root, settings=record.settings)
    if project.handoff_name != record.handoff:
        history = HandoffHistory(project)
        with update_record(project.store, record) as record:
            record.handoff = project.handoff_name
            record.basis = history.seal.id if history.seal else ""
            record.progress.text = history.committed.digest if history.committed else ""
    return project


def _stand_up(host: str, event: HookEvent, project: Project) -> Session:
    context = Context(agent=event.agent, transcript="" if event.subagent else event.transcript)
    foreign = _foreign(host, event, project) if event.source == "resume" else None
    return stand_up(project, host, event.session, context, also=foreign)


def _foreign(host: str, event: HookEvent, project: Project) -> Finding | None:
    """A resumed conversation that began in another project carries that project's briefing."""
    from passdown.records.transcript import started_in

    began = started_in(event.transcript)
    if not os.path.isdir(began) or (other := find_root(began)) == str(project.root):
        return None
    if load_record(Store(Path(other)), session_key(host, event.session)) is None:
        return None
    fix = "Start a new session here, or a person runs `passdown accept`."
    return stop(
        "stale_state", "foreign_session", "session", "one of this project", f"one of {other}", fix
    )


def _opening(session: Session, event: HookEvent) -> Reply:
    record = session.record
    context = "" if event.asks_for_briefing else session.briefing
    if record.blocked:
        way_out = "The agent can only read. If that is fine, reply: passdown accept"
        return Reply(
            context=context,
            notice=f"passdown stopped this session ({record.stop_line}).\n{way_out}",
        )
    if record.stopped:
        return Reply(
            context=context, notice=f"passdown would stop this session ({record.stop_line})."
        )
    return Reply(context=context)


def _verify_again(session: Session, event: HookEvent) -> Session:
    old = session.record
    context = replace(
        old.context, agent=event.agent, transcript=old.context.transcript or event.transcript
    )
    kept = next((f for f in stops(old.findings) if f.code == "foreign_session"), None)
    return stand_up(
        Project(session.project.root, old.handoff), old.host, old.id, context, also=kept
    )


def _news(before: list[Finding], session: Session, event: HookEvent) -> Reply:
    """Only what the session has not been told: its history still holds the briefing."""
    record, known = session.record, {finding.key for finding in before}
    new = [f for f in record.findings if f.key not in known and f.level in ("stop", "changed")]
    if stops(new):
        return _opening(session, event)
    lines = [f"- {finding_line(finding)}" for finding in new]
    context = "\n".join(["passdown: since this session last ran,", *lines[:40]]) if new else ""
    if lines[40:]:
        context += f"\n{plural(len(lines) - 40, 'more change')}: see `passdown check`."
    if stops(before) and not record.stopped:
        context += "\npassdown: the state matches the handoff again, so the stop is over. Go on."
    return Reply(context=context.strip())


def _start(session: Session, event: HookEvent) -> Reply:
    old = session.record
    if event.source == "compact":
        return _brief(session, event)
    if not old.context.attended:
        return Reply()  # the harness has verified the state, and its prompt holds the briefing
    again = _verify_again(session, event)
    if event.source != "resume" or again.record.basis != old.basis:
        return _opening(again, event)
    return _news(old.findings, again, event)


def _brief(session: Session, event: HookEvent) -> Reply:
    return Reply(context=session.briefing)


def _subagent(session: Session, event: HookEvent) -> Reply:
    return Reply(context=compose(session.state, session.record, for_subagent=True))


def _prompt(session: Session, event: HookEvent) -> Reply:
    record = session.record
    if event.subagent or not record.context.attended:
        return Reply()
    if asked := re.fullmatch(_ACCEPT, event.text[:1000]):
        return _accept(session, asked[1] or "accepted in the chat")
    if record.stopped or record.ended:  # a person may have put it right, or resumed without a start
        return _news(record.findings, _verify_again(session, event), event)
    turns.begin_turn(session)
    return _brief(session, event) if event.source == "compact" else Reply()


def _accept(session: Session, reason: str) -> Reply:
    from passdown.sealing.accept import accept

    record = session.record
    try:
        accepted = accept(Project(session.project.root, record.handoff), reason, shown_to=record)
    except PassdownError as error:
        return Reply(
            context=f"passdown: the stop still holds. {error}", notice=f"passdown: {error}"
        )
    subjects = listing([f.subject for f in accepted.findings or stops(record.findings)])
    if not subjects:
        said = "passdown: nothing is stopped, so there was nothing to accept."
        return Reply(context=f"{said} Do not run the command.", notice=said)
    return Reply(
        context=f"passdown: the person has accepted {subjects}, so the stop is over. Do not"
        f" run the command yourself. Permissions: {accepted.permissions}. Go on with the work.",
        notice=f"passdown: accepted {subjects}. The agent may go on.",
    )


def _after(session: Session, event: HookEvent) -> Reply:
    """A stopped session's tool call ran, so the person said yes to our question about it."""
    from passdown.guard.decide import decide

    gate = session.gate
    if not (gate.rules.stop and os.path.exists(gate.question_mark(event.call))):
        return Reply()
    os.unlink(gate.question_mark(event.call))
    for action in event.actions:
        gate.record_effects(action, decide(gate.rules, action))
    session.checkpoint()  # so that what the call changed is not news that nobody was shown
    return _accept(session, "accepted at the host's prompt")


def _before(session: Session, event: HookEvent) -> Reply:
    with session.updating():  # the rules' file was damaged; saving the record rebuilds it
        return Reply()


def _turn(session: Session, event: HookEvent) -> Reply:
    if event.subagent:
        return Reply()
    ending = turns.end_turn(session, event.text, may_ask=event.can_ask)
    return Reply(request=ending.request, notice=ending.notice)


def _end(session: Session, event: HookEvent) -> Reply:
    if session.record.context.attended:
        session.close()
    return Reply()


_HANDLERS = {
    "start": _start,
    "brief": _brief,
    "subagent": _subagent,
    "prompt": _prompt,
    "before": _before,
    "after": _after,
    "turn": _turn,
    "end": _end,
}
