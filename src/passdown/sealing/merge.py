"""Merge two versions of a handoff or of a task, as git's merge driver."""

from __future__ import annotations

import re
from pathlib import Path

from msgspec.structs import replace

from passdown.base.errors import Refused
from passdown.base.sizes import MEGABYTE
from passdown.contract.entries import Entry, Kind, as_risk, entries_of
from passdown.contract.fields import texts
from passdown.contract.rewording import is_rewording
from passdown.handoff.document import Handoff, is_as_sealed
from passdown.handoff.register import Register
from passdown.handoff.seal import MOST_DISPLACED, Grant, Seal
from passdown.handoff.vocabulary import HEADINGS, Concept
from passdown.project import Project
from passdown.sealing.dropped import displaced_text
from passdown.sealing.merge_tasks import merge_tasks
from passdown.store.layout import find_worktree
from passdown.system.atomic import write_atomic
from passdown.system.branches import default_branch, rebasing_branch
from passdown.system.files import pretty_json, read_text
from passdown.system.git import Git, literal
from passdown.tasks.files import TASKS
from passdown.verifier.handoff_history import archive

_HOMES: dict[Kind, Concept] = {
    "constraint": "constraints",
    "risk": "constraints",
    "decision": "decisions",
    "question": "unresolved",
    "dead-end": "happened",
}


def merge_files(top: Path, base: Path, ours: Path, theirs: Path, name: str) -> None:
    """Leave the result in `ours`, as git asks. On any error that file is untouched."""
    files = [read_text(path, 4 * MEGABYTE, confirm=is_as_sealed) for path in (base, ours, theirs)]
    versions = [file.text for file in files]
    if f"{TASKS}/" in name:
        merged = merge_tasks(name, *versions)
    else:
        merged = _merge_handoffs(top, name, *(Handoff(text, name) for text in versions))
    write_atomic(ours, files[1].encode(merged))


def _branchs_own(top: Path, ours: Handoff, theirs: Handoff) -> Handoff | None:
    """The side that is the branch's own, when it is rebased or takes in the default branch."""
    if find_worktree(str(top)) is None:
        return None
    git = Git(top)
    default = default_branch(git)
    if rebasing := rebasing_branch(git):
        return None if rebasing == default else theirs  # git replays our commits as "theirs"
    if default is None or git.branch() in (default, None):
        return None
    assert theirs.seal is not None
    refs = (f"--branches=[{default[0]}]{default[1:]}", f"--remotes=*/{default}")
    flags = ("-1", "--format=%H", f"-S{theirs.seal.id}")
    return ours if git.ask("log", *flags, *refs, "--", *literal(theirs.name)) else None


def _merge_handoffs(top: Path, name: str, base: Handoff, ours: Handoff, theirs: Handoff) -> str:
    if ours.seal is None or theirs.seal is None or ours.seal == theirs.seal:
        raise Refused(
            f"The seals of {name} do not say which side is newer.", "It is merged line by line."
        )
    newer = ours if _dates(ours.seal) > _dates(theirs.seal) else theirs
    winner = _branchs_own(top, ours, theirs) or newer
    loser = theirs if winner is ours else ours
    if base.seal and winner.digest == base.digest:  # it was only sealed again
        winner, loser = loser, winner
    assert winner.seal is not None and loser.seal is not None
    folder = (top / name).parent
    project = Project(folder if folder.is_dir() else top)
    merged = Handoff(_with_entries(winner, _only_in(loser, winner, base, project)), name)
    displaced = [*winner.seal.displaced, *loser.seal.displaced]
    if base.seal is None or loser.seal.origin.time != base.seal.origin.time:
        displaced.append(displaced_text(loser, archive(project.store, loser.text), "merge"))
    seal = replace(winner.seal, displaced=list(dict.fromkeys(displaced))[-MOST_DISPLACED:])
    return merged.sealed_with(_merged_seal(base.seal, loser.seal, seal, merged))


def _dates(seal: Seal) -> tuple[str, str]:
    """When the words were written, and when they were last sealed."""
    return seal.origin.time, seal.time


def _only_in(loser: Handoff, winner: Handoff, base: Handoff, project: Project) -> list[Entry]:
    kept = entries_of(winner.contract)
    # What the winner dropped from the common text is in its register already.
    known = {entry.id for entry in (*kept, *entries_of(base.contract))}
    known.update(entry.id for entry in Register(project.root).entries if entry.retired)
    return [
        entry
        for entry in entries_of(loser.contract)
        if entry.id not in known
        and not any(e.kind == entry.kind and is_rewording(entry.text, e.text) for e in kept)
    ]


def _merged_seal(base: Seal | None, loser: Seal, winner: Seal, merged: Handoff) -> Seal:
    """What either side gave up stays given up."""
    authority = winner.authority.authority
    if base is None or base.authority != loser.authority:
        authority &= loser.authority.authority
    return replace(winner, authority=Grant.of(authority), prose=merged.digest).finished()


def _line(entry: Entry) -> str:
    return as_risk(entry.text) if entry.kind == "risk" else entry.text


def _with_entries(handoff: Handoff, entries: list[Entry]) -> str:
    if handoff.is_foreign_json and entries:
        raise Refused(
            f"{handoff.name} is another tool's JSON, to which passdown adds no entries.",
            "It is merged line by line.",
        )
    if handoff.is_json:
        data = handoff.contract.to_json()
        for entry in entries:
            key = "failed" if entry.kind == "dead-end" else _HOMES[entry.kind]
            items = data.get(key)
            if not isinstance(items, list):
                items = texts(items)
            data[key] = [*items, _line(entry)]
        return pretty_json(data)
    prose = handoff.prose
    for concept in dict.fromkeys(_HOMES[entry.kind] for entry in entries):
        label = "Failed: " if concept == "happened" else ""
        lines = "".join(f"- {label}{_line(e)}\n" for e in entries if _HOMES[e.kind] == concept)
        heading = HEADINGS[concept]
        # In front of the section's own bullets, or in place of its "None."
        place = re.search(
            rf"(?im)^(#+ {heading}[ \t]*\n+)(?:(?=- )|none\.?[ \t]*\n(?=\n*(#|\Z)))", prose
        )
        if place:
            prose = prose[: place.end(1)] + lines + prose[place.end() :]
        else:
            prose = f"{prose.rstrip()}\n\n## {heading}\n{lines}"
    return prose
