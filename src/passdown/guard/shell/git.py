"""What a git command does."""

from __future__ import annotations

from passdown.guard.effects import INSIDE, OTHER, READS, TREE
from passdown.guard.shell.call import Call, Options
from passdown.guard.shell.writers import transfer

_GLOBAL_VALUES = "-C -c --git-dir --work-tree --namespace --config-env"
_INERT_GLOBALS = """-C -c -P -v --no-pager --git-dir --work-tree --no-optional-locks --version
    --literal-pathspecs --no-replace-objects --bare"""
_INERT_SETTINGS = """color. core.quotepath= core.abbrev= advice. log.date= log.decorate=
    diff.renames= diff.noprefix= diff.algorithm= status. safe.directory= column."""

_READS = """status log show diff blame annotate grep shortlog describe rev-parse rev-list ls-files
    ls-tree cat-file show-ref show-branch for-each-ref merge-base name-rev diff-tree diff-files
    diff-index check-ignore check-attr check-ref-format count-objects cherry range-diff whatchanged
    version var fsck verify-pack patch-id"""
_READ_VALUES = "-S -G -e -L --grep --author --since --until --output"
_BEYOND_READING = "--output --ext-diff --open-files-in-pager --lost-found"
# command: its subcommands that read, with `-` for none
_READING_VERBS = {
    "stash": "list show",
    "remote": "- get-url",
    "worktree": "list",
    "submodule": "- status summary",
    "notes": "- list show",
    "bisect": "log",
    "sparse-checkout": "list",
    "lfs": "ls-files status",
}
_FILTERS = "--contains --no-contains --merged --no-merged --points-at"
_LISTING = f"""{_FILTERS} -l --list -r --remotes -v --verbose --show-current --sort --format --all
    --color --no-color --column --no-column --abbrev --no-abbrev -i --ignore-case"""
_CONFIG_QUERIES = "--get --get-all --get-regexp --get-urlmatch --list -l"
_CONFIG_MODIFIERS = """--global --local --system --worktree --show-origin --show-scope --name-only
    -z --null --bool --int --path --type --default -f --file --includes --all"""
_NETWORK = "fetch pull push clone ls-remote send-email"
_NETWORK_VERBS = {
    "remote": "update prune show",
    "submodule": "update add",
    "lfs": "fetch pull push",
}


def git(call: Call, root: str) -> str:
    overall = Options(call.args, _GLOBAL_VALUES, leading=True)
    call.enter(overall.values("-C"))
    call.forms.append(" ".join(["git", *overall.operands]))
    command, *args = overall.operands or ["version"]
    verb = next(iter(Options(args).operands), "-")
    if command in _NETWORK.split() or verb in _NETWORK_VERBS.get(command, "").split():
        call.uses_network()
        return OTHER
    if not _only_reads(call, command, verb, args):
        _note_writes(call, command, args)
        if command in ("clean", "stash"):
            _note_sweep(call, root, command, args)
        return OTHER
    inert = overall.only(_INERT_GLOBALS) and all(map(_is_inert, overall.values("-c")))
    return READS if inert else OTHER


def _is_inert(setting: str) -> bool:
    if setting in ("core.pager=cat", "core.pager=", "core.fsmonitor=false"):
        return True
    return setting.lower().startswith(tuple(_INERT_SETTINGS.split()))


def _only_reads(call: Call, command: str, verb: str, args: list[str]) -> bool:
    if command in ("branch", "tag"):
        options = Options(args, "--sort --format -n?")
        lists = not options.operands or options.has(f"-l --list {_FILTERS}")
        return lists and options.only(_LISTING + (" -a" if command == "branch" else " -n"))
    if command == "config":
        options = Options(args, "-f --file --type --default")
        asks = options.has(_CONFIG_QUERIES) or verb in ("get", "list")
        asks = asks or (len(options.operands) == 1 and "." in options.operands[0])
        return asks and options.only(f"{_CONFIG_QUERIES} {_CONFIG_MODIFIERS}")
    if command == "clean":
        options = Options(args, "-e")
        return options.has("-n --dry-run") and options.only("-n --dry-run -d -x -X -f -e")
    if command == "symbolic-ref":
        options = Options(args)
        return len(options.operands) == 1 and options.only("--short -q --quiet")
    options = Options(args, _READ_VALUES)
    call.writes(options.values("--output"))
    if options.unsure or options.has(_BEYOND_READING) or (command == "grep" and options.has("-O")):
        return False
    if command == "reflog":
        return verb not in ("expire", "delete", "drop", "write")
    if command == "stash":
        verb = "".join(args[:1])  # `git stash -m list` saves one
    if command in _READS.split() and "--" in args:
        call.reads(args[args.index("--") + 1 :])
    return command in _READS.split() or verb in _READING_VERBS.get(command, "").split()


def _note_writes(call: Call, command: str, args: list[str]) -> None:
    options = Options(args, "-s -b -B -m -e --source --orphan --message")
    after_dashes = args[args.index("--") + 1 :] if "--" in args else []
    if command == "mv":
        transfer(call, args, moves=True)
    elif command == "rm" and not options.has("--cached -n --dry-run"):
        call.writes(options.operands, TREE)
    elif command == "restore":
        if options.has("-W --worktree") or not options.has("-S --staged"):
            call.writes(options.operands, INSIDE)
    elif command == "checkout" and not options.has("-b -B --orphan"):
        # Without `--`, a lone operand is a branch unless it looks like a file.
        files = options.operands[1:] or [each for each in options.operands if _is_filelike(each)]
        call.writes(after_dashes or files, INSIDE)
    elif command == "clean":
        call.writes(options.operands, INSIDE)
    elif command == "stash":
        call.writes(after_dashes, INSIDE)


def _note_sweep(call: Call, root: str, command: str, args: list[str]) -> None:
    options = Options(args, "-e -m --exclude --message")
    pathspecs = options.operands
    if command == "clean":
        if options.has("-n --dry-run"):
            return
        flags = [flag for flag in ("-d", "-x", "-X") if options.has(flag)]
        flags += [f"--exclude={pattern}" for pattern in options.values("-e --exclude")]
    else:
        verb = "push" if not args or args[0].startswith("-") else pathspecs.pop(0)
        if verb not in ("push", "save") or not options.has("-a -u --all --include-untracked"):
            return
        flags = ["-d", "-x"] if options.has("-a --all") else ["-d"]
        if verb == "save":  # its operands are a message
            pathspecs = []
        pathspecs = pathspecs or [":/"]
    from passdown.guard.shell.sweeps import note_swept

    note_swept(call, root, flags, pathspecs)


def _is_filelike(word: str) -> bool:
    return word == "." or word.endswith("/") or ("." in word and word.rpartition(".")[2].isalpha())
