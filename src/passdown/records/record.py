"""What the store keeps of each session."""

import contextlib
import os
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from passdown.base.redact import without_tokens
from passdown.base.text import listing
from passdown.contract.authority import Authority
from passdown.contract.findings import Finding, cause_of, stops
from passdown.handoff.seal import Grant
from passdown.project import Project
from passdown.records.host_process import HostProcess
from passdown.records.tokens import TokenCount
from passdown.settings import Settings
from passdown.store import journal
from passdown.store.layout import (
    QUIET,
    QUIET_STATUS,
    RECORD,
    RULES,
    SESSION_VARIABLE,
    SESSIONS,
    session_key,
    session_path,
)
from passdown.store.store import Store
from passdown.tools.fingerprints import Fingerprint

_RECENT = 30
_BASES_KEPT = 8
# A record's `host`, where no agent program's hooks opened the session.
RUN, TERMINAL, LIBRARY, SDK, MCP = "run", "cli", "library", "sdk", "mcp"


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
    hooked: bool = False  # a host's hooks see its turns, and seal its handoff
    headless: bool = False  # known to end with its first answer
    played: bool = False  # the transfer test opened it, and plays the person
    owner: str = ""  # a digest of the application's user, where it names one
    errand: str = ""  # told in place of the briefing, whose next step is not this session's work


class Gathered(Struct, frozen=True, omit_defaults=True):
    """What counts towards the next wind-down. Asking for one starts it afresh."""

    files: list[str] = []  # changed by the session's commits
    lines: int = 0
    pushed: bool = False
    context: int = 0  # the tokens in use when it began; 0 at the start of the session


class Progress(Struct, omit_defaults=True):
    """The work since the handoff. The first three name lists of files in the store."""

    start: str = ""  # at stand-up, or at this session's last wind-down
    turn: str = ""  # at the last checkpoint
    work: str = ""  # the files that this session changed, as it left them
    offset: int = 0  # the journal up to here is checkpointed
    sealed_offset: int = 0  # and up to here, wound down
    text: str = ""  # the digest of the handoff as this session last knew it
    message: str = ""  # only 0.1.0 kept the last message here, and not in the trail
    asked: float = 0  # when a wind-down was last asked for
    asked_about: str = ""  # the work, or the refused text, that it was asked about
    wrote: str = ""  # the digest of a handoff that this session wrote, and has not sealed
    head: str = ""  # the commit at the start of the turn
    gathered: Gathered = Gathered()


class Record(Struct, omit_defaults=True, kw_only=True):
    host: str
    id: str
    handoff: str
    started: str
    ended: str = ""
    context: Context = Context()
    basis: str = ""  # the id of the seal that the session works from
    earlier_bases: list[str] = []  # a side errand's wind-down leaves one on the first branch
    authority: Grant = Grant()  # frozen at stand-up, like the settings
    settings: Settings = Settings()
    findings: list[Finding] = []
    commands_shown: list[Finding] = []  # the unseen commands that a reply would accept
    notes: list[tuple[str, str, str]] = []  # id, glob and text of each entry with a path
    denials: list[tuple[str, str]] = []  # each rule of an entry's, with that entry as quoted
    branch: str = ""
    scope: str | None = None  # `Project.scope`; 0.1.0 did not say
    process: HostProcess | None = None
    briefed_on: dict[str, str] = {}  # each session whose trail it was told, to its last activity
    limit_met: bool = False  # it has been asked for a handoff because a usage limit is near
    wound_down: bool = False  # in the present turn
    sent: str = ""  # the digest of our last request, which some hosts send back as a prompt
    read_back: str = ""  # made from the host's transcript, for want of hooks: how far that went
    tally: TokenCount = TokenCount()  # so that it outlives the host's transcript
    progress: Progress

    @property
    def key(self) -> str:
        return session_key(self.host, self.id)

    @property
    def stopped(self) -> bool:
        return bool(stops(self.findings))

    @property
    def kind(self) -> Literal["run", "terminal", "agent"]:
        """The harness's, a bare `passdown standup`, or one whose work is followed as it happens."""
        if self.host == RUN:
            return "run"
        return "terminal" if self.host == TERMINAL else "agent"

    @property
    def held(self) -> Authority:
        """Its authority, less what the register's entries deny."""
        return self.authority.authority & Authority(deny=[rule for rule, _ in self.denials])

    @property
    def keeps_trail(self) -> bool:
        return self.kind == "agent" and self.settings.policy.trail

    @property
    def blocked(self) -> bool:
        """Stopped, and held to it."""
        return self.stopped and self.settings.policy.enforce

    @property
    def stop_line(self) -> str:
        found = [without_tokens(finding.in_brief) for finding in stops(self.findings)]
        return f"{cause_of(self.findings)}: {listing(found, 3)}" if found else ""

    def work_from(self, seal: str) -> None:
        self.earlier_bases = [*self.earlier_bases, self.basis][-_BASES_KEPT:]
        self.basis = seal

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
            "denials": self.denials,
            "trail": None if self.kind == "run" else self.keeps_trail,
        }


def session_file(store: Store, record: Record, name: str = "") -> str:
    """A file in the session's folder, or that folder."""
    return session_path(str(store.folder), record.key, name)


def journal_of(store: Store, record: Record, offset: int = 0) -> journal.Rows:
    return journal.read(session_file(store, record), offset)


def load_record(store: Store, key: str) -> Record | None:
    return store.read(f"{SESSIONS}/{key}/{RECORD}", Record)


def save_record(store: Store, record: Record) -> bool:
    """For a new record. Change a known one with `update_record`."""
    folder = f"{SESSIONS}/{record.key}"
    for outdated in (QUIET, QUIET_STATUS):
        store.remove(f"{folder}/{outdated}")
    if not store.write(f"{folder}/{RULES}", record.gate()):
        store.remove(f"{folder}/{RULES}")  # on a full disk, no rules are safer than old ones
    return store.write(f"{folder}/{RECORD}", record)


@contextlib.contextmanager
def update_record(store: Store, known: Record) -> Iterator[Record]:
    """Lock, read, let the caller change it, and write, so that no other update is lost.

    `known` stands in for a record that is gone or damaged.
    """
    with store.lock():
        record = load_record(store, known.key) or known
        yield record
        save_record(store, record)


def recent_records(store: Store, limit: int = _RECENT) -> Iterator[Record]:
    """Most recently active first."""
    for folder in store.newest(SESSIONS)[:limit]:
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
    old = record.progress
    end = journal_of(store, record, old.offset).end
    record.progress = Progress(
        start=start,
        turn=start,
        offset=end,
        sealed_offset=end,
        text=text,
        asked=old.asked,
        head=old.head,
        gathered=Gathered(context=record.tally.context),
    )
