"""An agent from its name or its command."""

from __future__ import annotations

import shutil
from itertools import zip_longest

from passdown.agents.acp import AcpAgent
from passdown.agents.command import CommandAgent
from passdown.agents.protocol import Agent
from passdown.agents.relay import Relay
from passdown.agents.stream import HostAgent
from passdown.base.errors import PassdownError
from passdown.base.text import listing, suggestion
from passdown.hosts.table import HOSTS


def choose_agent(name: str = "", command: str = "", model: str = "", acp: str = "") -> Agent:
    """Never a default: starting an agent spends the user's money.

    Names with commas between them make a relay, whose models are given in the same order.
    """
    flags = {"--agent": name, "--agent-command": command, "--agent-acp": acp}
    given = [flag for flag, value in flags.items() if value]
    if len(given) > 1:
        raise PassdownError(f"Both {given[0]} and {given[1]} are given.", "Give one of them.")
    if acp:
        return AcpAgent(acp, model)
    if command:
        return CommandAgent(command)
    if not name:
        found = listing([host for host in HOSTS if shutil.which(host)]) or "none"
        raise PassdownError(
            "No agent is chosen.",
            f"Give --agent NAME (installed: {found}), --agent builtin --model NAME,"
            " --agent-acp CMD or --agent-command CMD.",
        )
    if "," not in name:
        return _named(name, model)
    names = [part.strip() for part in name.split(",")]
    models = [part.strip() for part in model.split(",")]
    if not all(names):
        raise PassdownError(f"`{name}` has a blank name.", "Give --agent A,B, with no space.")
    if len(models) > len(names):
        raise PassdownError(
            f"There are {len(models)} models for {len(names)} agents.",
            "Give one for each, in the same order.",
        )
    return Relay([_named(*pair) for pair in zip_longest(names, models, fillvalue="")])


def _named(name: str, model: str) -> Agent:
    if name == "builtin":
        from passdown.agents.builtin.agent import BuiltinAgent

        return BuiltinAgent(model)
    if name not in HOSTS:
        raise PassdownError(f"`{name}` is not an agent.", suggestion(name, [*HOSTS, "builtin"]))
    return HostAgent(name, model)
