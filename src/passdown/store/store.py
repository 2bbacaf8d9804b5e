"""The store: what passdown remembers on this machine. The project never depends on it."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from passdown.base.errors import require_known_format
from passdown.base.sizes import MEGABYTE
from passdown.base.text import now
from passdown.store.layout import (
    DATA_DIR,
    KEPT,
    LOCK,
    LOG,
    MANIFESTS,
    OLD_LOG,
    SESSIONS,
    TRAIL,
    safe_name,
    store_path,
)
from passdown.system.atomic import write_atomic
from passdown.system.files import encode_json
from passdown.system.locks import locked
from passdown.system.revision import Files, Snapshot, as_rows, digest_of_rows

FORMAT = 1
LOCK_TIMEOUT = 120
LOG_LIMIT = 2 * MEGABYTE
T = TypeVar("T")


class _Envelope(Struct):
    format: int
    data: msgspec.Raw


class LogEvent(Struct, omit_defaults=True):
    """One line of the project's log."""

    time: str
    event: str
    summary: str
    session: str = ""
    detail: dict[str, Any] = {}


class Store:
    """Damage reads as absence, and a write that fails is reported, not raised.

    Some sandboxes make the git directory read-only, and an agent must still wind down there.
    """

    def __init__(self, root: Path, folder: Path | None = None) -> None:
        self.folder = folder or Path(store_path(str(root)))
        self._root = root
        self.lost_a_write = False

    def path(self, *names: str) -> Path:
        """Where one of the things that `store.layout` names lies."""
        return self.folder.joinpath(*names)

    def sessions_with(self, name: str) -> list[str]:
        """The keys of the sessions whose folders hold such a file."""
        return [path.parent.name for path in self.path(SESSIONS).glob(f"*/{name}")]

    def remove(self, name: str) -> None:
        path = self.path(name)
        with contextlib.suppress(OSError):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()

    def prune(self) -> None:
        for folder, kept in KEPT.items():
            for path in self.newest(folder)[kept:]:
                if not (path / TRAIL).exists():
                    self.remove(f"{folder}/{path.name}")

    def read(self, name: str, kind: type[T]) -> T | None:
        try:
            envelope = msgspec.json.decode((self.folder / name).read_bytes(), type=_Envelope)
            require_known_format(str(self.folder / name), envelope.format, FORMAT)
            return msgspec.json.decode(envelope.data, type=kind)
        except (OSError, ValueError, RecursionError, msgspec.DecodeError):
            return None

    def write(self, name: str, value: object, *, durable: bool = False) -> bool:
        data = encode_json({"format": FORMAT, "data": value})
        return self.write_bytes(name, data, durable=durable)

    def write_bytes(self, name: str, data: bytes, *, durable: bool = False) -> bool:
        try:
            self._create()
            write_atomic(self.folder / name, data, durable=durable)
        except OSError:
            self.lost_a_write = True
            return False
        return True

    @property
    def spare(self) -> "Store":
        return Store(self._root, self._root / DATA_DIR / "store")

    def keep(self, name: str, value: object) -> bool:
        """Write what must not be lost: if the store is read-only, to an ignored project folder."""
        spare = self.spare
        if not self.write(name, value, durable=True):
            return spare.write(name, value, durable=True)
        if spare.folder != self.folder:
            spare.remove(name)
        return True

    def recall(self, name: str, kind: type[T]) -> T | None:
        """Read what `keep` wrote. A spare copy exists only while it is the newer one."""
        return self.spare.read(name, kind) or self.read(name, kind)

    def _create(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        ignore = self.folder / ".gitignore"
        if self.folder.parent.name == DATA_DIR and not ignore.exists():
            ignore.write_text("*\n")  # for the day the folder goes under git

    def save_files(self, files: Files, key: str = "") -> str:
        """Keep a list of content ids under its own digest, to name changed files later."""
        rows = b"" if key else as_rows(files)
        key = key or digest_of_rows(rows)
        name = f"{MANIFESTS}/{safe_name(key)}"
        try:
            os.utime(self.folder / name)  # in use again, so pruned last
        except OSError:
            self.write_bytes(name, rows or as_rows(files))
        return key

    def save_snapshot(self, snapshot: Snapshot) -> str:
        """All its files, the untracked too."""
        snapshot.whole_revision = self.save_files(snapshot.files, snapshot.whole_revision)
        return snapshot.whole_revision

    def has_files(self, key: str) -> bool:
        return (self.folder / MANIFESTS / safe_name(key)).is_file()

    def load_files(self, key: str) -> Files | None:
        try:
            data = (self.folder / MANIFESTS / safe_name(key)).read_bytes()
        except OSError:  # a folder that has since gone under git left its lists in the spare
            return None if self.spare.folder == self.folder else self.spare.load_files(key)
        cells = iter(os.fsdecode(data).split("\0"))
        return dict(zip(cells, cells, strict=False)) if digest_of_rows(data) == key else None

    def log(self, event: str, summary: str, session: str = "", **detail: object) -> None:
        line = encode_json(LogEvent(now(), event, summary, session, detail))
        path = self.path(LOG)
        with contextlib.suppress(OSError):
            self._create()
            with path.open("ab") as file:
                file.write(b"\n" + line)  # the newline first, so that a torn line spoils no other
                full = file.tell() > LOG_LIMIT
            if full:
                path.replace(self.path(OLD_LOG))

    def events(self) -> list[LogEvent]:
        events = []
        for file in (self.path(OLD_LOG), self.path(LOG)):
            for line in file.read_bytes().splitlines() if file.is_file() else []:
                with contextlib.suppress(msgspec.DecodeError, ValueError):
                    events.append(msgspec.json.decode(line, type=LogEvent))
        return events

    def newest(self, folder: str) -> list[Path]:
        """What a folder of the store holds, most recently changed first."""
        stamped = []
        with contextlib.suppress(OSError), os.scandir(self.folder / folder) as entries:
            for entry in entries:
                with contextlib.suppress(OSError):  # another process may be pruning
                    stamped.append((entry.stat().st_mtime_ns, entry.path))
        return [Path(path) for _, path in sorted(stamped, reverse=True)]

    @contextlib.contextmanager
    def lock(self, name: str = LOCK) -> Iterator[None]:
        """Hold the project's one lock for writing. The system frees it if the holder dies."""
        path = self.path(name)
        try:
            self._create()
            path.open("ab").close()
        except OSError:
            path = Path(tempfile.gettempdir(), f"passdown-{safe_name(str(self._root))}.lock")
        with locked(path, LOCK_TIMEOUT):
            yield
