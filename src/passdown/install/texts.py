"""The plugin, the wind-down skills and the AGENTS.md paragraph, and how ours are told apart."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence

from passdown.base.jsonc import newline_of
from passdown.handoff.instructions import rewrite_request
from passdown.hosts.setup import Setup
from passdown.hosts.table import PROJECT_LEVEL
from passdown.project import Project
from passdown.store.layout import HANDOFF_NAMES

AGENTS_FILE = "AGENTS.md"
AGENTS_MARKERS = ("<!-- passdown:begin -->", "<!-- passdown:end -->")
AGENTS_PARAGRAPH = f"""\
Unless you were given a passdown briefing, run `passdown standup` before any work and follow what
it prints. If it says stop, change nothing and ask the person. Before you finish, if you changed
anything and your briefing does not say otherwise, write the handoff and run `passdown winddown`.
`passdown winddown --guide` lists what is in force, with ids.

{rewrite_request("{handoff}")}
"""
_DESCRIPTION = "Write the handoff for the next session. Use when the person is finishing."
_WINDDOWN = f"""\
{rewrite_request("{handoff}")}

If passdown has just asked for the handoff, run no command. Otherwise `passdown winddown --guide`
lists what is in force, with ids, and the file's name if it has changed.
passdown seals the handoff when your turn ends. Only if this session had no passdown briefing, run
`passdown winddown` yourself.
"""
_SIGNATURE = re.compile(r"^.*Written by passdown init \((\w+)\).*\n?\Z", re.MULTILINE)


def handoff_named(project: Project) -> str:
    """As the skills and the paragraph name it."""
    return project.settings.handoff or project.handoff_name


def _digest(body: str) -> str:
    return hashlib.sha256(body.encode(errors="replace")).hexdigest()[:12]


def _signed(body: str, comment: str) -> str:
    return body + comment.format(f"Written by passdown init ({_digest(body)})") + "\n"


def is_untouched(text: str) -> bool:
    """Whether some release of ours wrote this file, and nobody has edited it since."""
    text = text.replace("\r\n", "\n")
    found = _SIGNATURE.search(text)
    return found is not None and found[1] == _digest(text[: found.start()])


def skill(setup: Setup, handoff: str) -> str:
    body = _WINDDOWN.format(handoff=handoff)
    return _signed(setup.skill(_DESCRIPTION, body), setup.skill_comment)


def skill_for_any_project(setup: Setup) -> str:
    description = f"{_DESCRIPTION.removesuffix('.')} in a project that uses passdown."
    return setup.skill(description, _WINDDOWN.format(handoff=HANDOFF_NAMES[0]))


def user_skill(setup: Setup) -> str:
    return _signed(skill_for_any_project(setup), setup.skill_comment)


def plugin(setup: Setup, program: Sequence[str], level: str = PROJECT_LEVEL) -> str:
    return _signed(setup.plugin_source(program, level), "// {}")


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
