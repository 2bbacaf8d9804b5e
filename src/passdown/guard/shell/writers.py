"""Programs that are known to write particular files, or to use the network."""

from __future__ import annotations

import os

from passdown.guard.effects import A_NAME, EDITS, FILE, INSIDE, OTHER, READS, TREE, is_known
from passdown.guard.paths import expand, has_wildcard, is_sink
from passdown.guard.shell.call import Call, Options, located

# program: options with a value, leading operands that are no files, and the reach of the rest
_OPERANDS = {
    "tee": ("", 0, FILE),
    "sponge": ("", 0, FILE),
    "touch": ("-d -r -t --date --reference", 0, FILE),
    "truncate": ("-s -r --size --reference", 0, FILE),
    "mkdir": ("-m --mode", 0, FILE),
    "mkfifo": ("-m", 0, FILE),
    "dos2unix": ("", 0, FILE),
    "unix2dos": ("", 0, FILE),
    "shred": ("-n -s", 0, FILE),
    "rm": ("", 0, TREE),
    "rmdir": ("", 0, TREE),
    "unlink": ("", 0, TREE),
    "trash": ("", 0, TREE),
    "chown": ("", 1, FILE),
    "chgrp": ("", 1, FILE),
    "chmod": ("", 1, FILE),
    **dict.fromkeys(("vi", "vim", "nvim", "nano", "ed", "ex"), ("-c", 0, FILE)),
}
# program: the options that name an output
_OUTPUTS = {"curl": "-o -D -c --output", "wget": "-O -o -P --output-document", "patch": "-o"}

_NETWORK = """curl wget ssh scp sftp ftp telnet nc ncat netcat socat ping dig nslookup host whois
    traceroute http https gh glab aws gcloud az kubectl helm twine mosh"""
_NODE = "install i ci add update upgrade publish audit outdated view info dlx create login"
_SYSTEM = "install update upgrade"
_NETWORK_VERBS = {
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), _NODE),
    **dict.fromkeys(("pip", "pip3", "pipx"), "install download wheel index upgrade"),
    **dict.fromkeys(("apt", "apt-get", "dnf", "yum", "brew", "gem", "bundle"), _SYSTEM),
    **dict.fromkeys(("conda", "mamba", "micromamba", "composer"), _SYSTEM + " create require"),
    **dict.fromkeys(("uv", "poetry", "pdm"), "add sync lock install update publish"),
    **dict.fromkeys(("docker", "podman"), "pull push login"),
    "apk": "add update",
    "cargo": "add fetch install update publish search",
    "go": "get install download tidy",
}


def judge(call: Call) -> str:
    program = call.program
    if _uses_network(call):
        call.uses_network()
    if program in _OPERANDS:
        return _write_operands(call)
    if program in ("cp", "mv", "ln", "install", "rsync", "scp"):
        transfer(call, call.args, moves=program == "mv")
        return EDITS if program in ("cp", "mv") else OTHER
    if program in ("tar", "unzip", "gzip", "gunzip", "bzip2", "xz"):
        return _archive(call)
    if program in _OUTPUTS:
        valued = _OUTPUTS[program]
        if program == "curl":
            valued += " -X -H -d -u -A"
        options = Options(call.args, valued)
        call.writes(each for each in options.values(_OUTPUTS[program]) if each != "-")
        if program == "patch":
            call.writes(options.operands[:1])
    elif program == "dd":
        call.writes(arg[3:] for arg in call.args if arg.startswith("of="))
    elif program in ("perl", "ruby"):
        options = Options(call.args, "-e -E -i? -I -M? -m? -r")
        if options.has("-i"):
            call.writes(options.operands[0 if options.has("-e -E") else 1 :])
    return OTHER


def _uses_network(call: Call) -> bool:
    operands = Options(call.args).operands
    if call.program == "rsync":
        return any(each.find(":") > 1 for each in operands)
    if "--offline" in call.args or "--no-index" in call.args:
        return False
    verbs = _NETWORK_VERBS.get(call.program, "").split()
    runs_a_script = operands[:1] in (["run"], ["test"], ["exec"])
    by_verb = not runs_a_script and any(each in verbs for each in operands[:2])
    return by_verb or call.program in _NETWORK.split() or call.forms[0] == "yarn"


def _write_operands(call: Call) -> str:
    valued, skipped, reach = _OPERANDS[call.program]
    options = Options(call.args, valued)
    if skipped and options.has("-x -w -r --reference"):  # as in `chmod -x FILE`
        skipped = 0
    files = options.operands[skipped:]
    call.writes(files, INSIDE if reach == FILE and options.has("-R --recursive") else reach)
    if call.program == "tee" and all(map(is_sink, files)):
        return READS
    return EDITS if call.program in ("tee", "touch", "sponge", "truncate") else OTHER


def transfer(call: Call, args: list[str], *, moves: bool) -> None:
    """Note what a copy, move or link writes."""
    valued = "-e --exclude --include" if call.program == "rsync" else "-t -S -m --target-directory"
    options = Options(args, valued)
    folders = [each for each in options.values("-t --target-directory") if each]
    if not folders and len(options.operands) < 2:
        folders = ["."]
    *sources, target = options.operands + folders[-1:]
    if moves:
        call.writes(sources, TREE)
    else:
        call.reads(sources)
    deep = moves or options.has("-r -R -a --recursive --archive")
    is_folder = is_known(call.cwd + target) and os.path.isdir(located(target, call.cwd))
    into = folders or is_folder or target.endswith("/") or len(sources) > 1
    if into and not options.has("-T --no-target-directory"):
        if os.path.normpath(located(target, call.cwd)) == os.path.normpath(call.cwd):
            sources = [each for source in sources for each in _as_matched(source, call.cwd)]
        names = [source.rstrip("/").rpartition("/")[2] for source in sources]
        call.writes((f"{target}/{name}" for name in names), INSIDE if deep else FILE)
    else:
        call.writes([target], INSIDE if deep else FILE)


def _as_matched(source: str, cwd: str) -> list[str]:
    """`cp dist/* .` writes the names that are in dist, and not all that `./*` would match."""
    if not has_wildcard(source) or not is_known(source):
        return [source]
    return expand(located(source, cwd)) or [A_NAME]


def _archive(call: Call) -> str:
    args = call.args
    if call.program == "tar":
        if args and args[0].isalpha():  # as in `tar xf FILE`
            args = ["-" + args[0], *args[1:]]
        options = Options(args, "-f -C --file --directory")
        if options.has("-t --list") and options.only("-t -v -z -j -J -f --list --file --verbose"):
            return OTHER if ":" in "".join(options.values("-f --file")) else READS
        if options.has("-x --extract"):
            call.writes(options.values("-C --directory"))
        elif options.has("-c -r -u --create"):
            call.writes(each for each in options.values("-f --file") if each != "-")
    elif call.program == "unzip":
        options = Options(args, "-d")
        if args[:1] in (["-l"], ["-p"], ["-t"], ["-v"]) and options.only("-l -p -t -v -q"):
            return READS
        call.writes(options.values("-d"))
    else:
        options = Options(args, "-S")
        if options.has("-c -l -t --stdout --list --test") and not options.unsure:
            return READS
        if not options.has("-k --keep"):
            call.writes(options.operands)
    return OTHER
