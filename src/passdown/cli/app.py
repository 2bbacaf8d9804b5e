"""The command group, and the one place where errors become messages."""

from __future__ import annotations

import contextlib
import sys
from importlib import import_module
from typing import Any

import click

from passdown.base.errors import PassdownError
from passdown.base.text import one_line, printable, suggestion
from passdown.base.version import __version__
from passdown.cli import output
from passdown.cli.options import directory_option
from passdown.records.agent_shell import inside_agent

# Each command is imported only when it runs. The groups are those of the help page.
COMMANDS: dict[str, dict[str, str]] = {
    "Every day": {
        "status": "status:status",
        "continue": "continue_:continue_",
        "accept": "session:accept",
        "plan": "plan:plan",
        "run": "run:run",
        "review": "review:review",
    },
    "Setting up": {
        "demo": "demo.command:demo",
        "init": "setup:init",
        "doctor": "doctor:doctor",
        "import": "import_:import_",
        "uninstall": "setup:uninstall",
        "completion": "setup:completion",
    },
    "The handoff, by hand": {
        "standup": "session:standup",
        "winddown": "session:winddown",
        "check": "session:check",
        "export": "session:export",
        "schema": "session:schema",
    },
    "Rules and questions": {
        "note": "register:note",
        "retire": "register:retire",
        "answer": "register:answer",
    },
    "Tasks and past sessions": {
        "task": "task:task",
        "report": "report:report",
        "log": "log:log",
        "replay": "replay:replay",
        "prune": "team:prune",
    },
    "Testing your workflow": {"eval": "eval:eval_"},
    "Called by other programs": {
        "hook": "hook:hook",
        "mcp": "mcp:mcp",
        "ask": "ask:ask",
        "merge-driver": "team:merge_driver",
    },
}
_LOCATIONS = {name: where for group in COMMANDS.values() for name, where in group.items()}


def _as_its_caller() -> contextlib.AbstractContextManager[None]:
    """An agent's own call runs only the settings' commands that a person has seen."""
    if not inside_agent():
        return contextlib.nullcontext()
    from passdown.verifier.seen_commands import unasked

    return unasked()


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_LOCATIONS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _LOCATIONS:
            return None
        module, _, name = _LOCATIONS[cmd_name].partition(":")
        command: click.Command = getattr(import_module(f"passdown.cli.{module}"), name)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _LOCATIONS and not args[0].startswith("-") and not ctx.resilient_parsing:
            ctx.fail(
                f"No such command `{one_line(args[0])}`. {suggestion(args[0], list(_LOCATIONS))}"
            )
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in COMMANDS.items():
            commands = [(name, self.get_command(ctx, name)) for name in names]
            with formatter.section(title):
                formatter.write_dl(
                    [(n.ljust(12), c.get_short_help_str(70)) for n, c in commands if c]
                )

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with _as_its_caller():
                return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except click.UsageError as error:  # it quotes arguments, such as a glob's file names
            if (said := printable(error.format_message())) == error.format_message():
                raise
            raise click.UsageError(said, error.ctx) from None
        except OSError as error:
            where = f" ({error.filename})" if error.filename else ""
            fix = "Check the path, its permissions and the free space, then try again."
            failure = PassdownError(f"{error.strerror or error}{where}.", fix)
        except PassdownError as error:
            failure = error
        output.failure(failure)
        sys.exit(failure.exit_code)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@directory_option
@click.version_option(
    __version__, "--version", prog_name="passdown", message="%(prog)s %(version)s"
)
def cli() -> None:
    """A fresh agent session resumes the right work with the right authority, or stops and says why.

    \b
    Examples:
      passdown demo             see it work, in a temporary folder
      passdown init             set up this project, then start your agent
      passdown continue codex   go on in another agent

    \b
    Exit codes: 0 fine, 1 refused or work remains, 2 bad usage or input, 3 stop.
    """


def run() -> None:
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(encoding="utf-8", errors="backslashreplace")
    cli(prog_name="passdown")
