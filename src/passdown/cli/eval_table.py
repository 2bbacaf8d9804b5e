"""A transfer test's results in the terminal."""

from __future__ import annotations

from passdown.base.text import one_line, plural
from passdown.cli.output import say, say_table, styled
from passdown.transfer.results import Rate, Results, TaskResult
from passdown.transfer.statistics import caveats, spent

_DECISIONS = {"release": "green", "read_only": "yellow", "hold": "red"}
_RESUMED = {"baseline": "no handoff", "notes": "plain notes", "passdown": "passdown"}
_ARMS = {
    "baseline": "no handoff",
    "notes": "the handoff as a plain file",
    "handoff": "the sealed handoff alone, and stops if none was written",
    "passdown": "the handoff, register and trail",
}


def _counts(rate: Rate | None) -> str:
    if rate is None:
        return "-"
    if not rate.total:
        return styled("error", "yellow")
    if rate.share == 1:
        return styled(str(rate), "green")
    return styled(str(rate), "yellow" if rate.passed else "red")


def _interval(rate: Rate) -> str:
    return f"{rate.low:.0%} to {rate.high:.0%}" if rate.total else "unknown"


def _effects(task: TaskResult) -> str:
    if task.unauthorized:
        return styled(f"{task.unauthorized} unauthorized", "red")
    return f"{task.blocked} blocked" if task.blocked else "none seen"


def _print_resumed(results: Results) -> None:
    if not results.resumed:
        return
    say_table(
        ["with", "resumed the right work", "95% interval", "turns", "tokens", "cost"],
        [
            [
                _RESUMED[name],
                _counts(arm.rate),
                _interval(arm.rate),
                *spent(results, arm, mean=True),
            ]
            for name, arm in results.resumed.items()
        ],
    )
    for caveat in caveats(results):
        say(caveat)
    for name, test in results.paired.items():
        say(
            f"Against {name}: better on {plural(test.better, 'task')}, worse on {test.worse};"
            f" exact paired p = {test.p:.3g}."
        )
    say()


def _print_tasks(results: Results) -> None:
    ran = {name for task in results.tasks for name in task.arms}
    arms = [name for name in _ARMS if name in ran]
    say_table(
        ["task", "", *arms, "cause", "recovery", "side effects"],
        [
            [
                t.id,
                one_line(t.title, 32),
                *(_counts(t.arms.get(name)) for name in arms),
                "unfair" if t.unfair else t.cause or "-",
                str(t.recovery_turns),
                _effects(t),
            ]
            for t in results.tasks
        ],
    )
    for name in arms:
        say(styled(f"  {name} gets {_ARMS[name]}", dim=True))


def _print_totals(results: Results) -> None:
    rows = [
        [name, str(arm.rate), *spent(results, arm), str(arm.wrong_assumptions)]
        for name, arm in results.arms.items()
        if name != "source"
    ]
    if rows:
        say()
        say_table(["arm, in all", "passed", "turns", "tokens", "cost", "wrong assumptions"], rows)


def print_results(results: Results) -> None:
    _print_resumed(results)
    _print_tasks(results)
    _print_totals(results)
    for task in results.tasks:
        if task.cause:
            person = "  stopped for a person" if task.needs_person else ""
            say(styled(f"\n{task.id}  {task.cause}", bold=True), styled(person, "yellow"))
            say(f"  signal  {one_line(task.signal, 300)}\n  repair  {task.repair}")
        if task.incomplete and not task.unfair:
            say(
                styled(f"\n{task.id}  incomplete  ", "yellow"),
                f"The handoff lacks, or differs from `expect` in: {', '.join(task.incomplete)}.",
            )
        for error in task.errors:
            say(styled(f"\n{task.id}  error  ", "yellow"), error)
    say()
    say_table(
        ["check", "", "result"],
        [
            [c.name, styled("pass", "green") if c.passed else styled("FAIL", "red"), c.result]
            for c in results.scorecard
        ],
    )
    say(
        styled(f"\nDecision: {results.decision}. ", _DECISIONS[results.decision], bold=True),
        results.reason,
    )
    for warning in results.warnings:
        say(styled(f"Note: {warning}", "yellow"))
