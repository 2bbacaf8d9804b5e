"""Other tools' task lists: find them and read them. Nothing in one is run."""

from __future__ import annotations

import contextlib
import re
from pathlib import Path, PurePath

from passdown.base.errors import PassdownError
from passdown.base.sizes import MEGABYTE
from passdown.handoff.document import has_conflict_markers
from passdown.importing.task_lists import json_lists, task_files
from passdown.importing.task_lists.checklist import read_checklist
from passdown.importing.task_lists.items import TaskList
from passdown.system.files import parse_json, read_text

SIZE_LIMIT = 16 * MEGABYTE
TASK_LIMIT = 20_000
_FOLDERS = ("", "docs", ".project", ".ralph", "ralph", "scripts/ralph", "tasks", "plans")
_NAMES = (
    *("feature_list.json", "features.json", "prd.json", "tasks.json", "tasks.md", "todo.md"),
    *("todo.txt", "todo", "fix_plan.md", "@fix_plan.md", "implementation_plan.md"),
)
_PLACES = (
    *(".taskmaster/tasks/tasks.json", ".beads/issues.jsonl"),
    *("specs/*/tasks.md", ".specify/specs/*/tasks.md", ".kiro/specs/*/tasks.md"),
)
_TASK_FOLDERS = ("backlog/tasks", "docs/stories")


def is_json(text: str, name: str) -> bool:
    opening = r'\s*+(\{\s*+["}]|\[\s*+[{"]|\[\s*+\]\s*+\Z)'
    return bool(re.match(opening, text) or (name.lower().endswith(".json") and text.strip()))


def is_json_lines(text: str, name: str) -> bool:
    """Whether one of the first lines is a whole issue. A conflict marker may come before it."""
    for line in text.lstrip().split("\n", 3)[:3]:
        with contextlib.suppress(PassdownError):
            if line.startswith("{") and json_lists.is_issue(parse_json(line, name)):
                return not text.lstrip().startswith("[")
    return PurePath(name).name.lower() in ("issues.jsonl", "beads.jsonl")


def _active_tag(path: Path) -> str:
    for folder in (path.parent.parent, path.parent):
        with contextlib.suppress(PassdownError):
            state = parse_json(read_text(folder / "state.json").text, "state.json")
            if isinstance(state, dict) and isinstance(tag := state.get("currentTag"), str):
                return tag
    return ""


def _read_file(path: Path, tag: str) -> TaskList:
    text = read_text(path, SIZE_LIMIT).text
    if is_json_lines(text, path.name):
        return json_lists.read_lines(text)
    if is_json(text, path.name):
        data = parse_json(text, path.name)
        return json_lists.read_json(data, path.name, tag, _active_tag(path.absolute()))
    if has_conflict_markers(text):
        raise PassdownError(f"{path.name} holds conflict markers.", "Finish the merge first.")
    checklist = read_checklist(text).found
    if task_files.is_task_file(text) or (task_files.is_story(text) and not checklist.items):
        return task_files.read_task_file(text, path.name)
    return checklist


def read_list(path: Path, tag: str = "") -> TaskList:
    found = task_files.read_task_folder(path) if path.is_dir() else _read_file(path, tag)
    if tag and not found.tag:
        raise PassdownError(f"{path.name} has no Task Master tags.", "Leave out --tag.")
    if len(found.items) > TASK_LIMIT:
        raise PassdownError(
            f"{path.name} holds more than the limit of {TASK_LIMIT:,} tasks.", "Split it."
        )
    return found


def find_lists(root: Path) -> list[str]:
    """Lists that are in a usual place and hold a task, as paths from the root."""
    paths = [
        p for folder in _FOLDERS for p in (root / folder).glob("*") if p.name.lower() in _NAMES
    ]
    paths += [path for place in _PLACES for path in root.glob(place)]
    found = []
    for path in [*sorted(filter(Path.is_file, paths)), *(root / name for name in _TASK_FOLDERS)]:
        with contextlib.suppress(PassdownError):
            if path.exists() and read_list(path).items:
                found.append(path.relative_to(root).as_posix())
    return found
