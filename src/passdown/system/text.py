"""Turn bytes into text, and changed text back into bytes with all else as it was saved."""

from __future__ import annotations

import codecs
import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from typing import NamedTuple

from passdown.base.errors import PassdownError

Confirm = Callable[[str], bool]
_BOM = "\ufeff"
_DOS_END = "\x1a"
_LINE_END = r"\r\n|\r|\n"
_TITLES = {
    "cp1252": "Windows-1252",
    "cp1251": "Windows-1251",
    "cp932": "Shift-JIS",
    "gb18030": "GBK",
    "big5": "Big5",
    "cp949": "EUC-KR",
}


class EncodingError(PassdownError):
    """The file is somebody's text, but reading or writing it could garble it."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause, "Save it as UTF-8, then try again.")


class Text(NamedTuple):
    """A file's text with LF line ends, and what is needed to write it back as it was saved."""

    text: str
    encoding: str = "utf_8"
    data: bytes = b""
    name: str = "The file"
    confirm: Confirm | None = None
    guessed: bool = False  # the encoding may be another

    def encode(self, text: str) -> bytes:
        """The file's bytes with this text for its own, or a refusal."""
        text = text.encode(errors="replace").decode()  # a lone surrogate fits no encoding
        saved = self.data.decode(self.encoding)
        title = _title(self.encoding)
        if saved.encode(self.encoding, "replace") != self.data:
            raise EncodingError(f"{self.name} holds {title} characters that saving would change.")
        if self.guessed and not "".join(set(text) - set(self.text)).isascii():
            raise EncodingError(f"{self.name} may not be {title}, so only ASCII can be added.")
        start = _BOM if saved.startswith(_BOM) else ""
        end = saved[len(saved.rstrip(_DOS_END)) :]
        body = _with_line_ends(text, saved.removeprefix(start).removesuffix(end))
        try:
            data = (start + body + end).encode(self.encoding)
        except UnicodeEncodeError as error:
            character = error.object[error.start]
            raise EncodingError(
                f"{self.name} is saved as {title}, which cannot hold `{character}`."
            ) from None
        if not self.guessed and not self._reads_back(data, _plain(start + body)):
            raise EncodingError(f"{self.name} would be misread if it were saved again as {title}.")
        return data

    def _reads_back(self, data: bytes, text: str) -> bool:
        """This also puts the new bytes in the cache, which spares the next hook the library."""
        try:
            return decode(data, self.name, confirm=self.confirm).text == text
        except EncodingError:
            return False


def decode(data: bytes, name: str, *, confirm: Confirm | None = None, guess: bool = False) -> Text:
    """Bytes that fit several encodings are refused, unless the caller can do with a `guess`.

    `confirm` says whether a reading is known to be the right one, as a handoff's seal can.
    """
    from passdown.system.charsets import charsets_of

    charsets = charsets_of(data)
    readings = []
    for found in charsets.encodings:
        encoding = _with_byte_order(found, data)
        readings.append(Text(_plain(data.decode(encoding)), encoding, data, name, confirm))
    if not readings and b"\0" in data:
        raise PassdownError(
            f"{name} is a binary file, not text.", "Save it as UTF-8 text, or restore it from git."
        )
    if not readings:
        raise EncodingError(f"{name} is not UTF-8, nor in another encoding that passdown reads.")
    if charsets.clear and len(readings) == 1:
        return readings[0]
    for reading in readings:
        if confirm and confirm(reading.text):
            return reading
    if charsets.clear or guess:
        return readings[0]._replace(guessed=not charsets.clear)
    titles = " or ".join(_TITLES[each] for each in charsets.encodings if each in _TITLES)
    raise EncodingError(f"{name} is not UTF-8, and its encoding is unclear ({titles or 'UTF-16'}).")


def _title(encoding: str) -> str:
    return _TITLES.get(encoding) or encoding.upper().replace("_", "-")


def _with_byte_order(encoding: str, data: bytes) -> str:
    """Python's plain UTF-16 and UTF-32 would write in this machine's order."""
    if encoding not in ("utf_16", "utf_32"):
        return encoding
    return f"{encoding}_le" if data.startswith(codecs.BOM_UTF16_LE) else f"{encoding}_be"


def _plain(saved: str) -> str:
    return saved.removeprefix(_BOM).rstrip(_DOS_END).replace("\r\n", "\n").replace("\r", "\n")


def _with_line_ends(text: str, saved: str) -> str:
    """Each line ends as it did in the saved text, and a new one as most of those do."""
    if "\r" not in saved:
        return text
    old_ends = re.findall(_LINE_END, saved)
    old = re.split(_LINE_END, saved)[:-1]
    *new, unended = text.split("\n")
    head = _shared(old, new)
    tail = _shared(old[head:][::-1], new[head:][::-1])
    old_changed = slice(head, len(old) - tail)
    ends = _ends_of_changed(
        new[head : len(new) - tail],
        old[old_changed],
        old_ends[old_changed],
        usual=Counter(old_ends).most_common(1)[0][0],
    )
    ends = [*old_ends[:head], *ends, *old_ends[old_changed.stop :]]
    for at in range(1, len(new)):
        if ends[at - 1] + new[at] + ends[at] == "\r\n":  # two line ends that would read as one
            ends[at] = "\r"
    return "".join(line + end for line, end in zip(new, ends, strict=True)) + unended


def _shared(old: list[str], new: list[str]) -> int:
    """How many lines the two start with."""
    for count, (before, after) in enumerate(zip(old, new, strict=False)):
        if before != after:
            return count
    return min(len(old), len(new))


def _ends_of_changed(new: list[str], old: list[str], old_ends: list[str], usual: str) -> list[str]:
    """A line that is still there keeps its end, and an edited one takes that of a line now gone."""
    places: defaultdict[str, deque[int]] = defaultdict(deque)
    for at, line in enumerate(old):
        places[line].append(at)
    kept = [places[line].popleft() if places[line] else None for line in new]
    gone = deque(sorted(at for left in places.values() for at in left))
    ends = []
    for place in kept:
        if place is not None:
            ends.append(old_ends[place])
        elif gone:
            ends.append(old_ends[gone.popleft()])
        else:
            ends.append(usual)
    return ends
