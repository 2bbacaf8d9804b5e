"""Which commits could be tasks, and what each asked for."""

from __future__ import annotations

import re
from typing import NamedTuple

from passdown.base.errors import PassdownError
from passdown.base.text import one_line
from passdown.harness.proof.file_roles import configures_runner, files_of_tests
from passdown.harness.review.work import tasks_by_commit
from passdown.project import Project
from passdown.store.layout import DATA_DIR
from passdown.system.commits import Commit, commits_named
from passdown.system.git import Git
from passdown.tasks.files import TaskBook
from passdown.tasks.task import TRAILER, Task
from passdown.transfer.mining.commands import RUNNERS, SCRIPT_SUFFIXES, command_for

MOST_READ = 1000
_MOST_LINES = 400
_RELEASE = r"(prepare |release |version |chore\(release\): )*v?\d+\.\d+"
_NO_REQUEST = rf"(?i)({_RELEASE}|bump |wip$|fixup!|$)"
_SIGN_OFFS = r"(?im)^(?:[\w-]+-by|Change-Id|Passdown-\w+): .*\n?"


class LeftOutError(Exception):
    """Why a commit is no task. The reason is the same for all such commits, which are counted."""

    def __init__(self, reason: str, output: str = "") -> None:
        self.reason = reason
        self.output = output


class Candidate(NamedTuple):
    commit: str
    title: str
    request: str
    code: list[str]
    tests: list[str]  # those that it added or changed
    check: str


def recent_commits(git: Git, from_run: bool) -> list[Commit]:
    """Newest first."""
    if git.commit_id() is None:
        raise PassdownError(
            f"{git.folder} is in no git repository that has a commit.",
            "Run this in your project, or write a starter suite with `passdown eval --init`.",
        )
    if git.is_shallow():
        raise PassdownError(
            "This is a shallow clone, which lacks the history to make tasks from.",
            "Run `git fetch --unshallow`, then try again.",
        )
    which = [f"-{MOST_READ}", "--no-merges", "--min-parents=1"]
    if from_run:
        which.append(f"--grep=^{TRAILER}: ")
    return commits_named(git, git.text("rev-list", *which, "HEAD", "--", ".").split())


def _said(git: Git, commit: Commit, placeholder: str) -> str:
    how = ("-s", "--encoding=UTF-8", f"--format={placeholder}")
    return git.run("show", *how, commit.id).decode(errors="replace").strip()


def _work_and_tests(project: Project, commit: Commit) -> tuple[list[str], list[str]]:
    own = (f"{DATA_DIR}/", project.handoff_name)
    paths = [path for path in commit.edits if not path.startswith(own)]
    tests = files_of_tests(paths, project.settings)
    work = [path for path in paths if path not in tests]
    return work, [path for path in tests if commit.edits[path].content]


def _task_behind(project: Project, git: Git, commit: Commit) -> Task | None:
    """Of a commit that a run made, if the task list still has it."""
    task_id = _said(git, commit, f"%(trailers:key={TRAILER},valueonly)")
    if not task_id:
        return None
    if commit.id not in tasks_by_commit(git):
        raise LeftOutError("its work was rejected or reverted")
    return TaskBook(project.root).find(task_id)


def _request_of(task: Task) -> str:
    return f"{task.title}\n\n{task.details}".strip()


def from_commit(project: Project, git: Git, commit: Commit) -> Candidate:
    work, tests = _work_and_tests(project, commit)
    if not tests:
        raise LeftOutError("no tests changed")
    check = command_for(project.root, project.settings, tests)
    if not check:
        raise LeftOutError(f"no changed test is for {RUNNERS}")
    sources = [path for path in work if path.endswith((".py", *SCRIPT_SUFFIXES))]
    code = [path for path in sources if not configures_runner(path)]
    if not code:
        raise LeftOutError("tests changed, but no code")
    if sum(commit.edits[path].lines for path in code) > _MOST_LINES:
        raise LeftOutError(f"over {_MOST_LINES} lines of code changed")
    if re.match(_NO_REQUEST, commit.subject):
        raise LeftOutError("the message asks for nothing, as in a release")
    if task := _task_behind(project, git, commit):
        message = _request_of(task)  # its commit tells of the proof, as if all were finished
    else:
        message = re.sub(_SIGN_OFFS, "", _said(git, commit, "%B")).strip()
    request = f"Make this change to the project:\n\n{message}"
    return Candidate(commit.id, one_line(commit.subject, 100), request, code, tests, check)


def from_task(project: Project, git: Git, commit: Commit) -> Candidate:
    task = _task_behind(project, git, commit)
    if task is None or not task.finished:
        raise LeftOutError("the task list has no such finished task")
    work, tests = _work_and_tests(project, commit)
    if not work:
        raise LeftOutError("only tests and passdown's own files changed")
    check = task.check or command_for(project.root, project.settings, tests)
    if not check:
        raise LeftOutError("the task has neither a check nor tests")
    return Candidate(commit.id, one_line(task.title, 100), _request_of(task), work, tests, check)
