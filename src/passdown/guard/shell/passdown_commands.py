"""passdown's own commands: which read, which hand off, and which are a person's."""

from __future__ import annotations

from passdown.guard.effects import CLOSES, OTHER, READS, is_known
from passdown.guard.persons_commands import PERSONS_COMMANDS
from passdown.guard.shell.call import Call, Options

_VALUED = """-C --reason --deny --path --from --handoff --id --check --after --protect --out
    --host --agent --agent-command --agent-acp --task --branch --gate --model
    --tag --as --details"""
_DRY_RUNS = ("run", "import", "prune")
_READS = ("standup", "check", "status", "log", "export", "schema", "doctor", "ask", "report")


def _is_dry_run(call: Call, options: Options) -> bool:
    """A word that only the shell knows might make `--dry-run` another option's value."""
    return options.has("--dry-run") and not options.has("--stop") and all(map(is_known, call.args))


def passdown(call: Call) -> str:
    options = Options(call.args, _VALUED)
    command, verb, *_ = [*options.operands, "", ""]
    call.forms.append(" ".join(["passdown", *Options(call.args, "-C", leading=True).operands]))
    if not command or options.has("--help --guide"):
        return READS
    name = f"task {verb}" if command == "task" else command
    if command in _DRY_RUNS and _is_dry_run(call, options):
        return READS
    call.effects.own.append(name)
    if command == "review" and options.has("--json --pr"):
        return READS
    sets_terms = name == "task add" and options.has("--check --protect")
    if name in PERSONS_COMMANDS or sets_terms:
        call.effects.person_only = call.effects.person_only or call.forms[0]
        return OTHER
    if command == "retire":
        call.effects.retired += options.operands[1:]
    if command == "winddown" and options.has("--commit"):
        call.forms.append("git commit")  # so that a rule against committing holds
    if command in ("winddown", "note", "retire"):
        return CLOSES
    call.enter(options.values("-C"))
    outputs = options.values("--out")
    call.writes(outputs)
    reads = command in _READS or (command == "task" and verb in ("list", "show", "diff"))
    return READS if reads and not outputs else OTHER
