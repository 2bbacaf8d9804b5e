"""Let a function wait for git while the caller does other work."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def begin(work: Callable[[], T]) -> Callable[[], T]:
    """Calling the result waits for the work, and returns or raises what that did."""
    results: list[T] = []
    errors: list[Exception] = []

    def run() -> None:
        try:
            results.append(work())
        except Exception as error:
            errors.append(error)

    def wait() -> T:
        thread.join()
        if errors:
            raise errors[0]
        return results[0]

    # A plain thread: concurrent.futures takes longer to load than git takes to answer.
    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    return wait
