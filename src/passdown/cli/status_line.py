"""`passdown status --line`, for a host's status line.

It reads only what the hooks stored: it starts no git, and runs none of the settings' commands.
"""

from __future__ import annotations

import os
import sys
from pathlib import Path

from passdown.base.text import one_line, plural
from passdown.hooks.in_use import uses_passdown
from passdown.hosts.events import text_at
from passdown.hosts.table import HOSTS
from passdown.store import fast_json
from passdown.store.layout import (
    RECORD,
    RULES,
    SESSIONS,
    TRAIL,
    find_root,
    session_key,
    store_path,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_INPUT_BYTES = 1 << 20


def print_line(folder: str) -> None:
    try:
        line = _line(_payload(), folder)
    except Exception:  # a host would show a traceback on every screen
        line = "passdown: cannot read its records; run `passdown doctor`"
    if line:
        sys.stdout.buffer.write(f"{line}\n".encode())
        sys.stdout.flush()


def _payload() -> object:
    if sys.stdin is None or sys.stdin.isatty():
        return None
    try:
        return fast_json.loads(sys.stdin.buffer.read(_INPUT_BYTES).decode(errors="replace"))
    except (OSError, ValueError, RecursionError):
        return None


def _stored(file: Path) -> Any:
    return fast_json.loads(file.read_text(encoding="utf-8"))["data"]


def _line(payload: object, folder: str) -> str:
    named = [text_at(payload, "cwd"), text_at(payload, "workspace", "project_dir")]
    roots = [find_root(name) for name in named if os.path.isdir(name)]
    if not roots and os.path.isdir(folder):
        roots = [find_root(folder)]
    for root in roots:
        if session := _session_in(Path(store_path(root), SESSIONS), text_at(payload, "session_id")):
            return f"passdown: {_standing(session)}"
    if any(map(uses_passdown, roots)):
        return "passdown: no hook has run yet"
    return ""


def _session_in(sessions: Path, name: str) -> Path | None:
    """With no name, the last that hooks saw."""
    if not name:
        for file in sorted(sessions.glob(f"*/{RECORD}"), key=os.path.getmtime, reverse=True):
            if _stored(file).get("context", {}).get("hooked"):
                return file.parent
        return None
    folders = [sessions / session_key(host, name) for host in HOSTS]
    return next((folder for folder in folders if (folder / RULES).is_file()), None)


def _standing(session: Path) -> str:
    gate = _stored(session / RULES)
    stop = one_line(gate["stop"], 60)
    if stop and gate["enforce"]:
        return f"stopped ({stop}); reply `passdown accept`"
    parts = [f"would stop ({stop})" if stop else "on"]
    if requests := _requests(session):
        parts.append(f"{plural(requests, 'request')} in the trail")
    return ", ".join(parts)


def _requests(session: Path) -> int:
    """On the branch of this session's last turn."""
    trails = {file.parent: _stored(file) for file in session.parent.glob(f"*/{TRAIL}")}
    last = trails[session]["turns"][-1] if session in trails else _stored(session / RECORD)
    count = 0
    for trail in trails.values():
        turns = [turn for turn in trail["turns"] if turn["branch"] == last.get("branch")]
        if turns:
            count += sum("request" in turn for turn in turns) + trail.get("dropped", 0)
    return count
