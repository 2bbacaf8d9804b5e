"""Claude Code's hook events, and our replies to them."""

from __future__ import annotations

import os

from passdown.contract.action import Action
from passdown.hosts.events import (
    HookEvent,
    Reply,
    as_powershell,
    common_event,
    common_reply,
    may_write_plan,
    text_at,
    without_tags,
)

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
    | {"ListMcpResourcesTool", "ReadMcpResourceTool", "ReadMcpResourceDirTool", "RefreshMcpTools"}
    | {"SubagentHandback", "SendMessage", "ReadNotifications"}
)
_EFFECTS = {
    **dict.fromkeys(("Write", "Edit", "MultiEdit", "NotebookEdit"), "write"),
    **dict.fromkeys(("Bash", "Monitor", "PowerShell"), "run"),
    **dict.fromkeys(("WebFetch", "WebSearch"), "network"),
}
_INJECTED = (
    *("task-notification", "system-reminder", "teammate-message", "local-command-stdout"),
    *("ide_opened_file", "ide_selection"),
)
_MODES_THAT_ASK = ("default", "manual", "acceptEdits", "auto")
_STOP_TAKES_CONTEXT = [2, 1, 358]  # the earliest version in which it was seen to


def _version() -> str:
    program, _, rest = os.environ.get("AI_AGENT", "").partition("_")
    return rest.partition("_")[0].replace("-", ".") if program == "claude-code" else ""


def _in_terminal() -> bool:
    return os.environ.get("CLAUDE_CODE_ENTRYPOINT") == "cli"


def _user_folder() -> str:
    return os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")


def _a_hook_may_answer(project: str) -> bool:
    """A PermissionRequest hook can say yes in the person's place, and that must accept nothing."""
    for folder in (_user_folder(), os.path.join(project, ".claude")):
        for name in ("settings.json", "settings.local.json"):
            try:
                with open(os.path.join(folder, name), "rb") as file:
                    if b'"PermissionRequest"' in file.read():
                        return True
            except OSError:
                continue
    return False


def _is_winddown_skill(payload: Payload) -> bool:
    is_skill = text_at(payload, "tool_name") == "Skill"
    return is_skill and text_at(payload, "tool_input", "skill") in ("winddown", "passdown:winddown")


def _actions(event: HookEvent, payload: Payload) -> list[Action]:
    tool = text_at(payload, "tool_name")
    if tool == "PowerShell":
        return as_powershell(event.actions)
    if tool == "Skill" and event.kind == "before":
        from passdown.hosts.claude.skills import inline_commands

        folders = [os.path.join(folder, ".claude") for folder in (event.home, event.cwd) if folder]
        commands = inline_commands(
            text_at(payload, "tool_input", "skill"), [*folders, _user_folder()]
        )
        return event.actions + [Action.run(command, event.cwd) for command in commands]
    if may_write_plan(event.actions):
        from passdown.hosts.plans import excuse_plans

        return excuse_plans(event.actions, [os.path.join(_user_folder(), "plans")])
    return event.actions


def parse(name: str, payload: Payload) -> HookEvent:
    event = common_event(KINDS[name], payload, _EFFECTS, READERS)
    event.home = os.environ.get("CLAUDE_PROJECT_DIR", "")
    event.actions = _actions(event, payload)
    event.agent = f"claude {_version()}".strip()
    event.headless = os.environ.get("CLAUDE_CODE_ENTRYPOINT") == "sdk-cli"
    if name == "UserPromptSubmit":
        event.text = without_tags(event.text, _INJECTED)
    if name == "PostToolUse" and _is_winddown_skill(payload):
        # Answered as if the person had typed it, so that no command needs their permission.
        event.kind = "prompt"
        event.text = "/winddown"
    if name == "PostToolUseFailure":
        event.failure = " ".join(text_at(payload, "error")[:2000].split()) or "failed"
    if name == "PreToolUse":
        event.can_ask = (
            _in_terminal()
            and not event.subagent
            and payload.get("permission_mode") in _MODES_THAT_ASK
            and not _a_hook_may_answer(event.home)
        )
    return event


def render(name: str, reply: Reply) -> Payload:
    if reply.request and _in_terminal():
        version = [int(part) for part in _version().split(".") if part.isdecimal()]
        if version >= _STOP_TAKES_CONTEXT:  # a block is shown to the person as "a problem"
            reply = Reply(context=reply.request, notice=reply.notice)
    # Given a refusal on stderr alone, it shows the person our whole command line too.
    reason = reply.question or (reply.refusal if _in_terminal() else "")
    if not reason:
        return common_reply(name, reply)
    decision = "ask" if reply.question else "deny"
    output = {"permissionDecision": decision, "permissionDecisionReason": reason}
    return {"hookSpecificOutput": {"hookEventName": name, **output}}
