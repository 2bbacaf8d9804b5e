"""A workspace as bytes in memory, and the scratch folder in which one session gets it.

Nothing of one session stays on disk for the next to find, and no disk needs to be shared.
"""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import stat
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

from filelock import FileLock

from passdown.base.errors import PassdownError
from passdown.base.sizes import MEGABYTE
from passdown.hosts.table import HOSTS
from passdown.store.layout import DATA_DIR
from passdown.system.git import Git, join_names, split_names

TREE_LIMIT = 500 * MEGABYTE
_PREFIX, _LOCK, _OWNED = "passdown-eval-", "lock", "owned"
_MADE_BY_SETUP = ".git/made-by-setup"
_CACHES = ("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis")
# Where any program may keep state, by the variable that moves each folder.
_XDG = {
    "XDG_DATA_HOME": (".local/share",),
    "XDG_CONFIG_HOME": (".config",),
    "XDG_STATE_HOME": (".local/state",),
    "XDG_CACHE_HOME": (".cache",),
}


def _state_folders() -> Iterator[tuple[str, tuple[str, ...]]]:
    yield from _XDG.items()
    for host in HOSTS.values():
        yield from host.state.items()


class File(NamedTuple):
    data: bytes  # a link's target
    kind: str = "file"  # or "program", "link", "folder"


Tree: TypeAlias = dict[str, File]


def read_tree(root: Path, skip: Path | None = None) -> Tree:
    """Everything but git's history, caches, and what `setup` made in a scratch copy."""
    tree, size = Tree(), 0
    skipped = {skip}
    if (root / _MADE_BY_SETUP).is_file():
        skipped.update(root / name for name in split_names((root / _MADE_BY_SETUP).read_bytes()))
    for folder, folders, names in os.walk(root):
        kept = {n for n in (*folders, *names) if n != ".git" and Path(folder, n) not in skipped}
        folders[:] = [name for name in folders if name in kept and name not in _CACHES]
        for name in (*folders, *(name for name in names if name in kept)):
            path = Path(folder, name)
            status = path.lstat()
            size += status.st_size
            if size > TREE_LIMIT:
                raise PassdownError(
                    f"The workspace {root.name} is larger than {TREE_LIMIT // MEGABYTE} MB.",
                    "Leave out what the task does not need: it is copied for every session.",
                )
            if file := _read_entry(path, status.st_mode, root):
                tree[path.relative_to(root).as_posix()] = file
    return tree


def _read_entry(path: Path, mode: int, root: Path) -> File | None:
    """None for a pipe, a socket or a device."""
    if stat.S_ISLNK(mode):
        target = Path(os.readlink(path))
        # An absolute link into the workspace would lead each copy back to the original.
        if target.is_absolute() and target.is_relative_to(root):
            target = Path(os.path.relpath(target, path.parent))
        return File(os.fsencode(target), "link")
    if stat.S_ISDIR(mode):
        return File(b"", "folder")
    if stat.S_ISREG(mode):
        return File(path.read_bytes(), "program" if mode & stat.S_IXUSR else "file")
    return None


def write_tree(root: Path, tree: Tree) -> None:
    root.mkdir(parents=True, exist_ok=True)
    for name, file in tree.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if file.kind == "folder":
            path.mkdir(exist_ok=True)
        elif file.kind == "link":
            path.symlink_to(os.fsdecode(file.data))
        else:
            path.write_bytes(file.data)
            path.chmod(0o755 if file.kind == "program" else 0o644)


def changed_files(before: Tree, after: Tree) -> list[str]:
    return sorted({name for name, file in before.items() ^ after.items() if file.kind != "folder"})


def without_state(tree: Tree, handoffs: Sequence[str]) -> Tree:
    """The files alone: no handoff, register or tasks."""
    return {n: f for n, f in tree.items() if n not in handoffs and DATA_DIR not in n.split("/")}


def _remove(root: Path, name: str) -> None:
    """Also a link or file in place of one of its folders, which a write would follow."""
    path = root
    for part in name.split("/"):
        path /= part
        if os.path.islink(path) or (os.path.exists(path) and not path.is_dir()):
            path.unlink()
    shutil.rmtree(path, ignore_errors=True)


