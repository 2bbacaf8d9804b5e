"""Guess whether a file to import is a task list or a handoff. `--as` settles the rest."""

from __future__ import annotations

import re
from pathlib import PurePath

from passdown.base.errors import PassdownError
from passdown.handoff.foreign.meanings import meaning_of
from passdown.handoff.foreign.outline import Outline, outline_of
from passdown.importing.task_lists import is_json, is_json_lines, json_lists
from passdown.importing.task_lists.checklist import SPEC_KIT, read_checklist
from passdown.importing.task_lists.task_files import TASK_FILE, is_story, is_task_file
from passdown.system.files import parse_json

_LIST_NAME = r"(?<![a-z])(to-?dos?|tasks?|fix.?plan|backlog|checklist|feature.?list)(?![a-z])"
_HANDOFF_NAME = r"session|hand.?o(ff|ver)|progress|context|continue"


def list_format(text: str, name: str) -> str | None:
    """The format's name, if the text is a task list or is plainly meant as one."""
    name = PurePath(name).name.lower()
    if is_json_lines(text, name):
        return json_lists.BEADS
    if is_json(text, name) or name.endswith(".json"):
        return _json_format(text, name)
    if _describes_one_task(text, name):
        return TASK_FILE
    return _markdown_format(text, name)


def _describes_one_task(text: str, name: str) -> bool:
    """A handoff may have an id, a title and a status too, so its name or next step says more."""
    if is_story(text):
        return True
    is_numbered_task = re.match(r"[a-z]{1,12}-\d[\d.]* - ", name) is not None
    is_handoff = re.search(_HANDOFF_NAME, name) or "next" in outline_of(text).meanings
    return is_task_file(text) and (is_numbered_task or not is_handoff)


def _json_format(text: str, name: str) -> str | None:
    named = bool(re.search(rf"{_LIST_NAME}|(prd|features)\.json", name))
    try:
        data = parse_json(text, name)
    except PassdownError:  # a damaged list is still a list, and reading it will name the fault
        telling = re.search(r'"(passes|userStories|testStrategy)"\s*:', text)
        return json_lists.FEATURES if named or telling else None
    if data == []:  # no handoff is a list
        return json_lists.FEATURES
    if isinstance(data, dict) and not named and any(map(_names_next_step, data)):
        return None
    return json_lists.json_format(data, named_as_list=named)


def _names_next_step(key: str) -> bool:
    return "next" in key.lower() and meaning_of(key) == "next"


def _tells_how_things_stand(outline: Outline) -> bool:
    """A handoff may hold checkboxes too, but it also gives an account in prose."""
    has_account = bool(outline.told & {"status", "happened"})
    return (has_account and "next" in outline.meanings) or len(outline.told) >= 3


def _markdown_format(text: str, name: str) -> str | None:
    found, headings, share = read_checklist(text)
    if found.format == SPEC_KIT and share > 0.9:
        return found.format
    outline = outline_of(text)
    if re.search(_HANDOFF_NAME, name):
        is_list = share > 0.9 and not outline.hands_over
    elif re.search(_LIST_NAME, name):
        is_list = True
    elif _tells_how_things_stand(outline):
        is_list = False
    elif headings and re.match(rf"\W*{_LIST_NAME}( list)?\W*(:|$)", headings[0].lower()):
        is_list = True
    else:
        is_list = share >= 0.5 or len(found.items) >= 3
    return found.format if is_list else None
