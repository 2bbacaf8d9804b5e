"""One session with the agent, carried through interruptions and changes of agent."""

from __future__ import annotations

import math
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from passdown.agents.protocol import Agent, Outcome, Request, Usage
from passdown.agents.relay import CUT_OFF, Relay
from passdown.base.redact import scrub
from passdown.base.text import listing, one_line, printable
from passdown.contract.authority import split_rule
from passdown.guard.decide import Rules
from passdown.harness.attempt_log import Refusal, SessionLog
from passdown.harness.run import RunContext, Update, UpdateKind
from passdown.sessions.session import Session
from passdown.store import journal
from passdown.store.layout import HOOKED, SESSION_VARIABLE
from passdown.system.processes import MARK_VARIABLE, Cancelled
from passdown.system.revision import Files, differing

_INSTRUCTIONS = """
No person is here. Do this one task and nothing else. Do not commit, and do not edit {handoff}, \
passdown.toml or .passdown/: passdown runs the checks and records the progress itself. Never \
weaken a check to make it pass.
If only a person can decide something that you need, stop, and put it on a line that starts \
"QUESTION:".
End with a short message for the next session: what you did, what failed and why, and what to try \
next.
"""
_PILOT_INSTRUCTIONS = """
No person is here. This session is a read-only pilot: do not do the task, change no file, and do \
not run its check. Investigate it for the session that will do it later. Other open tasks, even \
those that this one builds on, are not done yet.
If only a person can decide something that the task needs, put it on a line that starts \
"QUESTION:".
Your final message is all that is kept. In under 400 words, give the files and functions that \
matter, the steps that you would take, and the risks.
"""
_GO_ON = "You were interrupted by a passing fault. Go on with the task from where you were."
_TAKE_OVER = """
An agent began this task and was cut off. Its changes are still in the working tree: see `git \
status` and `git diff`, and go on from there.
"""
_LAST_WORDS = (
    "Your turns are used up. Call no tool. Say what you did, what failed and why, and what the next"
    " session should try."
)
_LONGEST_PAUSE = 15 * 60


def prompt_for(session: Session, *, pilot: bool = False) -> str:
    if pilot:
        return session.briefing + _PILOT_INSTRUCTIONS
    return session.briefing + _INSTRUCTIONS.format(handoff=session.project.handoff_name)


def _protected(rules: Rules) -> list[str]:
    denied = map(split_rule, rules.authority.deny)
    return [*rules.protected, *(glob for kind, glob in denied if kind == "write" and glob)]


class _Thread(NamedTuple):
    """A conversation that can be resumed."""

    agent: Agent
    conversation: str
    turns: int  # of this session


