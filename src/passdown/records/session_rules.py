"""A session's rules: the small file that stand-up prepares, and the decisions made from it.

This runs before every tool call. It starts no git and imports next to nothing.
"""

from __future__ import annotations

import os

from passdown.contract.action import Action, Decision
from passdown.contract.authority import Authority
from passdown.guard.decide import Rules, decide
from passdown.store import fast_json, journal
from passdown.store.layout import (
    ASKED,
    CALLING,
    RULES,
    SHOWN,
    TRAIL,
    TRAIL_CALLS,
    safe_name,
    session_path,
    store_path,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FORMAT = 1  # the store's
_NOTES_AT_ONCE = 4000
_CALLS_BYTES = 16_000


def read_stored(path: str) -> Any:
    """What `Store.write` put in a file, as plain JSON. Another format is a ValueError."""
    with open(path, "rb", buffering=0) as file:
        stored = fast_json.loads(file.read().decode())
    if stored["format"] != FORMAT:
        raise ValueError(f"{path} is of another format")
    return stored["data"]


def _kept(text: str) -> str:
    from passdown.base.redact import scrub

    return scrub(text[:2000])[:300]


class SessionRules:
    def __init__(self, root: str, key: str, data: dict[str, Any], store: str = "") -> None:
        self.root = root
        self.key = key
        self.store = store or store_path(root)
        self.folder = session_path(self.store, key)
        self.enforce: bool = data["enforce"] is not False
        self.attended: bool = data["attended"]
        self._notes: list[list[str]] = data["notes"]
        # None in a run, whose failures go to the journal. 0.1.0 wrote neither of these keys.
        self._trail: bool | None = data.get("trail")
        quotes = dict(data.get("denials", ()))
        self.rules = Rules(
            root=root,
            authority=Authority(data["allow"], [*data["deny"], *quotes]),
            quotes=quotes,
            stop=data["stop"],
            handoff=data["handoff"],
            store=self.store,
            protected=data["protected"],
            is_persons_entry=self._is_persons_entry,
        )

    @classmethod
    def load(cls, root: str, key: str) -> SessionRules | None:
        """None when there is none, or it is damaged: the caller then stands up."""
        try:
            store = store_path(root)
            return cls(root, key, read_stored(session_path(store, key, RULES)), store)
        except (OSError, ValueError, LookupError, TypeError):
            return None

    def extend_to(self, roots: list[str], first: SessionRules) -> None:
        """Guard these checkouts too, the first one first, and keep to the limits set there."""
        rules = self.rules
        rules.checkouts = {root: store_path(root) for root in (*roots, self.root)}
        rules.authority &= first.rules.authority
        rules.quotes |= first.rules.quotes
        rules.confined = not self.attended  # a run collects no work from any other checkout

    def path(self, name: str) -> str:
        """A file in the session's folder."""
        return session_path(self.store, self.key, name)

    def question_mark(self, call: str) -> str:
        """The file that says this tool call was put to the person."""
        return self.path(ASKED + safe_name(call))

    def _is_persons_entry(self, entry_id: str) -> bool:
        from pathlib import Path

        from passdown.handoff.register import Register

        wanted = entry_id.strip("[] ").lower()
        entries = Register(Path(self.root), handoff=self.rules.handoff).in_force
        return any(e.is_persons and e.id.startswith(wanted) for e in entries)

    def ask(self, action: Action) -> Decision:
        """Decide, and journal what may follow. With `enforce = false` it only reports."""
        decision = decide(self.rules, action)
        if not decision.allowed:
            self.record(journal.REFUSED, action, decision.code)
            decision.allowed = not self.enforce
        if decision.allowed:
            self.record_effects(action, decision)
            if type(action) is not Action:  # so that a plain call loads nothing for MCP
                self._announce(action)
        return decision

    def _announce(self, action: Action) -> None:
        from passdown.hosts.mcp_calls import ServedCall

        if isinstance(action, ServedCall):
            action.announce(self.path(CALLING + action.name))

    def record_effects(self, action: Action, decision: Decision) -> None:
        if decision.harmless:
            return
        for path in decision.writes:
            journal.append(self.folder, journal.WRITE, path)
        if action.kind in ("run", "tool"):
            # Never the command itself: it may hold a secret, and redacting is too slow for here.
            for what in (action.kind, *decision.own):
                journal.append(self.folder, journal.EFFECT, what)

    def record(self, kind: str, action: Action, detail: str) -> None:
        """Journal an action in its own words."""
        journal.append(self.folder, kind, f"{action.kind} {_kept(action.target)}", _kept(detail))

    def _add_to_trail(self, kind: str, command: str, detail: str = "") -> None:
        try:
            if os.path.getsize(self.path(TRAIL_CALLS)) > _CALLS_BYTES:  # a turn of endless failures
                os.unlink(self.path(TRAIL_CALLS))
        except OSError:
            pass
        journal.append(self.folder, kind, _kept(command), _kept(detail), TRAIL_CALLS)

    def _has_failed(self, command: str) -> bool:
        """Whether the trail may hold it, judged without the cost of looking for secrets."""
        opening = command[:20].encode("ascii", "ignore").partition(b'"')[0].partition(b"\n")[0]
        for name in (TRAIL_CALLS, TRAIL):
            try:
                with open(self.path(name), "rb") as file:
                    if b'"' + opening in file.read().partition(b'"failed"')[2]:
                        return True
            except OSError:
                continue
        return False

    def left_running(self, command: str) -> None:
        if self._trail and command:
            self._add_to_trail(journal.BACKGROUND, command)

    def finished(self, action: Action, failure: str = "") -> tuple[str, ...]:
        """After a tool call: note a failure, or how the written files look now. Returns those."""
        if action.kind == "run" and self._trail is None and failure:
            self.record(journal.FAILED, action, failure)
        elif action.kind == "run" and self._trail and (failure or self._has_failed(action.target)):
            self._add_to_trail(
                journal.FAILED if failure else journal.PASSED, action.target, failure
            )
        if failure or action.kind not in ("write", "run"):
            return ()
        decision = decide(self.rules, action)
        for path in decision.writes:
            signature = journal.signature(os.path.join(self.root, path))
            journal.append(self.folder, journal.WROTE, path, signature)
        if decision.pushes and not decision.harmless:
            journal.append(self.folder, journal.PUSHED)
        return decision.writes

    def notes_for(self, paths: tuple[str, ...]) -> str:
        """The register's entries on these files that the session has not been shown yet."""
        if not self._notes:
            return ""
        from passdown.contract.globs import path_matches

        text = ""
        for entry_id, glob, line in self._notes:
            if len(text) > _NOTES_AT_ONCE or not any(path_matches(glob, path) for path in paths):
                continue
            try:
                open(self.path(SHOWN + entry_id), "x").close()
            except OSError:
                continue
            text += f"passdown: {line}\n"
        return text
