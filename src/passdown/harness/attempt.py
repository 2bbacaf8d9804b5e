"""One attempt at a task: verify, brief, run the agent, and judge what it did."""

from __future__ import annotations

import re
from typing import NamedTuple

from msgspec.structs import replace

from passdown.agents.protocol import Outcome
from passdown.base.errors import PassdownError, Stopped
from passdown.base.redact import redact, scrub, without_tokens
from passdown.base.text import listing, now, one_line, printable
from passdown.contract.authority import Authority
from passdown.contract.entries import Entry, entries_of
from passdown.contract.findings import ACCEPT, Finding, cause_of, stops
from passdown.handoff.register import Register
from passdown.handoff.seal import Grant
from passdown.harness.attempt_log import PILOT, SessionLog, save_log
from passdown.harness.conversation import Conversation, prompt_for
from passdown.harness.guarded_session import talk_guarded
from passdown.harness.proof.file_roles import bearing_on_checks
from passdown.harness.proof.flags import flags_for
from passdown.harness.proof.prover import Fault, Prover
from passdown.harness.proof.screening import leave_out_local_files, why_uncommittable
from passdown.harness.run import Halt, RunContext, RunOptions, Update
from passdown.harness.tree.protected_files import unauthorized
from passdown.harness.tree.workspace import Workspace
from passdown.project import Project
from passdown.records.record import RUN, TERMINAL, Context
from passdown.sessions.session import Session, stand_up
from passdown.tasks.task import Attempt, Result, Task
from passdown.verifier.handoff_history import HandoffHistory
from passdown.verifier.state import State
from passdown.verifier.verify import verify

NOTES_LIMIT = 4000
_LONG_BUDGET = 4  # times the usual turns, for a task marked `long`
_NO_PUSH = Authority(deny=["run:git push"])
_QUESTION = r"(?m)^[\s*_>#-]*QUESTION[*_]*:[*_]*[ \t]*(\S.*)"
_IDLE = "It changed no file that git sees, so it finished nothing."
_ASKED = "It has a question for a person."


class Judgement(NamedTuple):
    result: Result
    why: str = ""
    failure: Fault | None = None


class Judged(NamedTuple):
    attempt: Attempt
    judgement: Judgement
    question: str = ""  # its id in the register
    conversation: str = ""


def context_for(options: RunOptions, task: Task, work: list[str]) -> Context:
    pilot = options.pilot
    return Context(
        strict=pilot,
        attended=False,
        task=task.id,
        protect=task.protect,
        own=[path for path in work if path.isprintable()],
        limit=Grant.of(Authority.reading_only() if pilot else Authority()),
    )


def verified(project: Project, context: Context) -> list[Finding]:
    findings = verify(State(project, context))
    if found := stops(findings):
        # Recorded, so that `accept` covers them.
        stand_up(project, TERMINAL, "run", context, findings=findings)
        raise Stopped(
            f"The state does not match the handoff ({cause_of(findings)}):"
            f" {'; '.join(map(str, found[:8]))}.",
            found[0].fix if len(found) == 1 else ACCEPT,
        )
    return findings


def stored_notes(text: str) -> str:
    """Redacted and bounded. A long message keeps its end, where the summary is."""
    text = printable(scrub(text[-20 * NOTES_LIMIT :])).strip()
    return text if len(text) <= NOTES_LIMIT else "[cut] " + text[-NOTES_LIMIT:]


def stored_outcome(outcome: Outcome, notes: str) -> Outcome:
    return replace(outcome, message=notes, detail=stored_notes(outcome.detail), retry_after=0)


def attempt_task(run: RunContext, workspace: Workspace, task: Task, resume: str = "") -> Judged:
    session, log = open_session(run, workspace, task)
    return run_session(run, workspace, task, session, log, resume=resume)


