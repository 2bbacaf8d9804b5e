"""OpenCode's events as `plugin.js` reports them, and our replies to it."""

from __future__ import annotations

import os

from passdown.contract.action import Action
from passdown.hosts.events import HookEvent, Reply, may_write_plan, text_at, tool_actions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from passdown.hosts.events import Payload

KINDS = {
    **dict.fromkeys(("system.transform", "context"), "brief"),
    **dict.fromkeys(("chat.message", "prompt"), "prompt"),
    **dict.fromkeys(("tool.execute.before", "execute.before"), "before"),
    **dict.fromkeys(("tool.execute.after", "execute.after"), "after"),
    **dict.fromkeys(("text.complete", "experimental.idle", "event:session.idle"), "turn"),
    "dispose": "end",
}
READERS = frozenset(
    {"read", "glob", "grep", "list", "lsp", "todoread", "todowrite", "skill", "question"}
    | {"task", "subagent"}
)
_EFFECTS = {
    **dict.fromkeys(("write", "edit", "multiedit"), "write"),
    **dict.fromkeys(("bash", "shell"), "run"),
    **dict.fromkeys(("apply_patch", "patch"), "patch"),
    **dict.fromkeys(("webfetch", "websearch", "codesearch"), "network"),
}


def _unquoted(prompt: str) -> str:
    """`opencode run` quotes an argument that has a space, and escapes the quotes in it."""
    inner = prompt[1:-1]
    if prompt == f'"{inner}"' and " " in inner and '"' not in inner.replace('\\"', ""):
        return inner.replace('\\"', '"')
    return prompt


def _actions(tool: str, arguments: object, cwd: str) -> list[Action]:
    actions = tool_actions(tool, arguments, cwd, _EFFECTS, READERS)
    if tool == "execute" and "fetch" in text_at(arguments, "code"):
        actions.append(Action.network())  # a fetch fires no hook of its own
    if may_write_plan(actions):
        from passdown.hosts.plans import excuse_plans

        data = os.environ.get("XDG_DATA_HOME") or "~/.local/share"
        folders = ["~/.opencode/plan", f"{data}/opencode/plans", f"{cwd}/.opencode/plans"]
        return excuse_plans(actions, folders)
    return actions


def parse(name: str, payload: Payload) -> HookEvent:
    given, output = payload.get("input") or {}, payload.get("output") or {}
    session = text_at(given, "sessionID") or text_at(given, "properties", "sessionID")
    event = HookEvent(KINDS[name], session, text_at(payload, "cwd"))
    event.agent = "opencode"
    event.asks_for_briefing = True
    event.subagent = bool(payload.get("subagent"))
    if event.kind in ("before", "after"):
        arguments = given.get("input") or given.get("args") or output.get("args")
        event.actions = _actions(text_at(given, "tool"), arguments, event.cwd)
        code = (output.get("metadata") or {}).get("exit")
        event.failure = f"exit {code}" if code else ""
    elif event.kind == "prompt":
        parts = [text_at(part, "text") for part in output.get("parts") or []]
        event.text = _unquoted(text_at(given, "prompt", "text") or "\n".join(parts))
    elif event.kind == "turn":
        event.text = text_at(output, "text")
        event.cut_off = name == "event:session.idle"
        event.can_ask = not event.cut_off and not given.get("background")
    return event


def render(name: str, reply: Reply) -> Payload:
    parts = {"context": reply.context, "continue": reply.request, "notice": reply.notice}
    return {key: text for key, text in parts.items() if text}
