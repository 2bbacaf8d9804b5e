"""What the store keeps of each session."""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Iterator

from msgspec import Struct

from passdown.base.text import listing
from passdown.contract.findings import Finding, cause_of, stops
from passdown.handoff.seal import Grant
from passdown.project import Project
from passdown.records.session_rules import GATE, session_key
from passdown.records.tokens import TokenCount
from passdown.settings import Settings
from passdown.store import journal
from passdown.store.layout import SESSION_VARIABLE
from passdown.store.store import Store
from passdown.tools.fingerprints import Fingerprint

KEPT = {
    "sessions": 200,
    "manifests": 100,
    "earlier": 200,
    "attempts": 500,
    "readings": 20,
    "conversations": 5000,
}
_RECENT = 30


class Context(Struct, frozen=True, omit_defaults=True):
    """What the caller knows that the project's files do not say."""

    strict: bool = False
    agent: str = ""  # its name, then any version
    tools: dict[str, Fingerprint] = {}  # beside those that the settings declare
    revision: str = ""  # in place of the `revision` setting
    attended: bool = True  # a person is there
    transcript: str = ""
    task: str = ""  # the one that the harness has set
    protect: list[str] = []
    own: list[str] = []  # files that hold the task's unfinished work
    limit: Grant = Grant()  # narrows this session alone


class Progress(Struct, omit_defaults=True):
    """The work since the handoff. The first three name lists of files in the store."""

    start: str = ""  # at stand-up, or at this session's last wind-down
    turn: str = ""  # at the last checkpoint
    work: str = ""  # the files that this session changed, as it left them
    offset: int = 0  # the journal up to here is checkpointed
    sealed_offset: int = 0  # and up to here, wound down
    text: str = ""  # the digest of the handoff as this session last knew it
    message: str = ""
    asked: float = 0  # when a wind-down was last asked for
    asked_about: str = ""  # the work, or the refused text, that it was asked about


class Record(Struct, omit_defaults=True, kw_only=True):
    host: str
    id: str
    handoff: str
    started: str
    ended: str = ""
    context: Context = Context()
    basis: str = ""  # the id of the seal that the session works from
    authority: Grant = Grant()  # frozen at stand-up, like the settings
    settings: Settings = Settings()
    findings: list[Finding] = []
    notes: list[tuple[str, str, str]] = []  # id, glob and text of each entry with a path
    tally: TokenCount = TokenCount()  # so that it outlives the host's transcript
    progress: Progress

    @property
    def key(self) -> str:
        return session_key(self.host, self.id)

    @property
    def stopped(self) -> bool:
        return bool(stops(self.findings))

    @property
    def stop_line(self) -> str:
        found = [finding.in_brief for finding in stops(self.findings)]
        return f"{cause_of(self.findings)}: {listing(found, 3)}" if found else ""

    def gate(self) -> dict[str, object]:
        return {
            "stop": self.stop_line,
            "allow": self.authority.allow,
            "deny": self.authority.deny,
            "enforce": self.settings.policy.enforce,
            "attended": self.context.attended,
            "handoff": self.handoff,
            "protected": self.context.protect,
            "notes": self.notes,
        }


def session_folder(store: Store, record: Record) -> str:
    return str(store.folder / "sessions" / record.key)


def load_record(store: Store, key: str) -> Record | None:
    return store.read(f"sessions/{key}/record.json", Record)


def save_record(store: Store, record: Record) -> bool:
    folder = f"sessions/{record.key}"
    if not store.write(f"{folder}/{GATE}", record.gate()):
        with contextlib.suppress(OSError):  # on a full disk, no gate is safer than an old one
            (store.folder / folder / GATE).unlink()
    return store.write(f"{folder}/record.json", record)


def recent_records(store: Store, limit: int = _RECENT) -> Iterator[Record]:
    """Most recently active first."""
    for folder in store.newest("sessions")[:limit]:
        if record := load_record(store, folder.name):
            yield record


def records_of(project: Project, limit: int = _RECENT) -> list[Record]:
    return [r for r in recent_records(project.store, limit) if r.handoff == project.handoff_name]


def named_record(store: Store) -> Record | None:
    key = os.path.basename(os.environ.get(SESSION_VARIABLE, ""))
    return load_record(store, key) if key else None


def calling_record(project: Project) -> Record | None:
    """The session that a command belongs to: the one named in the environment, else the latest."""
    latest = (record for record in records_of(project) if not record.context.task or record.stopped)
    return named_record(project.store) or next(latest, None)


def stopped_application(project: Project) -> Record | None:
    """The last session that brought its own tools or revision, if its stop is the one to clear.

    A later `passdown standup` knows neither, so it must not hide that stop from `accept`.
    """
    records = records_of(project)
    found = next((r for r in records if r.context.tools or r.context.revision), None)
    if found is None or not found.stopped or found.basis != records[0].basis:
        return None
    return found


def restart_progress(store: Store, record: Record, start: str, text: str) -> None:
    """The work so far is in a handoff now."""
    _, end = journal.read(session_folder(store, record), record.progress.offset)
    old = record.progress
    record.progress = Progress(start, start, "", end, end, text, asked=old.asked)


def prune(store: Store) -> None:
    for folder, kept in KEPT.items():
        for path in store.newest(folder)[kept:]:
            with contextlib.suppress(OSError):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
