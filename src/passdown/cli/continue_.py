"""`passdown continue`: go on with the work in any agent.

Without hooks, the briefing's file is attached to the first prompt, added to the instructions, or
named in the prompt, as the agent allows. The file is removed when the agent exits. A session's own
files are those last written during a turn of it that edited them or ran a command.
"""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from passdown.base.errors import PassdownError, Refused, Stopped
from passdown.base.text import age_of, listing, plural, timestamp
from passdown.briefing.compose import compose
from passdown.cli import output
from passdown.cli.continue_agents import choose_agent, has_hooks, program_of
from passdown.cli.options import directory, directory_option, handoff_option
from passdown.cli.output import say, talk
from passdown.cli.terminal import is_at_terminal
from passdown.contract.findings import stops
from passdown.handoff.seal import short_hash
from passdown.hooks.in_use import uses_passdown
from passdown.hosts.conversation import READ_BYTES, Launch
from passdown.hosts.table import HOSTS
from passdown.project import Project
from passdown.records.agent_shell import inside_agent
from passdown.records.caller import require_person
from passdown.records.checkpoints import work_of
from passdown.records.conversations import PastSession
from passdown.records.record import TERMINAL
from passdown.records.threads import threads_here
from passdown.records.words import OPENING
from passdown.sealing.accept import accept
from passdown.sessions.read_back import read_back
from passdown.sessions.session import Session, stand_up
from passdown.store.layout import CHARSETS, HANDOFF_VARIABLE, TRAIL_ANNOUNCED
from passdown.store.store import Store
from passdown.system.charsets import cache_charsets_in

_ENDINGS = {
    "answered": "",
    "failed": ", cut off by an error",
    "interrupted": ", interrupted",
}
_IF_FINISHED = "If none is left, say so and wait."
_TRAIL_NOTICE = (
    "passdown keeps the requests and closing messages that it read, on this machine and out of"
    " git. `passdown prune --trail` deletes them, and `trail = false` under [policy] in"
    " passdown.toml turns this off."
)


@click.command("continue")
@click.argument("agent", type=click.Choice(list(HOSTS)), required=False, metavar="[AGENT]")
@click.argument("arguments", nargs=-1, metavar="[-- ARGUMENTS]")
@click.option("--print", "only_print", is_flag=True, help="Print the briefing, and start nothing.")
@handoff_option
@directory_option
def continue_(
    agent: str | None, arguments: tuple[str, ...], only_print: bool, handoff: str | None
) -> None:
    """Start an agent here, briefed on the last session in any agent.

    It needs no `init`: without hooks it reads the agents' own transcripts of this project.
    Without AGENT it chooses one, and says why. For a person only.

    \b
    Examples:
      passdown continue codex
      passdown continue claude -- --model opus
      passdown continue --print
    """
    _require_own_terminal()
    project = Project(directory(), handoff)
    if agent and not only_print:
        program_of(agent)
    with _scratch_folder() as scratch:
        keeps_store = project.git is not None or uses_passdown(str(project.root))
        if not keeps_store:  # it would lie in the person's folder
            project.store = Store(project.root, scratch / "store")
            cache_charsets_in(project.store.path(CHARSETS))
        past = read_back(project) if project.settings.policy.trail else []
        session = _stand_up(project)
        _tell_sources(session, past)
        if keeps_store and past and not project.store.path(TRAIL_ANNOUNCED).exists():
            talk(_TRAIL_NOTICE)
            project.store.write_bytes(TRAIL_ANNOUNCED, b"")
        if only_print:
            say(session.briefing.rstrip("\n"))
            if session.record.blocked:
                raise _stopped(session)
            return
        if session.record.stopped:
            session = _settle_stop(session)
        _require_something_to_continue(session)
        if agent is None:
            agent, why = choose_agent(project, past)
            talk(why)
        sys.exit(_start(agent, arguments, session, scratch))


def _require_own_terminal() -> None:
    """Without hooks there is no guard to keep an agent from reading the person's transcripts."""
    require_person("continue")
    if inside_agent():
        raise Refused(
            "Only a person may continue in another agent, and an agent started this shell.",
            "Leave the agent, or open another terminal, and run it there.",
        )


