"""Compare what a session really changed with what it was allowed to."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from msgspec.structs import replace

from passdown.base.errors import PassdownError
from passdown.contract.action import Action
from passdown.guard.decide import Rules, decide
from passdown.handoff.register import REGISTER, SIZE_LIMIT, Register
from passdown.harness.tree.untracked_files import copy_untracked, restore_sheltered
from passdown.harness.tree.workspace import Workspace
from passdown.hosts.table import HOST_FILES
from passdown.project import Project
from passdown.store.layout import SETTINGS, TASK_EDITS
from passdown.system.atomic import write_atomic
from passdown.system.text import decode
from passdown.tasks.files import TASKS, TaskBook
from passdown.tasks.task import Task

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
    """Remember the settings, hooks, tasks, register and handoff as they are before a session."""
    edits = workspace.project.store.path(TASK_EDITS)
    shutil.rmtree(edits, ignore_errors=True)
    edits.mkdir(parents=True, exist_ok=True)
    root, handoff = workspace.project.root, workspace.project.handoff_target
    workspace.claim.guarded = _passdown_files(root) | _contents({handoff: root / handoff})
    copy_untracked(workspace, unauthorized(rules, workspace.claim.theirs))
    workspace.save()


def _proposals(workspace: Workspace) -> dict[str, Task]:
    """By file, the session's new tasks that wait for a person's approval and assert nothing."""
    root, before = workspace.project.root, workspace.claim.guarded
    if before is None:
        return {}
    files = [file for file in (root / TASKS).glob("*.json") if f"{TASKS}/{file.name}" not in before]
    if not files:
        return {}
    book = TaskBook(root)
    try:
        book.refuse_cycles()
    except PassdownError:
        return {}
    found = {}
    for task in filter(None, (book.find(file.stem) for file in files)):
        bare = Task(format=task.format, id=task.id, title=task.title, status="open")
        bare.wait_for("approval")
        asked = ("order", "details", "check", "after", "protect", "turns", "long")
        if task == replace(bare, **{field: getattr(task, field) for field in asked}):
            found[f"{TASKS}/{task.id}.json"] = task
    return found


def share_proposals(workspace: Workspace, project: Project) -> list[str]:
    """Bring them from a scratch tree to the user's. Says which could not be."""
    if not workspace.claim.tree:
        return []
    said = []
    for task in _proposals(workspace).values():
        book = TaskBook(project.root)
        known = book.find(task.id)
        if known is None:
            book.save(replace(task, order=book.new(task.title).order))
        elif known.title != task.title:
            said.append(f'The proposed task "{task.title}" is dropped: its id {task.id} is taken.')
    return said


def _committed(workspace: Workspace, commit: str, name: str) -> str:
    data = workspace.git.file_at(commit, name) or b""
    return data.decode("latin-1").replace("\r\n", "\n")


def _differing(
    root: Path, expected: dict[str, str], found: dict[str, str], until: float
) -> list[str]:
    names = []
    for name in sorted(expected.keys() | found.keys()):
        if expected.get(name, "") == found.get(name, ""):
            continue
        if name not in found or (root / name).stat().st_mtime <= until:
            names.append(name)
    return names


def restore_guarded(workspace: Workspace, base: str, until: float = float("inf")) -> list[str]:
    """Undo what the session did to passdown's files before `until`. Returns those to blame it for.

    `base` is the commit that it began on. One that `git reset` or the like took back to its
    committed state is put back without blame, and one that somebody else's commit changed stays.
    """
    claim, root = workspace.claim, workspace.project.root
    if claim.guarded is None:
        return []
    edits = workspace.project.store.path(TASK_EDITS)
    handoff = workspace.project.handoff_target
    expected = claim.guarded | _contents({f"{TASKS}/{f.name}": f for f in edits.glob("*.json")})
    found = _passdown_files(root)
    if handoff in expected:
        found |= _contents({handoff: root / handoff})
    differing = _differing(root, expected, found, until)
    changed, reset = _lay_blame(workspace, base, differing, expected, found)
    if kept := [name for name in changed if name in found]:
        workspace.park(kept, "refused")  # it may have been a person's edit after all
    for name in set(changed).difference([REGISTER]).union(reset):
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


def _lay_blame(
    workspace: Workspace,
    base: str,
    names: list[str],
    expected: dict[str, str],
    found: dict[str, str],
) -> tuple[list[str], list[str]]:
    """Those that the session changed, and those that it only reset. Mends the register too."""
    root, handoff = workspace.project.root, workspace.project.handoff_target
    proposed = _proposals(workspace)
    changed, reset = [], []
    for name in names:
        text = found.get(name, "")
        committed = _committed(workspace, "HEAD", name)
        if name == handoff and name not in found and os.path.lexists(root / name):
            continue  # unreadable, which the next seal deals with
        if text.replace("\r\n", "\n") == committed and (committed or name not in found):
            if _committed(workspace, base, name) == committed:
                reset.append(name)
        elif name == REGISTER:
            if _restore_entries(root, expected.get(REGISTER, ""), committed):
                changed.append(name)
        elif name != handoff and (name in expected or name not in proposed):
            changed.append(name)
    return changed, reset


def _restore_entries(root: Path, before: str, committed: str) -> bool:
    """A session may add and retire entries. Put back any that vanished, and say if it is to blame.

    It is not, for those that were never committed: a reset, and then a note, loses them.
    """
    from passdown.contract.rewording import is_rewording

    data = before.encode("latin-1")
    try:
        register = Register(root)
    except PassdownError:
        write_atomic(root / REGISTER, data)
        return True
    lost = []
    for old in Register(root, decode(data, REGISTER).text).in_force:
        if register.get(old.id) is not None:
            continue
        is_persons = old.origin == "person"
        if is_persons or not any(is_rewording(old.text, new.text) for new in register.entries):
            lost.append(old)
    for entry in lost:
        register.put(entry)
    register.save()
    return any(entry.id in committed for entry in lost)


def unauthorized(rules: Rules, paths: list[str]) -> dict[str, str]:
    """Each changed path that the guard would have refused, and why."""
    decisions = {path: decide(rules, Action.write(f"./{path}")) for path in paths}
    return {
        path: _WHY.get(decision.code, "is outside the session's permissions")
        for path, decision in decisions.items()
        if not decision.allowed
    }
