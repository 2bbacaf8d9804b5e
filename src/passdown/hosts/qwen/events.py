"""Qwen Code's hook events, and our replies to them."""

from __future__ import annotations

import os

from passdown.hosts.events import (
    HookEvent,
    Reply,
    as_powershell,
    common_event,
    common_reply,
    text_at,
    tool_actions,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from passdown.contract.action import Action
    from passdown.hosts.events import Payload

KINDS = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before",
    "PostToolUse": "after",
    "PostToolUseFailure": "after",
    "Stop": "turn",
    "SessionEnd": "end",
}
# Starting a subagent changes nothing: each of its own calls comes to the guard. So does the call
# that `tool_call` stands for, under its own name.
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
_ESCAPED = " \t()[]{};|*?$`'\"#&<>!~,"


def _exit_of(error: str) -> str:
    """As "exit 2", from a command's result. Blank if it gives no code."""
    _, found, rest = error.rpartition("\nExit Code: ")
    code = rest.partition("\n")[0]
    return f"exit {code}" if found and code.isdecimal() and code != "0" else ""


def _path_meant(path: str) -> str:
    """Its file tools tidy a path before they use it, so the guard must judge the tidy one."""
    path = path.strip()
    if "\\" in path and os.name != "nt":
        for character in _ESCAPED:
            path = path.replace(f"\\{character}", character)
    return path


def _actions(payload: Payload, cwd: str) -> list[Action]:
    tool, given = text_at(payload, "tool_name"), payload.get("tool_input")
    path = text_at(given, "notebook_path" if tool == "notebook_edit" else "file_path")
    meant = {
        "path": _path_meant(path or text_at(given, "path")),
        "workdir": text_at(given, "directory"),
        "command": text_at(given, "command"),
        "url": text_at(given, "url"),
    }
    actions = tool_actions(tool, meant, cwd, _EFFECTS, READERS)
    return as_powershell(actions) if os.name == "nt" else actions


def _awaits_subagent(payload: Payload) -> bool:
    """Its background tasks are all subagents, and it lists the finished ones too."""
    tasks = payload.get("background_tasks")
    return isinstance(tasks, list) and any(text_at(t, "status") == "running" for t in tasks)


def parse(name: str, payload: Payload) -> HookEvent:
    kind = KINDS[name]
    words = text_at(payload, "submitted_prompt")
    if kind == "prompt" and not words:
        # Tool results and hooks' requests come as prompts too. Only a person's has that key.
        return HookEvent("after", text_at(payload, "session_id"), text_at(payload, "cwd"))
    event = common_event(kind, payload, _EFFECTS, READERS)
    event.agent = "qwen"
    event.notes_after = event.resumes_unbriefed = True
    if kind == "prompt":
        event.text = words
    elif kind in ("before", "after"):
        event.actions = _actions(payload, event.cwd)
    elif kind == "turn":
        event.background = []
        event.can_ask = event.can_ask and not _awaits_subagent(payload)
    if name == "PostToolUseFailure":
        event.failure = _exit_of(text_at(payload, "error")) or "failed"
    return event


def render(name: str, reply: Reply) -> Payload:
    return common_reply(name, reply)
