"""An entry is briefed alone, so it takes along the heading or label that is part of its sense.

Without "Never run:", the item "make reset-db" would read as an instruction.
"""

from __future__ import annotations

import re

from passdown.base.text import one_line
from passdown.handoff.foreign.meanings import meaning_of
from passdown.handoff.foreign.phrases import FORBIDDING, NEGATING
from passdown.handoff.sections import Block, Section
from passdown.handoff.vocabulary import says_none, says_unknown

_ENTRIES = ("constraints", "risks", "decisions", "unresolved", "failed")
_LONGEST_LABEL = 120


def _says_more(lead: str, section: Section) -> bool:
    """Under Constraints, "Rules" adds nothing, but "Avoid" or "Rule: no floats" does."""
    if meaning_of(lead, loose=False) != section.concept or re.search("[:：(—–]| - ", lead):
        return True
    return _negates(lead, section)


def _negates(lead: str, section: Section) -> bool:
    return section.concept == "constraints" and re.search(NEGATING, lead, re.I) is not None


def _led(lead: str, block: Block) -> Block:
    text = block.text
    forbids_too = re.search(NEGATING, lead, re.I) and re.match(FORBIDDING, text, re.I)
    stands_alone = (
        says_none(text) or says_unknown(text) or re.match(r"(?i)\W{0,2}risk\W{0,2}:", text)
    )
    if not lead or text.startswith(lead) or forbids_too or stands_alone:
        return block
    return Block("text", f"{lead}: {text}")


def _under_labels(section: Section) -> list[Block]:
    blocks, lead = [], ""
    for block, below in zip(section.blocks, [*section.blocks[1:], None], strict=True):
        label = re.fullmatch(
            r"[*_]{0,2}([^*\n]+?)(?:[:：][*_]{0,2}|[*_]{2}[:：])", block.source[:999]
        )
        short = block.kind == "text" and len(block.source) <= _LONGEST_LABEL
        if short and label and below and below.kind in ("item", "code"):
            lead = label[1] if _says_more(label[1], section) else ""
        elif block.kind == "text":
            lead = ""
            blocks.append(block)
        else:
            blocks.append(_led(lead, block))
    return blocks


def with_lead_ins(section: Section) -> Section:
    if section.concept not in _ENTRIES or not section.blocks:
        return section
    blocks, title = _under_labels(section), section.title.strip("*_:： ")
    if not section.inherited:
        title = title.partition(":")[0]
        lead = title if _negates(title, section) else ""
    else:
        lead = title if _says_more(title, section) else ""
        if lead and all(block.kind != "item" for block in section.blocks):  # one entry, in prose
            blocks = [Block("text", "\n".join(block.source for block in blocks))]
    if len(blocks) != 1:  # it is repeated
        lead = one_line(lead, _LONGEST_LABEL)
    return section._replace(blocks=[_led(lead, block) for block in blocks])
