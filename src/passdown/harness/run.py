"""One run of the harness: its options, what it reports, and what its parts share."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias

from msgspec import Struct

from passdown.agents.protocol import Agent, Usage
from passdown.base.errors import PassdownError
from passdown.harness.proof.baseline import Baselines
from passdown.harness.sandbox import Sandbox
from passdown.harness.tree.claims import load_claims, run_is_at_work
from passdown.project import Project
from passdown.store.layout import STOP_REQUEST
from passdown.store.store import Store
from passdown.system.processes import MARK_VARIABLE, Cancelled
from passdown.tasks.checks import Checker
from passdown.tasks.files import TaskBook
from passdown.tasks.task import Task

# began: a session starts. usage: it goes on. ended: it is judged. closed: the task is put down.
UpdateKind: TypeAlias = Literal[
    "info", "warning", "began", "usage", "tool", "paused", "ended", "closed"
]
# Why a task is unfinished when a run ends.
Reason: TypeAlias = Literal[
    "stuck", "approval", "review", "question", "blocked", "check could not run", "not reached"
]


@dataclass(frozen=True)
class RunOptions:
    """Times are in seconds. A limit of zero is no limit."""

    tasks: tuple[str, ...] = ()  # only these
    attempts: int = 3
    jobs: int = 1
    turns: int = 60
    timeout: float = 3600
    check_timeout: float = 600
    max_time: float = 0
    max_cost: float = 0
    max_wait: float = 6 * 3600  # on one outage or usage limit
    branch: str = ""
    pilot: bool = False  # sessions only read and leave notes, and any mismatch stops the run
    # Given a task and its diff: True approves, a text sends it back, None leaves it waiting.
    review: Callable[[Task, str], bool | str | None] | None = None
    sandbox: Sandbox | None = None
    on_tool: Callable[[Update], None] = lambda update: None  # these are too many for `report`

    def chosen(self, book: TaskBook) -> list[Task]:
        """The tasks that the run was asked for."""
        return [book.get(name) for name in self.tasks] or book.tasks

    def due(self, book: TaskBook, skip: Collection[str] = ()) -> list[Task]:
        """Those of the chosen that a session could start on now."""
        wanted = {task.id for task in self.chosen(book)}
        ready = book.without_pilot_notes(skip) if self.pilot else book.ready(skip)
        return [task for task in ready if task.id in wanted]


class Update(Struct, frozen=True):
    kind: UpdateKind
    text: str = ""
    task: str = ""
    attempt: int = 0
    usage: Usage = Usage()  # of this attempt
    status: str = ""  # an ended attempt's result, or a closed task's status


class Summary(Struct):
    tasks: list[Task]  # those that the run was asked for, as they now stand
    sessions: int
    usage: Usage
    seconds: float
    halted: str  # why it ended early
    reopened: list[str]  # done tasks whose checks fail now
    # For the display and the exit code; `--json` leaves these out.
    reasons: dict[str, Reason]  # by task
    interrupted: bool
    side_effects: list[Update] = []
    pilot: bool = False  # its sessions only left notes; `--json` has this

    @property
    def complete(self) -> bool:
        return not self.halted and all(task.finished for task in self.tasks)


class Halt(PassdownError):
    """The run cannot go on. The task at hand keeps its work and spends no attempt."""

    exit_code = 1


@dataclass
class RunContext:
    project: Project
    agent: Agent
    options: RunOptions
    report: Callable[[Update], None]
    mark: str  # on every process that the run starts
    cancel: threading.Event
    # Held for whatever reads or changes the user's own working tree.
    lock: threading.RLock = field(default_factory=threading.RLock)
    started: float = field(default_factory=time.monotonic)
    spent: dict[str, Usage] = field(default_factory=dict)  # by session
    uncheckable: set[str] = field(default_factory=set)  # tasks whose own check could not run
    # What sessions did beside their work: to refs, and to files that no commit holds.
    side_effects: list[Update] = field(default_factory=list)
    baselines: Baselines = field(default_factory=Baselines)
    # Where Python must look in a job's worktree, before an editable install of the checkout.
    import_roots: Sequence[str] = ()

    @property
    def usage(self) -> Usage:
        return sum(list(self.spent.values()), Usage())

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started

    def book(self) -> TaskBook:
        """Read afresh: a person may add or answer tasks while the run goes on."""
        return TaskBook(self.project.root)

    def checker(self, folder: Path, task: Task | None = None) -> Checker:
        env = {MARK_VARIABLE: self.mark, "PASSDOWN_TASK": task.id if task else ""}
        checker = Checker(folder, self.options.check_timeout, env, self.cancel)
        if folder != self.project.root:
            checker = checker.importing_from(self.import_roots)
        if sandbox := self.options.sandbox:
            inside = sandbox.command(folder, task.protect if task else self._protected_by_all())
            return checker._replace(inside=inside, scratch=sandbox.scratch)
        return checker

    def _protected_by_all(self) -> list[str]:
        """For running every done task's check: one may rightly write what another task protects."""
        globs = [set(task.protect) for task in self.book().tasks if task.status == "done"]
        return sorted(set.intersection(*globs)) if globs else []

    def limit_reached(self) -> str:
        options = self.options
        if options.max_cost and self.usage.cost >= options.max_cost:
            return f"The cost limit of ${options.max_cost:g} is reached."
        if options.max_time and self.seconds >= options.max_time:
            return f"The time limit of {options.max_time:g} seconds is reached."
        return ""

    def halt_at_limit(self) -> None:
        """Before a session: ends the run if it is cancelled, or has reached a limit."""
        if self.cancel.is_set():
            raise Cancelled
        if reached := self.limit_reached():
            raise Halt(reached, "Run again to go on.")

    def report_side_effect(self, text: str, task: str, attempt: int) -> None:
        update = Update("warning", text, task, attempt)
        self.side_effects.append(update)
        self.report(update)

    @property
    def asked_to_stop(self) -> bool:
        return self.project.store.path(STOP_REQUEST).exists()

    def halt_if_asked(self) -> None:
        """Between tasks: halts if a person has run `passdown run --stop`, and a task is left."""
        if not self.asked_to_stop:
            return
        with self.lock:
            book = self.book()
            begun = {claim.task for claim in load_claims(self.project.store) if claim.tree}
        tasks = self.options.chosen(book)
        if any(task.status == "open" and task.id not in begun for task in tasks):
            raise Halt("The run stopped, as `passdown run --stop` asked.", "Run again to go on.")


def ask_to_stop(store: Store) -> bool:
    """Returns whether a run is at work."""
    if not run_is_at_work(store):
        return False
    store.path(STOP_REQUEST).touch()
    return True
