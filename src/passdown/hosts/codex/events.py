"""Codex's hook events, and our replies to them."""

from __future__ import annotations

import os

from passdown.hosts.events import HookEvent, as_powershell, common_event, common_reply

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
_AGENT_TOOLS = (
    *("spawn_agent", "wait_agent", "list_agents", "close_agent", "send_message"),
    *("followup_task", "interrupt_agent"),
)
READERS = frozenset(
    {"update_plan", "view_image", "read_file", "list_dir", "grep_files", "tool_search", "wait"}
    | {"request_user_input", "list_mcp_resources", "list_mcp_resource_templates"}
    | {"request_user_input_async", "send_message_to_user_async", "list_agent_models"}
    | {"clockcurr_time", "clocksleep"}  # a hook is told the namespace and the name as one word
    | {"read_mcp_resource", *_AGENT_TOOLS, *(f"collaboration{tool}" for tool in _AGENT_TOOLS)}
)
_EFFECTS = {"Bash": "run", "apply_patch": "patch", "web_search": "network"}
render = common_reply


def parse(name: str, payload: Payload) -> HookEvent:
    event = common_event(KINDS[name], payload, _EFFECTS, READERS)
    event.agent = "codex"
    if os.name == "nt":
        event.actions = as_powershell(event.actions)
    return event
