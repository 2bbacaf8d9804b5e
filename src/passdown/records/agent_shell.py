"""Every command asks this before it runs, so it loads nothing of the project."""

import os

from passdown.hosts.table import AGENT_VARIABLES
from passdown.store.layout import SESSION_VARIABLE


def inside_agent() -> bool:
    """Whether a host or the harness started the shell that this runs in."""
    return any(map(os.environ.get, (SESSION_VARIABLE, *AGENT_VARIABLES)))
