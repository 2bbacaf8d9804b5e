"""What the store keeps of each of the harness's sessions, to list, compare and replay them."""

from __future__ import annotations

from msgspec import Struct, field

from passdown.agents.protocol import Outcome, Usage
from passdown.handoff.seal import Grant
from passdown.store.layout import ATTEMPTS
from passdown.store.store import Store

PILOT = 0  # in place of an attempt's number, for a session that is none


class Refusal(Struct, frozen=True):
    """An action that the guard turned down."""

    action: str
    code: str


class SessionLog(Struct, omit_defaults=True, kw_only=True):
    id: str
    time: str
    task: str
    attempt: int
    agent: str
    command: str = ""  # of a command agent, redacted
    commit: str  # the files as the session found them, unfinished work too
    base: str = ""  # the same, without that work. 0.1.0 did not record it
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
    refusals: list[Refusal] = []
    worded_refusals: list[str] = field(default_factory=list, name="refused")  # as 0.1.0 kept them

    @property
    def all_refusals(self) -> list[Refusal]:
        found = list(self.refusals)
        for words in self.worded_refusals:
            action, _, code = words.removesuffix(")").rpartition(" (")
            found.append(Refusal(action, code))
        return found


def attempt_name(number: int) -> str:
    return "pilot session" if number == PILOT else f"attempt {number}"


def save_log(store: Store, log: SessionLog) -> None:
    store.write(f"{ATTEMPTS}/{log.id}.json", log)


def load_log(store: Store, session: str) -> SessionLog | None:
    return store.read(f"{ATTEMPTS}/{session}.json", SessionLog)


def correct_result(store: Store, session: str, result: str, why: str) -> None:
    """For what is learnt after the session was judged, such as that its work did not land."""
    if log := load_log(store, session):
        log.result, log.why = result, why
        save_log(store, log)


def session_logs(store: Store) -> list[SessionLog]:
    """Oldest first."""
    logs = (store.read(f"{ATTEMPTS}/{path.name}", SessionLog) for path in store.newest(ATTEMPTS))
    return sorted(filter(None, logs), key=lambda log: log.time)
