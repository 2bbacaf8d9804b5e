"""Starting a session and listing tasks, in large projects."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from benchmarks.hooks import event
from benchmarks.measure import Bench, Command, Row, add_tasks


def start_hook(bench: Bench, root: Path) -> Command:
    """With a new id each time, so that no run joins the one before."""
    return event(bench, root, "SessionStart", "new-ROUND", source="startup")


def measure(bench: Bench) -> Iterator[Row]:
    root = bench.project("tasks", 1000)
    add_tasks(root, 1000)
    bench.commit(root)
    start, listing = start_hook(bench, root), Command([bench.passdown, "task", "list"], root)
    yield Row("session-start hook, 1,000 files and tasks", bench.ratio(start), "x python", 6)
    yield Row("task list, 1,000 tasks", bench.ratio(listing), "x python", 7)

    root = bench.project("large", 100_000)
    status = Command([bench.git, "status", "--porcelain"], root)
    standup = Command([bench.passdown, "standup"], root)
    yield Row("git status, 100,000 files", bench.ratio(status, rounds=9), "x python")
    yield Row("stand-up, 100,000 files", bench.ratio(standup, status, 15), "x git status", 3)
    yield Row("stand-up, 100,000 files", bench.megabytes(standup), "MB", 150)
    (root / "src/package7/module700.py").write_text("VALUE = 'changed'\n")
    label = "stand-up, 100,000 files, one changed"
    yield Row(label, bench.ratio(standup, status, 15), "x git status", 3)
    yield Row(label, bench.megabytes(standup), "MB", 150)
