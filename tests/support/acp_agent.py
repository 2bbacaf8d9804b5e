"""A small agent that speaks ACP. It plays the JSON file that it is given, and logs what it hears.

`prompts` has a list of steps for each prompt. A step is one of:
    {"say": TEXT}  {"update": UPDATE}  {"error": ERROR}  {"stop": REASON}  {"python": CODE}
    {"write": PATH}  {"shell": COMMAND}  {"call": TOOL_CALL}, which ask first unless "asks" is false
"""

import json
import subprocess
import sys
from pathlib import Path

FILE = Path(sys.argv[1])
PLAN = json.loads(FILE.read_text())
KINDS = PLAN.get("options", ["allow_always", "allow_once", "reject_once"])


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def hear():
    line = sys.stdin.readline() or sys.exit()
    with FILE.with_suffix(".log").open("a") as log:
        log.write(line)
    return json.loads(line)


def update(kind, /, **fields):
    params = {"sessionId": "s1", "update": {"sessionUpdate": kind, **fields}}
    send(method="session/update", params=params)


def permitted(call_id):
    options = [{"optionId": f"id-{kind}", "kind": kind} for kind in KINDS]
    params = {"sessionId": "s1", "toolCall": {"toolCallId": call_id}, "options": options}
    send(id="ask", method="session/request_permission", params=params)
    while (answer := hear()).get("id") != "ask":
        pass
    return answer["result"]["outcome"].get("optionId", "").startswith("id-allow")


def use_tool(call_id, step):
    call = step.get("call")
    if "write" in step:
        call = {"kind": "edit", "locations": [{"path": str(Path(step["write"]).absolute())}]}
    elif "shell" in step:
        call = {"kind": "execute", "rawInput": {"command": step["shell"]}}
    update("tool_call", toolCallId=call_id, status="pending", **call)
    allowed = not step.get("asks", True) or permitted(call_id)
    if allowed and "write" in step:
        Path(step["write"]).write_text("written\n")
    elif allowed and "shell" in step:
        subprocess.run(step["shell"], shell=True, stdin=subprocess.DEVNULL, stdout=sys.stderr)
    update("tool_call_update", toolCallId=call_id, status="completed" if allowed else "failed")
    return allowed


def work(steps):
    result = {"stopReason": "end_turn", "usage": {"totalTokens": 100}}
    for number, step in enumerate(steps):
        if "say" in step:
            update("agent_message_chunk", content={"type": "text", "text": step["say"]})
        elif "update" in step:
            update("usage_update", **step["update"])
        elif "error" in step:
            return {"error": step["error"]}
        elif "stop" in step:
            result["stopReason"] = step["stop"]
        elif "python" in step:
            exec(step["python"])
        elif not use_tool(f"call{number}", step):
            break
    return {"result": result}


ANSWERS = {
    "initialize": {
        "protocolVersion": 1,
        "agentInfo": {"version": "2.3.4"},
        "agentCapabilities": {"loadSession": True},
        "authMethods": [{"id": "key", "description": "Run `fake login`"}],
    },
    "session/new": {"sessionId": "s1"},
}
while True:
    request = hear()
    method = request.get("method")
    if method == "session/prompt":
        send(id=request["id"], **work(PLAN["prompts"].pop(0)))
    elif method and "id" in request:
        if method == "session/load":
            work([{"say": "History."}, {"update": {"cost": {"amount": 5, "currency": "USD"}}}])
        send(id=request["id"], **PLAN.get(method, {"result": ANSWERS.get(method, {})}))
