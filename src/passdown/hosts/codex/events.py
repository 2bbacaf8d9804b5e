"""Codex's hook events, and our replies to them."""

from __future__ import annotations

from passdown.hosts.events import HookEvent, common_event, common_reply

TYPE_CHECKING = False
if TYPE_CHECKING:
    from passdown.hosts.events import Payload

KINDS = {
    "SessionStart": "start",
    "SubagentStart": "subagent",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before",
    "PostToolUse": "after",
    "Stop": "turn",
    "SessionEnd": "end",
}
_AGENT_TOOLS = ("spawn_agent", "wait_agent", "list_agents", "close_agent", "send_message")
READERS = frozenset(
    {"update_plan", "view_image", "read_file", "list_dir", "grep_files", "tool_search", "wait"}
    | {"request_user_input", "list_mcp_resources", "list_mcp_resource_templates"}
    | {"read_mcp_resource", *_AGENT_TOOLS, *(f"collaboration{tool}" for tool in _AGENT_TOOLS)}
)
_EFFECTS = {"Bash": "run", "apply_patch": "patch", "web_search": "network"}
render = common_reply


def parse(name: str, payload: Payload) -> HookEvent:
    event = common_event(KINDS[name], payload, _EFFECTS, READERS)
    event.agent = "codex"
    return event
