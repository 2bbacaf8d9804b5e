"""The commands of every session."""

from __future__ import annotations

import sys

import click
from msgspec.structs import asdict, replace

from passdown import api
from passdown.base.errors import Refused, Stopped
from passdown.base.text import listing, one_line
from passdown.cli import output
from passdown.cli.options import (
    directory,
    directory_option,
    handoff_option,
    json_option,
    strict_option,
    wants_json,
)
from passdown.cli.output import say, styled, talk
from passdown.cli.task_display import diff_lines
from passdown.cli.terminal import agrees, read_input
from passdown.handoff.document import looks_like_json
from passdown.handoff.seal import short_hash
from passdown.project import Project
from passdown.records.record import TERMINAL, Context, calling_record
from passdown.report.figures import entry_json
from passdown.sealing.commit import commit_handoff, handoff_diff, refuse_open_operation, require_git
from passdown.sealing.commit_files import select_files
from passdown.sealing.winddown import wind_down
from passdown.sealing.write import Sealed
from passdown.sessions import due
from passdown.sessions.session import stand_up
from passdown.system.files import parse_json, read_text
from passdown.verifier.state import State


@click.command()
@handoff_option
@strict_option
@directory_option
@json_option
def standup(handoff: str | None, strict: bool) -> None:
    """Verify the handoff, and print the briefing.

    Exits 3 if the state does not match.

    \b
    Examples:
      passdown standup
      passdown standup --strict --json
    """
    project = Project(directory(), handoff)
    session = stand_up(project, TERMINAL, short_hash(project.handoff_name), Context(strict))
    if not output.as_json(session.to_json()):
        for line in session.briefing.splitlines():
            colour = session.verdict if line.startswith("Verdict:") else None
            say(styled(line, colour, bold=True) if colour or line.startswith("#") else line)
    sys.exit(Stopped.exit_code if session.verdict == "stop" else 0)


@click.command()
@handoff_option
@strict_option
@click.option("--warn", "--warn-only", is_flag=True, help="Report a stop, and exit 0 all the same.")
@directory_option
@json_option
def check(handoff: str | None, strict: bool, warn: bool) -> None:
    """Verify and lint the handoff, changing nothing.

    Exits 3 if the state does not match, or there is no handoff.

    \b
    Examples, for CI:
      passdown check
      passdown check --warn   for a pull request from someone without passdown
    """
    report = api.check(directory(), handoff=handoff, strict=strict)
    if not output.as_json(report.to_json()):
        say(output.verdict_label(report.verdict, report.cause))
        output.findings(report.findings)
    sys.exit(Stopped.exit_code if report.verdict == "stop" and not warn else 0)


def _read_source(name: str) -> str:
    if name == "-":
        text, called = read_input("The input"), "The input"
    else:
        text, called = read_text(directory() / name, pipe=True).text, name
    if looks_like_json(text, name):
        parse_json(text, called)  # so that an error names the file
    return text


@click.command()
@click.option("--from", "source", metavar="FILE|-", help="Write the handoff from JSON or Markdown.")
@click.option("--commit", is_flag=True, help="Commit the handoff and the work, after showing it.")
@click.option("--yes", "-y", is_flag=True, help="Commit without asking.")
@click.option(
    "--message", "-m", metavar="TEXT", default="Hand off the session", help="The commit's message."
)
@click.option("--guide", is_flag=True, help="Only print how to write one, and what is in force.")
@handoff_option
@directory_option
@json_option
def winddown(
    source: str | None, commit: bool, yes: bool, message: str, guide: bool, handoff: str | None
) -> None:
    """Validate and seal the handoff.

    Rewrite SESSION.md first. The rules that the rewrite drops move to the register.

    --commit seals again if a pre-commit formatter changes anything, and refuses during a merge or
    the like. It leaves out a new file that the handoff names only among constraints, risks, dead
    ends or questions: `git add` that first. It also leaves out a new file named like `.env.local`,
    and any with a certain secret in its first megabyte: commit those yourself, or have git ignore
    them.

    \b
    Examples:
      passdown winddown
      passdown winddown --commit
      passdown winddown --from contract.json
    """
    project = Project(directory(), handoff)
    if guide:
        _print_guide(project)
        return
    if commit:
        refuse_open_operation(require_git(project))
    sealed = api.winddown(directory(), _read_source(source) if source else None, handoff=handoff)
    project = Project(directory(), handoff)  # ours may now lie beside another tool's log
    if commit:
        selection = select_files(project, require_git(project), sealed)
        # Each untracked artifact is about to be committed, or has a warning of its own.
        findings = [f for f in sealed.findings if f.code != "artifact_untracked"]
        sealed = replace(sealed, findings=findings + selection.left_out)
    if not wants_json():
        _print_sealed(sealed)
    committed = None
    if commit:
        if not yes:
            _confirm_commit(project, selection.files)
        committed = commit_handoff(
            project,
            sealed,
            message,
            lambda: wind_down(project, None, calling_record(project), by="formatter"),
        )
        talk(f"Committed {committed[:12]}.")
    moved = [entry_json(entry) for entry in sealed.moved]
    ended = [entry_json(entry) for entry in sealed.ended]
    output.as_json(asdict(sealed) | {"moved": moved, "ended": ended, "commit": committed})


