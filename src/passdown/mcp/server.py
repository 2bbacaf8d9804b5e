"""The tools, served over stdio by the official SDK."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable
from pathlib import Path

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from passdown import __version__
from passdown.base.errors import PassdownError
from passdown.base.redact import without_tokens
from passdown.handoff.instructions import HOW_TO_WRITE
from passdown.hosts.mcp_calls import COMMANDS, SERVER
from passdown.mcp.tools import Tools
from passdown.verifier.seen_commands import unasked

INSTRUCTIONS = (
    "Unless you were given a passdown briefing, call standup before any work."
    " If you changed anything, call winddown before you finish."
)
_READERS = ("standup", "tasks")


def _served(tool: Callable[..., str], turn: threading.Lock) -> Callable[..., str]:
    """One call at a time, and a failure in words: the SDK hides any other exception's text."""

    @functools.wraps(tool)
    def call(**arguments: object) -> str:
        try:
            with turn, unasked():
                return without_tokens(tool(**arguments))
        except (PassdownError, OSError) as error:
            raise ToolError(str(error)) from None

    return call


def serve(root: Path) -> None:
    server = MCPServer(SERVER, instructions=INSTRUCTIONS, version=__version__, log_level="ERROR")
    tools, turn = Tools(root), threading.Lock()
    for name in COMMANDS:
        tool = getattr(tools, name)
        description = " ".join(tool.__doc__.split())
        if name == "winddown":
            description += f" {HOW_TO_WRITE}"
        server.add_tool(
            _served(tool, turn),
            description=description,
            annotations=ToolAnnotations(
                read_only_hint=name in _READERS, destructive_hint=False, open_world_hint=False
            ),
            structured_output=False,
        )
    try:
        server.run()
    finally:
        tools.caller.close()
