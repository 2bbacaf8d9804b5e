"""The plugin, the wind-down skills and the AGENTS.md paragraph, and how ours are told apart."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Sequence
from importlib.resources import files

from passdown.handoff.instructions import rewrite_request
from passdown.install.jsonc import newline_of

AGENTS_FILE = "AGENTS.md"
AGENTS_MARKERS = ("<!-- passdown:begin -->", "<!-- passdown:end -->")
AGENTS_PARAGRAPH = f"""\
Unless you were given a passdown briefing, run `passdown standup` before any work and follow what
it prints. If it says stop, change nothing and ask the person. Before you finish, if you changed
anything, write the handoff and run `passdown winddown`.

{rewrite_request("{handoff}")}
"""
_DESCRIPTION = "Write and seal the handoff for the next session. Use when asked to wind down."
_WINDDOWN = f"""\
{rewrite_request("{handoff}")}

Then run `passdown winddown`. If it refuses, do what it says and run it again.
"""
_SIGNATURE = re.compile(r"^.*Written by passdown init \((\w+)\).*\n?\Z", re.MULTILINE)
_COMMAND = re.compile(r"^const COMMAND = (\[.*\]);", re.MULTILINE)


def _digest(body: str) -> str:
    return hashlib.sha256(body.encode(errors="replace")).hexdigest()[:12]


def _signed(body: str, comment: str) -> str:
    return body + comment.format(f"Written by passdown init ({_digest(body)})") + "\n"


def is_untouched(text: str) -> bool:
    """Whether some release of ours wrote this file, and nobody has edited it since."""
    text = text.replace("\r\n", "\n")
    found = _SIGNATURE.search(text)
    return found is not None and found[1] == _digest(text[: found.start()])


def skill(host: str, handoff: str) -> str:
    body = _WINDDOWN.format(handoff=handoff)
    if host == "gemini":
        import tomlkit

        prompt = tomlkit.string(body, multiline=True)
        return _signed(tomlkit.dumps({"description": _DESCRIPTION, "prompt": prompt}), "# {}")
    name = "" if host == "opencode" else "name: winddown\n"
    return _signed(f"---\n{name}description: {_DESCRIPTION}\n---\n\n{body}\n", "<!-- {} -->")


def plugin(program: Sequence[str]) -> str:
    source = files("passdown.hosts").joinpath("opencode.js").read_text(encoding="utf-8")
    line = f"const COMMAND = {json.dumps(list(program))};"
    return _signed(_COMMAND.sub(lambda _: line, source, count=1), "// {}")


def plugin_program(text: str) -> list[str] | None:
    found = _COMMAND.search(text)
    try:
        return [str(word) for word in json.loads(found[1])] if found else None
    except ValueError:
        return None


def _find_block(text: str, markers: tuple[str, str]) -> re.Match[str] | None:
    begin, end = map(re.escape, markers)
    return re.search(rf"(\r?\n)?{begin}\r?\n((?:(?!{begin}).)*?){end}(\r?\n|\Z)", text, re.DOTALL)


def block(text: str | None, markers: tuple[str, str]) -> str | None:
    found = _find_block(text or "", markers)
    return found[2] if found else None


def with_block(text: str | None, markers: tuple[str, str], body: str) -> str:
    """The block brings its own leading line end, so that taking it out restores the file."""
    text = text or ""
    newline = newline_of(text)
    body = body.replace("\n", newline)
    if found := _find_block(text, markers):
        return text[: found.start(2)] + body + text[found.end(2) :]
    return f"{text}{newline if text else ''}{markers[0]}{newline}{body}{markers[1]}{newline}"


def without_block(text: str, markers: tuple[str, str]) -> str:
    found = _find_block(text, markers)
    if not found:
        return text
    before, after = text[: found.start()], text[found.end() :]
    joint = newline_of(text) if before and after and not before.endswith("\n") else ""
    return before + joint + after
