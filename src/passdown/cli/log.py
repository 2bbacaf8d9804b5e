"""`passdown log`: what has happened on this machine."""

from __future__ import annotations

import click

from passdown.cli import output
from passdown.cli.options import directory, directory_option, json_option
from passdown.cli.output import say, styled
from passdown.contract.text import one_line
from passdown.project.project import project_root
from passdown.project.store import Store


@click.command()
@click.option("--limit", "-n", type=click.IntRange(1), default=30, help="How many events to show.")
@directory_option
@json_option
def log(limit: int) -> None:
    """List stand-ups, wind-downs and acceptances, oldest first.

    \b
    Example:
      passdown log -n 5
    """
    events = Store(project_root(directory())).events()[-limit:]
    if output.as_json(events):
        return
    for event in events:
        when = styled(event.time[:19].replace("T", " "), dim=True)
        say(when, "  ", styled(f"{event.event:<9}", bold=True), one_line(event.summary, 110))
    if not events:
        output.talk("Nothing has happened here yet.")
