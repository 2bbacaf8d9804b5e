"""Starting a session, prompts and listing tasks, in large projects."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from benchmarks.hooks import Conversation, event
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

    yield from _beside_large_files(bench)
    yield from _among_many_files(bench)


def _beside_large_files(bench: Bench) -> Iterator[Row]:
    root = bench.project("data", 1000)
    add_tasks(root, 1000)
    bench.commit(root)
    for n in range(10):
        (root / f"data{n}.bin").write_bytes(os.urandom(40 * 1024**2))
    ratio = bench.ratio(Conversation(bench, root).prompt, rounds=20)
    yield Row("prompt hook, beside 400 MB of untracked files", ratio, "x python", 5)


def _against_status(bench: Bench, label: str, command: Command) -> Iterator[Row]:
    status = Command([bench.git, "status", "--porcelain", "--untracked-files=all"], command.cwd)
    yield Row(label, bench.ratio(command, status, 7), "x git status", 3)
    yield Row(label, bench.megabytes(command.next(0)), "MB", 150)


def _among_many_files(bench: Bench) -> Iterator[Row]:
    root = bench.project("large", 100_000)
    standup = Command([bench.passdown, "standup"], root)
    yield from _against_status(bench, "stand-up, 100,000 files", standup)
    talk = Conversation(bench, root)
    yield from _against_status(bench, "prompt hook, 100,000 files", talk.prompt)
    after_edit = talk.prompt._replace(before=talk.edit)
    yield from _against_status(bench, "prompt hook, 100,000 files, one edit", after_edit)
    yield from _against_status(bench, "stand-up, 100,000 files, one changed", standup)

    other = bench.project("untracked", 100)
    (root / "src").rename(other / "generated")
    standup = Command([bench.passdown, "standup"], other)
    yield from _against_status(bench, "stand-up, 100,000 untracked", standup)
    talk = Conversation(bench, other)
    yield from _against_status(bench, "prompt hook, 100,000 untracked", talk.prompt)
    after_edit = talk.prompt._replace(before=talk.edit)
    yield from _against_status(bench, "prompt hook, 100,000 untracked, one edit", after_edit)
