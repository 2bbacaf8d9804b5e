"""Find the commit that broke a done task's check."""

from __future__ import annotations

from bisect import bisect_left

from passdown.base.errors import Refused
from passdown.base.text import one_line
from passdown.harness.proof.set_aside import seen_as_changed
from passdown.harness.tree.workspace import Workspace
from passdown.project import Project
from passdown.system.processes import MARK_VARIABLE
from passdown.system.revision import differing
from passdown.tasks.checks import Checker, why_not_green
from passdown.tasks.task import TRAILER, Task

_COMMITS_SEARCHED = 256


def commit_that_broke(project: Project, checker: Checker, task: Task) -> str:
    """Its short id and subject, by bisection since the task's own commit. Blank if unknown."""
    try:
        workspace = Workspace.take(project, task.id, checker.env[MARK_VARIABLE])
    except Refused:  # the person has begun to edit
        return ""
    try:
        commits = _since_own_commit(workspace, task)
        if len(commits) < 2 or _fails_at(workspace, checker, task, commits[0]):
            return ""
        first = bisect_left(
            commits,
            True,
            lo=1,
            hi=len(commits) - 1,
            key=lambda commit: _fails_at(workspace, checker, task, commit),
        )
        how = ("-1", '--format=%h, "%s",')
        return one_line(workspace.git.text("log", *how, commits[first]))
    finally:
        workspace.release()


def _since_own_commit(workspace: Workspace, task: Task) -> list[str]:
    """Oldest first, starting with that commit."""
    rows = workspace.git.text(
        "log",
        "--first-parent",
        f"-{_COMMITS_SEARCHED}",
        f"--format=%H %(trailers:key={TRAILER},valueonly,separator=%x20)",
    )
    commits = []
    for commit, *tasks in map(str.split, rows.splitlines()):
        commits.append(commit)
        if task.id in tasks:
            return commits[::-1]
    return []


def _fails_at(workspace: Workspace, checker: Checker, task: Task, commit: str) -> bool:
    """The tree gets that commit's files for a moment; HEAD and the user's own files stay."""
    project = workspace.project
    then = project.files_at(commit) or {}
    paths = differing(project.files_at(workspace.claim.base) or {}, then)
    theirs = workspace.theirs_among(paths)
    paths = [path for path in paths if path not in theirs and not (project.root / path).is_dir()]
    workspace.claim.phase = "copy"  # after a crash, the next run clears the tree
    workspace.save()
    try:
        with seen_as_changed(project.root, paths):
            for path in paths:
                (project.root / path).unlink(missing_ok=True)
            workspace.copy_from(commit, paths)
        return bool(why_not_green(checker.run_counting(task.check, project.settings.run.report)))
    finally:
        with seen_as_changed(project.root, paths):
            workspace.discard(paths)
