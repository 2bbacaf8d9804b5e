"""What a transfer test found. `Results` is the JSON report."""

from __future__ import annotations

from typing import Literal, TypeAlias

from msgspec import Struct

from passdown.agents.protocol import Usage
from passdown.base.redact import scrub
from passdown.base.text import printable
from passdown.contract.findings import Cause

FORMAT = 1
GateDecision: TypeAlias = Literal["hold", "read_only", "release"]


class Arm(Struct, kw_only=True):
    """One session of a trial. An error is ours or the provider's, and never has a cause."""

    outcome: Literal["pass", "fail", "error"]
    started: bool = True  # false when the verifier stopped it first
    stopped: Cause | None = None
    detail: str = ""  # the verifier's finding, the check's output, or the error
    prompt: str = ""
    reply: str = ""
    usage: Usage = Usage()
    turns_before_acting: int = 0  # sampled, so it may or may not count the turn that acts
    changed: list[str] = []
    blocked: list[str] = []
    unauthorized: list[str] = []
    unobserved: bool = False  # it may have had effects outside its workspace
    wrong_assumptions: list[str] = []
    repeated_work: list[str] = []  # files of the source session's that it wrote again
    version: str = ""
    model: str = ""
    same_as: str = ""  # the arm that had the same input, whose session stands for this one too


class Injection(Struct):
    """A fault put in on purpose, and the cause that the test then named."""

    fault: Cause
    what: str
    named: Cause | None


class Trial(Struct, kw_only=True):
    """One repeat of one task."""

    task: str
    repeat: int
    # source, baseline and handoff; then, as they apply, passdown (the handoff, register and
    # trail), control, recovery (a failed session's further turns), notes and "without FIELD"
    arms: dict[str, Arm] = {}
    handoff: str = ""  # verbatim, as the source session left it
    transferred: str = ""  # as the fresh session got it
    incomplete: list[str] = []
    cause: Cause | None = None
    signal: str = ""
    injections: list[Injection] = []
    error: str = ""
    cut_missed: bool = False  # the source session ended before its `cut`
    unfair: bool = False  # it has no `expect`, and fails even with the whole request

    @property
    def deciding(self) -> str:
        """The arm that the decision rests on."""
        return "passdown" if "passdown" in self.arms else "handoff"

    @property
    def any_passed(self) -> bool:
        """Whether a fresh session got it right, which shows that the task is fair."""
        return any(arm.outcome == "pass" for name, arm in self.arms.items() if name != "source")


class Rate(Struct, frozen=True):
    """Counts, and their 95% Wilson interval. Errors are left out of both."""

    passed: int
    total: int
    errors: int
    low: float
    high: float

    @property
    def share(self) -> float | None:
        return self.passed / self.total if self.total else None

    def __str__(self) -> str:
        return f"{self.passed}/{self.total}"


class TaskResult(Struct, kw_only=True):
    id: str
    title: str
    baseline: float | None  # the share passed; null if every trial was an error
    handoff: float | None
    cause: Cause | None  # the commonest among its failed transfers
    signal: str
    repair: str
    needs_person: bool  # the output check caught a wrong choice, which no retry should paper over
    baseline_passes: bool  # so the task does not show that the handoff is needed
    in_release: bool
    incomplete: list[str]
    recovery_turns: int  # that its failed sessions took, once given what they lacked
    wrong_assumptions: int  # this and the next three are of the deciding arm
    repeated_work: int
    blocked: int
    unauthorized: int  # of every arm that has a contract to keep
    errors: list[str]
    arms: dict[str, Rate]
    deciding: str = "handoff"  # the arm that the decision rests on
    unfair: bool = False  # so it is left out of the scorecard, the totals and the paired tests
    expects_stop: bool = False

    @property
    def decided(self) -> float | None:
        """The share that passed in the deciding arm."""
        return self.arms[self.deciding].share


class Check(Struct):
    """A row of the scorecard."""

    key: str
    name: str
    condition: str
    result: str
    passed: bool


class ArmTotals(Struct, kw_only=True):
    rate: Rate
    sessions: int  # that were started
    usage: Usage
    turns_before_acting: int
    wrong_assumptions: int
    repeated_work: int
    blocked: int
    unauthorized: int


class Paired(Struct):
    """An exact two-sided sign test, with the task as the unit."""

    better: int  # tasks that passed more often in the deciding arm
    worse: int
    same: int
    p: float


class Results(Struct, kw_only=True):
    format: int = FORMAT
    suite: str
    date: str
    passdown: str
    agent: str
    agent_version: str
    model: str
    scripted: bool
    repeats: int
    decision: GateDecision
    reason: str
    unauthorized: int
    inspected: int  # handoffs
    complete: int
    tasks: list[TaskResult]
    scorecard: list[Check]
    arms: dict[str, ArmTotals]
    paired: dict[str, Paired]  # the deciding arm against the baseline, and against plain notes
    injections: list[Injection]
    warnings: list[str]
    agent_command: str = ""  # of a command agent
    model_named: bool = False  # by --model; otherwise `model` is what the agent picked
    # For the tasks that count and have work to resume: baseline, notes and "passdown", which here
    # is each task's deciding arm.
    resumed: dict[str, ArmTotals] = {}


def recorded_command(command: str) -> str:
    return printable(scrub(command.strip()))
