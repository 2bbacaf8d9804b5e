"""Setting passdown up in a project, and in a shell."""

from __future__ import annotations

import click

from passdown.cli import output
from passdown.cli.options import directory, directory_option, json_option
from passdown.cli.output import say, styled
from passdown.contract.text import listing
from passdown.project.detect import write_first_settings
from passdown.project.locate import SETTINGS
from passdown.project.project import Project, project_root


@click.command()
@directory_option
@json_option
def init() -> None:
    """Write passdown.toml, with the project's usual checks and design docs.

    Running it again changes nothing.

    \b
    Example:
      passdown init
    """
    created = write_first_settings(project_root(directory()))
    project = Project(directory())
    settings = project.settings
    if output.as_json({"created": created, "checks": settings.checks, "read": settings.read}):
        return
    say(styled(f"{'Wrote' if created else 'Kept'} {SETTINGS}", "green", bold=True))
    say(f"  checks  {listing(settings.checks) or 'none found'}")
    say(f"  read    {listing(settings.read) or 'no design docs found'}")
    output.talk(
        f"At the end of a session, write {project.handoff_name} and run `passdown winddown`."
    )


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@directory_option
def completion(shell: str) -> None:
    """Print the script that completes commands in a shell.

    \b
    Example, for ~/.bashrc:
      eval "$(passdown completion bash)"
    """
    from click.shell_completion import get_completion_class

    completer = get_completion_class(shell)
    assert completer is not None
    root = click.get_current_context().find_root().command
    click.echo(completer(root, {}, "passdown", "_PASSDOWN_COMPLETE").source())
