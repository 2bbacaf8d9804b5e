"""PowerShell's everyday cmdlets, as far as Bash's syntax shows their arguments."""

from __future__ import annotations

from passdown.guard.effects import EDITS, FILE, OTHER, READS, TREE, is_known
from passdown.guard.shell.call import Call
from passdown.guard.shell.writers import transfer

_READS = """get-content gc get-childitem gci get-item gi get-location test-path resolve-path
    select-string sls select-object sort-object measure-object format-list format-table out-string
    get-command get-date get-filehash get-process write-output write-host"""
_WRITES = "set-content add-content ac clear-content clc out-file tee-object new-item ni"
_REMOVES = "remove-item ri del erase rd"
_MOVES = "move-item mi move"
_COPIES = "copy-item cpi copy"
_RENAMES = "rename-item rni ren"
_NETWORK = "invoke-webrequest iwr invoke-restmethod irm"
_PATH_PARAMETERS = ("-path", "-literalpath", "-filepath")
_VALUED = """-value -encoding -itemtype -type -filter -include -exclude -erroraction -inputobject
    -destination -newname -name -outfile -totalcount -tail -width"""


def judge(call: Call) -> str | None:
    """What the call does, or None if its program is no such cmdlet."""
    program = call.program
    if program in _READS.split():
        return _read(call)
    files, named = _arguments(call.args)
    if program in _NETWORK.split():
        call.uses_network()
        call.writes([named.get("-outfile", "")])
    elif program in _WRITES.split():
        folder = files[0] if files else "."
        call.writes([f"{folder}/{named['-name']}"] if "-name" in named else _listed(files[:1]))
        return OTHER if _may_run_code(call) else EDITS
    elif program in _REMOVES.split():
        call.writes(_listed(files), TREE)
    elif program in _RENAMES.split() and files:
        folder = files[0].rpartition("/")[0] or "."
        call.writes(files[:1], TREE)
        call.writes([f"{folder}/{named.get('-newname', files[-1])}"], FILE)
    elif program in _MOVES.split() or program in _COPIES.split():
        if "-destination" in named:
            files.append(named["-destination"])
        if files:
            transfer(call, ["-r", "--", *_listed(files)], moves=program in _MOVES.split())
    else:
        return None
    return OTHER


def _read(call: Call) -> str:
    if call.program in ("get-content", "gc"):
        call.reads(_listed(_arguments(call.args)[0]))
    return OTHER if _may_run_code(call) else READS


def _may_run_code(call: Call) -> bool:
    """Any argument may be a script block."""
    return any("{" in arg or not is_known(arg) for arg in call.args)


def _arguments(args: list[str]) -> tuple[list[str], dict[str, str]]:
    """The operands, with a path that is given by name first, and the other parameters' values."""
    operands: list[str] = []
    named = {}
    rest = iter(args)
    for arg in rest:
        if arg.lower() in _PATH_PARAMETERS:
            operands.insert(0, next(rest, ""))
        elif arg.lower() in _VALUED.split():
            named[arg.lower()] = next(rest, "")
        elif not arg.startswith("-"):
            operands.append(arg)
    return operands, named


def _listed(operands: list[str]) -> list[str]:
    return [name for operand in operands for name in operand.split(",") if name]
