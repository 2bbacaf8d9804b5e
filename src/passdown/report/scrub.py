"""Make text fit to leave this machine: no secrets, no absolute paths, and a bounded length."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any

from msgspec import Struct, structs

from passdown.base.redact import scrub

TEXT_LIMIT = 1000
_START = r"(?<![\w.~*}…-])(?<!:/)"
_PART = r"""[^\s/\\"'`<>|:;,()]"""
_ABSOLUTE = rf"{_START}(?:/(?P<top>{_PART}++)|[A-Za-z]:(?=\\|/[^/]))(?:[/\\]{_PART}++)++"
_USUAL_TOPS = ("home", "Users", "root", "tmp", "private", "var", "mnt", "opt", "usr")


def _shortened(match: re.Match[str]) -> str:
    """`/api/v1/users` is a route, so a path must start in a folder that machines have."""
    top = match["top"]
    if top and (top == "dev" or not (top in _USUAL_TOPS or os.path.isdir(f"/{top}"))):
        return match[0]
    return "…/" + re.split(r"[/\\]", match[0])[-1]


class Scrubber:
    def __init__(self, root: Path) -> None:
        home, end = os.path.expanduser("~"), r"(?![\w-]|\.\w)"
        names = ((str(root), r"[/\\]", ""), (str(root), end, "."), (home, end, "~"))
        self._places = [
            (re.compile(_START + re.escape(place) + after), name)
            for place, after, name in names
            if len(place) > 1
        ]

    def text(self, text: str) -> str:
        text = scrub(text)
        if "/" in text or "\\" in text:
            for pattern, name in self._places:
                text = pattern.sub(name, text)
            text = re.sub(_ABSOLUTE, _shortened, text)
        return text if len(text) <= TEXT_LIMIT else text[:TEXT_LIMIT] + " [cut]"

    def value(self, value: Any) -> Any:
        """The value as plain data, with every string scrubbed."""
        if isinstance(value, Struct):
            value = structs.asdict(value)
        if isinstance(value, dict):
            return {key: self.value(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.value(item) for item in value]
        return self.text(value) if isinstance(value, str) else value
