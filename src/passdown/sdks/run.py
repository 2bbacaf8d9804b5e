"""One run of an agent, whatever its framework: stand up, guard, checkpoint, wind down."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import threading
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from typing import Any, Self

from msgspec.structs import replace

from passdown.base.errors import Refused, Stopped
from passdown.base.text import one_line
from passdown.contract.action import Action
from passdown.contract.findings import ACCEPT, Finding
from passdown.guard.decide import decide
from passdown.handoff.instructions import what_is_in_force
from passdown.handoff.seal import short_hash
from passdown.project import Project
from passdown.records.host_process import this_process
from passdown.records.record import SDK, Context, Record, journal_of, records_of
from passdown.records.words import MESSAGE_BYTES, kept_words
from passdown.sdks.actions import Arguments, Does, actions_of
from passdown.sdks.conversations import Conversations
from passdown.sdks.handoff_prompt import handoff_from, handoff_prompt
from passdown.sdks.options import Options
from passdown.sealing.draft import Source
from passdown.sealing.write import Sealed
from passdown.sessions import due, turns
from passdown.sessions.session import Session, stand_up
from passdown.sessions.trail import record_answer
from passdown.store import journal
from passdown.tools.fingerprints import fingerprint_manifest
from passdown.verifier.state import State
from passdown.verifier.verify import verify

Schemas = Mapping[str, Mapping[str, Any]]  # a tool's name to the JSON Schema of its parameters
log = logging.getLogger("passdown")


def _unsealed_effects(project: Project, record: Record) -> list[journal.Row]:
    return journal_of(project.store, record, record.progress.sealed_offset).effects()


def _is_own_revision(finding: Finding, state: State) -> bool:
    """Whether a run that never wound down left the application's revision as it is now."""
    if finding.code != "revision_changed" or state.seal is None:
        return False
    for record in records_of(state.project):
        left_it = record.basis == state.seal.id and record.context.revision == finding.found
        if left_it and not record.stopped and _unsealed_effects(state.project, record):
            return True
    return False


