"""The shell commands that start our hooks, and how ours are told from a user's own.

A host may trust a hash of each definition, so any edit here makes its users approve them again.
In each command, `first` is the program to try before PATH, and a `gate` can refuse a tool call.
"""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence

from passdown.hosts.table import HOSTS

ON_PATH = ("passdown",)
_CRASHED = "passdown could not check this call. Ask the person to run: passdown doctor"
_OURS = re.compile(rf"\bpassdown hook (?:{'|'.join(HOSTS)}) --event \w+;? ?[;}}]")


def is_ours(hook: object) -> bool:
    return isinstance(hook, dict) and bool(_OURS.search(str(hook.get("command"))))


def named_program(command: str) -> str | None:
    """The path that one of our commands tries before PATH."""
    if found := re.match(r"if \(Test-Path -LiteralPath '((?:[^']|'')*)'", command):
        return found[1].replace("''", "'")
    try:
        words = shlex.split(command.removeprefix("if "))
    except ValueError:
        return None
    if words[:2] != ["test", "-x"] or len(words) < 3:
        return None
    return words[2].removesuffix(";")


def any_shell(first: Sequence[str], arguments: str, gate: bool) -> str:
    """Only what sh, zsh and fish have in common, for a host that uses the login shell."""
    start = "exec " if gate else ""
    fallback = f"command -v passdown >/dev/null && {start}passdown {arguments}; exit 0"
    if not first:
        return fallback
    present = f"test -x {shlex.quote(first[0])}"
    otherwise = "" if gate else f"! {present} && "
    return f"{present} && {start}{shlex.join(first)} {arguments}; {otherwise}{fallback}"


def bash(first: Sequence[str], arguments: str, gate: bool) -> str:
    """No variables, since a host may expand those in its settings before the shell sees them."""
    run = f"if command -v passdown >/dev/null; then passdown {arguments}; fi"
    if first:
        run = f"if test -x {shlex.quote(first[0])}; then {shlex.join(first)} {arguments}; el{run}"
    if not gate:
        return f"{run}; exit 0"
    return f"{run}; case $? in 0) ;; 2) exit 2;; *) echo '{_CRASHED}' >&2; exit 2;; esac"


def powershell(first: Sequence[str], arguments: str, gate: bool) -> str:
    # PowerShell takes curly single quotes for quotes too.
    words = ["'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'" for word in first]
    run = f"if (Get-Command passdown -ErrorAction Ignore) {{ passdown {arguments} }}"
    if first:
        call = f"& {' '.join(words)} {arguments}"
        run = f"if (Test-Path -LiteralPath {words[0]}) {{ {call} }} else{run}"
    if not gate:
        return f"{run}; exit 0"
    return (
        f"{run}; if ($LASTEXITCODE -eq 2) {{ exit 2 }}; "
        f"if ($LASTEXITCODE) {{ [Console]::Error.WriteLine('{_CRASHED}'); exit 2 }}; exit 0"
    )
