"""`run --gate`: what a transfer test's report allows the agent that is about to run."""

from __future__ import annotations

import shlex
import time
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import msgspec

from passdown.agents.acp import ACP
from passdown.agents.command import CommandAgent
from passdown.base.errors import PassdownError, Refused, require_known_format
from passdown.base.sizes import MEGABYTE
from passdown.base.text import age_of, one_line, seconds_of
from passdown.cli.output import talk
from passdown.system.files import parse_json, read_text
from passdown.transfer.output import REPORT
from passdown.transfer.results import FORMAT, GateDecision, recorded_command

_OLD_SECONDS = 30 * 86_400


class _GateTask(msgspec.Struct):
    baseline: float | None = None


class GateReport(msgspec.Struct):
    """What `run --gate` needs of a report."""

    decision: GateDecision
    reason: str = ""
    date: str = ""
    passdown: str = ""
    agent: str = ""
    agent_command: str = ""
    model: str = ""
    model_named: bool | None = None  # only a report of 0.1.0 lacks it
    scripted: bool = False
    tasks: list[_GateTask] = []


class Candidate(NamedTuple):
    """An agent that the run may start, as a report would name it."""

    agent: str
    command: str = ""
    model: str = ""

    @property
    def flags(self) -> str:
        words = ["--agent", self.agent]
        if self.command:
            words = ["--agent-acp" if self.agent == ACP else "--agent-command", self.command]
        if self.model:
            words += ["--model", self.model]
        return shlex.join(words)


def candidates(agent: str, command: str, acp: str, model: str) -> list[Candidate]:
    """Empty if no agent is chosen, as a dry run allows."""
    if acp:
        return [Candidate(ACP, recorded_command(acp), model)]
    if command:  # it is given no model
        return [Candidate(CommandAgent.name, recorded_command(command))]
    pairs = zip_longest(agent.split(","), model.split(","), fillvalue="")
    return [Candidate(name.strip(), model=its.strip()) for name, its in pairs if name.strip()]


def read_gate(path: Path) -> GateReport:
    path = path / REPORT if path.is_dir() else path
    data = parse_json(read_text(path, 50 * MEGABYTE).text, path.name)
    require_known_format(path.name, data.get("format") if isinstance(data, dict) else None, FORMAT)
    try:
        return msgspec.convert(data, GateReport)
    except msgspec.ValidationError as error:
        raise PassdownError(
            f"{path.name} is not a transfer report: {error}.",
            f"Give the {REPORT} that `passdown eval` wrote.",
        ) from None


def allows_only_a_pilot(path: Path, chosen: list[Candidate]) -> bool:
    """Says why, and how to earn a release. Refuses at a `hold`."""
    report = read_gate(path)
    if report.decision == "hold":
        raise Refused(
            f"The transfer test's decision is hold. {report.reason}",
            "Repair what it names, and run it again.",
        )
    if report.decision == "read_only":
        talk(f"The transfer test's decision is read_only. {report.reason}".strip())
    elif why := _why_unearned(report, chosen):
        talk(f"The report's release counts as read_only: {why}")
    else:
        for doubt in _doubts(report, chosen):
            talk(f"The release stands, but {doubt}")
        return False
    if len(chosen) > 1:
        talk("A report speaks for one agent and model, so run with only those that earned it.")
    else:
        flags = chosen[0].flags if chosen else "--agent NAME"
        talk(f"To earn a release: passdown eval SUITE {flags}")
    talk(
        "This run is a pilot: sessions only read and leave notes, and any mismatch stops it."
        " The notes are committed with the tasks."
    )
    return True


def _why_unearned(report: GateReport, chosen: list[Candidate]) -> str:
    if report.scripted:
        return "a script earned it, which says nothing about a real agent."
    if report.tasks and all(task.baseline == 1 for task in report.tasks):
        return (
            "every task of its suite also passed with no handoff, so it shows no transfer."
            " Add a task that needs one."
        )
    if not report.agent:
        return ""
    for candidate in chosen:
        if why := _difference(report, candidate):
            return why
    return ""


def _difference(report: GateReport, candidate: Candidate) -> str:
    if report.agent != candidate.agent:
        return f"it tested the {report.agent} agent, and this run uses the {candidate.agent} agent."
    if report.agent_command != candidate.command:
        if not report.agent_command:
            return "it does not say which command it tested."
        return f"it tested the command `{one_line(report.agent_command)}`, and this is another."
    if candidate.model and candidate.model != report.model:
        tested = f"the model {report.model}" if report.model else "the agent's default model"
        return f"it tested {tested}, and this run uses {candidate.model}."
    if report.model_named and not candidate.model and candidate.agent != CommandAgent.name:
        return f"it tested the model {report.model}. Give this run that --model too."
    return ""


def _doubts(report: GateReport, chosen: list[Candidate]) -> list[str]:
    doubts = []
    if not report.agent:
        doubts.append("the report does not say which agent earned it.")
    elif not chosen:
        doubts.append(f"only for the {report.agent} agent, and none is chosen here.")
    elif any(not each.model and each.agent != CommandAgent.name for each in chosen):
        then = f", which was {report.model} in the test" if report.model else ""
        doubts.append(f"no --model is given, so the agent picks its own{then}. It may differ now.")
    written = seconds_of(report.date)
    if written and time.time() - written > _OLD_SECONDS:
        doubts.append(
            f"the report is {age_of(report.date)} old, and agents change. Run the test again."
        )
    if report.passdown and report.model_named is None:
        doubts.append(
            f"passdown {report.passdown} wrote the report, under weaker rules: a handoff that"
            " stated the wrong decision could pass. Run the test again."
        )
    return doubts
