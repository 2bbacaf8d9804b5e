"""Qwen Code's hook events, and our replies to them."""

from __future__ import annotations

import os

from passdown.contract.action import Action
from passdown.hosts.events import HookEvent, Reply, common_event, common_reply, text_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from passdown.hosts.events import Payload

KINDS = {
    "SessionStart": "start",
    "SubagentStart": "subagent",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before",
    "PostToolUse": "after",
    "PostToolUseFailure": "after",
    "Stop": "turn",
    "SessionEnd": "end",
}
# Starting a subagent changes nothing: each of its own calls comes to the guard.
READERS = frozenset(
    {"read_file", "list_directory", "glob", "grep_search", "lsp", "read_mcp_resource"}
    | {"zoom_image", "display_image", "tool_search", "skill", "ask_user_question"}
    | {"agent", "list_agents", "send_message", "report_findings", "structured_output"}
    | {"todo_write", "task_create", "task_update", "task_list", "task_stop", "cron_list"}
    | {"enter_plan_mode", "exit_plan_mode", "get_goal", "update_goal", "propose_goal"}
    | {"record_artifact", "record_source"}
)
_EFFECTS = {
    **dict.fromkeys(("write_file", "edit", "notebook_edit"), "write"),
    **dict.fromkeys(("run_shell_command", "monitor"), "run"),
    **dict.fromkeys(("web_fetch", "web_search"), "network"),
}


def _failure(error: str) -> str:
    _, found, rest = error.rpartition("\nExit Code: ")
    code = rest.partition("\n")[0]
    return f"exit {code}" if found and code.isdecimal() else "failed"


def parse(name: str, payload: Payload) -> HookEvent:
    kind = KINDS[name]
    words = text_at(payload, "submitted_prompt")
    if kind == "prompt" and not words:
        # Tool results and hooks' requests come as prompts too. Only a person's has that key.
        return HookEvent("after", text_at(payload, "session_id"), text_at(payload, "cwd"))
    event = common_event(kind, payload, _EFFECTS, READERS)
    event.agent, event.notes_after = "qwen", True
    if kind == "prompt":
        event.text = words
    elif name == "PostToolUseFailure":
        event.failure = _failure(text_at(payload, "error"))
    folder = text_at(payload, "tool_input", "directory")
    if folder and _EFFECTS.get(text_at(payload, "tool_name")) == "run":
        command = text_at(payload, "tool_input", "command")
        event.actions = [Action.run(command, os.path.join(event.cwd, folder))]
    return event


def render(name: str, reply: Reply) -> Payload:
    return common_reply(name, reply)
