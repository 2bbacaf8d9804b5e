"""Who is running a command: a person, or an agent."""

from __future__ import annotations

import os
import time

from passdown.base.errors import Refused
from passdown.contract.entries import Origin
from passdown.guard.persons_commands import PERSONS_COMMANDS
from passdown.project import Project
from passdown.records.agent_shell import inside_agent
from passdown.records.record import journal_of, recent_records
from passdown.store import journal
from passdown.store.layout import SESSION_VARIABLE

_SECONDS_INSIDE_AGENT = 600  # its permission prompt may wait for a person
_SECONDS_ELSEWHERE = 10


def refuse_agent(operation: str) -> None:
    """For the part of a command that is a person's, such as retiring a person's entry."""
    if os.environ.get(SESSION_VARIABLE):
        raise Refused(
            f"Only a person may {operation}, and this is an agent's session.",
            "Ask the person to run it in their own terminal.",
        )


def require_person(command: str) -> None:
    refuse_agent(PERSONS_COMMANDS[command])


def caller(project: Project, command: str) -> Origin:
    """An agent, if the guard has only just let this command of passdown's through."""
    if os.environ.get(SESSION_VARIABLE):
        return "agent"
    since = time.time() - (_SECONDS_INSIDE_AGENT if inside_agent() else _SECONDS_ELSEWHERE)
    for record in recent_records(project.store, 5):
        if record.ended:
            continue
        rows = journal_of(project.store, record, record.progress.offset)
        if any(row.target == command and row.time > since for row in rows.of_kind(journal.EFFECT)):
            return "agent"
    return "person"
