"""sed and awk, whose scripts can write files and run commands."""

from __future__ import annotations

from passdown.guard.effects import EDITS, OTHER, READS, is_known
from passdown.guard.paths import is_sink
from passdown.guard.shell.call import Call, Options


def sed(call: Call) -> str:
    args = call.args
    if "-i" in args[:-1] and args[args.index("-i") + 1] == "":  # BSD's way to say "no backup"
        args = [arg for arg in args if arg]
    options = Options(args, "-e -f -l -i? -I? --expression --file")
    scripts, files = options.values("-e --expression"), options.operands
    from_file = options.has("-f --file")
    if not scripts and not from_file:
        scripts, files = files[:1], files[1:]
    in_place = options.has("-i -I --in-place")
    if in_place:
        call.writes(files)
    else:
        call.reads(files)
    outputs = _sed_outputs("\n".join(scripts))
    call.writes(outputs or ())
    if outputs is None or from_file or options.unsure:
        return OTHER
    return EDITS if in_place or not all(map(is_sink, outputs)) else READS


def _past(script: str, at: int, delimiter: str, *, regex: bool = True) -> int:
    """The position after the next unescaped delimiter, or beyond the script if there is none."""
    while at < len(script) and script[at] != delimiter:
        if regex and script[at] == "[":
            close = script.find("]", at + 2 + script.startswith("^", at + 1))
            at = close if close > 0 else len(script)
        at += 2 if script[at : at + 1] == "\\" else 1
    return at + 1


def _until(script: str, at: int, ends: str) -> int:
    while at < len(script) and script[at] not in ends:
        at += 1
    return at


def _sed_outputs(script: str) -> list[str] | None:
    """The files that a script writes; None if it runs a command or is not understood."""
    outputs, at = [], 0
    while at < len(script):
        letter = script[at]
        at += 1
        if letter == "/":
            at = _past(script, at, "/")
        elif letter == "\\":
            at = _past(script, at + 1, script[at : at + 1])
        elif letter in "sy":
            delimiter = script[at : at + 1]
            at = _past(script, at + 1, delimiter, regex=letter == "s")
            at = _past(script, at, delimiter, regex=False)
            while at < len(script) and script[at] in "gpiImM0123456789":
                at += 1
        elif letter in "wWrRaic#":  # these take the rest of the line
            start, at = at, _until(script, at, "\n")
            if letter in "wW":
                outputs.append(script[start:at].strip())
        elif letter in ":btT":
            at = _until(script, at, ";\n} ")
        elif letter not in "0123456789$,~+! \t\n;{}=dDgGhHlnNpPqQxzFIM":
            return None
    return outputs if at == len(script) and is_known(script) else None


def awk(call: Call) -> str:
    options = Options(call.args, "-F -v -f -i -e --include", leading=True)
    program, files = "".join(options.operands[:1]), options.operands[1:]
    files = [file for file in files if "=" not in file]
    if "inplace" in options.values("-i --include"):
        call.writes(files)
    else:
        call.reads(files)
    return READS if options.only("-F -v") and _awk_only_reads(program) else OTHER


def _awk_only_reads(program: str) -> bool:
    code = _awk_code(program.replace("\\\n", "")) if is_known(program) else None
    if code is None or "system" in code or "@" in code or "|" in code.replace("||", ""):
        return False
    # After `print`, and outside brackets, `>` redirects; anywhere else it compares.
    for statement in code.split("print")[1:]:
        depth, last = 0, ""
        for character in statement:
            if character in ";}" or (character == "\n" and not depth and last not in ",&|?:"):
                break
            depth += (character == "(") - (character == ")")
            if character == ">" and depth <= 0:
                return False
            last = character.strip() or last
    return True


def _awk_code(program: str) -> str | None:
    """The program without its strings, patterns and comments."""
    code, at, last = [], 0, "\n"
    while at < len(program):
        character = program[at]
        at += 1
        if character == '"' or (character == "/" and last in "\n(,{};!~&|="):
            at = _past(program, at, character, regex=character == "/")
            character = '"'
        elif character == "#":
            at = _until(program, at, "\n")
            character = " "
        code.append(character)
        last = character.strip(" \t") or last
    return "".join(code) if at == len(program) else None
