"""What an earlier release set up, which still works, but which `init` would now write otherwise."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from passdown.base.errors import PassdownError
from passdown.hosts.setup import setup_of
from passdown.hosts.table import HOSTS
from passdown.install import texts
from passdown.install.file_edits import read_exact
from passdown.install.first_settings import ADVISED_POLICY, UPGRADE_WARNING, policy_lines
from passdown.project import Project
from passdown.store.layout import SETTINGS
from passdown.system.files import parse_toml, read_text

_WITHOUT = {
    "stale": "a change to any file that the handoff mentions stops a session",
    "winddown": "a handoff is asked for after a session's first edit",
}


class Advice(Struct):
    subject: str
    advice: str
    fix: str


def find_outdated(root: Path) -> list[Advice]:
    try:
        handoff = texts.handoff_named(Project(root))
    except PassdownError:  # broken settings are a problem, and are reported as one
        return []
    return [*_policy(root), *_skills(root, handoff), *_paragraph(root, handoff)]


def _policy(root: Path) -> Iterator[Advice]:
    """A value that a person wrote is their choice, even if it is the old default."""
    if not (root / SETTINGS).exists():
        return
    tables = parse_toml(read_text(root / SETTINGS).text, SETTINGS)
    policy = next((table for name, table in tables.items() if name.lower() == "policy"), ())
    chosen = {key.lower() for key in policy}
    if absent := [key for key in ADVISED_POLICY if key not in chosen]:
        effects = ", and ".join(_WITHOUT[key] for key in absent)
        fix = f"Under [policy], add {policy_lines(absent)}. {UPGRADE_WARNING}"
        yield Advice("settings", f"With this {SETTINGS}, {effects}.", fix)


def _text(file: Path) -> str:
    with contextlib.suppress(PassdownError):
        return (read_exact(file) or "").replace("\r\n", "\n")
    return ""


def _skills(root: Path, handoff: str) -> Iterator[Advice]:
    for name, host in HOSTS.items():
        text = _text(root / host.skill)
        if texts.is_untouched(text) and text != texts.skill(setup_of(name), handoff):
            yield Advice(
                name, f"{host.skill} is out of date.", f"Run `passdown init --host {name}`."
            )


def _paragraph(root: Path, handoff: str) -> Iterator[Advice]:
    paragraph = texts.block(_text(root / texts.AGENTS_FILE), texts.AGENTS_MARKERS)
    if paragraph not in (None, texts.AGENTS_PARAGRAPH.format(handoff=handoff)):
        said = "Its passdown paragraph is out of date, or was edited."
        yield Advice(texts.AGENTS_FILE, said, "`passdown init --agents-md` replaces it.")
