"""Merge two versions of a task's file."""

from __future__ import annotations

from typing import Any

import msgspec

from passdown.base.errors import PassdownError, Refused, require_known_format
from passdown.system.files import parse_json, pretty_json
from passdown.tasks.task import FORMAT, Task

_PROGRESS = ("open", "stuck", "waiting", "claimed", "done")
_OUTCOME = (
    *("status", "evidence", "failed_before", "proof", "flags"),
    *("waits_for", "approved", "parked", "spent"),
)
_OURS_WINS = ("order", "review", "pilot_notes")  # where both sides changed it


def _read_task(text: str, name: str) -> dict[str, Any]:
    data = parse_json(text, name)
    require_known_format(name, data.get("format") if isinstance(data, dict) else None, FORMAT)
    try:
        return msgspec.structs.asdict(msgspec.convert(data, Task))
    except msgspec.ValidationError as error:
        raise PassdownError(f"{name} is not a task: {error}.", "Merge it by hand.") from None


def merge_tasks(name: str, base_text: str, our_text: str, their_text: str) -> str:
    """Both sides' attempts, and the outcome of the side that got further."""
    ours = _read_task(our_text, name)
    theirs = _read_task(their_text, name)
    base = _read_task(base_text, name) if base_text.strip() else {}
    changed = [side for side in (ours, theirs) if side["status"] != base.get("status")]
    further = max(changed or [ours, theirs], key=lambda side: _PROGRESS.index(side["status"]))
    merged = {key: further[key] for key in _OUTCOME}
    merged["attempts"] = sorted({*ours["attempts"], *theirs["attempts"]}, key=lambda a: a.time)
    for key in ours.keys() - merged.keys():
        new = [side[key] for side in (ours, theirs) if side[key] != base.get(key)] or [ours[key]]
        if new[0] != new[-1] and key not in _OURS_WINS:
            raise Refused(f"Both sides changed the {key} of {name}.", "Merge it by hand.")
        merged[key] = new[0]
    task = Task(**merged)
    if task.status == "done" and not (task.evidence and task.evidence.command == task.check):
        task.finish(evidence=None)  # the other side changed its check
    return pretty_json(task)
