"""Make a handoff's seal, and write it so that a crash at any point loses nothing."""

from __future__ import annotations

from msgspec import Struct
from msgspec.structs import replace

from passdown.base.redact import redact
from passdown.base.text import listing, now, one_line
from passdown.contract.authority import Authority
from passdown.contract.entries import Entry, entries_of
from passdown.contract.fields import LIST_FIELDS
from passdown.contract.findings import Finding
from passdown.handoff.document import PINS, Handoff
from passdown.handoff.seal import Grant, Seal
from passdown.store.layout import DATA_DIR
from passdown.system.files import (
    MEGABYTE,
    Text,
    sweep_temporaries,
    within_limit,
    write_atomic,
)
from passdown.tools.fingerprints import server_findings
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


def write_sealed(
    state: State, draft: Handoff, held: Authority, findings: list[Finding], **overrides: str
) -> Sealed:
    """Seal the draft with the authority held, less what it gives up. Hold the lock around this."""
    project, history, register = state.project, state.history, state.register
    seal, goal, goal_from = _new_seal(state, draft, held, overrides)
    final = Handoff(draft.sealed_with(seal), draft.name)
    current = history.current
    earlier = [*history.earlier, *([current] if current else [])]
    reworded = register.take_rewordings(entries_of(draft.contract))
    reworded += in_force.rewordings(earlier, draft.contract)
    moved = [
        replace(entry, text=redact(entry.text)[0], added=seal.time[:10], handoff=project.scope)
        for entry in in_force.dropped_entries(earlier, draft.contract, register)
    ]
    stated = {entry.id for entry in entries_of(draft.contract)}
    moved = [entry for entry in moved if entry.id not in stated and not register.get(entry.id)]
    for entry in moved:
        register.put(entry)
    data = within_limit((history.file or Text("")).encode(final.text), draft.name, MEGABYTE)
    history.remember(draft, settled=False)
    register.save()
    write_atomic(project.handoff_path, data)
    history.remember(final, settled=True)
    for folder in (project.handoff_path.parent, project.root / DATA_DIR):
        sweep_temporaries(folder)
    contract = draft.contract
    return Sealed(
        handoff=draft.name,
        seal=seal.id,
        revision=seal.revision,
        goal=goal,
        goal_from=goal_from,
        permissions=seal.authority.authority.describe(),
        artifacts=list(seal.artifacts),
        unknown=[
            name
            for name in ("decisions", "constraints", "unresolved")
            if getattr(contract, name) is None
        ],
        moved=moved,
        reworded=list(dict.fromkeys(reworded)),
        findings=findings + _cautions(state, draft, seal),
    )


def _new_seal(
    state: State, draft: Handoff, held: Authority, overrides: dict[str, str]
) -> tuple[Seal, str, str]:
    project, old, contract = state.project, state.seal, draft.contract
    previous = state.siblings[state.parent] if state.parent else state.history.previous
    goals = [h.contract for h in (*state.history.earlier, previous) if h and h.contract.goal]
    goal, goal_from = in_force.find_goal(
        contract, project.settings, previous.seal if previous else None, goals[0] if goals else None
    )
    waived = overrides.get("waived") or (old.waived if old else "")
    waived = waived if waived == in_force.permissions_digest(contract) else ""
    authority = held if waived else held & in_force.handoff_authority(contract, None)
    # A tool that cannot be read now keeps its last fingerprint, unless a person accepts its loss.
    last = old.tools if old and "accepted" not in overrides else {}
    tools = {
        name: last[name] if tool.error else tool.to_seal
        for name, tool in state.tools.items()
        if not tool.error or name in last
    }
    stated = contract.to_json()
    seal = Seal(
        time=now(),
        **file_facts(project, draft, state.snapshot),
        external=state.external.version
        or (old.external if old and state.external.error and "accepted" not in overrides else ""),
        pinned=pinned_content(project, contract),
        tools=tools,
        supplied=state.supplied,
        authority=Grant.of(authority),
        granted=Grant.of(project.settings.authority),
        waived=waived,
        fields=" ".join(name for name in ("goal", "next", *LIST_FIELDS) if name in stated),
        goal="" if contract.goal or goal_from == "the next step" else redact(goal)[0],
        goal_from="" if contract.goal else goal_from,
        prose=draft.digest,
        agent=state.context.agent or (old.agent if old and "accepted" in overrides else ""),
        accepted=overrides.get("accepted", ""),
        exact=draft.exact,
    )
    if draft.is_json:
        filled = in_force.stamps(contract, tools, authority, in_force.sealed_state(seal)).to_json()
        seal = replace(
            seal, stamps={pin: filled[pin] for pin in PINS if filled[pin] != stated[pin]}
        )
    return seal.finished(), goal, goal_from


def _cautions(state: State, draft: Handoff, seal: Seal) -> list[Finding]:
    """What will surprise the next session, said while the author can still act on it."""
    contract, findings = draft.contract, server_findings(state.tools)

    def warn(code: str, subject: str, expected: str, found: str, fix: str) -> None:
        findings.append(Finding(code, subject, expected, found, fix, "warning"))

    pins = check_tool_pin(contract, state.tools)
    pins += check_state_pin(state.project, contract, state.snapshot, seal.external, seal.pinned)
    for pin in pins:
        fix = "The next stand-up will stop. Leave the field blank to have it stamped."
        warn(pin.code, pin.subject, pin.expected, pin.found, fix if pin.cause else pin.fix)
    for name, tool in {**state.tools, "revision": state.external}.items():
        if tool.error:
            warn(
                "tool_unreadable", name, "an answer", tool.error, "Repair it, then wind down again."
            )
    if loose := sorted(state.snapshot.untracked.intersection(seal.artifacts) - set(seal.local)):
        fix = "Commit them with the handoff, or another clone will stop for want of them."
        warn("artifact_untracked", listing(loose), "files that git tracks", "untracked ones", fix)
    asked = in_force.handoff_authority(contract, None)
    if asked.allow and (
        gains := [r for r in asked.rules() if not seal.authority.authority.holds(r)]
    ):
        fix = "A handoff can only narrow. A person widens it with `passdown accept`."
        warn(
            "permission_not_held",
            "permissions",
            seal.authority.authority.describe(),
            f"a claim to {listing(gains)}",
            fix,
        )
    for entry in entries_of(contract):
        if (known := state.register.get(entry.id)) and known.retired:
            fix = "It stays retired. Take it out, or bring it back with `passdown note`."
            warn(
                "entry_retired", entry.id, "no retired entry", f'"{one_line(entry.text, 80)}"', fix
            )
    return findings
