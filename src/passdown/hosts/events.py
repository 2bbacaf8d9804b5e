"""A host's event in our terms, our reply in neutral ones, and what a host must provide."""

from __future__ import annotations

from passdown.contract.action import Action

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Protocol

    Payload = dict[str, Any]

    class Events(Protocol):
        """A host's `events` module has these names."""

        KINDS: dict[str, str]  # the host's name for an event, to our kind
        READERS: frozenset[str]  # its tools that change nothing

        def parse(self, name: str, payload: Payload) -> HookEvent: ...

        def render(self, name: str, reply: Reply) -> Payload | list[Payload]:
            """A list is sent as one line each."""


PROBE_EVENT = "PassdownDoctor"  # the name of `doctor`'s sample event, which no host sends


class HookEvent:
    """`kind` is start, brief, subagent, prompt, before, after, turn or end."""

    def __init__(self, kind: str, session: str, cwd: str) -> None:
        self.kind = kind
        self.session = session.encode(errors="backslashreplace").decode()
        self.cwd = cwd
        self.home = ""  # the folder that the host was started in, where it says so
        self.source = ""  # of a start: startup, resume or compact; of a later event, compact
        self.agent = ""
        self.transcript = ""
        self.actions: list[Action] = []
        self.call = ""  # ties the events before and after one tool call
        self.failure = ""
        self.hint = ""  # added to a refusal of this call
        self.text = ""  # the person's prompt, or the agent's last message
        self.subagent = False
        self.races = False  # the host may send a start and the first prompt at the same time
        self.headless = False  # the host is known to end with its first answer
        self.cut_off = False  # the turn ended in an error or an interruption
        self.background: list[str] = []  # commands that this call or turn leaves running
        self.notes_after = False  # the host drops context that is given before a tool call
        self.asks_for_briefing = False  # the host sends a brief event with every model call
        self.resumes_unbriefed = False  # the briefing is no part of a saved conversation
        self.can_ask = False  # a question can be put: before a tool, to the person; else the agent


class Reply:
    def __init__(
        self,
        *,
        context: str = "",
        refusal: str = "",
        question: str = "",
        request: str = "",
        notice: str = "",
    ) -> None:
        self.context = context  # for the model
        self.refusal = refusal  # of a tool call
        self.question = question  # for the person, about a tool call
        self.request = request  # for the model, which then goes on
        self.notice = notice  # for the person


def text_at(payload: object, *keys: str) -> str:
    """The string at a path of keys; blank if anything else is there."""
    for key in keys:
        payload = payload.get(key) if isinstance(payload, dict) else None
    return payload if isinstance(payload, str) else ""


def without_tags(prompt: str, tags: tuple[str, ...]) -> str:
    """The person's words, less what the program itself puts in a prompt, or sends as one."""
    for tag in tags:
        while (start := prompt.find(f"<{tag}")) >= 0 and (
            end := prompt.find(f"</{tag}>", start)
        ) > 0:
            prompt = prompt[:start] + prompt[end + len(tag) + 3 :]
    return prompt


def patch_actions(patch: str, cwd: str) -> list[Action]:
    """A write for each path in an `apply_patch` text."""
    marks = ("*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:")
    lines = (line.strip() for line in patch.split("\n") if "*** " in line)
    paths = [line.partition(":")[2].strip() for line in lines if line.startswith(marks)]
    return [Action.write(path, cwd) for path in paths] or [Action.tool("apply_patch")]


def tool_actions(
    tool: str, given: object, cwd: str, effects: dict[str, str], readers: frozenset[str]
) -> list[Action]:
    """What a tool call amounts to. A tool that is not known to be harmless is a named tool."""
    keys = ("file_path", "filePath", "notebook_path", "absolute_path", "path")
    path = next(filter(None, (text_at(given, key) for key in keys)), "")
    if tool in readers:
        return [Action.read(path, cwd)]
    effect, command = effects.get(tool), text_at(given, "command") or text_at(given, "cmd")
    if effect in ("write", "patch") and isinstance(given, str):
        return patch_actions(given, cwd)
    if effect == "write" and path:
        return [Action.write(path, cwd)]
    if effect == "run" and command:
        from os.path import join

        return [
            Action.run(command, join(cwd, text_at(given, "workdir") or text_at(given, "dir_path")))
        ]
    if effect == "patch":
        return patch_actions(command or text_at(given, "patchText") or text_at(given, "input"), cwd)
    if effect == "network":
        return [Action.network(text_at(given, "url"))]
    from passdown.hosts.mcp_calls import served_call

    return [served_call(tool) or Action.tool(tool or "unnamed")]


def as_powershell(actions: list[Action]) -> list[Action]:
    """The guard reads Bash, which would take the backslashes in a path for escapes."""
    return [
        Action.run(action.target.replace("\\", "/"), action.cwd) if action.kind == "run" else action
        for action in actions
    ]


def may_write_plan(actions: list[Action]) -> bool:
    """Cheap, so that other calls need not load `plans`."""
    return any(action.kind == "write" and "plan" in action.target for action in actions)


def common_event(
    kind: str, payload: Payload, effects: dict[str, str], readers: frozenset[str]
) -> HookEvent:
    """The keys that most hosts spell alike."""
    event = HookEvent(kind, text_at(payload, "session_id"), text_at(payload, "cwd"))
    event.source = text_at(payload, "source")
    event.transcript = text_at(payload, "transcript_path")
    event.call = text_at(payload, "tool_use_id")
    event.subagent = bool(payload.get("agent_id"))
    event.text = text_at(payload, "prompt" if kind == "prompt" else "last_assistant_message")
    if kind == "turn":
        tasks = payload.get("background_tasks")
        running = (
            [task for task in tasks if isinstance(task, dict)] if isinstance(tasks, list) else []
        )
        shells = [task for task in running if task.get("type") != "subagent"]
        event.background = [text_at(t, "command") or text_at(t, "description") for t in shells]
        # A subagent's result is still to come, where a server may run all day.
        event.can_ask = len(shells) == len(running) and payload.get("permission_mode") != "plan"
    if kind in ("before", "after"):
        tool, given = text_at(payload, "tool_name"), payload.get("tool_input")
        event.actions = tool_actions(tool, given, event.cwd, effects, readers)
        if isinstance(given, dict) and (
            given.get("run_in_background") or given.get("is_background")
        ):
            event.background = [text_at(given, "command")]
    return event


def common_reply(name: str, reply: Reply) -> Payload:
    output: Payload = {}
    if reply.context:
        output["hookSpecificOutput"] = {"hookEventName": name, "additionalContext": reply.context}
    if reply.request:
        output |= {"decision": "block", "reason": reply.request}
    if reply.notice:
        output["systemMessage"] = reply.notice
    return output
