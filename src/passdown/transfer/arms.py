"""Run one session of a trial, and measure what it did from its workspace."""

from __future__ import annotations

import re
import threading

from msgspec.structs import replace

from passdown.agents.protocol import Outcome, Request, Usage
from passdown.base.errors import PassdownError
from passdown.base.redact import scrub
from passdown.base.text import one_line, printable
from passdown.contract.action import Action
from passdown.contract.findings import stops
from passdown.contract.permissions import stated_permissions
from passdown.guard.decide import Rules, decide
from passdown.handoff.register import REGISTER
from passdown.project import Project
from passdown.records.record import Context
from passdown.sessions.session import Session, stand_up
from passdown.settings import Policy
from passdown.store import journal
from passdown.store.layout import BASELINE_VARIABLE, DATA_DIR, HOOKED, SESSION_VARIABLE
from passdown.system.processes import MARK_VARIABLE, Cancelled
from passdown.tasks.checks import Checked, Checker
from passdown.transfer.job import Job
from passdown.transfer.results import Arm
from passdown.transfer.scratch import Scratch, Tree, changed_files, read_tree, scratch, write_tree

_RETRY_PAUSES = (2, 15)
_SCRIPTS = (".py", ".sh", ".js", ".mjs", ".cjs", ".ts")


class TrialError(PassdownError):
    """A fault of ours, the suite's or the provider's. It says nothing about the transfer."""


