"""Run a check, and say which of passed, failed, timed out and could not run it was."""

from __future__ import annotations

import re
import threading
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from passdown.base.errors import PassdownError
from passdown.base.redact import redact, scrub
from passdown.base.text import now, printable, without_colour
from passdown.contract.globs import path_matches
from passdown.system.processes import run_process
from passdown.system.revision import Snapshot, digest
from passdown.tasks.task import Evidence, Task

_OUTPUT_KEPT = 1200
_NOT_RUN = (126, 127, 9009)  # the shell's codes for a program that is missing or not executable
# How Python, Node and the shells say that the module or script to start is not there.
_NOT_FOUND = (
    r"(?:python[\w.]*: (?:No module named |can't open file '"
    r"|Error while finding module specification for ')|sh: 0: (?:cannot|Can't) open "
    r"|Error: Cannot find module ')([^'\n:]+)"
)
# No task is to write one of these, so its absence is never the work left undone.
_PYTHON_TOOLS = ("pytest", "mypy", "ruff", "flake8", "pylint", "black", "coverage", "tox", "nox")
# How pytest, unittest, Go and Jest name what failed.
_FAILING = r"(?m)^[ \t-]*(?:FAILED|FAIL|ERROR):?[ \t]+(\w\S*(?: \([A-Za-z_][\w.]*\))?)"
_RUNNER_SETTINGS = (
    *("conftest.py", "pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini", "noxfile.py"),
    *("package.json", "jest.config.*", "vitest.config.*", "playwright.config.*", ".mocharc*"),
    *("Makefile", "justfile", "Cargo.toml", "pom.xml", "build.gradle*", "phpunit.xml*", ".rspec"),
    *("*ruff.toml", "mypy.ini", "eslint.config.*", "sitecustomize.py"),
)


class Checked(NamedTuple):
    command: str
    result: Literal["passed", "failed", "timed out", "could not run"]
    output: str
    failing: frozenset[str] = frozenset()  # the tests that its whole output names as failing
    missing: str = ""  # the script or module that it failed to find, which may be the very work

    def __str__(self) -> str:
        return f"`{self.command}` {self.result}" + (f":\n{self.output}" if self.output else ".")


class Checker(NamedTuple):
    folder: Path
    timeout: float
    env: Mapping[str, str] = {}
    cancel: threading.Event | None = None
    inside: Sequence[str] = ()  # the sandbox's command
    scratch: Path | None = None  # where a check may write its report; else the system's

    def run(self, command: str) -> Checked:
        ran = run_process(
            command, self.folder, self.timeout, env=self.env, cancel=self.cancel, inside=self.inside
        )
        said = without_colour(ran.stdout + ran.stderr).replace(str(self.folder), ".")
        output = printable(scrub(said[-4 * _OUTPUT_KEPT :])).strip()
        if len(output) > _OUTPUT_KEPT:
            output = "[cut] " + output[-_OUTPUT_KEPT:]
        if ran.code is None:
            return Checked(command, "timed out", output)
        # A script of the project's own that is not there yet may be the very work.
        unwritten = re.match(r"\./\S+", command) and not (self.folder / command.split()[0]).exists()
        missing = command.split()[0][2:] if unwritten else _not_found(command, said)
        if (ran.code in _NOT_RUN and not unwritten) or (ran.code and missing in _PYTHON_TOOLS):
            return Checked(command, "could not run", output)
        if ran.code:
            failing = frozenset(re.findall(_FAILING, said))
            return Checked(command, "failed", output, failing, missing)
        return Checked(command, "passed", output)

    def first_failure(self, commands: Iterable[str]) -> Checked | None:
        ran = map(self.run, dict.fromkeys(filter(None, commands)))
        return next((checked for checked in ran if checked.result != "passed"), None)


def _not_found(command: str, said: str) -> str:
    """Only what the command itself names: a failed import further in is the code's own fault."""
    found = re.search(_NOT_FOUND, said[-_OUTPUT_KEPT:])
    name = re.split(r"[\\/]", found[1].strip())[-1] if found else ""
    return name if name in re.findall(r"[\w.-]+", command) else ""


def refuse_unsafe_check(check: str) -> None:
    if check != printable(check):
        raise PassdownError("The check holds a control character.", "Put the command in a script.")
    if secrets := redact(check)[1]:
        raise PassdownError(
            f"The check holds a secret ({secrets[0]}), and it would be committed.",
            "Use an environment variable.",
        )


def evidence_for(task: Task, snapshot: Snapshot, revision: str = "") -> Evidence:
    protected = {
        path: id_
        for path, id_ in (snapshot.files.items() if task.protect else ())
        if any(path_matches(glob, path) for glob in task.protect)
    }
    return Evidence(
        task.check, revision or snapshot.revision, now(), digest(protected) if protected else ""
    )


def bearing_on_checks(paths: Iterable[str], commands: Iterable[str]) -> list[str]:
    """The changed files that a check names, or that configure a test runner."""
    named = {
        word.removeprefix("./").rstrip("/")
        for c in commands
        for word in re.findall(r"[\w./@+-]+", c)
    }
    return [
        path
        for path in paths
        if any(path == name or path.startswith(name + "/") for name in named)
        or any(path_matches(f"**/{glob}", path) for glob in _RUNNER_SETTINGS)
    ]
