"""Cursor's events, which reach another host's hooks. They are read as its docs give them."""

from __future__ import annotations

import os

from passdown.hosts.events import HookEvent, Reply, common_event, text_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from passdown.hosts.events import Payload

# Its docs do not say whether a hook hears Cursor's name for an event, or the one in the settings.
KINDS = {
    **dict.fromkeys(("sessionStart", "SessionStart"), "start"),
    **dict.fromkeys(("beforeSubmitPrompt", "UserPromptSubmit"), "prompt"),
    **dict.fromkeys(("preToolUse", "PreToolUse"), "before"),
    **dict.fromkeys(("postToolUse", "PostToolUse"), "after"),
    **dict.fromkeys(("stop", "Stop"), "turn"),
    **dict.fromkeys(("sessionEnd", "SessionEnd"), "end"),
}
READERS = frozenset({"Read", "Grep", "Glob", "Task"})
_EFFECTS = {
    "Write": "write",
    "Delete": "write",
    "Shell": "run",
    "WebFetch": "network",
    "WebSearch": "network",
}


def parse(name: str, payload: Payload) -> HookEvent:
    roots = payload.get("workspace_roots")
    home = text_at(roots[0]) if isinstance(roots, list) and roots else ""
    folder = text_at(payload, "tool_input", "working_directory")
    respelt = {
        "session_id": text_at(payload, "conversation_id") or text_at(payload, "session_id"),
        "cwd": os.path.join(text_at(payload, "cwd") or home, folder),
    }
    event = common_event(KINDS[name], payload | respelt, _EFFECTS, READERS)
    event.agent = f"cursor {text_at(payload, 'cursor_version')}".strip()
    event.home = home
    event.notes_after = True
    if text_at(payload, "status") in ("aborted", "error"):
        event.cut_off = True
        event.can_ask = False
    return event


def render(name: str, reply: Reply) -> Payload:
    if reply.refusal:
        return {"permission": "deny", "user_message": reply.refusal, "agent_message": reply.refusal}
    if reply.request:
        return {"followup_message": reply.request}
    if reply.context and KINDS.get(name) in ("start", "after"):  # no other event takes any
        return {"additional_context": reply.context}
    return {}
