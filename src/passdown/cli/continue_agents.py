"""Which agent `passdown continue` starts, and whether hooks will brief it."""

from __future__ import annotations

import os
import shutil

from passdown.base.errors import PassdownError
from passdown.base.text import listing
from passdown.hosts.setup import plugin_program, setup_of
from passdown.hosts.table import HOSTS
from passdown.install.file_edits import read_exact
from passdown.install.hookfile import our_hooks
from passdown.install.layout import hooks_root
from passdown.project import Project
from passdown.records.conversations import PastSession, conversations_in
from passdown.store.layout import fired_path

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
    if os.path.exists(fired_path(str(project.store.folder), agent)):
        return True  # they may be the user's, or a plugin's
    root = hooks_root(agent, project.root)
    for name in HOSTS[agent].hook_files:
        try:
            text = read_exact(root / name)
            if plugin_program(text or "") if setup_of(agent).plugin else our_hooks(text, name):
                return True
        except PassdownError:
            continue
    return False
