"""A project with the settings that `init` writes, and what its next session would be told."""

import itertools

from support.host_events import Host
from support.repo import handoff

_numbers = itertools.count()


def set_policy(repo, winddown="due", trail=True):
    repo.write(
        "passdown.toml",
        f'[policy]\nstale = "declared"\nwinddown = "{winddown}"\ntrail = {str(trail).lower()}\n',
    )


def handed_off(repo, **policy):
    set_policy(repo, **policy)
    repo.commit("Set up")
    repo.seal(handoff())
    repo.commit("Hand off")
    return repo


def opened(repo, name="claude", **always):
    """A new session, with what it was told as `briefing`."""
    host = Host(repo, name, f"session-{next(_numbers)}", **always)
    host.briefing = host.start()
    return host


def next_briefing(repo):
    host = opened(repo)
    host.end()
    return host.briefing


def files_holding(repo, words):
    """In the project, its git directory and its store."""
    files = (path for path in repo.path.rglob("*") if path.is_file())
    return [str(f.relative_to(repo.path)) for f in files if words.encode() in f.read_bytes()]
