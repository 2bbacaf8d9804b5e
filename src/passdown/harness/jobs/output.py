"""Try a command, and find in all that it printed the line that says why it failed."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from passdown.base.redact import scrub
from passdown.base.text import one_line, printable, without_colour
from passdown.system.processes import run_process
from passdown.tasks.checks import Checker

_MISSING = re.compile(
    r"Cannot find (module|package) |No module named |No such file or directory|ENOENT"
    r"|: (command )?not found|is not recognized as|directory not found|Failed to spawn"
)
_ERROR = re.compile(r"(?i)error|\bERR|fatal|fail|cannot|could not|missing")
_NOISE = re.compile(
    r"Node\.js v|at |throw |npm (error|ERR!)( code \w+$| A complete log|$)|npm warn"
)


class Tried(NamedTuple):
    code: int | None  # None when it timed out
    lines: list[str]

    @property
    def passed(self) -> bool:
        return self.code == 0

    @property
    def missing(self) -> list[str]:
        """The lines that name a program, module or file that is not there."""
        return list(filter(_MISSING.search, self.lines))

    @property
    def cause(self) -> str:
        if self.code is None:
            return "it timed out"
        telling = self.missing or list(filter(_ERROR.search, self.lines)) or self.lines[-1:]
        return shown(telling[0]) if telling else f"it exited with {self.code}, and said nothing"


def shown(line: str) -> str:
    return one_line(printable(scrub(line)), 300).rstrip(".")


def try_command(checker: Checker, command: str, env: Mapping[str, str]) -> Tried:
    ran = run_process(
        command,
        checker.folder,
        checker.timeout,
        env={**checker.env, **env},
        cancel=checker.cancel,
        inside=checker.inside,
    )
    said = without_colour(f"{ran.stdout}\n{ran.stderr}").replace(str(checker.folder), ".")
    lines = map(str.strip, said.splitlines())
    return Tried(ran.code, [line for line in lines if line and not _NOISE.match(line)])
