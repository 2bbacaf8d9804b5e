"""Where the transfer test cuts a session short: a call waits here until its session is killed."""

from __future__ import annotations

import os
import signal
import time

from passdown.store import journal
from passdown.store.layout import CUT_REACHED

_PATIENCE = 20  # seconds; the test looks for the mark many times in each


def count_call(folder: str) -> int:
    """Add a tool call to those that the folder has counted, and say how many there now are."""
    journal.append(folder, journal.EFFECT)
    return calls_counted(folder)


def calls_counted(folder: str) -> int:
    return len(journal.read(folder))


def cut_setting(setting: str) -> tuple[int, str]:
    """The number of calls and the folder that counts them, from `CUT_VARIABLE`."""
    calls, _, folder = setting.partition(":")
    return int(calls), folder


def wait_to_be_killed(folder: str) -> None:
    # If this ended before its agent did, the agent would take that for leave to go on.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    open(os.path.join(folder, CUT_REACHED), "wb").close()
    time.sleep(_PATIENCE)


def at_hook(setting: str, kind: str) -> None:
    """The last call is allowed to finish. What comes after it, a call or the turn's end, is not."""
    calls, folder = cut_setting(setting)
    if (kind == "before" and count_call(folder) > calls) or (
        kind == "turn" and calls_counted(folder) >= calls
    ):
        wait_to_be_killed(folder)


def at_ask(setting: str) -> None:
    calls, folder = cut_setting(setting)
    if count_call(folder) >= calls:
        wait_to_be_killed(folder)
