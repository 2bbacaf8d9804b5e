"""Copilot CLI's hook events, and our replies to them."""

from __future__ import annotations

import os

from passdown.hosts.events import (
    HookEvent,
    Reply,
    as_powershell,
    common_event,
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
# Hooks hear of some tools by another name than the model's: `view` is Read, and `task` is Agent.
# `sql` holds its to-do list, outside the project. A subagent's own calls each come to the guard.
READERS = frozenset(
    {"Read", "Grep", "Glob", "lsp", "skill", "fetch_copilot_cli_documentation"}
    | {"Agent", "read_agent", "write_agent", "list_agents"}
    | {"read_bash", "list_bash", "stop_bash"}
    | {"read_powershell", "list_powershell", "stop_powershell"}
    | {"sql", "session_store_sql", "TodoWrite", "AskUserQuestion", "ask_user"}
    | {"report_intent", "exit_plan_mode", "task_complete"}
)
_EFFECTS = {
    "Write": "write",
    "Edit": "write",
    "Bash": "run",
    "WebFetch": "network",
    "WebSearch": "network",
}
_INJECTED = ("system_notification", "system_reminder")
_COMPACTED = b'{"type":"session.compaction_complete","data":{"success":true'
_TAIL_BYTES = 2 * 1024 * 1024


def home() -> str:
    return os.environ.get("COPILOT_HOME") or os.path.join(os.path.expanduser("~"), ".copilot")


def _transcript_of(session: str) -> str:
    return os.path.join(home(), "session-state", os.path.basename(session), "events.jsonl")


def _session_of(payload: Payload) -> str:
    """A subagent has an id of its own, but is part of the session that started it."""
    parent = text_at(payload, "parent_agent_id")
    if not parent:
        return text_at(payload, "session_id")
    if os.path.isdir(os.path.dirname(_transcript_of(parent))):
        return parent
    from passdown.hosts.copilot.transcript import session_with

    return session_with(parent, os.path.join(home(), "session-state")) or parent


def _lost_its_briefing(transcript: str, timestamp: str) -> bool:
    """A compaction drops the briefing, and no event follows one."""
    if not os.path.isfile(transcript):  # a pipe would never open
        return False
    try:
        with open(transcript, "rb") as file:
            start = file.seek(max(0, os.path.getsize(transcript) - _TAIL_BYTES))
            found = file.read().find(_COMPACTED)
    except OSError:
        return False
    if found < 0:
        return False
    from passdown.hosts.copilot.transcript import compacted_since_briefing, wait_for_event

    if not compacted_since_briefing(transcript, start + found):
        return False
    wait_for_event(transcript, timestamp)  # the last call's result may have held the briefing
    return compacted_since_briefing(transcript, start + found)


def _is_headless() -> bool:
    """No event says so, but its command line does."""
    import psutil

    try:
        for process in psutil.Process().parents()[:3]:
            program, *arguments = process.cmdline() or [""]
            if os.path.basename(program).startswith("copilot"):
                return any(word.partition("=")[0] in ("-p", "--prompt") for word in arguments)
    except (psutil.Error, OSError):
        pass
    return False


def _exit_of(result: str) -> str:
    """A command that fails is a call that succeeded, with the code in its last line."""
    code = result.rpartition("<")[2].partition(" with exit code ")[2].rstrip(">\n")
    return f"exit {code}" if code not in ("", "0") else ""


def parse(name: str, payload: Payload) -> HookEvent:
    session = _session_of(payload)
    event = common_event(KINDS[name], payload | {"session_id": session}, _EFFECTS, READERS)
    event.agent = f"copilot {os.environ.get('COPILOT_CLI_BINARY_VERSION', '')}".strip()
    event.home = os.environ.get("COPILOT_PROJECT_DIR", "")
    event.transcript = event.transcript or _transcript_of(event.session)
    if os.name == "nt":  # where its shell is PowerShell
        event.actions = as_powershell(event.actions)
    if may_write_plan(event.actions):
        from passdown.hosts.plans import excuse_plans

        event.actions = excuse_plans(event.actions, [os.path.dirname(_transcript_of(session))])
    tool = text_at(payload, "tool_name")
    skill = text_at(payload, "tool_input", "skill")
    takes_briefing = name in ("UserPromptSubmit", "PostToolUse") and not event.subagent
    if takes_briefing and _lost_its_briefing(event.transcript, text_at(payload, "timestamp")):
        event.source = "compact"
    if name in ("SessionStart", "UserPromptSubmit") and not event.subagent:
        event.races = True
        event.resumes_unbriefed = True
        event.headless = _is_headless()
        event.text = without_tags(event.text, _INJECTED)
    elif name == "Stop" and not event.subagent:
        from passdown.hosts.copilot.transcript import closing_message, wait_for_event

        wait_for_event(event.transcript, text_at(payload, "timestamp"))
        event.text = closing_message(event.transcript)
    elif name == "PostToolUseFailure":
        event.failure = " ".join(text_at(payload, "error")[:2000].split()) or "failed"
    elif name == "PostToolUse" and tool == "Bash":
        event.failure = _exit_of(text_at(payload, "tool_result", "text_result_for_llm"))
        if text_at(payload, "tool_input", "mode") == "async":
            event.background = [text_at(payload, "tool_input", "command")]
    elif name == "PostToolUse" and (tool, skill) == ("skill", "winddown"):
        # Answered as if the person had typed it, so that no command needs their permission.
        event.kind = "prompt"
        event.text = "/winddown"
    return event


def render(name: str, reply: Reply) -> Payload | list[Payload]:
    """It drops what is nested in `hookSpecificOutput`, and a refusal's stderr."""
    output: Payload = {}
    if reply.context:
        output["additionalContext"] = reply.context
    if reply.refusal:
        output |= {"permissionDecision": "deny", "permissionDecisionReason": reply.refusal}
    if reply.request:
        output |= {"decision": "block", "reason": reply.request}
    if reply.notice:  # it shows the person nothing of a hook's but its progress
        lines = [{"type": "progress", "message": line} for line in reply.notice.splitlines()]
        return [*lines, output]
    return output
