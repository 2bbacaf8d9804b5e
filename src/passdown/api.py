"""The library's functions. They mirror the commands, which call them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from passdown.base.errors import PassdownError, Refused
from passdown.base.text import listing
from passdown.contract.entries import Entry, Origin
from passdown.contract.fields import Contract, json_schema
from passdown.contract.findings import ranked
from passdown.handoff.lint import lint
from passdown.project import Project, StrPath
from passdown.records.record import LIBRARY, Context, calling_record, stopped_application
from passdown.sealing import accept as acceptance
from passdown.sealing import entries
from passdown.sealing.accept import Accepted
from passdown.sealing.draft import Source
from passdown.sealing.winddown import wind_down
from passdown.sealing.write import Sealed
from passdown.sessions.session import Report, Session, stand_up
from passdown.tools.fingerprints import Fingerprint, fingerprint_manifest
from passdown.verifier.state import State
from passdown.verifier.verify import verify


def _context(
    strict: bool, agent: str, tools: Mapping[str, object] | None, revision: str
) -> Context:
    fingerprints = {
        name: Fingerprint(tool) if isinstance(tool, str) else fingerprint_manifest(tool)
        for name, tool in (tools or {}).items()
    }
    return Context(strict, agent, fingerprints, revision)


def standup(
    path: StrPath = ".",
    *,
    handoff: StrPath | None = None,
    strict: bool = False,
    agent: str = "",
    tools: Mapping[str, object] | None = None,
    revision: str = "",
) -> Session:
    """Verify the handoff against the project, and open a session.

    `tools` maps a name to a version string or to parsed tool schemas. `revision` is the revision
    of a project that is not its files.
    """
    context = _context(strict, agent, tools, revision)
    return stand_up(Project(path, handoff), LIBRARY, "", context)


def check(path: StrPath = ".", *, handoff: StrPath | None = None, strict: bool = False) -> Report:
    """Verify and lint, changing nothing. Having no handoff is `missing_context`."""
    state = State(Project(path, handoff), Context(strict))
    advice = lint(state.handoff) if state.handoff and not state.broken else []
    return Report(ranked(verify(state, handoff_required=True) + advice), state)


def winddown(
    path: StrPath = ".", source: Source = None, *, handoff: StrPath | None = None
) -> Sealed:
    """Seal the handoff on disk, or write it first from Markdown, JSON or a contract."""
    project = Project(path, handoff)
    return wind_down(project, source, calling_record(project))


def accept(
    path: StrPath = ".",
    reason: str = "",
    *,
    handoff: StrPath | None = None,
    restore_permissions: bool = False,
) -> Accepted:
    """Clear a stop. This is a person's decision: never offer it to a model as a tool."""
    project = Project(path, handoff)
    shown_to = stopped_application(project)
    return acceptance.accept(
        project, reason, restore_permissions=restore_permissions, shown_to=shown_to
    )


def export(path: StrPath = ".", *, handoff: StrPath | None = None) -> Contract:
    """The whole contract, with what the settings and the register add to the handoff."""
    state = State(Project(path, handoff))
    if broken := state.broken:
        raise PassdownError(f"There is no contract to export. {broken}.", broken.fix)
    if missing := state.missing_fields:
        raise Refused(
            f"The handoff lacks {listing(missing)}.", "`passdown check` says how to repair it."
        )
    return state.contract


def schema() -> dict[str, Any]:
    """The JSON Schema of the contract."""
    return json_schema()


def note(
    path: StrPath,
    kind: str,
    text: str,
    *,
    glob: str = "",
    origin: Origin = "agent",
    deny: Sequence[str] = (),
) -> Entry:
    """Add an entry to the register. With `glob`, it concerns the matching files.

    The guard refuses what the rules in `deny` match, for as long as a constraint is in force.
    """
    return entries.note(
        Project(path), kind, text, origin, glob, deny=[deny] if isinstance(deny, str) else deny
    )


def retire(path: StrPath, entry_id: str, reason: str, *, handoff: StrPath | None = None) -> Entry:
    return entries.retire(Project(path, handoff), entry_id, reason)


def answer(path: StrPath, entry_id: str, text: str, *, handoff: StrPath | None = None) -> Entry:
    """Close an open question with a person's answer."""
    return entries.answer(Project(path, handoff), entry_id, text)
