"""Files that each describe one task or story, as Backlog.md and BMAD keep them."""

from __future__ import annotations

import re
from pathlib import Path

from passdown.base.errors import PassdownError
from passdown.handoff.foreign.meanings import meaning_of
from passdown.importing.task_lists.items import TaskList
from passdown.importing.task_lists.records import read_records
from passdown.system.files import read_text

TASK_FILE, TASK_FOLDER = "task file", "folder of task files"
_FRONT_MATTER = r"(?s)\s*+---[ \t]*\n(.{0,20000}?)\n---[ \t]*(?:\n|$)"
_CRITERIA = r"(?im)^#{1,4} \W{0,3}(acceptance criteria|tasks ?/ ?subtasks)\b"
_STORY_TITLE = r"(?i)\W{0,3}(user )?(story|task)\W{1,3}\w{0,8}-?\d"
_STATUS = r"(?im)^\W{0,4}status(?:\W{0,2}:\W{0,2}|\s*\n) *(\w[\w ]{0,30})"

Row = dict[str, str | list[str]]


def _unquoted(text: str) -> str:
    text = text.strip()
    quoted = re.fullmatch(r"""(["'])(.*)\1""", text)
    return quoted[2].replace("''", "'").replace('\\"', '"') if quoted else text


def _front_matter(text: str) -> tuple[Row, str]:
    """Its top-level keys, each a line or a list, and the text below it."""
    found = re.match(_FRONT_MATTER, text)
    if not found:
        return {}, text
    row: Row = {}
    for key, value in re.findall(r"(?m)^([\w-]{1,60}):(.*(?:\n[ \t-].*)*)", found[1]):
        if re.match(r"[ \t]*\n\s*- ", value):
            row[key.lower()] = [_unquoted(item) for item in re.split(r"\n\s*- ", value)[1:]]
        elif listed := re.fullmatch(r"\[(.*)\]", value.strip()):
            row[key.lower()] = [_unquoted(item) for item in listed[1].split(",") if item.strip()]
        else:
            row[key.lower()] = _unquoted(" ".join(re.sub(r"^ *[>|]-?\n", "", value).split()))
    return row, text[found.end() :]


def _title(body: str) -> str:
    heading = re.search(r"(?m)^# +(.+)", body)
    return heading[1].strip() if heading else ""


def is_story(text: str) -> bool:
    """Whether its title is such as "Story 1.2: Sort by price", and it says when it is done."""
    return bool(re.match(_STORY_TITLE, _title(text)) and re.search(_CRITERIA, text))


def is_task_file(text: str) -> bool:
    """Whether its front matter names a task, where a handoff's would say what comes next."""
    row, body = _front_matter(text)
    if "title" not in row or any(meaning_of(key, loose=False) == "next" for key in row):
        return False
    return {"id", "status"} <= row.keys() or re.search(_CRITERIA, body) is not None


def _row(text: str) -> Row:
    row, body = _front_matter(text)
    status = re.search(_STATUS, body)
    return {
        "id": row.get("id", ""),
        "title": row.get("title") or _title(body),
        "status": row.get("status") or (status[1] if status else ""),
        "dependencies": row.get("dependencies") or row.get("depends_on", ""),
        "description": re.sub(r"(?m)^<!--.*-->\n", "", body),
    }


def read_task_file(text: str, name: str) -> TaskList:
    return read_records(TaskList(TASK_FILE), [(name, _row(text))], ranked=False)


def _in_counting_order(path: Path) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(12), path.stem.lower())


def read_task_folder(folder: Path) -> TaskList:
    """A task for each file in it. The folders below it, such as an archive, are left out."""
    found, rows = TaskList(TASK_FOLDER), []
    for path in sorted(filter(Path.is_file, folder.glob("*.md")), key=_in_counting_order):
        text = read_text(path).text
        if is_task_file(text) or is_story(text):
            rows.append((path.name, _row(text)))
        else:
            found.skipped.append(f"{path.name}: it is no task or story file")
    if not rows:
        raise PassdownError(
            f"{folder.name or folder} is a folder, and holds no task or story files.",
            "Name one file: a handoff, or a task list such as TODO.md or prd.json.",
        )
    return read_records(found, rows, ranked=False)
