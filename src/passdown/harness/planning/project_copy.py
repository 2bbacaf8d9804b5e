"""A copy of the project that is thrown away, for a session that must change nothing."""

from __future__ import annotations

import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from passdown.project import Project
from passdown.store.layout import DATA_DIR, SETTINGS
from passdown.system.git import Git, split_names
from passdown.system.revision import UNTRACKED_LIMIT


@contextlib.contextmanager
def copy_of(project: Project, git: Git) -> Iterator[Project]:
    """A clone, since a worktree would share the person's branches, stash and remotes."""
    top = Path(git.text("rev-parse", "--show-toplevel"))
    with tempfile.TemporaryDirectory(prefix="passdown-plan-", ignore_cleanup_errors=True) as parent:
        folder = Path(parent).resolve() / (top.name or "project")
        flags = ("-q", "--shared", "--no-checkout", "--origin=origin", "--template=")
        git.run("clone", *flags, "--", str(top), str(folder))
        clone = Git(folder)
        clone.run("config", "--remove-section", "remote.origin")
        clone.run("reset", "-q")
        _copy_files(top, folder)
        root = folder / git.prefix()
        (root / DATA_DIR).mkdir(parents=True, exist_ok=True)
        for name in (SETTINGS, project.handoff_name):  # git may ignore them
            _copy_file(project.root / name, root / name)
        yield Project(root, project.handoff_name, project.settings)


def _copy_files(source: Path, target: Path) -> None:
    """As they are now, committed or not, less what git ignores."""
    for name in split_names(Git(source).run("ls-files", "-z", "-co", "--exclude-standard")):
        if (source / name / ".git").exists() and not (source / name).is_symlink():
            _copy_files(source / name, target / name)
        else:
            _copy_file(source / name, target / name)


def _copy_file(source: Path, target: Path) -> None:
    """A link becomes a file, so that no write can go through it to the person's own."""
    with contextlib.suppress(PermissionError):
        if source.is_file() and source.stat().st_size <= UNTRACKED_LIMIT and not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, target)


def ignored_names(git: Git) -> list[str]:
    """What a copy lacks, the shallowest first."""
    names = split_names(git.run("ls-files", "-z", "-oi", "--exclude-standard", "--directory"))
    outermost: list[str] = []
    for name in sorted(names):
        if not (outermost and outermost[-1].endswith("/") and name.startswith(outermost[-1])):
            outermost.append(name)
    return sorted(outermost, key=lambda name: name.rstrip("/").count("/"))
