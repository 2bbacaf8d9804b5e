"""`passdown eval --init`: write a suite."""

from __future__ import annotations

import shlex
from pathlib import Path

from passdown.base.errors import PassdownError
from passdown.base.text import plural
from passdown.cli import output
from passdown.cli.options import directory
from passdown.cli.output import say, styled, talk
from passdown.transfer.job import SCRIPTED
from passdown.transfer.mining.write import write_from_history
from passdown.transfer.starter import write_starter

_EDITABLE = (
    "An editable install, or PYTHONPATH, leads Python to this checkout, where a session that looks"
    " can find every task's answer."
)
_EDITABLE_FIX = (
    "Before you run the suite, remove that install (`pip uninstall PROJECT`) or that entry of"
    " PYTHONPATH, and put it back afterwards if your own tests need it. Each session imports its"
    " own copy."
)


def write_suite(path: Path, init: bool, from_git: bool, from_run: bool) -> None:
    if not init or (from_git and from_run):
        raise PassdownError(
            "--from-git and --from-run each say where --init finds its tasks.",
            "Give --init and one of them.",
        )
    if from_git or from_run:
        _from_history(path, from_run)
        return
    write_starter(path)
    if not output.as_json({"suite": str(path)}):
        say(f"Wrote {path}. Try it: {_command(path, SCRIPTED)}")


def _command(path: Path, agent: str) -> str:
    return f"passdown eval {shlex.quote(path.as_posix())} --agent {agent}"


def _from_history(path: Path, from_run: bool) -> None:
    talk("Running each commit's tests in a copy, before its change and after.")
    found = write_from_history(path, directory(), from_run=from_run, progress=talk)
    tasks = [case.id for case in found.tasks]
    warnings = list(found.notes)
    if found.python_finds_checkout:
        warnings.insert(0, f"{_EDITABLE} {_EDITABLE_FIX}")
    if output.as_json(
        {"suite": str(path), "tasks": tasks, "left_out": dict(found.left_out), "warnings": warnings}
    ):
        return
    for line in (*found.reasons, *found.notes):
        say(line)
    say(f"Wrote {plural(len(tasks), 'task')} to {path}.")
    say(f"See what it would start: {_command(path, 'NAME')} --dry-run")
    if found.python_finds_checkout:
        say()
        say(styled(f"Warning: {_EDITABLE}", "warning", bold=True))
        say(_EDITABLE_FIX)
