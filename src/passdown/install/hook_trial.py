"""Running installed hook commands as their host would, with an event that changes nothing.

A cloned repository can hold any text in a hook file, so only what `init` writes is ever run.
"""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from passdown.base.text import one_line
from passdown.hosts.events import PROBE_EVENT
from passdown.hosts.hook_commands import ON_PATH
from passdown.install.program import cache_around, installed_program
from passdown.system.processes import Ran, run_process

SECONDS = 30
_AS_MODULE = ("-P", "-m", "passdown")
FIRST_RELEASE = "0.1.0, which ignores the sample event"


class Command(NamedTuple):
    event: str
    words: list[str]


class Outcome(NamedTuple):
    version: str = ""  # of the passdown that answered
    fault: str = ""  # with neither, the command ended well and said nothing


def as_init_starts(path: str | None) -> tuple[str, ...] | None:
    """The words with which `init` would start the program at this path, if it ever would."""
    if path is None:
        return ON_PATH
    name = os.path.basename(path).lower().removesuffix(".exe")
    if name == "passdown":
        return (path,)
    return (path, *_AS_MODULE) if name.startswith(("python", "pypy")) else None


def may_have_come_with(root: Path, program: Sequence[str]) -> bool:
    """Whether the program could be the project's own file, and is not the one that is running."""
    if tuple(program) == ON_PATH or list(program) == installed_program():
        return False
    path = Path(program[0])
    # Under these, a name means another file to the hook than it does to us.
    relative = path.parts[1:2] in (("proc",), ("dev",)) or ".." in path.parts
    if relative or not path.is_absolute() or program[0].startswith(("//", "\\\\")):
        return True
    places = (os.path.realpath(path), os.path.realpath(path.parent))
    return os.path.lexists(path) and any(Path(place).is_relative_to(root) for place in places)


def is_in_a_cache(path: str) -> bool:
    """As is a program that `uvx` or `pipx run` fetched."""
    return cache_around(Path(path).parent.parent) is not None


def hosts_path() -> str:
    """PATH, less what `uvx`, `uv run` or `pipx run` added for this command alone."""
    folders = [folder for folder in os.get_exec_path() if os.path.isabs(folder)]
    if "UV_RUN_RECURSION_DEPTH" in os.environ:
        with contextlib.suppress(ValueError):
            folders.remove(os.path.dirname(sys.executable))
    return os.pathsep.join(f for f in folders if not is_in_a_cache(os.path.join(f, "passdown")))


def on_hosts_path() -> str | None:
    return shutil.which("passdown", path=hosts_path())


def version_of(program: Sequence[str], root: Path) -> Outcome:
    ran = _run([*program, "--version"], root)
    if isinstance(ran, Outcome):
        return ran
    name, _, version = ran.stdout.strip().partition(" ")
    if name != "passdown":
        return Outcome(fault="is not passdown")
    return Outcome(one_line(version, 40))


def try_commands(
    calls: Sequence[Command], root: Path, program: Sequence[str]
) -> dict[str, Outcome]:
    """By event. `program` is the one that they should reach, if there is one."""

    def attempt(call: Command) -> Outcome:
        event = {"hook_event_name": PROBE_EVENT, "cwd": str(root), "thorough": call is calls[0]}
        ran = _run(call.words, root, json.dumps(event))
        return ran if isinstance(ran, Outcome) else _answer_in(ran.stdout)

    with ThreadPoolExecutor(4) as pool:
        outcomes = list(pool.map(attempt, calls))
    silent = all(outcome == Outcome() for outcome in outcomes)
    if silent and program and version_of(program, root).version == "0.1.0":
        outcomes = [Outcome(FIRST_RELEASE)] * len(calls)
    return {call.event: outcome for call, outcome in zip(calls, outcomes, strict=True)}


def _run(command: list[str], root: Path, stdin: str = "") -> Ran | Outcome:
    """An outcome, if it failed."""
    try:
        with tempfile.TemporaryDirectory(prefix="passdown-") as cache:  # for the plugin's marks
            env = {"PATH": hosts_path(), "XDG_CACHE_HOME": cache}
            ran = run_process(command, root, SECONDS, env=env, stdin=stdin)
    except (OSError, ValueError) as error:
        why = getattr(error, "strerror", None) or error
        return Outcome(fault=f"could not start {command[0]} ({why})")
    if ran.code is None:
        return Outcome(fault=f"did not finish in {SECONDS} seconds")
    if ran.code or (ran.stderr.strip() and not ran.stdout.strip()):
        said = one_line(ran.stderr.strip().rpartition("\n")[2]) or "nothing"
        return Outcome(fault=f"exited {ran.code}, saying: {said}")
    return ran


def _answer_in(output: str) -> Outcome:
    if not output.strip():
        return Outcome()
    try:
        answer = json.loads(output)
        version, fault = one_line(answer["passdown"], 40), one_line(answer["fault"])
    except (ValueError, LookupError, TypeError, AttributeError):
        return Outcome(fault=f"printed what is no answer of passdown's: {one_line(output, 100)}")
    return Outcome(version, fault and f"reached a damaged installation: {fault}")