def _print_guide(project: Project) -> None:
    record = calling_record(project)
    ending = "Then run `passdown winddown`."
    if record and record.context.hooked and not record.ended:
        ending = "passdown seals it when your turn ends, so run no command for that."
    text = f"{due.guide(State(project))}\n{ending}"
    if not output.as_json({"guide": text}):
        for line in text.split("\n"):
            say(line)


def _print_sealed(sealed: Sealed) -> None:
    say(
        styled(f"Sealed {sealed.handoff}", "green", bold=True),
        styled(f" at {sealed.revision}", dim=True),
    )
    source = "" if sealed.goal_from in ("the handoff", "nowhere") else f" (from {sealed.goal_from})"
    say(f"  goal         {one_line(sealed.goal, 100)}", styled(source, dim=True))
    say(f"  artifacts    {listing(sealed.artifacts) or 'none named'}")
    say(f"  permissions  {sealed.permissions}")
    if sealed.unknown:
        say(f"  unknown      {listing(sealed.unknown)}", styled(" (nobody stated them)", dim=True))
    if sealed.moved:
        say("Dropped by the rewrite, and kept in the register:")
        output.entries(sealed.moved)
    if sealed.ended:
        say("Ended:")
        output.entries(sealed.ended)
    for old, new in sealed.reworded:
        say(f'Reworded: "{old}" now reads "{new}"')
    output.findings(sealed.findings, err=True)


def _confirm_commit(project: Project, files: list[str]) -> None:
    if diff := handoff_diff(project):
        for line in diff_lines(diff):
            talk(line)
    talk(f"To commit: {listing(files, 40)}")
    if not agrees("Commit?"):
        raise Refused(
            "The handoff is sealed, and not committed.", "`--yes` commits without asking."
        )


@click.command()
@click.option(
    "--reason", metavar="TEXT", default="", help="Why; it is kept in the seal and the log."
)
@click.option(
    "--restore-permissions",
    is_flag=True,
    help="Give back all that the settings allow, whatever handoffs gave up.",
)
@handoff_option
@directory_option
@json_option
def accept(reason: str, restore_permissions: bool, handoff: str | None) -> None:
    """Clear a stop, once you have seen what changed. For a person only.

    It covers the findings that were shown, frees running sessions at once, and reseals the
    handoff so that other clones agree. It also lets hooks run the commands of passdown.toml.

    \b
    Example:
      passdown accept --reason "the template change is fine"
    """
    accepted = api.accept(
        directory(), reason, handoff=handoff, restore_permissions=restore_permissions
    )
    if output.as_json(accepted):
        return
    for command in accepted.commands:
        say(styled("accepted", "green"), f"  {command}, which hooks may now run")
    for command in accepted.unseen_commands:
        say(styled("not accepted", "warning"), f"  {command}")
    if accepted.unseen_commands:
        say("If that is safe to run, a person runs `passdown accept` again, outside any agent.")
    if not accepted.findings and not accepted.resealed:
        if not accepted.commands and not accepted.unseen_commands:
            say("Nothing is stopped, so there is nothing to accept.")
        return
    for finding in accepted.findings:
        say(styled("accepted", "green"), f"  {finding}")
    say(f"Permissions: {accepted.permissions}.")
    if accepted.resealed:
        say("The handoff is resealed. Commit it, so that other clones agree.")
    else:
        say("The next session may repair the handoff.")


@click.command()
@handoff_option
@directory_option
@json_option
def export(handoff: str | None) -> None:
    """Print the contract as JSON.

    \b
    Example:
      passdown export > contract.json
    """
    output.print_json(api.export(directory(), handoff=handoff).to_json())


@click.command()
@directory_option
@json_option
def schema() -> None:
    """Print the contract's JSON Schema.

    \b
    Example:
      passdown schema > contract.schema.json
    """
    output.print_json(api.schema())
