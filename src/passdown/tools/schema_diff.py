"""Compare two sets of normalised tool schemas, and say which changes would break a caller."""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

from passdown.tools.schema import (
    APPLIES_TO,
    CUT,
    LOWER,
    TYPES,
    UPPER,
    Json,
    Schemas,
    Shape,
    by_type,
    with_integer,
)


class SchemaChange(NamedTuple):
    """One difference; `breaking` when a call that used to be valid may no longer be."""

    subject: str
    expected: str
    found: str
    breaking: bool


def compare(before: Schemas, after: Schemas) -> list[SchemaChange]:
    """List what differs, by tool and then by parameter."""
    changes = []
    for tool in sorted(before.keys() | after.keys()):
        if tool not in after:
            changes.append(SchemaChange(tool, "a tool", "no such tool", True))
        elif tool not in before:
            changes.append(SchemaChange(tool, "no such tool", "a new tool", False))
        else:
            changes += sorted(_compare_tool(tool, before[tool], after[tool]))
    return changes


def _parse(signature: str) -> tuple[str, Shape]:
    need, spelt, *rest = signature.split(" ", 2)
    text = "".join(rest)
    facets: Json = {}
    while text:
        key, _, text = text.partition("=")
        facets[key], end = json.JSONDecoder().raw_decode(text)
        text = text[end + 1 :]
    facets.pop(CUT, None)
    types = with_integer(set(TYPES if spelt == "any" else spelt.split("|")) - {"never"})
    return need, Shape(types, by_type(facets.pop("enum", [])), facets)


def _tighter(key: str, limit: Any, old: Json) -> bool:
    if key not in LOWER + UPPER:
        step = old.get(key)
        return not (step == limit or (key == "multipleOf" and step and limit and step % limit == 0))
    sign = 1 if key in LOWER else -1
    # A numeric bound can also be implied by its inclusive or exclusive twin.
    twins = (LOWER if key in LOWER else UPPER)[:2]
    names = twins if key in twins else (key,)
    strictness = (sign * limit, "exclusive" in key)
    earlier = [(sign * old[name], "exclusive" in name) for name in names if name in old]
    return not any(each >= strictness for each in earlier)


def _takes_less(old: Shape, new: Shape) -> bool:
    if not old.types <= new.types:
        return True
    for kind in old.types & new.values.keys():
        if kind not in old.values or not old.values[kind] <= new.values[kind]:
            return True
    for key, limit in new.bounds.items():
        applies = old.types & APPLIES_TO.get(key, old.types)
        if applies and _tighter(key, limit, old.bounds):
            return True
    return False


def _narrows(before: str, after: str) -> bool:
    try:
        old_need, old = _parse(before)
        new_need, new = _parse(after)
        return (new_need == "required" and old_need != "required") or _takes_less(old, new)
    except (ValueError, TypeError):  # a seal edited by hand proves nothing
        return True


def _parent(path: str) -> str:
    steps = [m.start() for m in re.finditer(r"\\.|[.\[]", path, re.DOTALL) if len(m[0]) == 1]
    return path[: steps[-1]] if steps else ""


def _only_in(one: dict[str, str], other: dict[str, str]) -> dict[str, list[str]]:
    """The topmost paths that `other` lacks, by parent: their children go without saying."""
    groups: dict[str, list[str]] = {}
    for path in sorted(one.keys() - other.keys()):
        parent = _parent(path)
        if not parent or (parent in other and f" {CUT}=true" not in other[parent]):
            groups.setdefault(parent, []).append(path)
    return groups


def _renames(gone: dict[str, str], new: dict[str, str]) -> dict[str, str]:
    """Pair siblings whose signature is the same and belongs to no other candidate."""
    pairs = {}
    for path, signature in gone.items():
        matches = [name for name in new if new[name] == signature]
        if len(matches) == 1 == list(gone.values()).count(signature):
            pairs[path] = matches[0]
    return pairs


def _compare_tool(tool: str, before: dict[str, str], after: dict[str, str]) -> list[SchemaChange]:
    changes = [
        SchemaChange(f"{tool}.{path}", old, after[path], _narrows(old, after[path]))
        for path, old in before.items()
        if after.get(path, old) != old
    ]
    added = _only_in(after, before)
    for parent, paths in _only_in(before, after).items():
        siblings = added.get(parent, [])
        renames = _renames({p: before[p] for p in paths}, {p: after[p] for p in siblings})
        for path in paths:
            expected, found, breaking = before[path], "no such parameter", True
            if path in renames:
                siblings.remove(renames[path])
                expected, found = f"parameter {path}", f"renamed to {renames[path]}"
            elif expected.startswith("each "):  # the items are no longer restricted
                found, breaking = "each any", False
            changes.append(SchemaChange(f"{tool}.{path}", expected, found, breaking))
    for parent, paths in added.items():
        for path in paths:
            # What a parent could not hold before, no existing call passes.
            holder = "array" if after[path].startswith("each ") else "object"
            reachable = not parent or re.match(rf"\w+ \S*(any|{holder})", before[parent])
            breaking = bool(reachable) and not after[path].startswith(("optional ", "each any"))
            changes.append(
                SchemaChange(f"{tool}.{path}", "no such parameter", after[path], breaking)
            )
    return changes