def open_session(run: RunContext, workspace: Workspace, task: Task) -> tuple[Session, SessionLog]:
    context = context_for(run.options, task, workspace.work)
    if not run.project.settings.run.push:
        context = replace(context, limit=Grant.of(context.limit.authority & _NO_PUSH))
    with run.lock:
        findings = verified(run.project, context)
    session = stand_up(workspace.project, RUN, "", context, findings=findings)
    budget = task.turns or run.options.turns * (_LONG_BUDGET if task.long else 1)
    log = SessionLog(
        id=session.record.id,
        time=now(),
        task=task.id,
        attempt=PILOT if run.options.pilot else task.attempts_made + 1,
        agent=run.agent.name,
        command=scrub(getattr(run.agent, "command", "")),
        commit=workspace.as_commit(workspace.work, f"As session {session.record.id} found it"),
        base=workspace.claim.base,
        revision=workspace.snapshot.revision,
        prompt=prompt_for(session, pilot=run.options.pilot),
        authority=session.record.authority,
        max_turns=budget,
    )
    run.report(Update("began", task.title, task.id, log.attempt))
    return session, log


def run_session(
    run: RunContext,
    workspace: Workspace,
    task: Task,
    session: Session,
    log: SessionLog,
    *,
    resume: str = "",
    replaying: bool = False,
) -> Judged:
    """Guard, talk, undo and judge. Fills in the log, and saves it however the session ends."""
    save_log(run.project.store, log)
    rules = session.gate.rules
    talk = Conversation(run, session, log)
    outcome, violations = talk_guarded(run, workspace, talk, resume)
    if not replaying:  # nothing of a replay is committed or parked
        workspace.refuse_submodule_work()
    warn_if_cost_is_unknown(run, log, outcome)
    leave_out_local_files(workspace)
    log.changed = [printable(path) for path in workspace.work[:200]]
    log.refusals = talk.refusals()
    if refused := unauthorized(rules, workspace.work):
        workspace.park(list(refused), "refused")
        workspace.discard(list(refused))
    notes = stored_notes(outcome.message or talk.notes_from_journal(log.changed))
    with run.lock:
        question = keep_entries(run, workspace, task, notes)
    log.outcome = stored_outcome(outcome, notes)
    try:
        halt_if_unusable(run, outcome, talk)
        judgement = _judge(run, workspace, task, outcome, violations | refused, bool(question))
        log.result = judgement.result
        log.why = judgement.why
    finally:
        save_log(run.project.store, log)
    attempt = Attempt(
        time=now(),
        result=judgement.result,
        why=judgement.why,
        notes=notes,
        agent=log.agent,
        session=log.id,
        turns=outcome.usage.turns,
        tokens=outcome.usage.tokens,
        cost=round(outcome.usage.cost, 4),
        seconds=log.seconds,
        side_effects=_side_effects(run, log),
    )
    return Judged(attempt, judgement, question, outcome.conversation)


def _side_effects(run: RunContext, log: SessionLog) -> tuple[str, ...]:
    return tuple(
        one_line(scrub(update.text), 1000)
        for update in run.side_effects
        if update.task == log.task and update.attempt == log.attempt
    )


def warn_if_cost_is_unknown(run: RunContext, log: SessionLog, outcome: Outcome) -> None:
    if run.options.max_cost and outcome.usage.turns and not outcome.usage.cost:
        said = f"{log.agent} reports no cost, so the cost limit cannot hold. Use --max-time."
        run.report(Update("warning", said, log.task, log.attempt))


def halt_if_unusable(run: RunContext, outcome: Outcome, talk: Conversation) -> None:
    name = run.agent.name
    detail = stored_notes(outcome.detail).rstrip(".")
    if outcome.ending == "unavailable":
        raise Halt(f"The {name} agent could not run: {detail}.", "Put that right, then run again.")
    if outcome.ending == "interrupted":
        if run.asked_to_stop:
            raise Halt(
                f"The run stopped, as `passdown run --stop` asked, while {name} was cut off:"
                f" {detail}.",
                "Run again to go on.",
            )
        raise Halt(
            run.limit_reached() or f"The {name} agent is still cut off: {detail}.",
            "Run again later.",
        )
    if run.agent.guarded and not talk.was_guarded:
        aside = f" ({detail})" if detail else ""
        raise Halt(
            f"passdown's hook never ran inside {name}, so the session was unguarded and does not"
            f" count{aside}.",
            "Check that the host's settings do not switch hooks off; `passdown doctor` may say"
            " more.",
        )
    if outcome.ending in ("timed out", "cost limit") and (reached := run.limit_reached()):
        raise Halt(reached, "Run again to go on.")


