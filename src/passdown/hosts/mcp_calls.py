"""Calls to our own MCP tools, as a hook sees them. The pre-tool hook loads this.

MCP does not tell a server which session is calling. The hook knows, and runs first, so it leaves
a mark in its session's folder for the server to pick up.
"""

from __future__ import annotations

import os

from passdown.contract.action import Action
from passdown.hosts.table import HOSTS

SERVER = "passdown"
COMMANDS = {"standup": "standup", "tasks": "task list", "winddown": "winddown", "note": "note"}


class ServedCall(Action):
    """The guard judges it as the command that it stands for."""

    __slots__ = ("name",)

    def __init__(self, name: str) -> None:
        super().__init__("run", f"passdown {COMMANDS[name]}")
        self.name = name

    def announce(self, mark: str) -> None:
        try:
            with open(mark, "w") as file:
                file.write(str(os.getppid()))
        except OSError:
            return  # the server then stands up by itself


def served_call(tool: str) -> ServedCall | None:
    """The call that a host's name for a tool stands for, if the tool is ours."""
    for host in HOSTS.values():
        name = tool.removeprefix(host.tool_prefix)
        if name != tool and name in COMMANDS:
            return ServedCall(name)
    return None
