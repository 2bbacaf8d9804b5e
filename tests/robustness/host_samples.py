"""One short conversation in each host's format, for tests that damage it."""

REQUEST = "Round the fee"
TEXT = [{"type": "text", "text": "Rounded."}]
ASKED = [{"type": "text", "text": REQUEST}]
CALL = {"command": "make", "file_path": "a.py"}


def claude(root):
    use = {"type": "tool_use", "id": "t", "name": "Write", "input": CALL}
    result = {"tool_use_id": "t", "content": "Exit code 1", "is_error": True}
    answer = {"id": "m", "content": [*TEXT, use], "usage": {"input_tokens": 9}}
    return f".claude/projects/{_slug(root)}/s.jsonl", [
        {"type": "user", "cwd": root, "gitBranch": "main", "message": {"content": REQUEST}},
        {"type": "assistant", "message": answer},
        {"type": "user", "message": {"content": [result]}},
    ]


def codex(root):
    items = [
        {"type": "UserMessage", "content": ASKED},
        {"type": "CommandExecution", "command": ["sh", "make"], "exit_code": 1},
        {"type": "AgentMessage", "content": TEXT, "changes": {"a.py": {}}},
    ]
    return ".codex/sessions/1/1/1/s.jsonl", [
        {"type": "session_meta", "payload": {"id": "s", "cwd": root, "git": {"branch": "main"}}},
        *({"type": "event_msg", "payload": {"item": item}} for item in items),
        {"type": "event_msg", "payload": {"rate_limits": {"primary": {"used_percent": 9}}}},
    ]


def gemini(root):
    result = {"functionResponse": {"response": {"output": "\nExit Code: 1"}}}
    calls = [{"name": "write_file", "args": CALL, "result": [result]}]
    return ".gemini/tmp/p/chats/s.jsonl", [
        {"sessionId": "s"},
        {"id": "1", "type": "user", "content": ASKED},
        {"id": "2", "type": "gemini", "content": TEXT, "toolCalls": calls, "tokens": {"total": 9}},
    ]


def copilot(root):
    return ".copilot/session-state/s/events.jsonl", [
        {"type": "session.start", "data": {"context": {"cwd": root, "branch": "main"}}},
        {"type": "user.message", "data": {"content": REQUEST}},
        {"type": "tool.execution_start", "data": {"toolName": "edit", "arguments": CALL}},
        {"type": "tool.execution_complete", "data": {"shellExecution": {"exitCode": 1}}},
        {"type": "assistant.message", "data": {"content": "Rounded."}},
    ]


def pi(root):
    usage = {"input": 9, "cost": {"total": 1}}
    messages = [
        {"role": "user", "content": ASKED},
        {"role": "assistant", "content": [*TEXT, {"id": "t", "arguments": CALL}], "usage": usage},
        {"role": "toolResult", "toolCallId": "t", "toolName": "write", "content": TEXT},
        {"role": "assistant", "stopReason": "error", "errorMessage": "429 Slow down"},
    ]
    return f".pi/agent/sessions/{_slug(root)}/s.jsonl", [
        {"type": "session", "id": "s", "cwd": root},
        *({"type": "message", "message": message} for message in messages),
    ]


def qwen(root):
    call = {"event.name": "qwen-code.tool_call", "function_name": "edit", "function_args": CALL}
    return f".qwen/projects/{_slug(root)}/chats/s.jsonl", [
        {"provenance": "real_user", "cwd": root, "message": {"parts": ASKED}},
        {"systemPayload": {"uiEvent": call}},
        {"type": "assistant", "message": {"parts": TEXT}, "usageMetadata": {"totalTokenCount": 9}},
    ]


def _slug(root):
    return "".join(letter if letter.isalnum() else "-" for letter in root)


def write_transcript(home, root, name, text):
    for file, content in ((name, text), (".gemini/tmp/p/.project_root", root)):
        (home / file).parent.mkdir(parents=True, exist_ok=True)
        (home / file).write_text(content, encoding="utf-8")


TRANSCRIPTS = {host.__name__: host for host in (claude, codex, gemini, copilot, pi, qwen)}
OPENCODE = [
    {"text": REQUEST, "time": {"created": 1000}},
    {
        "content": [*TEXT, {"name": "write", "state": {"input": CALL, "metadata": {"exit": 1}}}],
        "error": {"name": "Aborted"},
        "time": {"completed": 2000},
    },
]


def _update(kind, /, **more):
    return {"method": "session/update", "params": {"update": {"sessionUpdate": kind, **more}}}


_EDIT = {"toolCallId": "t", "kind": "edit", "locations": [{"path": "a.py"}], "rawInput": CALL}
_RUN = {"toolCallId": "u", "kind": "execute", "rawInput": {"command": ["make"], "cwd": "src"}}
_OPTIONS = [{"kind": kind, "optionId": kind} for kind in ("allow_always", "allow_once")]
ACP = [
    {"id": 1, "result": {"protocolVersion": 1, "agentInfo": {"version": "1"}, "authMethods": [{}]}},
    {"id": 2, "result": {"sessionId": "s", "configOptions": [{"category": "model"}]}},
    _update("tool_call", _meta={"toolName": "edit", "usage": {"totalTokens": 9}}, **_EDIT),
    *(
        {"id": 9, "method": "session/request_permission", "params": asked | {"options": _OPTIONS}}
        for asked in ({"toolCall": _EDIT}, {"toolCall": _RUN})
    ),
    _update("tool_call_update", toolCallId="t", status="completed"),
    _update("usage_update", cost={"amount": 1, "currency": "USD"}),
    _update("agent_message_chunk", content=TEXT[0]),
    {"id": 3, "error": None, "result": {"stopReason": "end_turn", "usage": {"totalTokens": 9}}},
]
