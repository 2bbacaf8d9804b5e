"""`run --sandbox`: the bubblewrap command that confines a session or a check.

When done tasks are checked again together, only paths that all of them protect are read-only. New
files in the git directory can redirect the git commands that run outside.
"""

from __future__ import annotations

import contextlib
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from passdown.base.errors import PassdownError
from passdown.base.text import one_line
from passdown.contract.globs import any_matches
from passdown.harness.tree.workspace import with_folders
from passdown.hosts.table import HOOK_FILES
from passdown.project import Project
from passdown.store.layout import DATA_DIR, SETTINGS, find_worktree
from passdown.system.git import Git, split_names
from passdown.system.processes import run_process

# With the outside's processes in view, /proc/PID/root would lead to a writable tree.
_ALL_READ_ONLY = (
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
    *("--unshare-pid", "--die-with-parent", "--cap-drop", "ALL"),
)
_MOST_PROTECTED = 2000  # bubblewrap takes 9,000 arguments, and each path needs three
# By the program that keeps them. Not all of ~/.cache, which holds code that git's hooks run.
_CACHES = {
    "pip": ("{cache}/pip",),
    "uv": ("{cache}/uv",),
    "poetry": ("{cache}/pypoetry",),
    "npm": ("~/.npm",),
    "pnpm": ("{cache}/pnpm", "~/.local/share/pnpm/store"),
    "yarn": ("{cache}/yarn", "~/.yarn/berry"),
    "bun": ("~/.bun/install/cache",),
    "deno": ("{cache}/deno",),
    "go": ("{cache}/go-build", "~/go/pkg"),
    "cargo": ("~/.cargo/registry", "~/.cargo/git"),
    "java": ("~/.m2/repository", "~/.gradle"),
    "dotnet": ("~/.nuget/packages",),
    "composer": ("{cache}/composer",),
    "ccache": ("{cache}/ccache",),
}


class Sandbox:
    def __init__(self, program: str, scratch: Path, writable: Sequence[Path]) -> None:
        self.scratch = scratch  # the private TMPDIR, which has the same path inside and outside
        self._program, self._writable = program, writable

    def command(
        self,
        workspace: Path,
        protected: Sequence[str],
        state: Sequence[Path] = (),
        *,
        read_only: bool = False,
    ) -> list[str]:
        """What goes before a command. `protected` holds globs, and `state` is the agent's own."""
        git = Git(workspace)
        shared = workspace / git.text("rev-parse", "--git-common-dir")
        work = workspace / DATA_DIR if read_only else workspace
        writable = _existing([*self._writable, *state, self.scratch, work, shared])
        persons = [top / name for top in (workspace, Path.home()) for name in HOOK_FILES]
        locked = _existing(
            [workspace / SETTINGS, *persons, *_run_by_git(git, shared), *_matching(git, protected)]
        )
        command = [self._program, *_ALL_READ_ONLY, "--setenv", "TMPDIR", str(self.scratch)]
        for flag, paths in (("--bind-try", writable), ("--ro-bind-try", locked)):
            for path in paths:
                command += [flag, path, path]
        return [*command, "--"]


def _existing(paths: Iterable[Path]) -> list[str]:
    """With links followed, and a folder before what it holds."""
    return sorted({os.path.realpath(path) for path in paths if os.path.exists(path)})


def _run_by_git(git: Git, shared: Path) -> list[Path]:
    """The hooks and settings that passdown's own commit obeys, and what points git at them."""
    hooks = git.folder / git.text("rev-parse", "--git-path", "hooks")
    with contextlib.suppress(OSError):
        hooks.mkdir(exist_ok=True)  # only what exists can be made read-only
    found = [hooks, *hooks.glob("*")]  # each may be a link to a script in the project
    if hooks.name == "_":  # husky's, which start the scripts in the folder above
        found.append(hooks.parent)
    top = Path(find_worktree(str(git.folder)) or git.folder)
    origins = split_names(git.run("config", "--list", "--show-origin", "--name-only", "-z"))[::2]
    found += [top / origin.removeprefix("file:") for origin in set(origins)]
    if (top / ".git").is_file():
        found.append(top / ".git")
    for folder in (shared, *shared.glob("worktrees/*"), *shared.glob("modules/*")):
        found += [folder / name for name in ("hooks", "config", "config.worktree", "commondir")]
    return found


def _matching(git: Git, globs: Sequence[str]) -> list[Path]:
    """The files that match, or in their place a folder that does."""
    if not globs:
        return []
    listing = ("ls-files", "-z", "--others", "--exclude-standard")
    files = git.run(*listing, "--cached") + git.run(*listing, "--ignored", "--directory")
    found = set()
    for file in split_names(files):
        for path in with_folders(file.rstrip("/")):
            if path in found or any_matches(globs, path):
                found.add(path)
                break
    if len(found) > _MOST_PROTECTED:
        raise PassdownError(
            f"{len(found)} separate files are protected, and the sandbox can hold"
            f" {_MOST_PROTECTED}.",
            "Protect their folders instead.",
        )
    return [git.folder / path for path in found]


def _usual_caches() -> list[Path]:
    cache = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    found = []
    for program, names in _CACHES.items():
        for name in names:
            found.append(Path(name.format(cache=cache)).expanduser())
            if shutil.which(program):  # inside, it could not make its own
                with contextlib.suppress(OSError):
                    found[-1].mkdir(parents=True, exist_ok=True)
    return found


def _writable(project: Project) -> list[Path]:
    names = project.settings.run.writable
    if names is None:
        return _usual_caches()
    paths = [project.root / os.path.expanduser(name) for name in names]
    for name, path in zip(names, paths, strict=True):
        if not os.path.exists(path):
            raise PassdownError(
                f"{SETTINGS}: `{one_line(name)}` in `writable` does not exist.",
                "Make it, or take it out of the list.",
            )
    return paths


def _working_bubblewrap(folder: Path) -> str:
    if sys.platform != "linux":
        raise PassdownError(
            "--sandbox needs bubblewrap, which only Linux has.",
            "Run passdown in a Linux virtual machine or container, or in WSL 2.",
        )
    program = shutil.which("bwrap")
    if program is None:
        raise PassdownError(
            "--sandbox needs bubblewrap, and `bwrap` is not on PATH.",
            "Install the `bubblewrap` package, as with `sudo apt install bubblewrap`.",
        )
    ran = run_process("true", folder, 60, inside=[program, *_ALL_READ_ONLY])
    if ran.code != 0:
        raise PassdownError(
            f"bubblewrap cannot make a sandbox here: {one_line(ran.stderr) or 'it gave no reason'}",
            "It needs user namespaces. Allow them (sysctl `user.max_user_namespaces`; on Ubuntu,"
            " an AppArmor profile for bwrap), or start the container with the right to make them.",
        )
    return os.path.abspath(program)


@contextlib.contextmanager
def open_sandbox(project: Project) -> Iterator[Sandbox]:
    """Refuses where there can be none."""
    program = _working_bubblewrap(project.root)
    with tempfile.TemporaryDirectory(prefix="passdown-", ignore_cleanup_errors=True) as scratch:
        yield Sandbox(program, Path(scratch).resolve(), _writable(project))
