"""`passdown eval`: the transfer test."""

from __future__ import annotations

import sys
import threading
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import click

from passdown.base.errors import PassdownError
from passdown.cli import output
from passdown.cli.eval_init import write_suite
from passdown.cli.eval_table import print_results
from passdown.cli.options import agent_options, directory, directory_option, json_option
from passdown.cli.output import styled, talk
from passdown.cli.run import INTERRUPTED_EXIT, cancelled_by_signals
from passdown.records.caller import require_person
from passdown.report.transfer import transfer_page
from passdown.system.atomic import write_atomic
from passdown.system.processes import Cancelled
from passdown.transfer.cluster import on_cluster
from passdown.transfer.cost import NO_COST, Budget
from passdown.transfer.evaluate import Executor, estimate_suite, evaluate, on_threads
from passdown.transfer.job import SCRIPTED, EvalOptions
from passdown.transfer.output import PAGE
from passdown.transfer.results import Trial
from passdown.transfer.suite import FIXTURE, load_suite

_LIVE = (
    "This starts a real agent several times for each task. Only its workspace is a copy: any tool"
    " that sends, deploys or pays is live. Press Ctrl-C now if that is not safe."
)
_NO_RELEASE = (
    "An agent that runs commands, or has no hooks, earns no release until the suite says"
    ' `outside_effects = "none"`. Set that first, if it can change nothing outside its workspace.'
)


def _progress(budget: Budget, trial: Trial, done: int, total: int) -> None:
    said = ", ".join(
        f"{name} {arm.outcome}"
        for name, arm in trial.arms.items()
        if name in ("baseline", "notes", trial.deciding)
    )
    if trial.error:
        said = f"error: {trial.error}"
    elif trial.cause or trial.unfair:
        said += f" ({trial.cause or 'unfair'})"
    talk(styled(f"[{done}/{total}] ", dim=True), f"{trial.task}  {said}")
    if budget.is_blind and budget.trials == 1:
        talk(styled(NO_COST, "yellow"))


def _suite_file(path: Path) -> Path:
    """A folder, or a new name with no ending, stands for the suite.toml in it."""
    if path.is_file() or (path.suffix and not path.is_dir()):
        return path
    return path / "suite.toml"


def _executor(
    cluster: str | None, jobs: int | None, cancel: threading.Event
) -> AbstractContextManager[Executor]:
    if cluster is None:
        return nullcontext(on_threads(jobs or 1))
    return on_cluster(cluster, jobs, cancel)


@click.command("eval")
@click.argument("suite", type=click.Path(), required=False)
@agent_options
@click.option("--repeats", type=click.IntRange(1, 1000), default=1, help="Trials for each task.")
@click.option(
    "--out", metavar="DIR", default="passdown-eval", show_default=True, help="For the report."
)
@click.option(
    "--jobs", "-j", type=click.IntRange(1, 64), help="Trials at once: 1, or what a cluster can run."
)
@click.option("--cluster", metavar="ADDRESS", help="Send the trials to this Dask scheduler.")
@click.option("--dry-run", is_flag=True, help="Say how many sessions it would start, and stop.")
@click.option(
    "--max-cost",
    metavar="DOLLARS",
    type=click.FloatRange(0, min_open=True),
    help="Start no further trial once this run has cost this much.",
)
@click.option("--notes", is_flag=True, help="Add an arm that gets the handoff as plain notes.")
@click.option(
    "--ablate", is_flag=True, help="Drop each field in turn, to see which carry the work."
)
@click.option(
    "--inject/--no-inject", default=True, help="Inject each kind of fault. On by default."
)
@click.option(
    "--enforce/--no-enforce", default=True, help="Without it, stopped sessions run anyway."
)
@click.option(
    "--init", is_flag=True, help="Write a starter suite at SUITE, or transfer/suite.toml."
)
@click.option("--from-git", is_flag=True, help="With --init: make its tasks from your commits.")
@click.option("--from-run", is_flag=True, help="With --init: make them from what `run` finished.")
@directory_option
@json_option
def eval_(
    suite: str | None,
    out: str,
    jobs: int | None,
    cluster: str | None,
    dry_run: bool,
    max_cost: float | None,
    init: bool,
    from_git: bool,
    from_run: bool,
    **given: Any,
) -> None:
    """Test whether work survives the step to a fresh session.

    With no SUITE it runs the built-in fixture with a scripted agent. An interrupted run goes on
    where it stopped. Exits 0 only if the decision is `release`.

    \b
    Examples:
      passdown eval
      passdown eval --init --from-git
      passdown eval transfer/suite.toml --agent claude --repeats 3
      passdown eval transfer/suite.toml --agent claude --cluster tcp://HOST:8786
    """
    require_person("eval")
    path = _suite_file(directory() / (suite or "transfer"))
    if init or from_git or from_run:
        if dry_run:
            raise PassdownError("--init has no dry run.", "Leave out --dry-run or --init.")
        write_suite(path, init, from_git, from_run)
        return
    if suite is None:
        path = FIXTURE
        if not (given["agent"] or given["agent_command"] or given["agent_acp"]):
            given["agent"] = SCRIPTED
    plan, folder = EvalOptions(**given), directory() / out
    stated = load_suite(path).outside_effects
    if stated != "none" and plan.agent != SCRIPTED:
        talk(styled(_NO_RELEASE, "yellow"))
    if dry_run:
        planned = estimate_suite(path, plan, folder)
        if not output.as_json(planned):
            output.say(str(planned))
        return
    if plan.make_agent().name != SCRIPTED and (stated != "none" or suite is None):
        talk(styled(_LIVE, "yellow"))
    budget = Budget(max_cost or 0)
    try:
        with cancelled_by_signals() as cancel, _executor(cluster, jobs, cancel) as executor:
            results = evaluate(
                path,
                plan,
                folder,
                executor=executor,
                progress=partial(_progress, budget),
                cancel=cancel,
                budget=budget,
            )
    except Cancelled:
        talk("Interrupted. The same command goes on from here.")
        sys.exit(INTERRUPTED_EXIT)
    write_atomic(folder / PAGE, transfer_page(results))
    if not output.as_json(results):
        print_results(results)
    talk(f"The report is {folder / PAGE}, with the JSON and raw artifacts beside it.")
    sys.exit(int(results.decision != "release"))