class Conversation:
    def __init__(self, run: RunContext, session: Session, log: SessionLog) -> None:
        self.run = run
        self.session = session
        self.log = log
        self.folder = session.gate.folder
        self.env: dict[str, str] = {}  # added to the session's environment
        self._earlier = Usage()  # of the calls before a resume
        self._acted = False
        self._relay = run.agent if isinstance(run.agent, Relay) else Relay([run.agent])
        self._thread: _Thread | None = None
        self._files: Files | None = None  # as the session found them, if another may take over
        self._unguarded = False  # whether an agent that gave way had worked without the guard

    def _progress(self, usage: Usage) -> None:
        total = self.run.spent[self.log.id] = self._earlier + usage
        if not self._acted:
            self._acted = bool(journal.read(self.folder).effects())
        if not self._acted:
            self.log.reading = total
        self.run.report(Update("usage", "", self.log.task, self.log.attempt, total))

    def _tool(self, name: str, subject: str) -> None:
        said = f"{name} {subject}".strip()
        self.run.options.on_tool(Update("tool", said, self.log.task, self.log.attempt))

    def _say(self, kind: UpdateKind, text: str) -> None:
        self.run.report(Update(kind, text, self.log.task, self.log.attempt))

    def _opening(self) -> Request:
        record, log, run = self.session.record, self.log, self.run
        root, read_only = self.session.project.root, record.authority.authority.read_only
        sandbox = None
        if run.options.sandbox:
            protected = _protected(self.session.gate.rules)
            sandbox = partial(run.options.sandbox.command, root, protected, read_only=read_only)
        env = {
            SESSION_VARIABLE: record.key,
            MARK_VARIABLE: run.mark,
            "PASSDOWN_TASK": log.task,
            "PASSDOWN_ATTEMPT": str(log.attempt),
        }
        return Request(
            log.prompt,
            root,
            run.options.timeout,
            env | self.env,
            max_turns=log.max_turns,
            read_only=read_only,
            cancel=run.cancel,
            on_usage=self._progress,
            on_tool=self._tool,
            sandbox=sandbox,
        )

    def _call(self, agent: Agent, request: Request) -> Outcome:
        options, run = self.run.options, self.run
        left = options.max_time - run.seconds if options.max_time else options.timeout
        budget = 0.0
        if options.max_cost:  # sessions that run side by side share what is left
            budget = max((options.max_cost - run.usage.cost) / options.jobs, 1e-6)
        outcome = agent.run(replace(request, timeout=min(request.timeout, left), max_cost=budget))
        self._earlier = run.spent[self.log.id] = self._earlier + outcome.usage
        return outcome

    def _go_on(self, agent: Agent, opening: Request) -> Outcome:
        """In the agent's own conversation if it has one and can resume it, else in a fresh one."""
        self.log.agent = agent.name
        thread = self._thread
        outcome = None
        if thread and thread.agent is agent:
            request = replace(opening, resume=thread.conversation)
            if thread.turns:
                left = max(opening.max_turns - thread.turns, 1) if opening.max_turns else 0
                request = replace(request, prompt=_GO_ON, max_turns=left)
            outcome = self._call(agent, request)
            if outcome.ending in ("unavailable", "crashed") and not outcome.usage.turns:
                outcome = None
        if outcome is None:
            thread = None
            outcome = self._call(agent, replace(opening, prompt=opening.prompt + self._so_far()))
        if outcome.conversation and outcome.usage.turns:
            turns = outcome.usage.turns + (thread.turns if thread else 0)
            self._thread = _Thread(agent, outcome.conversation, turns)
        self._relay.note(agent, outcome)
        return outcome

    def _so_far(self) -> str:
        """For a fresh conversation, what an earlier one of this session has done."""
        if not self._earlier.turns:
            return ""
        changed = []
        if self._files is not None:
            changed = differing(self._files, self.session.project.snapshot().files)
        return f"{_TAKE_OVER}{printable(scrub(self.notes_from_journal(changed)))}\n"

    def _stand_down(self, agent: Agent, outcome: Outcome) -> None:
        """Each agent must show for itself that the guard ran inside it."""
        if outcome.usage.turns and agent.guarded and not self.was_guarded:
            self._unguarded = True
        Path(self.folder, HOOKED).unlink(missing_ok=True)

    def _sleep(self, seconds: float) -> bool:
        """Returns false if a person asks the run to stop meanwhile."""
        end = time.monotonic() + seconds
        while not self.run.asked_to_stop:
            if (left := end - time.monotonic()) <= 0:
                return True
            if self.run.cancel.wait(min(left, 1)):
                raise Cancelled
        return False

    def _outlast_limits(self, agent: Agent, opening: Request) -> tuple[Agent, Outcome]:
        """Go from agent to agent while they are cut off, and wait when all are."""
        run, relay = self.run, self._relay
        tried: list[Agent] = []
        waited, pause = 0.0, 1.0
        while True:
            outcome = self._go_on(agent, opening)
            tried.append(agent)
            if outcome.ending not in CUT_OFF or run.limit_reached():
                return agent, outcome
            why = one_line(scrub(outcome.detail))
            if following := relay.another(tried):
                self._say("warning", f"{following.name} takes over from {agent.name}: {why}")
            else:
                following = relay.first()
                delay = max(relay.seconds_until(following), pause)
                if run.options.max_time and math.isfinite(delay):
                    delay = min(delay, run.options.max_time - run.seconds)
                waited += delay
                if waited > run.options.max_wait or math.isinf(delay):
                    return agent, outcome
                self._say("paused", f"waiting {delay:.0f} s: {why}")
                if not self._sleep(delay):
                    return agent, outcome
                pause = min(2 * pause, _LONGEST_PAUSE)
                tried.clear()
            if following is not agent:
                self._stand_down(agent, outcome)
            agent = following

    def hold(self, resume: str = "") -> Outcome:
        """The outcome is "interrupted" only when no agent is back before the wait must end.

        `resume` is an earlier conversation. If the agent cannot resume it, it starts a fresh one.
        """
        agent = self._relay.first()
        opening = self._opening()
        if resume:
            self._thread = _Thread(agent, resume, 0)
        if len(self._relay.agents) > 1:
            self._files = self.session.project.snapshot().files
        agent, outcome = self._outlast_limits(agent, opening)
        if outcome.ending == "turn limit" and not outcome.message and outcome.conversation:
            request = replace(opening, prompt=_LAST_WORDS, resume=outcome.conversation, max_turns=2)
            last = self._call(agent, request)
            outcome = msgspec.structs.replace(
                outcome, message=last.message if last.ending == "finished" else ""
            )
        return msgspec.structs.replace(outcome, usage=self._earlier)

    @property
    def was_guarded(self) -> bool:
        return not self._unguarded and Path(self.folder, HOOKED).exists()

    def refusals(self) -> list[Refusal]:
        rows = journal.read(self.folder).refusals()
        return list(dict.fromkeys(Refusal(row.target, row.detail) for row in rows))

    def notes_from_journal(self, changed: list[str]) -> str:
        """For a session that left no final message."""
        from passdown.records.transcript import salvage

        last, commands = salvage(self.session.record.context.transcript)
        failed = [f"{command} ({how})" for command, how in commands.items() if how]
        if rows := journal.read(self.folder).failures():
            failed = list(dict.fromkeys(f"{row.action.target} ({row.detail})" for row in rows))
        lines = ["It left no final message, so this comes from the journal."]
        if changed:
            lines.append(f"Changed: {listing(changed, 20)}.")
        if failed:
            lines.append(f"Commands that failed: {'; '.join(failed[-5:])}.")
        if last:
            lines.append(f"Its last words: {last}")
        return "\n".join(lines)
