"""The project's page."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any

from passdown.base.text import listing, now, plural
from passdown.base.version import __version__
from passdown.contract.entries import KINDS, Entry
from passdown.contract.findings import stops
from passdown.report.figures import entry_json
from passdown.report.overview import Overview
from passdown.report.page import ROWS, cut, render
from passdown.report.scrub import Scrubber
from passdown.report.tasks import needs, task_groups

_BLOCKS = 150  # of the handoff: its paragraphs and list items


def _reason(overview: Overview) -> str:
    report = overview.report
    if report is None:
        return "The handoff could not be verified."
    if not overview.written:
        return "No handoff has been written yet, so a session starts fresh."
    if found := stops(report.findings):
        what = listing([finding.in_brief for finding in found], 2)
        if not overview.project.settings.policy.enforce:
            return f"{what}. With `enforce = false`, sessions go on all the same."
        return f"{what}. A new session is read-only until this is put right or a person accepts."
    if report.verdict == "changed":
        return "Something has moved since the handoff, but nothing that stops a session."
    return "Nothing in the handoff stops the next session."


def _without_bullet(source: str) -> tuple[bool, str]:
    """Whether it is a list's item, and its text."""
    text = re.sub(r"^[-*+]\s+", "", source)
    return text != source, text


def _handoff(overview: Overview) -> dict[str, Any]:
    sections, room = [], _BLOCKS
    for section in overview.sections:
        if blocks := section.blocks[:room]:
            room -= len(blocks)
            shown = [_without_bullet(block.source) for block in blocks]
            sections.append({"title": section.title, "blocks": shown})
    total = sum(len(section.blocks) for section in overview.sections)
    return {"sections": sections, "left_out": max(total - _BLOCKS, 0)}


def _register(overview: Overview) -> dict[str, Any]:
    entries = overview.entries or []
    groups: dict[str, list[Entry]] = {
        kind: [entry for entry in entries if entry.kind == kind and not entry.history]
        for kind in sorted(KINDS, key=lambda kind: kind != "question")
    }
    groups["history"] = [entry for entry in entries if entry.history]
    groups["retired"] = overview.retired
    return {name: cut(group, entry_json) for name, group in groups.items() if group}


def project_page(overview: Overview) -> bytes:
    project, report, seal = overview.project, overview.report, overview.seal
    timeline, tasks, entries = overview.timeline, overview.tasks, overview.entries
    counts = timeline.incident_counts
    values = {
        "name": project.root.name,
        "time": now(),
        "version": __version__,
        "problems": overview.problems,
        "verdict": report.verdict if report else "unknown",
        "cause": report.cause if report else None,
        "reason": _reason(overview),
        "findings": cut(report.findings if report else []),
        "file": project.handoff_name,
        "written": overview.written,
        "is_earlier": overview.is_earlier,
        "sealed": seal and {"time": seal.time, "agent": seal.agent, "revision": seal.revision},
        "goal": overview.goal,
        "inherits_goal": overview.inherits_goal,
        "permissions": overview.permissions,
        "handoff": _handoff(overview),
        "task_count": None if tasks is None else len(tasks),
        "needs": needs(overview),
        "tasks": task_groups(overview),
        "entry_count": None if entries is None else sum(not e.history for e in entries),
        "register": _register(overview),
        "sessions": cut(timeline.sessions),
        "results": Counter(row.result for row in timeline.sessions[:ROWS]).most_common(),
        "totals": timeline.totals,
        "rewrites": cut(timeline.rewrites),
        "incidents": cut(timeline.incidents),
        "stops": counts["stop"],
        "held_back": ", ".join(plural(n, kind) for kind, n in counts.items()),
    }
    # Everything passes through here, so no part of the template can forget to.
    return render("project.html", **Scrubber(project.root).value(values))
