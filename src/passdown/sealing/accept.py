"""A person clears a stop."""

from __future__ import annotations

import contextlib
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from passdown.base.errors import PassdownError, Stopped
from passdown.base.redact import redact
from passdown.base.text import listing, one_line
from passdown.contract.fields import Contract
from passdown.contract.findings import Finding, moved, stops
from passdown.handoff.document import Handoff
from passdown.handoff.seal import Grant
from passdown.project import Project
from passdown.records.caller import require_person
from passdown.records.record import MCP, Context, Record, records_of, update_record
from passdown.sealing.draft import without_secrets
from passdown.sealing.secrets import keep_if_secret
from passdown.sealing.write import write_sealed
from passdown.store.layout import SETTINGS
from passdown.store.sparse import require_checked_out
from passdown.system.files import pretty_json
from passdown.verifier.in_force import permissions_digest
from passdown.verifier.seen_commands import (
    JUST_SEEN,
    UNSEEN,
    Command,
    among,
    commands_of,
    is_unasked,
    mark_seen,
    unasked,
    unseen_commands,
)
from passdown.verifier.state import State
from passdown.verifier.verify import PIN_CODES, acceptance_key, verify

_ABOUT_PERMISSIONS = ("permissions_widened", "authority_narrowed")


class Accepted(Struct, frozen=True):
    findings: list[Finding]  # those that it cleared
    permissions: str
    resealed: bool
    commands: list[str] = []  # those of the settings that hooks may now run
    unseen_commands: list[str] = []  # those that were not shown before, and so are not covered


def accept(
    project: Project,
    reason: str = "",
    *,
    restore_permissions: bool = False,
    shown_to: Record | None = None,
    reseal: bool = True,
    commands_shown: list[Finding] | None = None,
) -> Accepted:
    """`shown_to` is the session whose findings the person saw; by default, the latest.

    Without `reseal` the acceptance stays in the store, and the tree clean, until a wind-down.
    `commands_shown` is for a reply in a host, which covers only what its notice showed.
    """
    require_person("accept")
    require_checked_out(project.root, project.handoff_name)
    reason = one_line(redact(reason)[0]) or "accepted"
    with project.store.lock():
        records = records_of(project)
        latest = shown_to or (records[0] if records else None)
        withholds = latest is not None and _withholds_commands(latest)
        with unasked() if withholds else contextlib.nullcontext():
            state = State(project, latest.context if latest else Context(), purpose="seal")
        findings = verify(state)
        _refuse_unseen(project, latest, findings)
        commands = _commands_covered(state, latest, commands_shown)
        cleared = _to_clear(findings, latest)
        restores = restore_permissions or any(f.code in _ABOUT_PERMISSIONS for f in cleared)
        held = project.settings.authority if restores else state.authority
        old_basis = state.seal.id if state.seal else ""
        basis = old_basis
        resealed = reseal and bool(cleared or restores) and state.broken is None
        if resealed:
            waived = permissions_digest(state.stated) if restore_permissions else ""
            draft = _redraft(state, {finding.code for finding in findings})
            basis = write_sealed(
                state,
                draft,
                held,
                [],
                accepted=reason,
                waived=waived,
                written=state.origin,
                displaced=state.seal.displaced if state.seal else (),
            ).seal
            held = State(project).authority
        elif cleared:
            _keep_in_store(state, cleared, reason, restores)
            held = State(project).authority
        for record in reversed(records):  # oldest first, to keep the order of their activity
            if record.stopped or record.basis == old_basis:
                _release(project, record, basis, Grant.of(held) if restores else None)
        if cleared or restores:
            subjects = listing([f.subject for f in cleared]) or "the settings' permissions"
            project.store.log("accept", f"{subjects}: {reason}", findings=cleared)
        unseen = [command for command in state.withheld if command not in commands]
        _settle_commands(project, records, latest, commands, unseen)
        return Accepted(
            cleared, held.describe(), resealed, list(map(str, commands)), list(map(str, unseen))
        )


def _withholds_commands(record: Record) -> bool:
    """Whether the session ran none that nobody had seen. Accepting its stop then runs none."""
    told = any(finding.code == UNSEEN for finding in record.findings)
    return told or record.context.hooked or record.host == MCP


