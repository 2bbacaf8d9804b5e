"""A host's own record of its conversations, in our terms, and how to start a new one.

A host's `conversation` module has `find(root) -> Iterator[Conversation]`, newest first, and
`launch(prompt, briefing, attach) -> Launch`. `find` may also give other projects' conversations,
which the caller leaves unread. The records are the hosts' internals, so whatever does not fit
is skipped.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple

from passdown.base.sizes import MEGABYTE
from passdown.hosts.events import patch_actions, text_at
from passdown.hosts.transcript import JsonLines

READ_BYTES = 50 * MEGABYTE  # of a longer record, only the end is read
FILES_SEARCHED = 2000
_OPENING_ROWS = 200

# asked: the person's own words. said: the agent's, with more to come. answered: a turn's end.
# ran: a command, or anything else that may write. failed: an error ended the turn.
# cut: what came before was not read, in a record that is no file of its own.
Kind = Literal["asked", "said", "answered", "wrote", "ran", "used", "failed", "interrupted", "cut"]


class Remark(NamedTuple):
    kind: Kind
    time: float
    text: str = ""  # the words, the path or the command
    failure: str = ""  # of a command
    branch: str = ""


class Conversation(NamedTuple):
    id: str  # as the host's hooks give it
    modified: float
    folder: str  # where it began
    remarks: Callable[[], Iterable[Remark]]
    file: str = ""


class Launch(NamedTuple):
    arguments: list[str]
    variables: dict[str, str] = {}  # noqa: RUF012


def launch_with_mention(prompt: str, briefing: Path, attach: bool) -> Launch:
    """For the hosts that attach `@FILE`, if its folder is among the included ones."""
    if attach:
        prompt += " @" + briefing.as_posix().replace(" ", "\\ ")
    return Launch(["--include-directories", str(briefing.parent), "-i", prompt])


def own_folder(variable: str) -> Path:
    """The folder of a host's state that this variable moves."""
    from passdown.hosts.table import state_folder

    return Path(state_folder(variable))


def files_for(parent: Path, root: Path, pattern: str) -> Iterator[Path]:
    """In folders named after the project's path or one below it. Other paths can give that name."""
    wanted = _letters(str(root))[:100]
    for folder in parent.glob("*"):
        if _letters(folder.name).startswith(wanted):
            yield from folder.glob(pattern)


def _letters(name: str) -> str:
    return re.sub("[^a-z0-9]", "", name.lower())


def newest_first(files: Iterable[Path]) -> list[tuple[float, Path]]:
    dated = []
    for file in files:
        try:
            dated.append((file.stat().st_mtime, file))
        except OSError:
            continue
    return sorted(dated, reverse=True)[:FILES_SEARCHED]


def opening_row(file: Path, *keys: str) -> object:
    """The first row with text at these keys, or None."""
    rows = islice(JsonLines(file).rows(), _OPENING_ROWS)
    return next((row for row in rows if text_at(row, *keys)), None)


def last_rows(file: Path) -> Iterator[object]:
    return JsonLines.tail(file, READ_BYTES).rows()


def tool_remarks(
    time: float, tool: str, given: object, writers: Collection[str], failure: str = ""
) -> list[Remark]:
    """What a tool call did. `writers` are the host's tools that write the file that they name."""
    if tool not in writers:
        if command := text_at(given, "command"):
            return [Remark("ran", time, command, failure)]
        starts_subagent = text_at(given, "prompt")
        return [Remark("ran" if starts_subagent else "used", time)]
    for key in ("file_path", "filePath", "notebook_path", "path"):
        if path := text_at(given, key):
            return [Remark("wrote", time, path)]
    patch = text_at(given) or text_at(given, "patchText") or text_at(given, "input")
    return [Remark("wrote", time, action.target) for action in patch_actions(patch, "")]


def exit_failure(output: str, pattern: str) -> str:
    """As "exit 2". The pattern's group is the code, where a host gives it only in the output."""
    codes = re.findall(pattern, output)
    return f"exit {codes[-1]}" if codes and codes[-1] != "0" else ""
