"""Any shell command that speaks the Agent Client Protocol, as an agent.

A refusal cannot carry a reason, so a further prompt gives it when the turn ends. ACP does not count
model calls, so a turn is each answer that follows a prompt or a tool's result.
"""

from __future__ import annotations

from dataclasses import dataclass

from passdown.agents.permissions import Permissions
from passdown.agents.protocol import Outcome, Request
from passdown.agents.stream import follow
from passdown.hosts.acp import AcpStream

ACP = "acp"


@dataclass(frozen=True)
class AcpAgent:
    command: str
    model: str = ""
    name: str = ACP
    guarded: bool = False  # nothing is known of when it asks

    def run(self, request: Request) -> Outcome:
        stream = AcpStream(request, Permissions(request), self.model)
        return follow(stream, self.command, {}, request.inside())
