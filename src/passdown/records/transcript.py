"""Salvage a session's last words and failed commands from its host's transcript.

These are the hosts' internal formats, so whatever does not fit is skipped.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from passdown.system.files import MEGABYTE

_WINDOW = 2 * MEGABYTE
_MISFIT = (LookupError, TypeError, AttributeError)


class Salvage(NamedTuple):
    last_message: str
    failed: list[str]


def _rows(path: str, *, from_end: bool) -> Iterator[Any]:
    if not os.path.isfile(path):
        return
    with contextlib.suppress(OSError), open(path, "rb") as file:
        file.seek(max(0, os.path.getsize(path) - _WINDOW) if from_end else 0)
        for line in file.read(_WINDOW).splitlines():
            with contextlib.suppress(msgspec.DecodeError, ValueError, RecursionError):
                yield msgspec.json.decode(line)


def _said(row: Any) -> str:
    if row["type"] == "assistant" and not row.get("isApiErrorMessage"):  # Claude Code
        return "".join(block.get("text", "") for block in row["message"]["content"])
    if row["type"] == "gemini":
        content = row["content"]
        return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)
    item = row["payload"]["item"]  # Codex
    return (
        "".join(part["text"] for part in item["content"]) if item["type"] == "AgentMessage" else ""
    )


def _failed(row: Any) -> str:
    """Codex tells its hooks no exit code, so only its transcript shows a failure."""
    item = row["payload"]["item"]
    if item["type"] != "CommandExecution" or not item["exit_code"]:
        return ""
    command = item["command"]
    return f"{command if isinstance(command, str) else command[-1]} (exit {item['exit_code']})"


def salvage(path: str) -> Salvage:
    last = ""
    failed: list[str] = []
    for row in _rows(path, from_end=True):
        with contextlib.suppress(*_MISFIT):
            last = _said(row).strip() or last
        with contextlib.suppress(*_MISFIT):
            failed += filter(None, [_failed(row)])
    return Salvage(last, failed)


def started_in(path: str) -> str:
    """The folder in which the transcript's session began; blank if it does not say."""
    for row in _rows(path, from_end=False):
        with contextlib.suppress(*_MISFIT):
            return str(row.get("cwd") or row["payload"]["cwd"])
    return ""
