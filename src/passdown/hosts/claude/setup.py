"""Claude Code's hooks, and whether it will run them."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from passdown.hosts.hook_commands import any_shell
from passdown.hosts.setup import McpFile, Placed, Setup, Trust, seconds_for
from passdown.hosts.table import HOSTS
from passdown.hosts.values import read_settings


class ClaudeSetup(Setup):
    name = "claude"
    trust_step = "Start `claude` here, and trust the folder if it asks."
    mcp = McpFile(".mcp.json", "mcpServers")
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

    def hook(self, event: str, first: Sequence[str], windows: bool) -> dict[str, Any]:
        """One command serves every system, since it uses Git Bash on Windows."""
        gate = event == "PreToolUse"
        command = any_shell(first, f"hook {self.name} --event {event}", gate)
        hook = {"type": "command", "command": command, "timeout": seconds_for(event)}
        if gate:
            hook["onFailure"] = "block"
        return hook

    def trust(self, root: Path, hooks: list[Placed]) -> Trust:
        home = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
        for path in (
            *(root / name for name in HOSTS[self.name].hook_files),
            home / "settings.json",
        ):
            disabled = read_settings(path).get("disableAllHooks")
            if disabled is True:
                return Trust("no", f"{path} sets disableAllHooks", "Remove that setting.")
            if disabled is False:
                break  # the nearest setting wins
        return Trust("yes", "disableAllHooks is not set")


SETUP = ClaudeSetup()
