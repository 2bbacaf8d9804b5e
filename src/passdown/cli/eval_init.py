"""`passdown eval --init`: write a suite."""

from __future__ import annotations

from pathlib import Path

from passdown.base.errors import PassdownError
from passdown.base.text import plural
from passdown.cli import output
from passdown.cli.options import directory
from passdown.transfer.job import SCRIPTED
from passdown.transfer.mining.write import write_from_history
from passdown.transfer.starter import write_starter


def write_suite(path: Path, init: bool, from_git: bool, from_run: bool) -> None:
    if not init or (from_git and from_run):
        raise PassdownError(
            "--from-git and --from-run each say where --init finds its tasks.",
            "Give --init and one of them.",
        )
    if not (from_git or from_run):
        write_starter(path)
        if not output.as_json({"suite": str(path)}):
            output.say(f"Wrote {path}. Try it: passdown eval {path} --agent {SCRIPTED}")
        return
    output.talk("Running each commit's tests in a copy, before its change and after.")
    found = write_from_history(path, directory(), from_run=from_run, progress=output.talk)
    tasks = [case.id for case in found.tasks]
    left_out = dict(found.left_out)
    if output.as_json(
        {"suite": str(path), "tasks": tasks, "left_out": left_out, "warnings": found.notes}
    ):
        return
    for line in (*found.reasons, *found.notes):
        output.say(line)
    output.say(f"Wrote {plural(len(tasks), 'task')} to {path}.")
    output.say(f"See what it would start: passdown eval {path} --agent NAME --dry-run")
