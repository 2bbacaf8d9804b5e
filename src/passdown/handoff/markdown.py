"""A contract from a handoff's sections, and a contract as Markdown."""

from __future__ import annotations

import re
from typing import Any

from passdown.contract.entries import as_risk
from passdown.contract.fields import UNKNOWN, Contract, Prose, item_text, texts
from passdown.handoff.foreign.logs import opens_entry
from passdown.handoff.foreign.meanings import meaning_of
from passdown.handoff.sections import Section
from passdown.handoff.vocabulary import (
    HEADINGS,
    Concept,
    is_dead_end,
    says_none,
    says_unknown,
)

_PARAGRAPHS: tuple[Concept, ...] = ("goal", "status", "next")


def read_contract(sections: list[Section]) -> Contract:
    """What the sections state. A field with no section, or an empty one, is left missing."""
    fields: dict[str, Any] = {}
    paragraphs: dict[str, list[str]] = {}
    for section in sections:
        concept, items = section.concept, section.items
        if concept is None or concept == "ended" or not items:
            continue
        if concept in _PARAGRAPHS:
            paragraphs.setdefault(concept, []).append(_as_paragraph(section))
            continue
        name = "constraints" if concept == "risks" else concept
        if len(items) == 1 and says_unknown(items[0]):
            fields.setdefault(name, UNKNOWN)
            continue
        items = [item for item in items if not says_none(item)]
        if concept == "risks":
            items = [as_risk(item) for item in items]
        if not isinstance(fields.get(name), list):
            fields[name] = []
        fields[name] += items
    fields |= {name: "\n".join(dict.fromkeys(bodies)) for name, bodies in paragraphs.items()}
    if says_unknown(fields.get("goal", "")):
        fields["goal"] = UNKNOWN
    happened = texts(fields.get("happened"))
    if failed := [item for item in happened if is_dead_end(item)]:
        fields["happened"] = [item for item in happened if not is_dead_end(item)]
        fields["failed"] = texts(fields.get("failed")) + [_without_label(item) for item in failed]
    return Contract(**fields)


def _as_paragraph(section: Section) -> str:
    """A lone item loses its bullet, and a subsection keeps its title."""
    is_lone_item = len(section.blocks) == 1 and section.blocks[0].kind == "item"
    body = section.items[0] if is_lone_item else section.body
    if section.inherited:
        body = f"{section.title}:\n{body}"
    return body.strip()


def _without_label(item: str) -> str:
    return re.sub(r"(?i)^[*_]*failed[*_]*\s*:[*_]*\s*", "", item) or item


def _inert(line: str) -> str:
    """Keep a line from opening a heading, fence, comment or list of its own."""
    line = re.sub("[\x00-\x08\x0e-\x1f]", "", line)
    return "\\" + line if re.match(r"[#>|<~=]|```|[-*+](\s|$)|[\s*_-]+$", line) else line


def _body(value: Prose, paragraph: bool) -> str:
    if value == UNKNOWN:
        return "Unknown."
    if paragraph and isinstance(value, str):
        return _inert(item_text(value))
    return "\n".join(f"- {_inert(item_text(line))}" for line in texts(value)) or "None."


def render_contract(contract: Contract) -> str:
    """Readable Markdown. What it cannot hold exactly, the seal does."""
    values: dict[str, Prose] = {name: getattr(contract, name) for name in HEADINGS}
    if failed := [f"Failed: {line}" for line in texts(contract.failed)]:
        values["happened"] = [*texts(contract.happened), *failed]
    if denied := [f"Deny `{rule}`" for rule in contract.denied or []]:
        none = ["read-only"] if contract.permissions == [] else []
        values["permissions"] = [*none, *texts(contract.permissions), *denied]
    return "\n".join(
        f"## {title}\n\n{_body(values[name], name in _PARAGRAPHS)}\n"
        for name, title in HEADINGS.items()
        if values[name] is not None
    )


def _verbatim(sections: list[Section]) -> str:
    """The author's lines. Paragraphs stand apart, and a subsection keeps its title in bold."""
    parts = []
    in_list = False
    for section in sections:
        if section.inherited and section.concept and section.blocks:
            parts.append(f"\n\n**{section.title.strip('*')}**")
            in_list = False
        for block in section.blocks:
            gap = "\n" if in_list and block.kind == "item" else "\n\n"
            source = _inert(block.source) if block.source.startswith(("#", "<")) else block.source
            parts.append(gap + source)
            in_list = block.kind == "item"
    return "".join(parts).strip()


def render_reading(contract: Contract, sections: list[Section]) -> str:
    """Someone else's handoff under our headings, and then the sections that have no place."""
    parts = []
    for name, title in HEADINGS.items():
        if name in _PARAGRAPHS:
            body = _verbatim([section for section in sections if section.concept == name])
            if body:
                parts.append(f"## {title}\n\n{body}\n")
        else:
            fields = (name, "failed") if name == "happened" else (name,)
            parts.append(render_contract(Contract(**{f: getattr(contract, f) for f in fields})))
    others: dict[str, list[Section]] = {}
    for section in sections:
        if section.concept in (None, "ended") and section.blocks:
            # Under its own title, a passed-over "To do" would be read as the next step again.
            known = meaning_of(section.title) or opens_entry(section.title)
            others.setdefault("" if known else section.title, []).append(section)
    for title, group in others.items():
        named = [s._replace(concept="status", inherited=s.title != title) for s in group]
        parts.append(f"## {' '.join(title.split()) or 'Notes'}\n\n{_verbatim(named)}\n")
    return "\n".join(filter(None, parts))
