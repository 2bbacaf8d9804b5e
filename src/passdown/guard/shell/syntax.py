"""Shell text to a syntax tree, and a rough reading of text that has none."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

    from tree_sitter import Node, Parser

MAX_CHARACTERS = 100_000
MAX_LINE = 10_000
MAX_REPEATS = {"|": 500, "<<": 50, "=(": 200, "${": 1000}

_parts: list[tuple[type[Parser], object]] = []


def _find(name: str, path: Sequence[str] | None) -> ModuleSpec:
    for finder in sys.meta_path:
        if spec := finder.find_spec(name, path):
            return spec
    raise ImportError(name)


def _binding(package: str) -> ModuleType:
    """The package's compiled part alone, since its `__init__` costs more than the whole hook may.

    Nothing is put in `sys.modules`, and a package laid out otherwise is imported as usual.
    """
    if package not in sys.modules:
        try:
            spec = _find(f"{package}._binding", _find(package, None).submodule_search_locations)
            if spec.loader and (module := spec.loader.create_module(spec)):
                spec.loader.exec_module(module)
                return module
        except (ImportError, AttributeError):
            pass
    return __import__(package)


def is_too_big(text: str) -> bool:
    """The grammar takes quadratic time over long lines, and over many of some operators."""
    if len(text) > MAX_CHARACTERS or max(map(len, text.split("\n"))) > MAX_LINE:
        return True
    return any(text.count(operator) > most for operator, most in MAX_REPEATS.items())


def parse(source: bytes) -> Node:
    if not _parts:
        core = _binding("tree_sitter")
        _parts.append((core.Parser, core.Language(_binding("tree_sitter_bash").language())))
    parser, language = _parts[0]
    return parser(language).parse(source).root_node  # type: ignore[arg-type]


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def adjoin(one: Node, other: Node) -> bool:
    """Whether two nodes are one word, which the grammar splits at a continued line."""
    gap = other.start_byte - one.end_byte
    if gap != 2:
        return gap == 0
    return other.start_point[1] == 0 and other.start_point[0] == one.end_point[0] + 1


def between(node: Node, kinds: tuple[str, ...]) -> str:
    """The node's text without its children of those kinds."""
    source = node.text or b""
    for child in reversed(node.named_children):
        if child.type in kinds:
            start, end = child.start_byte - node.start_byte, child.end_byte - node.start_byte
            source = source[:start] + source[end:]
    return source.decode(errors="replace")


def rough_commands(text: str) -> Iterator[tuple[list[str], list[str]]]:
    """The words and redirection targets of each command, up to a heredoc or an open quote."""
    import shlex
    from contextlib import suppress

    lexer = shlex.shlex(text.replace("\\\n", ""), posix=True, punctuation_chars="();<>|&\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    words: list[str] = []
    targets: list[str] = []
    last, heredoc = "", False
    with suppress(ValueError):
        for token in lexer:
            heredoc = heredoc or token == "<<"
            if last in (">", ">>", "&>", ">|"):
                targets.append(token)
            elif token and not token.strip("();|&\n"):
                yield words, targets
                words, targets = [], []
                if heredoc and "\n" in token:
                    return
            elif words or token not in ("if", "then", "else", "elif", "do", "while", "{", "!"):
                words.append(token)
            last = token
    yield words, targets
