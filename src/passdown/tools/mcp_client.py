"""The process that lists one MCP server's tools: a request on stdin, the answer on stdout.

It is a process of its own so that neither the SDK nor a server's noise reaches a hook.
"""

from __future__ import annotations

import json
import os
import sys
import time
from typing import Any

import anyio
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.types import INVALID_PARAMS, METHOD_NOT_FOUND

MAX_PAGES = 200
MAX_TOOLS = 2000


async def _all_pages(client: Client) -> list[dict[str, Any]]:
    tools: list[dict[str, Any]] = []
    cursor = None
    for _ in range(MAX_PAGES):
        try:
            page = await client.list_tools(cursor=cursor)
        except MCPError as error:
            offers_none = cursor is None and client.server_capabilities.tools is None
            if offers_none and error.code == METHOD_NOT_FOUND:
                return tools
            if cursor == "" and error.code == INVALID_PARAMS:
                return tools
            raise
        listed = [{"name": tool.name, "inputSchema": tool.input_schema} for tool in page.tools]
        if cursor == "" and listed == tools[: len(listed)]:
            return tools  # it began again
        tools += listed
        if len(tools) > MAX_TOOLS:
            break
        # An empty cursor is a cursor, though some servers mark their last page with one.
        if page.next_cursor is None or page.next_cursor == cursor == "":
            return tools
        cursor = page.next_cursor
    raise ValueError(f"its list goes on past {MAX_PAGES} pages or {MAX_TOOLS} tools")


def _why(error: BaseException) -> str:
    """In our words: the server's own may hold a secret, and would reach the model."""
    if isinstance(error, BaseExceptionGroup):
        return _why(error.exceptions[0])
    if isinstance(error, OSError):
        return f"it could not be started ({error.strerror})"
    if isinstance(error, MCPError):
        closed = error.message == "Connection closed"
        return "it exited without answering" if closed else f"it answered with error {error.code}"
    return str(error) if type(error) is ValueError else "its answer is not a list of tools"


async def _ask(command: list[str], variables: dict[str, str], timeout: float) -> dict[str, Any]:
    env = {name: os.environ[ours] for name, ours in variables.items() if ours in os.environ}
    server = StdioServerParameters(command=command[0], args=command[1:], env=env)
    answer: dict[str, Any] = {"error": f"it did not answer in {timeout:g} seconds"}
    started = time.monotonic()
    try:
        with open(os.devnull, "w") as nowhere, anyio.move_on_after(timeout):
            async with Client(stdio_client(server, nowhere), cache=None) as client:
                answer = {"tools": await _all_pages(client)}
    except Exception as error:  # a server can fail in any way at all
        if "tools" not in answer:
            answer = {"error": _why(error)}
    return answer | {"seconds": time.monotonic() - started}


if __name__ == "__main__":
    print(json.dumps(anyio.run(_ask, *json.load(sys.stdin))))
