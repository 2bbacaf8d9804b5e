"""One session with the agent, carried through short interruptions."""

from __future__ import annotations

import os
from dataclasses import replace

import msgspec

from passdown.agents.protocol import Outcome, Request, Usage
from passdown.base.text import listing, one_line
from passdown.harness.attempt_log import Refusal, SessionLog
from passdown.harness.run import RunContext, Update
from passdown.sessions.session import Session
from passdown.store import journal
from passdown.store.layout import HOOKED, SESSION_VARIABLE
from passdown.system.processes import MARK_VARIABLE, Cancelled

INSTRUCTIONS = """
No person is here. Do this one task and nothing else. Do not commit, and do not edit {handoff}, \
passdown.toml or .passdown/: passdown runs the checks and records the progress itself. Never \
weaken a check to make it pass.
If only a person can decide something that you need, stop, and put it on a line that starts \
"QUESTION:".
End with a short message for the next session: what you did, what failed and why, and what to try \
next.
"""
_GO_ON = "You were interrupted by a passing fault. Go on with the task from where you were."
_LAST_WORDS = (
    "Your turns are used up. Call no tool. Say what you did, what failed and why, and what the next"
    " session should try."
)
_LONGEST_PAUSE = 15 * 60


def prompt_for(session: Session) -> str:
    return session.briefing + INSTRUCTIONS.format(handoff=session.project.handoff_name)


class Conversation:
    def __init__(self, run: RunContext, session: Session, log: SessionLog) -> None:
        self.run, self.session, self.log = run, session, log
        self.folder = session.gate.folder
        self.env: dict[str, str] = {}  # added to the session's environment
        self._earlier = Usage()  # of the calls before a resume
        self._acted = False

    def _progress(self, usage: Usage) -> None:
        total = self.run.spent[self.log.id] = self._earlier + usage
        if not self._acted:
            self._acted = bool(journal.read(self.folder).effects())
        if not self._acted:
            self.log.reading = total
        self.run.report(Update("usage", "", self.log.task, self.log.attempt, total))

    def _call(self, request: Request) -> Outcome:
        options, run = self.run.options, self.run
        left = options.max_time - run.seconds if options.max_time else options.timeout
        # Sessions that run side by side share what is left.
        budget = (
            max((options.max_cost - run.usage.cost) / options.jobs, 1e-6) if options.max_cost else 0
        )
        outcome = run.agent.run(
            replace(request, timeout=min(request.timeout, left), max_cost=budget)
        )
        self._earlier = run.spent[self.log.id] = self._earlier + outcome.usage
        return outcome

    def hold(self, resume: str = "") -> Outcome:
        """The outcome is "interrupted" only when the wait has gone past its limit."""
        record, log, run = self.session.record, self.log, self.run
        request = Request(
            log.prompt,
            self.session.project.root,
            run.options.timeout,
            {SESSION_VARIABLE: record.key, "PASSDOWN_TASK": log.task, MARK_VARIABLE: run.mark}
            | {"PASSDOWN_ATTEMPT": str(log.attempt)}
            | self.env,
            max_turns=log.max_turns,
            resume=resume,
            read_only=record.authority.authority.read_only,
            cancel=run.cancel,
            on_usage=self._progress,
        )
        outcome, waited, pause = self._call(request), 0.0, 1.0
        while outcome.ending == "interrupted" and not run.limit_reached():
            delay = max(outcome.retry_after, pause)
            if run.options.max_time:
                delay = min(delay, run.options.max_time - run.seconds)
            if (waited := waited + delay) > run.options.max_wait:
                break
            run.report(
                Update(
                    "paused",
                    f"waiting {delay:.0f} s: {one_line(outcome.detail)}",
                    log.task,
                    log.attempt,
                )
            )
            if run.cancel.wait(delay):
                raise Cancelled
            pause = min(2 * pause, _LONGEST_PAUSE)
            if outcome.conversation and outcome.usage.turns:
                turns = max(log.max_turns - self._earlier.turns, 1) if log.max_turns else 0
                request = replace(
                    request, prompt=_GO_ON, resume=outcome.conversation, max_turns=turns
                )
            outcome = self._call(request)
        if outcome.ending == "turn limit" and not outcome.message and outcome.conversation:
            last = self._call(
                replace(request, prompt=_LAST_WORDS, resume=outcome.conversation, max_turns=2)
            )
            outcome = msgspec.structs.replace(
                outcome, message=last.message if last.ending == "finished" else ""
            )
        return msgspec.structs.replace(outcome, usage=self._earlier)

    @property
    def was_guarded(self) -> bool:
        return os.path.exists(os.path.join(self.folder, HOOKED))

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
