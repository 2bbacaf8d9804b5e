"""A conversation with an agent, and one that goes as a person's session would, up to a cut."""

from __future__ import annotations

import dataclasses
import threading
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from passdown.agents.command import CommandAgent
from passdown.agents.protocol import Agent, Outcome, Request, Usage
from passdown.agents.stream import HostAgent
from passdown.hooks import lifecycle
from passdown.hosts.events import HookEvent, Reply
from passdown.records import cut
from passdown.records.host_process import this_process
from passdown.sessions.session import Session
from passdown.store import journal
from passdown.store.layout import CUT_REACHED, CUT_VARIABLE
from passdown.system.processes import Cancelled

BROKEN = ("unavailable", "interrupted", "crashed")
NOW = "[The user, now]"
_RETRY_PAUSES = (2, 15)
_REQUESTS_IN_A_TURN = 3  # as a host bounds what a hook may ask at the end of a turn


class Conversation:
    """`request` holds what each prompt is sent with."""

    def __init__(self, agent: Agent, request: Request) -> None:
        self.agent, self.request = agent, request
        self.usage = Usage()
        self.last = Outcome("finished")
        self._history: list[str] = []

    def say(self, prompt: str, **changes: Any) -> Outcome:
        """An agent that cannot resume is told the conversation so far."""
        text = prompt
        if self._history and not self.last.conversation:
            earlier = "\n\n".join(self._history)
            text = f"This conversation so far:\n\n{earlier}\n\n{NOW}\n{prompt}"
        request = dataclasses.replace(
            self.request, prompt=text, resume=self.last.conversation, **changes
        )
        self.last = self._patiently(request)
        self.usage += self.last.usage
        self._history += [f"[The user]\n{prompt}", f"[You]\n{self.last.message}"]
        return self.last

    def _patiently(self, request: Request) -> Outcome:
        """Start again after a passing fault, but only while nothing has happened yet."""
        outcome = self.agent.run(request)
        for pause in _RETRY_PAUSES:
            if outcome.ending != "interrupted" or outcome.usage.turns:
                break
            if self.request.cancel and self.request.cancel.wait(pause):
                raise Cancelled
            outcome = self.agent.run(request)
        return outcome


class _Cut(threading.Event):
    """Set once the session has come to its cut, or the whole test is cancelled."""

    def __init__(self, folder: Path, cancel: threading.Event | None) -> None:
        super().__init__()
        self._mark, self._cancel = folder / CUT_REACHED, cancel

    @property
    def cancelled(self) -> bool:
        return bool(self._cancel and self._cancel.is_set())

    def is_set(self) -> bool:
        return super().is_set() or self.cancelled or self._mark.exists()


class Attended:
    """A person's session. A host sends its own events to the hooks; for any other agent we do."""

    def __init__(self, conversation: Conversation, session: Session, folder: Path) -> None:
        self._conversation, self._session, self._folder = conversation, session, folder
        self._has_hooks = isinstance(conversation.agent, HostAgent)

    def play(self, prompts: list[str], cut_after: int) -> bool:
        """Returns whether it was cut."""
        briefing = self._event("start").context
        for number, prompt in enumerate(prompts, 1):
            told = [briefing if number == 1 else "", self._event("prompt", prompt).context, prompt]
            text = "\n".join(filter(None, told))
            self._note_unseen_effects()
            if not (cut_after and number == len(prompts)):
                self._conversation.say(text)
            elif self._say_until_cut(text, cut_after):
                self._note_killed()
                return True
            self._end_turn()
            if self._conversation.last.ending in BROKEN:
                break
        self._event("end")
        return False

    def attempt(self, prompt: str, cut_after: int) -> bool:
        """As the harness's session, which is asked for no handoff. Returns whether it was cut."""
        was_cut = self._say_until_cut(prompt, cut_after)
        self._note_killed()
        return was_cut

    def _event(self, kind: str, text: str = "") -> Reply:
        if self._has_hooks:
            return Reply()
        record, root = self._session.record, str(self._session.project.root)
        event = HookEvent(kind, record.id, root)
        event.text, event.can_ask = text, True
        event.cut_off = self._conversation.last.ending != "finished"
        return lifecycle.handle(record.host, event, root, record.key)[1]

    def _note_unseen_effects(self) -> None:
        """An agent that need not ask is itself a command, which may write anything."""
        if not self._conversation.agent.guarded:
            journal.append(self._session.gate.folder, journal.EFFECT, "run")

    def _end_turn(self) -> None:
        for _ in range(_REQUESTS_IN_A_TURN):
            if self._conversation.last.ending in BROKEN:
                return
            request = self._event("turn", self._conversation.last.message).request
            if not request:
                return
            self._note_unseen_effects()
            self._conversation.say(request)

    def _say_until_cut(self, text: str, calls: int) -> bool:
        conversation, folder = self._conversation, str(self._folder)
        reached, so_far = _Cut(self._folder, conversation.request.cancel), [Usage()]

        def on_tool(name: str, subject: str) -> None:
            if cut.count_call(folder) > calls:
                reached.set()

        counting: dict[str, Any] = {"on_tool": on_tool}
        if self._has_hooks or isinstance(conversation.agent, CommandAgent):
            counting = {"env": {**conversation.request.env, CUT_VARIABLE: f"{calls}:{folder}"}}
        try:
            outcome = conversation.say(text, cancel=reached, on_usage=so_far.append, **counting)
        except Cancelled:
            if reached.cancelled:
                raise
            conversation.usage += replace(so_far[-1], turns=max(so_far[-1].turns, 1))
        else:
            if outcome.ending in BROKEN or cut.calls_counted(folder) < calls:
                return False
        conversation.last = replace(conversation.last, message="")
        return True

    def _note_killed(self) -> None:
        """A host's hooks note its process, by which the next session knows that it is gone."""
        with self._session.updating() as record:
            record.process = record.process or replace(this_process(), started=0)