def keep_entries(run: RunContext, workspace: Workspace, task: Task, notes: str) -> str:
    """Bring what the session noted into the main register. Returns its open question's id."""
    entries = []
    for text in re.findall(_QUESTION, notes):
        if text.strip(" .*").lower() not in ("none", "n/a"):
            words = " ".join(text.split())
            entries.append(Entry("question", words, added=now()[:10], task=task.id))
    with run.project.store.lock():
        register = Register(run.project.root)
        if workspace.claim.tree:
            entries += Register(workspace.project.root).entries
            if not run.options.pilot:  # whose edits to the handoff are undone
                entries += _entries_in_handoff(workspace.project)
        for entry in entries:
            known = register.get(entry.id)
            if known is None or (entry.retired and not known.retired and known.origin == "agent"):
                register.put(entry)
        register.save()
    asked = [e.id for e in register.in_force if e.kind == "question" and e.task == task.id]
    return asked[0] if asked else ""


def _entries_in_handoff(project: Project) -> list[Entry]:
    try:
        written = HandoffHistory(project).current
        if written and (written.seal is None or written.edited):
            found = entries_of(written.contract)
            return [Entry(e.kind, redact(e.text)[0], added=now()[:10]) for e in found]
    except PassdownError:
        pass  # the agent left a handoff that cannot be read, in a tree that is thrown away
    return []


def _judge(
    run: RunContext,
    workspace: Workspace,
    task: Task,
    outcome: Outcome,
    violations: dict[str, str],
    asked: bool,
) -> Judgement:
    if violations:
        said = listing([f"{printable(path)} {why}" for path, why in violations.items()])
        return Judgement("violation", f"{without_tokens(said)}. That change was undone.")
    ended = ""
    if outcome.ending != "finished":
        detail = f" ({stored_notes(outcome.detail)})" if outcome.detail else ""
        ended = f"The session ended early: {outcome.ending}{detail}. "
    early: Result = "timed out" if outcome.ending == "timed out" else "failed"
    if not workspace.work:
        if asked:
            return Judgement("question", _ASKED)
        return Judgement(early, ended + _IDLE)
    judgement = check_work(run, workspace, task)
    if judgement.result == "passed":
        # With no check that proves it, only an agent that got to its end has finished anything.
        unproved = task.proof and task.proof.unproved
        if unproved and asked:
            return Judgement("question", _ASKED)
        if unproved and ended:
            return Judgement(early, ended.strip())
        return judgement
    if asked:
        return Judgement("question", f"{_ASKED} {judgement.why}")
    if judgement.result == "failed":
        judgement = judgement._replace(result=early)
    return judgement._replace(why=ended + judgement.why)


def check_work(run: RunContext, workspace: Workspace, task: Task) -> Judgement:
    """Work that passes gives the task its proof and its flags."""
    if why := why_uncommittable(workspace):
        return Judgement("failed", without_tokens(why))
    prover = Prover(run, workspace, task)
    if fault := prover.find_fault():
        # Every check could run before the work, so one that cannot now is the work's fault.
        return Judgement(fault.checked.as_failure, fault.why, fault)
    task.proof = prover.proof()
    task.flags = flags_for(workspace, prover, task.proof, task.check)
    commands = [task.check, *run.project.settings.checks]
    task.review = [printable(path) for path in bearing_on_checks(workspace.work, commands)]
    prover.remember()
    return Judgement("passed")
