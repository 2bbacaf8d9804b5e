"""Read one JSON object as a task. The JSON formats differ mostly in how they spell its keys."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable
from typing import Any

from passdown.importing.task_lists.items import Item, State, TaskList

_IDS = ("id", "storyid", "featureid", "taskid")
_TITLES = ("title", "name", "feature", "story", "task", "summary", "description", "content", "text")
_FLAGS = ("passes", "passed", "passing", "complete", "completed", "done", "implemented")
_STATUSES = ("status", "state")
_LINKS = ("dependencies", "dependson", "blockedby", "deps", "after")
_FINISHED = {
    *("done", "complete", "completed", "closed", "finished", "resolved", "implemented"),
    *("pass", "passes", "passed", "passing", "verified", "shipped", "true", "yes", "1"),
}
_SHELVED = {
    *("cancelled", "canceled", "deferred", "wontfix", "wontdo", "skipped", "dropped"),
    *("blocked", "onhold"),
}
_OPEN = {
    *("", "open", "pending", "todo", "notstarted", "inprogress", "review", "planned"),
    *("fail", "failed", "failing", "false", "no", "0", "backlog", "ready", "new", "active"),
}
# Bookkeeping, which would only take up the briefing's room.
_NOISE = re.compile(
    r"(created|updated|closed|started|completed)(at|by)|\w+count|type|owner|assignee|contenthash"
)
_BLOCKING = ("", "blocks")


def squashed(text: str) -> str:
    """`dependsOn`, `depends_on` and `Depends on` are one word."""
    return re.sub(r"[\W_]+", "", text).lower()


def fields(row: dict[str, Any]) -> dict[str, Any]:
    return {squashed(key): value for key, value in row.items()}


def scalar(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value).strip() if isinstance(value, str | int | float) else ""


def _first(row: dict[str, Any], keys: Iterable[str]) -> str:
    return next((key for key in keys if scalar(row.get(key))), "")


def is_record(row: object) -> bool:
    """Whether it has a title and says how far the work is."""
    known = fields(row) if isinstance(row, dict) else {}
    marks = {*_FLAGS, *_STATUSES, "steps", "acceptancecriteria"}
    return bool(_first(known, _TITLES) and marks & known.keys())


def _progress(row: dict[str, Any]) -> str:
    """The row's word for it. A flag outranks a status, unless that shelves unfinished work."""
    flag = squashed(scalar(row.get(_first(row, _FLAGS))))
    status = squashed(scalar(row.get(_first(row, _STATUSES))))
    if status in _SHELVED and flag not in _FINISHED:
        return status
    return flag or status


def _state(word: str) -> State:
    if word in _FINISHED:
        return "finished"
    return "shelved" if word in _SHELVED else "open"


def _links(row: dict[str, Any]) -> tuple[list[str], str, list[str]]:
    """The ids that it waits for, its parent's, and its other relations, in words."""
    after, related = [], []
    parent = ""
    for value in (row[key] for key in _LINKS if key in row):
        for link in value if isinstance(value, list) else scalar(value).split(","):
            known = fields(link) if isinstance(link, dict) else {"id": link}
            target = scalar(known.get("dependsonid", known.get("id")))
            kind = scalar(known.get("dependencytype", known.get("type")))
            if target and kind in _BLOCKING:
                after.append(target)
            elif target and kind == "parent-child":
                parent = target
                related.append(f"Part of: {target}")
            elif target:
                related.append(f"{kind}: {target}")
    return after, parent, related


def _prose(value: object) -> str:
    if isinstance(value, dict):
        return "\n".join(filter(None, (_labelled(key, each) for key, each in value.items())))
    if isinstance(value, list):
        texts = filter(None, map(_prose, value))
        return "\n".join("- " + text.replace("\n", "\n  ") for text in texts)
    return scalar(value)


def _labelled(key: str, value: object) -> str:
    text = _subtasks(value) if key == "subtasks" and isinstance(value, list) else _prose(value)
    if not text or key == "description":
        return text
    label = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", key).strip().capitalize()
    label = "Steps" if key == "subtasks" else label
    return f"{label}:\n{text}" if isinstance(value, list | dict) else f"{label}: {text}"


def _subtasks(rows: list[Any]) -> str:
    steps = []
    for row in rows:
        step = read_record(row)
        if step is None:
            steps.append(_prose([row]))
            continue
        # A bare number is a sibling; `3.2` is a step of another task.
        links = ", ".join(name if "." in name else f"step {name}" for name in step.after)
        box = {"open": " ", "finished": "x", "shelved": "-"}[step.state]
        number = f"{step.id}. " if step.id else ""
        steps.append(f"- [{box}] {number}{step.title}" + (f" (after {links})" if links else ""))
        steps.append(textwrap.indent(step.details, "  "))
    return "\n".join(filter(None, steps))


def read_record(row: object) -> Item | None:
    if isinstance(row, str) and row.strip():
        return Item(row.strip())
    if not isinstance(row, dict):
        return None
    known = fields(row)
    title, id_key = _first(known, _TITLES), _first(known, _IDS)
    if not title:
        return None
    used = {title, id_key, "priority", *_FLAGS, *_STATUSES, *_LINKS}
    rest = {}
    for key, value in row.items():
        name = squashed(key)
        if name not in used and not _NOISE.fullmatch(name):
            rest[key] = value
    after, parent, related = _links(known)
    return Item(
        title=scalar(known[title]),
        id=scalar(known.get(id_key)),
        state=_state(_progress(known)),
        details="\n".join(filter(None, [_prose(rest), *related])),
        after=after,
        context=_prose([known.get(key) for key in ("category", "description", "steps")]),
        parent=parent,
        is_epic=squashed(scalar(known.get("issuetype"))) == "epic",
    )


def _priority(row: object) -> float:
    text = scalar(fields(row).get("priority")) if isinstance(row, dict) else ""
    number = re.fullmatch(r"[Pp]?(-?[0-9]{1,9}(?:\.[0-9]+)?)", text)
    return float(number[1]) if number else float("inf")


def read_records(found: TaskList, rows: Iterable[tuple[str, object]], *, ranked: bool) -> TaskList:
    """Add rows, each with its place in the file. If `ranked`, a lower priority number is first."""
    read, statuses = [], set()
    for place, row in rows:
        if item := read_record(row):
            read.append((_priority(row) if ranked else 0, item))
            if isinstance(row, dict):
                statuses.add(_progress(fields(row)))
        else:
            found.skipped.append(f"{place}: it has no title, name or description")
    found.items += [item for _, item in sorted(read, key=lambda pair: pair[0])]
    found.notes += [
        f"The status `{word}` is not one we know, and is taken as open."
        for word in sorted(statuses - _FINISHED - _SHELVED - _OPEN)
    ]
    return found
