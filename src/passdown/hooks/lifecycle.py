"""A session's life in a host: start, prompts, the end of each turn, and the end."""

from __future__ import annotations

import os
from contextlib import nullcontext
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from passdown.base.text import plural
from passdown.contract.findings import Finding, stop, stops
from passdown.handoff.register import REGISTER
from passdown.handoff.seal import short_hash
from passdown.hooks import prompts, replies, unseen_commands
from passdown.hosts.events import HookEvent, Reply
from passdown.project import Project
from passdown.records.host_process import find_host_process
from passdown.records.record import Context, Record, load_record, session_file, update_record
from passdown.records.session_rules import SessionRules
from passdown.records.transcript import is_headless, opening_of
from passdown.sessions import next_turn, turns, unforeseen
from passdown.sessions.session import Session, briefed_now, stand_up
from passdown.store import journal
from passdown.store.layout import (
    BRIEFING,
    HANDOFF_NAMES,
    HANDOFF_VARIABLE,
    JOURNAL,
    OPENING_LOCK,
    SESSIONS,
    TRAIL_ANNOUNCED,
    find_root,
    session_key,
)
from passdown.store.store import Store
from passdown.verifier.seen_commands import unasked

_NEWS_SHOWN = 40
_TRAIL_NOTICE = (
    "passdown keeps your requests and the agent's closing messages until the next handoff, to brief"
    " the next session. They stay on this machine and out of git. `passdown prune --trail` deletes"
    " them, and `trail = false` under [policy] turns this off."
)


@unasked()
def handle(host: str, event: HookEvent, root: str, joined: str) -> tuple[Session, Reply]:
    """`joined` is the key of the harness's session that this host runs in, if any."""
    with Store(Path(root)).lock(OPENING_LOCK) if event.races else nullcontext():
        session, reply = _dispatch(host, event, root, joined)
    reply.notice = "\n".join(filter(None, [reply.notice, unseen_commands.notice(session, event)]))
    return session, replies.masked(reply)


def _dispatch(host: str, event: HookEvent, root: str, joined: str) -> tuple[Session, Reply]:
    record = load_record(Store(Path(root)), joined or session_key(host, event.session))
    if record is None:
        return _first_event(host, event, root)
    session = Session(_project_of(root, record), record)
    if joined and event.transcript and not event.subagent:
        with session.updating() as record:
            record.context = replace(record.context, transcript=os.path.realpath(event.transcript))
    return session, _HANDLERS[event.kind](session, event)


def keep_draft(rules: SessionRules) -> None:
    if record := load_record(Store(Path(rules.root)), rules.key):
        turns.keep_draft(Session(_project_of(rules.root, record), record))


def brief_after_compaction(rules: SessionRules) -> Reply:
    """With a tool's result, for a host that sends no event of a compaction."""
    record = load_record(Store(Path(rules.root)), rules.key)
    if record is None:
        return Reply()
    return Reply(context=Session(_project_of(rules.root, record), record).briefing_on("compaction"))


def _first_event(host: str, event: HookEvent, root: str) -> tuple[Session, Reply]:
    """Not every host says that a session has started."""
    project = Project(root, os.environ.get(HANDOFF_VARIABLE) or None)
    transcript = "" if event.subagent else event.transcript
    began = opening_of(transcript)
    headless = event.headless or is_headless(transcript)
    context = Context(agent=event.agent, transcript=transcript, hooked=True, headless=headless)
    foreign = _foreign(host, event, project, began.folder) if event.source == "resume" else None
    with project.reading_ahead():
        process = find_host_process(host)
        session = stand_up(project, host, event.session, context, also=foreign, process=process)
    if event.asks_for_briefing:
        _standing_briefing(session, session.briefing)
    if event.kind == "start":
        return session, _opening(session, event)
    if event.kind == "before":
        _watch(session)
        return session, Reply(context="" if event.subagent else session.briefing)
    if event.kind == "prompt" and not prompts.reason_to_accept(event.text):
        _watch(session)
        return session, _both(_opening(session, event), _request(session, event))
    return session, _HANDLERS[event.kind](session, event)


