"""Labels in place of headings: `**Next:** ...`, `NEXT STEPS`, `- Rejected: ...`, a table's row."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from passdown.handoff.foreign.meanings import meaning_of
from passdown.handoff.sections import BULLET, Block, without_bullet

_PLAIN = r'([^:：`."]{2,50})(?::(?=\s|$)|：)'


class Labelled(NamedTuple):
    title: str  # blank for the blocks under no label
    meaning: str
    blocks: list[Block]


class _Label(NamedTuple):
    title: str
    meaning: str
    rest: str


def _label(line: str, *, row: bool = False) -> _Label | None:
    line = line.strip().removeprefix("> ")
    head = line[:90]
    marked = re.match(
        r"[^\w*`]{0,4}(?:\*\*|__|【|\[)([^*\[\]】]{2,80}?)(?:\*\*|__|】|\](?!\())", head
    )
    if row and "|" in head:
        title, _, rest = line.partition("|")
    elif marked and (marked[1][-1] in ":：" or line[marked.end() :].lstrip()[:1] in ":：—–-"):
        title, rest = marked[1], line[marked.end() :].lstrip().lstrip(":：—–-")
    elif plain := re.match(_PLAIN, head):
        title, rest = plain[1], line[plain.end() :]
    elif re.fullmatch(r"[^_]{1,48}[^\W\d]", line) and meaning_of(line, loose=False):
        # A bare line is a heading only if it could not be the end of a sentence.
        return _Label(line, meaning_of(line), "") if not line[0].islower() else None
    else:
        return None
    title, rest = title.strip("*_:： "), rest.strip()
    emphatic = not rest and (marked is not None or title.isupper())
    meaning = meaning_of(title, loose=emphatic)
    if rest and not re.search(r"[^\W\d]", rest):
        meaning = ""  # "Failed: 0" is a count
    return _Label(title, meaning, rest) if meaning or marked or not rest else None


def _pieces(block: Block) -> Iterator[tuple[_Label | None, Block]]:
    """The block, cut before each line that opens with a label."""
    if block.kind == "code":
        yield None, block
    elif block.kind == "text":
        label = None
        lines: list[str] = []
        for line in block.source.split("\n"):
            # A sentence that wraps may leave "next:" at the start of a line.
            above = lines[-1][:40] if lines else ""
            wrapped = line[:1].islower() and ":" not in above and any(map(str.isalpha, above))
            if not wrapped and (found := _label(line)):
                if lines:
                    yield label, Block("text", "\n".join(lines))
                label, lines = found, []
            lines.append(line)
        yield label, Block("text", "\n".join(lines))
    else:
        first = without_bullet(block.source.partition("\n")[0])
        label = _label(first, row=block.kind == "row")
        if label and label.meaning and (label.rest or "\n" in block.source):
            yield label, block
        else:
            yield None, block


def _content(label: _Label, block: Block) -> list[Block]:
    telling = label.meaning == "failed" or re.search(r"(?i)phase|stage|progress", label.title)
    if telling and label.rest and label.meaning != "next" and label.title.lower() != "failed":
        return [block]  # "Rejected" and "Phase" are part of what is said
    below = block.source.partition("\n")[2]
    if not label.rest and re.match(BULLET, below):
        items = re.split(rf"\n(?=[ \t]{{0,4}}{BULLET})", below)
        return [Block("item", item.strip()) for item in items]
    text = f"{label.rest}\n{below}".strip()
    return [Block("text", text)] if text else []


def split_labels(blocks: list[Block], wanted: Callable[[str], bool]) -> list[Labelled]:
    """First what stays in the section, then each label whose meaning is `wanted`."""
    unlabelled = Labelled("", "", [])
    found = [unlabelled]
    current = unlabelled
    open_ended = False
    for block in blocks:
        stays: list[str] = []
        for label, piece in _pieces(block):
            within = current is not unlabelled and block.kind == "item"
            if label and label.meaning and wanted(label.meaning) and not within:
                found.append(Labelled(label.title, label.meaning, _content(label, piece)))
                current = found[-1] if block.kind == "text" else unlabelled
                open_ended = not label.rest
                continue
            # A label holds its own paragraph and a list below; alone on its line, more paragraphs.
            if block.kind == "text" and current.blocks and (label or not open_ended):
                current = unlabelled
            open_ended = open_ended and block.kind != "item"
            if current is unlabelled:
                stays.append(piece.source)
            else:
                current.blocks.append(piece)
        if stays:
            unlabelled.blocks.append(block._replace(source="\n".join(stays)))
    return found
