"""pi's extension, prompt template and MCP entry, and whether it will load them."""

from __future__ import annotations

from pathlib import Path

from passdown.hosts.settings_files import read_settings
from passdown.hosts.setup import McpFile, Placed, Setup, Trust


class PiSetup(Setup):
    name = "pi"
    trust_step = (
        "Start `pi` in this folder, not below it, and trust the folder. "
        "Until then, `pi -p` skips the extension silently."
    )
    # By default, a server's tools are hidden from the model and left to scripts.
    mcp = McpFile(".pi/mcp.json", "mcpServers", extras=(("exposure", "direct"),))
    user_hooks = "extensions/passdown.js"
    user_skill = "prompts/winddown.md"
    plugin = "extension.js"
    skill_has_name = False

    def is_on_path(self) -> bool:
        """Other programs are called `pi` too, so this one must have left its folder."""
        return super().is_on_path() and self.home().is_dir()

    def trust(self, root: Path, hooks: list[Placed]) -> Trust:
        path = self.home() / "trust.json"
        decisions = read_settings(path)
        for folder in (root, *root.parents):  # the nearest decision wins
            if decisions.get(str(folder)) is True:
                return Trust("yes", f"{folder} is a trusted folder")
            if decisions.get(str(folder)) is False:
                return Trust("no", f"{path} distrusts {folder}", "Run /trust in `pi`.")
        if read_settings(path.with_name("settings.json")).get("defaultProjectTrust") == "always":
            return Trust("yes", "defaultProjectTrust is always")
        return Trust("no", f"{path} does not trust this folder", self.trust_step)

    def trust_everywhere(self, root: Path, level: str, hooks: list[Placed]) -> Trust:
        return Trust("yes", "your own extensions need no trusted folder")


SETUP = PiSetup()
