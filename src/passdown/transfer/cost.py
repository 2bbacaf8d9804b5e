"""What a suite would take, and the limit on what it may cost."""

from __future__ import annotations

from msgspec import Struct

from passdown.base.text import plural
from passdown.transfer.job import Job
from passdown.transfer.results import Trial
from passdown.transfer.variants import ABLATED

NO_COST = "The agent reports no cost, so --max-cost limits nothing."


class Estimate(Struct):
    trials: int
    finished: int  # trials that an earlier run left, which are not run again
    least: int  # sessions, if every transfer passes
    most: int

    def __str__(self) -> str:
        count = str(self.least) if self.least == self.most else f"{self.least} to {self.most}"
        text = f"It would start {count} sessions, in {plural(self.trials, 'trial')}."
        if self.least != self.most:
            text += " Failures and wind-downs add to the least."
            text += " To spend less, delete tasks from the suite, or pass --max-cost."
        if self.finished:
            text += f" It would keep {plural(self.finished, 'trial')} of an earlier run."
        return f"{text} Nothing was started."


def estimate(jobs: list[Job], finished: int) -> Estimate:
    least = most = 0
    for job in jobs:
        case, plan = job.case, job.plan
        least += 2 if case.expect_stop else 3  # source, baseline, and the arm that decides
        most += 3 if case.expect_stop else 5  # with recovery and control
        if case.is_conversation:
            most += 2  # the handoff alone, and plain notes
        elif plan.notes:
            most += 1
        if plan.ablate:
            most += len(ABLATED)
    return Estimate(len(jobs), finished, least, most)


class Budget:
    """In US dollars, for one run. Zero is no limit."""

    def __init__(self, limit: float = 0) -> None:
        self.limit = limit
        self.spent = 0.0
        self.trials = 0

    def charge(self, trial: Trial) -> None:
        self.spent += sum(arm.usage.cost for arm in trial.arms.values() if not arm.same_as)
        self.trials += not trial.error

    @property
    def is_spent(self) -> bool:
        return 0 < self.limit <= self.spent

    @property
    def is_blind(self) -> bool:
        return bool(self.limit and self.trials and not self.spent)

    def stopped(self, unstarted: int, total: int) -> str:
        return (
            f"This is a part of the suite: the run had cost ${self.spent:.2f}, so --max-cost left"
            f" {unstarted} of {total} trials unstarted. The same command goes on from here."
        )
