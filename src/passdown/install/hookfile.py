"""Our hooks among the user's own, in the text of a host's JSON settings."""

from __future__ import annotations

from typing import Any

from passdown.base import jsonc
from passdown.base.errors import PassdownError
from passdown.hosts.hook_commands import is_ours
from passdown.hosts.setup import HookTable, Placed
from passdown.hosts.values import at, list_at
from passdown.install.layout import reader_of
from passdown.system.files import parse_json

# The objects and arrays that were there, empty, before we filled them, with the space that each
# held. It is all that removal needs to be exact, and holds none of the user's settings.
Vacant = dict[str, str]
_BLANK_FILE = "blank"
_STAMPED = "stamp"


def parse(text: str | None, name: str) -> dict[str, Any]:
    text = (text or "").removeprefix("\ufeff")
    if reader_of(name).reads_comments:
        plain = jsonc.without_comments(text)
        if plain.strip():  # comments alone are refused, since there is no object to add to
            text = plain
    settings = parse_json(text, name) if text.strip() else {}
    if not isinstance(settings, dict) or not isinstance(settings.get("hooks", {}), dict):
        raise PassdownError(
            f'{name} must be a JSON object, and so must its "hooks".', "Correct it and try again."
        )
    return settings


def our_hooks(text: str | None, name: str) -> list[Placed]:
    hooks = all_hooks(parse(text, name).get("hooks", {}))
    return [placed for placed in hooks if is_ours(placed.hook)]


def all_hooks(table: dict[str, Any]) -> list[Placed]:
    found = []
    for event in table:
        for number, group in enumerate(list_at(table, event)):
            for position, hook in enumerate(list_at(group, "hooks")):
                if isinstance(hook, dict):
                    found.append(Placed(event, number, position, hook, at(group, "matcher")))
    return found


def add(text: str | None, name: str, table: HookTable, vacant: Vacant) -> str:
    """Hooks that are there keep their place, since a host may key its trust by position."""
    hooks = parse(text, name).get("hooks")
    if text is None and (stamp := reader_of(name).stamp):
        text = vacant[_STAMPED] = stamp
    text = as_object(text, vacant)
    if hooks is None:
        return jsonc.append(text, (), table, "hooks")
    if not hooks:
        note_vacant(text, ("hooks",), vacant)
    for event, (group,) in table.items():
        text = _add_group(text, name, event, group, vacant)
    while stale := [placed for placed in our_hooks(text, name) if placed.event not in table]:
        text = _take_out(text, name, stale[-1], vacant)
    return text


def as_object(text: str | None, vacant: Vacant) -> str:
    """A JSON object to add to, in place of a file that is absent or blank."""
    if text is None:
        return "{}\n"
    if not text.strip("\ufeff \t\r\n"):
        vacant[_BLANK_FILE] = text
        return "{}\n"
    note_vacant(text, (), vacant)
    return text


def _add_group(text: str, name: str, event: str, group: dict[str, Any], vacant: Vacant) -> str:
    groups = parse(text, name)["hooks"].get(event, False)
    if groups is False:
        return jsonc.append(text, ("hooks",), [group], event)
    if not isinstance(groups, list):
        raise PassdownError(
            f"In {name}, hooks.{event} must be a list.", "Correct it and try again."
        )
    if not groups:
        note_vacant(text, ("hooks", event), vacant)
    present = [placed for placed in our_hooks(text, name) if placed.event == event]
    if [(placed.hook, placed.matcher) for placed in present] == [(group["hooks"][0], None)]:
        return text
    if len(present) == 1 and groups[present[0].group] == {"hooks": [present[0].hook]}:
        keys = ("hooks", event, present[0].group, "hooks")
        return jsonc.remove(jsonc.append(text, keys, group["hooks"][0]), (*keys, 0))
    text = jsonc.append(text, ("hooks", event), group)
    for placed in reversed(present):
        text = _take_out(text, name, placed, vacant)
    return text


def remove(text: str | None, name: str, vacant: Vacant) -> str | None:
    """The text without our hooks, or None if the file held nothing else."""
    placed_hooks = our_hooks(text, name)
    if text is None or not placed_hooks:
        return text
    for placed in reversed(placed_hooks):
        text = _take_out(text, name, placed, vacant)
    return unless_empty(text, vacant)


def unless_empty(text: str, vacant: Vacant) -> str | None:
    if _STAMPED in vacant and text.split() == vacant[_STAMPED].split():
        return None
    if "".join(text.split()) == "{}" and "" not in vacant:
        return vacant.get(_BLANK_FILE)
    return text


def note_vacant(text: str, keys: tuple[str, ...], vacant: Vacant) -> None:
    if not (space := jsonc.inside(text, keys)).strip():
        vacant[".".join(keys)] = space


def _take_out(text: str, name: str, placed: Placed, vacant: Vacant) -> str:
    """Remove a hook, then each container that was there only to hold it."""
    keys: tuple[str | int, ...] = ("hooks", placed.event, placed.group)
    if len(parse(text, name)["hooks"][placed.event][placed.group]["hooks"]) > 1:
        return jsonc.remove(text, (*keys, "hooks", placed.position))
    return remove_member(text, keys, vacant)


def remove_member(text: str, keys: tuple[str | int, ...], vacant: Vacant) -> str:
    while keys:
        text, keys = jsonc.remove(text, keys), keys[:-1]
        if jsonc.inside(text, keys).strip():
            break
        if (space := vacant.get(".".join(map(str, keys)))) is not None:
            return jsonc.with_inside(text, keys, space)
    return text


def unloadable(text: str, name: str) -> tuple[str, str] | None:
    """Why the host will skip a file that we can read, and the fix."""
    if text.startswith("\ufeff") and not reader_of(name).reads_bom:
        return f"{name} starts with a BOM, so its host cannot read it.", "Save it without one."
    return None
