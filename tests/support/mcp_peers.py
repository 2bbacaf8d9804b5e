"""A real MCP client for `passdown mcp`, and real servers for passdown to list."""

import contextlib
import json
import os
import sys

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from support.repo import PASSDOWN

# Each start is counted in a file outside the project.
_COUNTED = """import os, sys, time
with open(os.path.join(os.path.dirname(os.getcwd()), "starts"), "a") as file:
    print(os.getpid(), file=file)
print("noise on stderr", os.environ.get("MAIL_TOKEN"), file=sys.stderr)
"""
MAIL = f"""{_COUNTED}
from mcp.server.mcpserver import MCPServer
server = MCPServer("mail")
@server.tool()
def send(to: str, copies: int = 1) -> str:
    return "sent"
server.run()
"""
# The protocol by hand: it starts at once, and can misbehave. One tool a page.
PAGED = f"""{_COUNTED}
import json
PAGES = 3
for line in sys.stdin:
    request = json.loads(line)
    reply = {{"error": {{"code": -32601, "message": "no such method"}}}}
    if request["method"] == "initialize":
        about = {{"name": "paged", "version": "1"}}
        reply = {{"result": {{"protocolVersion": "2025-06-18", "capabilities": {{"tools": {{}}}},
                            "serverInfo": about}}}}
    elif request["method"] == "tools/list":
        page = int((request.get("params") or {{}}).get("cursor") or 1)
        name = os.environ.get("PARAMETER", "to") if page == PAGES else "text"
        schema = {{"type": "object", "properties": {{name: {{"type": "string"}}}}}}
        reply = {{"result": {{"tools": [{{"name": f"tool{{page}}", "inputSchema": schema}}]}}}}
        if page != PAGES:
            reply["result"]["nextCursor"] = str(page + 1)
    if "id" in request:
        print(json.dumps({{"jsonrpc": "2.0", "id": request["id"], **reply}}), flush=True)
"""
DEAD = f"{_COUNTED}sys.exit(1)\n"
HANGING = f"""{_COUNTED}
import subprocess
if len(sys.argv) == 1:
    subprocess.Popen([sys.executable, __file__, "child"], start_new_session=True)
time.sleep(600)
"""


def declare(repo, script, more="", name="mail"):
    repo.write(f"servers/{name}.py", script)
    table = f"[tools.{name}]\nmcp = {json.dumps([sys.executable, f'servers/{name}.py'])}\n{more}\n"
    before = repo.read("passdown.toml") if (repo.path / "passdown.toml").exists() else ""
    repo.write("passdown.toml", before + table)


def starts(repo):
    """The process id of each server started so far."""
    file = repo.path.parent / "starts"
    return [int(pid) for pid in file.read_text().split()] if file.exists() else []


class Connection:
    def __init__(self, portal, client):
        self._portal, self._client = portal, client
        self.instructions = client.instructions

    def tools(self):
        return self._portal.call(self._client.list_tools).tools

    def call(self, tool, fails=False, **arguments):
        result = self._portal.call(self._client.call_tool, tool, arguments)
        assert result.is_error == fails, result.content
        return result.content[0].text


@contextlib.contextmanager
def connect(repo):
    arguments = [*PASSDOWN[1:], "mcp", "-C", str(repo.path)]
    server = StdioServerParameters(command=PASSDOWN[0], args=arguments, env=dict(os.environ))
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server)) as client,
    ):
        yield Connection(portal, client)
