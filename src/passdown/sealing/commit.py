"""Commit a sealed handoff together with the work that it describes."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from passdown.base.errors import PassdownError, Refused
from passdown.project import Project
from passdown.sealing.commit_files import select_files
from passdown.sealing.write import Sealed
from passdown.system.git import Git, GitError, join_names, split_names
from passdown.verifier.state import State

_FORMATTER_ROUNDS = 3


class CommitOutcome(NamedTuple):
    committed: bool
    failure: GitError | None  # of the last try
    settled: bool  # the last try changed no file, so the seal matches


def require_git(project: Project) -> Git:
    if project.git is None:
        raise PassdownError(f"{project.root} is not under git.", "Run `git init` first.")
    return project.git


def refuse_open_operation(git: Git) -> None:
    """A commit would conclude it, conflict markers and all."""
    if operation := git.open_operation():
        raise Refused(
            f"Nothing was sealed or committed: git has {operation}.",
            f"{operation.fix} Or wind down without `--commit`.",
        )


def handoff_diff(project: Project) -> str:
    """The handoff's prose against the last commit's."""
    from difflib import unified_diff

    history = State(project).history
    name = project.handoff_name
    before = history.committed.prose.splitlines() if history.committed else []
    after = history.current.prose.splitlines() if history.current else []
    return "\n".join(unified_diff(before, after, f"a/{name}", f"b/{name}", lineterm=""))


def commit_paths(git: Git, paths: list[str], message: str, *, amend: bool = False) -> None:
    """Commit these paths alone, leaving whatever else is staged as it is."""
    git.run(
        "update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=join_names(paths)
    )
    flags = ["-q", "-m", message]
    if amend:
        flags.append("--amend")
    listed = ("--cached", "--name-only", "--no-renames", "--no-relative", "-z")
    staged = split_names(git.run("diff", *listed))
    prefix = git.prefix()
    ours = {prefix + path for path in paths}
    if set(staged) <= ours:
        git.run("commit", *flags)
        return
    only = join_names([f":(top,literal){path}" for path in staged if path in ours])
    git.run("commit", *flags, "--only", "--pathspec-from-file=-", "--pathspec-file-nul", stdin=only)


def commit_until_settled(
    git: Git,
    message: str,
    *,
    paths: Callable[[], list[str]],
    contents: Callable[[], object],
    reseal: Callable[[], object],
) -> CommitOutcome:
    """Commit sealed work. While a pre-commit formatter changes `contents`, reseal and amend."""
    committed = False
    failure = None
    for attempt in range(_FORMATTER_ROUNDS):
        if attempt:
            reseal()
        failure = None
        before = contents()
        if chosen := paths():
            try:
                commit_paths(git, chosen, message, amend=committed)
                committed = True
            except GitError as error:
                failure = error
        if contents() == before:
            return CommitOutcome(committed, failure, settled=True)
    return CommitOutcome(committed, failure, settled=False)


def commit_handoff(
    project: Project, sealed: Sealed, message: str, reseal: Callable[[], Sealed]
) -> str:
    """Returns the commit."""
    git = require_git(project)

    def seal_again() -> None:
        nonlocal sealed
        sealed = reseal()

    outcome = commit_until_settled(
        git,
        message,
        paths=lambda: select_files(project, git, sealed).files,
        contents=lambda: (project.snapshot().files, project.handoff_path.read_bytes()),
        reseal=seal_again,
    )
    if not outcome.settled:
        raise Refused(
            "A git hook changes files on every commit, so no seal can match.",
            "Run the formatter yourself, then wind down again.",
        )
    if failure := outcome.failure:
        raise Refused(f"The handoff is sealed, but {failure.message}", failure.fix)
    if not outcome.committed:
        raise Refused(
            "The handoff is sealed, but there is nothing to commit.",
            f"See whether git ignores {project.handoff_name}.",
        )
    return git.commit_id() or ""
