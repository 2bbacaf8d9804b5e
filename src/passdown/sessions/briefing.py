"""The briefing: what a fresh session is told, within a size that no host cuts."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from passdown.base.redact import redact
from passdown.base.text import listing, one_line, printable
from passdown.contract.entries import Entry, Kind
from passdown.contract.fields import UNKNOWN, texts
from passdown.contract.findings import Finding, cause_of, verdict_of
from passdown.contract.permissions import stated_permissions
from passdown.handoff.register import REGISTER
from passdown.records.record import Record
from passdown.sessions.briefing_foreign import (
    not_briefed,
    unplaced_openings,
    unplaced_warnings,
    without_next_step,
)
from passdown.sessions.briefing_tasks import task_briefing
from passdown.store.layout import SETTINGS
from passdown.verifier.state import State

LIMIT = 9000
_NOTICES = 900  # kept free for the lines that say what was left out
_FOR_THE_REST = 2000  # kept from constraints that would not all fit anyway
_LINE_LIMIT = 700
_VERDICTS = {
    "ready": "The handoff matches the project. Go on.",
    "changed": "Some things moved since the handoff, none of which stops the work. Go on.",
    "stop": (
        "The state does not match the handoff. Read and investigate, but change nothing. Tell the"
        " person what differs, and ask them to run `passdown accept` if it is fine. Never run it"
        " yourself."
    ),
}


class Part(NamedTuple):
    title: str
    noun: str  # for saying that some were left out
    lines: list[str]
    share: int = 450  # the bytes that it gets before any other part gets more


def _size(lines: Sequence[str]) -> int:
    return sum(len(line.encode()) + 1 for line in lines)


def _clip(text: str, limit: int = _LINE_LIMIT) -> str:
    data = printable(text).encode()
    return data.decode() if len(data) <= limit else data[:limit].decode(errors="ignore") + "… [cut]"


def _bullets(lines: Sequence[str]) -> list[str]:
    return [f"- {_clip(' '.join(line.split()))}" for line in lines]


def _notes(attempts: Sequence[str]) -> list[str]:
    """The newest attempt gets the most room: it is the session's head start."""
    rows = [line.replace("\n", "\n  ") for line in attempts]
    return [
        f"- {_clip(row, 2400 if number == 0 else _LINE_LIMIT)}" for number, row in enumerate(rows)
    ]


def _paragraph(lines: Sequence[str]) -> list[str]:
    """Indented, a line cannot pass for a heading of ours, and a shell comment is still one."""
    rows = [row for line in lines for row in line.split("\n") if row.strip()]
    return [_clip(re.sub(r"^ {0,3}(?=#)", "    ", row), 1200) for row in rows]


def _entry_lines(entries: Sequence[Entry], kind: Kind) -> list[str]:
    return [
        f"- {printable(entry.text) if kind == 'constraint' else _clip(entry.text)}"
        + (f" (in {one_line(entry.path)})" if entry.path else "")
        + ("" if entry.origin == "settings" else f" [{entry.id}]")
        for entry in entries
        if entry.kind == kind
    ]


def _by_relevance(entries: Sequence[Entry], topic: str) -> list[Entry]:
    """Those that share most words with the task first; among equals, the given order."""
    words = set(re.findall(r"\w{4,}", topic.lower()))
    return sorted(
        entries,
        key=lambda e: -len(words.intersection(re.findall(r"\w{4,}", f"{e.text} {e.path}".lower()))),
    )


def finding_line(finding: Finding) -> str:
    if finding.code.startswith(("file_", "artifact_")) and finding.level == "changed":
        return f"{finding.subject}: {finding.code.partition('_')[2].replace('missing', 'deleted')}"
    if finding.code == "handoff_found":
        return f"The handoff is {finding.found}"
    return f"{finding}. {finding.fix}" if finding.level == "stop" else str(finding)


