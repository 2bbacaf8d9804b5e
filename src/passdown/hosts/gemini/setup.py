"""Gemini CLI's hooks and command file, and whether it will run the hooks."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from passdown.hosts.gemini.events import KINDS
from passdown.hosts.hook_commands import Call, bash, powershell
from passdown.hosts.settings_files import read_settings
from passdown.hosts.setup import Bundle, McpFile, Placed, Setup, Trust, seconds_for
from passdown.hosts.table import HOSTS
from passdown.hosts.trusted_folders import folder_trust
from passdown.hosts.values import table_at


class GeminiSetup(Setup):
    name = "gemini"
    trust_step = (
        "Start `gemini` in this folder, not below it, and trust the folder. "
        "--skip-trust drops the hooks silently."
    )
    mcp = McpFile(".gemini/settings.json", "mcpServers", variable=r"\$(\w+)")
    user_hooks = "settings.json"
    user_skill = "commands/winddown.toml"
    bundle = Bundle(
        "gemini",
        "gemini-extension.json",
        "hooks/hooks.json",
        "${extensionPath}",
        "gemini extensions uninstall passdown",
    )
    events = tuple(KINDS)
    reads_comments = True
    skill_comment = "# {}"

    def home(self) -> Path:
        return super().home() / ".gemini"

    def bundle_folders(self) -> list[Path]:
        return [self.home() / "extensions" / "passdown"]

    def hook(self, event: str, call: Call, windows: bool) -> dict[str, Any]:
        spell = powershell if windows and call.first else bash
        command = spell(call)
        return {"type": "command", "command": command, "timeout": seconds_for(event) * 1000}

    def skill(self, description: str, body: str) -> str:
        import tomlkit

        prompt = tomlkit.string(body, multiline=True)
        return tomlkit.dumps({"description": description, "prompt": prompt})

    def trust(self, root: Path, hooks: list[Placed]) -> Trust:
        home = self.home()
        user = read_settings(home / "settings.json")
        project = read_settings(root / HOSTS[self.name].shared)
        switches = table_at(user, "hooksConfig") | table_at(project, "hooksConfig")
        if switches.get("enabled") is False:
            return Trust(
                "no", "settings.json sets hooksConfig.enabled to false", "Remove that setting."
            )
        disabled = switches.get("disabled")
        if isinstance(disabled, list) and any(p.hook["command"] in disabled for p in hooks):
            return Trust("no", "a hook is listed in hooksConfig.disabled", "Take it off that list.")
        if os.environ.get("GEMINI_CLI_TRUST_WORKSPACE") == "true":
            return Trust("yes", "GEMINI_CLI_TRUST_WORKSPACE is set")
        if table_at(user, "security", "folderTrust").get("enabled") is False:
            return Trust("unknown", "folder trust is turned off")
        moved = os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH")
        path = Path(moved or home / "trustedFolders.json")
        return folder_trust(root, path, self.trust_step)


SETUP = GeminiSetup()