def _commands_covered(
    state: State, latest: Record | None, shown: list[Finding] | None
) -> list[Command]:
    """Those of the settings' commands that the person has seen by accepting."""
    if shown is not None:
        return among(commands_of(state.project.settings), shown)
    if is_unasked():  # an agent's shell
        return []
    if latest and _withholds_commands(latest):
        return among(state.withheld, latest.findings)
    return unseen_commands(state.project)


def _unwritable(project: Project) -> PassdownError:
    return PassdownError(f"Cannot write to {project.store.folder}.", "Make it writable.")


def _settle_commands(
    project: Project,
    records: list[Record],
    latest: Record | None,
    accepted: list[Command],
    unseen: list[Command],
) -> None:
    """The unseen ones are shown now, for a second acceptance."""
    if accepted:
        if not mark_seen(project, accepted):
            raise _unwritable(project)
        project.store.log("accept", f"commands: {listing([c.setting for c in accepted])}")
    settled = [command.finding for command in accepted]
    for known in reversed(records):
        is_latest = latest is not None and known.key == latest.key
        if not (among(accepted, known.findings) or (is_latest and (accepted or unseen))):
            continue
        with update_record(project.store, known) as record:
            findings = [f for f in record.findings if f not in settled]
            if is_latest:
                findings = [f for f in findings if f.code != UNSEEN]
                findings += [command.finding for command in unseen]
            if accepted:
                found = "commands that a person has since accepted"
                findings.append(moved(JUST_SEEN, SETTINGS, "commands that were run", found))
            record.findings = findings
            record.commands_shown = [f for f in record.commands_shown if f not in settled]


def _keep_in_store(state: State, cleared: list[Finding], reason: str, restores: bool) -> None:
    project = state.project
    granted = Grant.of(project.settings.authority) if restores else None
    if not state.history.remember_accepted(list(map(acceptance_key, cleared)), reason, granted):
        raise _unwritable(project)


def _to_clear(findings: list[Finding], latest: Record | None) -> list[Finding]:
    """The stops. With none to be seen, an acceptance means the permissions that were given up."""
    if stops(findings) or (latest and latest.stopped):
        return stops(findings)
    shown = latest.findings if latest else []
    if any(finding.code == UNSEEN for finding in (*findings, *shown)):
        return []  # it is the commands that are meant
    return [finding for finding in findings if finding.code == "authority_narrowed"]


def _refuse_unseen(project: Project, latest: Record | None, findings: list[Finding]) -> None:
    """An acceptance covers what was shown. Anything newer is shown now, for a second one."""
    if latest is None or not latest.stopped:
        return
    shown = {finding.key for finding in latest.findings}
    if unseen := [finding for finding in stops(findings) if finding.key not in shown]:
        with update_record(project.store, latest) as record:
            record.findings = findings
        raise Stopped(
            f"More has changed since the stop was shown: {'; '.join(map(str, unseen[:20]))}.",
            "Review that too, then run `passdown accept` again.",
        )


def _redraft(state: State, codes: set[str]) -> Handoff:
    """The same text, without the pins that no longer hold."""
    given = state.handoff
    assert given is not None
    spent = [key for code, key in PIN_CODES.items() if code in codes]
    if given.is_json:
        data: dict[str, Any] = given.contract.to_json() | {key: {} for key in spent}
        if not data.get("goal", "").strip():
            data["goal"] = "unknown"
        given = Handoff(pretty_json(Contract.from_json(data).to_json()), given.name)
    keep_if_secret(state.project.store, given.text)
    draft, _ = without_secrets(given, given.name, as_json=given.is_json)
    draft.exact = {key: value for key, value in draft.exact.items() if key not in spent}
    return draft


def _release(project: Project, known: Record, basis: str, authority: Grant | None) -> None:
    with update_record(project.store, known) as record:
        record.findings = [
            replace(f, level="changed", cause=None, fix="A person accepted this.") if f.cause else f
            for f in record.findings
        ]
        record.basis = basis
        if authority is not None:
            record.authority = authority
            record.settings = project.settings
