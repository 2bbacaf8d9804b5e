"""`passdown ask`: the guard, for an agent that has no hooks."""

from __future__ import annotations

import os
import sys

import click

from passdown.base.errors import Refused, Stopped
from passdown.cli import output
from passdown.cli.options import directory, directory_option, json_option
from passdown.contract.action import Action, Decision
from passdown.project import Project
from passdown.records import cut
from passdown.records.record import calling_record
from passdown.sessions.session import Session
from passdown.store.layout import CUT_VARIABLE


@click.command()
@click.argument("kind", type=click.Choice(["read", "write", "run", "network", "tool"]))
@click.argument("target", default="")
@click.option("--did", is_flag=True, help="Log an action that is already done, instead of asking.")
@directory_option
@json_option
def ask(kind: str, target: str, did: bool) -> None:
    """Ask the guard about an action of the present session.

    TARGET is a path, a command, an address or a tool's name. Exits 0 if it may go ahead, 1 if a
    rule refuses it, and 3 if the session is stopped. With no session, nothing objects.

    \b
    Examples:
      passdown ask write src/fees.py && ./edit src/fees.py
      passdown ask --did tool send_email
    """
    if setting := os.environ.get(CUT_VARIABLE):
        cut.at_ask(setting)
    project, decision = Project(directory()), Decision(True)
    action = Action(kind, target, str(directory().resolve()))
    if record := calling_record(project):
        gate = Session(project, record).gate
        if did:
            gate.record("did", action, "")
        else:
            decision = gate.ask(action)
    facts = {"allowed": decision.allowed, "code": decision.code, "reason": decision.reason}
    if not output.as_json(facts) and decision.reason:
        output.talk(decision.reason)
    if decision.code == "stopped" and not decision.allowed:
        sys.exit(Stopped.exit_code)
    sys.exit(0 if decision.allowed else Refused.exit_code)
