"""Showing a person the settings' commands that were not run, and hearing that they may be."""

from __future__ import annotations

from passdown.base.text import plural, printable
from passdown.hosts.events import HookEvent
from passdown.records.record import Record
from passdown.sessions.session import Session
from passdown.store.layout import SETTINGS
from passdown.verifier.seen_commands import JUST_SEEN, UNSEEN

_ROOM = 4000  # characters; a host cuts a long notice, and what it cuts was not shown


def were_just_accepted(record: Record) -> bool:
    """Then they have yet to be run, and compared with the seal."""
    return any(finding.code == JUST_SEEN for finding in record.findings)


def notice(session: Session, event: HookEvent) -> str:
    """Each command is shown at every start, and otherwise once."""
    if event.kind not in ("start", "prompt") or event.subagent:
        return ""
    record = session.record
    unseen = [finding for finding in record.findings if finding.code == UNSEEN]
    if not unseen or not record.context.attended:
        return ""
    shown, room = [], _ROOM
    for finding in unseen:
        if len(finding.found) <= room:
            shown.append(finding)
            room -= len(finding.found)
    if event.kind != "start" and shown == record.commands_shown:
        return ""
    lines = [f"passdown: nobody has seen these commands of {SETTINGS} in this clone."]
    lines += [f"  {printable(finding.found)}" for finding in shown]
    if rest := len(unseen) - len(shown):
        lines.append(f"  {plural(rest, 'more command')}, too long to show here.")
    if record.context.headless or not shown:
        lines.append("If they are safe to run, run in a terminal: passdown accept")
    else:
        lines.append("If they are safe to run, reply: passdown accept")
        with session.updating() as record:
            record.commands_shown = shown
    return "\n".join(lines)
