"""The project's tasks: a file each, so that branches merge."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path

import msgspec

from passdown.base.errors import PassdownError, require_known_format
from passdown.base.sizes import MEGABYTE
from passdown.base.text import listing, one_line, suggestion
from passdown.store.layout import DATA_DIR, SESSION_VARIABLE, TASK_EDITS, store_path
from passdown.store.sparse import require_checked_out
from passdown.system.atomic import write_atomic
from passdown.system.files import open_at_once, parse_json, pretty_json, read_text, within_limit
from passdown.tasks.task import FORMAT, Task

TASKS = f"{DATA_DIR}/tasks"
_ID = re.compile(r"[A-Za-z0-9](?:[A-Za-z0-9_.-]{0,62}[A-Za-z0-9])?")
_DEVICES = {"con", "prn", "aux", "nul"} | {f"{p}{n}" for p in ("com", "lpt") for n in range(10)}
# The ref is deleted when its task lands, so it must be one of ours.
_PARKED = r"refs/passdown/parked/[A-Za-z0-9][A-Za-z0-9_.-]*"
_SIZE_LIMIT = 4 * MEGABYTE
_USUAL_SIZE = 64 * 1024
_DECODER = msgspec.json.Decoder(Task)


def is_task_id(text: str) -> bool:
    """Whether the text is safe as a file's name and as a ref's, on every system."""
    reserved = text.partition(".")[0].lower() in _DEVICES
    return bool(_ID.fullmatch(text)) and not (reserved or ".." in text or text.endswith(".lock"))


def _bytes_if_small(path: str) -> bytes:
    """Without a file object, which would take longer than parsing the task."""
    descriptor = open_at_once(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
    try:
        data = os.read(descriptor, _USUAL_SIZE)
    finally:
        os.close(descriptor)
    return data if len(data) < _USUAL_SIZE else b""


def _read(path: str) -> Task:
    try:
        task = _DECODER.decode(_bytes_if_small(path))
        if task.format <= FORMAT:
            return task
    except (OSError, msgspec.DecodeError, ValueError, RecursionError):
        pass  # read it again, slowly: whole, forgiving its encoding, or else naming its fault
    name = f"{TASKS}/{os.path.basename(path)}"
    parsed = parse_json(read_text(Path(path), _SIZE_LIMIT).text, name)
    require_known_format(name, parsed.get("format") if isinstance(parsed, dict) else None, FORMAT)
    try:
        return msgspec.convert(parsed, Task)
    except msgspec.ValidationError as error:
        raise PassdownError(
            f"{name} is not a task: {error}.", "Correct it, or restore it from git."
        ) from None


def _check_names(task: Task, file_name: str) -> None:
    if file_name != f"{task.id}.json" or not is_task_id(task.id):
        raise PassdownError(
            f"{TASKS}/{file_name} holds the task `{one_line(task.id, 80)}`.",
            "Make its id and its name agree, using letters, digits, `-`, `_` and `.`.",
        )
    if task.parked and not re.fullmatch(_PARKED, task.parked):
        raise PassdownError(
            f"{TASKS}/{file_name}: `parked` is no ref under refs/passdown/parked/.",
            "Delete that line, or restore the file from git.",
        )


class TaskBook:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.folder = root / TASKS

    @cached_property
    def _tasks(self) -> dict[str, Task]:
        require_checked_out(self.root)
        folder = str(self.folder)
        tasks = []
        for name in os.listdir(folder) if self.folder.is_dir() else ():
            if name.endswith(".json") and not name.startswith("."):
                task = _read(f"{folder}/{name}")
                _check_names(task, name)
                tasks.append(task)
        return {task.id: task for task in sorted(tasks, key=lambda task: (task.order, task.id))}

    @property
    def tasks(self) -> list[Task]:
        return list(self._tasks.values())

    def find(self, task_id: str) -> Task | None:
        wanted = task_id.lower()
        return self._tasks.get(task_id) or next(
            (t for t in self.tasks if t.id.lower() == wanted), None
        )

    def get(self, task_id: str) -> Task:
        if task := self.find(task_id):
            return task
        fix = (
            suggestion(task_id, list(self._tasks))
            if self._tasks
            else "Add one with `passdown task add`."
        )
        raise PassdownError(f"There is no task `{one_line(task_id, 80)}`.", fix)

    def blockers(self, task: Task) -> list[str]:
        """The tasks that it still waits on. One that no longer exists holds nothing up."""
        return [
            name for name in task.after if name in self._tasks and not self._tasks[name].finished
        ]

    def ready(self, skip: Collection[str] = ()) -> list[Task]:
        return [
            t
            for t in self.tasks
            if t.status == "open" and t.id not in skip and not self.blockers(t)
        ]

    def without_pilot_notes(self, skip: Collection[str] = ()) -> list[Task]:
        """The open ones, whatever they come after."""
        unread = [task for task in self.tasks if task.status == "open" and not task.pilot_notes]
        return [task for task in unread if task.id not in skip]

    def new(self, title: str, task_id: str = "") -> Task:
        """An unsaved task at the end of the order. A random id cannot collide across branches."""
        if not title.strip():
            raise PassdownError("The task's title is blank.", "Say in a line what is to be done.")
        if task_id and not is_task_id(task_id):
            raise PassdownError(
                f"`{one_line(task_id, 80)}` cannot be a task's id.",
                "Use up to 64 letters, digits, `-`, `_` and `.`, with a letter or digit at each"
                " end.",
            )
        if task_id and (known := self.find(task_id)):
            raise PassdownError(f"There is already a task `{known.id}`.", "Choose another id.")
        order = max((task.order for task in self._tasks.values()), default=0) + 1
        task_id = task_id or f"t-{os.urandom(4).hex()}"
        return Task(format=FORMAT, id=task_id, title=title, status="open", order=order)

    def refuse_cycles(self, changed: Iterable[Task] = ()) -> None:
        from graphlib import CycleError, TopologicalSorter

        try:
            TopologicalSorter({task.id: task.after for task in (*self.tasks, *changed)}).prepare()
        except CycleError as error:
            cycle = listing(error.args[1][::-1], 40).replace(", ", " -> ")
            raise PassdownError(
                f"These tasks wait on each other in a cycle: {cycle}.",
                "Remove one of the links, with `passdown task edit ID --not-after ID`.",
            ) from None

    def save(self, task: Task, *, durable: bool = True) -> None:
        data = within_limit(pretty_json(task).encode(), f"{TASKS}/{task.id}.json", _SIZE_LIMIT)
        self._declare(task.id, data)
        write_atomic(self.folder / f"{task.id}.json", data, durable=durable)
        if "_tasks" in vars(self):
            self._tasks[task.id] = task

    def delete(self, task: Task) -> None:
        self._declare(task.id, b"")
        (self.folder / f"{task.id}.json").unlink()
        del self._tasks[task.id]

    def _declare(self, task_id: str, data: bytes) -> None:
        """While a session runs, this copy tells passdown's own edits from the agent's."""
        edits = Path(store_path(str(self.root)), TASK_EDITS)
        if edits.is_dir() and not os.environ.get(SESSION_VARIABLE):
            with contextlib.suppress(OSError):
                write_atomic(edits / f"{task_id}.json", data, durable=False)
