"""Find the plan in a session's final message, as models really write it.

The last JSON list of tasks is taken, fenced or bare, or under `tasks` in an object whose `goal` is
added to the request. A task has `id`, `title`, `details`, `after` and `check`. An answer holds at
most 500,000 characters, and 2,000 JSON lists and objects.
"""

from __future__ import annotations

import itertools
import json
import re
from typing import Any, NamedTuple

from passdown.base.errors import PassdownError

ANSWER_LIMIT = 500_000
TASK_LIMIT = 100
_OPENINGS_TRIED = 2000
_OPENING = r'\[\s*\{|\{\s*"'
_DECODER = json.JSONDecoder(strict=False)  # models leave real line breaks in strings


class Row(NamedTuple):
    """A task as the planner wrote it."""

    id: str
    title: str
    details: str
    after: list[str]
    check: str


class Answer(NamedTuple):
    goal: str
    rows: list[Row]


def read_answer(message: str) -> Answer:
    """An error's message says what is wrong, in words for the planner as much as for a person."""
    if len(message) > ANSWER_LIMIT:
        raise PassdownError(f"The answer is longer than the limit of {ANSWER_LIMIT:,} characters.")
    plan = _last_plan(message)
    if len(plan["tasks"]) > TASK_LIMIT:
        raise PassdownError(f"The plan has more than the limit of {TASK_LIMIT} tasks.")
    goal = plan.get("goal")
    rows = [_row(number, task) for number, task in enumerate(plan["tasks"], 1)]
    return Answer(_storable(goal, "`goal`") if isinstance(goal, str) else "", rows)


def _last_plan(message: str) -> dict[str, Any]:
    """A broken list outranks a sound one before it, which may be a mere draft or example."""
    plan = None
    fault = "The answer holds no JSON list of tasks with titles."
    read_up_to = 0
    openings = re.finditer(_OPENING, message)
    for opening in itertools.islice(openings, _OPENINGS_TRIED):
        start = opening.start()
        if start < read_up_to:
            continue
        try:
            value, end = _DECODER.raw_decode(message, start)
        except RecursionError:
            raise PassdownError("The answer's JSON is nested too deeply.") from None
        except ValueError as error:
            if opening[0].startswith("[") and re.search(r"""title["']?\s*:""", message[start:]):
                plan = None
                fault = f"The list of tasks is not valid JSON: {error}."
            continue
        found = value if isinstance(value, dict) else {"tasks": value}
        if _holds_tasks(found.get("tasks")):
            plan = found
            read_up_to = end
    if next(openings, None):
        raise PassdownError(f"The answer has over {_OPENINGS_TRIED:,} JSON lists and objects.")
    if plan is None:
        raise PassdownError(fault)
    return plan


def _holds_tasks(value: object) -> bool:
    return isinstance(value, list) and any(isinstance(v, dict) and "title" in v for v in value)


def _row(number: int, task: object) -> Row:
    if not isinstance(task, dict):
        raise PassdownError(f"Task {number} is not a JSON object.")

    def field(*names: str) -> list[str]:
        name = next((name for name in names if task.get(name)), names[0])
        return _texts(task.get(name), f"`{name}` of task {number}")

    title = " ".join(field("title"))
    if not title:
        raise PassdownError(f"Task {number} has no title.")
    return Row(
        id="-".join(field("id")),
        title=title,
        details="\n".join(field("details", "description")),
        after=field("after", "depends_on", "dependencies"),
        check=" && ".join(field("check")),
    )


def _texts(value: object, what: str) -> list[str]:
    """A field is null, a text, a number, or a flat list of those."""
    texts = []
    for part in value if isinstance(value, list) else [value]:
        if isinstance(part, dict | list | bool):
            raise PassdownError(f"{what} must be a string, or a flat list of strings.")
        if part is not None and str(part).strip():
            texts.append(_storable(str(part), what))
    return texts


def _storable(text: str, what: str) -> str:
    if re.search(r"[\0\ud800-\udfff]", text):
        raise PassdownError(f"{what} holds a NUL, or half of a character.")
    return text.strip()
