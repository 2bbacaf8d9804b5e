"""The tools of a live MCP server, and the cache that keeps a slow one from stalling each start."""

from __future__ import annotations

import hashlib
import json
import os
import re
import sys
import time
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from passdown.base.text import one_line
from passdown.settings import Tool
from passdown.store.layout import SERVERS, safe_name
from passdown.store.store import Store
from passdown.system.extras import install_step
from passdown.system.processes import MARK_VARIABLE, run_process
from passdown.tools.mcp_sources import sources_of
from passdown.tools.schema import Schemas, normalise
from passdown.tools.schema_diff import compare

SLOW_SECONDS = 3
QUICK_LIFETIME = 10 * 60
SLOW_LIFETIME = 24 * 60 * 60
_OVERHEAD = 30  # seconds for the SDK to load and to end the server, beyond the server's own time
_VARIABLE = r"\$\{(\w+)(?::-([^}]*))?\}"


class _Answer(Struct):
    key: str
    time: float
    slow: bool
    schemas: Schemas | None = None
    error: str = ""


class Listing(NamedTuple):
    schemas: Schemas | None
    error: str = ""
    cached: str = ""  # when it was taken, if it is from the cache and that may hide a change


def list_server(
    name: str, tool: Tool, root: Path, sealed: Schemas | None, *, afresh: bool, remember: bool
) -> Listing:
    if find_spec("mcp") is None:
        return Listing(None, f"passdown's `mcp` extra is not installed. {install_step('mcp')}")
    command = [
        re.sub(_VARIABLE, lambda found: os.environ.get(found[1]) or found[2] or "", word)
        for word in tool.mcp
    ]
    sources = sources_of(command, root)
    key = _cache_key(tool, sources.stamps)
    store = Store(root)
    file = f"{SERVERS}/{safe_name(name)}.json"
    known = None if afresh else store.read(file, _Answer)
    if known and known.key == key and _still_serves(known, sealed):
        matters = known.error or not sources.has_code or time.time() - known.time > QUICK_LIFETIME
        taken = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(known.time))
        return Listing(known.schemas, known.error, taken if matters else "")
    answer = _ask(command, tool, root, key)
    if remember:
        store.write(file, answer)
    return Listing(answer.schemas, answer.error)


def _cache_key(tool: Tool, stamps: list[str]) -> str:
    """Of a variable, only whether it is set counts: not even a hash of a secret is stored."""
    in_command = [name for name, _ in re.findall(_VARIABLE, " ".join(tool.mcp))]
    are_set = [name for name in (*tool.variables.values(), *in_command) if name in os.environ]
    renamed = [entry for entry in tool.env if "=" in entry]
    facts = [tool.mcp, tool.timeout, are_set, stamps, *renamed]
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()


def _still_serves(known: _Answer, sealed: Schemas | None) -> bool:
    lifetime = SLOW_LIFETIME if known.slow else QUICK_LIFETIME
    if not 0 <= time.time() - known.time < lifetime:
        return False
    if not sealed or known.schemas is None:
        return True
    # No stop rests on an old list: the seal may have come from someone with a newer server.
    return not any(change.breaking for change in compare(sealed, known.schemas))


def _ask(command: list[str], tool: Tool, root: Path, key: str) -> _Answer:
    lines: list[str] = []
    ran = run_process(
        [sys.executable, "-P", "-m", "passdown.tools.mcp_client"],
        root,
        tool.timeout + _OVERHEAD,
        env={MARK_VARIABLE: os.environ.get(MARK_VARIABLE, "mcp")},
        stdin=json.dumps([command, tool.variables | {MARK_VARIABLE: MARK_VARIABLE}, tool.timeout]),
        on_line=lines.append,
    )
    if ran.code != 0 or not lines:
        if ran.timed_out:
            why = f"it did not answer in {tool.timeout:g} seconds"
        else:
            why = f"the MCP SDK did not run. {install_step('mcp')}"
        return _Answer(key, time.time(), slow=ran.timed_out, error=why)
    answer = _Answer(key, time.time(), slow=False)
    try:
        reply = json.loads(lines[-1])
        answer.slow = reply["seconds"] >= min(SLOW_SECONDS, tool.timeout)
        answer.error = reply.get("error", "")
        answer.schemas = None if answer.error else normalise(reply["tools"])
    except ValueError as error:
        answer.error = f"its list cannot be read: {one_line(str(error))}"
    return answer
