"""The values of the words in a syntax tree, as far as they can be known without running it."""

from __future__ import annotations

from passdown.guard.effects import A_NAME, ANYTHING
from passdown.guard.shell.syntax import adjoin, text_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tree_sitter import Node

    from passdown.guard.shell.protocol import Shell

MAX_ALTERNATIVES = 64  # from the braces of one word

# Stand-ins for unquoted characters, which mean something until the word is complete.
_OPEN, _COMMA, _CLOSE, _BREAK = "\2", "\3", "\4", "\5"
_MARK = str.maketrans("{,}", _OPEN + _COMMA + _CLOSE)
_UNMARK = str.maketrans(_OPEN + _COMMA + _CLOSE + _BREAK, "{,} ")
MARKS = "\0\1" + _OPEN + _COMMA + _CLOSE + _BREAK


def arguments(shell: Shell, nodes: list[Node]) -> list[str]:
    joined: list[str] = []
    for at, node in enumerate(nodes):
        if (node.text or b"")[:1] == b"\n":  # the grammar misses the break before `\cmd`
            shell.doubt("it does not parse")
        if at and adjoin(nodes[at - 1], node):
            joined[-1] += word(shell, node)
        else:
            joined.append(word(shell, node))
    return [argument for each in joined for argument in _split(each)]


def word(shell: Shell, node: Node, *, split: bool = True) -> str:
    kind, text = node.type, text_of(node)
    with shell:
        if kind in ("command_name", "concatenation"):
            return "".join(word(shell, child, split=split) for child in node.children)
        if kind == "raw_string":
            return text[1:-1]
        if kind == "ansi_c_string":
            return _ansi_quoted(text[2:-1])
        if kind == "string":
            return _string(shell, node)
        if kind == "$" and (after := node.next_sibling) and adjoin(node, after):
            return ANYTHING
        if not node.children:
            return _bare(literal(shell, text))
        value = _expansion(shell, node)
        return _splittable(value) if split else value


def _string(shell: Shell, node: Node) -> str:
    source, pieces, at = node.text or b"", [], 1
    for child in node.named_children:
        if child.type != "string_content":
            # A child may start with blanks that belong to the text before it.
            start = child.end_byte - node.start_byte - len((child.text or b"").lstrip())
            plain = literal(shell, source[at:start].decode(errors="replace"))
            pieces += [_double_quoted(plain), _expansion(shell, child)]
            at = child.end_byte - node.start_byte
    last = literal(shell, source[at:-1].decode(errors="replace"))
    return "".join(pieces) + _double_quoted(last)


def _expansion(shell: Shell, node: Node) -> str:
    first = len(shell.effects.commands)
    shell.descend(node)
    if node.type == "command_substitution":
        folders = {"pwd": shell.cwd, "git rev-parse --show-toplevel": shell.root}
        return folders.get(text_of(node).strip("$()` ")) or shell.printed_since(first)
    if node.type in ("process_substitution", "brace_expression"):
        return A_NAME
    name = text_of(node).strip().removeprefix("$").removeprefix("{").removesuffix("}")
    value = shell.variables.get(name, {"HOME": "~", "PWD": shell.cwd}.get(name, ANYTHING))
    shell.spend(len(value) // 50)
    return value


def literal(shell: Shell, text: str) -> str:
    if _hides_a_command(text):
        shell.doubt("it holds a substitution that is not followed")
    return text


def _unescape(text: str, *, quoted: bool) -> str:
    pieces, at = [], 0
    while True:
        slash = text.find("\\", at)
        plain = text[at:] if slash < 0 else text[at:slash]
        pieces.append(plain if quoted else plain.translate(_MARK))
        if slash < 0:
            return "".join(pieces)
        escaped = text[slash + 1 : slash + 2]
        if escaped != "\n":
            pieces.append("\\" + escaped if quoted and escaped not in '$`"\\' else escaped)
        at = slash + 2


def _bare(text: str) -> str:
    return _unescape(text, quoted=False)


def _double_quoted(text: str) -> str:
    return _unescape(text, quoted=True)


def _ansi_quoted(text: str) -> str:
    for escape, character in (("\\n", "\n"), ("\\t", "\t"), ("\\r", "\r"), ("\\'", "'")):
        text = text.replace(escape, character)
    return ANYTHING if "\\" in text else text


def _splittable(value: str) -> str:
    """An unquoted variable's value, which the shell splits at blanks."""
    return value.replace(" ", _BREAK).replace("\t", _BREAK).replace("\n", _BREAK)


def _hides_a_command(text: str) -> bool:
    """Whether text that the grammar took as literal holds a substitution."""
    text = text.replace("\\\\", "").replace("\\`", "").replace("\\$", "")
    return "`" in text or "$(" in text


def whole(text: str) -> str:
    return text.translate(_UNMARK)


def _split(text: str) -> list[str]:
    """Expand braces, and split where an unquoted variable held a blank."""
    if text.count(_OPEN) > MAX_ALTERNATIVES:
        return [ANYTHING]
    pending = [text]
    done: list[str] = []
    while pending:
        if len(pending) + len(done) > MAX_ALTERNATIVES:
            return [ANYTHING]
        head, opened, rest = pending.pop().rpartition(_OPEN)
        inner, closed, tail = rest.partition(_CLOSE)
        if not opened:
            done.append(rest)
        elif closed and _COMMA in inner:
            pending += [head + each + tail for each in reversed(inner.split(_COMMA))]
        else:
            pending.append(head + "{" + inner + ("}" if closed else "") + tail)
    return [whole(part) for each in done for part in each.split(_BREAK) if part or not each]
