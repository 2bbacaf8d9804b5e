"""Tell what encoding some bytes are in, and remember what charset_normalizer said."""

from __future__ import annotations

import codecs
import contextlib
import hashlib
import os
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, get_args

import msgspec
from msgspec import Struct

from passdown.system.atomic import write_atomic

Detected = Literal["cp932", "gb18030", "big5", "cp949", "cp1251"]
Encoding = Literal["utf_8", "utf_16_le", "utf_16_be", "utf_32_le", "utf_32_be", "cp1252"] | Detected
_BOMS: dict[bytes, Encoding] = {
    codecs.BOM_UTF32_LE: "utf_32_le",  # before UTF-16's, which starts it
    codecs.BOM_UTF32_BE: "utf_32_be",
    codecs.BOM_UTF16_LE: "utf_16_le",
    codecs.BOM_UTF16_BE: "utf_16_be",
    codecs.BOM_UTF8: "utf_8",
}
_ASCII = bytes(range(128))
_WORD = rb"(?:[\x80-\xff][0-~]?)+"  # the second byte of a character may look like ASCII
_KATAKANA = 0x83  # starts each one in Shift-JIS
_ENOUGH_BYTES = 12  # fewer fit several encodings, though the library still names one
_FEW_STRAYS = 3  # with more, it may be Shift-JIS or GBK, much of which passes for UTF-8
_REMEMBERED = 200
_cache_file: Path | None = None


class Charset(Struct, frozen=True, array_like=True):
    encoding: Encoding
    clear: bool = True


def charset_of(data: bytes) -> Charset:
    """The library misreads `20°C` and stray bytes, so it is asked only about other scripts."""
    encoding = released_encoding(data)
    if encoding.startswith(("utf_16", "utf_32")):
        return Charset(encoding)
    if encoding == "utf_8" and _strays(data) <= _FEW_STRAYS:
        return Charset(encoding)
    words = re.findall(_WORD, data)
    non_latin = sum(len(word) for word in words if _is_non_latin(word))
    if 2 * non_latin <= sum(map(len, words)):
        return Charset(encoding)
    return _remembered(b" ".join(words))  # the English around them would drown them out


def released_encoding(data: bytes) -> Encoding:
    """How 0.1.0 read these bytes. What it read rightly must still open."""
    for bom, encoding in _BOMS.items():
        if data.startswith(bom):
            return encoding
    head = data[:2000]
    many = max(len(head) * 0.3, 2)
    if head[1::2].count(0) > many and 0 not in head[::2]:
        return "utf_16_le"
    if head[::2].count(0) > many and 0 not in head[1::2]:
        return "utf_16_be"
    valid = data.decode(errors="ignore")
    non_ascii = len(valid) - len(valid.encode("ascii", "ignore"))
    return "utf_8" if _strays(data) <= non_ascii else "cp1252"


def _strays(data: bytes) -> int:
    """How many places are not UTF-8."""
    return len(data.decode(errors="replace")) - len(data.decode(errors="ignore"))


def _is_non_latin(word: bytes) -> bool:
    """Western text seldom has four different accents or signs so close together."""
    if not _strays(word):
        return False
    parts = word.split(b"\xa0")  # French sets its signs apart with no-break spaces
    different = max(len(set(part.translate(None, _ASCII))) for part in parts)
    return different >= 4 or word.count(_KATAKANA) > 1


def _ask_library(words: bytes) -> Charset:
    from charset_normalizer import from_bytes

    sample = (words + b" ") * (1 + 256 // len(words))  # it finds no language in a short text
    best = from_bytes(sample, cp_isolation=list(get_args(Detected))).best()
    if best is None:
        return Charset("cp1252", clear=False)
    enough = len(words.replace(b" ", b"")) >= _ENOUGH_BYTES
    # Almost any bytes pass for the half-width kana of Shift-JIS.
    half_width = len(re.findall("[\uff61-\uff9f]", str(best))) > len(str(best)) / 4
    return msgspec.convert([best.encoding, enough and not half_width], Charset)


def cache_charsets_in(file: Path) -> None:
    """Importing the library costs three Python starts. Answers go by content, so any file does."""
    global _cache_file
    _cache_file = file


def _remembered(words: bytes) -> Charset:
    file = _cache_file
    if file is None:
        return _ask_library(words)
    key = hashlib.sha256(_installation() + words).hexdigest()[:32]
    try:
        known = msgspec.json.decode(file.read_bytes(), type=dict[str, Charset])
    except (OSError, ValueError, RecursionError):
        known = {}
    if key not in known:
        known[key] = _ask_library(words)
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