class Run:
    """Making one verifies the conversation's owner; `stand_up` verifies the project."""

    session: Session

    def __init__(
        self, options: Options[Run], ids: Sequence[str] = (), resumed: Sequence[str] = ()
    ) -> None:
        self.options = options
        self.request = self.answer = ""
        self.steps: list[str] = []  # each tool call and its outcome
        self.refusals: list[str] = []
        self.unguarded: dict[str, bool] = {}  # whether the model was offered each such tool
        self.sealed: Sealed | None = None
        self.problem = ""  # why the wind-down failed
        self.may_end_unseen = False  # then a live process does not show that the run is open
        self._project = Project(options.path, options.handoff)
        self._owner = options.current_owner()
        self._conversations = Conversations(self._project.store, self._owner)
        self._noted_request = ""
        self._id = self._conversations.claim(ids, resumed)
        self._lock = threading.RLock()
        self._started = self._knows_tools = self._closed = False
        self._read_seal = ""
        self._busy = 0  # calls with side effects that are under way

    @property
    def briefing(self) -> str:
        return self.session.briefing

    def tie(self, *ids: str, resumed: bool = False) -> None:
        """Add ids that the provider made during the run, or verify ones that it resumes."""
        self._conversations.claim(ids, ids if resumed else (), self._id)

    def stand_up(self, tools: Schemas | None) -> None:
        """Verify once. With None, the tools are not known yet, and are verified when they are."""
        with self._lock:
            learns_tools = tools is not None and not self._knows_tools
            if learns_tools or not self._started:
                self.session = self._verify(tools)
                self._started = True
                self._knows_tools = tools is not None
                self._read_seal = self.session.record.basis
                self._note_request()
                if not self.session.record.stopped:
                    return
                log.warning("passdown: stop (%s). %s", self.session.record.stop_line, ACCEPT)
            record = self.session.record
            if record.blocked and self.options.on_stop == "raise":
                self.close()
                raise Stopped(f"passdown stopped this run ({record.stop_line}).", ACCEPT)

    def _note_request(self) -> None:
        """An application may set the request at any time."""
        if self.request != self._noted_request:
            self._noted_request = self.request
            turns.note_request(self.session, self.request)

    def _verify(self, tools: Schemas | None) -> Session:
        options, name = self.options, self.options.name
        owner = short_hash(ascii(self._owner)) if self._owner else ""
        revision = options.current_revision()
        context = Context(options.strict, revision=revision, attended=False, owner=owner)
        project = self._project
        if tools is not None:
            manifest = [{"name": tool, "parameters": dict(tools[tool])} for tool in tools]
            context = replace(context, tools={name: fingerprint_manifest(manifest)})
        elif (seal := State(project).seal) and name in seal.tools:
            context = replace(context, tools={name: seal.tools[name]})
        # Under the lock, so that another run's wind-down is seen whole or not at all.
        with project.store.lock():
            state = State(project, context)
            findings = [f for f in verify(state) if not _is_own_revision(f, state)]
            process = None if self.may_end_unseen else this_process()
            return stand_up(project, SDK, self._id, context, findings=findings, process=process)

    def offers(self, name: str) -> bool:
        """Whether the model may have a tool whose calls the framework will not show us."""
        if name not in self.unguarded:
            does = self.options.actions.get(name)
            if not isinstance(does, Action):
                raise Refused(
                    f"passdown cannot guard the calls of `{name}`.",
                    "Remove it, or declare what it does as a whole:"
                    f" actions={{{name!r}: Action.tool({name!r})}}, or reads() or network().",
                )
            self.unguarded[name] = bool(self.session.ask(does))
            fate = "allowed as a whole" if self.unguarded[name] else "withheld from the model"
            log.warning("passdown cannot guard each call of `%s`; it is %s.", name, fate)
            self.session.project.store.log("unguarded", f"{name}: {fate}", self.session.record.key)
        return self.unguarded[name]

    def call(self, name: str, arguments: Arguments, does: Does | None = None) -> Call:
        """A context manager around one tool call. Make the call only if it has no `refusal`."""
        return Call(self, name, arguments, self.options.actions.get(name) or does)

    def _begin(self, call: Call) -> None:
        with self._lock:
            if not self._started:
                self.stand_up(None)
            call.refusal = self._objection(call)
            if call.refusal:
                self.refusals.append(call.refusal)
            if call.effects:
                self._busy += 1
                self._follow_seal()

    def _objection(self, call: Call) -> str:
        try:
            does = call.does or Action.tool(call.name)
            actions = actions_of(does, call.arguments, self.options.path)
        except Exception as error:  # the model's arguments, or the application's function
            return (
                f"passdown refused the tool `{call.name}`: what it would do cannot be told from"
                f" its arguments ({error!r}). Give them all, or correct its entry in `actions`."
            )
        gate = self.session.gate
        # One refusal refuses the whole call, so none of its other actions may be journalled.
        refused = [action for action in actions if gate.enforce and not decide(gate.rules, action)]
        if refused:
            return gate.ask(refused[0]).reason
        call.effects = [action for action in actions if not gate.ask(action).harmless]
        return ""

    def _end(self, call: Call, error: BaseException | None) -> None:
        if call.refusal:
            outcome = call.refusal
        elif error:
            outcome = f"failed: {error!r}"
        else:
            outcome = str(call.result)
        with self._lock:
            shown = one_line(str(dict(call.arguments)), 400)
            self.steps.append(f"{call.name} {shown} -> {one_line(outcome, 400)}")
            for action in call.effects:
                self.session.gate.finished(action, outcome if error else "")
            if call.effects:
                self._busy -= 1
                if not self._busy:  # else it would record half of another's work
                    self._checkpoint(changed=True)

    def _set_basis(self, seal: str) -> None:
        if self.session.record.basis != seal:
            with self.session.updating() as record:
                record.basis = seal

    def _follow_seal(self) -> None:
        """Work counts as a session's own only since the latest seal, which may be another run's."""
        if not self.session.record.stopped and (seal := State(self.session.project).seal):
            self._set_basis(seal.id)

    def _checkpoint(self, *, changed: bool = False) -> None:
        self._follow_seal()
        session = self.session
        for name, offered in self.unguarded.items():  # any of them may have been called since
            does = self.options.actions[name]
            if offered and isinstance(does, Action):
                changed |= not session.ask(does).harmless
        with session.updating() as record:
            if changed and not record.stopped:
                record.context = replace(record.context, revision=self.options.current_revision())
            record.ended = ""
        self._note_request()
        session.checkpoint()

    @contextlib.contextmanager
    def _winding_down(self) -> Iterator[None]:
        """A wind-down that fails costs neither the answer nor the work, which is checkpointed."""
        try:
            yield
        except Exception as error:
            said = kept_words(str(error) or repr(error), MESSAGE_BYTES)
            self.problem = one_line(said, MESSAGE_BYTES)
            log.warning("passdown: the handoff was not written. %s", self.problem)
        finally:
            self.close()

    def _is_wound_down(self) -> bool:
        session = self.session
        return bool(self.sealed) and not _unsealed_effects(session.project, session.record)

    def _prompt(self, answer: object) -> str:
        """Wind down without the model where that can be done; else what to ask it."""
        self.answer = "" if answer is None else str(answer)
        if not self._started or self._is_wound_down():
            return ""
        with self._lock:
            self._checkpoint()
            with self.session.updating() as record:
                record_answer(self.session.project, record, self.answer)
        record, how = self.session.record, self.options.winddown
        effects = _unsealed_effects(self.session.project, record)
        if not how or not effects or record.blocked:
            return ""
        if callable(how):
            self.winddown(how(self))
        elif any(row.kind == journal.WRITE and row.target == record.handoff for row in effects):
            self.winddown()
        elif self._is_due():
            in_force = what_is_in_force(self.session.state.entries)
            return handoff_prompt(self.briefing, self.request, self.steps, self.answer, in_force)
        return ""

    def _is_due(self) -> bool:
        """Whether the settings want the model asked for a handoff after a run with effects."""
        policy = self.session.record.settings.policy.winddown
        if policy != "due":
            return policy == "session"
        project = self.session.project
        state = State(project, self.session.record.context)
        with self.session.updating() as record:
            rows = journal_of(project.store, record, record.progress.sealed_offset)
            due.gather(state, record, rows)
            is_due = bool(due.why_due(state, record, changed_files=True))
            if is_due:
                due.start_afresh(project, record)
        return is_due

    def winddown(self, source: Source = None) -> Sealed:
        """Seal the handoff on disk, or write it first from Markdown, JSON or a contract."""
        with self._lock:
            self._checkpoint(changed=True)
            self._set_basis(self._read_seal)  # so that a seal made since is reported
            self.sealed = self.session.winddown(source)
            self._read_seal = self.sealed.seal
        for finding in self.sealed.findings:
            log.info("passdown: %s. %s", finding, finding.fix)
        return self.sealed

    def finish(self, answer: object, ask: Callable[[str], str] | None) -> None:
        """End a run that came to its answer. `ask` puts one prompt to the model."""
        with self._winding_down():
            if (prompt := self._prompt(answer)) and ask:
                self.winddown(handoff_from(ask(prompt)))

    async def afinish(self, answer: object, ask: Callable[[str], Awaitable[str]] | None) -> None:
        with self._winding_down():
            if (prompt := await asyncio.to_thread(self._prompt, answer)) and ask:
                await asyncio.to_thread(self.winddown, handoff_from(await ask(prompt)))

    def close(self) -> None:
        """End the run, however it went. Its work stays checkpointed for the next one."""
        with self._lock:
            if not self._started:
                return
            if not self._is_wound_down():
                self._checkpoint()
            self.session.close()
            first = not self._closed
            self._closed = True
        if first and self.options.on_end:
            self.options.on_end(self)


class Call:
    """One tool call. Set `result`, for the account that the handoff is written from."""

    def __init__(self, run: Run, name: str, arguments: Arguments, does: Does | None) -> None:
        self._run = run
        self.name = name
        self.arguments = arguments
        self.does = does
        self.refusal = ""
        self.result: Any = None
        self.effects: list[Action] = []

    def __enter__(self) -> Self:
        self._run._begin(self)
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self._run._end(self, error)

    async def __aenter__(self) -> Self:
        return await asyncio.to_thread(self.__enter__)

    async def __aexit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        await asyncio.to_thread(self.__exit__, kind, error, trace)
