"""The trail: what was asked and answered since the handoff's prose was last written.

Each session keeps its part in its own folder. Prompts and closing messages replace one file under
the lock. Tool hooks run side by side, so they append to a second, which is folded in at each save.
"""

from collections.abc import Iterable

from msgspec import Struct

from passdown.base.text import now, shortened
from passdown.records.record import Record, load_record, session_file
from passdown.records.words import OLDER_MESSAGE_BYTES, SESSION_BYTES, kept_request
from passdown.store import journal
from passdown.store.layout import BRIEFING, SESSIONS, TRAIL, TRAIL_AWAY, TRAIL_CALLS
from passdown.store.store import Store
from passdown.system.atomic import sweep_temporaries
from passdown.system.files import encode_json

SESSIONS_KEPT = 30
_COMMANDS_KEPT = 5


class Turn(Struct, omit_defaults=True):
    time: str
    branch: str
    request: str = ""  # blank where the host began the turn
    answer: str = ""
    finished: bool = False
    failed: dict[str, str] = {}  # each command, to how it failed
    background: list[str] = []
    handoff_asked: bool = False
    lists_running: bool = False  # at its end, the host named every command that still ran
    branched_from: str = ""  # the branch that it began on, if it made `branch` out of that
    forgotten: int = 0  # in a turn with no words: how many of older sessions' requests had to go


class Trail(Struct, omit_defaults=True):
    turns: list[Turn] = []
    dropped: int = 0  # turns that had to go, to keep the bound
    saved: str = ""

    @property
    def under_way(self) -> Turn | None:
        return self.turns[-1] if self.turns and not self.turns[-1].finished else None

    @property
    def is_only_a_count(self) -> bool:
        return all(turn.forgotten for turn in self.turns)

    def begin(self, request: str, branch: str) -> Turn:
        turn = Turn(now(), branch, kept_request(request))
        for earlier in self.turns:
            if (earlier.request, earlier.branch) == (turn.request, branch):
                earlier.request = ""
        self.turns.append(turn)
        return turn


def _name(key: str, file: str) -> str:
    return f"{SESSIONS}/{key}/{file}"


def load_trail(store: Store, record: Record) -> Trail:
    trail = store.read(_name(record.key, TRAIL), Trail) or Trail()
    calls = journal.read(session_file(store, record), name=TRAIL_CALLS)
    if calls and not trail.turns:
        trail.begin("", record.branch).finished = True  # what is left of a turn that wound down
    for call in calls:
        if call.kind == journal.BACKGROUND:
            trail.turns[-1].background.append(call.target)
            continue
        for turn in trail.turns:
            turn.failed.pop(call.target, None)
        if call.kind == journal.FAILED:
            trail.turns[-1].failed[call.target] = call.detail
    return trail


def save_trail(store: Store, record: Record, trail: Trail, as_of: str = "") -> None:
    """Hold the lock around this and the load before it."""
    trail.saved = as_of or now()
    _write(store, record, trail)


def _write(store: Store, record: Record, trail: Trail) -> None:
    _bound(trail)
    name = _name(record.key, TRAIL)
    if not trail.turns:
        store.remove(name)
        sweep_temporaries(store.path(SESSIONS, record.key))  # a killed hook's copy has the words
    elif store.path(name).exists():
        store.write(name, trail)
    else:
        store.write(name, trail)
        _forget_oldest(store)
    store.remove(_name(record.key, TRAIL_CALLS))


def _is_worth_keeping(turn: Turn) -> bool:
    said = turn.request or turn.answer or turn.failed or turn.background
    return bool(said or turn.handoff_asked or turn.branched_from or turn.forgotten)


