"""Compare what a session really changed with what it was allowed to."""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from passdown.base.errors import PassdownError
from passdown.contract.action import Action
from passdown.guard.decide import Rules, decide
from passdown.handoff.register import REGISTER, SIZE_LIMIT, Register
from passdown.harness.tree.workspace import Workspace
from passdown.store.layout import HOST_FILES, SETTINGS
from passdown.system.files import MEGABYTE, decode, write_atomic
from passdown.system.revision import DEBRIS
from passdown.tasks.files import OWN_EDITS, TASKS

_COPIED_FILES, _COPIED_BYTES = 1000, 20 * MEGABYTE
_WHY = {
    "protected": "is protected",
    "person_only": "is for a person to change",
    "read_only": "was written in a read-only session",
}


def _contents(names: dict[str, Path]) -> dict[str, str]:
    """Latin-1 spells any bytes, so the files can be kept in JSON and put back exactly."""
    return {
        name: file.read_bytes().decode("latin-1")
        for name, file in names.items()
        if file.is_file() and file.stat().st_size <= SIZE_LIMIT
    }


def _passdown_files(root: Path) -> dict[str, str]:
    tasks = {f"{TASKS}/{file.name}": file for file in (root / TASKS).glob("*.json")}
    return _contents(tasks | {name: root / name for name in (SETTINGS, REGISTER, *HOST_FILES)})


def guard_files(workspace: Workspace, rules: Rules) -> None:
    """Remember the settings, hooks, tasks and register as they are before a session."""
    edits = workspace.project.store.folder / OWN_EDITS
    shutil.rmtree(edits, ignore_errors=True)
    edits.mkdir(parents=True, exist_ok=True)
    claim, files = workspace.claim, workspace.snapshot.files
    claim.guarded = _passdown_files(workspace.project.root)
    # git has no copy of an untracked file, and one may be the very test that the task must pass.
    claim.sheltered = {p: files[p] for p in unauthorized(rules, claim.theirs) if p in files}
    small = [
        path for path, id_ in claim.sheltered.items() if not id_.startswith(("size-", "unread"))
    ]
    claim.shelter = workspace.as_commit(small, "The user's untracked files")
    workspace.save()


def restore_guarded(workspace: Workspace, until: float = float("inf")) -> list[str]:
    """Undo what the session did to passdown's files before `until`. Returns their names."""
    root, before = workspace.project.root, workspace.claim.guarded
    if before is None:
        return []
    edits = workspace.project.store.folder / OWN_EDITS
    expected = before | _contents({f"{TASKS}/{f.name}": f for f in edits.glob("*.json")})
    found = _passdown_files(root)
    changed = [
        name
        for name in sorted(expected.keys() | found.keys())
        if expected.get(name, "") != found.get(name, "")
        and (name not in found or (root / name).stat().st_mtime <= until)
    ]
    if REGISTER in changed and not _restore_entries(root, before.get(REGISTER, "")):
        changed.remove(REGISTER)
    if kept := [name for name in changed if name in found]:
        workspace.park(kept, "refused")  # it may have been a person's edit after all
    for name in set(changed) - {REGISTER}:
        if expected.get(name):
            write_atomic(root / name, expected[name].encode("latin-1"))
        else:
            (root / name).unlink()
    changed += _restore_sheltered(workspace, until)
    workspace.claim.guarded, workspace.claim.sheltered = None, {}
    workspace.save()
    shutil.rmtree(edits, ignore_errors=True)
    return changed


def _restore_sheltered(workspace: Workspace, until: float) -> list[str]:
    claim, root = workspace.claim, workspace.project.root
    files = workspace.look().files if claim.sheltered else {}
    changed = [
        path
        for path, id_ in claim.sheltered.items()
        if files.get(path) != id_ and (path not in files or (root / path).lstat().st_mtime <= until)
    ]
    if changed:
        workspace.park(changed, "refused")
        workspace.copy_from(claim.shelter, changed)
    return changed


@contextlib.contextmanager
def keeping_untracked(workspace: Workspace) -> Iterator[list[str]]:
    """Put back the user's untracked files that are deleted meanwhile, and list them at the end.

    They are plain copies, since a git object would outlast the session, and one may be a secret.
    """
    root, folder = workspace.project.root, workspace.project.store.folder / "run/untracked"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    sizes, copies, room, back = {}, dict[str, Path](), _COPIED_BYTES, list[str]()
    for path in workspace.claim.theirs:
        with contextlib.suppress(OSError):
            if DEBRIS.isdisjoint(path.split("/")):
                sizes[path] = (root / path).lstat().st_size
    for number, path in enumerate(sorted(sizes, key=sizes.__getitem__)[:_COPIED_FILES]):
        with contextlib.suppress(OSError):
            if (room := room - sizes[path]) >= 0:
                shutil.copy2(root / path, folder / str(number), follow_symlinks=False)
                copies[path] = folder / str(number)
    try:
        yield back
    finally:
        for path, copy in sorted(copies.items()):
            file = root / path
            with contextlib.suppress(OSError, RuntimeError):  # its folder is now a file, or a loop
                if not os.path.lexists(file) and file.resolve().is_relative_to(root.resolve()):
                    file.parent.mkdir(parents=True, exist_ok=True)
                    shutil.move(copy, file)
                    back.append(path)
        shutil.rmtree(folder, ignore_errors=True)
        if back:
            workspace.look()


def _restore_entries(root: Path, before: str) -> bool:
    """A session may add and retire entries. Put back any that just vanished, and say if one did."""
    from passdown.contract.rewording import is_rewording

    data = before.encode("latin-1")
    try:
        register = Register(root)
    except PassdownError:
        write_atomic(root / REGISTER, data)
        return True
    lost = [
        old
        for old in Register(root, decode(data, REGISTER).text).in_force
        if register.get(old.id) is None
        and (
            old.origin == "person"
            or not any(is_rewording(old.text, e.text) for e in register.entries)
        )
    ]
    for entry in lost:
        register.put(entry)
    register.save()
    return bool(lost)


def unauthorized(rules: Rules, paths: list[str]) -> dict[str, str]:
    """Each changed path that the guard would have refused, and why."""
    decisions = {path: decide(rules, Action.write(f"./{path}")) for path in paths}
    return {
        path: _WHY.get(decision.code, "is outside the session's permissions")
        for path, decision in decisions.items()
        if not decision.allowed
    }
