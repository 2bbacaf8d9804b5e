"""Content ids, remembered by each file's size, times, inode and mode so as not to read it again."""

from __future__ import annotations

import contextlib
import hashlib
import os
from collections.abc import Callable, Mapping
from itertools import chain
from pathlib import Path

from passdown.system.atomic import write_atomic
from passdown.system.stamps import disk_time, had_settled, stamp

UNREADABLE = "unreadable"  # an id that is never remembered, since the cause may pass
_LAYOUT = 1  # a cache of another layout fails its checksum, and is made again
_USER = os.getuid() if hasattr(os, "getuid") else 0  # another may not be able to read the same

Reader = Callable[[list[str]], Mapping[str, str]]


class StatCache:
    """A folder with a list of ids for each subject. Damage reads as absence."""

    def __init__(self, folder: Path, *, learns: bool = False) -> None:
        self.folder = folder
        self.learns = learns  # only for a session, since a mere look writes nothing

    def ids(
        self,
        subject: str,
        root: Path,
        stamps: Mapping[str, int],
        read: Reader,
        rules: str = "",
        own_rules: Mapping[str, str] | None = None,
    ) -> dict[str, str]:
        """The ids of the stamped paths. `read` finds those not known, and may leave some out.

        `rules` stands for all that the ids depend on besides the files themselves,
        and `own_rules` for what holds for single paths.
        """
        name = hashlib.sha256(os.fsencode(f"{root}\0{subject}")).hexdigest()[:32]
        file = self.folder / name
        keys = _with_rules(stamps, own_rules) if own_rules else stamps
        paths, old_keys, old_ids = _load(file, rules)
        if paths == list(keys) and old_keys == list(keys.values()):
            return dict(zip(stamps, old_ids, strict=True))
        rows = zip(paths, old_keys, old_ids, strict=True)
        known = {path: id_ for path, was, id_ in rows if keys.get(path) == was}
        del paths, old_keys, old_ids, rows
        unknown = [path for path in stamps if path not in known]
        if not unknown:
            return known
        now = self._clock()  # before reading: a write that the reading misses is later than this
        fresh = read(unknown)
        if now is None:
            return {**known, **fresh}
        settled = {
            path: fresh[path]
            for path in unknown
            if fresh.get(path, UNREADABLE) != UNREADABLE
            and _is_settled(f"{root}/{path}", stamps[path], now)
        }
        if settled:
            _save(file, rules, keys, known | settled)
        return {**known, **fresh}

    def _clock(self) -> int | None:
        if not self.learns:
            return None
        with contextlib.suppress(OSError):
            self.folder.mkdir(exist_ok=True)  # but not the store, which makes itself
        return disk_time(self.folder)


def _with_rules(stamps: Mapping[str, int], rules: Mapping[str, str]) -> dict[str, int]:
    numbers = {
        rule: int.from_bytes(hashlib.sha256(os.fsencode(rule)).digest()[:7])
        for rule in set(rules.values())
    }
    return {path: was ^ numbers.get(rules.get(path, ""), 0) for path, was in stamps.items()}


def _is_settled(file: str, stamped: int, now: int) -> bool:
    """Whether the file stood still while it was read, and any later write will show."""
    try:
        status = os.lstat(file)
    except OSError:
        return False
    return stamp(status) == stamped and had_settled(status, now)


def _checksum(rules: str, body: bytes) -> bytes:
    checksum = hashlib.sha256(os.fsencode(f"{_LAYOUT} {_USER} {rules}\0"))
    checksum.update(body)
    return checksum.digest()


def _load(file: Path, rules: str) -> tuple[list[str], list[int], list[str]]:
    try:
        with file.open("rb", buffering=0) as opened:
            checksum, body = opened.read(hashlib.sha256().digest_size), opened.read()
    except OSError:
        return [], [], []
    if checksum != _checksum(rules, body):
        return [], [], []
    cells = os.fsdecode(body).split("\0")
    return cells[0::3], list(map(int, cells[1::3])), cells[2::3]


def _save(file: Path, rules: str, stamps: Mapping[str, int], ids: Mapping[str, str]) -> None:
    rows = ((path, str(stamps[path]), ids[path]) for path in stamps if path in ids)
    body = os.fsencode("\0".join(chain.from_iterable(rows)))
    with contextlib.suppress(OSError):
        write_atomic(file, _checksum(rules, body) + body, durable=False)
