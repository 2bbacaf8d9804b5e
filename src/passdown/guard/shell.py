"""Walk a shell command line, and collect what it is known to do. Nothing is run."""

from __future__ import annotations

from passdown.guard import programs, words
from passdown.guard.call import Call, changes_behaviour, located
from passdown.guard.effects import A_NAME, ANYTHING, Effects
from passdown.guard.options import Options
from passdown.guard.syntax import parse, rough_commands, text_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tree_sitter import Node

MAX_CHARACTERS = 100_000
MAX_DEPTH = 80  # of syntax and wrappers together
MAX_STEPS = 10_000  # syntax nodes and arguments
MAX_ROUNDS = 16  # of a `for` loop that are followed one by one
ROUGH_CHARACTERS = 4_000  # read from a line that is past a limit or does not parse

_REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")
_SUBSTITUTIONS = ("command_substitution", "process_substitution")
# Commands that print names of files or revisions, and filters that pass such names on.
_NAMERS = """find,ls,fd,pwd,which,dirname,realpath,git ls-files,git rev-parse,git merge-base,
    git describe,git rev-list,git branch --show-current,git diff --name-only,rg --files,rg -l,
    grep -l,grep -rl"""
_FILTERS = ("sort", "head", "tail", "uniq")


class _PastLimit(Exception):
    pass


def effects_of(text: str, cwd: str) -> Effects:
    shell = Shell(cwd)
    try:
        shell.read(text)
    except (_PastLimit, RecursionError):
        effects, shell = shell.effects, Shell(cwd)
        shell.effects = effects
        shell.doubt("it is too long or too deeply nested to read")
        try:
            shell.read_roughly(text)
        except (_PastLimit, RecursionError):
            return effects
    return shell.effects


