"""`passdown run`: the harness."""

from __future__ import annotations

import contextlib
import shutil
import signal
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import click
import msgspec

from passdown.agents.choose import choose_agent
from passdown.agents.protocol import Agent
from passdown.base.errors import PassdownError
from passdown.base.text import plural
from passdown.cli import output
from passdown.cli.options import (
    POSITIVE,
    agent_options,
    directory,
    directory_option,
    handoff_option,
    json_option,
)
from passdown.cli.output import say, talk
from passdown.cli.run_display import Display
from passdown.cli.run_summary import print_pilot_summary, print_summary
from passdown.cli.task_display import task_json
from passdown.harness.feed import Feed
from passdown.harness.loop import next_prompt, run_tasks
from passdown.harness.notify import Notifier
from passdown.harness.run import RunOptions, Summary, Update, ask_to_stop
from passdown.harness.sandbox import open_sandbox
from passdown.hosts.table import HOSTS
from passdown.project import Project
from passdown.records.caller import refuse_agent, require_person
from passdown.report.figures import tally
from passdown.store.root import project_root
from passdown.store.store import Store

_LIMITS = ("attempts", "turns", "timeout", "check_timeout", "max_cost")
INTERRUPTED_EXIT = 130


@contextlib.contextmanager
def cancelled_by_signals() -> Iterator[threading.Event]:
    """The first Ctrl-C asks for an orderly end. A second one does not wait for it."""
    cancel = threading.Event()

    def handle(number: int, frame: object) -> None:
        if cancel.is_set():
            raise KeyboardInterrupt
        cancel.set()

    before = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield cancel
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _say_if_elsewhere(project: Project, branch: str) -> None:
    git = project.git
    if branch and git and git.commit_id(f"refs/heads/{branch}") not in (None, git.commit_id()):
        talk(
            f"This dry run is of the current branch. A run would switch to {branch}, whose tasks"
            f" and handoff may differ: `git switch {branch}` first to see its briefing."
        )


def _dry_run(project: Project, options: RunOptions) -> None:
    _say_if_elsewhere(project, options.branch)
    prompt = next_prompt(project, options)
    if output.as_json({"briefing": prompt}):
        return
    if prompt:
        say(prompt)
    else:
        talk("No task is ready.")


def _stop() -> None:
    refuse_agent("stop a run")
    stopping = ask_to_stop(Store(project_root(directory())))
    if not output.as_json({"stopping": stopping}):
        say("The run will end after its present task." if stopping else "No run is at work here.")


def _require_programs(agents: str) -> None:
    for name in map(str.strip, agents.split(",")):
        if name in HOSTS and not shutil.which(name):
            raise PassdownError(
                f"`{name}` is not on PATH.", "Install it, or choose another --agent."
            )


def _run_and_tell(
    project: Project, agent: Agent, options: RunOptions, display: Display, cancel: threading.Event
) -> Summary:
    """Run the tasks, and tell the display, `log --follow` and the `notify` command what happens."""
    require_person("run")  # an agent's try is no news for the person
    feed, notifier = Feed(project.store), Notifier(project, display.update)

    def report(update: Update) -> None:
        display.update(update)
        feed.update(update)
        notifier.update(update)

    event, news = "halt", "The run ended abruptly."
    try:
        summary = run_tasks(project, agent, replace(options, on_tool=feed.update), report, cancel)
        event = "halt" if summary.halted else "end"
        news = f"{plural(len(summary.tasks), 'task')}: {tally(summary.tasks)}.\n{summary.halted}"
        if summary.pilot:
            news = f"A read-only pilot ended. {news}"
        return summary
    except PassdownError as error:
        news = str(error)
        raise
    finally:
        feed.close(event, news)
        notifier.send(event, news.strip())
        notifier.wait()


