"""The events of VS Code's own agent, which reach other hosts' hooks.

They are read as its docs give them. The tools' names are those of its published source.
"""

from __future__ import annotations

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
    "Stop": "turn",
}
READERS = frozenset(
    {"read_file", "view_image", "list_dir", "file_search", "grep_search", "semantic_search"}
    | {"test_search", "search_workspace_symbols", "list_code_usages", "read_project_structure"}
    | {"get_errors", "get_changed_files", "get_vscode_api", "read_notebook_cell_output"}
    | {"get_terminal_output", "terminal_selection", "terminal_last_command", "get_task_output"}
    | {"manage_todo_list", "runSubagent"}
)
_EFFECTS = {
    **dict.fromkeys(("create_file", "insert_edit_into_file", "replace_string_in_file"), "write"),
    "edit_notebook_file": "write",
    "apply_patch": "patch",
    "run_in_terminal": "run",
    **dict.fromkeys(("fetch_webpage", "github_repo", "github_text_search"), "network"),
}
# The other tools that write, each with the key of its path or list of paths.
_PATHS_AT = {
    "editFiles": "files",
    "multi_replace_string_in_file": "replacements",
    "create_directory": "dirPath",
}


def _written(payload: Payload) -> list[str]:
    given = payload.get("tool_input")
    key = _PATHS_AT.get(text_at(payload, "tool_name"))
    if not key or not isinstance(given, dict):
        return []
    items = given[key] if isinstance(given.get(key), list) else [given.get(key)]
    paths = [text_at(item) or text_at(item, "filePath") for item in items]
    return list(filter(None, paths))


def parse(name: str, payload: Payload) -> HookEvent:
    session = text_at(payload, "session_id") or text_at(payload, "sessionId")
    event = common_event(KINDS[name], payload | {"session_id": session}, _EFFECTS, READERS)
    event.agent = "vscode"
    if paths := _written(payload):
        event.actions = [Action.write(path, event.cwd) for path in paths]
    return event


def render(name: str, reply: Reply) -> Payload:
    output = common_reply(name, Reply(context=reply.context, notice=reply.notice))
    if reply.request:
        block = {"decision": "block", "reason": reply.request}
        output["hookSpecificOutput"] = {"hookEventName": name, **block}
    return output
