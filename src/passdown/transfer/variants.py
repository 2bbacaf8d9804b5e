"""The handoff in the forms that the arms need: sealed, with a field gone, or written beforehand."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from passdown.base.redact import redact
from passdown.contract.fields import FIELDS, LIST_FIELDS, UNKNOWN, Contract, texts
from passdown.contract.permissions import stated_permissions
from passdown.handoff.document import PINS, Handoff
from passdown.project import Project
from passdown.sealing.winddown import wind_down
from passdown.system.files import parse_json, pretty_json
from passdown.tools.fingerprints import Fingerprint
from passdown.transfer.matching import Statements
from passdown.transfer.scratch import File, Tree, scratch

ABLATED = (*FIELDS, "status", "happened", "failed", "next")
_COMPARED = ("goal", *LIST_FIELDS, "status", "happened", "failed", "next")


def with_handoff(files: Tree, name: str, text: str) -> Tree:
    return files | {name: File(text.encode())} if text else files


def unstamped(contract: Contract) -> dict[str, Any]:
    return contract.to_json() | {pin: {} for pin in PINS}


def sealed_on(files: Tree, contract: dict[str, Any], *, as_json: bool = False) -> str:
    """The text of a handoff that states this contract, sealed on these files."""
    with scratch(files) as place:
        project = Project(place.root)
        if as_json:
            project.handoff_path.parent.mkdir(parents=True, exist_ok=True)
            project.handoff_path.write_text(pretty_json(contract), encoding="utf-8")
        wind_down(project, None if as_json else contract)
        return project.handoff_path.read_text(encoding="utf-8")


def dropping(files: Tree, contract: Contract, fields: Sequence[str]) -> str:
    """Sealed as JSON, where every field is a key that can then be taken out."""
    data = parse_json(sealed_on(files, unstamped(contract), as_json=True), "The handoff")
    return pretty_json({key: value for key, value in data.items() if key not in fields})


def with_tools(text: str, name: str, tools: dict[str, Fingerprint]) -> str:
    """The same handoff, had it been sealed with these tools."""
    handoff = Handoff(text, name)
    assert handoff.seal is not None
    return handoff.sealed_with(replace(handoff.seal, tools=tools).finished())


def ablated(
    before: Tree, after: Tree, sealed: Handoff, contract: Contract, field: str
) -> str | None:
    """The handoff had it never known this field; None if it does not anyway."""
    assert sealed.seal is not None
    data = unstamped(contract)
    if field == "toolConfig":
        return with_tools(sealed.text, sealed.name, {}) if sealed.seal.tools else None
    if field == "projectState":
        return with_tools(sealed_on(after, data), sealed.name, sealed.seal.tools)
    if not texts(data.pop(field, None)) and field != "permissions":
        return None
    if field == "permissions":
        data.pop("denied", None)
    if field in FIELDS:
        data[field] = UNKNOWN
    return sealed_on(before, data)


def incomplete_fields(
    contract: Contract, expected: Contract, dropped: Sequence[str], prose: str = ""
) -> list[str]:
    """Fields that are gone, and those of `expect` that the handoff states under no heading.

    `prose` is the handoff's text, which may have headings that the contract has no field for.
    """
    fields = [name for name in _COMPARED if name not in dropped]
    said = Statements([prose, *(t for name in fields for t in texts(getattr(contract, name)))])
    lacking = set(dropped)
    for name in fields:
        for text in texts(getattr(expected, name)):
            if not said.state(text, question=name == "unresolved", goal=name == "goal"):
                lacking.add(name)
    if texts(expected.permissions) and (limit := stated_permissions(expected).authority).allow:
        # Rules are compared by what they allow, however they are worded.
        lacking.discard("permissions")
        if "permissions" in dropped or stated_permissions(contract).authority.allow != limit.allow:
            lacking.add("permissions")
    return [name for name in ABLATED if name in lacking]


def plain_notes(sealed: Handoff) -> str:
    """What the source session wrote, with no seal, verification, briefing or guard."""
    return f"Notes from the previous session:\n\n{redact(sealed.prose)[0]}"
