"""Import another tool's task list, and import it again without losing what passdown knows."""

from __future__ import annotations

import contextlib
import copy
import itertools
import os
import posixpath
import re
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from passdown.base.errors import PassdownError
from passdown.base.redact import redact, scrub
from passdown.base.text import listing, one_line, printable
from passdown.harness.task_actions import DETAILS_LIMIT
from passdown.harness.tree.claims import only_run
from passdown.importing.task_lists import read_list
from passdown.importing.task_lists.identity import Ids, match_rows, row_key, short_digest
from passdown.importing.task_lists.items import Item, TaskList
from passdown.importing.task_lists.links import resolve_links
from passdown.project import Project, StrPath
from passdown.records.caller import require_person
from passdown.tasks.checks import refuse_unsafe_check
from passdown.tasks.files import TaskBook, is_task_id
from passdown.tasks.task import FORMAT, Listed, Task

_TITLE_LIMIT = 300


class ImportedTasks(Struct, kw_only=True):
    source: str
    format: str
    tag: str = ""
    dry_run: bool = False
    tasks: list[Task] = []  # one for each row, in the list's order
    added: list[str] = []
    updated: list[str] = []
    gone: list[str] = []  # imported earlier and no longer in the list; they are kept
    skipped: list[str] = []
    notes: list[str] = []


def import_tasks(
    file: StrPath, path: StrPath = ".", *, check: str = "", tag: str = "", dry_run: bool = False
) -> ImportedTasks:
    """Import a task list into the project at `path`, from which a relative `file` is taken.

    `check` is a command for every task, in which `{id}` stands for the task's id, and `{id_}`
    for that id with `_` in place of `-` and `.`.
    """
    return adopt_list(Project(path), Path(path, file), check=check, tag=tag, dry_run=dry_run)


def adopt_list(
    project: Project, file: Path, *, check: str, tag: str, dry_run: bool
) -> ImportedTasks:
    if not dry_run:
        require_person("import")
    _refuse_bad_template(check)
    found = read_list(file, tag)
    report = ImportedTasks(
        source=_source(project.root, file), format=found.format, tag=found.tag, dry_run=dry_run
    )
    found.items = [_cleaned(item, found.notes) for item in found.items]
    writing = bool(found.items) and not dry_run
    with contextlib.ExitStack() as locks:
        if writing:
            locks.enter_context(project.store.lock())
            locks.enter_context(only_run(project.store))
        book = TaskBook(project.root)
        changed = _merge(book, found, report, check.strip())
        book.refuse_cycles(changed)  # only a link that a person added can still close one
        if writing and changed:
            for task in changed:  # what only repeats the list is not worth a flush to disk
                book.save(task, durable=bool(task.attempts or task.evidence))
            counts = f"{len(report.added)} added, {len(report.updated)} updated"
            project.store.log("import", f"{report.source}: {counts}")
    report.skipped = [one_line(scrub(line), 400) for line in found.skipped]
    report.notes = [one_line(scrub(line), 400) for line in dict.fromkeys(found.notes)]
    return report


def _refuse_bad_template(check: str) -> None:
    refuse_unsafe_check(check)
    if re.search(r"\$\w*\{id_?\}", check):
        raise PassdownError(
            "In this check the id would become part of a shell variable's name.",
            "Write `{id}` with no `$` before it, and a variable next to it as `${NAME}{id}`.",
        )


def _filled(template: str, task_id: str) -> str:
    # An id is letters, digits, `-`, `_` and `.`, and opens with neither `-` nor `.`. It is one
    # inert word inside any quotes or none, where adding quotes would break the template's own.
    return template.replace("{id_}", re.sub(r"[-.]", "_", task_id)).replace("{id}", task_id)


def _source(root: Path, file: Path) -> str:
    """Its path from the root, which is the same in every clone."""
    try:
        return printable(Path(os.path.relpath(file.resolve(), root.resolve())).as_posix())
    except ValueError:  # on another drive
        return printable(file.name)


def _cleaned(item: Item, notes: list[str]) -> Item:
    secrets: list[str] = []

    def clean(text: str) -> str:
        text, kinds = redact(text) if text else ("", [])
        secrets.extend(kinds)
        return printable(text)

    whole, details = " ".join(clean(item.title).split()), clean(item.details)
    title = one_line(whole, _TITLE_LIMIT)
    if title != whole:
        details = f"{whole}\n{details}".strip()
    if len(details) > DETAILS_LIMIT:
        details = details[: DETAILS_LIMIT - 6] + " [cut]"
        notes.append(f"The details of “{one_line(title, 60)}” are cut; the list has the rest.")
    id_, after = clean(item.id)[:200], [name[:200] for name in item.after]
    notes += [f"A secret ({kind}) is redacted in “{one_line(title, 60)}”." for kind in secrets]
    return Item(title, id_, item.state, details, after, item.context)


def _is_from(task: Task, source: str, keys: set[str]) -> bool:
    """A task file is the same task whether it is imported alone or with its folder."""
    same_files = (
        task.source == posixpath.dirname(source) or posixpath.dirname(task.source) == source
    )
    return task.source == source or bool(same_files and task.listed and task.listed.key in keys)


