"""Share a briefing's bytes among its parts."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache

from passdown.base.redact import redact
from passdown.base.text import printable, shortened

LIMIT = 9000


def size(lines: Iterable[str]) -> int:
    return sum(len(line.encode()) + 1 for line in lines)


@lru_cache(maxsize=1024)
def _safe(text: str) -> str:
    return printable(redact(text)[0])


def bullet(text: str, limit: int = 700) -> str:
    """Indented, a later line cannot pass for a heading of ours."""
    return "- " + shortened(_safe(text), limit).replace("\n", "\n  ")


class Page:
    """Lines that are chosen in one order, by importance, and read in another."""

    def __init__(self, room: int) -> None:
        self.free = room
        self._lines: dict[tuple[int, ...], str] = {}

    def put(self, place: tuple[int, ...], line: str) -> bool:
        """Add the line if it fits, in place of any shorter form of it."""
        cost = size([line]) - (size([self._lines[place]]) if place in self._lines else 0)
        if cost > self.free:
            return False
        self._lines[place] = line
        self.free -= cost
        return True

    def has(self, place: tuple[int, ...]) -> bool:
        return place in self._lines

    @property
    def lines(self) -> list[str]:
        return [self._lines[place] for place in sorted(self._lines)]


class Part:
    """`render` gives the most that can be said in so many bytes."""

    def __init__(self, heading: str, render: Callable[[int], list[str]]) -> None:
        self.heading = heading
        self.render = render
        self.lines: list[str] = []

    @property
    def text(self) -> list[str]:
        return ["", self.heading, *self.lines] if self.lines else []


class Bullets(Part):
    """A list, of which the first few may be all that fits."""

    def __init__(self, heading: str, noun: str, items: Sequence[str], limit: int = 700) -> None:
        super().__init__(heading, self._render)
        self.noun = noun
        self._items = items
        self._limit = limit
        self.shown: set[int] = set()

    @property
    def left_out(self) -> int:
        return len(self._items) - len(self.shown)

    def _render(self, room: int) -> list[str]:
        page = Page(room)
        misses = 0
        self.shown = set()
        for number, item in enumerate(self._items):
            if page.put((number,), bullet(item, self._limit)):
                self.shown.add(number)
            elif (misses := misses + 1) > 3:  # a shorter one may fit, but the room is nearly gone
                break
        return page.lines


class Budget:
    def __init__(self, room: int) -> None:
        self.free = room

    @contextlib.contextmanager
    def holding_back(self, room: int) -> Iterator[None]:
        """Keep so many bytes for a part that comes later."""
        self.free -= room
        yield
        self.free += room

    def grant(self, part: Part, most: int = LIMIT) -> None:
        """Let a part grow to `most` bytes, as far as they are free."""
        used = size(part.text)
        room = min(most, used + self.free)
        if room > used:
            part.lines = part.render(room - size(["", part.heading]))
            self.free -= size(part.text) - used
