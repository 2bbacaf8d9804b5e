"""pi's events as `extension.js` reports them, and our replies to it."""

from __future__ import annotations

import os

from passdown.hosts.events import HookEvent, Reply, as_powershell, text_at, tool_actions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from passdown.hosts.events import Payload

KINDS = {
    "session_start": "start",
    "input": "prompt",
    "before_agent_start": "brief",
    "tool_call": "before",
    "tool_result": "after",
    "agent_before_settle": "turn",
    "agent_settled": "turn",
    "session_shutdown": "end",
}
# A codemode script changes nothing itself: each of its own calls comes to the guard.
READERS = frozenset(
    {"read", "grep", "find", "ls", "codemode", "tool_search"}
    | {"list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"}
)
_EFFECTS = {"write": "write", "edit": "write", "bash": "run", "powershell": "run"}
_ODD_SPACES = dict.fromkeys([0xA0, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000], " ")


def _path_meant(path: str) -> str:
    """Its file tools tidy a path before they use it, so the guard must judge the tidy one."""
    path = path.translate(_ODD_SPACES).removeprefix("@")
    if path.startswith("file://"):
        from urllib.parse import urlsplit
        from urllib.request import url2pathname

        return url2pathname(urlsplit(path).path)
    return os.path.expanduser(path) if path.startswith(("~/", f"~{os.sep}")) else path


def _failure(result: Payload) -> str:
    if not result.get("isError"):
        return ""
    details = result.get("structuredContent")
    code = details.get("exit_code") if isinstance(details, dict) else None
    return f"exit {code}" if code else "failed"


def _persons_words(prompt: str) -> str:
    """Without the files that `pi @FILE` puts in front."""
    while prompt.startswith('<file name="') and "</file>\n" in prompt:
        prompt = prompt.partition("</file>\n")[2]
    return prompt


def parse(name: str, payload: Payload) -> HookEvent:
    said, context = payload["event"], payload["ctx"]
    event = HookEvent(KINDS[name], text_at(context, "sessionId"), text_at(context, "cwd"))
    event.agent = "pi"
    event.transcript = text_at(context, "sessionFile")
    event.headless = context.get("hasUI") is False
    event.asks_for_briefing = event.notes_after = True
    if event.kind == "start":
        event.source = "resume" if said.get("resumed") else "startup"
    elif event.kind == "prompt":
        event.text = _persons_words(text_at(said, "text"))
    elif event.kind in ("before", "after"):
        given = {
            "path": _path_meant(text_at(said, "input", "path")),
            "command": text_at(said, "input", "command"),
        }
        tool = text_at(said, "toolName")
        event.actions = tool_actions(tool, given, event.cwd, _EFFECTS, READERS)
        if tool == "powershell":
            event.actions = as_powershell(event.actions)
        event.call = text_at(said, "toolCallId")
        event.failure = _failure(said)
    elif event.kind == "turn":
        from passdown.hosts.transcript import joined_text

        event.text = joined_text(said.get("content"))
        event.can_ask = text_at(said, "outcome") == "completed"
        event.cut_off = not event.can_ask
    return event


def render(name: str, reply: Reply) -> Payload:
    parts = {"context": reply.context, "request": reply.request, "notice": reply.notice}
    return {key: text for key, text in parts.items() if text}
