"""Read and parse the files of a project, within limits."""

from __future__ import annotations

import os
import re
import stat
from pathlib import Path
from typing import Any

import msgspec

from passdown.base.errors import PassdownError
from passdown.base.sizes import MEGABYTE
from passdown.system.text import Confirm, Text, decode

MAX_NESTING = 64
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_DEEP_KEY = rf"(?m)(?:^|[\[{{,])(?:{_KEY_PART}\.){{{MAX_NESTING + 1}}}"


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


def first_bytes(path: Path, limit: int = 16 * MEGABYTE) -> bytes:
    """Empty for what is no readable file."""
    try:
        with open(path, "rb", opener=open_at_once) as file:
            return file.read(limit) or b""
    except OSError:
        return b""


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


def read_text(
    path: Path,
    limit: int = MEGABYTE,
    *,
    pipe: bool = False,
    confirm: Confirm | None = None,
    guess: bool = False,
) -> Text:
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
            data = within_limit(file.read(limit + 1), path.name, limit)
    except OSError as error:
        raise PassdownError(
            f"Cannot read {path}: {error.strerror}.", "Check the path and its permissions."
        ) from None
    return decode(data, path.name, confirm=confirm, guess=guess)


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
        raise PassdownError(
            f"{name} is not valid TOML: {error}.",
            _toml_fix(text, str(error)),
        ) from None
    _check_nesting(value, name)
    return value


def _toml_fix(text: str, fault: str) -> str:
    """Name a pasted character where the parser stopped at one, since it is hard to see."""
    if place := re.search(r"at line (\d+), column (\d+)", fault):
        line = text.split("\n")[int(place[1]) - 1]
        found = line[int(place[2]) - 1 :]
        if found.startswith("\xa0"):
            return "Replace the no-break space there with a plain one."
        if found.startswith(tuple("“”‘’")):
            return "Replace curly quotes with straight ones."
    return "Correct that line."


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
