"""What holds beside the handoff's own text: entries, the goal, permissions, checks and tasks."""

from __future__ import annotations

import re
from collections.abc import Sequence

from passdown.base.text import one_line, plural
from passdown.briefing.room import LIMIT, Bullets
from passdown.contract.entries import Entry, Kind, entries_of
from passdown.contract.fields import UNKNOWN, texts
from passdown.contract.permissions import stated_permissions
from passdown.handoff.register import REGISTER
from passdown.records.record import Record
from passdown.store.layout import SETTINGS
from passdown.verifier.state import State

HISTORY_BYTES = 1500
_KIND_NAMES: dict[Kind, str] = {
    "dead-end": "Dead end",
    "decision": "Decision",
    "question": "Question",
}


def entry_line(entry: Entry) -> str:
    line = entry.text
    if entry.path:
        line += f" (in {one_line(entry.path)})"
    if entry.deny:
        line += f" (enforced: {one_line(', '.join(entry.deny))})"
    if entry.origin == "person":
        return f"{line} [{entry.id}, the person's]"
    return line if entry.origin == "settings" else f"{line} [{entry.id}]"


def entry_list(heading: str, kind: Kind, entries: Sequence[Entry]) -> Bullets:
    """A constraint is given whole or not at all."""
    lines = [entry_line(entry) for entry in entries if entry.kind == kind]
    noun = f"{kind.replace('-', ' ')}s"
    return Bullets(heading, noun, lines, 2 * LIMIT if kind == "constraint" else 700)


def by_relevance(entries: Sequence[Entry], topic: str) -> list[Entry]:
    """Those that share most words with the topic first; among equals, the given order."""
    words = set(re.findall(r"\w{4,}", topic.lower()))

    def shared(entry: Entry) -> int:
        return len(words.intersection(re.findall(r"\w{4,}", f"{entry.text} {entry.path}".lower())))

    return sorted(entries, key=shared, reverse=True)


def history(entries: Sequence[Entry], topic: str, heading: str) -> Bullets:
    """Dead ends first, then the most relevant. Risks are only counted."""
    past = [entry for entry in entries if entry.history]
    told = by_relevance([entry for entry in past if entry.kind != "risk"], topic)
    told.sort(key=lambda entry: entry.kind != "dead-end")
    lines = []
    for entry in told:
        when = f", {entry.added}" if entry.added else ""
        lines.append(f"{_KIND_NAMES.get(entry.kind, 'Rule')}{when}: {entry_line(entry)}")
    if risks := len(past) - len(told):
        counted = f"{plural(risks, 'old risk')}; each is shown when you touch a file that it names."
        lines.insert(0, counted)
    return Bullets(heading, "older entries", lines, 400)


def goal_lines(state: State) -> list[str]:
    """The goal, where the file does not state it."""
    goal, source = state.goal_and_source
    if source == "the settings":
        return [f"Goal: {goal}"]
    if source != "the previous handoff" or goal == UNKNOWN:
        return []
    when = f" of {state.goal_on}" if state.goal_on else ""
    return [f"Goal, inherited from an earlier handoff{when}, and perhaps met since: {goal}"]


def permissions_line(record: Record) -> str:
    held = record.authority.authority.describe()
    return f"read-only while stopped; after that, {held}" if record.blocked else held


def advice_lines(state: State) -> list[str]:
    return [f"Advice, not enforced: {text}" for text in stated_permissions(state.stated).advice]


def ended_lines(state: State) -> list[str]:
    """Entries that were ended after the file was written."""
    lines = []
    for stated in entries_of(state.stated):
        if (known := state.register.get(stated.id)) and known.retired:
            said = one_line(stated.text, 60)
            lines.append(f'No longer in force, though the file says it: "{said}" ({known.retired})')
    return lines


def background(state: State) -> Bullets:
    """Of a new branch, the handoff of the one that it came from."""
    lines = []
    if state.parent:
        parent = state.siblings[state.parent]
        lines += [f"Its status: {text}" for text in texts(parent.contract.status)]
        lines += [f"Its next step, which is not yours: {t}" for t in texts(parent.contract.next)]
        lines.append(f"More: {parent.name}")
    heading = f"Background from the branch {one_line(state.parent or '', 80)}:"
    return Bullets(heading, "lines of background", lines)


def read_first(state: State, missing: Sequence[Entry]) -> str:
    """The line that opens a briefing in which some constraints did not fit."""
    files = []
    stated = {entry.id for entry in entries_of(state.stated)}
    for entry in missing:
        if entry.origin == "settings":
            files.append(SETTINGS)
        elif entry.id in stated:
            files.append(one_line(state.project.handoff_name, 80))
        elif state.register.get(entry.id):
            files.append(REGISTER)
        else:  # it is in a text that no wind-down has dealt with yet
            files.append("the output of `passdown status --entries`")
    names = " and ".join(dict.fromkeys(files))
    return f"Read {names} before any write: {plural(len(missing), 'constraint')} did not fit here."
