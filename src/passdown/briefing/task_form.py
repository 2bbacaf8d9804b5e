"""The briefing of a run's session: one task, its check, and what earlier attempts learnt."""

from __future__ import annotations

import os
from pathlib import Path

from passdown.briefing import frame, in_force
from passdown.briefing.room import LIMIT, Budget, Bullets, size
from passdown.briefing.tasks import task_briefing
from passdown.contract.fields import UNKNOWN, texts
from passdown.project import Project
from passdown.records.record import Record
from passdown.tasks.plans import goal_in, plan_file_for
from passdown.verifier.state import State

_CLOSING = "Begin by confirming in a line or two what you read: the task and the constraints."
_FOR_THE_REST = 2000  # kept from constraints that would not all fit anyway
_GOAL_ROOM = 2000


def _checkout_with(project: Project, name: str) -> Path:
    """A scratch worktree lacks a plan that is not committed yet. Its name is unique."""
    if git := project.git:
        prefix = git.prefix()
        for line in git.text("worktree", "list", "--porcelain").splitlines():
            root = Path(line.removeprefix("worktree "), prefix)
            if line.startswith("worktree ") and os.path.isfile(root / name):
                return root
    return project.root


def _goal_lines(state: State, task_id: str) -> list[str]:
    """The request that the task was planned for, and any goal that the project states."""
    lines = []
    root = state.project.root
    plan_file = plan_file_for(root, task_id)
    if plan_file and not (root / plan_file).exists():
        root = _checkout_with(state.project, plan_file)
    if plan_file and (request := goal_in(root, plan_file)):
        where = plan_file if root == state.project.root else root / plan_file
        lines.append(
            "The person's request follows. Your task is one part of it, and its constraints bind"
            f" you. If it is cut short, read {where} first."
        )
        lines.append(request)
    if state.goal != UNKNOWN:
        lines += in_force.goal_lines(state) or texts(state.stated.goal)
    return lines


def compose_for_task(state: State, record: Record) -> str:
    settings = state.project.settings
    stated = state.stated
    work = task_briefing(state.project, record.context.task)
    topic = " ".join(work.task)
    entries = [e for e in state.entries if not e.history]
    loose = [e for e in entries if e.kind in ("risk", "dead-end") and e.task in ("", work.id)]
    relevant = in_force.by_relevance(loose, topic)
    checks = [f"Checked by: `{command}`" for command in settings.checks]
    dead_ends = [in_force.entry_line(entry) for entry in relevant if entry.kind == "dead-end"]
    own_files = sorted(state.snapshot.uncommitted.intersection(record.context.own))
    to_read = [state.project.handoff_name] if state.history.current else []

    findings = frame.findings_list([f for f in record.findings if f.code != "handoff_behind"])
    task = Bullets("## Your task", "lines of the task", [*work.task, *checks], 4000)
    goal = Bullets("## Goal", "lines of the goal", _goal_lines(state, work.id), _GOAL_ROOM)
    constraints = in_force.entry_list("## Constraints", "constraint", entries)
    held = [in_force.permissions_line(record), *in_force.advice_lines(state)]
    permissions = Bullets("## Permissions", "permissions", held)
    learnt = "## What earlier attempts learnt (do not retry what failed)"
    notes = Bullets(learnt, "dead ends", [*work.notes, *dead_ends], 2400)
    found = "## Notes from a read-only pilot (it tried nothing, and the code may have changed)"
    pilot = Bullets(found, "pilot's notes", [work.pilot_notes] if work.pilot_notes else [], 3000)
    past = in_force.history(state.entries, topic, "## From earlier handoffs (may be superseded)")
    rest = [
        in_force.entry_list("## Decisions (settled, do not reopen)", "decision", entries),
        Bullets("## Unfinished work (yours, do not revert)", "unfinished files", own_files),
        in_force.entry_list("## Open questions (ask, do not assume)", "question", entries),
        in_force.entry_list("## Risks", "risk", relevant),
        Bullets("## Status", "lines of the status", texts(stated.status), 1200),
        Bullets("## Done and verified by passdown (do not redo)", "done tasks", work.done),
        Bullets("## Claimed, and not verified", "claimed tasks", work.claimed),
        in_force.background(state),
        Bullets("## Read first", "files to read", [*to_read, *settings.read]),
    ]

    opening = frame.head(record, "Your task is below.")
    budget = Budget(LIMIT - frame.NOTICES - size([*opening, "", _CLOSING]))
    for part, share in ((findings, 1200), (task, 4500), (permissions, 750)):
        budget.grant(part, share)
    budget.grant(constraints, max(budget.free - _FOR_THE_REST, 1000))
    budget.grant(goal, _GOAL_ROOM + 500)
    budget.grant(notes, 2600)
    budget.grant(pilot, 3300)
    for part in rest:
        budget.grant(part, 450)
    parts = [findings, task, goal, constraints, permissions, rest[0], notes, pilot, *rest[1:], past]
    for part in (constraints, task, goal, notes, pilot, *rest, permissions, findings):
        budget.grant(part)
    budget.grant(past, in_force.HISTORY_BYTES)
    body = [line for part in parts for line in part.text]
    missing = frame.cut_constraints(entries, constraints)
    return frame.assemble(state, opening, body, parts, missing, _CLOSING)
