"""Merge two versions of a handoff or of a task, as git's merge driver."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from passdown.base.errors import PassdownError, Refused, require_known_format
from passdown.contract.entries import Entry, Kind, as_risk, entries_of
from passdown.contract.fields import texts
from passdown.contract.rewording import is_rewording
from passdown.handoff.document import Handoff, is_as_sealed
from passdown.handoff.seal import Grant, Seal
from passdown.handoff.vocabulary import HEADINGS, Concept
from passdown.system.files import MEGABYTE, parse_json, pretty_json, read_text, write_atomic
from passdown.tasks.files import TASKS
from passdown.tasks.task import FORMAT, Task

_HOMES: dict[Kind, Concept] = {
    "constraint": "constraints",
    "risk": "constraints",
    "decision": "decisions",
    "question": "unresolved",
    "dead-end": "happened",
}
_PROGRESS = ("open", "stuck", "waiting", "claimed", "done")
_OUTCOME = ("status", "evidence", "failed_before", "waits_for", "approved", "parked", "spent")


def merge_files(base: Path, ours: Path, theirs: Path, name: str) -> None:
    """Leave the result in `ours`, as git asks. On any error that file is untouched."""
    files = [read_text(path, 4 * MEGABYTE, confirm=is_as_sealed) for path in (base, ours, theirs)]
    merge = _merge_tasks if f"{TASKS}/" in name else _merge_handoffs
    write_atomic(ours, files[1].encode(merge(name, *(file.text for file in files))))


def _merge_handoffs(name: str, *versions: str) -> str:
    base, ours, theirs = (Handoff(text, name) for text in versions)
    if ours.seal is None or theirs.seal is None or ours.seal == theirs.seal:
        raise Refused(
            f"The seals of {name} do not say which side is newer.", "It is merged line by line."
        )
    older, newer = (ours, theirs) if ours.seal.time <= theirs.seal.time else (theirs, ours)
    assert older.seal is not None and newer.seal is not None
    kept = entries_of(newer.contract)
    # What the newer side dropped from the common text is in its register already.
    known = {entry.id for entry in (*kept, *entries_of(base.contract))}
    missing = [
        entry
        for entry in entries_of(older.contract)
        if entry.id not in known
        and not any(e.kind == entry.kind and is_rewording(entry.text, e.text) for e in kept)
    ]
    merged = Handoff(_with_entries(newer, missing), name)
    return merged.sealed_with(_merged_seal(base.seal, older.seal, newer.seal, merged))


def _merged_seal(base: Seal | None, older: Seal, newer: Seal, merged: Handoff) -> Seal:
    """What either side gave up stays given up."""
    authority = newer.authority.authority
    if base is None or base.authority != older.authority:
        authority &= older.authority.authority
    return replace(newer, authority=Grant.of(authority), prose=merged.digest).finished()


def _line(entry: Entry) -> str:
    return as_risk(entry.text) if entry.kind == "risk" else entry.text


def _with_entries(handoff: Handoff, entries: list[Entry]) -> str:
    if handoff.is_json:
        data = handoff.contract.to_json()
        for entry in entries:
            key = "failed" if entry.kind == "dead-end" else _HOMES[entry.kind]
            items = data.get(key)
            data[key] = [*(items if isinstance(items, list) else texts(items)), _line(entry)]
        return pretty_json(data)
    prose = handoff.prose
    for concept in dict.fromkeys(_HOMES[entry.kind] for entry in entries):
        label = "Failed: " if concept == "happened" else ""
        lines = "".join(f"- {label}{_line(e)}\n" for e in entries if _HOMES[e.kind] == concept)
        heading = HEADINGS[concept]
        # In front of the section's own bullets, or in place of its "None."
        place = re.search(
            rf"(?im)^(#+ {heading}[ \t]*\n+)(?:(?=- )|none\.?[ \t]*\n(?=\n*(#|\Z)))", prose
        )
        if place:
            prose = prose[: place.end(1)] + lines + prose[place.end() :]
        else:
            prose = f"{prose.rstrip()}\n\n## {heading}\n{lines}"
    return prose


def _read_task(text: str, name: str) -> dict[str, Any]:
    data = parse_json(text, name)
    require_known_format(name, data.get("format") if isinstance(data, dict) else None, FORMAT)
    try:
        return msgspec.structs.asdict(msgspec.convert(data, Task))
    except msgspec.ValidationError as error:
        raise PassdownError(f"{name} is not a task: {error}.", "Merge it by hand.") from None


def _merge_tasks(name: str, *versions: str) -> str:
    """Both sides' attempts, and the outcome of the side that got further."""
    ours, theirs = (_read_task(text, name) for text in versions[1:])
    base = _read_task(versions[0], name) if versions[0].strip() else {}
    changed = [side for side in (ours, theirs) if side["status"] != base.get("status")]
    further = max(changed or [ours, theirs], key=lambda side: _PROGRESS.index(side["status"]))
    merged = {key: further[key] for key in _OUTCOME}
    merged["attempts"] = sorted({*ours["attempts"], *theirs["attempts"]}, key=lambda a: a.time)
    for key in ours.keys() - merged.keys():
        new = [side[key] for side in (ours, theirs) if side[key] != base.get(key)] or [ours[key]]
        if new[0] != new[-1] and key not in ("order", "review"):
            raise Refused(f"Both sides changed the {key} of {name}.", "Merge it by hand.")
        merged[key] = new[0]
    task = Task(**merged)
    if task.status == "done" and not (task.evidence and task.evidence.command == task.check):
        task.finish(evidence=None)  # the other side changed its check
    return pretty_json(task)
