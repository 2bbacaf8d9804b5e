"""Compare what a session really changed with what it was allowed to."""

from __future__ import annotations

import shutil
from pathlib import Path

from passdown.base.errors import PassdownError
from passdown.contract.action import Action
from passdown.guard.decide import Rules, decide
from passdown.handoff.register import REGISTER, SIZE_LIMIT, Register
from passdown.harness.tree.untracked_files import copy_untracked, restore_sheltered
from passdown.harness.tree.workspace import Workspace
from passdown.hosts.table import HOST_FILES
from passdown.store.layout import SETTINGS, TASK_EDITS
from passdown.system.files import decode, write_atomic
from passdown.tasks.files import TASKS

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
    edits = workspace.project.store.path(TASK_EDITS)
    shutil.rmtree(edits, ignore_errors=True)
    edits.mkdir(parents=True, exist_ok=True)
    workspace.claim.guarded = _passdown_files(workspace.project.root)
    copy_untracked(workspace, unauthorized(rules, workspace.claim.theirs))
    workspace.save()


def restore_guarded(workspace: Workspace, until: float = float("inf")) -> list[str]:
    """Undo what the session did to passdown's files before `until`. Returns their names."""
    root, before = workspace.project.root, workspace.claim.guarded
    if before is None:
        return []
    edits = workspace.project.store.path(TASK_EDITS)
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
    changed += restore_sheltered(workspace, until)
    workspace.claim.guarded = None
    workspace.claim.sheltered = {}
    workspace.save()
    shutil.rmtree(edits, ignore_errors=True)
    return changed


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
