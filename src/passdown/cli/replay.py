"""`passdown replay`: one of the harness's sessions, run again."""

from __future__ import annotations

import sys

import click

from passdown.cli import output
from passdown.cli.log import find_session, print_comparison, session_in_full
from passdown.cli.options import agent_options, directory, directory_option, json_option
from passdown.cli.output import talk
from passdown.cli.run import INTERRUPTED_EXIT, cancelled_by_signals
from passdown.cli.run_display import Display
from passdown.harness.replay import agent_for, replay_session
from passdown.project import Project
from passdown.records.caller import require_person
from passdown.system.processes import Cancelled


@click.command()
@click.argument("session_id", metavar="ID")
@agent_options
@click.option("--keep", is_flag=True, help="Keep the worktree, to look at the work.")
@directory_option
@json_option
def replay(
    session_id: str, agent: str, agent_command: str, agent_acp: str, model: str, keep: bool
) -> None:
    """Run a session again in a scratch worktree, and compare.

    It gets the same files, prompt and permissions, and by default the same agent. Your files and
    tasks stay as they are. Exits 0 if the task's checks then pass. For a person only.

    The checks, `setup` and limits are today's, and the conversation is always new. Give a command
    again if it held a secret. A session that began with unfinished work can be replayed until `git
    gc` prunes that, after two weeks by default. After a kill, remove the worktree with `git
    worktree remove --force`.

    \b
    Examples:
      passdown replay 3f9a12c4
      passdown replay 3f9a --agent codex --keep
    """
    require_person("replay")
    project = Project(directory())
    original = find_session(project.store, session_id)
    chosen = agent_for(original, agent, agent_command, model, agent_acp)
    try:
        with cancelled_by_signals() as cancel, Display(cancel) as display:
            again, kept = replay_session(
                project, original, chosen, keep=keep, report=display.update, cancel=cancel
            )
    except Cancelled:
        talk("The replay was interrupted, and its worktree is removed.")
        sys.exit(INTERRUPTED_EXIT)
    facts = {"original": session_in_full(original), "replay": session_in_full(again, original.id)}
    if not output.as_json(facts | {"worktree": kept or None}):
        print_comparison(original, again, ("original", "replay"))
    if kept:
        talk(f"Its work is in {kept}. Remove that with `git worktree remove --force {kept}`.")
    sys.exit(0 if again.result == "passed" else 1)
