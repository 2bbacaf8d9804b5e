"""Split Markdown into sections and their blocks, keeping the author's own spelling."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Literal, NamedTuple

from passdown.base.text import without_paste_marks
from passdown.handoff.vocabulary import Concept, concept_of
from passdown.system.files import within_lines

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

MAX_LINES = 40_000
BULLET = r"\s*(?:[-*+•‣▪◦·–]|\d{1,9}[.)])(?:\s+|$)"
# The tokens, each with its depth, that are one block with all that they hold.
_WHOLE_BLOCKS = {("list_item_open", 1), ("paragraph_open", 0), ("fence", 0), ("blockquote_open", 0)}


def without_bullet(line: str) -> str:
    return re.sub(f"^{BULLET}", "", line)


class Block(NamedTuple):
    kind: Literal["heading", "item", "text", "row", "code"]
    source: str
    level: int = 0

    @property
    def text(self) -> str:
        return without_bullet(self.source) if self.kind == "item" else self.source


class Section(NamedTuple):
    title: str
    concept: Concept | None  # its own meaning, or that of the section that it stands in
    blocks: list[Block]
    inherited: bool = False
    level: int = 0

    @property
    def body(self) -> str:
        return "\n".join(block.source for block in self.blocks)

    @property
    def items(self) -> list[str]:
        """Each list item, table row or paragraph, on one line."""
        return [line for block in self.blocks if (line := " ".join(block.text.split()))]


@cache
def _parser() -> MarkdownIt:
    from markdown_it import MarkdownIt

    # Only the block structure matters: the text is taken from the source, word for word.
    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    return parser.disable(["inline", "reference", "code"])


def _without_comments(text: str) -> str:
    """Drop the comments that stand on lines of their own, such as a template's hints."""
    kept, at = [], 0
    for opening in re.finditer(r"(?m)^[ \t]*<!--", text):
        if opening.start() < at:
            continue
        end = text.find("-->", opening.end())
        if end < 0:
            break
        kept.append(text[at : opening.start()])
        at = end + 3
    return "".join(kept) + text[at:]


def _tokens(lines: list[str]) -> list[Token]:
    """A fence that nobody closed would swallow every later section, so it is read as text."""
    tokens = _parser().parse("\n".join(lines))
    last = tokens[-1] if tokens else None
    if last is None or last.type != "fence" or last.map is None:
        return tokens
    start, end = last.map
    if end - start > 1 and lines[end - 1].strip().startswith(last.markup):
        return tokens
    return _parser().parse("\n".join([*lines[:start], "", *lines[start + 1 :]]))


def _apart_from_underlined_headings(lines: list[str]) -> list[str]:
    """Without a blank line above it, such a heading would be part of the text before it."""
    spaced = []
    for line, below in zip(lines, [*lines[1:], ""], strict=True):
        underlined = re.fullmatch(r"(-{3,}|={3,})\s*", below) and line[:1].isalpha()
        if underlined and concept_of(line):
            spaced.append("")
        spaced.append(line)
    return spaced


def _blocks(text: str) -> Iterator[Block]:
    text = _without_comments(without_paste_marks(text))
    # The parser also ends a line at a lone CR, and its line numbers must be ours.
    lines = _apart_from_underlined_headings(re.split(r"\r\n?|\n", text))
    tokens = _tokens(lines)
    hashed = any(token.markup.startswith("##") for token in tokens)
    in_table_head = False
    for index, token in enumerate(tokens):
        kind = (token.type, token.level)
        is_row = kind == ("tr_open", 2) and not in_table_head
        if token.type in ("thead_open", "thead_close"):
            in_table_head = token.type == "thead_open"
        elif kind == ("heading_open", 0):
            title = tokens[index + 1].content
            # Among `##` headings, a `---` right under a sentence was meant as a divider.
            if hashed and token.markup == "-" and concept_of(title) is None:
                yield from _paragraph(title)
            else:
                yield Block("heading", title, int(token.tag[1]))
        elif token.map and (is_row or kind in _WHOLE_BLOCKS):
            source = "\n".join(lines[slice(*token.map)]).rstrip()
            if token.type == "paragraph_open":
                yield from _paragraph(source)
            elif is_row:
                yield Block("row", source.strip("| "))
            elif token.type == "fence":
                yield Block("code", source)
            else:
                yield Block("item" if token.type == "list_item_open" else "text", source)


def _paragraph(source: str) -> Iterator[Block]:
    """Bullets from a word processor are no list to Markdown, but they are one to a reader."""
    for part in re.split(r"\n(?=[ \t]*[•‣▪◦·–]\s)", source):
        yield Block("item" if re.match(BULLET, part) else "text", part)


def split_sections(text: str) -> list[Section]:
    """Every section in order. What stands before the first heading has a blank title."""
    blocks = list(_blocks(within_lines(text, "The handoff", MAX_LINES)))
    levels = [block.level for block in blocks if block.kind == "heading"]
    has_title = len(levels) > 1 and levels[0] < min(levels[1:])
    sections = [Section("", None, [])]
    parents: list[tuple[int, Concept | None]] = []
    for block in blocks:
        if block.kind != "heading":
            sections[-1].blocks.append(block)
            continue
        parents = [parent for parent in parents if parent[0] < block.level]
        own = concept_of(block.source)
        concept = own or (parents[-1][1] if parents else None)
        if not (has_title and len(sections) == 1):
            parents.append((block.level, concept))
        sections.append(Section(block.source, concept, [], concept != own, block.level))
    return sections
