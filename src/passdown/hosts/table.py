"""Every host, with what passdown must know of it even when another is running.

The pre-tool hook loads this, so it imports nothing that Python has not already loaded.
"""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Where a copy of our hooks is installed. The last two fire in every project.
PROJECT_LEVEL, USER_LEVEL, PLUGIN_LEVEL = LEVELS = ("project", "user", "plugin")


class Host:
    def __init__(
        self,
        name: str,
        *,
        title: str,
        hooks: str,
        personal_hooks: str = "",
        skill: str,
        switches: tuple[str, ...] = (),
        variables: tuple[str, ...],
        tool_prefix: str,
        state: dict[str, tuple[str, ...]],
        has_transcript: bool = True,
        runs_hooks_of: str = "",
    ) -> None:
        self.name = name  # also that of its program and of its folder here
        self.title = title
        self.shared = hooks  # the project's file that holds our hooks
        self.personal = personal_hooks or hooks
        self.hook_files = (personal_hooks, hooks) if personal_hooks else (hooks,)
        self.skill = skill
        self.switches = switches  # other files, in a project or a home, that can turn hooks off
        self.variables = variables  # it sets one of these for the commands that it runs
        self.tool_prefix = tool_prefix  # in its names for our MCP tools
        # By the variable that moves it: a folder in the home, then its files that hold the log-in.
        self.state = state
        self.has_transcript = has_transcript
        self.runs_hooks_of = runs_hooks_of  # another host, whose project hooks it loads as well

    def load(self, part: str) -> Any:
        """A module of the host's folder."""
        return __import__(f"passdown.hosts.{self.name}.{part}", fromlist=["__name__"])


_ROWS = (
    Host(
        "claude",
        title="Claude Code",
        hooks=".claude/settings.json",
        personal_hooks=".claude/settings.local.json",
        skill=".claude/skills/winddown/SKILL.md",
        variables=("CLAUDECODE",),
        tool_prefix="mcp__passdown__",
        state={"CLAUDE_CONFIG_DIR": (".claude", ".credentials.json", "settings.json")},
    ),
    Host(
        "codex",
        title="Codex",
        hooks=".codex/hooks.json",
        skill=".agents/skills/winddown/SKILL.md",
        switches=(".codex/config.toml",),
        variables=("CODEX_THREAD_ID", "CODEX_SANDBOX"),
        tool_prefix="mcp__passdown__",
        state={"CODEX_HOME": (".codex", "auth.json", "config.toml")},
    ),
    Host(
        "gemini",
        title="Gemini CLI",
        hooks=".gemini/settings.json",
        skill=".gemini/commands/winddown.toml",
        variables=("GEMINI_CLI",),
        tool_prefix="mcp_passdown_",
        state={
            "GEMINI_CLI_HOME": (
                "",
                ".gemini/settings.json",
                ".gemini/oauth_creds.json",
                ".gemini/.env",
            )
        },
    ),
    Host(
        "opencode",
        title="OpenCode",
        hooks=".opencode/plugins/passdown.js",
        skill=".opencode/commands/winddown.md",
        switches=(".config/opencode/plugins/passdown.js",),
        variables=("OPENCODE",),
        tool_prefix="passdown_",
        state={
            "XDG_DATA_HOME": (".local/share", "opencode/auth.json"),
            "XDG_CONFIG_HOME": (".config", "opencode/opencode.json", "opencode/opencode.jsonc"),
        },
        has_transcript=False,
    ),
    Host(
        "copilot",
        runs_hooks_of="claude",
        title="Copilot CLI",
        hooks=".github/hooks/passdown.json",
        skill=".github/skills/winddown/SKILL.md",
        switches=(
            ".github/copilot/settings.local.json",
            ".github/copilot/settings.json",
            ".copilot/settings.json",
            ".copilot/config.json",
            ".copilot/hooks/passdown.json",
        ),
        variables=("COPILOT_CLI",),
        tool_prefix="passdown-",
        state={"COPILOT_HOME": (".copilot", "config.json", "settings.json")},
    ),
    Host(
        "pi",
        title="pi",
        hooks=".pi/extensions/passdown.js",
        skill=".pi/prompts/winddown.md",
        switches=(".pi/settings.json", ".pi/agent/trust.json", ".pi/agent/extensions/passdown.js"),
        variables=("PI_CODING_AGENT",),
        tool_prefix="mcp__passdown__",
        state={"PI_CODING_AGENT_DIR": (".pi/agent", "auth.json", "models.json", "settings.json")},
    ),
    Host(
        "qwen",
        title="Qwen Code",
        hooks=".qwen/settings.json",
        skill=".qwen/skills/winddown/SKILL.md",
        variables=("QWEN_CODE",),
        tool_prefix="mcp__passdown__",
        state={"QWEN_HOME": (".qwen", "settings.json", "oauth_creds.json", ".env")},
    ),
)

HOSTS = {host.name: host for host in _ROWS}
# What `init` writes for the hosts. Installing or removing hooks is no change to the work.
HOST_FILES = [name for host in _ROWS for name in (*host.hook_files, host.skill)]
# Whoever writes one of these can turn the guard off.
HOOK_FILES = [name for host in _ROWS for name in (*host.hook_files, *host.switches)]
AGENT_VARIABLES = [name for host in _ROWS for name in host.variables]

# These run hosts' hooks too. Each has a module here for its events, and nothing else.
_EDITORS = {"cursor": "Cursor", "vscode": "VS Code"}
TITLES = {host.name: host.title for host in _ROWS} | _EDITORS
SENDER_KEYS = ("cursor_version", "timestamp", "sessionId")  # what `sender_of` looks for


def sender_of(host: str, payload: object) -> str:
    """The program that sent an event to this host's hooks.

    The environment alone cannot say, since an agent inherits that of the agent that started it.
    """
    if host not in ("claude", "copilot") or not isinstance(payload, dict):
        return host
    if "cursor_version" in payload:
        return "cursor"
    if "timestamp" not in payload:  # Claude Code sends none
        return host
    if "COPILOT_CLI" in os.environ or "COPILOT_PROJECT_DIR" in os.environ:
        return "copilot"
    if host == "claude" and "CLAUDECODE" in os.environ:
        return host
    if "sessionId" in payload or any(name.startswith("VSCODE_") for name in os.environ):
        return "vscode"
    return host


def usual_folder(variable: str) -> str:
    """From the home, the folder of a host's state that this variable moves."""
    return next(host.state[variable][0] for host in _ROWS if variable in host.state)


def state_folder(variable: str) -> str:
    """The folder that this variable names, or else the usual one."""
    return os.environ.get(variable) or os.path.join(os.path.expanduser("~"), usual_folder(variable))


def events_of(sender: str) -> Any:
    if sender in _EDITORS:
        return __import__(f"passdown.hosts.{sender}", fromlist=["__name__"])
    return HOSTS[sender].load("events")
