"""The tasks on the project's page: what needs a person, and each one's work."""

from __future__ import annotations

from typing import Any

from passdown.base.errors import PassdownError
from passdown.base.redact import scrub
from passdown.base.text import listing, one_line
from passdown.contract.findings import stops
from passdown.harness.review.attention import (
    awaits_review,
    is_held,
    last_attempt,
    last_message,
    lost_tests,
    need_of,
    to_review,
)
from passdown.harness.review.work import Work, diff_of, work_of
from passdown.project import Project
from passdown.report.overview import Overview
from passdown.report.page import ROWS, cut
from passdown.tasks.task import Task
from passdown.tasks.wording import proof_in_words

_STATUSES = ("stuck", "waiting", "claimed", "done", "open")
_DIFFS = 40
_DIFF_LINES = 200
_LINE_LENGTH = 200
_SCRUBBED = 100_000  # characters of a diff
_FLAGS = 10


def _need(task: Task, kind: str, reasons: list[str], command: str) -> dict[str, Any]:
    return {"kind": kind, "id": task.id, "title": task.title, "why": reasons, "command": command}


def _doubt(task: Task) -> dict[str, Any]:
    """About finished work."""
    reasons = task.flags[:_FLAGS]
    kind = "flagged"
    if lost_tests(task):
        kind = "tests lost"
    elif task.status == "claimed":
        kind = "claimed"
        reasons = [proof_in_words(task), *reasons]
    return _need(task, kind, reasons, "passdown review")


def needs(overview: Overview) -> dict[str, Any]:
    """Lost tests, a stop, tasks that cannot go on, and then work that is in doubt."""
    tasks = overview.tasks or []
    finished = to_review(task for task in tasks if task.finished)
    doubtful = [t for t in finished if t.flags or t.status == "claimed" or lost_tests(t)]
    rows = [_doubt(task) for task in doubtful if lost_tests(task)]
    stopped = stops(overview.report.findings) if overview.report else []
    if stopped and (doubtful or any(map(is_held, tasks))):  # alone, the verdict says it
        reasons = [listing([finding.in_brief for finding in stopped], 2)]
        title = "The project does not match the handoff"
        rows.append(
            {"kind": "stop", "id": "", "title": title, "why": reasons, "command": "passdown check"}
        )
    for task in filter(is_held, tasks):
        need = need_of(task, overview.entries or [])
        rows.append(_need(task, task.status, [need.why], need.command))
    rows += [_doubt(task) for task in doubtful if not lost_tests(task)]
    return cut(rows) | {"others": len(finished) - len(doubtful)}


def _diff(project: Project, work: Work) -> dict[str, Any] | None:
    try:
        patch = diff_of(project, work)
    except PassdownError:  # a partial clone lacks the files
        return None
    # Scrubbed before it is cut, since a key spans lines.
    lines = scrub(patch[:_SCRUBBED]).replace("\r\n", "\n").removesuffix("\n").split("\n")
    shown = [
        line if len(line) <= _LINE_LENGTH else line[:_LINE_LENGTH] + "…"
        for line in lines[:_DIFF_LINES]
    ]
    return {"lines": shown, "is_cut": len(lines) > _DIFF_LINES or len(patch) > _SCRUBBED}


def _task(
    overview: Overview, task: Task, work: Work, diff: dict[str, Any] | None
) -> dict[str, Any]:
    hindrance = ""
    if task.status == "waiting":
        hindrance = need_of(task, overview.entries or []).why
    elif not task.finished:
        hindrance = last_attempt(task)
    return {
        "id": task.id,
        "title": task.title,
        "status": task.status,
        "check": task.check,
        "accepted": task.finished and task.approved,
        "place": work.place,
        "parked": bool(work.parked),
        "size": work.size,
        "diff": diff,
        "proof": proof_in_words(task),
        "evidence": task.evidence if task.status == "done" else None,
        "flags": task.flags[:_FLAGS],
        "lost": bool(lost_tests(task)),
        "message": last_message(task),
        "after": listing(task.after, 5),
        "attempts": task.attempts_made,
        "last": one_line(hindrance, 300),
    }


def task_groups(overview: Overview) -> dict[str, Any]:
    """Each status gets its own share of the page, so that open tasks never crowd out evidence."""
    tasks = overview.tasks or []
    groups = {status: [task for task in tasks if task.status == status] for status in _STATUSES}
    groups["done"].sort(key=lambda task: task.evidence.time if task.evidence else "", reverse=True)
    for status in ("claimed", "done"):
        groups[status] = to_review(groups[status]) + [
            task for task in groups[status] if not awaits_review(task)
        ]
    shown = [task for group in groups.values() for task in group[:ROWS]]
    try:
        work = work_of(overview.project, shown)
    except PassdownError:  # no git; the page says so at its top
        work = {task.id: Work() for task in shown}
    with_work = [task for task in shown if work[task.id].commits]
    with_work.sort(key=lambda task: task.approved)
    diffs = {task.id: _diff(overview.project, work[task.id]) for task in with_work[:_DIFFS]}
    return {
        status: cut(group, lambda task: _task(overview, task, work[task.id], diffs.get(task.id)))
        for status, group in groups.items()
        if group
    }
