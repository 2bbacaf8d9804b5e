"""`passdown plan`: from a request to tasks."""

from __future__ import annotations

import os
import sys
from typing import Any

import click

from passdown.agents.choose import choose_agent
from passdown.agents.protocol import Usage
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
    wants_json,
)
from passdown.cli.output import say, styled, talk
from passdown.cli.run import INTERRUPTED_EXIT, cancelled_by_signals
from passdown.cli.task_display import task_json
from passdown.cli.terminal import agrees, is_at_terminal, read_input
from passdown.harness.planning.plan import Plan, approve_plan, drop_plan, waiting_plan
from passdown.harness.planning.session import make_plan
from passdown.harness.run import RunOptions, Update
from passdown.harness.task_actions import warnings_for
from passdown.project import Project
from passdown.records.caller import require_person
from passdown.system.files import read_text
from passdown.system.processes import Cancelled

_LONGEST_WAIT = 300  # on an outage: a person is waiting


@click.command()
@click.argument("request", required=False)
@click.option("--yes", "-y", is_flag=True, help="Approve the plan without being asked.")
@click.option("--drop", is_flag=True, help="Delete the plan that waits for approval.")
@agent_options
@click.option("--turns", "--max-turns", type=click.IntRange(0), help="For the session. [60]")
@click.option("--timeout", type=POSITIVE, metavar="SECONDS", help="For the session. [3600]")
@click.option("--max-cost", type=POSITIVE, metavar="USD", help="For the session.")
@handoff_option
@directory_option
@json_option
def plan(request: str | None, yes: bool, drop: bool, handoff: str | None, **flags: Any) -> None:
    """Turn a request into a goal and tasks with checks.

    REQUEST is text, a file, or - for standard input. A read-only session plans it, and the tasks
    wait until you approve them. With no REQUEST, show the plan that waits. For a person only.

    Without a terminal, or with --json, nothing is asked and the plan waits. `passdown task edit ID`
    changes a task before you approve it.

    \b
    Examples:
      passdown plan "Show the late fee in reminders and in the PDF" --agent claude
      passdown plan request.md --agent codex
      passdown plan --yes      approve the plan that waits
    """
    require_person("plan")
    if drop and (yes or request is not None):
        raise PassdownError("--drop takes no request, and no --yes.", "Run it by itself.")
    project = Project(directory(), handoff)
    usage = Usage()
    if request is None:
        shown = _waiting(project)
    else:
        shown, usage = _new_plan(project, _read_request(request), flags)
    if drop:
        drop_plan(project, shown)
        if not output.as_json({"dropped": [task.id for task in shown.tasks]}):
            say(f"Dropped the plan and its {plural(len(shown.tasks), 'task')}.")
        return
    warnings = _warnings(project, shown)
    if not wants_json():
        _show(shown)
    for warning in warnings:
        talk(styled("warning: ", "warning"), warning)
    approved = yes or _is_approved_when_asked()
    if approved:
        approve_plan(project, shown)
    facts = {"goal": shown.goal, "tasks": [task_json(task) for task in shown.tasks]}
    output.as_json(facts | {"approved": approved, "warnings": warnings, "usage": usage})
    _say_what_follows(project, shown, approved)


def _waiting(project: Project) -> Plan:
    if found := waiting_plan(project):
        return found
    raise PassdownError(
        "No plan waits for approval.", 'Make one with `passdown plan "REQUEST" --agent NAME`.'
    )


def _read_request(given: str) -> str:
    if given == "-":
        return read_input("The request")
    path = directory() / given
    # A mistyped file name is not worth a session.
    names_file = len(given.split()) == 1 and given.lower().endswith((".md", ".txt", ".rst"))
    if given and (names_file or os.path.exists(path)):
        return read_text(path, pipe=True).text
    return given


def _new_plan(project: Project, request: str, flags: dict[str, Any]) -> tuple[Plan, Usage]:
    usual = project.settings.run
    name, command, acp = flags["agent"], flags["agent_command"], flags["agent_acp"]
    if not (name or command or acp):
        name, command, acp = usual.agent, usual.agent_command, usual.agent_acp
    agent = choose_agent(name, command, flags["model"] or usual.model, acp)
    limits = {
        key: getattr(usual, key) if flags[key] is None else flags[key]
        for key in ("turns", "timeout", "max_cost")
    }
    options = RunOptions(**limits, max_wait=_LONGEST_WAIT)
    talk(f"Planning with the {agent.name} agent, in a copy of the project.")
    try:
        with cancelled_by_signals() as cancel:
            return make_plan(project, request, agent, options, _tell, cancel)
    except Cancelled:
        talk("Planning was interrupted. No task was added.")
        sys.exit(INTERRUPTED_EXIT)


def _tell(update: Update) -> None:
    if update.text:
        talk(update.text)


def _warnings(project: Project, shown: Plan) -> list[str]:
    warnings = []
    for task in shown.tasks:
        if not task.check:
            warnings.append(
                f"{task.id} has no check, so it can only be claimed, never done. Give it one with"
                f" `passdown task edit {task.id} --check CMD`."
            )
        warnings += [f"{task.id}: {warning}" for warning in warnings_for(project, task)]
    return warnings


def _show(shown: Plan) -> None:
    _field("Goal", shown.goal)
    for task in shown.tasks:
        say("\n", styled(task.id, bold=True), "  ", task.title)
        _field("  details", task.details)
        _field("  after", ", ".join(task.after))
        _field("  check", task.check or "none")
    say()


def _field(label: str, text: str) -> None:
    """Indented, a later line cannot pass for another field."""
    if text:
        say(styled(f"{label:<11}", dim=True), text.replace("\n", "\n" + " " * 11))


def _is_approved_when_asked() -> bool:
    if wants_json() or not is_at_terminal():
        return False
    return agrees("Approve these tasks, and let a run execute their checks?")


def _say_what_follows(project: Project, shown: Plan, approved: bool) -> None:
    count = plural(len(shown.tasks), "task")
    if not approved:
        talk(
            f"The plan of {count} waits, and no check has run. `passdown plan --yes` approves it,"
            " `passdown task edit ID` changes a task, and `passdown plan --drop` deletes it."
        )
        return
    usual = project.settings.run
    flag = "" if usual.agent or usual.agent_command or usual.agent_acp else " --agent NAME"
    talk(f"Approved {count}. Next: `passdown run{flag}`.")
    if waiting_plan(project):
        talk("An earlier plan still waits. `passdown plan` shows it.")
