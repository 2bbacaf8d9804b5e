"""Unwrap a simple command, and hand it to the rules for its program."""

from __future__ import annotations

from passdown.guard.effects import A_NAME, ANYTHING, OTHER, READS, TREE, Command, is_known
from passdown.guard.shell import readers
from passdown.guard.shell.call import Call, Options, changes_behaviour

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from passdown.guard.shell.protocol import Shell

SHELLS = ("bash", "sh", "zsh", "dash", "ksh")

_UV = """-p -w --python --with --with-editable --with-requirements --from --project --directory
    --extra --group --package --env-file --index --spec"""
# wrapper: its options with a value, operands before the command, and the options with which it
# adds no effect of its own (None: it always may)
_WRAPPERS: dict[str, tuple[str, int, str | None]] = {
    "env": ("-u -C -S --unset --chdir --split-string", 0, "-i -u -0 -C --unset --chdir"),
    "command": ("", 0, "-p"),
    "builtin": ("", 0, ""),
    "exec": ("-a", 0, ""),
    "time": ("-f -o --format --output", 0, "-p -v -l -f --format"),
    "timeout": ("-s -k --signal --kill-after", 1, "-s -k -v --signal --kill-after --foreground"),
    "nice": ("-n --adjustment", 0, "-n --adjustment"),
    "ionice": ("-c -n", 0, "-c -n"),
    "stdbuf": ("-i -o -e", 0, "-i -o -e"),
    "xargs": (
        "-I -n -P -L -d -s -E -a -i? -l? --max-args --max-procs --delimiter --arg-file",
        0,
        "-I -n -P -L -d -s -E -a -i -l -0 -r -t --null --no-run-if-empty --max-args --max-procs",
    ),
    "busybox": ("", 0, ""),
    "nohup": ("", 0, None),
    "setsid": ("", 0, None),
    "watch": ("-n --interval", 0, None),
    "flock": ("-w -E", 1, None),
    "sudo": ("-u -g -h -p -C -D -R -T -U --user --group", 0, None),
    "doas": ("-u", 0, None),
    **dict.fromkeys(("npx", "bunx", "pnpm exec", "npm exec"), ("-p --package", 0, None)),
    **dict.fromkeys(("poetry run", "pdm run", "pipenv run", "bundle exec"), ("", 0, None)),
    **dict.fromkeys(("uv run", "uvx", "uv tool run", "pipx run"), (_UV, 0, None)),
}
_LAUNCHERS = ("uv run", "uvx", "uv tool run", "pipx run", "poetry run", "pdm run", "pipenv run")
# The verbs of its cmdlets, and their aliases.
_POWERSHELL = """get test resolve select sort measure format out write set add clear tee new remove
    move copy rename invoke gc gci gi sls ac clc ni ri del erase rd mi cpi rni ren iwr irm"""
_FIND_OUTPUTS = ("-fprint", "-fprint0", "-fprintf", "-fls")
_FIND_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_FIND_NAMES = ("-name", "-iname", "-path", "-ipath")


def run(shell: Shell, argv: list[str], cwd: str, outer: tuple[str, ...] = ()) -> None:
    """Record what one simple command does. `outer` holds the forms of its wrappers."""
    shell.spend(len(argv))
    call = Call(argv, cwd, shell.effects)
    if not is_known(call.program):
        shell.doubt("the program's name is computed")
    with shell:
        wrapper = _wrapper(call)
        if wrapper:
            kind = _unwrap(shell, call, wrapper, outer)
        elif call.program in SHELLS or call.program == "eval":
            kind = _script(shell, call, outer)
        elif call.program == "find":
            kind = _find(shell, call)
        else:
            kind = _judge(call, shell.root)
    if call.is_local and call.program != "passdown" and kind is not None:
        kind = OTHER
    if kind is not None:
        shell.effects.commands.append(Command(kind, [*outer, *call.forms]))


def _judge(call: Call, root: str) -> str:
    """The modules load on demand, since most commands need only one of them."""
    if call.program == "git":
        from passdown.guard.shell.git import git

        return git(call, root)
    if call.program == "passdown":
        from passdown.guard.shell.passdown_commands import passdown

        return passdown(call)
    if kind := readers.judge(call):
        return kind
    if call.program in ("sed", "gsed", "awk", "gawk", "mawk", "nawk"):
        from passdown.guard.shell.sed_awk import awk, sed

        return sed(call) if call.program.endswith("sed") else awk(call)
    if call.program.partition("-")[0] in _POWERSHELL.split():
        from passdown.guard.shell import powershell

        if kind := powershell.judge(call):
            return kind
    from passdown.guard.shell import writers

    return writers.judge(call)


def _wrapper(call: Call) -> str:
    if call.program.rstrip("0123456789.") in ("python", "py"):
        return "python" if Options(call.args, "-m -c -W -X", leading=True).has("-m") else ""
    if call.program == "uv":  # its options may come before `run`
        overall = Options(call.args, _UV, leading=True)
        if overall.operands[:1] == ["run"]:
            at = len(call.args) - len(overall.operands)
            call.args = ["run", *call.args[:at], *call.args[at + 1 :]]
    names = (" ".join([call.program, *call.args[:count]]) for count in range(3))
    return next((name for name in names if name in _WRAPPERS), "")


