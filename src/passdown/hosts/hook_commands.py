"""The shell commands that start our hooks, and how ours are told from a user's own.

A host may trust a hash of each definition, so any edit here makes its users approve them again.
"""

from __future__ import annotations

import re
import shlex
from typing import NamedTuple

from passdown.hosts.table import HOSTS

ON_PATH = ("passdown",)
CRASHED = "passdown could not check this call. Ask the person to run: passdown doctor"
_OURS = re.compile(rf"\bpassdown hook (?:{'|'.join(HOSTS)}) --event \w+(?: --level \w+)?;? ?[;}}]")
GONE = (
    "passdown is no longer where its hooks expect it, nor on PATH, so nothing is briefed or"
    " guarded. Install it again and run passdown init, or remove its hooks."
)
_SAY_GONE = f"""echo '{{"systemMessage": "{GONE}"}}'"""


class Call(NamedTuple):
    """What one hook's command does."""

    first: tuple[str, ...]  # the program to try before PATH, if any
    arguments: str
    gate: bool  # it can refuse a tool call
    interpreter: str = ""  # without which `first` cannot start
    warns: bool = False  # when neither `first` nor PATH has passdown

    @property
    def present(self) -> str:
        paths = filter(None, (self.first[0], self.interpreter))
        return "test " + " -a ".join(f"-x {shlex.quote(path)}" for path in paths)


def is_ours(hook: object) -> bool:
    return isinstance(hook, dict) and bool(_OURS.search(str(hook.get("command"))))


def _opening_test(command: str) -> list[str]:
    """A command's words, from where `Call.present` would stand."""
    try:
        return shlex.split(command.removeprefix("if "))
    except ValueError:
        return []


def named_program(command: str) -> str | None:
    """The path that one of our commands tries before PATH."""
    if found := re.match(r"if \(Test-Path -LiteralPath '((?:[^']|'')*)'", command):
        return found[1].replace("''", "'")
    words = _opening_test(command)
    if words[:2] != ["test", "-x"] or len(words) < 3:
        return None
    return words[2].removesuffix(";")


def named_interpreter(command: str) -> str:
    """The Python without which one of our commands passes over that path."""
    words = _opening_test(command)
    if words[3:5] != ["-a", "-x"] or len(words) < 6:
        return ""
    return words[5].removesuffix(";")


def powershell_script(hook: dict[str, object]) -> str:
    """A definition's command for PowerShell, under whatever key its host wants it."""
    starts = ("if (Test-Path ", "if (Get-Command ")
    return next((str(value) for value in hook.values() if str(value).startswith(starts)), "")


def any_shell(call: Call) -> str:
    """Only what sh, zsh and fish have in common, for a host that uses the login shell."""
    start = "exec " if call.gate else ""
    run = f"command -v passdown >/dev/null && {start}passdown {call.arguments}"
    if call.first:
        first = f"{call.present} && {start}{shlex.join(call.first)} {call.arguments}"
        run = f"{first}; {run}" if call.gate else f"{first}; ! {call.present} && {run}"
    if call.warns:
        run += f"; {call.present} || command -v passdown >/dev/null || {_SAY_GONE}"
    return f"{run}; exit 0"


def bash(call: Call) -> str:
    """No variables, since a host may expand those in its settings before the shell sees them."""
    run = f"if command -v passdown >/dev/null; then passdown {call.arguments}; "
    run += f"else {_SAY_GONE}; fi" if call.warns else "fi"
    if call.first:
        run = f"if {call.present}; then {shlex.join(call.first)} {call.arguments}; el{run}"
    if not call.gate:
        return f"{run}; exit 0"
    return f"{run}; case $? in 0) ;; 2) exit 2;; *) echo '{CRASHED}' >&2; exit 2;; esac"


def powershell(call: Call) -> str:
    # PowerShell takes curly single quotes for quotes too.
    words = ["'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'" for word in call.first]
    run = f"if (Get-Command passdown -ErrorAction Ignore) {{ passdown {call.arguments} }}"
    if call.warns:  # with no double quotes, which a command line may lose
        run += f" else {{ ConvertTo-Json @{{systemMessage = '{GONE}'}} }}"
    if call.first:
        first = f"& {' '.join(words)} {call.arguments}"
        run = f"if (Test-Path -LiteralPath {words[0]}) {{ {first} }} else{run}"
    if not call.gate:
        return f"{run}; exit 0"
    return (
        f"{run}; if ($LASTEXITCODE -eq 2) {{ exit 2 }}; "
        f"if ($LASTEXITCODE) {{ [Console]::Error.WriteLine('{CRASHED}'); exit 2 }}; exit 0"
    )