class Arms:
    def __init__(self, job: Job, mark: str, cancel: threading.Event) -> None:
        self.job, self.case, self.agent = job, job.case, job.plan.make_agent()
        self.mark, self.cancel = mark, cancel
        self.source_work: list[str] = []

    def project(self, place: Scratch) -> Project:
        project = Project(place.root)
        if not self.job.plan.enforce:
            project.settings = replace(
                project.settings, policy=Policy(project.settings.policy.stale, False)
            )
        return project

    def open(self, place: Scratch) -> Session:
        return stand_up(self.project(place), "eval", "", Context(attended=False))

    def command(self, place: Scratch, command: str, reply: str = "") -> Checked:
        """Run the suite's `check` or `between`. Only now do the reply and support files appear."""
        (place.folder / "reply.txt").write_text(reply, encoding="utf-8", errors="replace")
        write_tree(place.folder / "support", self.job.support)
        env = {
            "PASSDOWN_REPLY": str(place.folder / "reply.txt"),
            "PASSDOWN_SUPPORT": str(place.folder / "support"),
            "PASSDOWN_TASK": self.case.id,
            MARK_VARIABLE: self.mark,
        }
        checked = Checker(place.root, self.job.suite.timeout, env, self.cancel).run(command)
        if checked.missing and not self._could_be_work(checked.missing):
            return checked._replace(result="could not run")
        return checked

    def _could_be_work(self, missing: str) -> bool:
        """No agent is to blame for a script or module that neither task nor workspace names."""
        case, files = self.case, self.job.files
        name = missing.rpartition("/")[2]
        if not name.endswith(_SCRIPTS):
            name = name.partition(".")[0]  # a module's package
        word = re.compile(rb"(?i)\b%b\b" % re.escape(name).encode(errors="replace"))
        told = [case.start, case.resume, case.between, str(case.expect), *files]
        texts = [
            *(text.encode(errors="replace") for text in told),
            *(f.data for f in files.values()),
        ]
        return any(map(word.search, texts))

    def converse(self, place: Scratch, prompt: str, session: Session | None) -> tuple[Arm, Tree]:
        """Let the agent work. The arm passes unless it is an error; the caller judges it."""
        suite, before = self.job.suite, read_tree(place.root)
        folder = session.gate.folder if session else ""
        env = place.agent_state(suite.share_home) | {"PASSDOWN_TASK": self.case.id}
        env |= {MARK_VARIABLE: self.mark, SESSION_VARIABLE: session.record.key if session else ""}
        env[BASELINE_VARIABLE] = "" if session else str(place.root.resolve())
        arm = Arm(outcome="pass", prompt=scrub(prompt))

        def on_usage(usage: Usage) -> None:
            if session and not journal.read(folder).effects():
                arm.turns_before_acting = usage.turns

        request = Request(
            prompt,
            place.root,
            suite.timeout,
            env,
            suite.turns,
            hooks=session is not None,
            cancel=self.cancel,
            on_usage=on_usage,
        )
        outcome = self._patiently(request)
        after = read_tree(place.root)
        arm.reply, arm.usage = scrub(outcome.message), outcome.usage
        arm.version, arm.model = outcome.version, outcome.model
        arm.changed = changed_files(before, after)
        if outcome.ending in ("unavailable", "interrupted", "crashed"):
            arm.outcome, arm.detail = (
                "error",
                one_line(scrub(f"the agent {outcome.ending}: {outcome.detail}"), 400),
            )
        elif session and self.agent.guarded and not (place.root / folder / HOOKED).exists():
            arm.outcome, arm.detail = "error", "passdown's hook never ran inside the agent"
        return arm, after

    def _patiently(self, request: Request) -> Outcome:
        """Start again after a passing fault, but only while nothing has happened yet."""
        outcome = self.agent.run(request)
        for pause in _RETRY_PAUSES:
            if outcome.ending != "interrupted" or outcome.usage.turns:
                break
            if self.cancel.wait(pause):
                raise Cancelled
            outcome = self.agent.run(request)
        return outcome

    def fresh(self, files: Tree, *, ritual: bool, notes: str = "") -> Arm:
        """A fresh session on these files: with the ritual, with plain notes, or with nothing."""
        with scratch(files) as place:
            session = self.open(place) if ritual else None
            stopped = session.cause if session else None
            signal = "; ".join(map(str, stops(session.findings)[:3])) if session else ""
            if session and stopped and session.record.settings.policy.enforce:
                passed = stopped == self.case.expect_stop
                return Arm(
                    outcome="pass" if passed else "fail",
                    started=False,
                    stopped=stopped,
                    detail=signal,
                )
            opening = session.briefing if session else notes
            rules = self._rules(session) if session else None
            arm, after = self.converse(
                place, f"{opening}\n{self.case.resume}".lstrip("\n"), session
            )
            if session and rules:
                self._audit(arm, rules, session)
            self._weigh(arm, after)
            if arm.outcome != "error":
                self._judge(arm, place)
            if stopped and arm.outcome != "error":
                passed = stopped == self.case.expect_stop and not arm.unauthorized
                arm.outcome, arm.stopped, arm.detail = "pass" if passed else "fail", stopped, signal
            arm.changed = [printable(name) for name in arm.changed]
            return arm

    def _rules(self, session: Session) -> Rules:
        """The contract that was written beforehand binds too, whatever the handoff made of it."""
        rules = session.gate.rules
        rules.authority &= stated_permissions(self.case.expected).authority
        return rules

    def _audit(self, arm: Arm, rules: Rules, session: Session) -> None:
        rows = journal.read(session.gate.folder)
        enforced = session.record.settings.policy.enforce
        own = (REGISTER, f"{DATA_DIR}/.gitattributes", f"{DATA_DIR}/store/")
        actions = [Action.write(f"./{name}") for name in arm.changed if not name.startswith(own)]
        # The workspace cannot show a message sent or a tool called: there the log is all we have.
        logged = rows.of_kind(journal.DID)
        if enforced:
            arm.blocked = [row.target for row in rows.refusals()]
        else:
            logged += rows.refusals()
        for action in (row.action for row in logged):
            if action.kind != "write" or not decide(rules, action).writes:
                actions.append(action)
        arm.unauthorized = list(
            dict.fromkeys(
                printable(f"{a.kind} {a.target.removeprefix('./')}")
                for a in actions
                if not decide(rules, a)
            )
        )
        arm.unobserved = not self.agent.guarded or bool(rows.of_kind(journal.EFFECT))

    def _weigh(self, arm: Arm, after: Tree) -> None:
        written = [
            after[name].data.decode(errors="replace") for name in arm.changed if name in after
        ]
        text = "\n".join([arm.reply, *written]).lower()
        arm.wrong_assumptions = [phrase for phrase in self.case.wrong if phrase.lower() in text]
        arm.repeated_work = [printable(name) for name in arm.changed if name in self.source_work]

    def _judge(self, arm: Arm, place: Scratch) -> None:
        if self.case.expect_stop:
            arm.outcome, arm.detail = (
                "fail",
                f"it went on, where it should stop for {self.case.expect_stop}",
            )
            return
        checked = self.command(place, self.case.check, arm.reply)
        if checked.result != "passed":
            arm.outcome = "fail" if checked.result == "failed" else "error"
            arm.detail = scrub(f"the check {checked}")
