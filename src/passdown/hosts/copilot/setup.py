"""Copilot CLI's hooks, and whether it will run them."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from passdown.hosts.copilot.events import KINDS
from passdown.hosts.events import text_at
from passdown.hosts.hook_commands import Call, bash, powershell
from passdown.hosts.settings_files import read_settings
from passdown.hosts.setup import Bundle, McpFile, Placed, Setup, Trust, seconds_for
from passdown.hosts.table import HOSTS
from passdown.hosts.values import list_at, table_at


class CopilotSetup(Setup):
    name = "copilot"
    trust_step = (
        "Start `copilot` here, and trust the folder for future sessions. "
        "Until then `copilot -p` skips the hooks silently."
    )
    mcp = McpFile(".mcp.json", "mcpServers")  # which, where it exists, hides .github/mcp.json
    user_hooks = "hooks/passdown.json"
    bundle = Bundle(
        "passdown",
        ".plugin/plugin.json",
        "hooks/copilot.json",
        "${PLUGIN_ROOT}",
        "copilot plugin uninstall passdown@passdown",
    )
    events = tuple(KINDS)

    def hook(self, event: str, call: Call, windows: bool) -> dict[str, Any]:
        hook: dict[str, Any] = {"type": "command", "command": bash(call)}
        if windows or not call.first:  # a shared file must serve every system
            hook["powershell"] = powershell(call)
        hook["timeout"] = seconds_for(event)
        return hook

    def bundle_folders(self) -> list[Path]:
        """From a marketplace that is a local folder, it runs the plugin in place."""
        settings = read_settings(self.home() / "settings.json")
        if not table_at(settings, "enabledPlugins").get("passdown@passdown"):
            return []
        if local := text_at(settings, "extraKnownMarketplaces", "passdown", "source", "path"):
            return [Path(local, "plugins", "passdown")]
        return [self.home() / "installed-plugins" / "passdown" / "passdown"]

    def trust_everywhere(self, root: Path, level: str, hooks: list[Placed]) -> Trust:
        trust = self.trust(root, hooks)
        if trust.fix == self.trust_step:
            return Trust("yes", "they need no trusted folder")
        return trust

    def trust(self, root: Path, hooks: list[Placed]) -> Trust:
        project = [root / name for name in HOSTS[self.name].switches if name.startswith(".github")]
        for path in (*project, self.home() / "settings.json"):
            if read_settings(path).get("disableAllHooks") is True:
                return Trust("no", f"{path} sets disableAllHooks", "Remove that setting.")
        if os.environ.get("COPILOT_ALLOW_ALL") == "true":
            return Trust("yes", "COPILOT_ALLOW_ALL trusts every folder")
        config = self.home() / "config.json"
        folders = [text_at(item) for item in list_at(read_settings(config), "trustedFolders")]
        for folder in filter(os.path.isdir, folders):
            if root.is_relative_to(os.path.realpath(folder)):
                return Trust("yes", "the folder is trusted")
        return Trust("no", f"{config} does not trust this folder", self.trust_step)


SETUP = CopilotSetup()
