"""Ask charset_normalizer what encoding some bytes are in, and remember its answers."""

from __future__ import annotations

import contextlib
import hashlib
import math
import os
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args

import msgspec
from msgspec import Struct

from passdown.system.atomic import write_atomic

if TYPE_CHECKING:
    from charset_normalizer import CharsetMatch

Western = Literal["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
Encoding = Literal[Western, "cp932", "gb18030", "big5", "cp949", "cp1251"]
_ASCII = bytes(range(128))
_ENOUGH_BYTES = 8  # fewer that are not ASCII, as in `20°C`, would pass for any script
_CLEAR_LEAD = 7  # the library's chaos times the length: about three more odd characters
_REMEMBERED = 200
_cache_file: Path | None = None


class Charsets(Struct, frozen=True, array_like=True):
    """The encodings in which some bytes are text, likeliest first."""

    encodings: list[Encoding]
    clear: bool  # the first is well ahead of the rest


def cache_charsets_in(file: Path) -> None:
    """Importing the library costs three Python starts. Answers go by content, so any file does."""
    global _cache_file
    _cache_file = file


def charsets_of(data: bytes) -> Charsets:
    file = _cache_file
    if file is None:
        return _ask_library(data)
    key = hashlib.sha256(_installation() + data).hexdigest()[:32]
    try:
        known = msgspec.json.decode(file.read_bytes(), type=dict[str, Charsets])
    except (OSError, ValueError, RecursionError):
        known = {}
    if key not in known:
        known[key] = _ask_library(data)
        newest = dict(list(known.items())[-_REMEMBERED:])
        with contextlib.suppress(OSError):
            file.parent.mkdir(exist_ok=True)  # fails where there is no store: reading makes none
            write_atomic(file, msgspec.json.encode(newest), durable=False)
    return known[key]


@cache
def _installation() -> bytes:
    """Another version of the library, or of this file, may answer differently."""
    library = find_spec("charset_normalizer")
    files = [__file__, library.origin if library else None]
    return repr([os.stat(file).st_mtime_ns for file in files if file]).encode()


def _ask_library(data: bytes) -> Charsets:
    from charset_normalizer import from_bytes

    enough = len(data.translate(None, _ASCII)) >= _ENOUGH_BYTES
    matches = from_bytes(
        data,
        cp_isolation=list(get_args(Encoding if enough else Western)),
        chunk_size=16384,  # its small samples would miss one foreign line in an English handoff
        threshold=math.inf,  # or it drops UTF-8 that holds terminal escapes
        preemptive_behaviour=False,  # a handoff that mentions `charset=cp1252` declares nothing
    )
    texts = [match for match in matches if "\0" not in str(match)]
    for match in texts:
        if match.encoding == "utf_8" or match.bom:
            return msgspec.convert([[match.encoding], True], Charsets)
    # UTF-16 has a NUL in each space and line end. UTF-8 with a stray one has far fewer.
    is_utf_8 = any("utf_8" in match.could_be_from_charset for match in matches)
    few_nuls = 2 * data.count(b"\0") < data.count(b" ") + data.count(b"\n")
    if b"\0" not in data or (is_utf_8 and few_nuls):
        texts = [match for match in texts if not match.encoding.startswith("utf_16")]
    texts.sort(key=lambda match: (match.chaos, -match.coherence, _name(match) != "cp1252"))
    clear = bool(texts) and not any(_rivals(texts[0], other, len(data)) for other in texts[1:])
    if b"\0" in data and not clear:
        texts = []
    return msgspec.convert([[_name(match) for match in texts], clear], Charsets)


def _name(match: CharsetMatch) -> str:
    """Of encodings that give the same text, the commonest: it decides what can be added."""
    return min(match.could_be_from_charset, key=get_args(Encoding).index)


def _rivals(best: CharsetMatch, other: CharsetMatch, length: int) -> bool:
    """The library always names a winner, though a few words fit several encodings equally."""
    if _name(best) == "cp1252":  # the English around the words makes it coherent, whatever they are
        return bool(other.multi_byte_usage) and other.chaos <= best.chaos
    return (other.chaos - best.chaos) * length < _CLEAR_LEAD and other.coherence >= best.coherence
