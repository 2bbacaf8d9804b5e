"""The report's formulas, and its figures for what resuming cost."""

from __future__ import annotations

from collections.abc import Iterable
from math import comb, sqrt
from typing import NamedTuple

from passdown.agents.command import CommandAgent
from passdown.base.text import plural
from passdown.transfer.results import Arm, ArmTotals, Paired, Rate, Results

_Z = 1.959964


class Spent(NamedTuple):
    """An arm's usage in words. What the agent did not report is "unknown", and never zero."""

    turns: str
    tokens: str
    cost: str


def counts_turns(results: Results) -> bool:
    """A command does not report its turns: each of its sessions counts as one."""
    return results.agent != CommandAgent.name


def spent(results: Results, arm: ArmTotals, *, mean: bool = False) -> Spent:
    """In all, or for each session that started."""
    if not arm.sessions:
        return Spent("-", "-", "-")
    usage = arm.usage
    count = arm.sessions if mean else 1
    turns = f"{usage.turns / count:,.1f}".removesuffix(".0")
    cost = f"${usage.cost / count:,.2f}".replace("$0.00", "under $0.01")
    return Spent(
        turns if usage.turns and counts_turns(results) else "unknown",
        f"{usage.tokens / count:,.0f}" if usage.tokens else "unknown",
        cost if usage.cost else "unknown",
    )


def caveats(results: Results) -> list[str]:
    """What a reader of `results.resumed` needs to know."""
    notes = ["Turns, tokens and cost are means for each session that started."]
    if ours := results.resumed.get("passdown"):
        stopped = ours.rate.total + ours.rate.errors - ours.sessions
        if stopped > 0:
            notes.append(
                f"passdown stopped {plural(stopped, 'session')} at the start, and a stop is not"
                " counted as resumed. Nothing checks the other arms before they start."
            )
    if any(task.unfair or task.expects_stop for task in results.tasks):
        notes.append("Tasks that are unfair, or whose pass is a stop, are left out.")
    if easy := sum(task.baseline_passes for task in results.tasks):
        notes.append(f"Counted here, though needing no handoff to pass: {plural(easy, 'task')}.")
    if "notes" not in results.resumed:
        notes.append("Add `--notes` to compare with plain notes.")
    return notes


def rate_of(arms: Iterable[Arm]) -> Rate:
    outcomes = [arm.outcome for arm in arms]
    passed, errors = outcomes.count("pass"), outcomes.count("error")
    total = len(outcomes) - errors
    if not total:
        return Rate(0, 0, errors, 0.0, 1.0)
    middle = (passed + _Z**2 / 2) / (total + _Z**2)
    half = _Z * sqrt(passed * (total - passed) / total + _Z**2 / 4) / (total + _Z**2)
    return Rate(passed, total, errors, round(max(0.0, middle - half), 4), round(middle + half, 4))


def sign_test(differences: list[float]) -> Paired:
    better, worse = sum(d > 0 for d in differences), sum(d < 0 for d in differences)
    tail = sum(comb(better + worse, k) for k in range(min(better, worse) + 1))
    p = min(1.0, 2 * tail / 2 ** (better + worse))
    return Paired(better, worse, len(differences) - better - worse, p)
