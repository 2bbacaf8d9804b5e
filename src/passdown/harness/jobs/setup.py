"""Run the `setup` setting: in a scratch worktree, or with care in the user's own tree.

In the user's tree, the untracked and ignored files are first copied to `run/before-setup-*` in the
store, where they stay if the run is killed.
"""

from __future__ import annotations

import filecmp
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from passdown.base.sizes import MEGABYTE
from passdown.base.text import listing, printable
from passdown.contract.globs import path_matches
from passdown.harness.jobs.output import Tried, try_command
from passdown.harness.run import Halt, RunContext, Update
from passdown.harness.tree.workspace import Workspace
from passdown.harness.tree.worktrees import CHECKOUT_VARIABLE
from passdown.store.layout import RUN, SETTINGS
from passdown.system.revision import DEBRIS

_COPIED_BYTES = 500 * MEGABYTE
# Else these tools would install a worktree into the activated environment, or leave one behind.
OWN_ENVIRONMENT = {
    "VIRTUAL_ENV": "",
    "POETRY_VIRTUALENVS_IN_PROJECT": "true",
    "PIPENV_VENV_IN_PROJECT": "1",
}
_MANIFESTS = (
    *("package.json", "*.lock", "*-lock.*", "bun.lockb", "npm-shrinkwrap.json", "pyproject.toml"),
    *("*requirements*.txt", "requirements/*", "setup.py", "setup.cfg", "Pipfile", "Gemfile"),
    *("go.mod", "Cargo.toml", "composer.json", "pom.xml", "build.gradle*", "mix.exs"),
)


def lists_dependencies(path: str) -> bool:
    return any(path_matches(f"**/{glob}", path) for glob in _MANIFESTS)


def _run_setup(run: RunContext, folder: Path, task: str, checkout: Path) -> Tried:
    env = {CHECKOUT_VARIABLE: str(checkout), "PASSDOWN_TASK": task}
    if folder != checkout:
        env |= OWN_ENVIRONMENT
    return try_command(run.checker(folder), run.project.settings.setup, env)


def prepare_worktree(run: RunContext, folder: Path, task: str, checkout: Path) -> None:
    command = run.project.settings.setup
    if command and not (setup := _run_setup(run, folder, task, checkout)).passed:
        raise Halt(
            f"`setup` did not prepare the worktree. `{command}` failed: {setup.cause}.",
            f"Repair it in {SETTINGS}, then try again.",
        )


def set_up_again(run: RunContext, workspace: Workspace) -> Tried:
    """In a tree that holds work, which stays as it is. If it fails, the checks will say so."""
    work, before = workspace.work, workspace.snapshot.files
    saved = workspace.as_commit(work, "Before setup")
    try:
        with workspace.checking():
            return _run_setup(run, workspace.project.root, workspace.claim.task, run.project.root)
    finally:
        after = workspace.snapshot.files
        if changed := [p for p in {*work, *workspace.work} if before.get(p) != after.get(p)]:
            for path in changed:
                if path not in before:
                    (workspace.project.root / path).unlink(missing_ok=True)
            workspace.copy_from(saved, changed)
            workspace.look()


def set_up_checkout(run: RunContext, main: Workspace) -> Tried:
    """Install a task's dependencies in the user's tree. Their own files end as they began."""
    root, claim = main.project.root, main.claim
    files, packages = _own_files(root, [*claim.theirs, *claim.ignored])
    if sum(file.lstat().st_size for file in files) > _COPIED_BYTES:
        raise Halt(
            f"Task {claim.task} needs `setup` to run in your checkout, where your untracked and"
            " ignored files are too large to keep a copy of first. Its work is kept.",
            f"Finish it with `passdown run --task {claim.task} --jobs 1`.",
        )
    said = "Running `setup` in your checkout, since this work passes only in its worktree."
    run.report(Update("info", said, claim.task))
    folder = Path(tempfile.mkdtemp(prefix="before-setup-", dir=main.store.path(RUN)))
    for path in files + packages:
        _copy(path, folder / path.relative_to(root))
    try:
        setup = set_up_again(run, main)
    finally:
        lost = [path for path in packages if not os.path.lexists(path)]
        lost += [path for path in files if not _same(path, folder / path.relative_to(root))]
        for path in lost:
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            path.unlink(missing_ok=True)
            shutil.move(folder / path.relative_to(root), path)
        shutil.rmtree(folder, ignore_errors=True)
        main.look()
    if lost:
        names = listing([printable(path.relative_to(root).as_posix()) for path in lost], 5)
        said = f"`setup` changed or removed your {names}, which passdown put back."
        run.report(Update("warning", said, claim.task))
    return setup


def _own_files(root: Path, names: Iterable[str]) -> tuple[list[Path], list[Path]]:
    """The files outside caches and environments, and the packages in each node_modules."""
    files = []
    installed = set()
    for path in (found for name in names for found in _walk(root / name)):
        parts = path.relative_to(root).parts
        if "node_modules" in parts:
            installed.add(root.joinpath(*parts[: parts.index("node_modules") + 1]))
        elif DEBRIS.isdisjoint(parts):
            files.append(path)
    packages = [package for folder in sorted(installed) for package in installed_packages(folder)]
    return list(dict.fromkeys(files)), packages


def _walk(path: Path) -> Iterator[Path]:
    if path.is_symlink() or path.is_file() or path.name in DEBRIS:
        yield path
    elif path.is_dir():
        for child in path.iterdir():
            yield from _walk(child)


def installed_packages(node_modules: Path) -> list[Path]:
    return [*node_modules.glob("[!.@]*"), *node_modules.glob("@*/*")]


def _copy(path: Path, copy: Path) -> None:
    """A package's files are hard links, which cost nothing and outlast a deletion."""
    copy.parent.mkdir(parents=True, exist_ok=True)
    if path.is_symlink() or not path.is_dir():
        shutil.copy2(path, copy, follow_symlinks=False)
        return
    try:
        shutil.copytree(path, copy, symlinks=True, copy_function=os.link)
    except OSError:
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(path, copy, symlinks=True)


def _same(path: Path, copy: Path) -> bool:
    if path.is_symlink() or copy.is_symlink():
        return path.is_symlink() and copy.is_symlink() and path.readlink() == copy.readlink()
    return path.is_file() and filecmp.cmp(path, copy, shallow=False)
