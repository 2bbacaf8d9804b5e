"""Programs that read, and the arguments that make them do more."""

from __future__ import annotations

import os

from passdown.guard.effects import EDITS, OTHER, READS, is_known
from passdown.guard.shell.call import Call, Options, located

# No argument makes these write.
_PLAIN = """: true false echo pwd ls dir vdir test [ basename dirname realpath readlink which
    type whoami id groups uname arch nproc uptime free df du ps pgrep pstree lsof printenv locale
    tty seq expr factor sleep wait exit return break continue shift set shopt unset jobs getconf
    tr numfmt cal who w users logname lscpu lsblk sw_vers vm_stat cd pushd popd dirs stat times
    help whereis namei lsattr getfacl netstat"""
_PLAIN_ON_FILES = """cat tac nl head tail wc cut paste join comm cmp diff fold fmt expand unexpand
    rev column od hexdump strings md5sum md5 sha1sum sha224sum sha256sum sha384sum sha512sum shasum
    b2sum cksum sum zcat bzcat xzcat readelf nm size tsort pr look"""
_FILE_VALUES = {
    "head": "-n -c --lines --bytes",
    "tail": "-n -c --lines --bytes",
    "cut": "-d -f -c -b",
    "diff": "-U -C -x -I",
}
_GREP = "-e -f -m -A -B -C -d -D --regexp --file --include --exclude --exclude-dir"
_SEARCHES = dict.fromkeys(("grep", "egrep", "fgrep", "zgrep", "jq"), _GREP)

# program: options with a value, options that do more than read, options that name an output
_GUARDED = {
    "rg": (
        "-e -f -g -t -T -m -A -B -C -d -r -j -M -E --regexp --glob --type --max-count",
        "--pre --hostname-bin",
        "",
    ),
    "ag": ("-G -g -A -B -C -m", "--pager", ""),
    "fd": ("-e -t -E -d", "-x -X --exec --exec-batch", ""),
    "fdfind": ("-e -t -E -d", "-x -X --exec --exec-batch", ""),
    "sort": ("-o -k -t -S -T --output --key", "--compress-program", "-o --output"),
    "shuf": ("-o -n -i --output", "", "-o --output"),
    "iconv": ("-o -f -t --output", "", "-o --output"),
    "base64": ("-o -w --output", "", "-o --output"),
    "tree": ("-o -L -I -P", "-R", "-o"),
    "file": ("-m -f -e -F", "-C --compile", ""),
    "less": ("", "-o -O -k --log-file --LOG-FILE --lesskey-file --lesskey-src", ""),
    "more": ("", "", ""),
    "bat": ("-l -r", "--pager --generate-config-file", ""),
    "yq": ("", "-i -s --inplace --in-place --split-exp", ""),
    "uniq": ("-f -s -w", "", ""),
    "xxd": ("-l -s -c -g -o -n", "", ""),
    "date": ("-d -r -f -v -I? --date --reference", "-s --set", ""),
    "hostname": ("", "-F -b --file --boot", ""),
    "ss": ("", "-K -D --kill --diag", ""),
    "tokei": ("-e -t", "", ""),
    "json.tool": ("--indent", "", ""),
}

# program: the beginnings of its arguments that only report
_PIP = "list,show,freeze,check"
_REPORTS = {
    "pip": _PIP,
    "pip3": _PIP,
    "uv": "pip list,pip show,pip freeze,pip tree,pip check",
    "npm": "ls,list,root,prefix,explain,config get,config list,pkg get",
    "pnpm": "ls,list,why,root",
    "go": "version,env",
    "docker": "ps,images,version,inspect,logs,compose ps,compose logs,compose ls",
    "brew": "list",
    "conda": "list,env list",
    "dpkg": "-l,-L,-s",
}
_BEYOND_A_REPORT = "-w -u -o -H --outdated --uptodate --log --log-file --python --host --context"
_VERSIONED = """python python3 node npm npx pnpm yarn bun deno pip pip3 uv poetry ruff mypy pytest
    black cargo rustc java javac ruby gem perl php gcc g++ cc clang make cmake docker gh tsc bash
    zsh curl wget tar sed awk dotnet psql sqlite3 terraform kubectl"""


def judge(call: Call) -> str | None:
    """What the call does, or None if its program is not one of these."""
    program, args = call.program, call.args
    if program in _PLAIN.split() or _only_reports(program, args):
        return READS
    if program in _PLAIN_ON_FILES.split():
        call.reads(Options(args, _FILE_VALUES.get(program, "")).operands)
        return READS
    if program in _SEARCHES:
        call.reads(_searched(Options(args, _SEARCHES[program])))
        return READS
    if program == "printf":
        return OTHER if Options(args, leading=True).has("-v") else READS
    if program == "cloc":  # it has many options that write, and takes them with one dash too
        return READS if Options(args).only("--exclude-dir --vcs --by-file --json") else OTHER
    if program == "sqlite3" and args[1:] in ([".schema"], [".tables"]):
        exists = is_known(call.cwd + args[0]) and os.path.isfile(located(args[0], call.cwd))
        return READS if exists else OTHER  # it would create the database
    return _guarded(call) if program in _GUARDED else None


def _only_reports(program: str, args: list[str]) -> bool:
    if args in (["--version"], ["--help"]) or (args == ["-V"] and program.startswith("python")):
        return program in _VERSIONED.split() or program.startswith("python3.")
    if (program, *args) in (("node", "-v"), ("npm", "-v"), ("java", "-version"), ("ruby", "-v")):
        return True
    starts = [start.split() for start in _REPORTS.get(program, "").split(",") if start]
    if not any(args[: len(start)] == start for start in starts):
        return False
    options = Options(args)
    return not options.unsure and not options.has(_BEYOND_A_REPORT)


def _searched(options: Options) -> list[str]:
    return options.operands[0 if options.has("-e -f --regexp --files") else 1 :]


def _guarded(call: Call) -> str:
    valued, unsafe, output = _GUARDED[call.program]
    options = Options(call.args, valued)
    operands, outputs = options.operands, options.values(output)
    if call.program in ("uniq", "xxd", "json.tool"):  # the second operand is the output
        options.unsure |= any("*" in each or not is_known(each) for each in operands)
        operands, outputs = operands[:1], [each for each in operands[1:] if each != "-"]
    call.writes(outputs)
    if options.unsure or options.has(unsafe):
        return OTHER
    if call.program in ("date", "hostname"):  # an operand sets it
        return READS if all(each[:1] == "+" for each in operands) else OTHER
    if call.program in ("less", "more") and any(each[:1] == "+" for each in operands):
        return OTHER
    searches = call.program in ("rg", "ag", "fd", "fdfind", "yq")
    call.reads(_searched(options) if searches else operands)
    return READS if all(each in ("/dev/null", "/dev/stdout") for each in outputs) else EDITS
