"""Find the handoffs that a project already keeps, under whatever name."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from passdown.base.errors import PassdownError
from passdown.handoff.foreign.meanings import date_in, session_number, words_of
from passdown.handoff.foreign.outline import outline_of
from passdown.store.layout import HANDOFF_NAMES
from passdown.system.files import read_text
from passdown.system.git import Git, split_names

SEAL_MARKS = ("<!-- passdown seal", '"passdownSeal"')
_DEPTH = 4
_FOLDERS = 300
_FILES = 40
# Best first. A name of the last kind is a handoff only if its text reads like one.
_NAMES = (
    r"(\w+ ){0,3}hand ?(off|over)s?( \w+){0,5}",
    r"next session( \w+)?|continue here|(current|last) session",
    r"session (notes?|state|log|summary|context|status|progress)( \w+){0,4}|active context",
    r"(claude|agent|codex|ai) progress",
    r"sessions?( \w+)?|progress( log| notes)?|(project |current )?(state|status)|next steps|resume",
)
_DOUBTFUL = len(_NAMES) - 1
_NOT_ONE = r"\b(templates?|examples?|samples?|guide|protocol|schema|format|spec|skill|old|bak)\b"
_NOTES_FOLDER = (
    r"\..*|_?docs?|documentation|.*[-_]docs|notes?|memory([-_]bank)?|plan(s|ning)?|thoughts|ai|dev"
    r"|agents?|context|tasks|scripts|ralph|.*hand-?(off|over)s?|sessions?|project"
)
_OTHER_FOLDER = (
    r"\.(git|hg|svn|passdown|venv|tox|next|.*cache|yarn|idea|worktrees)|node_modules|worktrees"
    r"|.?archived?s?|old|templates?|examples?|commands?|skills?|prompts?|rules|workflows|plugins"
    r"|tests?|fixtures|vendor|references?|hooks"
)


class _Candidate(NamedTuple):
    """In the order of preference."""

    kind: int
    elsewhere: bool  # not an undated file in the root
    age: tuple[int, ...]
    depth: int
    is_json: bool
    name: str


def _files(root: Path) -> Iterator[str]:
    folders = [""]
    for folder in folders:
        try:
            with os.scandir(root / folder) as listed:
                entries = sorted(listed, key=lambda entry: entry.name)
        except OSError:
            continue
        if folder and any(entry.name in (".git", "passdown.toml") for entry in entries):
            continue  # another project
        for entry in entries:
            name = entry.name.lower()
            if not entry.is_dir(follow_symlinks=False):
                yield folder + entry.name
            elif (
                folder.count("/") < _DEPTH
                and len(folders) < _FOLDERS
                and (folder or re.fullmatch(_NOTES_FOLDER, name))
                and not re.fullmatch(_OTHER_FOLDER, name)
                and not (folder and name == "agents")
            ):
                folders.append(f"{folder}{entry.name}/")


def _candidate(path: str) -> _Candidate | None:
    folder, _, name = path.rpartition("/")
    stem, _, suffix = name.rpartition(".")
    if suffix.lower() not in ("md", "markdown", "txt", "json"):
        return None
    words = " ".join(words_of(stem)).replace("activecontext", "active context")
    date = date_in(stem)
    kind = next((n for n, pattern in enumerate(_NAMES) if re.fullmatch(pattern, words)), None)
    if kind is None and re.search(r"(?i)(hand-?(off|over)s?|sessions)(/|$)", folder):
        kind = _DOUBTFUL if date or words in ("latest", "current") else None
    if kind is None or re.search(_NOT_ONE, words):
        return None
    # Documentation has pages such as docs/handoff.md and HANDOFF_API.md, about a feature.
    plain = re.fullmatch(r"((session|agent|ai|claude|project) )?hand ?(off|over)( notes)?", words)
    if kind == 0 and not date and (not plain or (folder[:3] == "doc" and not stem.isupper())):
        kind = _DOUBTFUL
    order = date or tuple(int(number) for number in re.findall(r"\d{1,9}", stem))
    age = (*(-number for number in order), 1)
    is_json = suffix.lower() == "json"
    return _Candidate(kind, bool(folder or order), age, path.count("/"), is_json, path)


def _reads_like_one(text: str, candidate: _Candidate) -> bool:
    outline = outline_of(text, is_json=candidate.is_json)
    titles = outline.titles
    if outline.is_checklist:
        return False
    if candidate.kind < _DOUBTFUL:
        return not candidate.is_json or bool(
            outline.meanings & {"next", "backlog", "goal", "happened"}
        )
    if outline.hands_over:
        return True
    if candidate.name.endswith("STATE.md") and "Session Continuity" in map(str.strip, titles):
        return True  # the layout of the planning tool GSD
    about_agents = r"(?i)\b(hand-?off|ralph|codebase patterns|learnings for|next session)\b"
    logged = any(session_number(t) is not None and "day" not in t.lower() for t in titles[:400])
    is_progress = "progress" in candidate.name.lower() and not candidate.is_json
    return is_progress and (logged or any(re.search(about_agents, title) for title in titles))


def _found(root: Path) -> list[tuple[bool, str]]:
    """Whether each is sealed, and its name."""
    found = []
    for candidate in sorted(filter(None, map(_candidate, _files(root))))[:_FILES]:
        path = root / candidate.name
        if not path.is_file() or not path.resolve().is_relative_to(root):
            continue
        try:
            text = read_text(path, guess=True).text
        except PassdownError:
            continue
        sealed = re.search(rf"(?m)^({SEAL_MARKS[0]}|  {SEAL_MARKS[1]}:)", text) is not None
        if sealed or (text.strip() and _reads_like_one(text, candidate)):
            found.append((sealed, candidate.name))
    return sorted(found, key=lambda pair: not pair[0])


def find_handoffs(root: Path) -> list[str]:
    """Best first: a sealed one, then by name, then the newest of those with dated names."""
    return [name for _, name in _found(root)]


def usual_handoff(root: Path) -> str | None:
    """SESSION.md or SESSION_HANDOFF.md, in any case."""
    present = {name.lower(): name for name in sorted(os.listdir(root), reverse=True)}
    found = [present[name.lower()] for name in HANDOFF_NAMES if name.lower() in present]
    exact = [name for name in HANDOFF_NAMES if name in present.values()]
    return next(iter(exact or found), None)


def adopted_handoff(root: Path, git: Git | None) -> str:
    """The handoff of a project without the usual one. A deleted one is still the handoff."""
    usual = HANDOFF_NAMES[0]
    found = _found(root)
    if found and (found[0][0] or git is None):
        return found[0][1]
    if git is None or (found and git.commits_touching(usual, holding=SEAL_MARKS[0], limit=1)):
        return usual
    deleted = split_names(git.run("ls-files", "-z", "--deleted", "--", "*.md", "*.txt", "*.json"))
    for candidate in sorted(filter(None, map(_candidate, deleted)))[:_FILES]:
        data = git.file_at("HEAD", candidate.name) or b""
        if any(mark.encode() in data for mark in SEAL_MARKS):
            return candidate.name
    return found[0][1] if found else usual