def _bound(trail: Trail) -> None:
    for turn in trail.turns:
        turn.failed = dict(list(turn.failed.items())[-_COMMANDS_KEPT:])
        turn.background = list(dict.fromkeys(turn.background))[-_COMMANDS_KEPT:]
    for turn in trail.turns[:-2]:
        turn.answer = shortened(turn.answer, OLDER_MESSAGE_BYTES)
    trail.turns = [t for t in trail.turns if _is_worth_keeping(t) or t is trail.under_way]
    excess = len(encode_json(trail)) - SESSION_BYTES
    # The person's words outlast the agent's, and the day's first requests often set its rules.
    for turn in trail.turns[:-2]:
        if excess <= 0:
            return
        excess -= len(turn.answer.encode(errors="replace"))
        turn.answer = ""
    while len(encode_json(trail)) > SESSION_BYTES and len(trail.turns) > 1:
        del trail.turns[(len(trail.turns) - 1) // 2]
        trail.dropped += 1


def _forget_oldest(store: Store) -> None:
    """Their words go. A count of their requests stays, so that a briefing can own up to it."""
    keys = store.sessions_with(TRAIL)
    if len(keys) <= SESSIONS_KEPT:
        return
    keys.sort(key=lambda key: journal.modified(str(store.path(_name(key, TRAIL)))))
    trails = {key: store.read(_name(key, TRAIL), Trail) or Trail() for key in keys}
    counts = [key for key in keys if trails[key].is_only_a_count]
    worded = [key for key in keys if key not in counts]
    for key in worded[:-SESSIONS_KEPT]:
        readers = _readers(store, key)
        earlier = [other for other in counts if _readers(store, other) == readers]
        count = _counted([trails[each] for each in (*earlier, key)])
        for gone in (*earlier, key):
            _delete(store, gone)
        counts = [other for other in counts if other not in earlier]
        if count.turns:
            store.write(_name(key, TRAIL), count)
            trails[key] = count
            counts.append(key)
    for key in counts[:-SESSIONS_KEPT]:
        _delete(store, key)


def _readers(store: Store, key: str) -> tuple[str, str] | None:
    """Sessions are told each other's trails only where this is the same."""
    record = load_record(store, key)
    return (record.scope or "", record.context.owner) if record else None


def _counted(trails: list[Trail]) -> Trail:
    """One turn for each branch, in place of all of theirs. The last trail is the newest."""
    counts: dict[str, Turn] = {}
    for trail in trails:
        for turn in trail.turns:
            count = counts.setdefault(turn.branch, Turn(turn.time, turn.branch, finished=True))
            count.forgotten += turn.forgotten + bool(turn.request)
        if trail.turns:
            counts[trail.turns[-1].branch].forgotten += trail.dropped
    return Trail([turn for turn in counts.values() if turn.forgotten], saved=trails[-1].saved)


def _delete(store: Store, key: str) -> None:
    for file in (TRAIL, TRAIL_CALLS, TRAIL_AWAY):
        store.remove(_name(key, file))
    sweep_temporaries(store.path(SESSIONS, key))


def _forget_briefings(store: Store) -> None:
    for key in store.sessions_with(BRIEFING):
        store.remove(_name(key, BRIEFING))


def records_with_trail(store: Store) -> list[Record]:
    keys = {*store.sessions_with(TRAIL), *store.sessions_with(TRAIL_CALLS)}
    return [record for key in sorted(keys) if (record := load_record(store, key))]


def end_turns(store: Store, record: Record, trail: Trail, ended: Iterable[Turn]) -> None:
    """A handoff covers these turns now."""
    gone = set(map(id, ended))
    trail.turns = [turn for turn in trail.turns if id(turn) not in gone]
    trail.dropped = 0
    _write(store, record, trail)
    _forget_briefings(store)


def delete_trails(store: Store, *, dry_run: bool = False) -> int:
    """Every branch's. Returns how many sessions had one."""
    keys = {key for file in (TRAIL, TRAIL_CALLS, TRAIL_AWAY) for key in store.sessions_with(file)}
    if not dry_run:
        with store.lock():
            for folder in store.newest(SESSIONS):
                _delete(store, folder.name)
            _forget_briefings(store)
    return len(keys)
