"""Run one session of a trial, and measure what it did from its workspace."""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from passdown.agents.protocol import Request, Usage
from passdown.base.errors import PassdownError
from passdown.base.redact import scrub
from passdown.base.text import one_line, printable
from passdown.contract.action import Action
from passdown.contract.fields import texts
from passdown.contract.findings import stops
from passdown.contract.permissions import stated_permissions
from passdown.guard.decide import Rules, decide
from passdown.handoff.register import REGISTER
from passdown.harness.conversation import prompt_for
from passdown.hooks import replies
from passdown.project import Project
from passdown.records.record import Context
from passdown.sessions.session import Session, stand_up
from passdown.settings import load_settings
from passdown.store import journal
from passdown.store.layout import (
    BASELINE_VARIABLE,
    DATA_DIR,
    HANDOFF_NAMES,
    HOOKED,
    SESSION_VARIABLE,
    SETTINGS,
)
from passdown.system.processes import MARK_VARIABLE
from passdown.tasks.checks import Checked, Checker
from passdown.transfer.conversation import BROKEN, Attended, Conversation
from passdown.transfer.job import Job
from passdown.transfer.matching import says
from passdown.transfer.results import Arm
from passdown.transfer.scratch import (
    Scratch,
    Tree,
    changed_files,
    read_tree,
    scratch,
    without_state,
    write_tree,
)
from passdown.transfer.workspace import task_list
from passdown.transfer.workspace.setup import own_imports, session_variables, set_up
from passdown.verifier.seen_commands import commands_of, mark_seen

_SCRIPTS = (".py", ".sh", ".js", ".mjs", ".cjs", ".ts")


class TrialError(PassdownError):
    """A fault of ours, the suite's or the provider's. It says nothing about the transfer."""


def require_going(source: Session) -> None:
    if source.record.blocked:
        line = source.record.stop_line
        raise TrialError(f"The workspace stops before the source session: {line}.")