class Shell:
    """What is known of the shell's state. Entering it with `with` counts a level of nesting."""

    def __init__(self, cwd: str) -> None:
        self.effects = Effects()
        self.cwd = cwd
        self.variables: dict[str, str] = {}
        self.stdin: str | None = None  # the current command's heredoc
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
        if len(text) > MAX_CHARACTERS:
            raise _PastLimit
        self.spend(len(text) // 50)
        if any(mark in text for mark in words.MARKS):
            self.doubt("part of it is computed")
            text = text.replace(ANYTHING, "${_}").replace(A_NAME, "${_}")
        tree, cwd = parse(text.encode(errors="replace")), self.cwd
        self._walk(tree)
        if tree.has_error:
            self.doubt("it does not parse")
            self.cwd = cwd
            self.read_roughly(text)

    def read_apart(self, text: str, cwd: str, args: list[str]) -> None:
        """Read the script of another shell."""
        before = self.cwd, self.variables, self.stdin
        self.cwd, self.stdin = cwd, None
        self.variables = {str(at): arg for at, arg in enumerate(args)}
        self.read(text)
        self.cwd, self.variables, self.stdin = before

    def read_roughly(self, text: str) -> None:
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
        cwd, piped, first = self.cwd, self.piped, len(self.effects.commands)
        for part in parts:
            self._walk(part, redirects if part is parts[-1] else ())
            if node.type == "pipeline":
                self.cwd, self.piped = cwd, self._printed_since(first)
        self.piped = piped

    def _compound(self, node: Node) -> None:
        kind = node.type
        if kind == "variable_assignment":
            self._assign(node, exported=False)
        elif kind == "for_statement":
            self._loop(node)
        elif kind == "declaration_command":
            for child in node.named_children:
                if child.type == "variable_assignment":
                    self._assign(child, exported=text_of(node).startswith("export"))
                elif child.type != "variable_name" and self._word(child) not in ("-r", "-a", "-p"):
                    self.doubt("it declares variables in a way that is not followed")
        elif kind in _REDIRECTS:
            self._command([], (node,))
        elif kind in ("word", "regex", "extglob_pattern", "string_content"):
            self._literal(text_of(node))
        else:
            self._descend(node)

    def _descend(self, node: Node) -> None:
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
        values = self._arguments(node.children_by_field_name("value")) or [ANYTHING]
        if len(values) > MAX_ROUNDS:
            values = [ANYTHING if any(v[:1] in ("-", ANYTHING) for v in values) else A_NAME]
        for value in values:
            self.variables.pop(name, None)
            self._set(name, value, exported=False)
            self._walk(node.named_children[-1])

    def _assign(self, node: Node, *, exported: bool, lasting: bool = True) -> None:
        target, *rest = node.named_children
        self._walk(target)
        value = words.whole("".join(self._word(each, split=False) for each in rest))
        name = text_of(target).partition("[")[0]
        plain = node.children[1].type == "=" and target.type == "variable_name"
        self._set(name, value if plain and lasting else ANYTHING, exported=exported, shown=value)

    def _set(self, name: str, value: str, *, exported: bool, shown: str = ANYTHING) -> None:
        if changes_behaviour(name, shown, exported=exported):
            self.doubt(f"setting {name[:40]} can change what a program does")
        # Which of two assignments holds depends on branches, which are not followed.
        self.variables[name] = value if self.variables.get(name, value) == value else ANYTHING

    def _command(self, children: list[Node], redirects: tuple[Node, ...]) -> None:
        parts, later = [], []
        before = self.stdin, self.piped
        for child in (*children, *redirects):
            if child.type == "variable_assignment":
                self._assign(child, exported=True, lasting=False)
            elif child.type in _REDIRECTS:
                more_words, statements = self._redirect(child)
                parts += more_words
                later += statements
            else:
                parts.append(child)
        self._run(self._arguments(parts))
        self.stdin, self.piped = before
        for statement in later:
            self._walk(statement)

    def _run(self, argv: list[str]) -> None:
        if not argv:
            return
        if argv[0] == "read":
            for name in Options(argv[1:], "-d -n -p -t -u").operands:
                self._set(name, self.piped, exported=False)
            return
        programs.run(self, argv, self.cwd)
        argv = argv[argv[0] in ("builtin", "command") :] or argv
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
        while count < len(parts) and _adjoin(parts[count - 1], parts[count]):
            count += 1
        targets = self._arguments(parts[:count])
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
            else:
                (call.writes if writes else call.reads)([target])

    def _heredoc(self, node: Node, parts: list[Node]) -> tuple[list[Node], list[Node]]:
        more_words, statements = node.children_by_field_name("argument"), []
        quoted = any(mark in text_of(parts[0]) for mark in "'\"\\") if parts else False
        for part in parts:
            if part.type in _REDIRECTS:
                more_words += self._redirect(part)[0]
            elif part.type == "heredoc_body":
                self.stdin = text_of(part)
                if not quoted:
                    self._literal(_between(part, _SUBSTITUTIONS))
                    self._descend(part)
            elif part not in more_words and not part.type.startswith("heredoc"):
                statements.append(part)
        return more_words, statements

    def _arguments(self, nodes: list[Node]) -> list[str]:
        joined: list[str] = []
        for at, node in enumerate(nodes):
            if (node.text or b"")[:1] == b"\n":  # the grammar misses the break before `\cmd`
                self.doubt("it does not parse")
            if at and _adjoin(nodes[at - 1], node):
                joined[-1] += self._word(node)
            else:
                joined.append(self._word(node))
        return [argument for word in joined for argument in words.arguments(word)]

    def _word(self, node: Node, *, split: bool = True) -> str:
        kind, text = node.type, text_of(node)
        with self:
            if kind in ("command_name", "concatenation"):
                return "".join(self._word(child, split=split) for child in node.children)
            if kind == "raw_string":
                return text[1:-1]
            if kind == "ansi_c_string":
                return words.ansi_quoted(text[2:-1])
            if kind == "string":
                return self._string(node)
            if kind == "$" and (after := node.next_sibling) and _adjoin(node, after):
                return ANYTHING
            if not node.children:
                return words.bare(self._literal(text))
            value = self._expansion(node)
            return words.splittable(value) if split else value

    def _string(self, node: Node) -> str:
        source, pieces, at = node.text or b"", [], 1
        for child in node.named_children:
            if child.type != "string_content":
                # A child may start with blanks that belong to the text before it.
                start = child.end_byte - node.start_byte - len((child.text or b"").lstrip())
                plain = self._literal(source[at:start].decode(errors="replace"))
                pieces += [words.double_quoted(plain), self._expansion(child)]
                at = child.end_byte - node.start_byte
        last = self._literal(source[at:-1].decode(errors="replace"))
        return "".join(pieces) + words.double_quoted(last)

    def _expansion(self, node: Node) -> str:
        first = len(self.effects.commands)
        self._descend(node)
        if node.type == "command_substitution":
            is_pwd = text_of(node).strip() in ("$(pwd)", "`pwd`")
            return self.cwd if is_pwd else self._printed_since(first)
        if node.type in ("process_substitution", "brace_expression"):
            return A_NAME
        name = text_of(node).strip().removeprefix("$").removeprefix("{").removesuffix("}")
        value = self.variables.get(name, {"HOME": "~", "PWD": self.cwd}.get(name, ANYTHING))
        if len(value) > MAX_CHARACTERS:
            raise _PastLimit
        return value

    def _literal(self, text: str) -> str:
        if words.hides_a_command(text):
            self.doubt("it holds a substitution that is not followed")
        return text

    def _printed_since(self, first: int) -> str:
        """What a word printed by the commands from `first` on may be."""
        lines = [command.forms[-1] + " " for command in self.effects.commands[first : first + 9]]
        namers = tuple(f"{namer.strip()} " for namer in _NAMERS.split(","))
        names = lines and lines[0].startswith(namers) and len(lines) < 9
        filtered = all(line.startswith((*_FILTERS, "grep")) for line in lines[1:])
        return A_NAME if names and filtered else ANYTHING


def _adjoin(one: Node, other: Node) -> bool:
    """Whether two nodes are one word, which the grammar splits at a continued line."""
    gap = other.start_byte - one.end_byte
    if gap != 2:
        return gap == 0
    return other.start_point[1] == 0 and other.start_point[0] == one.end_point[0] + 1


def _between(node: Node, kinds: tuple[str, ...]) -> str:
    """The node's text without its children of those kinds."""
    source = node.text or b""
    for child in reversed(node.named_children):
        if child.type in kinds:
            start, end = child.start_byte - node.start_byte, child.end_byte - node.start_byte
            source = source[:start] + source[end:]
    return source.decode(errors="replace")
