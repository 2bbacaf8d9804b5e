"""A handoff for each branch: switching to that, and clearing those of merged branches."""

from __future__ import annotations

import contextlib
import os

from msgspec import Struct

from passdown.base.errors import PassdownError
from passdown.base.text import listing
from passdown.contract.entries import Entry
from passdown.contract.fields import Contract
from passdown.handoff.document import Handoff, is_as_sealed
from passdown.project import Project
from passdown.records.caller import require_person
from passdown.sealing.commit import require_git
from passdown.sealing.dropped import keep_dropped
from passdown.store.layout import SETTINGS
from passdown.system.atomic import write_atomic
from passdown.system.branches import LONG_LIVED, branch_refs, default_branch
from passdown.system.files import read_text
from passdown.system.git import Git
from passdown.system.text import decode
from passdown.verifier.state import State

PER_BRANCH = "handoffs/{branch}.md"


class Pruned(Struct, frozen=True):
    removed: list[str]
    kept: list[Entry]  # their standing entries, now in the register


def use_branch_handoffs(project: Project) -> str:
    """Set the pattern, and make the handoff this branch's. Returns its old name, if moved."""
    import tomlkit

    require_git(project)
    if project.settings.per_branch:
        return ""
    old, file = project.handoff_path, read_text(project.root / SETTINGS)
    new = project.root / PER_BRANCH.format(branch=project.branch)
    if old.exists() and new.exists():
        raise PassdownError(f"Both {project.handoff_name} and {new} exist.", "Keep one of them.")
    document = tomlkit.parse(file.text)
    document[next((key for key in document if key.lower() == "handoff"), "handoff")] = PER_BRANCH
    moves = old.exists()
    if moves:
        write_atomic(new, old.read_bytes())
    write_atomic(project.root / SETTINGS, file.encode(document.as_string()))
    if moves:
        old.unlink()
    return project.handoff_name if moves else ""


def _is_merged(git: Git, handoff: Handoff, tip: str | None, into: str) -> bool:
    """Judged by the handoff's text, which a squash or rebase keeps where it loses the commits."""
    if git.file_at(into, handoff.name) is None:
        return False
    newest = git.file_at(tip, handoff.name) if tip else None
    return newest is None or decode(newest, handoff.name, confirm=is_as_sealed).text == handoff.text


def prune_handoffs(project: Project, *, dry_run: bool = False) -> Pruned:
    if not dry_run:
        require_person("prune")
    git = require_git(project)
    if not project.settings.per_branch:
        raise PassdownError(
            "This project has one handoff, so none to prune.",
            "`passdown init --team` sets one for each branch.",
        )
    with contextlib.nullcontext() if dry_run else project.store.lock():
        state, refs, default = State(project), branch_refs(git), default_branch(git)
        lasting = {*LONG_LIVED, default}
        into = "HEAD" if project.branch in lasting or default not in refs else refs[default]
        merged = [
            handoff
            for branch, handoff in state.siblings.items()
            if branch not in lasting and _is_merged(git, handoff, refs.get(branch), into)
        ]
        kept = keep_dropped(merged, Contract(), state.register, scope="")
        pruned = Pruned([handoff.name for handoff in merged], kept)
        if dry_run or not merged:
            return pruned
        state.register.save()  # first, so that a crash loses no entry
        for handoff in merged:
            state.history.archive(handoff.text)
            (project.root / handoff.name).unlink()
            with contextlib.suppress(OSError):
                os.removedirs((project.root / handoff.name).parent)
        project.store.log("prune", listing(pruned.removed))
        return pruned
