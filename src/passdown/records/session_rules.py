"""The gate: the small record that stand-up prepares, and the guard's decisions made from it.

This runs before every tool call. It starts no git and imports next to nothing.
"""

from __future__ import annotations

import os

from passdown.base.globs import path_matches
from passdown.contract.action import Action, Decision
from passdown.contract.authority import Authority
from passdown.guard.decide import Rules, decide
from passdown.hosts.mcp_calls import ServedCall
from passdown.store import journal
from passdown.store.layout import safe_name, store_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

GATE = "gate.json"
_FORMAT = 1
_NOTES_AT_ONCE = 4000


def session_key(host: str, session_id: str) -> str:
    return safe_name(f"{host}-{session_id}")


class SessionRules:
    def __init__(self, root: str, key: str, data: dict[str, Any]) -> None:
        store = store_path(root)
        self.root, self.key = root, key
        self.folder = os.path.join(store, "sessions", key)
        self.enforce: bool = data["enforce"] is not False
        self.attended: bool = data["attended"]
        self._notes: list[list[str]] = data["notes"]
        self.rules = Rules(
            root=root,
            authority=Authority(data["allow"], data["deny"]),
            stop=data["stop"],
            handoff=data["handoff"],
            store=store,
            protected=data["protected"],
            is_persons_entry=self._is_persons_entry,
        )

    @classmethod
    def load(cls, root: str, key: str) -> SessionRules | None:
        """None when there is none, or it is damaged: the caller then stands up."""
        try:
            with open(os.path.join(store_path(root), "sessions", key, GATE), "rb") as file:
                stored = journal.loads(file.read().decode())
            return cls(root, key, stored["data"]) if stored["format"] == _FORMAT else None
        except (OSError, ValueError, LookupError, TypeError):
            return None

    def _is_persons_entry(self, entry_id: str) -> bool:
        from pathlib import Path

        from passdown.handoff.register import Register

        wanted, entries = (
            entry_id.strip("[] ").lower(),
            Register(Path(self.root), handoff=self.rules.handoff).in_force,
        )
        return any(e.origin == "person" and e.id.startswith(wanted) for e in entries)

    def ask(self, action: Action) -> Decision:
        """Decide, and journal what may follow. With `enforce = false` it only reports."""
        decision = decide(self.rules, action)
        if not decision.allowed:
            self.record("refused", action, decision.code)
            decision.allowed = not self.enforce
        if decision.allowed:
            self.record_effects(action, decision)
            if isinstance(action, ServedCall):
                action.announce(self.folder)
        return decision

    def record_effects(self, action: Action, decision: Decision) -> None:
        if decision.harmless:
            return
        for path in decision.writes:
            journal.append(self.folder, "write", path)
        if action.kind in ("run", "tool"):
            # Never the command itself: it may hold a secret, and redacting is too slow for here.
            ours = [word for word in ("winddown", "note", "task") if word in action.target]
            for what in ours if ours and "passdown" in action.target else [action.kind]:
                journal.append(self.folder, "effect", what)

    def record(self, kind: str, action: Action, detail: str) -> None:
        """Journal an action in its own words."""
        from passdown.base.redact import redact

        target, detail = (redact(text[:2000])[0][:300] for text in (action.target, detail))
        journal.append(self.folder, kind, f"{action.kind} {target}", detail)

    def finished(self, action: Action, failure: str = "") -> None:
        """After a tool call: note a failure, or what the written files look like now."""
        if failure and action.kind == "run":
            self.record("failed", action, failure)
        elif not failure and action.kind in ("write", "run"):
            for path in decide(self.rules, action).writes:
                signature = journal.signature(os.path.join(self.root, path))
                journal.append(self.folder, "wrote", path, signature)

    def notes_for(self, paths: tuple[str, ...]) -> str:
        """The register's entries on these files that the session has not been shown yet."""
        text = ""
        for entry_id, glob, line in self._notes:
            if len(text) > _NOTES_AT_ONCE or not any(path_matches(glob, path) for path in paths):
                continue
            try:
                open(os.path.join(self.folder, f"shown-{entry_id}"), "x").close()
            except OSError:
                continue
            text += f"passdown: {line}\n"
        return text
