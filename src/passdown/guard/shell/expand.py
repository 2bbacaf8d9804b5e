"""The values of the words in a syntax tree, as far as they can be known without running it."""

from __future__ import annotations

from passdown.guard.effects import A_NAME, ANYTHING
from passdown.guard.shell import words
from passdown.guard.shell.syntax import adjoin, text_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tree_sitter import Node

    from passdown.guard.shell.protocol import Shell


def arguments(shell: Shell, nodes: list[Node]) -> list[str]:
    joined: list[str] = []
    for at, node in enumerate(nodes):
        if (node.text or b"")[:1] == b"\n":  # the grammar misses the break before `\cmd`
            shell.doubt("it does not parse")
        if at and adjoin(nodes[at - 1], node):
            joined[-1] += word(shell, node)
        else:
            joined.append(word(shell, node))
    return [argument for each in joined for argument in words.arguments(each)]


def word(shell: Shell, node: Node, *, split: bool = True) -> str:
    kind, text = node.type, text_of(node)
    with shell:
        if kind in ("command_name", "concatenation"):
            return "".join(word(shell, child, split=split) for child in node.children)
        if kind == "raw_string":
            return text[1:-1]
        if kind == "ansi_c_string":
            return words.ansi_quoted(text[2:-1])
        if kind == "string":
            return _string(shell, node)
        if kind == "$" and (after := node.next_sibling) and adjoin(node, after):
            return ANYTHING
        if not node.children:
            return words.bare(literal(shell, text))
        value = _expansion(shell, node)
        return words.splittable(value) if split else value


def _string(shell: Shell, node: Node) -> str:
    source, pieces, at = node.text or b"", [], 1
    for child in node.named_children:
        if child.type != "string_content":
            # A child may start with blanks that belong to the text before it.
            start = child.end_byte - node.start_byte - len((child.text or b"").lstrip())
            plain = literal(shell, source[at:start].decode(errors="replace"))
            pieces += [words.double_quoted(plain), _expansion(shell, child)]
            at = child.end_byte - node.start_byte
    last = literal(shell, source[at:-1].decode(errors="replace"))
    return "".join(pieces) + words.double_quoted(last)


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
    if words.hides_a_command(text):
        shell.doubt("it holds a substitution that is not followed")
    return text
