"""Do what a person's prompt tells passdown to: accept, wind down, or remember a rule."""

from __future__ import annotations

from passdown.base.errors import PassdownError
from passdown.base.redact import scrub, without_tokens
from passdown.base.text import listing, one_line, plural
from passdown.contract.findings import stops
from passdown.handoff.register import REGISTER
from passdown.hosts.events import Reply
from passdown.project import Project
from passdown.sessions import due
from passdown.sessions.session import Session
from passdown.store.layout import SETTINGS


def masked(reply: Reply) -> Reply:
    """A file that it names may have a token for a name."""
    return Reply(**{part: without_tokens(text) for part, text in vars(reply).items()})


def accept(session: Session, reason: str, *, commands: bool = True) -> Reply:
    """With `commands`, it covers the settings' commands that this session has shown."""
    from passdown.sealing import accept as acceptance

    record = session.record
    project = Project(session.project.root, record.handoff)
    try:
        accepted = acceptance.accept(
            project,
            scrub(reason),
            shown_to=record,
            reseal=False,
            commands_shown=record.commands_shown if commands else [],
        )
    except PassdownError as error:
        return Reply(
            context=f"passdown: the stop still holds. {error}", notice=f"passdown: {error}"
        )
    subjects = listing([f.subject for f in accepted.findings or stops(record.findings)])
    if not subjects and accepted.commands:
        said = f"passdown: accepted {plural(len(accepted.commands), 'command')} of {SETTINGS}."
        return Reply(context=f"{said} Do not run `passdown accept` yourself.", notice=said)
    if not subjects and accepted.unseen_commands:
        said = "passdown: nothing was accepted, since the commands had not been shown."
        return Reply(context=f"{said} Do not run `passdown accept` yourself.", notice=said)
    if not subjects:
        said = "passdown: nothing is stopped, so there was nothing to accept."
        return Reply(context=f"{said} Do not run the command.", notice=said)
    return Reply(
        context=f"passdown: the person has accepted {subjects}, so the stop is over. Do not"
        f" run the command yourself. Permissions: {accepted.permissions}. Go on with the work.",
        notice=f"passdown: accepted {subjects}. The agent may go on. Other clones learn of this"
        " from the next handoff.",
    )


def wind_down(session: Session) -> Reply:
    if session.record.blocked:
        said = "passdown: this session is stopped, so it cannot write a handoff."
        return Reply(context=said, notice=f"{said} If that is fine, reply: passdown accept")
    return Reply(
        context=f"passdown: the person asks for the handoff. {due.guide(session.state)}"
        "\npassdown seals it when you finish, so run no command for that. Do no other work."
    )


def remember(session: Session, rule: str) -> Reply:
    from passdown.sealing.entries import note

    # Nobody reviews a prompt on its way into git, so even a doubtful secret stays out.
    kept = scrub(rule)
    try:
        entry = note(session.project, "constraint", kept, "person")
    except PassdownError as error:
        said = f"passdown: that rule was not kept. {error}"
        return Reply(context=f"{said} Tell the person.", notice=said)
    said = f"passdown: kept as constraint {entry.id}, in {REGISTER}, which goes into git."
    if kept != rule:
        said += (
            f' What looked like a secret is left out, so it reads "{one_line(entry.text, 300)}".'
            " If that was no secret, run `passdown note constraint TEXT` in a terminal."
        )
    return Reply(
        context=f"{said} Follow it from now on. You need not record it anywhere; just say so.",
        notice=f"{said} To end it: passdown retire {entry.id} --reason TEXT",
    )
