"""The session's guard, for an agent that asks its driver for permission."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path

from passdown.agents.protocol import Request
from passdown.contract.action import Action
from passdown.contract.authority import Authority
from passdown.guard.decide import Rules, decide
from passdown.records.session_rules import SessionRules
from passdown.store.layout import HOOKED, SESSION_VARIABLE


class Permissions:
    def __init__(self, request: Request) -> None:
        self._root = os.path.realpath(request.workspace)
        self._read_only = request.read_only
        self._key = os.path.basename(request.env.get(SESSION_VARIABLE, "")) if request.hooks else ""

    def _gate(self) -> SessionRules | None:
        """Loaded for each call, so that a person's `accept` takes effect at once."""
        return SessionRules.load(self._root, self._key) if self._key else None

    def stands(self) -> None:
        if gate := self._gate():
            with contextlib.suppress(OSError):
                Path(gate.path(HOOKED)).touch()  # the harness's proof that its guard was there

    def refusal(self, actions: Sequence[Action]) -> str:
        try:
            return self._refusal(actions)
        except Exception as error:  # whatever went wrong, a side effect must not slip through
            return f"Refused, because passdown failed: {error}."

    def _refusal(self, actions: Sequence[Action]) -> str:
        gate = self._gate()
        if self._key and not gate:
            return "Refused, because passdown cannot load the session's rules."
        if not gate and not self._read_only:
            return ""
        reading = Rules(root=self._root, authority=Authority.reading_only())
        distinct = {(action.kind, action.target): action for action in actions}
        for action in distinct.values():
            decision = gate.ask(action) if gate else decide(reading, action)
            if not decision.allowed:
                return decision.reason
        return ""

    def finished(self, actions: Sequence[Action], *, failed: bool, asked: bool) -> None:
        gate = self._gate()
        if gate is None:
            return
        with contextlib.suppress(OSError, ValueError):  # the tree is compared all the same
            for action in actions:
                if not asked and not failed:
                    gate.record_effects(action, decide(gate.rules, action))
                gate.finished(action, "failed" if failed else "")
