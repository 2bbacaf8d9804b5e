"""Copies of the user's untracked files, kept while a session runs and after it is killed.

They are plain files in the store, since a git object would outlast the session, and one may be a
secret. The claim lists them.
"""

from __future__ import annotations

import contextlib
import filecmp
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from passdown.base.sizes import MEGABYTE
from passdown.harness.tree.workspace import Workspace
from passdown.store.layout import RESCUED, UNTRACKED_COPIES
from passdown.system.revision import DEBRIS

_COPIED_FILES = 1000
_COPIED_BYTES = 20 * MEGABYTE
_UNHASHED = ("size-", "unread")  # how the id of a huge or unreadable file starts


def copy_untracked(workspace: Workspace, protected: Iterable[str]) -> None:
    """Copy those that the session may not change, and as many others as there is room for."""
    claim, store = workspace.claim, workspace.project.store
    root, files = workspace.project.root, workspace.snapshot.files
    claim.sheltered = {path: files[path] for path in protected if path in files}
    claim.shelter = ""
    # One of these may be the very test that the task must pass.
    wanted = {path for path, id_ in claim.sheltered.items() if not id_.startswith(_UNHASHED)}
    wanted.update(_smallest(root, claim.theirs))
    store.remove(UNTRACKED_COPIES)
    store.path(UNTRACKED_COPIES).mkdir(mode=0o700, parents=True, exist_ok=True)
    claim.copies = {}
    for number, path in enumerate(sorted(wanted)):
        name = str(number)
        with contextlib.suppress(OSError):
            shutil.copy2(root / path, store.path(UNTRACKED_COPIES, name), follow_symlinks=False)
            claim.copies[path] = name


def _smallest(root: Path, paths: list[str]) -> list[str]:
    sizes = {}
    for path in paths:
        with contextlib.suppress(OSError):
            if DEBRIS.isdisjoint(path.split("/")):
                sizes[path] = (root / path).lstat().st_size
    chosen = []
    room = _COPIED_BYTES
    for path in sorted(sizes, key=sizes.__getitem__)[:_COPIED_FILES]:
        room -= sizes[path]
        if room >= 0:
            chosen.append(path)
    return chosen


def restore_sheltered(workspace: Workspace, until: float) -> list[str]:
    """Undo the changes, made before `until`, to those that it may not change. Returns them."""
    claim, root = workspace.claim, workspace.project.root
    if not claim.sheltered:
        return []
    files = workspace.look().files
    changed = [
        path
        for path, id_ in claim.sheltered.items()
        if files.get(path) != id_ and (path not in files or (root / path).lstat().st_mtime <= until)
    ]
    if not changed:
        return []
    workspace.park(changed, "refused")
    if claim.shelter:
        workspace.copy_from(claim.shelter, changed)
    for path in changed:
        if copy := _copy_of(workspace, path):
            _make_way(root, path)
            _move_back(copy, root / path)
    return changed


def keep_for_user(workspace: Workspace, file: Path, name: str) -> Path:
    """Move it to the store, for good. Returns where it is."""
    folder = workspace.store.path(RESCUED, f"{workspace.claim.task}-{os.urandom(3).hex()}")
    folder.mkdir(mode=0o700, parents=True)
    _move_back(file, folder / name)
    return folder / name


def keep_overwritten(workspace: Workspace) -> dict[str, str]:
    """Keep the copy of each file that now holds something else. Returns where each is."""
    kept = {}
    for path in workspace.claim.copies:
        file = workspace.project.root / path
        copy = _copy_of(workspace, path)
        if copy and not copy.is_symlink() and os.path.lexists(file):
            with contextlib.suppress(OSError):
                if not file.is_file() or not filecmp.cmp(copy, file):
                    kept[path] = str(keep_for_user(workspace, copy, path))
    return kept


def put_back_deleted(workspace: Workspace) -> list[str]:
    """Put back those that are gone, and discard the copies. Returns what was put back."""
    claim, root = workspace.claim, workspace.project.root
    put_back = []
    for path in claim.copies:
        file = root / path
        copy = _copy_of(workspace, path)
        if copy is None or os.path.lexists(file):
            continue
        with contextlib.suppress(OSError, RuntimeError):  # its folder is now a file, or a loop
            if file.resolve().is_relative_to(root.resolve()):
                _move_back(copy, file)
                put_back.append(path)
    if claim.copies:
        claim.copies = {}
        workspace.save()
    workspace.project.store.remove(UNTRACKED_COPIES)
    return put_back


def _copy_of(workspace: Workspace, path: str) -> Path | None:
    if name := workspace.claim.copies.get(path):
        copy = workspace.project.store.path(UNTRACKED_COPIES, name)
        if os.path.lexists(copy):
            return copy
    return None


def _make_way(root: Path, path: str) -> None:
    """Remove what stands in the file's place, and any file or link in place of its folders."""
    place = root
    for name in path.split("/"):
        place /= name
        if place.is_symlink() or place.is_file():
            place.unlink()
    if place.is_dir():
        shutil.rmtree(place)


def _move_back(copy: Path, file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(copy, file)
