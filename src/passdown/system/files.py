"""Read files as people save them, and write them so that a crash tears nothing."""

from __future__ import annotations

import codecs
import contextlib
import os
import re
import stat
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from passdown.base.errors import PassdownError

MEGABYTE = 1024 * 1024
MAX_NESTING = 64
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_DEEP_KEY = rf"(?m)(?:^|[\[{{,])(?:{_KEY_PART}\.){{{MAX_NESTING + 1}}}"
_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)


class Text(NamedTuple):
    """A file's text with LF line ends, and how to write it back as it was saved."""

    text: str
    encoding: str = "utf-8"
    newline: str = "\n"

    def encode(self, text: str) -> bytes:
        text = text.replace("\n", self.newline)
        if self.encoding != "cp1252":
            return text.encode(self.encoding, "replace")
        try:
            return text.encode("cp1252")
        except UnicodeEncodeError:
            return text.encode("utf-8", "replace")


def _encoding_of(data: bytes) -> str:
    for bom, encoding in _BOMS:
        if data.startswith(bom):
            return encoding
    head = data[:2000]
    for encoding, high, low in (("utf-16-le", 1, 0), ("utf-16-be", 0, 1)):
        if head[high::2].count(0) > max(len(head) * 0.3, 2) and 0 not in head[low::2]:
            return encoding
    text = data.decode("utf-8", "replace")
    damaged = text.count("\ufffd") - data.count("\ufffd".encode())
    # Mostly valid UTF-8 with a stray byte is still UTF-8.
    if not damaged or len(text) - len(text.encode("ascii", "ignore")) >= 2 * damaged:
        return "utf-8"
    return "cp1252"


def decode(data: bytes, name: str) -> Text:
    encoding = _encoding_of(data)
    text = data.decode(encoding, "replace").rstrip("\x1a")
    if "\0" in text:
        raise PassdownError(
            f"{name} is a binary file, not text.", "Save it as UTF-8 text, or restore it from git."
        )
    newline = "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"
    return Text(text.replace("\r\n", "\n").replace("\r", "\n"), encoding, newline)


def within_limit(data: bytes, name: str, limit: int) -> bytes:
    if len(data) > limit:
        raise PassdownError(
            f"{name} is larger than the limit of {limit // MEGABYTE} MB.",
            "Shorten it, or move the bulk to another file and name that.",
        )
    return data


def within_lines(text: str, name: str, limit: int) -> str:
    """Parsing costs by the line, however short."""
    if text.count("\n") > limit:
        raise PassdownError(
            f"{name} is longer than the limit of {limit:,} lines.",
            "Shorten it, or move the bulk to another file and name that.",
        )
    return text


def open_at_once(path: str, flags: int) -> int:
    """An `opener` that does not wait for a named pipe's writer."""
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))


def stays_inside(root: Path, name: str) -> bool:
    """Whether a name leads to a place in the project. A link that it ends in is not followed."""
    if os.path.isabs(name) or ".." in name.split("/") or "\0" in name:
        return False
    folder = os.path.dirname(name)
    return not folder or Path(os.path.realpath(root / folder)).is_relative_to(root)


def leads_astray(path: Path, root: Path) -> bool:
    """Whether it links to another kind of file, as a cloned link to ~/.profile would."""
    if not path.is_symlink():
        return False
    target = Path(os.path.realpath(path))
    inside = target.is_relative_to(root) and ".git" not in target.relative_to(root).parts
    return not inside and target.suffix.lower() not in (path.suffix.lower() or ".md", ".md")


def refuse_stray_link(path: Path, root: Path) -> None:
    if leads_astray(path, root):
        raise PassdownError(
            f"{path.name} is a link to {os.path.realpath(path)}, which is no file of the project.",
            f"Remove the link, or point it at a {path.suffix or '.md'} file.",
        )


def read_text(path: Path, limit: int = MEGABYTE, *, pipe: bool = False) -> Text:
    """With `pipe`, the path may also be a pipe that is being written, as `<(...)` is."""
    try:
        with open(path, "rb", opener=open_at_once) as file:
            mode = os.fstat(file.fileno()).st_mode
            if pipe and stat.S_ISFIFO(mode) and os.name == "posix":
                os.set_blocking(file.fileno(), True)
                if not file.peek(1):
                    raise PassdownError(f"Nothing writes to the pipe {path}.", "Give a file.")
            elif not stat.S_ISREG(mode):
                raise PassdownError(f"{path} is a pipe or a device.", "Put a file in its place.")
            return decode(within_limit(file.read(limit + 1), path.name, limit), path.name)
    except OSError as error:
        raise PassdownError(
            f"Cannot read {path}: {error.strerror}.", "Check the path and its permissions."
        ) from None


def _refuse_nesting(name: str) -> PassdownError:
    return PassdownError(f"{name} is nested more than {MAX_NESTING} levels deep.", "Flatten it.")


def _check_nesting(value: object, name: str) -> None:
    level = [value]
    for _ in range(MAX_NESTING + 1):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
        ]
        if not level:
            return
    raise _refuse_nesting(name)


def parse_json(text: str, name: str) -> Any:
    try:
        value = msgspec.json.decode(text.encode(errors="replace"))
    except RecursionError:
        raise _refuse_nesting(name) from None
    except msgspec.DecodeError as error:
        raise PassdownError(
            f"{name} is not valid JSON: {_json_fault(text) or error}.", "Correct it and try again."
        ) from None
    _check_nesting(value, name)
    return value


def _json_fault(text: str) -> str:
    """The standard parser names the line and column, where ours gives a byte offset."""
    import json

    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        return f"{error.msg} at line {error.lineno}, column {error.colno}"
    except (ValueError, RecursionError):
        pass
    return ""


def parse_toml(text: str, name: str) -> dict[str, Any]:
    import tomllib

    # tomllib takes quadratic time and memory over a long dotted key.
    if text.count(".") > MAX_NESTING and re.search(_DEEP_KEY, text):
        raise _refuse_nesting(name)
    try:
        value = tomllib.loads(text)
    except RecursionError:
        raise _refuse_nesting(name) from None
    except ValueError as error:
        curly = any(quote in text for quote in "“”‘’")
        raise PassdownError(
            f"{name} is not valid TOML: {error}.",
            "Replace curly quotes with straight ones." if curly else "Correct that line.",
        ) from None
    _check_nesting(value, name)
    return value


def encode_json(value: object) -> bytes:
    """A name or argument that is not valid UTF-8 is spelt out."""
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        import json

        text = json.dumps(msgspec.to_builtins(value), ensure_ascii=False)
        return re.sub("[\ud800-\udfff]", lambda m: rf"\\u{ord(m[0]):x}", text).encode()


def pretty_json(value: object) -> str:
    return msgspec.json.format(encode_json(value), indent=2).decode() + "\n"


def write_atomic(path: Path, data: bytes, *, durable: bool = True) -> None:
    """Replace a file in one step, through a symlink and keeping its mode."""
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{os.urandom(4).hex()}.passdown-tmp")
    try:
        with temporary.open("xb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        with contextlib.suppress(FileNotFoundError):
            temporary.chmod(stat.S_IMODE(path.stat().st_mode))
        temporary.replace(path)
    except OSError as error:
        error.filename = str(path)
        raise
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()


def sweep_temporaries(folder: Path) -> None:
    """Remove what a killed writer left. Call it only while holding the project's lock."""
    for leftover in folder.glob(".*.passdown-tmp"):
        leftover.unlink(missing_ok=True)
