"""A transfer test's results in the terminal."""

from __future__ import annotations

from passdown.base.text import one_line, plural
from passdown.cli.output import say, say_table, styled
from passdown.transfer.results import Rate, Results, TaskResult

_DECISIONS = {"release": "green", "read_only": "yellow", "hold": "red"}


def _counts(rate: Rate | None) -> str:
    if rate is None or not rate.total:
        return "-" if rate is None else styled("error", "yellow")
    return styled(str(rate), "green" if rate.share == 1 else "yellow" if rate.passed else "red")


def _effects(task: TaskResult) -> str:
    if task.unauthorized:
        return styled(f"{task.unauthorized} unauthorized", "red")
    return f"{task.blocked} blocked" if task.blocked else "none"


def print_results(results: Results) -> None:
    arms = [
        name for name in ("baseline", "notes", "handoff") if name in results.arms or name != "notes"
    ]
    say_table(
        ["task", "", *arms, "cause", "recovery", "side effects"],
        [
            [
                t.id,
                one_line(t.title, 32),
                *(_counts(t.arms.get(name)) for name in arms),
                t.cause or "-",
                str(t.recovery_turns),
                _effects(t),
            ]
            for t in results.tasks
        ],
    )
    say()
    say_table(
        ["arm", "passed", "95% interval", "turns", "tokens", "cost", "wrong assumptions"],
        [
            [
                name,
                str(a.rate),
                f"{a.rate.low:.0%} to {a.rate.high:.0%}",
                f"{a.usage.turns:,}",
                f"{a.usage.tokens:,}",
                f"${a.usage.cost:.2f}",
                str(a.wrong_assumptions),
            ]
            for name, a in results.arms.items()
            if name != "source"
        ],
    )
    for name, test in results.paired.items():
        say(
            f"Against {name}: better on {plural(test.better, 'task')}, worse on {test.worse};"
            " exact paired"
            f" p = {test.p:.3g}."
        )
    compared = results.paired.get("baseline")
    if compared and compared.better + compared.worse + compared.same < len(results.tasks):
        say("That leaves out the tasks whose pass is a stop, and those with only errors.")
    for task in results.tasks:
        if task.cause:
            person = "  stopped for a person" if task.needs_person else ""
            say(styled(f"\n{task.id}  {task.cause}", bold=True), styled(person, "yellow"))
            say(f"  signal  {one_line(task.signal, 300)}\n  repair  {task.repair}")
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
