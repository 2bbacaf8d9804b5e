"""Starting a session and listing tasks, in large projects."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks.hooks import event
from benchmarks.measure import Bench, Command, Row


def add_tasks(root: Path, count: int) -> None:
    """Half are done, with an attempt and evidence, as in a project that is under way."""
    (root / ".passdown/tasks").mkdir(parents=True, exist_ok=True)
    time = "2026-01-01T00:00:00.000Z"
    for n in range(count):
        task = {"format": 1, "id": f"T{n}", "title": f"Show the fee on page {n}", "status": "open"}
        task |= {"order": n + 1, "check": f"pytest -k T{n}", "after": [f"T{n - 1}"] if n else []}
        if n < count // 2:
            proof = {"command": task["check"], "revision": "tree-sha256:" + "0" * 32, "time": time}
            attempt = {"time": time, "result": "passed", "notes": "Added the fee line. " * 10}
            task |= {"status": "done", "evidence": proof, "attempts": [attempt]}
        (root / f".passdown/tasks/T{n}.json").write_text(json.dumps(task, indent=2))


def start_hook(bench: Bench, root: Path) -> Command:
    """With a new id each time, so that no run joins the one before."""
    return event(bench, root, "SessionStart", "new-ROUND", source="startup")


def measure(bench: Bench) -> Iterator[Row]:
    root = bench.project("tasks", 1000)
    add_tasks(root, 1000)
    bench.commit(root)
    start, listing = start_hook(bench, root), Command([bench.passdown, "task", "list"], root)
    yield Row("session-start hook, 1,000 files and tasks", bench.ratio(start), "x python", 12)
    yield Row("task list, 1,000 tasks", bench.ratio(listing), "x python", 15)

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
