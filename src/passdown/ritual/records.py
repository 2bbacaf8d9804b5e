"""What the store keeps of each session."""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Iterator

from msgspec import Struct

from passdown.contract.findings import Finding, stops
from passdown.handoff.seal import Grant
from passdown.project.locate import SESSION_VARIABLE, safe_name
from passdown.project.project import Project
from passdown.project.settings import Settings
from passdown.project.store import Store
from passdown.project.tools import Fingerprint

KEPT = {"sessions": 200, "manifests": 60, "earlier": 200}
_RECENT = 30


class Context(Struct, frozen=True, omit_defaults=True):
    """What the caller knows that the project's files do not say."""

    strict: bool = False
    agent: str = ""  # its name, then any version
    tools: dict[str, Fingerprint] = {}  # beside those that the settings declare
    revision: str = ""  # in place of the `revision` setting


class Record(Struct, omit_defaults=True, kw_only=True):
    host: str
    id: str
    root: str
    handoff: str
    started: str
    ended: str = ""
    context: Context = Context()
    basis: str = ""  # the id of the seal that the session works from
    authority: Grant = Grant()  # frozen at stand-up, like the settings
    settings: Settings = Settings()
    findings: list[Finding] = []

    @property
    def key(self) -> str:
        return session_key(self.host, self.id)

    @property
    def stopped(self) -> bool:
        return bool(stops(self.findings))


def session_key(host: str, session_id: str) -> str:
    return safe_name(f"{host}-{session_id}")


def load_record(store: Store, key: str) -> Record | None:
    return store.read(f"sessions/{key}/record.json", Record)


def save_record(store: Store, record: Record) -> bool:
    return store.write(f"sessions/{record.key}/record.json", record)


def recent_records(store: Store, limit: int = _RECENT) -> Iterator[Record]:
    """Most recently active first."""
    for folder in store.newest("sessions")[:limit]:
        if record := load_record(store, folder.name):
            yield record


def records_of(project: Project, limit: int = _RECENT) -> list[Record]:
    return [r for r in recent_records(project.store, limit) if r.handoff == project.handoff_name]


def calling_record(project: Project) -> Record | None:
    """The session that a command belongs to: the one named in the environment, else the latest."""
    key = os.path.basename(os.environ.get(SESSION_VARIABLE, ""))
    named = load_record(project.store, key) if key else None
    return named or next(iter(records_of(project)), None)


def prune(store: Store) -> None:
    for folder, kept in KEPT.items():
        for path in store.newest(folder)[kept:]:
            with contextlib.suppress(OSError):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
