"""A task, as its file holds it."""

from collections.abc import Iterator
from typing import Literal, TypeAlias

from msgspec import Struct

FORMAT = 1
Status: TypeAlias = Literal["open", "waiting", "stuck", "claimed", "done"]
# A conflict, a question, an interruption and a check that could not run spend no attempt.
Result: TypeAlias = Literal[
    "passed",
    "failed",
    "timed out",
    "could not run",
    "violation",
    "conflict",
    "question",
    "interrupted",
]
SPENDING: tuple[Result, ...] = ("failed", "timed out", "violation")
TRAILER = "Passdown-Task"  # names the task in a commit of its work
PERSON = "person"  # in place of an agent, on the attempt that records a rejection


class Evidence(Struct, frozen=True, omit_defaults=True):
    """One run of a check, by passdown."""

    command: str
    revision: str
    time: str
    protected: str = ""  # a digest of the protected files at the time


class Proof(Struct, frozen=True, omit_defaults=True):
    """What passdown saw of a finished task's work."""

    counted: bool = False  # whether the tests of its own check could be counted
    passed: int = 0  # of those
    failed_without: int = 0  # of those, with the work's code taken out
    kept: int = 0  # tests of the project that passed before, and still do
    lost: list[str] = []  # tests that ran before, and are now skipped or gone
    unproved: str = ""  # why it is only claimed
    failing: int = 0  # tests of the project that failed before, and still do


class Attempt(Struct, frozen=True, omit_defaults=True):
    time: str
    result: Result
    why: str = ""  # in passdown's words
    notes: str = ""  # in the agent's, redacted
    agent: str = ""
    session: str = ""
    turns: int = 0
    tokens: int = 0
    cost: float = 0
    seconds: float = 0
    side_effects: tuple[str, ...] = ()  # what befell refs, and files that no commit holds


class Listed(Struct, frozen=True, omit_defaults=True):
    """What its list said at the last import, to tell the list's changes from ours."""

    key: str
    title: str  # a digest, like the next two
    details: str
    context: str
    state: str = "open"
    tag: str = ""
    after: list[str] = []
    order: int = 0
    check: str = ""  # from the template


class Task(Struct, omit_defaults=True, kw_only=True):
    format: int
    id: str
    title: str
    status: Status
    order: int = 0
    details: str = ""  # prose, briefed and never executed
    check: str = ""
    after: list[str] = []
    protect: list[str] = []
    turns: int = 0  # its own budget for a session
    long: bool = False  # later attempts continue the same conversation
    source: str = ""  # the file that it was imported from
    listed: Listed | None = None
    waits_for: str = ""  # a question's id, "approval" of the task, or "review" of its work
    approved: bool = False  # a person has approved its work
    spent: int = 0  # attempts since it was last opened
    parked: str = ""  # the ref that holds its unfinished work
    failed_before: Evidence | None = None
    evidence: Evidence | None = None
    review: list[str] = []  # changed files that bear on the check itself
    flags: list[str] = []  # what a person should know of its work, the gravest first
    proof: Proof | None = None
    pilot_notes: str = ""  # what a read-only session found, redacted
    attempts: list[Attempt] = []

    @property
    def finished(self) -> bool:
        return self.status in ("done", "claimed")

    @property
    def attempts_made(self) -> int:
        return sum(attempt.agent != PERSON for attempt in self.attempts)

    def numbered_attempts(self) -> Iterator[tuple[int, Attempt]]:
        """A rejection is no attempt, and has the number of the one that it rejects."""
        number = 0
        for attempt in self.attempts:
            number += attempt.agent != PERSON
            yield number, attempt

    @property
    def can_be_proved(self) -> bool:
        """Whether its present check has been seen to fail."""
        return bool(self.failed_before and self.failed_before.command == self.check)

    def wait_for(self, what: str) -> None:
        """`what` is a question's id, "approval" or "review"."""
        self.status = "waiting"
        self.waits_for = what

    def resume(self) -> None:
        """Open it, with the attempts that it has left."""
        self.status = "open"
        self.waits_for = ""

    def reopen(self) -> None:
        """Open it afresh: no attempt spent, and nothing proved or approved."""
        self.resume()
        self.spent = 0
        self.evidence = None
        self.proof = None
        self.flags = []
        self.approved = False

    def finish(self, evidence: Evidence | None) -> None:
        """Only evidence makes it done. Without any, it is claimed."""
        self.status = "done" if evidence else "claimed"
        self.evidence = evidence
        self.waits_for = ""

    def give_up(self) -> None:
        self.status = "stuck"
