"""The seal: what was true at wind-down, kept in an HTML comment at the end of the handoff."""

import hashlib
import re
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import Struct

from passdown.base.errors import require_known_format
from passdown.contract.authority import Authority
from passdown.tools.fingerprints import Fingerprint

FORMAT = 1
MARK = "passdown seal"
JSON_KEY = "passdownSeal"
MOST_DISPLACED = 3
_OPENING = rf"(?m)^<!-- {MARK} v(\d{{1,9}})\b"
# A seal runs over the lines that look like its own, so that a lost `-->` swallows no prose.
_REST = r'[^\n]*((?:\n+[ \t]*[{"][^\n]*)*)(?:\s*-->)?\n?'


class Grant(Struct, frozen=True, omit_defaults=True):
    """An `Authority` in the form that is stored."""

    allow: tuple[tuple[str, ...], ...] = ()
    deny: tuple[str, ...] = ()

    @classmethod
    def of(cls, authority: Authority) -> "Grant":
        return cls(authority.allow, authority.deny)

    @property
    def authority(self) -> Authority:
        return Authority(self.allow, self.deny)


class Exact(Struct, frozen=True, array_like=True):
    """A value that Markdown cannot hold. It stands while the field still reads as it did."""

    reads_as: str
    value: Any


class Written(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """The files as they were when the prose was written. The fields are those of that seal."""

    id: str = ""
    time: str
    revision: str
    base: str = ""
    whole: str = ""
    untracked: str = ""


class Displaced(Struct, frozen=True, omit_defaults=True):
    """A handoff that lost a merge or a race to this one."""

    next: str
    kept: str = ""  # the name of its copy in the store
    by: Literal["merge", "race"] = "race"


class Seal(Struct, frozen=True, omit_defaults=True, kw_only=True):
    id: str = ""  # a hash of the rest, so that damage shows
    time: str
    revision: str
    base: str = ""  # HEAD at the time: a hint for naming changed files
    whole: str = ""  # the revision if every untracked file were committed
    external: str = ""  # what the `revision` setting printed
    pinned: str = ""  # the content revision that a pinned commit stands for
    artifacts: dict[str, str] = {}
    local: list[str] = []  # artifacts that git does not carry to other clones
    declared: list[str] | None = None  # artifacts under that heading; 0.1.0 did not say
    untracked: str = ""  # `pathhash:contenthash` pairs
    tools: dict[str, Fingerprint] = {}
    supplied: list[str] = []  # the tools that an application gave, and "revision" if it gave that
    authority: Grant
    granted: Grant = Grant()  # the settings' authority
    waived: str = ""  # the digest of a Permissions section that a person overruled
    fields: str = ""  # the fields that the text states
    goal: str = ""  # when the text states none
    goal_from: str = ""
    goal_on: str = ""  # the day on which an inherited goal was last stated
    prose: str = ""
    agent: str = ""
    accepted: str = ""  # the reason, when a person's `accept` made this seal
    exact: dict[str, Exact] = {}
    stamps: dict[str, Any] = {}  # what wind-down filled in, in a JSON handoff
    written: Written | None = None  # where this seal is newer than the prose
    displaced: list[Displaced] = []

    @property
    def origin(self) -> Written:
        return self.written or msgspec.convert(self, Written, from_attributes=True)

    def to_json(self) -> dict[str, Any]:
        data: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        return data

    def finished(self) -> "Seal":
        return msgspec.structs.replace(self, id=_checksum(self.to_json()))


def short_hash(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:12]


def _checksum(data: dict[str, Any]) -> str:
    return short_hash({key: value for key, value in data.items() if key != "id"})


def seal_from_json(data: object, version: object, name: str) -> Seal | None:
    """None when the seal is damaged."""
    require_known_format(f"The seal of {name}", version, FORMAT)
    if not isinstance(data, dict) or data.get("id") != _checksum(data):
        return None
    try:
        seal = msgspec.convert(data, Seal)
    except msgspec.ValidationError:
        return None
    given_to_git = seal.base + seal.origin.base
    return seal if re.fullmatch("[0-9a-f]*", given_to_git) else None


def render_seal(seal: Seal) -> str:
    """One key a line, for readable diffs. Nothing inside can close the comment."""
    import json  # for ASCII output, which survives an editor that changes the encoding

    rows = [json.dumps({k: v}, separators=(",", ":"))[1:-1] for k, v in seal.to_json().items()]
    body = ",\n ".join(rows).replace(">", "\\u003e").replace("<", "\\u003c")
    return f"<!-- {MARK} v{FORMAT}: written by `passdown winddown`; do not edit\n{{{body}}}\n-->\n"


class Unsealed(NamedTuple):
    prose: str
    seal: Seal | None
    seals: int  # how many stood in the text, damaged ones too


def split_seal(text: str, name: str) -> Unsealed:
    """The text without its seals, and the last of them."""
    kept = []
    seal = None
    at = count = 0
    for opening in re.finditer(_OPENING, text):
        if opening.start() < at:
            continue
        block = re.compile(_REST).match(text, opening.end())
        assert block is not None
        try:
            data = msgspec.json.decode(block[1].strip().removesuffix("-->"))
        except (msgspec.DecodeError, RecursionError):
            data = None
        seal = seal_from_json(data, int(opening[1]), name)
        kept.append(text[at : opening.start()])
        at = block.end()
        count += 1
    if not count:
        return Unsealed(text, None, 0)
    prose = "".join([*kept, text[at:]])
    if not text[at:].strip():
        prose = prose.rstrip("\n") + "\n"
    return Unsealed(prose, seal, count)
