"""Where each host looks for hooks and skills."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import NamedTuple

from passdown.store.layout import find_worktree
from passdown.system.git import Git


class Layout(NamedTuple):
    title: str
    personal: str
    shared: str  # the same file, where the host has no personal one
    skill: str
    trust_step: str

    @property
    def hook_files(self) -> list[str]:
        return list(dict.fromkeys((self.personal, self.shared)))


PLUGIN = ".opencode/plugins/passdown.js"
HOSTS = {
    "claude": Layout(
        "Claude Code",
        ".claude/settings.local.json",
        ".claude/settings.json",
        ".claude/skills/winddown/SKILL.md",
        "Start `claude` here, and trust the folder if it asks.",
    ),
    "codex": Layout(
        "Codex",
        ".codex/hooks.json",
        ".codex/hooks.json",
        ".agents/skills/winddown/SKILL.md",
        "Start `codex` here, trust the project, then trust passdown's hooks in /hooks. "
        "Until then Codex skips them silently.",
    ),
    "gemini": Layout(
        "Gemini CLI",
        ".gemini/settings.json",
        ".gemini/settings.json",
        ".gemini/commands/winddown.toml",
        "Start `gemini` in this folder, not below it, and trust the folder. "
        "--skip-trust drops the hooks silently.",
    ),
    "opencode": Layout(
        "OpenCode",
        PLUGIN,
        PLUGIN,
        ".opencode/commands/winddown.md",
        "Restart `opencode`. It loads the plugin without asking.",
    ),
}


def find_hosts(root: Path) -> list[str]:
    """The hosts that are on PATH, or have their folder in the project."""
    return [host for host in HOSTS if shutil.which(host) or (root / f".{host}").is_dir()]


def hooks_root(host: str, root: Path) -> Path:
    """In a linked worktree, Codex takes its hooks and their trust from the main checkout."""
    top = find_worktree(str(root))
    if host != "codex" or top is None or not Path(top, ".git").is_file():
        return root
    common = (root / (Git(root).ask("rev-parse", "--git-common-dir") or ".")).resolve()
    return common.parent / root.relative_to(top) if common.name == ".git" else root
