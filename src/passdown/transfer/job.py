"""All that one trial needs, so that it can run in another thread or on another machine."""

from __future__ import annotations

from dataclasses import dataclass

from passdown.agents.choose import choose_agent
from passdown.agents.protocol import Agent
from passdown.base.errors import PassdownError
from passdown.transfer.scratch import Tree
from passdown.transfer.suite import Case, Suite

SCRIPTED = "scripted"


@dataclass(frozen=True)
class EvalOptions:
    """How a suite is run."""

    agent: str = ""
    agent_command: str = ""
    model: str = ""
    repeats: int = 1
    notes: bool = False  # add the arm that gets plain notes
    ablate: bool = False
    inject: bool = True
    enforce: bool = True
    agent_acp: str = ""

    def make_agent(self) -> Agent:
        if "," in self.agent:
            raise PassdownError("The transfer test measures one agent.", "Run it once for each.")
        if self.agent != SCRIPTED:
            return choose_agent(self.agent, self.agent_command, self.model, self.agent_acp)
        from passdown.transfer.scripted import ScriptedAgent

        return ScriptedAgent()


@dataclass(frozen=True)
class Job:
    suite: Suite
    case: Case
    plan: EvalOptions
    repeat: int
    files: Tree
    support: Tree
    hidden: Tree  # for the check alone
    checkout: str  # the real folder that `files` came from
