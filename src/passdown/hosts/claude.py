"""Claude Code."""

from __future__ import annotations

import os

from passdown.hosts.events import Event, Reply, common_event, common_reply, text_at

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
    {"Read", "Glob", "Grep", "LS", "LSP", "NotebookRead", "ToolSearch", "Skill", "Agent", "Task"}
    | {"TodoRead", "TodoWrite", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "TaskOutput"}
    | {"TaskStop", "BashOutput", "KillShell", "ListAgents", "CronList", "ReportFindings"}
    | {"AskUserQuestion", "EnterPlanMode", "ExitPlanMode", "StructuredOutput"}
    | {"ListMcpResourcesTool", "ReadMcpResourceTool"}
)
_EFFECTS = {
    **dict.fromkeys(("Write", "Edit", "MultiEdit", "NotebookEdit"), "write"),
    **dict.fromkeys(("Bash", "Monitor", "PowerShell"), "run"),
    **dict.fromkeys(("WebFetch", "WebSearch"), "network"),
}
_MODES_THAT_ASK = ("default", "manual", "acceptEdits")


def parse(name: str, payload: Payload) -> Event:
    event = common_event(KINDS[name], payload, _EFFECTS, READERS)
    event.home = os.environ.get("CLAUDE_PROJECT_DIR", "")
    program, _, rest = os.environ.get("AI_AGENT", "").partition("_")
    version = rest.partition("_")[0].replace("-", ".") if program == "claude-code" else ""
    event.agent = f"claude {version}".strip()
    if name == "PostToolUseFailure":
        event.failure = " ".join(text_at(payload, "error")[:2000].split()) or "failed"
    if name == "PreToolUse":
        in_terminal = os.environ.get("CLAUDE_CODE_ENTRYPOINT") == "cli" and not event.subagent
        event.can_ask = in_terminal and payload.get("permission_mode") in _MODES_THAT_ASK
    return event


def render(name: str, reply: Reply) -> Payload:
    if not reply.question:
        return common_reply(name, reply)
    question = {"permissionDecision": "ask", "permissionDecisionReason": reply.question}
    return {"hookSpecificOutput": {"hookEventName": name, **question}}
