"""Showing whether the hooks will fire."""

from __future__ import annotations

import sys

import click

from passdown.cli import output
from passdown.cli.options import directory, directory_option, json_option
from passdown.cli.output import say, styled
from passdown.hosts.table import HOSTS
from passdown.install.health import HostHealth, examine
from passdown.store.root import project_root


@click.command()
@directory_option
@json_option
def doctor() -> None:
    """Show whether the hooks are installed, trusted and firing.

    It runs each hook with a sample event, and looks at git, the settings and the store.
    It changes nothing, and exits 1 if something is wrong. Advice is no failure.

    A repository can hold any text in a hook file, so it reports and does not run a hook that was
    edited, a tracked one that names a path, or another passdown inside the project. It cannot see
    managed settings, a host's flags, trust given for one session, or the PATH of a host that was
    started from a desktop.

    \b
    Examples:
      passdown doctor
      passdown doctor --json
    """
    health = examine(project_root(directory()))
    if not output.as_json(health):
        for subject, state in health.project.items():
            say(styled(f"{subject:<13}", bold=True), state)
        for host in health.hosts:
            _show(host)
        say()
        for advice in health.advice:
            say(styled(f"{advice.subject} (advice): ", "warning"), advice.advice)
            say("  ", advice.fix)
        for problem in health.problems:
            say(styled(f"{problem.subject}: ", "red", bold=True), problem.problem)
            say("  ", problem.fix)
        if health.ok:
            say(styled("No problem found.", "green"))
    if not health.ok:
        sys.exit(1)


def _show(health: HostHealth) -> None:
    title = styled(f"{HOSTS[health.host].title:<13}", bold=True)
    if health.borrowed:
        say(title, f"runs the hooks in {health.borrowed}")
        say(f"  fired      {health.last_fired or 'never'}")
        return
    if not health.installed:
        hint = f"no hooks; `passdown init --host {health.host}` adds them"
        say(title, hint if health.found else "not found")
        return
    for hooks in health.sets:
        say(title, f"hooks in {hooks.file}")
        say(f"  program    {hooks.program or 'missing'}")
        say(f"  ran        {hooks.ran}")
        say(f"  trusted    {hooks.trusted} ({hooks.trust_detail})")
    say(f"  fired      {health.last_fired or 'never'}")
