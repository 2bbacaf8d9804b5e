"""Make a handoff's seal, and write it so that a crash at any point loses nothing."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from passdown.base.redact import redact
from passdown.base.sizes import MEGABYTE
from passdown.base.text import listing, now, one_line
from passdown.contract.authority import Authority
from passdown.contract.entries import Entry, entries_of
from passdown.contract.fields import LIST_FIELDS, Contract
from passdown.contract.findings import Finding, warning
from passdown.handoff.document import PINS, Handoff
from passdown.handoff.seal import Displaced, Grant, Seal, Written
from passdown.sealing.dropped import keep_dropped
from passdown.sealing.endings import end_entries
from passdown.store.layout import DATA_DIR
from passdown.store.sparse import require_checked_out
from passdown.system.atomic import sweep_temporaries, write_atomic
from passdown.system.files import within_limit
from passdown.system.text import Text
from passdown.tools.fingerprints import Fingerprint, server_findings
from passdown.verifier import in_force
from passdown.verifier.drift import file_facts
from passdown.verifier.pins import check_state_pin, check_tool_pin, pinned_content
from passdown.verifier.state import State


class Sealed(Struct, frozen=True):
    """What a wind-down did."""

    handoff: str
    seal: str
    revision: str
    goal: str
    goal_from: str
    permissions: str
    artifacts: list[str]
    unknown: list[str]  # fields that nobody stated
    moved: list[Entry]  # dropped by the rewrite, and now in the register
    reworded: list[tuple[str, str]]  # an earlier wording, and the one that replaced it
    findings: list[Finding]
    ended: list[Entry] = []  # under "No longer true"


def write_sealed(
    state: State,
    draft: Handoff,
    held: Authority,
    findings: list[Finding],
    *,
    accepted: str = "",
    waived: str = "",
    written: Written | None = None,
    displaced: Sequence[Displaced] = (),
) -> Sealed:
    """Seal the draft with the authority held, less what it gives up. Hold the lock around this.

    `accepted` is a person's reason, and `waived` the digest of permissions that they overruled.
    `written` dates prose that is older than this seal.
    """
    project = state.project
    history = state.history
    register = state.register
    require_checked_out(project.root, project.handoff_name)
    goal, goal_from = _goal(state, draft.contract)
    seal = _new_seal(state, draft, held, accepted, waived)
    seal = replace(seal, written=written, displaced=list(displaced)).finished()
    final = Handoff(draft.sealed_with(seal), draft.name)
    earlier = history.replaced
    reworded = register.take_rewordings(entries_of(draft.contract))
    reworded += in_force.rewordings(earlier, draft.contract)
    moved = keep_dropped(earlier, draft.contract, register, project.scope)
    known = [entry for text in (*earlier, draft) for entry in entries_of(text.contract)]
    fixed = in_force.entries_of_settings(project.settings)
    ended, not_ended = end_entries(draft, [*known, *fixed], register, project.scope)
    ended_ids = {entry.id for entry in ended}
    moved = [entry for entry in moved if entry.id not in ended_ids]
    data = within_limit((history.file or Text("")).encode(final.text), draft.name, MEGABYTE)
    history.remember(draft, settled=False)
    register.save()
    write_atomic(project.handoff_path, data)
    history.remember(final, settled=True)
    for folder in (project.handoff_path.parent, project.root / DATA_DIR):
        sweep_temporaries(folder)
    lasting = ("decisions", "constraints", "unresolved")
    return Sealed(
        handoff=draft.name,
        seal=seal.id,
        revision=seal.revision,
        goal=goal,
        goal_from=goal_from,
        permissions=seal.authority.authority.describe(),
        artifacts=list(seal.artifacts),
        unknown=[name for name in lasting if getattr(draft.contract, name) is None],
        moved=moved,
        reworded=list(dict.fromkeys(reworded)),
        findings=findings + not_ended + _cautions(state, draft, seal),
        ended=ended,
    )


def _goal(state: State, contract: Contract) -> tuple[str, str]:
    previous = state.previous
    stating = [h.contract for h in (*state.history.earlier, previous) if h and h.contract.goal]
    seal = previous.seal if previous else None
    return in_force.find_goal(contract, state.project.settings, seal, next(iter(stating), None))


def _tools(state: State, last: Seal | None) -> dict[str, Fingerprint]:
    tools = {}
    for name, tool in state.tools.items():
        if not tool.error:
            tools[name] = tool.to_seal
        elif last and name in last.tools:
            tools[name] = last.tools[name]
    return tools


def _inherited_goal(state: State, contract: Contract) -> dict[str, str]:
    """The seal holds a goal only where the text states none."""
    if contract.goal:
        return {}
    goal, source = _goal(state, contract)
    if source == "the next step":
        return {"goal_from": source}
    return {"goal": redact(goal)[0], "goal_from": source, "goal_on": state.goal_on}


def _new_seal(state: State, draft: Handoff, held: Authority, accepted: str, waived: str) -> Seal:
    project = state.project
    contract = draft.contract
    old = state.seal
    # What cannot be read now keeps its last value, unless a person accepts its loss.
    last = None if accepted else old
    external = state.external.version
    if state.external.error and last:
        external = last.external
    agent = state.context.agent
    if accepted and old:
        agent = agent or old.agent
    if old:
        waived = waived or old.waived
    if waived != in_force.permissions_digest(contract):
        waived = ""
        held &= in_force.handoff_authority(contract, None)
    stated = contract.to_json()
    facts = file_facts(project, draft, state.snapshot)
    facts.update(_inherited_goal(state, contract))
    seal = Seal(
        time=now(),
        external=external,
        pinned=pinned_content(project, contract),
        tools=_tools(state, last),
        supplied=state.supplied,
        authority=Grant.of(held),
        granted=Grant.of(project.settings.authority),
        waived=waived,
        fields=" ".join(name for name in ("goal", "next", *LIST_FIELDS) if name in stated),
        prose=draft.digest,
        agent=agent,
        accepted=accepted,
        exact=draft.exact,
        **facts,
    )
    if draft.is_json:
        filled = in_force.stamps(contract, seal.tools, held, in_force.sealed_state(seal)).to_json()
        stamps = {pin: filled[pin] for pin in PINS if filled[pin] != stated[pin]}
        seal = replace(seal, stamps=stamps)
    return seal


def _cautions(state: State, draft: Handoff, seal: Seal) -> list[Finding]:
    """What will surprise the next session, said while the author can still act on it."""
    contract = draft.contract
    findings = server_findings(state.tools)

    def warn(code: str, subject: str, expected: str, found: str, fix: str) -> None:
        findings.append(warning(code, subject, expected, found, fix))

    for command in state.withheld:
        fix = "What it last printed stays in the seal. A person runs `passdown accept`."
        findings.append(replace(command.finding, level="warning", fix=fix))
    pins = check_tool_pin(contract, state.tools)
    pins += check_state_pin(state.project, contract, state.snapshot, seal.external, seal.pinned)
    for pin in pins:
        fix = "The next stand-up will stop. Leave the field blank to have it stamped."
        warn(pin.code, pin.subject, pin.expected, pin.found, fix if pin.cause else pin.fix)
    for name, tool in (*state.tools.items(), ("revision", state.external)):
        if tool.error:
            fix = "Repair it, then wind down again."
            warn("tool_unreadable", name, "an answer", tool.error, fix)
    if loose := sorted(state.snapshot.untracked.intersection(seal.artifacts) - set(seal.local)):
        fix = "Commit them with the handoff: another clone lacks them, and may stop for that."
        warn("artifact_untracked", listing(loose), "in git", "only on this disk", fix)
    asked = in_force.handoff_authority(contract, None)
    held = seal.authority.authority
    gains = [rule for rule in asked.rules() if not held.holds(rule)]
    if asked.allow and gains:
        claim = f"a claim to {listing(gains)}"
        fix = "A handoff can only narrow. A person widens it with `passdown accept`."
        warn("permission_not_held", "permissions", held.describe(), claim, fix)
    for entry in entries_of(contract):
        if (known := state.register.get(entry.id)) and known.retired:
            found = f'"{one_line(entry.text, 80)}"'
            fix = "It stays retired. Take it out, or bring it back with `passdown note`."
            warn("entry_retired", entry.id, "no retired entry", found, fix)
    return findings
