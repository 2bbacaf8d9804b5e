"""Find a task's work in git: its commits, by their trailer, or else what is parked."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import Struct

from passdown.base.text import listing, plural, printable
from passdown.project import Project
from passdown.store.layout import DATA_DIR
from passdown.system.commits import Commit, Edit, commits_named
from passdown.system.git import Git
from passdown.tasks.task import TRAILER, Task

REJECTED_TRAILER = "Passdown-Rejected"
_GIT_REVERT = "This reverts commit"


class WorkCommit(Struct):
    """A commit, less passdown's own files, which 0.1.0 committed with the work."""

    id: str
    tasks: list[str]  # several after a squash
    edits: list[Edit]
    bookkeeping: list[str]

    @property
    def pathspec(self) -> list[str]:
        return [".", *(f":(exclude,literal){path}" for path in self.bookkeeping)]


class Work(NamedTuple):
    commits: Sequence[WorkCommit] = ()  # newest first
    parked: str = ""  # its ref, if the work is on no branch

    @property
    def edits(self) -> list[Edit]:
        return [edit for commit in self.commits for edit in commit.edits]

    @property
    def files(self) -> list[str]:
        return sorted({printable(edit.path) for edit in self.edits})

    @property
    def added(self) -> int:
        return sum(edit.added or 0 for edit in self.edits)

    @property
    def removed(self) -> int:
        return sum(edit.removed or 0 for edit in self.edits)

    @property
    def size(self) -> str:
        if not self.commits:
            return ""
        return f"{plural(len(self.files), 'file')}, +{self.added:,} -{self.removed:,}"

    @property
    def place(self) -> str:
        return self.parked or listing([commit.id[:7] for commit in self.commits], 3)

    def __str__(self) -> str:
        return f"{self.place}: {self.size}" if self.commits else "no commit on this branch"


def _values(label: str, message: str) -> list[str]:
    return list(dict.fromkeys(re.findall(rf"(?m)^{label}:? ([\w.-]*\w)", message)))


def tasks_by_commit(git: Git) -> dict[str, list[str]]:
    """This branch's commits for tasks, newest first, less those that were taken out again."""
    marks = [f"--grep=^{mark}" for mark in (TRAILER, REJECTED_TRAILER, _GIT_REVERT)]
    how = ("--format=%H%n%B", "-z", "--no-merges", "--topo-order")
    log = git.ask("log", *marks, *how, "--no-follow", "HEAD", "--", ".") or ""
    found = {}
    rejected: set[str] = set()
    reverted: set[str] = set()
    for entry in log.split("\0"):
        commit, _, message = entry.partition("\n")
        if commit in reverted:
            continue
        if names := [name for name in _values(TRAILER, message) if name not in rejected]:
            found[commit] = names
        rejected.update(_values(REJECTED_TRAILER, message))
        reverted.update(_values(_GIT_REVERT, message))
    return found


def _less_bookkeeping(project: Project, commit: Commit, tasks: list[str]) -> WorkCommit:
    own = set(project.own_files(commit.edits))
    edits = [edit for path, edit in commit.edits.items() if path not in own]
    others = sorted(path for path in own if not path.startswith(f"{DATA_DIR}/"))
    return WorkCommit(commit.id, tasks, edits, [DATA_DIR, *others])


def committed_work(project: Project, tasks: Iterable[Task]) -> list[WorkCommit]:
    """The commits that hold these tasks' work, newest first."""
    # An id can be used again, so a task has no more commits than attempts that passed.
    room = {
        task.id: sum(attempt.result == "passed" for attempt in task.attempts) or int(task.finished)
        for task in tasks
    }
    git = project.git
    if git is None or not any(room.values()):
        return []
    owners = tasks_by_commit(git)
    wanted = [commit for commit, names in owners.items() if any(map(room.get, names))]
    found = []
    for commit in commits_named(git, wanted):
        work = _less_bookkeeping(project, commit, owners[commit.id])
        if work.edits and any(room.get(name, 0) > 0 for name in work.tasks):
            found.append(work)
            for name in room.keys() & work.tasks:
                room[name] -= 1
    return found


def work_of(project: Project, tasks: Sequence[Task]) -> dict[str, Work]:
    """By task. Parked work is the newer, so it stands for a task that has both."""
    commits = defaultdict(list)
    for commit in committed_work(project, tasks):
        for name in commit.tasks:
            commits[name].append(commit)
    found = {}
    for task in tasks:
        found[task.id] = _parked_work(project, task) or Work(commits[task.id])
    return found


def _parked_work(project: Project, task: Task) -> Work | None:
    """None too in a clone, which gets the task and not the ref."""
    if not task.parked or project.git is None:
        return None
    for commit in commits_named(project.git, [task.parked]):
        return Work([_less_bookkeeping(project, commit, [task.id])], task.parked)
    return None


def diff_of(project: Project, work: Work) -> str:
    """A patch for each commit, oldest first, with paths from the project's folder."""
    git = project.git
    if git is None:
        return ""
    flags = ("-p", "-M", "--root", "--no-commit-id", "--relative", "--no-ext-diff", "--no-textconv")
    patches = [
        git.run("diff-tree", *flags, commit.id, "--", *commit.pathspec)
        for commit in reversed(work.commits)
    ]
    return b"".join(patches).decode(errors="replace")
