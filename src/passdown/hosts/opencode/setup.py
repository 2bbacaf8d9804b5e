"""OpenCode's plugin, command file and MCP entry."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from passdown.hosts.setup import McpFile, Placed, Setup, Trust
from passdown.hosts.table import state_folder


class OpenCodeSetup(Setup):
    name = "opencode"
    trust_step = "Restart `opencode`. It loads the plugin without asking."
    mcp = McpFile("opencode.json", "mcp", variable=r"\{env:(\w+)\}")
    user_hooks = "plugins/passdown.js"
    user_skill = "commands/winddown.md"
    user_step = trust_step
    plugin = "plugin.js"
    skill_has_name = False

    def home(self) -> Path:
        return Path(state_folder("XDG_CONFIG_HOME")).absolute() / self.name

    def trust(self, root: Path, hooks: list[Placed]) -> Trust:
        return Trust("yes", "plugins need no approval")

    def mcp_entry(self, command: Sequence[str]) -> dict[str, object]:
        return {"type": "local", "command": list(command)}


SETUP = OpenCodeSetup()
