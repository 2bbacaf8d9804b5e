"""Qwen Code's hooks, and whether it will run them."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from passdown.hosts.hook_commands import Call, bash, powershell
from passdown.hosts.qwen.events import KINDS
from passdown.hosts.settings_files import read_settings
from passdown.hosts.setup import McpFile, Placed, Setup, Trust, all_hooks_disabled, seconds_for
from passdown.hosts.table import HOSTS
from passdown.hosts.trusted_folders import folder_trust
from passdown.hosts.values import at


class QwenSetup(Setup):
    name = "qwen"
    trust_step = "Start `qwen` in this folder, not below it, and trust the folder if it asks."
    mcp = McpFile(".qwen/settings.json", "mcpServers", variable=r"\$(\w+)")
    user_hooks = "settings.json"
    events = tuple(KINDS)
    reads_comments = True
    stamp = '{\n  "$version": 4\n}\n'

    def hook(self, event: str, call: Call, windows: bool) -> dict[str, Any]:
        shell, spell = ("powershell", powershell) if windows and call.first else ("bash", bash)
        command = spell(call)
        timeout = seconds_for(event)
        return {"type": "command", "command": command, "shell": shell, "timeout": timeout}

    def trust(self, root: Path, hooks: list[Placed]) -> Trust:
        home = self.home()
        user = home / "settings.json"
        if objection := all_hooks_disabled([root / HOSTS[self.name].shared, user]):
            return objection
        if at(read_settings(user), "security", "folderTrust", "enabled") is not True:
            return Trust("yes", "folder trust is not turned on")
        moved = os.environ.get("QWEN_CODE_TRUSTED_FOLDERS_PATH")
        path = Path(moved or home / "trustedFolders.json")
        return folder_trust(root, path, self.trust_step)


SETUP = QwenSetup()
