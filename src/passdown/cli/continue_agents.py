"""Which agent `passdown continue` starts, and whether hooks will brief it."""

from __future__ import annotations

import os
import shutil

from passdown.base.errors import PassdownError
from passdown.base.text import listing
from passdown.hooks.in_use import uses_passdown
from passdown.hosts.table import HOSTS, PROJECT_LEVEL
from passdown.install.hook_sets import installed_hooks
from passdown.project import Project
from passdown.records.conversations import PastSession, conversations_in

_BY_CHOICE = ("answered", "interrupted")


def _installed() -> list[str]:
    return [name for name in HOSTS if shutil.which(name)]


def program_of(agent: str) -> str:
    if program := shutil.which(agent):
        return os.path.abspath(program)
    others = f"name one that is: {listing(_installed())}" if _installed() else "use `--print`"
    raise PassdownError(f"`{agent}` is not on PATH.", f"Install {HOSTS[agent].title}, or {others}.")


def choose_agent(project: Project, past: list[PastSession]) -> tuple[str, str]:
    """The agent, and a sentence that says why."""
    installed = _installed()
    if not installed:
        raise PassdownError(
            f"No agent is on PATH: looked for {listing(list(HOSTS))}.",
            "Install one, or paste what `passdown continue --print` prints into any other.",
        )
    endings = {session.host: session.ending for session in reversed(past)}
    cut_off = [name for name in installed if endings.get(name, "answered") not in _BY_CHOICE]
    candidates = [name for name in installed if name not in cut_off] or installed
    used = (host for host, _ in conversations_in(project.root) if host in candidates)
    if len(installed) == 1:
        agent, why = installed[0], "it is the only agent on PATH"
    elif project.settings.policy.trail and (last := next(used, None)):
        agent, why = last, "it was the last to be used here"
    else:
        agent, why = candidates[0], f"it is the first on PATH of {listing(candidates)}"
    if cut_off and agent not in cut_off:
        why += f", leaving out {listing(cut_off)}, whose last turn was cut off"
    return agent, f"Chose {HOSTS[agent].title}: {why}. For another, run `passdown continue AGENT`."


def has_hooks(project: Project, agent: str) -> bool:
    """A wrong yes loses nothing: the prompt also says where the briefing's file is."""
    try:
        for hooks in installed_hooks(project.root, agent):
            acts_here = hooks.level == PROJECT_LEVEL or uses_passdown(str(project.root))
            if acts_here and hooks.trust(project.root).state != "no":
                return True
    except PassdownError:  # the host cannot read those settings either
        pass
    return False
