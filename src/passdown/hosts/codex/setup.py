"""Codex's hooks, and whether it will run them. It trusts a hash of each definition."""

from __future__ import annotations

import hashlib
import json
import os
import re
from pathlib import Path
from typing import Any

from passdown.hosts.hook_commands import Call, any_shell, powershell
from passdown.hosts.settings_files import read_settings
from passdown.hosts.setup import Bundle, McpFile, Placed, Setup, Trust, seconds_for
from passdown.hosts.table import HOSTS, USER_LEVEL
from passdown.hosts.values import table_at

_TURNED_OFF = Trust("no", "config.toml sets features.hooks = false", "Remove that setting.")


class CodexSetup(Setup):
    name = "codex"
    trust_step = (
        "Start `codex` here, trust the project, then trust passdown's hooks in /hooks. "
        "Until then Codex skips them silently."
    )
    mcp = McpFile(".codex/config.toml", "mcp_servers")
    user_hooks = "hooks.json"
    user_step = "Start `codex`, and trust passdown's hooks in /hooks. Until then it skips them."
    bundle = Bundle(
        "passdown",
        ".codex-plugin/plugin.json",
        "hooks/codex.json",
        "${PLUGIN_ROOT}",
        "codex plugin remove passdown@passdown",
    )
    events = (
        "SessionStart",
        "UserPromptSubmit",
        "PreToolUse",
        "PostToolUse",
        "SubagentStart",
        "Stop",
        "SessionEnd",
    )
    uses_main_checkout = True
    reaches_worktrees = True

    def shell(self) -> list[str]:
        return [os.environ.get("SHELL") or "/bin/sh", "-c"]

    def hook(self, event: str, call: Call, windows: bool) -> dict[str, Any]:
        hook: dict[str, Any] = {"type": "command", "command": any_shell(call)}
        if windows or not call.first:  # a shared file must serve every system
            hook["commandWindows"] = powershell(call)
        hook["timeout"] = seconds_for(event)
        if call.gate:
            hook["onFailure"] = "block"  # on Stop this would make it loop
        return hook

    def trust(self, root: Path, hooks: list[Placed]) -> Trust:
        path = self.home() / "config.toml"
        config = read_settings(path)
        for settings in (read_settings(root / ".codex" / "config.toml"), config):
            if table_at(settings, "features").get("hooks") is False:
                return _TURNED_OFF
        levels = {
            Path(os.path.realpath(folder)): table_at(entry).get("trust_level")
            for folder, entry in table_at(config, "projects").items()
        }
        if levels.get(root) == "untrusted" or "trusted" not in levels.values():
            return Trust("no", f"{path} does not trust this project", self.trust_step)
        if objection := self._unapproved(root / HOSTS[self.name].shared, config, hooks):
            return objection
        if levels.get(root) != "trusted":
            return Trust(
                "unknown",
                "the hooks are approved, but this folder itself is not listed",
                self.trust_step,
            )
        return Trust("yes", "the project and every hook are approved")

    def bundle_folders(self) -> list[Path]:
        plugins = table_at(read_settings(self.home() / "config.toml"), "plugins")
        folders = []
        for name in plugins:
            if name.startswith("passdown@") and table_at(plugins, name).get("enabled"):
                cache = self.home() / "plugins/cache" / name.partition("@")[2] / "passdown"
                folders += sorted(cache.glob("*"))[-1:]
        return folders

    def trust_everywhere(self, root: Path, level: str, hooks: list[Placed]) -> Trust:
        config = read_settings(self.home() / "config.toml")
        if table_at(config, "features").get("hooks") is False:
            return _TURNED_OFF
        if level != USER_LEVEL:
            return Trust("unknown", "a plugin's hooks must be approved", "Look at /hooks in Codex.")
        objection = self._unapproved(self.home() / self.user_hooks, config, hooks)
        return objection or Trust("yes", "every hook is approved")

    def _unapproved(self, file: Path, config: object, hooks: list[Placed]) -> Trust | None:
        changed = []
        for placed in hooks:
            event = event_key(placed.event)
            key = f"{file}:{event}:{placed.group}:{placed.position}"
            state = table_at(config, "hooks", "state", key)
            if state.get("enabled") is False:
                why = f"the {placed.event} hook is turned off"
                return Trust("no", why, "Turn it on in /hooks.")
            if "trusted_hash" not in state:
                why = f"the {placed.event} hook has not been approved"
                return Trust("no", why, self.trust_step)
            if state["trusted_hash"] != trusted_hash(event, placed.hook):
                changed.append(placed.event)
        if not changed:
            return None
        why = f"{', '.join(changed)} changed since approval, or this Codex hashes hooks differently"
        return Trust("unknown", why, "Look at /hooks in Codex.")


def event_key(event: str) -> str:
    """Its approvals spell PreToolUse as pre_tool_use."""
    return re.sub(r"(?<!^)(?=[A-Z])", "_", event).lower()


def trusted_hash(event: str, hook: dict[str, Any]) -> str:
    """Codex does not document this. It is what version 0.177 reports for our hooks."""
    handler = {"async": False, **hook}
    on_windows = handler.pop("commandWindows", None)
    if on_windows and os.name == "nt":
        handler["command"] = on_windows
    identity = {"event_name": event, "hooks": [handler]}
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return "sha256:" + hashlib.sha256(text.encode(errors="replace")).hexdigest()


SETUP = CodexSetup()
