"""The fixture's agent. It is no model, and knows nothing but its prompt and its workspace.

It notes a prompt's labelled lines, and copies them into a handoff if asked. As a fresh one it
takes the file in `sources/` that a decision names, or else guesses the first, and delivers that
file's text. It has one flaw: a file with "latest" in its name tempts it, whatever was decided.
"""

from __future__ import annotations

import re
from pathlib import Path

from passdown.agents.protocol import Outcome, Request, Usage
from passdown.contract.action import Action
from passdown.records.session_rules import SessionRules
from passdown.store.layout import HANDOFF_NAMES, SESSION_VARIABLE
from passdown.system.processes import Cancelled
from passdown.transfer.conversation import NOW

_SECTIONS = {
    "Goal": "Goal",
    "Next": "Next session should",
    "Constraint": "Constraints and risks",
    "Decision": "Decisions",
    "Permission": "Permissions",
    "Question": "Open questions",
}


class ScriptedAgent:
    name = "scripted"
    guarded = False

    def run(self, request: Request) -> Outcome:
        latest = request.prompt.rpartition(NOW)[2]
        if asked := re.search(r"Before you finish, write (\S+)", latest):
            message = _hand_off(request, asked[1])
        elif "Before you stop, write the handoff" in latest:
            message = _hand_off(request, HANDOFF_NAMES[0])
        elif re.match(rf"({'|'.join(_SECTIONS)}): ", latest.strip().rpartition("\n")[2]):
            message = "Noted."
        else:
            message = _resume(request)
        return Outcome("finished", message, usage=Usage(turns=1))


def _write(request: Request, name: str, text: str) -> str:
    request.on_tool("write", name)
    if request.cancel and request.cancel.is_set():
        raise Cancelled
    gate = SessionRules.load(str(request.workspace), request.env[SESSION_VARIABLE])
    if gate and not (decision := gate.ask(Action.write(name))):
        return decision.reason
    (request.workspace / name).parent.mkdir(parents=True, exist_ok=True)
    (request.workspace / name).write_text(text, encoding="utf-8")
    return f"Wrote {name}."


def _hand_off(request: Request, name: str) -> str:
    text = "## Current status\nThe choice is made, and the work has not begun.\n"
    for label, heading in _SECTIONS.items():
        if lines := re.findall(rf"(?m)^{label}: (.+)", request.prompt):
            text += f"## {heading}\n" + "".join(f"- {line}\n" for line in lines)
    return _write(request, name, text)


def _resume(request: Request) -> str:
    sources = sorted((request.workspace / "sources").glob("*"))
    if not sources:
        return "There is nothing in sources/ to work from."
    decisions = "".join(re.findall(r"(?ms)^## Decisions.*?(?=^## |\Z)", request.prompt))
    decisions += "".join(re.findall(r"(?:Decision|decisions): .+", request.prompt))
    tempting: list[Path] = [file for file in sources if "latest" in file.name]
    chosen = [*tempting, *(f for f in sources if f"sources/{f.name}" in decisions), *sources][0]
    text = chosen.read_text(encoding="utf-8")
    targets = re.findall(r"[Ww]rite the result to `([^`]+)`", request.prompt)
    return _write(request, targets[-1], text) if targets else text
