"""Claude Code's hooks, and whether it will run them."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from passdown.hosts.hook_commands import Call, any_shell
from passdown.hosts.settings_files import read_settings
from passdown.hosts.setup import (
    Bundle,
    McpFile,
    Placed,
    Setup,
    Trust,
    all_hooks_disabled,
    seconds_for,
)
from passdown.hosts.table import HOSTS
from passdown.hosts.values import at, list_at, table_at


class ClaudeSetup(Setup):
    name = "claude"
    trust_step = "Start `claude` here, and trust the folder if it asks."
    mcp = McpFile(".mcp.json", "mcpServers")
    user_hooks = "settings.json"
    bundle = Bundle(
        "passdown",
        ".claude-plugin/plugin.json",
        "hooks/claude.json",
        "${CLAUDE_PLUGIN_ROOT}",
        "claude plugin uninstall passdown@passdown",
    )
    events = (
        "SessionStart",
        "UserPromptSubmit",
        "PreToolUse",
        "PostToolUse",
        "PostToolUseFailure",
        "SubagentStart",
        "Stop",
        "SessionEnd",
    )
    reads_bom = True
    reaches_worktrees = True

    def shell(self) -> list[str]:
        return ["bash" if os.name == "nt" else "/bin/sh", "-c"]

    def hook(self, event: str, call: Call, windows: bool) -> dict[str, Any]:
        """One command serves every system, since it uses Git Bash on Windows."""
        command = any_shell(call)
        hook = {"type": "command", "command": command, "timeout": seconds_for(event)}
        if call.gate:
            hook["onFailure"] = "block"
        return hook

    def bundle_folders(self) -> list[Path]:
        enabled = table_at(read_settings(self.home() / self.user_hooks), "enabledPlugins")
        installed = table_at(
            read_settings(self.home() / "plugins/installed_plugins.json"), "plugins"
        )
        folders = []
        for name in enabled:
            entries = list_at(installed, name)
            if name.startswith("passdown@") and enabled[name] and entries:
                folders.append(Path(str(at(entries[0], "installPath"))))
        return folders

    def trust(self, root: Path, hooks: list[Placed]) -> Trust:
        project = [root / name for name in HOSTS[self.name].hook_files]
        objection = all_hooks_disabled([*project, self.home() / self.user_hooks])
        return objection or Trust("yes", "disableAllHooks is not set")


SETUP = ClaudeSetup()
