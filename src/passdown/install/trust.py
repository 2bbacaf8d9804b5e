"""Whether a host will run our hooks, as far as its own files say. They are only ever read."""

from __future__ import annotations

import hashlib
import json
import os
import re
from pathlib import Path
from typing import Any, Literal, NamedTuple

from passdown.base.errors import PassdownError
from passdown.install.hookfile import Placed
from passdown.install.jsonc import without_comments
from passdown.install.layout import HOSTS
from passdown.system.files import MEGABYTE, parse_json, parse_toml, read_text


class Trust(NamedTuple):
    state: Literal["yes", "no", "unknown"]
    why: str = ""
    fix: str = ""


def trust_of(host: str, root: Path, hooks: list[Placed]) -> Trust:
    try:
        if host == "claude":
            return _claude(root)
        if host == "codex":
            return _codex(root, hooks)
        if host == "gemini":
            return _gemini(root, hooks)
    except PassdownError as error:
        return Trust("unknown", error.message, error.fix)
    return Trust("yes", "plugins need no approval")


def _load(path: Path) -> dict[str, Any]:
    text = read_text(path, 50 * MEGABYTE).text if path.is_file() else ""
    if path.suffix == ".toml":
        return parse_toml(text, str(path))
    return _table(parse_json(without_comments(text), str(path))) if text.strip() else {}


def _table(value: object, *keys: str) -> dict[str, Any]:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def _claude(root: Path) -> Trust:
    home = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    for path in (*(root / name for name in HOSTS["claude"].hook_files), home / "settings.json"):
        disabled = _load(path).get("disableAllHooks")
        if disabled is True:
            return Trust("no", f"{path} sets disableAllHooks", "Remove that setting.")
        if disabled is False:
            break  # the nearest setting wins
    return Trust("yes", "disableAllHooks is not set")


def _codex(root: Path, hooks: list[Placed]) -> Trust:
    path = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex") / "config.toml"
    config, step = _load(path), HOSTS["codex"].trust_step
    for settings in (_load(root / ".codex" / "config.toml"), config):
        if _table(settings, "features").get("hooks") is False:
            return Trust("no", "config.toml sets features.hooks = false", "Remove that setting.")
    levels = {
        Path(os.path.realpath(folder)): _table(entry).get("trust_level")
        for folder, entry in _table(config, "projects").items()
    }
    if levels.get(root) == "untrusted" or "trusted" not in levels.values():
        return Trust("no", f"{path} does not trust this project", step)
    changed = []
    for placed in hooks:
        event = re.sub(r"(?<!^)(?=[A-Z])", "_", placed.event).lower()
        key = f"{root / '.codex' / 'hooks.json'}:{event}:{placed.group}:{placed.position}"
        state = _table(config, "hooks", "state", key)
        if state.get("enabled") is False:
            return Trust("no", f"the {placed.event} hook is turned off", "Turn it on in /hooks.")
        if "trusted_hash" not in state:
            return Trust("no", f"the {placed.event} hook has not been approved", step)
        if state["trusted_hash"] != codex_hash(event, placed.hook):
            changed.append(placed.event)
    if changed:
        why = f"{', '.join(changed)} changed since approval, or this Codex hashes hooks differently"
        return Trust("unknown", why, "Look at /hooks in Codex.")
    if levels.get(root) != "trusted":
        return Trust(
            "unknown", "the hooks are approved, but this folder itself is not listed", step
        )
    return Trust("yes", "the project and every hook are approved")


def codex_hash(event: str, hook: dict[str, Any]) -> str:
    """Codex does not document this. It is what version 0.177 reports for our hooks."""
    handler = {"async": False, **hook}
    on_windows = handler.pop("commandWindows", None)
    if on_windows and os.name == "nt":
        handler["command"] = on_windows
    identity = {"event_name": event, "hooks": [handler]}
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return "sha256:" + hashlib.sha256(text.encode(errors="replace")).hexdigest()


def _gemini(root: Path, hooks: list[Placed]) -> Trust:
    home = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()) / ".gemini"
    user, step = _load(home / "settings.json"), HOSTS["gemini"].trust_step
    project = _load(root / HOSTS["gemini"].shared)
    switches = _table(user, "hooksConfig") | _table(project, "hooksConfig")
    if switches.get("enabled") is False:
        return Trust(
            "no", "settings.json sets hooksConfig.enabled to false", "Remove that setting."
        )
    disabled = switches.get("disabled")
    if isinstance(disabled, list) and any(p.hook["command"] in disabled for p in hooks):
        return Trust("no", "a hook is listed in hooksConfig.disabled", "Take it off that list.")
    if os.environ.get("GEMINI_CLI_TRUST_WORKSPACE") == "true":
        return Trust("yes", "GEMINI_CLI_TRUST_WORKSPACE is set")
    if _table(user, "security", "folderTrust").get("enabled") is False:
        return Trust("unknown", "folder trust is turned off")
    path = Path(os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or home / "trustedFolders.json")
    rules = _load(path)
    for rule in sorted(rules, key=len, reverse=True):  # Gemini takes the longest that applies
        folder = os.path.dirname(rule) if rules[rule] == "TRUST_PARENT" else rule
        if root.is_relative_to(os.path.realpath(folder)):
            if rules[rule] in ("TRUST_FOLDER", "TRUST_PARENT"):
                return Trust("yes", f"{folder} is a trusted folder")
            break
    return Trust("no", f"{path} does not trust this folder", step)
