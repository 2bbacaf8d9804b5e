"""The register: one entry a line, so that a person can edit it and branches can merge it."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec import Struct

from passdown.base.errors import require_known_format
from passdown.base.sizes import MEGABYTE
from passdown.base.text import without_paste_marks
from passdown.contract.authority import is_rule
from passdown.contract.entries import Entry, Kind, Origin, parse_kind
from passdown.contract.rewording import is_rewording
from passdown.store.layout import DATA_DIR
from passdown.store.sparse import require_checked_out
from passdown.system.atomic import write_atomic
from passdown.system.files import read_text, refuse_stray_link, within_limit, within_lines
from passdown.system.text import Text

FORMAT = 1
REGISTER = f"{DATA_DIR}/register.md"
SIZE_LIMIT = 20 * MEGABYTE
MAX_LINES = 100_000
_HEADER = f"""# Register

<!-- passdown register v{FORMAT} -->
What stays in force between sessions. To add an entry, write a line such as `- risk: text`.
To end one, delete its line, or run `passdown retire ID --reason TEXT`.

"""
_LINE = re.compile(
    r"(?P<bullet>(?:[-*+•–]|\d+[.)])\s+)?"
    r"(?:\**(?P<label>[A-Za-z][A-Za-z _-]{2,24}?)\**:\**\s+)?(?P<rest>\S.*)"
)


class _Facts(Struct, omit_defaults=True):
    """What a line's trailing comment holds. A line without one is a person's."""

    id: str = ""  # for the reader; the text decides
    by: Origin = "person"
    on: str = ""
    path: str = ""
    task: str = ""
    retired: str = ""
    handoff: str = ""
    history: bool = False
    deny: tuple[str, ...] = ()


def _render(entry: Entry) -> str:
    facts = _Facts(
        entry.id,
        entry.origin,
        entry.added,
        entry.path,
        entry.task,
        entry.retired,
        entry.handoff,
        entry.history,
        entry.deny,
    )
    comment = msgspec.json.encode(facts).decode().replace(">", "\\u003e").replace("<", "\\u003c")
    label = f"retired {entry.kind}" if entry.retired else entry.kind
    return f"- {label}: {entry.text} <!-- {comment} -->"


def _kind_of(label: str) -> Kind | None:
    return parse_kind(label.lower().removeprefix("retired"))


def _split_facts(text: str) -> tuple[str, _Facts]:
    """The text without its trailing comment, and what that holds. A damaged one holds nothing."""
    before, found, rest = text.rpartition(" <!-- {")
    if not found or "-->" not in rest:
        return text, _Facts()
    comment, _, after = rest.partition("-->")
    try:
        facts = msgspec.json.decode("{" + comment, type=_Facts)
    except (msgspec.DecodeError, RecursionError):
        facts = _Facts()
    return before + after, facts


def _parse(line: str, default: Kind) -> Entry | None:
    match = _LINE.fullmatch(" ".join(without_paste_marks(line).split()))
    if match is None:
        return None
    label, text = match["label"] or "", match["rest"]
    kind = _kind_of(label)
    if kind is None and not match["bullet"]:
        return None
    if kind is None and label:
        text = f"{label}: {text}"
    text, facts = _split_facts(text)
    retired = ""
    if kind and label.lower().startswith("retired"):
        retired = facts.retired or "by hand"
    entry = Entry(
        kind or default,
        text,
        facts.by,
        facts.on,
        facts.path,
        facts.task,
        retired,
        facts.handoff,
        facts.history,
        tuple(filter(is_rule, facts.deny)),
    )
    # A person who rewrote the line has made it theirs.
    if facts.id in ("", entry.id):
        return entry
    return msgspec.structs.replace(entry, origin="person", history=False)


def _rows(body: str) -> list[str]:
    """An indented line continues the row above, unless it is plainly an entry of its own."""
    rows: list[list[str]] = []
    for line in body.split("\n"):
        if rows and re.match(r"[ \t]+\S", line) and _continues(rows[-1][0], line):
            rows[-1].append(line)
        else:
            rows.append([line])
    return ["\n".join(row) for row in rows]


def _continues(first: str, line: str) -> bool:
    above, match = _LINE.match(first.strip()), _LINE.match(line.strip())
    if not above or not match or not (above["bullet"] or above["label"]):
        return False
    deeper = len(line) - len(line.lstrip()) > len(first) - len(first.lstrip())
    return deeper and not _kind_of(match["label"] or "")


class Register:
    """Lines that are no entries, and entries that do not change, are written back as they were."""

    def __init__(self, root: Path, text: str | None = None, *, handoff: str = "") -> None:
        """Entries that belong to a handoff other than this one are left alone, like prose."""
        self._root = root
        self.path = root / REGISTER
        if text is None:
            refuse_stray_link(self.path, root)
        exists = text is None and self.path.exists()
        self._file = read_text(self.path, SIZE_LIMIT) if exists else Text(text or "")
        version = re.search(r"<!-- passdown register v(\d{1,9})", self._file.text)
        require_known_format(REGISTER, version and int(version[1]), FORMAT)
        self._rows: list[tuple[str, Entry | None]] = []
        self._changed = False
        kind: Kind = "constraint"
        body = (self._file.text if self._file.text.strip() else _HEADER).removesuffix("\n")
        for row in _rows(within_lines(body, REGISTER, MAX_LINES)):
            if row.lstrip().startswith("#"):
                kind = parse_kind(row.strip("# \t")) or "constraint"
            entry = _parse(row, kind)
            self._rows.append((row, entry if entry and entry.handoff in ("", handoff) else None))
        self._by_id: dict[str, Entry] = {}
        for _, entry in self._rows:
            # After a merge an entry may stand twice; the retired line wins.
            if entry and (entry.retired or entry.id not in self._by_id):
                self._by_id[entry.id] = entry

    def get(self, entry_id: str) -> Entry | None:
        return self._by_id.get(entry_id)

    @property
    def entries(self) -> list[Entry]:
        return list(self._by_id.values())

    @property
    def in_force(self) -> list[Entry]:
        return [entry for entry in self._by_id.values() if not entry.retired]

    def put(self, entry: Entry, replacing: Entry | None = None) -> None:
        """Add the entry, or rewrite the line that holds it or the one that it replaces."""
        row = (_render(entry), entry)
        old_id = (replacing or entry).id
        if self._by_id.pop(old_id, None):
            at = [n for n, (_, old) in enumerate(self._rows) if old and old.id == old_id]
            self._rows[at[0]] = row
            for duplicate in reversed(at[1:]):
                del self._rows[duplicate]
        else:
            self._rows.append(row)
        self._by_id[entry.id] = entry
        self._changed = True

    def retire(self, entry: Entry, reason: str, scope: str) -> Entry:
        """End the entry. One that had no line yet is ended for `scope`, a `Project.scope`."""
        handoff = entry.handoff if entry.id in self._by_id else scope
        retired = msgspec.structs.replace(entry, retired=reason, handoff=handoff)
        self.put(retired)
        return retired

    def take_rewordings(self, entries: Iterable[Entry]) -> list[tuple[str, str]]:
        """Let new wording replace an agent's earlier entry. Returns each old and new text."""
        replaced = []
        plain = [e for e in self.in_force if not e.is_persons and not e.path]
        for new in entries:
            if new.id in self._by_id:
                continue
            old = next(
                (e for e in plain if e.kind == new.kind and is_rewording(e.text, new.text)), None
            )
            if old:
                self.put(msgspec.structs.replace(old, text=new.text), replacing=old)
                plain.remove(old)
                replaced.append((old.text, new.text))
        return replaced

    @property
    def text(self) -> str:
        return "".join(row + "\n" for row, _ in self._rows)

    def save(self) -> None:
        if not self._changed:
            return
        require_checked_out(self._root)
        data = self._file.encode(within_lines(self.text, REGISTER, MAX_LINES))
        within_limit(data, REGISTER, SIZE_LIMIT)
        attributes = self.path.with_name(".gitattributes")
        if not (attributes.exists() or attributes.is_symlink()):
            write_atomic(attributes, b"register.md merge=union\n")
        write_atomic(self.path, data)
        self._changed = False