def _is_module_flag(arg: str) -> bool:
    """Python's `-m`, alone or among other flags. The m of `-Ximporttime` is part of a value."""
    return arg[:1] == "-" and "m" in arg.partition("X")[0].partition("W")[0]


def _unwrap(shell: Shell, call: Call, wrapper: str, outer: tuple[str, ...]) -> str | None:
    """None when the wrapped command has been recorded in the wrapper's place."""
    if wrapper == "python":
        at = next(n for n, arg in enumerate(call.args) if _is_module_flag(arg))
        attached = call.args[at].partition("m")[2]
        argv = call.args[at + 1 :]
        if attached:
            argv.insert(0, attached)
        inert = argv[:1] in (["passdown"], ["pip"], ["json.tool"])
    else:
        valued, skipped, inert_options = _WRAPPERS[wrapper]
        options = Options(call.args[wrapper.count(" ") :], valued, leading=True)
        if wrapper == "command" and options.has("-v -V"):
            return READS
        inert = inert_options is not None and options.only(inert_options) and not call.is_local
        argv = _wrapped(shell, call, options, options.operands[skipped:])
        while wrapper in ("env", "sudo", "time") and argv and "=" in argv[0]:
            name, _, value = argv.pop(0).partition("=")
            inert = inert and not changes_behaviour(name, value, exported=True)
    if not argv:
        return READS if inert else OTHER
    if argv[0].startswith(("passdown@", "passdown==")):
        argv[0] = "passdown"
    launched = " ".join(argv[:3]).removeprefix("python -m ").removeprefix("python3 -m ")
    inert = inert or (wrapper in _LAUNCHERS and launched.split(" ")[0] == "passdown")
    first = len(shell.effects.commands)
    run(shell, argv, call.cwd, (*outer, *call.forms))
    if not inert:
        for command in shell.effects.commands[first:]:
            command.kind = OTHER
    return None


def _wrapped(shell: Shell, call: Call, options: Options, argv: list[str]) -> list[str]:
    call.enter(options.values("-C --chdir" if call.program == "env" else "--directory"))
    if call.program == "time":
        call.writes(options.values("-o --output"))
    elif call.program == "env":
        argv = " ".join(options.values("-S --split-string")).split() + argv
    elif call.program == "uv" and options.has("-m"):
        argv = ["python", "-m", *argv]
    elif call.program == "xargs" and argv:
        fed = ANYTHING if options.has("-a --arg-file") else shell.piped
        marks = options.values("-I -i --replace")
        return [arg.replace(marks[-1] or "{}", fed) for arg in argv] if marks else [*argv, fed]
    return argv


def _script(shell: Shell, call: Call, outer: tuple[str, ...]) -> str | None:
    first = len(shell.effects.commands)
    kind = _read_script(shell, call)
    # The script's text is left out, or a rule meant for one of its commands would match them all.
    programs = [form.partition(" ")[0] for form in outer]
    for command in shell.effects.commands[first:]:
        command.forms += [*programs, f"{call.program} -c"]
    return kind


def _read_script(shell: Shell, call: Call) -> str | None:
    if call.program == "eval":
        shell.read(" ".join(call.args))
        return None
    options = Options(call.args, "-o -O --rcfile --init-file", leading=True)
    if options.has("-c") and options.operands:
        script = options.operands[0]
    elif shell.stdin is not None and not options.operands:
        script = shell.stdin
    else:
        checks = options.has("-n") and options.only("-n")
        return READS if checks or call.args == ["--version"] else OTHER
    shell.read_apart(script, call.cwd, options.operands[1:])
    plain = options.only("-c -l -e -u -x -o -s -f --login --noprofile --norc --posix")
    return None if plain and options.has("-c") and not call.is_local else OTHER


def _executed(rest: Iterator[str]) -> list[str]:
    """Take the command of an `-exec`, which ends at `;` or after `{} +`."""
    argv: list[str] = []
    for word in rest:
        if word == ";" or (word == "+" and argv[-1:] == ["{}"]):
            break
        argv.append(word)
    return argv


def _find(shell: Shell, call: Call) -> str:
    args = [arg for arg in call.args if arg not in ("-H", "-L", "-P")]
    count = next((n for n, arg in enumerate(args) if arg[:1] in "-(!"), len(args))
    starts, rest = args[:count] or ["."], iter(args[count:])
    kind = OTHER if any(start[:1] == ANYTHING for start in starts) else READS
    found = [f"{start}/{A_NAME}" for start in starts]
    negated = narrowed = False
    for arg in rest:
        if arg in _FIND_RUNS:
            if argv := _executed(rest):
                for name in found:
                    run(shell, [word.replace("{}", name) for word in argv], call.cwd)
        elif arg in _FIND_NAMES:
            pattern, narrowed = next(rest, ""), True
            if not negated and "name" in arg and "-prune" not in args:
                found += [f"{start}/{pattern}" for start in starts]
        elif arg in ("-delete", *_FIND_OUTPUTS):
            removed = found if narrowed else starts
            call.writes(removed if arg == "-delete" else [next(rest, "")], TREE)
            kind = OTHER
        elif arg[:1] == ANYTHING or (arg[:1] == "-" and not is_known(arg)):
            kind = OTHER
        else:
            narrowed |= arg.startswith(("-empty", "-newer", "-size", "-mtime", "-mmin", "-regex"))
        negated = arg in ("!", "-not")
    return kind
