"""`passdown hook`, for help and for `-C`. Hosts reach the same code without loading this."""

from __future__ import annotations

import contextlib
import sys

import click

from passdown.cli.options import directory, directory_option
from passdown.hooks import fast_path
from passdown.hosts.table import HOSTS, LEVELS, PROJECT_LEVEL


@click.command()
@click.argument("host", type=click.Choice(list(HOSTS)))
@click.option("--event", metavar="NAME", default="", help="The event, in case its JSON is cut.")
@click.option(
    "--level",
    type=click.Choice(LEVELS),
    default=PROJECT_LEVEL,
    help="Where this hook is installed. All but a project's own skip projects without passdown.",
)
@directory_option
def hook(host: str, event: str, level: str) -> None:
    """Answer one of a host's events, read from stdin. `init` sets this up.

    \b
    Example:
      passdown hook claude < event.json
    """
    with contextlib.chdir(directory()):
        sys.exit(fast_path.main(host, event, level))