def _print_result(project: Project, summary: Summary) -> None:
    facts = msgspec.structs.asdict(summary) | {"tasks": [task_json(task) for task in summary.tasks]}
    del facts["reasons"], facts["interrupted"], facts["side_effects"]
    if output.as_json(facts):
        return
    if summary.pilot:
        print_pilot_summary(project, summary)
    else:
        print_summary(project, summary)


@click.command()
@agent_options
@click.option("--task", "tasks", metavar="ID", multiple=True, help="Only this task.")
@click.option("--attempts", type=click.IntRange(1), help="For each task, before it is stuck. [3]")
@click.option(
    "--jobs", "-j", type=click.IntRange(1, 64), default=1, help="Tasks at once, in worktrees."
)
@click.option("--turns", "--max-turns", type=click.IntRange(0), help="For each session. [60]")
@click.option("--timeout", type=POSITIVE, metavar="SECONDS", help="For each session. [3600]")
@click.option("--check-timeout", type=POSITIVE, metavar="SECONDS", help="For each check. [600]")
@click.option("--max-time", type=POSITIVE, metavar="SECONDS", help="For the whole run.")
@click.option("--max-cost", type=POSITIVE, metavar="USD", help="For the whole run.")
@click.option(
    "--max-wait", type=click.FloatRange(0), metavar="SECONDS", help="On one outage. [21600]"
)
@click.option(
    "--branch", metavar="NAME", default="", help="Commit on this branch, made if need be."
)
@click.option("--review", is_flag=True, help="Show each task's diff, and ask before committing it.")
@click.option("--gate", metavar="REPORT", help="Obey a transfer test's decision.")
@click.option("--sandbox", is_flag=True, help="Confine sessions and checks, with bubblewrap.")
@click.option("--stop", is_flag=True, help="End the run that is at work, after its present task.")
@click.option("--dry-run", is_flag=True, help="Print the next briefing, and change nothing.")
@handoff_option
@directory_option
@json_option
def run(
    agent: str,
    agent_command: str,
    agent_acp: str,
    model: str,
    review: bool,
    sandbox: bool,
    stop: bool,
    dry_run: bool,
    gate: str | None,
    handoff: str | None,
    **given: Any,
) -> None:
    """Work through the tasks in fresh sessions, and verify each.

    Exits 0 when every task is finished, 1 when work remains, 3 when the state does not match.

    \b
    Examples:
      passdown run --agent claude
      passdown run --agent claude,codex --sandbox
      passdown run --agent codex --jobs 4 --branch overnight
      passdown run --agent-command ./my-agent --task F2
    """
    if stop and dry_run:
        raise click.UsageError("Give --stop or --dry-run, not both.")
    if stop:
        _stop()
        return
    project = Project(directory(), handoff)
    usual = project.settings.run
    limits = {key: getattr(usual, key) for key in _LIMITS}
    limits |= {key: value for key, value in given.items() if value is not None}
    if not (agent or agent_command or agent_acp):
        agent, agent_command, agent_acp = usual.agent, usual.agent_command, usual.agent_acp
    model = model or usual.model
    if gate is not None:
        from passdown.cli.gate import allows_only_a_pilot, candidates

        may_run = candidates(agent, agent_command, agent_acp, model)
        limits["pilot"] = allows_only_a_pilot(directory() / gate, may_run)
    if dry_run:
        _dry_run(project, RunOptions(**limits))
        return
    chosen = choose_agent(agent, agent_command, model, agent_acp)
    _require_programs(agent)
    with (
        open_sandbox(project) if sandbox else contextlib.nullcontext() as confined,
        cancelled_by_signals() as cancel,
        Display(cancel) as display,
    ):
        options = RunOptions(**limits, review=display.review if review else None, sandbox=confined)
        if options.max_time:
            display.deadline = time.monotonic() + options.max_time
        summary = _run_and_tell(project, chosen, options, display, cancel)
    _print_result(project, summary)
    if summary.interrupted:
        sys.exit(INTERRUPTED_EXIT)
    sys.exit(0 if summary.complete else 1)
