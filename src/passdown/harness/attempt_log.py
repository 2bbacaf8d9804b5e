"""What the store keeps of each of the harness's sessions, to list, compare and replay them."""

from __future__ import annotations

from msgspec import Struct

from passdown.agents.protocol import Outcome, Usage
from passdown.handoff.seal import Grant
from passdown.store.store import Store


class SessionLog(Struct, omit_defaults=True, kw_only=True):
    id: str
    time: str
    task: str
    attempt: int
    agent: str
    command: str = ""  # of a command agent, redacted
    commit: str  # the files as the session found them, unfinished work too
    revision: str
    prompt: str
    authority: Grant
    max_turns: int
    outcome: Outcome | None = None  # none if the harness died first
    reading: Usage = Usage()  # spent before the first side effect: the cost of starting fresh
    seconds: float = 0
    result: str = ""
    why: str = ""
    changed: list[str] = []
    refused: list[str] = []  # actions that the guard turned down


def save_log(store: Store, log: SessionLog) -> None:
    store.write(f"attempts/{log.id}.json", log)


def correct_result(store: Store, session: str, result: str, why: str) -> None:
    """For what is learnt after the session was judged, such as that its work did not land."""
    if log := store.read(f"attempts/{session}.json", SessionLog):
        log.result, log.why = result, why
        save_log(store, log)


def session_logs(store: Store) -> list[SessionLog]:
    """Oldest first."""
    logs = (store.read(f"attempts/{path.name}", SessionLog) for path in store.newest("attempts"))
    return sorted(filter(None, logs), key=lambda log: log.time)
