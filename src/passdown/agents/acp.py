"""Any shell command that speaks the Agent Client Protocol, as an agent."""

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