def _earlier_tasks(book: TaskBook, report: ImportedTasks, rows: list[Listed]) -> list[Task]:
    """This list's tasks; or, if it has none, those with the same rows from a file that is gone."""
    # Task Master moves an untagged list under `master`.
    tags = ("", "master") if report.tag in ("", "master") else (report.tag,)
    imported = [task for task in book.tasks if task.listed and task.listed.tag in tags]
    keys = {row.key for row in rows}
    if own := [task for task in imported if _is_from(task, report.source, keys)]:
        return own
    moved = {name for name in {t.source for t in imported} if not os.path.exists(book.root / name)}
    same = {(row.key, row.title) for row in rows}
    return [
        task
        for task in imported
        if task.source in moved and task.listed and (task.listed.key, task.listed.title) in same
    ]


def _list_name(path: Path) -> str:
    """Many lists are called `tasks`, and their folders tell them apart."""
    if path.stem == "tasks" and path.parent.name:
        return path.parent.name
    return path.stem


def _choose_ids(
    book: TaskBook, found: TaskList, source: str, matched: dict[int, Task]
) -> list[str]:
    ids = Ids(book.tasks, found.tag or _list_name(Path(source)))
    chosen = {index: task.id for index, task in matched.items()}
    for index, item in enumerate(found.items):  # first, so that no invented id takes a row's own
        if index not in chosen and ids.take(item.id):
            chosen[index] = item.id
    for index, item in enumerate(found.items):
        if index not in chosen:
            chosen[index] = ids.invent(item)
            why = "is taken" if is_task_id(item.id) else "cannot name a file"
            if item.id:
                found.notes.append(f"The id `{item.id}` {why}, so that task is {chosen[index]}.")
    return [chosen[index] for index in range(len(found.items))]


def _merge(book: TaskBook, found: TaskList, report: ImportedTasks, check: str) -> list[Task]:
    """Fill in the report. Returns the tasks to save."""
    rows = [
        Listed(
            row_key(item),
            short_digest(item.title),
            short_digest(item.details),
            short_digest(item.context),
            state=item.state,
            tag=found.tag,
        )
        for item in found.items
    ]
    earlier = _earlier_tasks(book, report, rows)
    matched = match_rows(found.items, rows, earlier)
    ids = _choose_ids(book, found, report.source, matched)
    links = resolve_links(found.items, ids, found.notes)
    # The list keeps the places that it has among other tasks, and takes more at the end.
    places = itertools.chain(
        sorted(task.listed.order for task in matched.values() if task.listed),
        itertools.count(max((task.order for task in book.tasks), default=0) + 1),
    )
    changed, own_check = [], []
    for index, (item, id_) in enumerate(zip(found.items, ids, strict=True)):
        old = matched.get(index)
        task = copy.copy(old) or Task(format=FORMAT, id=id_, title="", status="open")
        command = _filled(check, id_) or (task.listed.check if task.listed else "")
        row = replace(rows[index], after=links[id_], order=next(places), check=command)
        task.source = report.source
        _update(task, item, row, found.notes)
        if check and task.check != command:
            own_check.append(id_)
        report.tasks.append(task)
        if task == old:
            continue
        changed.append(task)
        if old:
            report.updated.append(id_)
        else:
            report.added.append(id_)
    if re.search(r"""-k[ =]*["']?\w*\{id\}""", check) and re.search(r"[-.]", "".join(ids)):
        found.notes.append(
            "No test function's name can hold an id's `-` or `.`, so `-k {id}` may select nothing."
            " Import again with `{id_}`, which has `_` in their place."
        )
    if own_check:
        found.notes.append(f"These keep the check that a person gave them: {listing(own_check)}.")
    report.gone = [task.id for task in earlier if task.id not in links]
    return changed


def _update(task: Task, item: Item, row: Listed, notes: list[str]) -> None:
    """Take only what the list has changed since the last import."""
    was = task.listed or Listed("", "", "", "")
    if row.title != was.title:
        if task.status == "done" and row.state != "finished":
            notes.append(
                f"{task.id} is done, but the list has a new title for it. If that is new work,"
                f" run `passdown task retry {task.id}`."
            )
        task.title = item.title
    if row.details != was.details:
        task.details = item.details
    if task.order == was.order:
        task.order = row.order
    if row.after != was.after:
        kept = [name for name in task.after if name in row.after or name not in was.after]
        task.after = list(dict.fromkeys([*kept, *(n for n in row.after if n not in was.after)]))
    if row.check != task.check and task.check == was.check:
        if task.status == "done":  # a new check would void the evidence
            row = replace(row, check=was.check)
        else:
            task.check, task.failed_before = row.check, None
    if row.state != was.state and task.status != "done":
        _follow_state(task, was.state, row.state, notes)
    task.listed = row


def _follow_state(task: Task, was: str, state: str, notes: list[str]) -> None:
    shelved = was == "shelved" and task.waits_for == "approval"
    if task.status == "waiting" and not shelved:
        notes.append(f"The list has {task.id} as {state}, but it still waits on {task.waits_for}.")
    elif state == "finished":
        task.finish(evidence=None)
    elif state == "shelved":
        task.wait_for("approval")
        notes.append(f"{task.id} is not ready in the list, so it waits for `task approve`.")
    elif shelved or task.status == "claimed":
        task.resume()
