"""Gemini CLI's hook events, and our replies to them."""

from __future__ import annotations

import os

from passdown.hosts.events import (
    HookEvent,
    Reply,
    as_powershell,
    common_event,
    common_reply,
    may_write_plan,
    text_at,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from passdown.hosts.events import Payload

KINDS = {
    "SessionStart": "start",
    "BeforeAgent": "prompt",
    "BeforeTool": "before",
    "AfterTool": "after",
    "AfterAgent": "turn",
    "SessionEnd": "end",
}
READERS = frozenset(
    {"read_file", "read_many_files", "list_directory", "glob", "grep_search", "search_file_content"}
    | {"write_todos", "ask_user", "activate_skill", "get_internal_docs", "update_topic"}
    | {"enter_plan_mode", "exit_plan_mode", "codebase_investigator", "cli_help", "invoke_agent"}
    | {"list_background_processes", "read_background_output", "complete_task"}
    | {"list_mcp_resources", "read_mcp_resource", "tracker_get_task", "tracker_list_tasks"}
    | {"tracker_visualize", "tracker_create_task", "tracker_update_task", "tracker_add_dependency"}
)
_EFFECTS = {
    "write_file": "write",
    "replace": "write",
    "run_shell_command": "run",
    "web_fetch": "network",
    "google_web_search": "network",
}
_ATTACHED = "--- Content from referenced files ---"  # follows a prompt that has an @file
_SILENT = "[no response text]"
# As they stand in the transcript's JSON.
_COMPACTED = b'"text":"Got it. Thanks for the additional context!"'
_BRIEFED = b"<hook_context># passdown briefing\\n"


def _compacted_since_briefing(transcript: str) -> bool:
    """No event tells of a compaction, but it leaves a fixed reply in the transcript."""
    import mmap

    if not os.path.isfile(transcript):  # a pipe would never open
        return False
    try:
        with (
            open(transcript, "rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text,
        ):
            return text.rfind(_COMPACTED, text.rfind(_BRIEFED) + 1) >= 0
    except (OSError, ValueError):
        return False


def _allow_plans(event: HookEvent) -> None:
    """In plan mode a bare name means a plan, but a hook is not told the mode."""
    chats = os.path.dirname(event.transcript)
    if os.path.basename(chats) != "chats":
        return
    folder = os.path.join(os.path.dirname(chats), event.session, "plans")
    if may_write_plan(event.actions):
        from passdown.hosts.plans import excuse_plans

        event.actions = excuse_plans(event.actions, [folder])
    for action in event.actions:
        if action.kind == "write" and action.target.endswith(".md") and "/" not in action.target:
            event.hint = f" If this is your plan in plan mode, give its full path in {folder}."


def parse(name: str, payload: Payload) -> HookEvent:
    event = common_event(KINDS[name], payload, _EFFECTS, READERS)
    event.agent, event.notes_after = "gemini", True
    if os.name == "nt":
        event.actions = as_powershell(event.actions)
    if event.actions:
        _allow_plans(event)
    if name == "SessionStart" and event.source == "clear":
        # It drops our reply here. With no session opened now, the next prompt opens and briefs one.
        event.kind = "end"
    elif name == "BeforeAgent":  # our own briefing comes back in front of the person's words
        event.text = event.text.rpartition("</hook_context>")[2].partition(_ATTACHED)[0]
        event.source = "compact" if _compacted_since_briefing(event.transcript) else ""
    elif name == "AfterAgent":
        from passdown.hosts.gemini.transcript import closing_message

        said = text_at(payload, "prompt_response")
        event.text = "" if said == _SILENT else closing_message(said, event.transcript)
    elif name == "AfterTool":
        result = text_at(payload, "tool_response", "llmContent")
        _, failed, rest = result.rpartition("\nExit Code: ")
        code = rest.partition("\n")[0]
        event.failure = f"exit {code}" if failed and code != "0" else ""
    return event


def render(name: str, reply: Reply) -> Payload:
    output = common_reply(name, reply)
    return output | {"decision": "deny"} if reply.request else output
