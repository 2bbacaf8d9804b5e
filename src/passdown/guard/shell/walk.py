"""Walk a shell command line, and collect what it is known to do. Nothing is run."""

from __future__ import annotations

from passdown.guard.effects import A_NAME, ANYTHING, FILE, OTHER, Effects
from passdown.guard.shell import expand, programs
from passdown.guard.shell.call import Call, Options, changes_behaviour, located
from passdown.guard.shell.syntax import adjoin, between, is_too_big, parse, rough_commands, text_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tree_sitter import Node

MAX_DEPTH = 80  # of syntax and wrappers together
MAX_STEPS = 10_000  # syntax nodes and arguments
MAX_PATHS = 500  # written; further paths that are only read go unlisted
MAX_ROUNDS = 16  # of a `for` loop that are followed one by one
ROUGH_CHARACTERS = 4_000  # read from a line that is past a limit or does not parse

_REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")
_SUBSTITUTIONS = ("command_substitution", "process_substitution")
_PLAIN_FLAGS = ("-r", "-a", "-p")  # of `declare` and its like
# Commands that print names of files or revisions, and filters that pass such names on.
_NAMERS = """find,ls,fd,pwd,which,dirname,realpath,git ls-files,git rev-parse,git merge-base,
    git describe,git rev-list,git branch --show-current,git diff --name-only,rg --files,rg -l,
    grep -l,grep -rl"""
_FILTERS = ("sort", "head", "tail", "uniq", "grep")


class _PastLimit(Exception):
    pass


def effects_of(text: str, cwd: str, root: str) -> Effects:
    effects = Effects()
    shell = Shell(effects, cwd, root)
    try:
        shell.read(text)
    except (_PastLimit, RecursionError):
        from contextlib import suppress

        with suppress(_PastLimit, RecursionError):
            Shell(effects, cwd, root).read_roughly(text, "it is too long or too deeply nested")
    effects.reads = list(dict.fromkeys(effects.reads))[:MAX_PATHS]
    effects.writes = list(dict.fromkeys(effects.writes))
    if len(effects.writes) > MAX_PATHS:
        effects.writes[MAX_PATHS:] = [(ANYTHING, FILE)]
    return effects