class Scratch:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.root = folder / "workspace"
        self.git = Git(self.root, {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"})

    def commit(self) -> None:
        self.git.run("add", "-A")
        self.git.run("commit", "-q", "--allow-empty", "--no-verify", "-m", "The project")

    @property
    def is_set_up(self) -> bool:
        return (self.root / _MADE_BY_SETUP).exists()

    def disown(self, made: list[str]) -> None:
        """What `setup` made is no part of the workspace: git and `read_tree` pass it over."""
        (self.root / _MADE_BY_SETUP).write_bytes(join_names(made))
        patterns = ["/" + re.sub(r"([\\*?\[ ])", r"\\\1", name) + "\n" for name in made]
        (self.root / ".git/info").mkdir(exist_ok=True)
        with (self.root / ".git/info/exclude").open("ab") as exclude:
            exclude.write(os.fsencode("".join(patterns)))

    def overwrite(self, files: Tree) -> None:
        for name, file in files.items():
            if file.kind != "folder":
                _remove(self.root, name)
        write_tree(self.root, files)

    def change(self, present: Tree, wanted: Tree) -> None:
        """Turn one tree into the other, and touch nothing that they share."""
        for name, file in present.items():
            if file == wanted.get(name):
                continue
            # A revision's tree has no entries for its folders.
            if file.kind != "folder" or not any(n.startswith(f"{name}/") for n in wanted):
                _remove(self.root, name)
        self.overwrite({name: file for name, file in wanted.items() if present.get(name) != file})

    def remove_caches(self) -> None:
        for folder, folders, _ in os.walk(self.root):
            for name in set(folders) & set(_CACHES):
                _remove(Path(folder), name)

    def remove_beside(self, *names: str) -> None:
        """What lies next to the workspace, such as an agent's home."""
        for name in names:
            _remove(self.folder, name)

    def agent_state(self, shared: Sequence[str]) -> dict[str, str]:
        """An environment with its own home and temporary folder. Only the log-in is linked in."""
        home, real = self.folder / "home", Path.home()
        env = dict.fromkeys(("HOME", "USERPROFILE"), str(home))
        env |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(self.folder / "tmp"))
        links = {home / name: real / name for name in shared}
        for variable, (folder, *logins) in _state_folders():
            origin = Path(os.environ.get(variable) or real / folder)
            if variable in os.environ:
                env[variable] = str(home / folder)
            links |= {home / folder / name: origin / name for name in logins}
        for folder_path in (home, self.folder / "tmp"):
            folder_path.mkdir()
        for link, target in links.items():
            if target.exists() and not link.exists():
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(target)
        return env


@contextlib.contextmanager
def temporary_folder() -> Iterator[Path]:
    """Locked while in use, so that one whose owner was killed can be told from the rest."""
    with tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        with FileLock(folder / _LOCK):
            (folder / _OWNED).touch()
            try:
                yield folder
            finally:
                (folder / _OWNED).unlink(missing_ok=True)


def remove_abandoned() -> None:
    """A killed trial leaves a handoff and transcripts on disk, where a baseline could find them."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with contextlib.suppress(OSError):  # in use, gone, or another user's
            status = folder.lstat()
            ours = not hasattr(os, "getuid") or status.st_uid == os.getuid()
            if ours and stat.S_ISDIR(status.st_mode) and (folder / _OWNED).exists():
                with FileLock(folder / _LOCK, timeout=0):
                    shutil.rmtree(folder, ignore_errors=True)


@contextlib.contextmanager
def scratch(tree: Tree) -> Iterator[Scratch]:
    """The files in a new repository with one commit."""
    with temporary_folder() as folder:
        place = Scratch(folder)
        write_tree(place.root, tree)
        place.git.run("init", "-q", "--template=")
        with (place.root / ".git/config").open("a") as config:
            config.write("[user]\nname = passdown\nemail = passdown@example.invalid\n")
            config.write("[core]\nautocrlf = false\n[commit]\ngpgsign = false\n")
        place.commit()
        yield place
