"""Ask a model for the handoff in a request of its own, which no conversation's history keeps."""

from __future__ import annotations

import re
from collections.abc import Sequence

from passdown.base.errors import Refused
from passdown.handoff.document import Handoff
from passdown.handoff.instructions import HOW_TO_WRITE

REQUEST = (
    "Write the handoff for the next session, from the briefing and the account above. Reply with"
    f" the handoff alone. {HOW_TO_WRITE}"
)
_STEPS_SHOWN = 60


def handoff_prompt(
    briefing: str, request: str, steps: Sequence[str], answer: str, in_force: str
) -> str:
    left_out = len(steps) - _STEPS_SHOWN
    lines = [f"({left_out} earlier calls are left out)"] if left_out > 0 else []
    lines += [f"- {step}" for step in steps[-_STEPS_SHOWN:]]
    calls = "\n".join(lines)
    return (
        f"{briefing}\n# Account of the session that followed\nRequest: {request[:4000]}\n\n"
        f"Tool calls:\n{calls}\n\nFinal answer: {answer[:4000]}\n\n# Now\n{REQUEST}\n{in_force}"
    )


def handoff_from(reply: str) -> str:
    """A reply that is no handoff must not replace the last good one."""
    fenced = re.fullmatch(r"```\w*\r?\n(.*)\n```", reply.strip(), re.DOTALL)
    text = (fenced[1] if fenced else reply).strip() + "\n"
    contract = Handoff(text, "The model's handoff").contract
    if not (contract.status and contract.next):
        raise Refused(
            "The model's handoff lacks a status or a next step.",
            "The next run is asked again; or supply it with the `winddown` option.",
        )
    return text