def _unfinished(state: State) -> list[Part]:
    work = state.unfinished
    files = (work.checkpointed | work.journalled) - {state.project.handoff_name}
    files = files & state.snapshot.uncommitted if files and state.project.git else files
    account = [f"Its last message: {work.message}"] if work.message else []
    account += [f"A command that failed: {command}" for command in work.failed]
    return [
        Part("Unfinished work (yours, do not revert)", "unfinished files", _bullets(sorted(files))),
        Part("The last session ended without a handoff", "of its notes", _bullets(account), 1200),
    ]


def _background(state: State) -> list[Part]:
    if state.parent is None:
        return []
    parent = state.siblings[state.parent]
    lines = [f"Its status: {text}" for text in texts(parent.contract.status)]
    lines += [f"Its next step, which is not yours: {text}" for text in texts(parent.contract.next)]
    title = f"Background from the branch {one_line(state.parent, 80)}"
    return [Part(title, "lines of background", _bullets([*lines, f"More: {parent.name}"]), 900)]


def _parts(state: State, record: Record) -> list[Part]:
    unchecked = ("pin_unchecked", "tool_unreachable")
    findings = [f for f in record.findings if f.level != "warning" or f.code in unchecked]
    findings = [f for f in findings if f.cause or f.subject not in state.unfinished.journalled]
    stated, settings, entries = state.stated, state.project.settings, state.entries
    name = state.project.handoff_name
    goal = [] if state.goal == UNKNOWN else [state.goal]
    work = task_briefing(state.project, record.context.task)
    task = [] if record.context.task else texts(stated.next) or ([] if work.task else goal)
    assigned = record.context.task or work.task
    unstated = [] if assigned else without_next_step(state.handoff, has_goal=bool(goal))
    loose = [e for e in entries if e.kind in ("risk", "dead-end") and e.task in ("", work.id)]
    relevant = _by_relevance(loose, " ".join(task + work.task))
    checks = [f"Checked by: `{_clip(command, 200)}`" for command in settings.checks]
    held_back = "read-only while stopped; after that, " * (
        record.stopped and settings.policy.enforce
    )
    permissions = [held_back + record.authority.authority.describe()]
    permissions += [f"Advice, not enforced: {text}" for text in stated_permissions(stated).advice]
    handoff = [name] if state.history.current else []
    artifacts = list(
        dict.fromkeys([*texts(stated.artifacts), *(state.seal.artifacts if state.seal else ())])
    )
    unknown = [
        f for f in ("decisions", "constraints", "unresolved") if getattr(stated, f) == UNKNOWN
    ]
    return [
        Part("Findings", "findings", _bullets([finding_line(f) for f in findings]), 1500),
        Part(
            "Your task", "lines of the task", _paragraph(unstated + task + work.task) + checks, 1900
        ),
        Part("Constraints", "constraints", _entry_lines(entries, "constraint")),
        Part("Permissions", "permissions", _bullets(permissions), 750),
        Part("Decisions (settled, do not reopen)", "decisions", _entry_lines(entries, "decision")),
        Part(
            "What earlier attempts learnt (do not retry what failed)",
            "dead ends",
            [*_notes(work.notes), *_entry_lines(relevant, "dead-end")],
            2600 if work.notes else 450,
        ),
        *_unfinished(state),
        Part("Open questions (ask, do not assume)", "questions", _entry_lines(entries, "question")),
        Part("Unknown (ask, do not assume)", "unknown fields", _bullets(unknown)),
        Part("Risks", "risks", _entry_lines(relevant, "risk")),
        Part(
            "Warnings in its other sections",
            "warnings",
            _bullets(unplaced_warnings(state.handoff, _LINE_LIMIT)),
            900,
        ),
        Part("Goal", "lines of the goal", _paragraph(goal if goal != task else [])),
        Part("Status", "lines of the status", _paragraph(texts(stated.status))),
        Part(
            "Last session (its own account)",
            "notes",
            _bullets([] if work.notes and record.context.task else texts(stated.happened)),
        ),
        Part("Done and verified by passdown (do not redo)", "done tasks", _bullets(work.done)),
        Part("Claimed, and not verified", "claimed tasks", _bullets(work.claimed), 250),
        *_background(state),
        Part("Only in the handoff", "of its sections", _bullets(not_briefed(state.handoff)), 900),
        Part("Read first", "files to read", _bullets([*handoff, *settings.read])),
        Part("Artifacts", "artifacts", _bullets(artifacts), 200),
        Part(
            "How its other sections begin",
            "other sections",
            _bullets([] if record.context.task else unplaced_openings(state.handoff)),
        ),
    ]


