"""An epic is no work of its own: its children take its place in the order."""

from __future__ import annotations

from collections import defaultdict

from passdown.importing.task_lists.items import Item, TaskList

_DEPTH = 20  # also ends a cycle of parents


def flatten_epics(found: TaskList) -> None:
    by_id = {item.id: item for item in found.items if item.id}
    family = [(item, _ancestors(item, by_id)) for item in found.items]
    parents = {parent.id for _, ancestors in family for parent in ancestors}
    epics = {
        item.id
        for item in found.items
        if item.is_epic and item.state != "finished" and item.id in parents
    }
    found.skipped += [f"{name}: an epic, whose children are the tasks" for name in sorted(epics)]
    family = [(item, ancestors) for item, ancestors in family if item.id not in epics]
    members: dict[str, list[str]] = defaultdict(list)
    for item, ancestors in family:
        for parent in ancestors:
            members[parent.id].append(item.id)
    for item, ancestors in family:
        _inherit(item, ancestors, members)
    for item, ancestors in family:
        own = {parent.id for parent in ancestors}
        links = []
        for name in item.after:
            if name not in epics:
                links.append(name)
            elif name not in own:
                links += members[name]
        item.after = list(dict.fromkeys(links))
        if item.is_epic and item.state == "open":  # nobody has broken it down yet
            item.state = "shelved"
    found.items = [item for item, _ in family]


def _ancestors(item: Item, by_id: dict[str, Item]) -> list[Item]:
    found: list[Item] = []
    parent = by_id.get(item.parent)
    while parent and parent is not item and len(found) < _DEPTH:
        found.append(parent)
        parent = by_id.get(parent.parent)
    return found


def _inherit(item: Item, ancestors: list[Item], members: dict[str, list[str]]) -> None:
    """An epic's words, and whatever holds a parent up, unless that is one of its own parts."""
    for parent in ancestors:
        item.after += [name for name in parent.after if name not in members[parent.id]]
        if parent.is_epic:
            item.details += f"\nThe epic {parent.id}: {parent.title}\n{parent.details}".rstrip()
        if parent.state == "shelved" and item.state == "open":
            item.state = "shelved"
