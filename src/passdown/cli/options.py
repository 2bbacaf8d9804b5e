"""Options that many commands share."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import click

from passdown.hosts.table import HOSTS
from passdown.store.layout import HANDOFF_VARIABLE

Command = TypeVar("Command", bound=Callable[..., None])
POSITIVE = click.FloatRange(0, min_open=True)


def _remember(ctx: click.Context, param: click.Parameter, value: object) -> None:
    if value:
        ctx.meta[f"passdown.{param.name}"] = value


directory_option = click.option(
    "-C",
    "directory",
    metavar="DIR",
    type=click.Path(file_okay=False),
    expose_value=False,
    callback=_remember,
    help="Run as if started in DIR.",
)
json_option = click.option(
    "--json", is_flag=True, expose_value=False, callback=_remember, help="Print the result as JSON."
)
handoff_option = click.option(
    "--handoff",
    metavar="FILE",
    envvar=HANDOFF_VARIABLE,
    type=click.Path(),
    help="Use this handoff, not SESSION.md.",
)
strict_option = click.option("--strict", is_flag=True, help="Stop on any change to the project.")


def agent_options(command: Command) -> Command:
    for option in (
        click.option("--model", metavar="NAME", default="", help="The model, for the agent."),
        click.option(
            "--agent-command",
            metavar="CMD",
            default="",
            help="Any command: prompt on stdin, final message on stdout.",
        ),
        click.option(
            "--agent-acp",
            metavar="CMD",
            default="",
            help="A command that speaks the Agent Client Protocol.",
        ),
        click.option(
            "--agent",
            metavar="NAME",
            default="",
            help=f"{', '.join(HOSTS)} or builtin.",
        ),
    ):
        command = option(command)
    return command


def directory() -> Path:
    return Path(click.get_current_context().meta.get("passdown.directory", "."))


def wants_json() -> bool:
    return bool(click.get_current_context().meta.get("passdown.json"))
