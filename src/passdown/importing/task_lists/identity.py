"""Which task each row of a list already is, and the id for a row that is new."""

from __future__ import annotations

import hashlib
import itertools
import re
import unicodedata
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence

from passdown.importing.task_lists.items import Item
from passdown.tasks.files import is_task_id
from passdown.tasks.task import Listed, Task


def short_digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


def _title_key(title: str) -> str:
    """Ticking a row may change its case, spacing and emphasis."""
    words = re.sub(r"[*~`✅✓✔]", "", unicodedata.normalize("NFC", title)).casefold().split()
    return short_digest(" ".join(words).rstrip("."))


def row_key(item: Item) -> str:
    return f"id:{item.id}" if item.id else _title_key(item.title)


# From the strictest likeness to the loosest, so that repeated rows each find their own task.
_LIKENESSES: tuple[Callable[[Listed], object], ...] = (
    lambda row: (row.key, row.title, row.context, row.state),
    lambda row: (row.key, row.title, row.context),
    lambda row: (row.key, row.title),
    lambda row: row.key,
)


def match_rows(
    items: Sequence[Item], rows: Sequence[Listed], tasks: Sequence[Task]
) -> dict[int, Task]:
    """The task that each row was imported as, by the row's index."""
    matched: dict[int, Task] = {}

    def unmatched(likeness: Callable[[Listed], object]) -> dict[object, deque[Task]]:
        taken = {task.id for task in matched.values()}
        groups: dict[object, deque[Task]] = defaultdict(deque)
        for task in tasks:
            if task.listed and task.id not in taken:
                groups[likeness(task.listed)].append(task)
        return groups

    for likeness in _LIKENESSES:
        free, wanted = unmatched(likeness), defaultdict(list)
        for index, row in enumerate(rows):
            if index not in matched:
                wanted[likeness(row)].append(index)
        for key, indexes in wanted.items():
            # Once one of several twins is ticked, their order says more than their state.
            if likeness is not _LIKENESSES[0] or len(indexes) == len(free[key]):
                matched.update(zip(indexes, free[key], strict=False))
    free = unmatched(lambda row: row.key)
    for index, item in enumerate(items):
        if index in matched:
            continue
        for former in _former_keys(item):
            if free[former]:
                matched[index] = free[former].popleft()
                break
    return matched


def _former_keys(item: Item) -> list[str]:
    """What the row was before it gained an id, or a remark such as `(done in #12)`."""
    ends = [len(item.title)]
    if item.state != "open":
        remarks = re.finditer(r" (?:\(|[-–—] |✅)", item.title)
        ends += sorted((remark.start() for remark in remarks), reverse=True)
    return [_title_key(item.title[:end]) for end in ends]


def _slug(text: str, limit: int) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    slug = "-".join(re.findall(r"[A-Za-z0-9]+", plain))
    if len(slug) <= limit:
        return slug
    whole_words = slug[: limit + 1].rpartition("-")[0]
    return whole_words or slug[:limit]


class Ids:
    """Hands out ids that no other task has, even where file names ignore case."""

    def __init__(self, tasks: Sequence[Task], list_name: str) -> None:
        self._taken = {task.id.lower() for task in tasks}
        self._prefix = _slug(list_name, 16).lower() or "list"
        self._numbers: dict[str, Iterator[int]] = defaultdict(lambda: itertools.count(2))

    def take(self, wanted: str) -> bool:
        free = is_task_id(wanted) and wanted.lower() not in self._taken
        if free:
            self._taken.add(wanted.lower())
        return free

    def invent(self, item: Item) -> str:
        base = _slug(item.id, 40) if item.id else _slug(item.title, 28).lower()
        if not base or (not item.id and len(base) < 3):
            base = f"t-{short_digest(item.id or item.title)[:8]}"
        if self.take(base):
            return base
        base = f"{self._prefix}-{base}" if item.id else base
        name = base
        while not self.take(name):
            name = f"{base}-{next(self._numbers[base.lower()])}"
        return name