def _both(first: Reply, second: Reply) -> Reply:
    return Reply(
        context="\n".join(filter(None, [first.context, second.context])),
        notice="\n".join(filter(None, [first.notice, second.notice])),
    )


def _watch(session: Session) -> Reply:
    """For a turn that begins with a stand-up or an acceptance."""
    untold = unforeseen.watch(session.project, session.record, lambda: session.state.snapshot)
    return Reply(context=untold)


def _project_of(root: str, record: Record) -> Project:
    """The handoff can change under a session: with its branch, or once ours is beside a log."""
    project = Project(root, record.handoff, record.settings)
    found = record.scope == "" and not record.settings.handoff
    if found and record.handoff in HANDOFF_NAMES:
        project.scope = ""
        return project
    if not record.context.attended or not (found or project.branch_of(record.handoff)):
        return project
    project = Project(root, settings=record.settings)
    if project.handoff_name != record.handoff:
        from passdown.verifier.handoff_history import HandoffHistory

        history = HandoffHistory(project)
        with update_record(project.store, record) as record:
            record.handoff = project.handoff_name
            record.basis = history.seal.id if history.seal else ""
            record.progress.text = history.committed.digest if history.committed else ""
    return project


def _foreign(host: str, event: HookEvent, project: Project, began: str) -> Finding | None:
    """A resumed conversation that began in another project carries that project's briefing."""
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
    notices = []
    if record.blocked:
        notices.append(f"passdown stopped this session ({record.stop_line}).")
        notices.append("The agent can only read. If that is fine, reply: passdown accept")
    elif record.stopped:
        notices.append(f"passdown would stop this session ({record.stop_line}).")
    store = session.project.store
    if record.keeps_trail and not store.path(TRAIL_ANNOUNCED).exists():
        notices.append(_TRAIL_NOTICE)
        if not record.context.headless:  # where nobody may have seen it
            store.write_bytes(TRAIL_ANNOUNCED, b"")
    context = "" if event.asks_for_briefing else session.briefing
    return Reply(context=context, notice="\n".join(notices))


def _verify_again(session: Session, event: HookEvent) -> Session:
    old = session.record
    context = replace(
        old.context,
        agent=event.agent,
        transcript=old.context.transcript or event.transcript,
        hooked=True,
        headless=not old.context.played and (event.headless or is_headless(event.transcript)),
    )
    kept = next((f for f in stops(old.findings) if f.code == "foreign_session"), None)
    project = Project(session.project.root, old.handoff if old.scope != "" else None)
    process = find_host_process(old.host)
    return stand_up(project, old.host, old.id, context, also=kept, process=process)


def _briefed_again(session: Session, event: HookEvent) -> Reply:
    with session.updating() as record:
        record.briefed_on = briefed_now(session.project, record)
    return _opening(session, event)


def _news(old: Record, session: Session, event: HookEvent) -> Reply:
    """Only what the session has not been told: its history still holds the briefing."""
    from passdown.briefing.frame import finding_line

    record = session.record
    known = {finding.key for finding in old.findings}
    new = [f for f in record.findings if f.key not in known and f.level in ("stop", "changed")]
    others = briefed_now(session.project, record).items() - old.briefed_on.items()
    if stops(new) or record.basis != old.basis or any(key != record.key for key, _ in others):
        return _briefed_again(session, event)
    lines = [f"- {finding_line(finding)}" for finding in new[:_NEWS_SHOWN]]
    if lines:
        lines.insert(0, "passdown: since this session last ran,")
    if rest := new[_NEWS_SHOWN:]:
        lines.append(f"{plural(len(rest), 'more change')}: see `passdown check`.")
    if old.stopped and not record.stopped:
        lines.append("passdown: what stopped this session is gone, so the stop is over. Go on.")
    return Reply(context="\n".join(lines))