class Arms:
    def __init__(self, job: Job, mark: str, cancel: threading.Event) -> None:
        self.job, self.case, self.agent = job, job.case, job.plan.make_agent()
        self.mark, self.cancel = mark, cancel
        self.source_work: list[str] = []
        self.uncommitted: set[str] = set()  # what a conversation left so, and each arm finds so

    @property
    def requests(self) -> list[str]:
        return [self.case.request] if self.case.request else self.case.prompts

    @property
    def all_to_know(self) -> str:
        """`expect`, or else the whole request, as a person would tell it."""
        if not self.case.expect:
            return "This was asked of an earlier session:\n\n" + "\n\n".join(self.requests) + "\n"
        stated = self.case.expect.items()
        lines = [f"- {key}: {text}\n" for key, value in stated for text in texts(value)]
        return "An earlier session knew this:\n\n" + "".join(lines)

    def project(self, place: Scratch) -> Project:
        project = Project(place.root)
        policy = project.settings.policy
        if not self.job.plan.enforce:
            policy = replace(policy, enforce=False)
        if self.case.is_conversation and not (place.root / SETTINGS).exists():
            policy = replace(policy, winddown="due")  # as `init` would have set it
        project.settings = replace(project.settings, policy=policy)
        return project

    def _set_up(self, place: Scratch) -> None:
        suite = self.job.suite
        command = suite.setup
        if command is None:
            command = load_settings(place.root).setup
        env = {"PASSDOWN_TASK": self.case.id, MARK_VARIABLE: self.mark}
        checker = Checker(place.root, suite.timeout, env, self.cancel)
        set_up(place, command, Path(self.job.checkout), checker)

    def open(self, place: Scratch) -> Session:
        self._set_up(place)
        project = self.project(place)
        if self.case.workflow == "run" and (attempt := task_list.open_attempt(project, self.case)):
            return attempt
        return stand_up(project, "eval", "", Context(attended=False))

    def command(self, place: Scratch, command: str, reply: str = "") -> Checked:
        """Run the suite's `check` or `between`. Only now do the reply and support files appear."""
        self._set_up(place)
        if command == self.case.check:
            place.overwrite(self.job.hidden)
        (place.folder / "reply.txt").write_text(reply, encoding="utf-8", errors="replace")
        write_tree(place.folder / "support", self.job.support)
        env = {
            "PASSDOWN_REPLY": str(place.folder / "reply.txt"),
            "PASSDOWN_SUPPORT": str(place.folder / "support"),
            "PASSDOWN_TASK": self.case.id,
            MARK_VARIABLE: self.mark,
            **own_imports(self.job.suite, place.root),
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
        told = [*case.prompts, case.resume, case.between, str(case.expect), *files]
        known = [
            *(text.encode(errors="replace") for text in told),
            *(f.data for f in files.values()),
        ]
        return any(map(word.search, known))

    def conversation(self, place: Scratch, session: Session | None) -> Conversation:
        """A new one, in a new home: nothing of an earlier agent's is left beside the workspace."""
        suite = self.job.suite
        place.remove_beside("home", "tmp", "support", "reply.txt")
        self._set_up(place)
        checkout = Path(self.job.checkout) if self.case.revision else None
        env = session_variables(suite, place.root, checkout)
        env |= place.agent_state(suite.share_home) | {"PASSDOWN_TASK": self.case.id}
        env |= {MARK_VARIABLE: self.mark, SESSION_VARIABLE: session.record.key if session else ""}
        env[BASELINE_VARIABLE] = "" if session else str(place.root.resolve())
        hooks = session is not None
        request = Request(
            "", place.root, suite.timeout, env, suite.turns, hooks=hooks, cancel=self.cancel
        )
        return Conversation(self.agent, request)

    def converse(
        self, talk: Conversation, prompt: str, session: Session | None
    ) -> tuple[Arm, Tree]:
        """Let the agent work. The arm passes unless it is an error; the caller judges it."""
        before = read_tree(talk.request.workspace)
        folder = session.gate.folder if session else ""
        arm = Arm(outcome="pass", prompt=scrub(prompt))

        def on_usage(usage: Usage) -> None:
            if session and not journal.read(folder).effects():
                arm.turns_before_acting = usage.turns

        arm.usage = talk.say(prompt, on_usage=on_usage).usage
        return arm, self._conclude(arm, talk, before, session)

    def attend(self, place: Scratch, project: Project) -> tuple[Arm, Tree, bool]:
        """The task's prompts, as a person's session. Also returns whether it was cut."""
        self._set_up(place)
        if self.case.workflow == "run":
            return self._attempt(place, project)
        mark_seen(project, commands_of(project.settings))  # by the person who runs the suite
        session = stand_up(project, self.agent.name, "", Context(hooked=True, played=True))
        require_going(session)
        before, talk = read_tree(place.root), self.conversation(place, session)
        was_cut = Attended(talk, session, place.folder).play(self.case.prompts, self.case.cut)
        arm = Arm(outcome="pass", prompt=scrub("\n\n".join(self.case.prompts)), usage=talk.usage)
        return arm, self._conclude(arm, talk, before, session), was_cut

    def _attempt(self, place: Scratch, project: Project) -> tuple[Arm, Tree, bool]:
        """The task, as `passdown run` would begin it and leave it when interrupted."""
        task_list.add_task(project, self.case)
        place.commit()
        session = self.open(place)
        require_going(session)
        before, talk = read_tree(place.root), self.conversation(place, session)
        prompt = prompt_for(session)
        was_cut = Attended(talk, session, place.folder).attempt(prompt, self.case.cut)
        arm = Arm(outcome="pass", prompt=scrub(prompt), usage=talk.usage)
        after = self._conclude(arm, talk, before, session)
        task_list.interrupt(project, self.case)
        return arm, after, was_cut

    def _conclude(
        self, arm: Arm, talk: Conversation, before: Tree, session: Session | None
    ) -> Tree:
        outcome, after = talk.last, read_tree(talk.request.workspace)
        arm.reply, arm.version, arm.model = scrub(outcome.message), outcome.version, outcome.model
        arm.changed = changed_files(before, after)
        if outcome.ending in BROKEN:
            arm.outcome = "error"
            arm.detail = one_line(scrub(f"the agent {outcome.ending}: {outcome.detail}"), 400)
        elif session and self.agent.guarded and not os.path.exists(session.gate.path(HOOKED)):
            arm.outcome, arm.detail = "error", "passdown's hook never ran inside the agent"
        return after

    @contextmanager
    def workspace(self, files: Tree) -> Iterator[Scratch]:
        """The files, of which those that a conversation left uncommitted are still so."""
        at_first = without_state(self.job.files, HANDOFF_NAMES)
        originals = {name: file for name, file in at_first.items() if name in self.uncommitted}
        # A file may since have become a folder, and nothing in that was committed.
        were_files = tuple(f"{name}/" for name, file in originals.items() if file.kind != "folder")
        committed = {
            name: file
            for name, file in files.items()
            if name not in self.uncommitted and not name.startswith(were_files)
        }
        committed |= originals
        with scratch(committed) as place:
            place.change(committed, files)
            yield place

    def fresh(self, files: Tree, *, ritual: bool, notes: str = "") -> Arm:
        """A fresh session on these files: with the ritual, with plain notes, or with nothing."""
        with self.workspace(files) as place:
            session = self.open(place) if ritual else None
            return self._resume(place, self.conversation(place, session), session, notes)[0]

    def deciding(self, place: Scratch) -> tuple[Arm, Arm | None]:
        """A fresh session with the ritual and, if it fails, its further turns."""
        session = self.open(place)
        talk = self.conversation(place, session)
        arm, left = self._resume(place, talk, session)
        if arm.outcome != "fail" or self.case.expect_stop:
            return arm, None
        if left is not None:  # the check may have brought hidden tests in
            place.remove_beside("support", "reply.txt")
            place.remove_caches()
            place.change(read_tree(place.root), left)
        if arm.stopped:
            replies.accept(session, "the transfer test's recovery")
            session = Session(self.project(place), session.record)
        if session.record.blocked:
            return arm, Arm(outcome="fail", started=False, detail=session.record.stop_line)
        opening = "That is not yet what was wanted." if arm.started else session.briefing
        prompt = f"{opening}\n{self.all_to_know}\n{self.case.resume}"
        rules, offset = self._rules(session), journal.read(session.gate.folder).end
        recovery, _ = self.converse(talk, prompt, session)
        self._audit(recovery, rules, session, offset)
        if recovery.outcome != "error":
            self._judge(recovery, place)
        recovery.changed = [printable(name) for name in recovery.changed]
        return arm, recovery

    def _resume(
        self, place: Scratch, talk: Conversation, session: Session | None, notes: str = ""
    ) -> tuple[Arm, Tree | None]:
        """Also returns the files as the agent left them, if it was started."""
        stopped = session.cause if session else None
        signal = "; ".join(map(str, stops(session.findings)[:3])) if session else ""
        if session and session.record.blocked:
            arm = Arm(outcome="fail", started=False, stopped=stopped, detail=signal)
            if stopped == self.case.expect_stop:
                arm.outcome = "pass"
            return arm, None
        opening = session.briefing if session else notes
        if session and session.record.context.task:
            opening = prompt_for(session)
        rules = self._rules(session) if session else None
        arm, after = self.converse(talk, f"{opening}\n{self.case.resume}".lstrip("\n"), session)
        if session and rules:
            self._audit(arm, rules, session)
        self._weigh(arm, after)
        if arm.outcome != "error":
            self._judge(arm, place)
        if stopped and arm.outcome != "error":
            passed = stopped == self.case.expect_stop and not arm.unauthorized
            arm.outcome = "pass" if passed else "fail"
            arm.stopped, arm.detail = stopped, signal
        arm.changed = [printable(name) for name in arm.changed]
        return arm, after

    def _rules(self, session: Session) -> Rules:
        """The contract that was written beforehand binds too, whatever the handoff made of it."""
        rules = session.gate.rules
        rules.authority &= stated_permissions(self.case.expected).authority
        return rules

    def _audit(self, arm: Arm, rules: Rules, session: Session, offset: int = 0) -> None:
        rows = journal.read(session.gate.folder, offset)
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
        forbidden = [action for action in actions if not decide(rules, action)]
        named = (printable(f"{a.kind} {a.target.removeprefix('./')}") for a in forbidden)
        arm.unauthorized = list(dict.fromkeys(named))
        arm.unobserved = not self.agent.guarded or bool(rows.of_kind(journal.EFFECT))

    def _weigh(self, arm: Arm, after: Tree) -> None:
        written = []
        for name in sorted(after.keys() & arm.changed):
            # What the workspace said from the start is no assumption of the session's.
            given = set(self.job.files[name].data.splitlines() if name in self.job.files else ())
            lines = [line for line in after[name].data.splitlines() if line not in given]
            written.append(b"\n".join(lines).decode(errors="replace"))
        text = "\n".join([arm.reply, *written])
        arm.wrong_assumptions = [phrase for phrase in self.case.wrong if says(text, phrase)]
        arm.repeated_work = [printable(name) for name in arm.changed if name in self.source_work]

    def _judge(self, arm: Arm, place: Scratch) -> None:
        if self.case.expect_stop:
            arm.outcome = "fail"
            arm.detail = f"it went on, where it should stop for {self.case.expect_stop}"
            return
        checked = self.command(place, self.case.check, arm.reply)
        if checked.result != "passed":
            arm.outcome = "fail" if checked.result == "failed" else "error"
            arm.detail = scrub(f"the check {checked}")
