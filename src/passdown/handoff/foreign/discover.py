"""The files that could be a project's handoff, by their names and a glance at their text."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from passdown.handoff.foreign.meanings import date_in, session_number, words_of
from passdown.handoff.foreign.outline import outline_of
from passdown.store.layout import HANDOFF_NAMES, SETTINGS

_DEPTH = 5
_FOLDERS = 300
_CANDIDATES = 300  # they have to fit on one command line
# Best first.
_NAMES = (
    r"(\w+ ){0,3}hand ?(off|over)s?( \w+){0,5}",
    r"next session( \w+)?|continue here|(current|last) session|continuity",
    r"session (notes?|state|log|summary|context|status|progress)( \w+){0,4}|active context",
    r"(claude|agent|codex|ai) progress",
)
_OTHER_TOOLS_FILES = ("progress.txt", "task_plan.md")
_DOUBTFUL_NAMES = (
    r"sessions?( \w+)?|progress( log| notes)?|(project |current )?(state|status)|next steps|resume"
)
# The kinds after those of `_NAMES`. A doubtful one is a handoff only if its text reads like one.
_IN_HANDOFFS_FOLDER, _OTHER_TOOLS, _DOUBTFUL = range(len(_NAMES), len(_NAMES) + 3)
_SUFFIXES = ("md", "markdown", "txt", "json")
_MORE_SUFFIXES = ("yaml", "yml", "rst", "adoc", "org")
_ABOUT_ITS_FOLDER = r"readme|index|(\w+ )?(template|example)"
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


class Candidate(NamedTuple):
    """The fields are in the order of preference, for files that git cannot tell apart."""

    is_unusual: bool
    is_doubtful: bool
    is_elsewhere: bool  # not an undated file in the root
    date: tuple[int, ...]
    kind: int
    numbers: tuple[int, ...]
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
        if folder and any(entry.name in (".git", SETTINGS) for entry in entries):
            continue  # another project
        for entry in entries:
            if not entry.is_dir(follow_symlinks=False):
                yield folder + entry.name
            elif len(folders) < _FOLDERS and _may_hold_notes(folder, entry.name.lower()):
                folders.append(f"{folder}{entry.name}/")


def _may_hold_notes(parent: str, name: str) -> bool:
    if parent:
        likely = parent.count("/") < _DEPTH and name != "agents"
    else:
        likely = re.fullmatch(_NOTES_FOLDER, name) is not None
    return likely and not re.fullmatch(_OTHER_FOLDER, name)


def _kind(path: str) -> int | None:
    folder, _, name = path.rpartition("/")
    stem, _, suffix = name.rpartition(".")
    in_handoffs = "handoffs" in folder.lower().split("/")
    if suffix.lower() not in (_SUFFIXES + _MORE_SUFFIXES if in_handoffs else _SUFFIXES):
        return None
    words = " ".join(words_of(stem)).replace("activecontext", "active context")
    if in_handoffs:
        return None if re.fullmatch(_ABOUT_ITS_FOLDER, words) else _IN_HANDOFFS_FOLDER
    if name.lower() in _OTHER_TOOLS_FILES:
        return _OTHER_TOOLS
    if re.search(_NOT_ONE, words):
        return None
    kind = next((n for n, pattern in enumerate(_NAMES) if re.fullmatch(pattern, words)), None)
    if kind == 0 and not date_in(stem) and _may_be_about_a_feature(folder, stem, words):
        return _DOUBTFUL
    if kind is not None:
        return kind
    filed = re.search(r"(?i)(hand-?(off|over)s?|sessions)(/|$)", folder)
    if filed and (date_in(stem) or words in ("latest", "current")):
        return _DOUBTFUL
    return _DOUBTFUL if re.fullmatch(_DOUBTFUL_NAMES, words) else None


def _may_be_about_a_feature(folder: str, stem: str, words: str) -> bool:
    """Documentation has pages such as docs/handoff.md and HANDOFF_API.md."""
    plain = re.fullmatch(r"((session|agent|ai|claude|project) )?hand ?(off|over)( notes)?", words)
    return not plain or (folder.startswith("doc") and not stem.isupper())


def _highest_first(numbers: Iterable[int]) -> tuple[int, ...]:
    """A key by which no numbers at all come last."""
    return (*(-number for number in numbers), 1)


def _candidate(path: str) -> Candidate | None:
    kind = _kind(path)
    if kind is None:
        return None
    is_usual = path.lower() in map(str.lower, HANDOFF_NAMES)
    numbers = [int(number) for number in re.findall(r"\d{1,9}", path)]
    return Candidate(
        is_unusual=not is_usual,
        is_doubtful=kind == _DOUBTFUL and not is_usual,
        is_elsewhere="/" in path or bool(numbers),
        date=_highest_first(date_in(path.rpartition("/")[2]) or date_in(path)),
        kind=-1 if path == HANDOFF_NAMES[0] else kind,
        numbers=_highest_first(numbers),
        depth=path.count("/"),
        is_json=path.lower().endswith(".json"),
        name=path,
    )


def candidates_among(paths: Iterable[str]) -> list[Candidate]:
    return sorted(filter(None, map(_candidate, paths)))[:_CANDIDATES]


def find_candidates(root: Path) -> list[Candidate]:
    return candidates_among(_files(root))


def reads_like_a_handoff(text: str, candidate: Candidate) -> bool:
    if not text.strip():
        return False
    if candidate.kind in (_IN_HANDOFFS_FOLDER, _OTHER_TOOLS) and not candidate.is_json:
        return True
    outline = outline_of(text, is_json=candidate.is_json)
    titles = outline.titles
    if outline.is_checklist:
        return False
    if not candidate.is_doubtful:
        tells_of_work = bool(outline.meanings & {"next", "backlog", "goal", "happened"})
        return tells_of_work or not candidate.is_json
    if outline.hands_over:
        return True
    if candidate.name.endswith("STATE.md") and "Session Continuity" in map(str.strip, titles):
        return True  # the layout of the planning tool GSD
    about_agents = r"(?i)\b(hand-?off|ralph|codebase patterns|learnings for|next session)\b"
    logged = any(session_number(t) is not None and "day" not in t.lower() for t in titles[:400])
    is_progress = "progress" in candidate.name.lower() and not candidate.is_json
    return is_progress and (logged or any(re.search(about_agents, title) for title in titles))


def usual_handoff(root: Path) -> str | None:
    """SESSION.md or SESSION_HANDOFF.md, in any case."""
    present = {name.lower(): name for name in sorted(os.listdir(root), reverse=True)}
    found = [present[name.lower()] for name in HANDOFF_NAMES if name.lower() in present]
    exact = [name for name in HANDOFF_NAMES if name in present.values()]
    return next(iter(exact or found), None)