class Shell:
    """What is known of the shell's state. Entering it with `with` counts a level of nesting."""

    def __init__(self, effects: Effects, cwd: str, root: str) -> None:
        self.effects = effects
        self.root = root
        self.cwd = cwd
        self.variables: dict[str, str] = {}
        self.stdin: str | None = None  # the current command's input, if it is spelt out
        self._printed: str | None = None  # likewise, the last command's output
        self.piped = ANYTHING  # what a word from the current pipe may be
        self._depth = self._steps = 0

    def __enter__(self) -> None:
        self._depth += 1
        self.spend(1)

    def __exit__(self, *_: object) -> None:
        self._depth -= 1

    def spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS or self._depth > MAX_DEPTH:
            raise _PastLimit

    def doubt(self, why: str) -> None:
        self.effects.doubt = self.effects.doubt or why

    def read(self, text: str) -> None:
        if is_too_big(text):
            raise _PastLimit
        self.spend(len(text) // 50)
        if any(mark in text for mark in expand.MARKS):
            self.doubt("part of it is computed")
            text = text.replace(ANYTHING, "${_}").replace(A_NAME, "${_}")
        tree, cwd = parse(text.encode(errors="replace")), self.cwd
        self._walk(tree)
        if tree.has_error:
            self.cwd = cwd
            self.read_roughly(text, "it does not parse")

    def read_apart(self, text: str, cwd: str, args: list[str]) -> None:
        """Read the script of another shell."""
        before = self.cwd, self.variables, self.stdin
        self.cwd, self.stdin = cwd, None
        self.variables = {str(at): arg for at, arg in enumerate(args)}
        self.read(text)
        self.cwd, self.variables, self.stdin = before

    def read_roughly(self, text: str, why: str) -> None:
        self.doubt(why)
        self._open([ANYTHING], writes=True)
        for argv, targets in rough_commands(text[:ROUGH_CHARACTERS]):
            self._open(targets, writes=True)
            self._run(argv)

    def _walk(self, node: Node, redirects: tuple[Node, ...] = ()) -> None:
        """`redirects` follow the node in the text, and so belong to its last command."""
        kind = node.type
        with self:
            if kind == "redirected_statement":
                body = node.child_by_field_name("body")
                own = tuple(child for child in node.named_children if child != body)
                if body:
                    self._walk(body, own + redirects)
                else:
                    self._command([], own + redirects)
            elif kind == "command":
                self._command(node.children, redirects)
            elif kind in ("list", "pipeline", "negated_command"):
                self._sequence(node, redirects)
            else:
                self._command([], redirects)
                self._compound(node)

    def _sequence(self, node: Node, redirects: tuple[Node, ...]) -> None:
        parts = node.named_children
        while node.type == "list" and parts[0].type == "list":  # a long chain is no deep nesting
            self.spend(1)
            parts[:1] = parts[0].named_children
        cwd = self.cwd
        before = self.stdin, self.piped
        first = len(self.effects.commands)
        for part in parts:
            self._walk(part, redirects if part is parts[-1] else ())
            if node.type == "pipeline":
                self.cwd = cwd
                self.stdin, self.piped = self._printed, self.printed_since(first)
        self.stdin, self.piped = before

    def _compound(self, node: Node) -> None:
        kind = node.type
        if kind == "variable_assignment":
            self._set(*self._assignment(node), exported=False)
        elif kind == "for_statement":
            self._loop(node)
        elif kind == "declaration_command":
            for child in node.named_children:
                if child.type == "variable_assignment":
                    self._set(*self._assignment(child), exported=text_of(node).startswith("export"))
                elif child.type != "variable_name" and expand.word(self, child) not in _PLAIN_FLAGS:
                    self.doubt("it declares variables in a way that is not followed")
        elif kind in _REDIRECTS:
            self._command([], (node,))
        elif kind in ("word", "regex", "extglob_pattern", "string_content"):
            expand.literal(self, text_of(node))
        else:
            self.descend(node)

    def descend(self, node: Node) -> None:
        cwd = self.cwd
        if node.type == "test_command" and node.children[0].type == "[" and ">" in text_of(node):
            self.doubt("`>` within `[ ]` is a redirection")
        if node.type == "function_definition":  # its body is judged as if it ran
            self.doubt("it defines a function")
        if node.type == "expansion" and any(c.type in ("=", ":=", "@") for c in node.children):
            self.doubt("an expansion sets or evaluates a variable")
        for child in node.named_children:
            self._walk(child)
        if node.type in ("subshell", "function_definition", *_SUBSTITUTIONS):
            self.cwd = cwd

    def _loop(self, node: Node) -> None:
        name = text_of(node.named_children[0])
        values = expand.arguments(self, node.children_by_field_name("value")) or [ANYTHING]
        if len(values) > MAX_ROUNDS:
            values = [ANYTHING if any(v[:1] in ("-", ANYTHING) for v in values) else A_NAME]
        for value in values:
            self.variables.pop(name, None)
            self._set(name, value, exported=False)
            self._walk(node.named_children[-1])

    def _assignment(self, node: Node) -> tuple[str, str]:
        target, *rest = node.named_children
        self._walk(target)
        value = expand.whole("".join(expand.word(self, each, split=False) for each in rest))
        plain = node.children[1].type == "=" and target.type == "variable_name"
        return text_of(target).partition("[")[0], value if plain else ANYTHING

    def _set(self, name: str, value: str, *, exported: bool) -> None:
        if changes_behaviour(name, value, exported=exported):
            self.doubt(f"setting {name[:40]} can change what a program does")
        # Which of two assignments holds depends on branches, which are not followed.
        self.variables[name] = value if self.variables.get(name, value) == value else ANYTHING

    def _command(self, children: list[Node], redirects: tuple[Node, ...]) -> None:
        parts, later, altered = [], [], False
        before = self.stdin, self.piped
        for child in (*children, *redirects):
            if child.type == "variable_assignment":
                altered |= changes_behaviour(*self._assignment(child), exported=True)
            elif child.type in _REDIRECTS:
                more_words, statements = self._redirect(child)
                parts += more_words
                later += statements
            else:
                parts.append(child)
        argv = expand.arguments(self, parts)
        if altered and not argv:
            self.doubt("it sets a variable that can change what a program does")
        first = len(self.effects.commands)
        self._run(argv)
        if altered:
            for command in self.effects.commands[first:]:
                command.kind = OTHER
        self.stdin, self.piped = self._printed, ANYTHING
        for statement in later:
            self._walk(statement)
        self.stdin, self.piped = before

    def _run(self, argv: list[str]) -> None:
        if not argv:
            return
        if argv[0] == "read":
            for name in Options(argv[1:], "-d -n -p -t -u").operands:
                self._set(name, self.piped, exported=False)
            return
        programs.run(self, argv, self.cwd)
        if argv == ["cat"]:
            self._printed = self.stdin
        elif argv[0] in ("echo", "printf"):
            self._printed = " ".join(argv[1:])
        else:
            self._printed = None
        if argv[0] in ("builtin", "command") and len(argv) > 1:
            argv = argv[1:]
        if argv[0] in ("cd", "pushd", "popd"):
            target = next(iter(Options(argv[1:]).operands), "~" if argv[0] == "cd" else "-")
            self.cwd = ANYTHING if target == "-" else located(target, self.cwd)

    def _redirect(self, node: Node) -> tuple[list[Node], list[Node]]:
        """Note its effect. The grammar hangs later words and statements on it; return those."""
        parts = [child for child in node.named_children if child.type != "file_descriptor"]
        operator = next((child.type for child in node.children if not child.is_named), "")
        if node.type == "heredoc_redirect":
            return self._heredoc(node, parts)
        if operator in (">&-", "<&-") or not parts:
            return parts, []
        count = 1
        while count < len(parts) and adjoin(parts[count - 1], parts[count]):
            count += 1
        targets = expand.arguments(self, parts[:count])
        duplicates = operator.endswith("&") and all(t.isdigit() or t == "-" for t in targets)
        if ">" not in operator:
            self.piped = ANYTHING
        if operator == "<<<":
            self.stdin = " ".join(targets)
        elif not duplicates and parts[0].type != "process_substitution":
            self._open(targets, writes=">" in operator)
        return parts[count:], []

    def _open(self, targets: list[str], *, writes: bool) -> None:
        call = Call(["redirection"], self.cwd, self.effects)
        for target in targets:
            if target.startswith(("/dev/tcp/", "/dev/udp/")):
                call.uses_network()
            elif writes:
                call.writes([target])
            else:
                call.reads([target])

    def _heredoc(self, node: Node, parts: list[Node]) -> tuple[list[Node], list[Node]]:
        more_words, statements = node.children_by_field_name("argument"), []
        quoted = any(mark in text_of(parts[0]) for mark in "'\"\\") if parts else False
        for part in parts:
            if part.type in _REDIRECTS:
                more_words += self._redirect(part)[0]
            elif part.type == "heredoc_body":
                self.stdin = text_of(part)
                if not quoted:
                    expand.literal(self, between(part, _SUBSTITUTIONS))
                    self.descend(part)
            elif part not in more_words and not part.type.startswith("heredoc"):
                statements.append(part)
        return more_words, statements

    def printed_since(self, first: int) -> str:
        """What a word printed by the commands from `first` on may be."""
        commands = self.effects.commands[first:]
        namers = tuple(f"{namer.strip()} " for namer in _NAMERS.split(","))
        names = commands and any(f"{form} ".startswith(namers) for form in commands[0].forms)
        filtered = all(command.forms[0].startswith(_FILTERS) for command in commands[1:])
        return A_NAME if names and filtered else ANYTHING
