"""What the log holds of `run --branch`."""

from __future__ import annotations

import contextlib
from typing import NamedTuple

from passdown.store.store import Store

_EVENT = "branch"


class Switch(NamedTuple):
    left: str  # the branch that the person was on
    ours: bool  # a run made the branch that it went to


def log_switch(store: Store, branch: str, switch: Switch) -> None:
    store.log(_EVENT, f"{switch.left} to {branch}", left=switch.left, to=branch, ours=switch.ours)


def switches_to(store: Store, branch: str) -> list[Switch]:
    """Oldest first."""
    with contextlib.suppress(OSError):  # `status` says what is wrong with the store
        return [
            Switch(str(event.detail.get("left", "")), bool(event.detail.get("ours")))
            for event in store.events()
            if event.event == _EVENT and event.detail.get("to") == branch
        ]
    return []