def _fit(parts: list[Part], room: int) -> list[list[str]]:
    """The lines of each part that fit. Constraints come before all but the task and verdict."""
    shown: list[set[int]] = [set() for _ in parts]

    def fill(index: int, allowance: int) -> None:
        nonlocal room
        for number, line in enumerate(parts[index].lines):
            cost = _size([line]) + (0 if shown[index] else _size(["", f"## {parts[index].title}"]))
            if number in shown[index]:
                continue
            if cost > min(allowance, room):
                if parts[index].noun == "constraints":
                    continue  # a shorter one may fit
                return
            shown[index].add(number)
            room, allowance = room - cost, allowance - cost

    rules = next(n for n, part in enumerate(parts) if part.noun == "constraints")
    for index in (*range(rules), rules + 1):
        fill(index, parts[index].share)
    whole = _size(["", "## Constraints", *parts[rules].lines]) <= room
    fill(rules, room if whole else room - _FOR_THE_REST)
    for index in range(rules + 2, len(parts)):
        fill(index, parts[index].share)
    for index in (*range(rules - 1, 0, -1), *range(rules, len(parts)), 0):
        fill(index, room)
    return [[part.lines[n] for n in sorted(kept)] for part, kept in zip(parts, shown, strict=True)]


def compose(state: State, record: Record, *, for_subagent: bool = False) -> str:
    findings, attended = record.findings, record.context.attended and not for_subagent
    verdict, cause = verdict_of(findings), cause_of(findings)
    name = one_line(state.project.handoff_name, 80)
    said = _VERDICTS[verdict] if state.history.ever_written else "No handoff has been written yet."
    if verdict == "stop" and not record.settings.policy.enforce:
        said = "The state does not match the handoff. Nothing is enforced; tell the person."
    if verdict == "ready" and state.seal is None and state.handoff:
        said = "Nothing shows the handoff to be out of date. Go on."
    head = ["# passdown briefing", f"Verdict: {verdict}{f' ({cause})' if cause else ''}. {said}"]
    closing = "Begin by confirming in a line or two what you read: the task and the constraints."
    if attended:
        closing += " The person's own request comes first, if it differs from this task."
    if attended and verdict != "stop":
        closing += (
            f" If you change anything, end by rewriting {name} and running `passdown winddown`."
        )
    if for_subagent:
        closing = (
            "This is background. Do the task that you were given, and leave the handoff alone."
        )
    parts = [
        p._replace(lines=_redacted(p.lines))
        for p in _parts(state, record)
        if p.lines or p.noun in ("findings", "constraints", "lines of the task")
    ]
    fitted = _fit(parts, LIMIT - _NOTICES - _size([*head, "", closing]))
    body, left_out = [], []
    for part, lines in zip(parts, fitted, strict=True):
        body += ["", f"## {part.title}", *lines] if lines else []
        if missing := len(part.lines) - len(lines):
            left_out.append(f"{missing:,} {part.noun}")
            if part.noun == "constraints":
                head[:0] = [_read_first(state, name, missing), ""]
    if left_out:
        where = f"See {name}, {REGISTER} and `passdown check`."
        body += ["", f"Left out for length: {listing(left_out, 20)}. {where}"]
    return "\n".join([*head, *body, "", closing]) + "\n"


def _redacted(lines: list[str]) -> list[str]:
    """Only as many lines as could be shown are worth the cost of redacting."""
    most = LIMIT // 20
    return [redact(line)[0] for line in lines[:most]] + [" " * LIMIT] * len(lines[most:])


def _read_first(state: State, name: str, missing: int) -> str:
    files = [REGISTER] if state.register.in_force else []
    files += [name] if texts(state.stated.constraints) or not files else []
    files += [SETTINGS] if state.project.settings.constraints else []
    return f"Read {' and '.join(files)} before any write: {missing:,} constraints did not fit here."
