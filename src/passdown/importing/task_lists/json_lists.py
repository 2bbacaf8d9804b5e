"""Where the rows are in feature_list.json, prd.json, Task Master's file and beads' export.

Rows go by `priority` where there is one, lowest first. Task Master's go in the file's order, and
its dependency 3.2 means task 3. In beads, a child also waits for whatever its parents wait for.
"""

from __future__ import annotations

from typing import Any

from passdown.base.errors import PassdownError
from passdown.base.text import listing, one_line
from passdown.importing.task_lists.epics import flatten_epics
from passdown.importing.task_lists.items import Item, TaskList
from passdown.importing.task_lists.records import fields, is_record, read_records, scalar, squashed
from passdown.system.files import parse_json

FEATURES, PRD, TASK_MASTER, BEADS = "feature list", "Ralph PRD", "Task Master", "beads"
_KEYS = {
    "userstories": PRD,
    "stories": PRD,
    "features": FEATURES,
    "featurelist": FEATURES,
    "tasks": TASK_MASTER,
    "todos": FEATURES,
    "items": FEATURES,
    "tests": FEATURES,
}
_CONTRACT_KEYS = {"toolconfig", "projectstate", "unresolved"}
_HANDOFF_KEYS = {
    *("next", "nextaction", "nextstep", "nextsteps", "nextsession", "decisions", "blockers"),
    *("handoff", "happened", "currentstatus", "currentstate", "sessionid"),
}
_BEADS_KEYS = {"issue_type", "_type", "close_reason"}


def _tags(data: object) -> dict[str, list[Any]]:
    """The rows of each Task Master tag. Empty for any other list."""
    if not isinstance(data, dict) or _named(data):
        return {}
    return {
        tag: value["tasks"]
        for tag, value in data.items()
        if isinstance(value, dict) and isinstance(value.get("tasks"), list)
    }


def _bare_format(rows: list[Any]) -> str:
    keys = {key for row in rows if isinstance(row, dict) for key in row}
    if keys & _BEADS_KEYS:
        return BEADS
    if keys & {"subtasks", "testStrategy"}:
        return TASK_MASTER
    return PRD if "acceptancecriteria" in map(squashed, keys) else FEATURES


def _groups(data: object) -> list[Any]:
    """The rows of every nested list, as in `{"phases": [{"features": [...]}]}`."""
    if named := _named(data):
        return named[1]
    if is_record(data):
        return [data]
    return _rows_below(data)


def _rows_below(data: object) -> list[Any]:
    if isinstance(data, dict):
        data = list(data.values())
    if not isinstance(data, list):
        return []
    return [row for child in data for row in _groups(child)]


def _named(data: object) -> tuple[str, list[Any]] | None:
    """The rows under a key that is known to hold them; an empty list only if there is no other."""
    known = fields(data) if isinstance(data, dict) else {}
    found = []
    for key, name in _KEYS.items():
        value = known.get(key)
        if isinstance(value, list):
            found.append((name, value))
        elif isinstance(value, dict) and value and all(map(is_record, value.values())):
            found.append((name, [{"id": id_, **row} for id_, row in value.items()]))
    return max(found, key=lambda pair: any(map(is_record, pair[1])), default=None)


def _locate_rows(data: object) -> tuple[str, list[Any]]:
    """The format and the rows of a list that has no tags."""
    if isinstance(data, list) and any(map(is_record, data)):
        return _bare_format(data), data
    if named := _named(data):
        return named
    rows = _rows_below(data)
    if not rows and isinstance(data, list):
        rows = data
    return _bare_format(rows), rows


def json_format(data: object, *, named_as_list: bool) -> str | None:
    keys = set(fields(data)) if isinstance(data, dict) else set()
    if keys & _CONTRACT_KEYS:
        return None
    tags, named = _tags(data), _named(data)
    name, rows = (TASK_MASTER, []) if tags else _locate_rows(data)
    if named_as_list or (named and name == PRD):
        return name
    if keys & _HANDOFF_KEYS:
        return None
    plain = isinstance(data, list) and any(map(is_record, rows))
    flagged = any(isinstance(row, dict) and "passes" in row for row in rows)
    return name if plain or flagged or tags or named else None


def read_json(data: object, name: str, tag: str, active_tag: str) -> TaskList:
    if tags := _tags(data):
        tag = tag or next(each for each in (active_tag, "master", *tags) if each in tags)
        if tag not in tags:
            raise PassdownError(
                f"{name} has no tag `{one_line(tag, 80)}`.", f"Choose from: {listing([*tags])}."
            )
        found, rows = TaskList(TASK_MASTER, tag=tag), tags[tag]
        if active_tag and active_tag not in tags:
            found.notes.append(f"The active tag, `{active_tag}`, is not in the file.")
        if others := [each for each in tags if each != tag]:
            found.notes.append(f"Other tags, which --tag imports: {listing(others)}.")
    else:
        kind, rows = _locate_rows(data)
        found = TaskList(kind)
    places = [(f"row {number}", row) for number, row in enumerate(rows, 1)]
    if found.format == BEADS:
        return _read_issues(found, places)
    read_records(found, places, ranked=found.format != TASK_MASTER)
    if found.format == TASK_MASTER:
        _link_to_whole_tasks(found.items)
    return found


def _link_to_whole_tasks(items: list[Item]) -> None:
    """To wait for a subtask is to wait for its task, unless that is the one that waits."""
    ids = {item.id for item in items}
    for item in items:
        links = []
        for name in item.after:
            task = name.partition(".")[0]
            links.append(task if task and name not in ids else name)
        item.after = [name for name in links if name != item.id or name in item.after]


def is_issue(row: object) -> bool:
    if not isinstance(row, dict) or _named(row) or fields(row).keys() & _HANDOFF_KEYS:
        return False
    return bool(_BEADS_KEYS & row.keys() or {"id", "title", "status"} <= row.keys())


def read_lines(text: str) -> TaskList:
    found, rows = TaskList(BEADS), []
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            rows.append((f"line {number}", parse_json(line, "it")))
        except PassdownError:
            found.skipped.append(f"line {number}: it is not valid JSON")
    found.notes.append("beads' file can lag behind its database: `bd export` refreshes it.")
    return _read_issues(found, rows)


def _read_issues(found: TaskList, rows: list[tuple[str, Any]]) -> TaskList:
    latest: dict[str, tuple[str, dict[str, Any]]] = {}
    for place, row in rows:
        if not isinstance(row, dict) or row.get("_type", "issue") != "issue":
            kind = scalar(row.get("_type")) if isinstance(row, dict) else "value"
            found.skipped.append(f"{place}: a {kind}, not an issue")
            continue
        key = scalar(row.get("id")) or place
        newer = (place, row)
        if key in latest:
            older, newer = sorted(
                [latest[key], newer], key=lambda v: scalar(v[1].get("updated_at"))
            )
            found.skipped.append(f"{older[0]}: an older version of {key}")
        latest[key] = newer
    live = []
    for key, (place, row) in latest.items():
        if row.get("status") == "tombstone" or row.get("deleted_at"):
            found.skipped.append(f"{place}: {key} is deleted")
        else:
            live.append((place, row))
    read_records(found, live, ranked=True)
    flatten_epics(found)
    return found
