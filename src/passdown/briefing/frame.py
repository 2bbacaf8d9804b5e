"""The lines that open and close every briefing."""

from __future__ import annotations

from collections.abc import Sequence

from passdown.base.text import listing
from passdown.briefing.in_force import read_first
from passdown.briefing.room import Bullets, Part
from passdown.contract.entries import Entry
from passdown.contract.findings import Finding, cause_of, verdict_of
from passdown.records.record import Record
from passdown.verifier.seen_commands import UNSEEN
from passdown.verifier.state import State

NOTICES = 380  # bytes kept free for the lines that say what was left out
_STOP = (
    "The state is not as the handoff expects. Read and investigate, but change nothing. Tell the"
    " person what differs, and the step that clears it. Never run `passdown accept` yourself."
)
_STOP_NOT_ENFORCED = (
    "The state is not as the handoff expects. Nothing is enforced; tell the person."
)
_UNCHECKED = ("pin_unchecked", "tool_unreachable")


def head(record: Record, outlook: str) -> list[str]:
    """`outlook` is what to say unless the session is stopped."""
    verdict: str = verdict_of(record.findings)
    if cause := cause_of(record.findings):
        verdict += f" ({cause})"
        outlook = _STOP if record.blocked else _STOP_NOT_ENFORCED
    return ["# passdown briefing", f"Verdict: {verdict}. {outlook}"]


def finding_line(finding: Finding) -> str:
    if finding.code == "handoff_found":
        return f"The handoff is {finding.found}"
    if finding.code == "agent_changed":
        return f"The handoff was written in another agent or version ({finding.expected})."
    if finding.level == "stop" or finding.code in ("git_unfinished", UNSEEN):
        return f"{finding}. {finding.fix}"
    return str(finding)


def findings_list(findings: Sequence[Finding]) -> Bullets:
    """Advice on the writing is for the handoff's author."""
    told = [f for f in findings if f.level != "warning" or f.code in _UNCHECKED]
    told.sort(key=lambda finding: finding.code != "handoff_found")
    return Bullets("## Findings", "findings", [finding_line(finding) for finding in told])


def cut_constraints(entries: Sequence[Entry], shown: Bullets) -> list[Entry]:
    constraints = [entry for entry in entries if entry.kind == "constraint"]
    return [entry for number, entry in enumerate(constraints) if number not in shown.shown]


def assemble(
    state: State,
    opening: list[str],
    body: list[str],
    parts: Sequence[Part],
    missing: Sequence[Entry],
    closing: str,
) -> str:
    """`missing` are the constraints that did not fit."""
    lines = [read_first(state, missing), ""] if missing else []
    lines += [*opening, *body]
    cut = [f"{p.noun} ({p.left_out:,})" for p in parts if isinstance(p, Bullets) and p.left_out]
    if cut:
        lines += ["", f"Left out for length: {listing(cut, 6)}. See `passdown status --entries`."]
    return "\n".join([*lines, "", closing]) + "\n"