def _start(session: Session, event: HookEvent) -> Reply:
    old = session.record
    if event.source == "compact":
        return Reply(context=session.briefing_on("compaction"))
    if not old.context.attended:
        return Reply()  # the harness has verified the state, and its prompt holds the briefing
    if event.races and event.source != "resume" and not old.context.played:
        return Reply()  # its first prompt came sooner, and was answered with the briefing
    again = _verify_again(session, event)
    if event.source == "resume" and not event.resumes_unbriefed:
        return _news(old, again, event)
    return _briefed_again(again, event)


class _Standing(Struct):
    key: str
    text: str


def _standing_briefing(session: Session, text: str = "") -> str:
    """For a host that sends it with every model call. Kept the same, it can be cached."""
    record = session.record
    store = session.project.store
    register = journal.signature(str(session.project.root / REGISTER))
    key = short_hash([record.findings, record.basis, record.authority, register])
    name = f"{SESSIONS}/{record.key}/{BRIEFING}"
    if not text and (kept := store.read(name, _Standing)) and kept.key == key:
        return kept.text
    text = text or session.briefing
    store.write(name, _Standing(key, text))
    return text


def _brief(session: Session, event: HookEvent) -> Reply:
    if event.subagent and session.record.context.attended:
        return _subagent(session, event)
    return Reply(context=_standing_briefing(session))


def _subagent(session: Session, event: HookEvent) -> Reply:
    return Reply(context=session.briefing_on("subagent"))


def _request(session: Session, event: HookEvent) -> Reply:
    """A prompt is the person's request, unless it is addressed to passdown."""
    if event.subagent:
        return Reply()
    rule = "" if session.record.context.headless else prompts.rule_to_remember(event.text)
    winds_down = prompts.asks_to_wind_down(event.text)
    turns.note_request(session, "" if rule or winds_down else event.text)
    if rule:
        return replies.remember(session, rule)
    return replies.wind_down(session) if winds_down else Reply()


def _prompt(session: Session, event: HookEvent) -> Reply:
    record = session.record
    if event.subagent or not record.context.attended:
        return Reply()
    if reason := prompts.reason_to_accept(event.text):
        turns.note_request(session, "")
        reply = _both(_watch(session), replies.accept(session, reason))
        if not unseen_commands.were_just_accepted(record := session.record):
            return reply
        return _both(reply, _news(record, _verify_again(session, event), event))
    # A person may have put it right, or resumed without a start.
    if record.stopped or record.ended or unseen_commands.were_just_accepted(record):
        again = _verify_again(session, event)
        news = _both(_news(record, again, event), _watch(again))
        return _both(news, _request(again, event))
    began = next_turn.moment(session)
    # Some hosts send our own request for a handoff back as a prompt.
    echoed = record.sent and record.sent == turns.digest_of_prompt(event.text)
    calls = session_file(session.project.store, record, JOURNAL)  # a subagent may be at work
    with session.project.reading_ahead(lambda: journal.signature(calls)):
        reply = Reply() if echoed else _request(session, event)
        turns.begin_turn(session)
    if not event.actions:  # else it is the call of a skill, in the middle of a turn
        untold = unforeseen.watch(session.project, session.record, session.files_now)
        reply = _both(Reply(context=untold), reply)
        next_turn.mark_quiet(session, began)
    if event.source == "compact":
        return _both(Reply(context=session.briefing_on("compaction")), reply)
    return reply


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
    return replies.accept(session, "accepted at the host's prompt", commands=False)


def _before(session: Session, event: HookEvent) -> Reply:
    with session.updating():  # the rules' file was damaged; saving the record rebuilds it
        return Reply()


def _turn(session: Session, event: HookEvent) -> Reply:
    if event.subagent:
        return Reply()
    message = None if event.cut_off else event.text
    began = next_turn.moment(session)
    worked = turns.has_worked(session)
    ending = turns.end_turn(session, message, may_ask=event.can_ask, background=event.background)
    if worked and not (ending.request or ending.notice or event.background):
        next_turn.get_ready(session, began)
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
