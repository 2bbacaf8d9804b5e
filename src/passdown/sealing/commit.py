"""Commit a sealed handoff together with the work that it describes."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from passdown.base.errors import PassdownError, Refused
from passdown.project import Project
from passdown.sealing.write import Sealed
from passdown.store.layout import DATA_DIR, HANDOFF_NAMES, SETTINGS
from passdown.system.git import Git, GitError, join_names, split_names
from passdown.verifier.state import State

_FORMATTER_ROUNDS = 3


def require_git(project: Project) -> Git:
    if project.git is None:
        raise PassdownError(f"{project.root} is not under git.", "Run `git init` first.")
    return project.git


def uncommitted_under(git: Git, names: Iterable[str]) -> set[str]:
    """Staged files too: a commit that a hook refused leaves them so."""
    literal = [f":(literal){name}" for name in names]
    changed = git.run("ls-files", "-z", "-m", "-o", "--exclude-standard", "--", *literal)
    flags = ("--cached", "--name-only", "--no-renames", "--relative", "-z")
    return set(split_names(changed + git.run("diff", *flags, "--", *literal)))


def files_to_commit(project: Project, sealed: Sealed) -> list[str]:
    """Changes to tracked files, passdown's own files, and the new files that the handoff names."""
    git, snapshot = require_git(project), project.snapshot()
    named = tuple(sealed.artifacts)
    work = {p for p in snapshot.uncommitted if p not in snapshot.untracked or p in named}
    own = (project.handoff_name, project.handoff_target, *HANDOFF_NAMES, SETTINGS, DATA_DIR)
    return sorted(work | uncommitted_under(git, own))


def handoff_diff(project: Project) -> str:
    """The handoff's prose against the last commit's."""
    from difflib import unified_diff

    history, name = State(project).history, project.handoff_name
    before, after = (
        h.prose.splitlines() if h else [] for h in (history.committed, history.current)
    )
    return "\n".join(unified_diff(before, after, f"a/{name}", f"b/{name}", lineterm=""))


def commit_paths(git: Git, paths: list[str], message: str, *, amend: bool = False) -> None:
    """Commit these paths alone, leaving whatever else is staged as it is."""
    git.run(
        "update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=join_names(paths)
    )
    flags = ["-q", "-m", message, *(["--amend"] if amend else [])]
    staged = split_names(git.run("diff", "--cached", "--name-only", "--no-renames", "-z"))
    prefix = git.prefix()
    ours = {prefix + path for path in paths}
    if set(staged) <= ours:
        git.run("commit", *flags)
        return
    only = join_names([f":(top,literal){path}" for path in staged if path in ours])
    git.run("commit", *flags, "--only", "--pathspec-from-file=-", "--pathspec-file-nul", stdin=only)


def commit_handoff(
    project: Project, sealed: Sealed, message: str, reseal: Callable[[], Sealed]
) -> str:
    """Commit, and seal again whenever a pre-commit formatter rewrites files. Returns the commit."""
    git, committed = require_git(project), False
    for _ in range(_FORMATTER_ROUNDS):
        before = project.snapshot().files, project.handoff_path.read_bytes()
        failure = None
        try:
            commit_paths(git, files_to_commit(project, sealed), message, amend=committed)
            committed = True
        except GitError as error:
            failure = error
        if (project.snapshot().files, project.handoff_path.read_bytes()) != before:
            sealed = reseal()
        elif failure:
            raise Refused(f"The handoff is sealed, but {failure.message}", failure.fix)
        else:
            return git.commit_id() or ""
    raise Refused(
        "A git hook changes files on every commit, so no seal can match.",
        "Run the formatter yourself, then wind down again.",
    )
