"""The hooks that each host is given.

Codex trusts a hash of each definition, so any edit here makes every user approve them again.
"""

from __future__ import annotations

import os
import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

HookTable = dict[str, list[dict[str, Any]]]

ON_PATH = ("passdown",)
EVENTS = {
    "claude": (
        *("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure"),
        *("SubagentStart", "Stop", "SessionEnd"),
    ),
    "codex": (
        *("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse"),
        *("SubagentStart", "Stop", "SessionEnd"),
    ),
    "gemini": (
        "SessionStart",
        "BeforeAgent",
        "BeforeTool",
        "AfterTool",
        "AfterAgent",
        "SessionEnd",
    ),
}
_GATES = ("PreToolUse", "BeforeTool")
_SECONDS = 600  # any hook may have to stand up, which runs the project's own commands
_SESSION_END_SECONDS = 3  # the most that Codex allows
_CRASHED = "passdown could not check this call. Ask the person to run: passdown doctor"
_OURS = re.compile(r"\bpassdown hook (?:claude|codex|gemini) --event \w+;? ?[;}]")


def installed_program() -> list[str]:
    """The command that starts this very installation, whatever is on PATH."""
    from importlib.metadata import PackageNotFoundError, files

    try:
        recorded = files("passdown") or []
    except PackageNotFoundError:
        recorded = []
    for file in recorded:
        if file.name in ("passdown", "passdown.exe"):
            script = Path(os.path.abspath(file.locate()))
            if script.is_file() and os.access(script, os.X_OK):
                return [script.as_posix()]
    return [Path(sys.executable).as_posix(), "-P", "-m", "passdown"]


def hook_table(
    host: str, program: Sequence[str] = ON_PATH, *, windows: bool = os.name == "nt"
) -> HookTable:
    """The value of "hooks" in a host's settings. `program` is tried first, then PATH."""
    first = () if tuple(program) == ON_PATH else tuple(program)
    return {event: [{"hooks": [_hook(host, event, first, windows)]}] for event in EVENTS[host]}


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


def _hook(host: str, event: str, first: Sequence[str], windows: bool) -> dict[str, Any]:
    gate = event in _GATES
    arguments = f"hook {host} --event {event}"
    seconds = _SESSION_END_SECONDS if event == "SessionEnd" else _SECONDS
    hook: dict[str, Any] = {"type": "command"}
    if host == "gemini":
        spell = _powershell if windows and first else _bash
        return hook | {"command": spell(first, arguments, gate), "timeout": seconds * 1000}
    hook["command"] = _any_shell(first, arguments, gate)
    # Claude Code uses Git Bash on Windows. A shared file must serve every system.
    if host == "codex" and (windows or not first):
        hook["commandWindows"] = _powershell(first, arguments, gate)
    hook["timeout"] = seconds
    if gate:
        hook["onFailure"] = "block"  # on Stop this would make Codex loop
    return hook


def _any_shell(first: Sequence[str], arguments: str, gate: bool) -> str:
    """Only what sh, zsh and fish have in common, since Codex uses the login shell."""
    start = "exec " if gate else ""
    fallback = f"command -v passdown >/dev/null && {start}passdown {arguments}; exit 0"
    if not first:
        return fallback
    present = f"test -x {shlex.quote(first[0])}"
    otherwise = "" if gate else f"! {present} && "
    return f"{present} && {start}{shlex.join(first)} {arguments}; {otherwise}{fallback}"


def _bash(first: Sequence[str], arguments: str, gate: bool) -> str:
    """No variables: Gemini expands those in its settings before the shell sees them."""
    run = f"if command -v passdown >/dev/null; then passdown {arguments}; fi"
    if first:
        run = f"if test -x {shlex.quote(first[0])}; then {shlex.join(first)} {arguments}; el{run}"
    if not gate:
        return f"{run}; exit 0"
    return f"{run}; case $? in 0) ;; 2) exit 2;; *) echo '{_CRASHED}' >&2; exit 2;; esac"


def _powershell(first: Sequence[str], arguments: str, gate: bool) -> str:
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
