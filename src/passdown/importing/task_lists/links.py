"""Turn a list's dependencies into links between tasks, with no cycle and no loose end."""

from __future__ import annotations

from collections.abc import Sequence

from passdown.importing.task_lists.items import Item


def resolve_links(
    items: Sequence[Item], ids: Sequence[str], notes: list[str]
) -> dict[str, list[str]]:
    """What each task waits for. `notes` gains a line for each link that is left out."""
    pairs = list(zip(items, ids, strict=True))[::-1]  # so that the first of two namesakes wins
    names = {item.title.casefold(): id_ for item, id_ in pairs}
    names |= {item.id.casefold(): id_ for item, id_ in pairs if item.id}
    exact = {item.id: id_ for item, id_ in pairs if item.id}
    links = {}
    for item, id_ in reversed(pairs):
        targets = {name: exact.get(name) or names.get(name.casefold()) for name in item.after}
        links[id_] = list(dict.fromkeys(filter(None, targets.values())))
        notes += [
            f"{id_} depends on `{name}`, which is not in the list; that link is left out."
            for name, target in targets.items()
            if not target
        ]
    _break_cycles(links, notes)
    return links


def _break_cycles(links: dict[str, list[str]], notes: list[str]) -> None:
    """One walk finds them all, where graphlib would start afresh for each.

    It starts from the last task, so the link that goes tends to be one that points down the list.
    """
    seen: set[str] = set()
    for start in reversed(links):
        if start in seen:
            continue
        path = {start: iter(links[start][:])}
        while path:
            task = next(reversed(path))
            seen.add(task)
            target = next(path[task], None)
            if target is None:
                path.popitem()
            elif target in path:
                links[task].remove(target)
                notes.append(f"{task} depends on {target} in a cycle; that link is left out.")
            elif target not in seen:
                path[target] = iter(links[target][:])
