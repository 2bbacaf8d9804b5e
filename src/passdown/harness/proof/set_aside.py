"""Run a check on other contents, in this very tree: another would lack the ignored files."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from passdown.harness.tree.workspace import Workspace
from passdown.tasks.task import Task


@contextlib.contextmanager
def set_aside(workspace: Workspace, task: Task, paths: list[str]) -> Iterator[None]:
    """Take these parts of the work out meanwhile. After a crash, the next run finds it parked."""
    claim, work = workspace.claim, workspace.work
    phase = claim.phase
    if phase == "working":
        kept = workspace.park(work)
        claim.phase = "leaving"
        claim.closing = replace(task, parked=kept)
        workspace.save()
    else:  # a copy of work that is on its ref already
        kept = workspace.as_commit(work, f"Unfinished work on {task.id}")
    root = workspace.project.root
    try:
        with seen_as_changed(root, paths):
            workspace.discard(paths)
        with workspace.checking():
            yield
    finally:
        with seen_as_changed(root, paths):
            workspace.discard(workspace.work)
            workspace.unpark(kept)
        claim.phase, claim.closing = phase, None
        workspace.save()
        if phase == "working" and not task.parked:
            workspace.git.run("update-ref", "-d", kept)


@contextlib.contextmanager
def seen_as_changed(root: Path, paths: Iterable[str]) -> Iterator[None]:
    """Caches such as Python's miss a change that keeps a file's size and its time in seconds."""
    files = [root / path for path in paths]
    before = _stamps(files)
    yield
    unseen = before & _stamps(files)
    if unseen:
        time.sleep(1.02 - time.time() % 1)
    for file, _, _ in unseen:
        file.touch()


def _stamps(files: list[Path]) -> set[tuple[Path, int, int]]:
    stats = {file: file.stat() for file in files if file.is_file()}
    return {(file, stat.st_size, int(stat.st_mtime)) for file, stat in stats.items()}