@contextlib.contextmanager
def _scratch_folder() -> Iterator[Path]:
    """Only its owner can read it. Agents will not read a file in git's folder without asking."""
    with tempfile.TemporaryDirectory(prefix="passdown-", ignore_cleanup_errors=True) as folder:
        yield Path(folder).resolve()


def _stand_up(project: Project) -> Session:
    session = stand_up(project, TERMINAL, short_hash(project.handoff_name))
    if session.state.seal is None and not uses_passdown(str(project.root)):
        # The project does not use passdown, so the agent is not asked to write a handoff.
        session.briefing = compose(session.state, session.record)
    return session


def _tell_sources(session: Session, past: list[PastSession]) -> None:
    project = session.project
    if not project.settings.policy.trail:
        talk("`trail = false` is set, so no transcript was read.")
        return
    if past:
        last = past[0]
        ending = _ENDINGS.get(last.ending, ", with no answer to its last request")
        age = age_of(timestamp(last.ended))
        talk(f"The last session here was in {HOSTS[last.host].title}, {age} ago{ending}.")
    else:
        talk("No agent has a transcript of this project and branch.")
    for read in past:
        file = read.conversation.file
        if read.is_cut:
            talk(f"Only the end of a long conversation in {HOSTS[read.host].title} was read.")
        elif os.path.isfile(file) and os.path.getsize(file) > READ_BYTES:
            talk(f"Only the last {READ_BYTES >> 20} MB of {file} were read.")
    threads = threads_here(project)
    requests = {turn.request for thread in threads for turn in thread.turns} - {""}
    files: set[str] = set()
    for thread in threads:
        files.update(*work_of(project, thread.record, lambda: session.state.snapshot))
    if requests or files:
        work = f", and uncommitted work in {listing(sorted(files), 5)}" if files else ""
        talk(f"Passing on {plural(len(requests), 'request')}{work}.")


def _stopped(session: Session) -> Stopped:
    return Stopped(
        f"The project is not as the handoff expects ({session.record.stop_line}).",
        "If that is fine, run `passdown accept`, then this command again.",
    )


def _settle_stop(session: Session) -> Session:
    """Before the agent starts: it takes over the screen, and may have no guard to hold it."""
    output.findings(stops(session.findings), err=True)
    if not session.record.blocked:
        return session
    if not is_at_terminal() or not click.confirm("Accept this, and go on?", err=True):
        raise _stopped(session)
    accept(session.project, "accepted to continue", shown_to=session.record, reseal=False)
    again = _stand_up(session.project)
    if again.record.blocked:
        raise _stopped(again)
    return again


def _require_something_to_continue(session: Session) -> None:
    if not (session.state.history.ever_written or threads_here(session.project)):
        raise Refused(
            f"There is nothing to continue in {session.project.root}: no handoff, and no trail.",
            "Run this in the folder, and on the branch, where the agent worked.",
        )


def _start(agent: str, arguments: Sequence[str], session: Session, scratch: Path) -> int:
    """The briefing goes in a file, since anyone on the machine can read a command line."""
    host = HOSTS[agent]
    if not is_at_terminal():
        raise PassdownError(
            f"{host.title} needs a terminal, and this is not one.",
            "`passdown continue --print` prints the briefing.",
        )
    file = scratch / "briefing.md"
    file.write_text(session.briefing, encoding="utf-8", errors="replace")
    prompt = f"{OPENING} {_IF_FINISHED} If you have not been given the briefing, first read {file}"
    attach = not has_hooks(session.project, agent)
    launch: Launch = host.load("conversation").launch(prompt, file, attach)
    talk(f"Starting {host.title}.")
    command = [program_of(agent), *launch.arguments, *arguments]
    environment = os.environ | launch.variables | {"PWD": str(session.project.root)}
    if session.project.scope:
        environment[HANDOFF_VARIABLE] = str(session.project.handoff_path)
    return _wait_for(subprocess.Popen(command, cwd=session.project.root, env=environment))


def _wait_for(agent: subprocess.Popen[bytes]) -> int:
    """Outlive it, even if the window closes, so that the briefing's file is removed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the terminal sends it to the agent too
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda number, _: agent.send_signal(number))
    code = agent.wait()
    return code if code >= 0 else 128 - code
