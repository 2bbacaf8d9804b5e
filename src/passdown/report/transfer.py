"""The transfer test's page."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from passdown.contract.findings import CAUSES, Cause
from passdown.report.page import render
from passdown.transfer.results import Injection, Rate, Results
from passdown.transfer.scorecard import SCRIPTED_NOTICE
from passdown.transfer.statistics import caveats, counts_turns, spent

_ARMS = {
    "baseline": "No handoff",
    "notes": "Plain notes",
    "handoff": "Handoff",
    "passdown": "With passdown",
    "recovery": "Recovery",
    "control": "Control",
}
_ABLATED = "without "


class Injected(NamedTuple):
    """All the injections of one fault."""

    fault: Cause
    named: int  # rightly
    total: int
    cases: Counter[tuple[str, Cause | None]]  # by what was done, and what the test named


def _injected(fault: Cause, injections: list[Injection]) -> Injected:
    cases = [(each.what, each.named) for each in injections if each.fault == fault]
    return Injected(fault, sum(named == fault for _, named in cases), len(cases), Counter(cases))


def _ablation(results: Results) -> list[tuple[str, Rate]]:
    """The fields whose loss hurts most come first."""
    rates = [
        (name.removeprefix(_ABLATED), arm.rate)
        for name, arm in results.arms.items()
        if name.startswith(_ABLATED)
    ]
    return sorted(rates, key=lambda row: (row[1].share is None, row[1].share))


def transfer_page(results: Results) -> bytes:
    injected = [_injected(fault, results.injections) for fault in CAUSES]
    ran = {name for task in results.tasks for name in task.arms}
    return render(
        "transfer.html",
        results=results,
        labels=_ARMS,
        arms={name: results.arms[name] for name in _ARMS if name in results.arms},
        columns=[name for name in _ARMS if name in ran and name != "recovery"],
        caveats=" ".join(caveats(results)),
        means={name: spent(results, arm, mean=True) for name, arm in results.resumed.items()},
        totals={name: spent(results, arm) for name, arm in results.arms.items()},
        counts_turns=counts_turns(results),
        ablation=_ablation(results),
        causes={c: [task.id for task in results.tasks if task.cause == c] for c in CAUSES},
        injected=[group for group in injected if group.total],
        notice=SCRIPTED_NOTICE if results.scripted else "",
        warnings=[warning for warning in results.warnings if warning != SCRIPTED_NOTICE],
    )
