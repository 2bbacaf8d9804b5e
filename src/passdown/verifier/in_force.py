"""Everything in force: the settings, the handoff and the register, taken together."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache

from msgspec.structs import replace

from passdown.contract.authority import Authority, is_rule
from passdown.contract.entries import Entry, Kind, as_risk, entries_of
from passdown.contract.fields import UNKNOWN, Contract, Items, ProjectState, texts
from passdown.contract.permissions import stated_permissions
from passdown.contract.rewording import Wordings
from passdown.handoff.document import Handoff
from passdown.handoff.register import Register
from passdown.handoff.seal import Seal, short_hash
from passdown.settings import Settings
from passdown.tools.fingerprints import Fingerprint, as_tool_config
from passdown.verifier.pins import state_pin, tool_pin


def _wordings(entries: Collection[Entry]) -> Callable[[Entry], list[str]]:
    """Finds the texts among these entries that reword another entry of their kind."""
    of_kind = cache(lambda kind: Wordings(e.text for e in entries if e.kind == kind))
    return lambda old: of_kind(old.kind).of(old.text)


def dropped_entries(earlier: Iterable[Handoff], new: Contract, register: Register) -> list[Entry]:
    """Entries of earlier texts that neither the new text nor the register holds, in any wording."""
    kept = entries_of(new)
    known = {entry.id for entry in kept}
    dropped, reworded = [], _wordings(kept)
    for entry in (entry for handoff in earlier for entry in entries_of(handoff.contract)):
        if entry.id in known or register.get(entry.id):
            continue
        known.add(entry.id)
        if not reworded(entry):
            dropped.append(entry)
    return dropped


def rewordings(earlier: Iterable[Handoff], new: Contract) -> list[tuple[str, str]]:
    """Each earlier entry that the new text says in other words, with those words."""
    kept = {entry.id: entry for entry in entries_of(new)}
    gone = [old for h in earlier for old in entries_of(h.contract) if old.id not in kept]
    reworded = _wordings(kept.values())
    return [(old.text, text) for old in gone for text in reworded(old)]


def entries_of_settings(settings: Settings) -> list[Entry]:
    return [Entry("constraint", " ".join(t.split()), "settings") for t in settings.constraints]


def entries_in_force(
    settings: Settings, contract: Contract, register: Register, carried: Iterable[Entry] = ()
) -> list[Entry]:
    """A person's first, then the handoff's, then the register's from newest to oldest."""
    fixed = entries_of_settings(settings)
    stated = [replace(register.get(e.id) or e, history=False) for e in entries_of(contract)]
    stated += [register.get(entry.id) or entry for entry in carried]
    kept = register.in_force[::-1]
    found: dict[str, Entry] = {}
    for entry in (*fixed, *(e for e in kept if e.origin == "person"), *stated, *kept):
        if not entry.retired:
            found.setdefault(entry.id, entry)
    return list(found.values())


def permissions_digest(contract: Contract) -> str:
    given_up = stated_permissions(contract).authority
    return short_hash([given_up.allow, given_up.deny])


def handoff_authority(contract: Contract, seal: Seal | None) -> Authority:
    """What the handoff's own words allow, unless a person has overruled those words."""
    if seal and seal.waived == permissions_digest(contract):
        return Authority()
    return stated_permissions(contract).authority


def find_goal(
    contract: Contract, settings: Settings, seal: Seal | None, previous: Contract | None
) -> tuple[str, str]:
    """The goal and its source. One borrowed from a next step is not inherited: it goes stale."""
    sealed = seal.goal if seal and seal.goal_from != "the next step" else ""
    inherited = (previous.goal if previous else "") or sealed
    for goal, source in (
        (contract.goal, "the handoff"),
        (settings.goal, "the settings"),
        ("" if inherited == UNKNOWN else inherited, "the previous handoff"),
        ("\n".join(texts(contract.next)), "the next step"),
    ):
        if goal and goal.strip():
            return goal, source
    return UNKNOWN, "nowhere"


def stamps(
    contract: Contract, tools: Mapping[str, Fingerprint], authority: Authority, state: ProjectState
) -> Contract:
    """Fill a blank `toolConfig` and `projectState`; a pin, or an explicit unknown, stays."""
    if tool_pin(contract) is None and contract.tool_config != UNKNOWN:
        mode = "read-only" if authority.read_only else "read-write"
        contract = replace(contract, tool_config=as_tool_config(tools, mode))
    if state_pin(contract) is None and contract.project_state != UNKNOWN:
        contract = replace(contract, project_state=state)
    return contract


def sealed_state(seal: Seal) -> ProjectState:
    kind, value = ("revision", seal.external) if seal.external else ("hash", seal.revision)
    return ProjectState(kind, value, seal.time)


def _merged(
    stated: Items, kinds: tuple[Kind, ...], own: list[Entry], entries: list[Entry]
) -> Items:
    """The handoff's items as written, less the retired ones, then the others in force."""
    in_force, own_ids = {entry.id for entry in entries}, {entry.id for entry in own}
    retired = {e.text for e in own if e.kind in kinds and e.id not in in_force}
    retired |= {as_risk(text) for text in retired}
    added = [
        as_risk(entry.text) if entry.kind == "risk" else entry.text
        for entry in entries
        if entry.kind in kinds and entry.id not in own_ids
    ]
    if not isinstance(stated, list):
        return [*added] or UNKNOWN
    return [item for item in stated if not retired.intersection(texts([item]))] + [*added]


def full_contract(
    stated: Contract, goal: str, entries: list[Entry], authority: Authority, artifacts: list[str]
) -> Contract:
    """The stated contract with every list filled in from what is in force, or marked unknown."""
    own = entries_of(stated)
    permissions, denied = stated.permissions, stated.denied
    if stated_permissions(stated).authority != authority or permissions is None:
        permissions = [*authority.rules(), *stated_permissions(stated).advice]
        if not authority.rules() and permissions:
            permissions.insert(0, "read-only")
        denied = [*authority.deny, *(text for text in denied or [] if not is_rule(text))] or None
    failed = [e.text for e in entries if e.kind == "dead-end" and e.id not in {o.id for o in own}]
    return replace(
        stated,
        goal=goal,
        decisions=_merged(stated.decisions, ("decision",), own, entries),
        constraints=_merged(stated.constraints, ("constraint", "risk"), own, entries),
        unresolved=_merged(stated.unresolved, ("question",), own, entries),
        artifacts=([*artifacts] or UNKNOWN) if stated.artifacts is None else stated.artifacts,
        permissions=permissions,
        denied=denied,
        failed=[*texts(stated.failed), *failed] if failed else stated.failed,
    )
