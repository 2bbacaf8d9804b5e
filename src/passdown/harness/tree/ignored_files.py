"""What `git status` hides: the user's ignored files, and work that no commit would hold.

Up to 300 are followed in each ignored folder. New ones count as work if the check names them, if
the session made nothing else, or if they have a suffix that the project's files have and lie
outside folders such as `build`. Finding out whether the check needs them runs it once or twice
more.
"""

from __future__ import annotations

import contextlib
import os
import shutil
import time
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path, PurePosixPath

from passdown.base.text import listing
from passdown.harness.tree.untracked_files import keep_for_user
from passdown.harness.tree.workspace import WorkInSubmodule, Workspace, is_debris
from passdown.store.layout import IGNORED_ASIDE
from passdown.system.git import Git

_IN_A_FOLDER = 300
_IN_ALL = 2000
_BUILT = frozenset({"build", "coverage", "dist", "htmlcov", "out", "target", ".next"})


def _files_under(root: Path, name: str) -> Iterator[str]:
    if (root / name).is_symlink() or not (root / name).is_dir():
        yield name
        return
    for folder, folders, files in os.walk(root / name):
        inside = Path(folder).relative_to(root).as_posix()
        folders[:] = sorted(f for f in folders if not is_debris(root, f"{inside}/{f}"))
        yield from (f"{inside}/{file}" for file in sorted(files))


def _stats(root: Path, names: Iterable[str]) -> dict[str, os.stat_result]:
    """Of the files at or under these names, as far as the limits go."""
    found: dict[str, os.stat_result] = {}
    for name in names:
        if len(found) < _IN_ALL and not is_debris(root, name):
            for path in islice(_files_under(root, name), _IN_A_FOLDER):
                with contextlib.suppress(OSError):
                    found[path] = (root / path).lstat()
    return found


def _identity(stat: os.stat_result) -> str:
    """It stays the same when a file is moved."""
    return f"{stat.st_ino} {stat.st_size} {stat.st_mtime_ns}"


def note_ignored_files(workspace: Workspace) -> None:
    """Before a task's first session."""
    claim = workspace.claim
    if not claim.noted:
        claim.noted = time.time()
        stats = _stats(workspace.project.root, claim.ignored)
        claim.ignored_files = {path: _identity(stat) for path, stat in stats.items()}


def follow_ignored(workspace: Workspace) -> list[str]:
    """One that the session moved out of the rules' reach stays the user's. Says what is gone."""
    claim, root = workspace.claim, workspace.project.root
    gone = {id_: p for p, id_ in claim.ignored_files.items() if not os.path.lexists(root / p)}
    if not gone:
        return []
    for path in gone.values():
        del claim.ignored_files[path]
    said = []
    new = workspace.snapshot.untracked.intersection(workspace.work)
    for path, stat in _stats(root, [*sorted(new), *workspace.hidden().ignored]).items():
        if old := gone.pop(_identity(stat), ""):
            claim.ignored.append(path)
            claim.ignored_files[path] = _identity(stat)
            said.append(f"The agent moved your ignored {old} to {path}, which stays uncommitted.")
    workspace.save()
    if gone and not claim.tree:
        lost = listing(sorted(gone.values()))
        said.append(f"The agent deleted your ignored {lost}, and passdown has no copy.")
    return said


def open_repositories(workspace: Workspace, folders: list[str]) -> list[str]:
    """Make the files of a repository that the session began part of the work. Says which."""
    claim, root = workspace.claim, workspace.project.root
    theirs = workspace.theirs_among(folders)
    said = []
    for folder in folders:
        data = root / folder / ".git"
        if folder in theirs or is_debris(root, folder) or data.lstat().st_ctime < claim.began:
            continue
        committers = Git(root / folder).ask("log", "--all", "--format=%cn") or ""
        if not data.is_dir() or set(committers.splitlines()) - {claim.committer}:
            fix = (
                "Commit it yourself, as a submodule or without its .git, or move it away."
                " Then run again."
            )
            if claim.tree:
                fix = (
                    f"Copy what you need, run `git worktree remove --force {claim.tree}`, and run"
                    " again."
                )
            raise WorkInSubmodule(
                f"Task {claim.task} has work in {root / folder}, a repository of its own with"
                " other people's commits, which passdown cannot commit or park.",
                fix,
            )
        kept = keep_for_user(workspace, data, f"{folder}/.git")
        said.append(
            f"The agent made {folder} a repository of its own. Its files are part of the task's"
            f" work, and its .git is now {kept}."
        )
    if said:
        workspace.look()
    return said


def ignored_work(workspace: Workspace, ignored: list[str], check: str) -> list[str]:
    """The ignored files that the task's sessions made, and that look like work."""
    claim, work = workspace.claim, workspace.work
    new = [
        path
        for path, stat in _stats(workspace.project.root, ignored).items()
        if path not in claim.ignored_files and stat.st_mtime >= claim.noted
    ]
    new = sorted(set(new).difference(workspace.project.own_files(new)))
    if not new or not work:
        return new
    kinds = {os.path.splitext(path)[1] for path in workspace.snapshot.files} - {"", ".log"}
    sources = []
    for path in map(PurePosixPath, new):
        built = any(part in _BUILT or part.endswith(".egg-info") for part in path.parent.parts)
        if str(path) in check or (path.suffix in kinds and not built):
            sources.append(str(path))
    return sources


@contextlib.contextmanager
def without(workspace: Workspace, paths: list[str]) -> Iterator[None]:
    try:
        for path in paths:
            place = workspace.project.store.path(IGNORED_ASIDE, path)
            place.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(workspace.project.root / path, place)
        yield
    finally:
        put_back_ignored(workspace)


def put_back_ignored(workspace: Workspace) -> None:
    store = workspace.project.store
    aside = store.path(IGNORED_ASIDE)
    for file in list(aside.rglob("*")):
        if file.is_symlink() or not file.is_dir():
            place = workspace.project.root / file.relative_to(aside)
            place.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(file, place)
    store.remove(IGNORED_ASIDE)
