"""Wind-down: validate a handoff, keep what it drops, and seal it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from passdown.contract.authority import Authority
from passdown.contract.entries import Entry, entries_of
from passdown.contract.errors import PassdownError, Refused, Stopped
from passdown.contract.fields import FIELDS, LIST_FIELDS, UNKNOWN, Contract
from passdown.contract.findings import Finding, stops
from passdown.contract.redact import redact
from passdown.contract.text import listing, now, one_line
from passdown.handoff.document import PINS, Handoff, as_markdown
from passdown.handoff.lint import lint, log_evidence
from passdown.handoff.seal import Grant, Seal
from passdown.handoff.vocabulary import HEADINGS
from passdown.project.files import (
    MEGABYTE,
    Text,
    parse_json,
    pretty_json,
    sweep_temporaries,
    within_limit,
    write_atomic,
)
from passdown.project.locate import DATA_DIR
from passdown.project.project import Project
from passdown.project.tools import server_findings
from passdown.ritual import standing
from passdown.ritual.drift import file_facts
from passdown.ritual.pins import check_state_pin, check_tool_pin, pinned_content
from passdown.ritual.records import Context, Record, prune, restart_progress, save_record
from passdown.ritual.rewrite import rewrite_of
from passdown.ritual.verify import State, verify

Source: TypeAlias = str | Contract | Mapping[str, Any] | None
_SECTIONS = ", ".join(
    f'"{HEADINGS[name]}"' for name in ("status", "happened", "next", "constraints")
)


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


def wind_down(
    project: Project,
    source: Source = None,
    record: Record | None = None,
    context: Context | None = None,
) -> Sealed:
    with project.store.lock():
        context = context or (record.context if record and not record.ended else None)
        state = State(project, context, purpose="seal")
        if record and record.host == "run":
            raise Refused(
                "In a run, passdown writes the handoff itself.", "End with your notes instead."
            )
        if record:
            _refuse_if_stopped(state, record)
        draft, findings = _draft(state, source)
        held = project.settings.authority & state.inherited
        live = record if record and not record.ended else None
        if live:
            held &= live.authority.authority
        overtaken = bool(live and state.seal and live.basis != state.seal.id)
        kept = _archive_replaced(state, draft, source is not None)
        if overtaken:
            fix = f"Its entries are in the register. Read its text in {kept or 'git'}."
            findings.append(
                Finding(
                    "sealed_meanwhile",
                    draft.name,
                    "the handoff that this session read",
                    "one that another session sealed since",
                    fix,
                    "warning",
                )
            )
        earlier = (*state.history.earlier, state.history.previous)
        before = next((h.prose for h in earlier if h and h.seal == state.seal), "")
        sealed = write_sealed(state, draft, held, findings)
        if live:
            live.basis = sealed.seal
            start = project.store.save_snapshot(state.snapshot)
            restart_progress(project.store, live, start, draft.digest)
            live.ended = now() if live.host == "cli" else ""
            save_record(project.store, live)
        project.store.log(
            "winddown",
            f"sealed {draft.name}",
            live.key if live else "",
            seal=sealed.seal,
            moved=[e.text for e in sealed.moved],
            next=draft.contract.next,
            rewrite=rewrite_of(before, draft.prose),
        )
        prune(project.store)
        return sealed


def _refuse_if_stopped(state: State, record: Record) -> None:
    """Sealing would clear the stop, which only a person may do."""
    if not record.stopped or not record.settings.policy.enforce:
        return
    shown = {(finding.code, finding.subject) for finding in stops(record.findings)}
    strict = State(state.project, replace(state.context, strict=record.context.strict))
    strict.tools = state.tools
    standing_stops = [f for f in stops(verify(strict)) if (f.code, f.subject) in shown]
    standing_stops += [f for f in stops(record.findings) if f.code == "foreign_session"]
    # A server that has stopped answering has not been put right.
    silent = tuple(f"tool {name}: " for name, tool in state.tools.items() if tool.unreachable)
    standing_stops += [f for f in stops(record.findings) if f.subject.startswith(silent)]
    if standing_stops:
        raise Stopped(
            f"The last stand-up stopped, so nothing was sealed. {standing_stops[0]}.",
            "A person runs `passdown accept`; then wind down again.",
        )


def _redact_value(value: Any, kinds: list[str]) -> Any:
    if isinstance(value, list):
        return [_redact_value(item, kinds) for item in value]
    if isinstance(value, dict):
        return {key: _redact_pair(key, item, kinds) for key, item in value.items()}
    if not isinstance(value, str):
        return value
    text, found = redact(value)
    kinds += found
    return text


def _redact_pair(key: str, value: Any, kinds: list[str]) -> Any:
    """A value may be a secret only because of its key."""
    value = _redact_value(value, kinds)
    if isinstance(value, str) and (found := redact(f'"{key}": "{value}"')[1]) and " " not in value:
        kinds += found
        return "[redacted]"
    return value


def _draft(state: State, source: Source) -> tuple[Handoff, list[Finding]]:
    """The text to seal, valid and free of secrets."""
    name, given = state.project.handoff_name, state.history.current
    if isinstance(source, Contract | Mapping):
        source = pretty_json(source.to_json() if isinstance(source, Contract) else dict(source))
    if source is not None:
        within_limit(source.encode(errors="replace"), "The new handoff", MEGABYTE)
        given = Handoff(source.replace("\r\n", "\n"), "The new handoff")
    if given is None:
        raise PassdownError(
            f"There is no {name} to seal.", f"Write it with the sections {_SECTIONS}."
        )
    _validate(state, given)
    draft, secrets = without_secrets(given, name, as_json=given.is_json and source is None)
    if given.edited:  # new words, so the pins that came with the old ones are spent
        draft.exact = {key: value for key, value in draft.exact.items() if key not in PINS}
    findings = lint(draft)
    if secrets:
        fix = "Each now reads [redacted]. Revoke any that was real: a transcript may hold it."
        findings.append(
            Finding(
                "secret_redacted", name, "no secrets", listing(sorted(set(secrets))), fix, "warning"
            )
        )
    return draft, findings


def without_secrets(given: Handoff, name: str, *, as_json: bool) -> tuple[Handoff, list[str]]:
    """The handoff in the form that its file takes, and the kinds of secret taken out."""
    secrets: list[str] = []
    if given.is_foreign_json:
        kept = _redact_value(parse_json(given.prose, name), secrets)
        return Handoff(pretty_json(kept), name), secrets
    if not given.is_json and not name.lower().endswith(".json"):
        prose, secrets = redact(given.prose)
        draft = Handoff(prose, name)
        draft.exact = {} if secrets else given.exact
        return draft, secrets
    data = _redact_value(given.contract.to_json(), secrets)
    if as_json or name.lower().endswith(".json"):
        blank: dict[str, Any] = {name: {} if name in PINS else UNKNOWN for name in FIELDS}
        return Handoff(pretty_json(blank | data), name), secrets
    return as_markdown(Contract.from_json(data), name), secrets


def _validate(state: State, given: Handoff) -> None:
    if given.conflicted:
        raise Refused(
            f"{given.name} holds merge conflict markers.", "Resolve them, then wind down again."
        )
    if given.empty:
        raise Refused(f"{given.name} is empty.", f"Write the sections {_SECTIONS}.")
    offered = given.is_foreign_json and given is not state.history.current
    if (given.is_json or offered) and (missing := given.contract.missing()):
        raise Refused(
            f"{given.name} lacks {listing(missing)} (missing_context).",
            'Give each a value, or "unknown"; an empty list means none.',
        )
    current = state.history.current
    earlier = [*state.history.earlier, *([current] if current and current is not given else [])]
    if evidence := log_evidence(given, earlier):
        raise Refused(
            f"{given.name} is an appended log: it has {evidence}.",
            "Replace the whole file with one snapshot of where things stand."
            " The rules that you leave out are kept in the register."
            " Or a person runs `passdown import` on it, which takes the newest entry.",
        )


def _archive_replaced(state: State, draft: Handoff, replaces_file: bool) -> str:
    """Keep the texts that this wind-down supersedes. Returns the path of the last sealed one."""
    history = state.history
    if replaces_file and history.current and history.current is not history.previous:
        history.archive(history.current.text)
    sealed = [
        h for h in (*history.earlier, history.previous) if h and h.seal and h.digest != draft.digest
    ]
    return history.archive(sealed[0].text) if sealed else ""


def write_sealed(
    state: State, draft: Handoff, held: Authority, findings: list[Finding], **overrides: str
) -> Sealed:
    """Seal the draft with the authority held, less what it gives up. Hold the lock around this.

    The order of the writes is what makes a crash at any point lose nothing.
    """
    project, history, register = state.project, state.history, state.register
    seal, goal, goal_from = _new_seal(state, draft, held, overrides)
    final = Handoff(draft.sealed_with(seal), draft.name)
    current = history.current
    earlier = [*history.earlier, *([current] if current else [])]
    reworded = register.take_rewordings(entries_of(draft.contract))
    reworded += standing.rewordings(earlier, draft.contract)
    moved = [
        replace(entry, text=redact(entry.text)[0], added=seal.time[:10], handoff=project.scope)
        for entry in standing.dropped_entries(earlier, draft.contract, register)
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
    goal, goal_from = standing.find_goal(
        contract, project.settings, previous.seal if previous else None, goals[0] if goals else None
    )
    waived = overrides.get("waived") or (old.waived if old else "")
    waived = waived if waived == standing.permissions_digest(contract) else ""
    authority = held if waived else held & standing.handoff_authority(contract, None)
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
        filled = standing.stamps(contract, tools, authority, standing.sealed_state(seal)).to_json()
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
    asked = standing.handoff_authority(contract, None)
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
