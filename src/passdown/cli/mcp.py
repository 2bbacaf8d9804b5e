"""The MCP server's command."""

from __future__ import annotations

import click

from passdown.cli.options import directory, directory_option
from passdown.store.root import project_root
from passdown.system.extras import import_extra


@click.command()
@directory_option
def mcp() -> None:
    """Serve standup, winddown, note and tasks as MCP tools.

    An MCP client starts it, and talks to it over stdio. It needs the `mcp` extra.

    \b
    Examples:
      passdown init --mcp          register it with your hosts
      passdown mcp -C ~/billing    the command to give any other client
    """
    root = project_root(directory())
    import_extra("passdown.mcp.server", "mcp").serve(root)
