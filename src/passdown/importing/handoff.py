"""Import a handoff that was written another way: put it in our sections, and seal it."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from passdown.base.errors import PassdownError, Refused, Stopped
from passdown.base.redact import redact, scrub
from passdown.base.text import listing
from passdown.contract.entries import Entry
from passdown.contract.fields import Contract, texts
from passdown.contract.findings import Finding, stops
from passdown.handoff.document import Handoff, is_as_sealed
from passdown.handoff.foreign.discover import usual_handoff
from passdown.handoff.lint import lint
from passdown.handoff.markdown import render_reading
from passdown.handoff.vocabulary import HEADINGS
from passdown.project import Project, StrPath
from passdown.records.caller import require_person
from passdown.records.record import calling_record
from passdown.sealing.draft import without_secrets
from passdown.sealing.dropped import keep_dropped
from passdown.sealing.secrets import keep_if_secret, report_removal
from passdown.sealing.write import write_sealed
from passdown.store.layout import DATA_DIR, HANDOFF_NAMES
from passdown.system.atomic import write_atomic
from passdown.system.files import read_text
from passdown.system.text import decode
from passdown.verifier.state import State
from passdown.verifier.verify import verify

ORIGINALS = f"{DATA_DIR}/imported"
_HOMES = {**HEADINGS, "failed": HEADINGS["happened"], "risks": HEADINGS["constraints"]}


class Placed(Struct, frozen=True):
    source: str  # a heading, label, tag or key
    section: str
    items: int


class Imported(Struct, frozen=True):
    """What an import did, or with `dry_run` would do."""

    source: str
    handoff: str
    dry_run: bool
    original: str  # where the source's whole text is afterwards
    replaced: str  # the copy of the file that was overwritten
    placed: list[Placed]
    unplaced: list[str]  # kept under their own headings
    entry: str  # of a log, the entry that was taken
    older_entries: int  # these stay in the original
    next: str
    moved: list[Entry]  # of the handoff that it replaces, and now in the register
    findings: list[Finding]
    text: str


def import_handoff(
    path: StrPath, file: StrPath, *, handoff: StrPath | None = None, dry_run: bool = False
) -> Imported:
    """Write and seal the project's handoff from `file`, which is relative to `path`.

    This is a person's decision: never offer it to a model as a tool.
    """
    if not dry_run:
        require_person("import")
    present = target = Project(path, handoff)
    if handoff is None and not present.settings.handoff:
        target = Project(path, present.root / (usual_handoff(present.root) or HANDOFF_NAMES[0]))
    source = Project(path, file)
    if dry_run:
        return _import(source, State(present), State(target), dry_run=True)
    with target.store.lock():
        return _import(source, State(present), State(target, purpose="seal"), dry_run=False)


def _import(source: Project, present: State, target: State, *, dry_run: bool) -> Imported:
    """`present` is the handoff that a stand-up would read now, and `target` the one to write."""
    project, name = target.project, target.project.handoff_name
    given = _readable(source)
    standing_stops = _stops(present)
    if standing_stops and not dry_run:
        raise Stopped(
            "Nothing was imported, since sealing would clear a stop:"
            f" {listing([finding.in_brief for finding in standing_stops])}.",
            "Review that and run `passdown accept`; then import again.",
        )
    written = given if given.is_json else _in_our_sections(given, name)
    draft, secrets = without_secrets(written, name, as_json=False)
    findings = [*standing_stops, *_moved_since(source, present), *lint(draft)]
    findings += report_removal(None if dry_run else project.store, given, secrets)
    earlier = [*present.history.earlier, *filter(None, [present.handoff])]
    moved = keep_dropped(earlier, draft.contract, target.register, project.scope)
    copy, data = _copy_of(project) if project.handoff_path.exists() else ("", b"")
    in_place = bool(copy) and os.path.samefile(source.handoff_path, project.handoff_path)
    if not dry_run:
        if copy:
            keep_if_secret(project.store, decode(project.handoff_path.read_bytes(), name).text)
            write_atomic(project.root / copy, data)
        held = present.authority
        if given.seal:
            held &= given.seal.authority.authority
        sealed = write_sealed(target, draft, held, findings)
        moved, findings = [*moved, *sealed.moved], sealed.findings
        project.store.log("import", f"{given.name} as {name}", seal=sealed.seal)
    reading = given.reading
    return Imported(
        source=given.name,
        handoff=name,
        dry_run=dry_run,
        original=copy if in_place else given.name,
        replaced=copy,
        placed=[
            Placed(scrub(section.title), _HOMES[section.concept], len(section.blocks))
            for section in reading.sections
            if section.concept in _HOMES and section.blocks
        ],
        unplaced=[scrub(title) for title in reading.unplaced],
        entry=scrub(reading.entry),
        older_entries=reading.older,
        next="\n".join(texts(draft.contract.next)),
        moved=moved,
        findings=findings,
        text=draft.prose,
    )


def _readable(source: Project) -> Handoff:
    name = source.handoff_name
    given = Handoff(read_text(source.handoff_path, confirm=is_as_sealed).text, name)
    if given.conflicted:
        raise Refused(f"{name} holds merge conflict markers.", "Resolve them, then import again.")
    if given.is_json and (missing := given.contract.missing()):
        raise Refused(
            f"{name} lacks {listing(missing)} (missing_context).",
            'Give each a value, or "unknown"; an empty list means none.',
        )
    if given.empty or (given.reading.unfilled and given.contract == Contract()):
        what = "an unfilled template" if given.reading.unfilled else "empty, or no handoff"
        raise PassdownError(f"{name} is {what}.", "Name a file that says where the work stands.")
    return given


def _in_our_sections(given: Handoff, name: str) -> Handoff:
    if given.exact:  # one of ours, whose seal holds more than its words
        return given
    return Handoff(render_reading(given.contract, given.reading.sections), Path(name).stem)


def _stops(present: State) -> list[Finding]:
    """Those that hold now, judged as strictly as the last stand-up was."""
    if not present.project.settings.policy.enforce:
        return []
    record = calling_record(present.project)
    return stops(verify(State(present.project, record.context) if record else present))


def _moved_since(source: Project, present: State) -> list[Finding]:
    """The new seal vouches for today's files, so say which differ from those the author saw."""
    inside = source.handoff_path.is_relative_to(source.root)
    if not inside or source.handoff_path == present.project.handoff_path:
        return []
    fix = "It changed after the imported text was written. See that the text still holds."
    return [replace(f, level="warning", cause=None, fix=fix) for f in stops(verify(State(source)))]


def _copy_of(project: Project) -> tuple[str, bytes]:
    """A name for the file that is about to be overwritten, and its bytes less any secrets."""
    path = project.handoff_path
    data = path.read_bytes()
    file = decode(data, path.name, guess=True)
    text, secrets = redact(file.text)
    if secrets:
        data = file.encode(text)
    return f"{ORIGINALS}/{path.stem}-{hashlib.sha256(data).hexdigest()[:8]}{path.suffix}", data
