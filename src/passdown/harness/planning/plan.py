"""Make a planner's answer into waiting tasks, and approve or drop them together."""

from __future__ import annotations

import itertools
import re
from typing import NamedTuple

from passdown.base.errors import PassdownError, Refused
from passdown.base.redact import redact
from passdown.base.text import listing, one_line, plural, printable
from passdown.harness.planning.answer import Answer, Row
from passdown.harness.task_actions import tidy_task
from passdown.project import Project
from passdown.records.caller import require_person
from passdown.system.atomic import write_atomic
from passdown.tasks.files import TaskBook, is_task_id
from passdown.tasks.plans import awaits_approval, goal_in, new_plan_file
from passdown.tasks.task import Task


class Plan(NamedTuple):
    file: str
    goal: str
    tasks: list[Task]


def waiting_plan(project: Project) -> Plan | None:
    """The newest, with those of its tasks that still wait."""
    waiting = [task for task in TaskBook(project.root).tasks if awaits_approval(task)]
    if not waiting:
        return None
    file = waiting[-1].source
    return Plan(file, goal_in(project.root, file), [t for t in waiting if t.source == file])


def draft_plan(book: TaskBook, request: str, answer: Answer) -> Plan:
    """Writes nothing. An error's message says what the planner must correct."""
    file = new_plan_file()
    ids = _free_ids(book, answer.rows)
    renamed = {row.id.lower(): id_ for row, id_ in zip(answer.rows, ids, strict=True)}
    tasks = []
    for place, (row, id_) in enumerate(zip(answer.rows, ids, strict=True)):
        task = book.new(row.title, id_)
        task.order += place
        task.details = row.details
        task.check = row.check
        task.source = file
        task.wait_for("approval")
        try:
            after = [renamed.get(name.lower()) or book.get(name).id for name in row.after]
            tidy_task(task)
        except PassdownError as error:
            raise PassdownError(f"In task `{id_}`: {error.message}") from None
        task.after = list(dict.fromkeys(after))
        tasks.append(task)
    book.refuse_cycles(tasks)
    goal = request
    if answer.goal and answer.goal not in request:
        goal += f"\n\nIn the planner's words: {one_line(redact(answer.goal)[0], 500)}"
    return Plan(file, goal, tasks)


def _free_ids(book: TaskBook, rows: list[Row]) -> list[str]:
    """Each row's own id, or the nearest one that is safe and not taken."""
    given = [row.id.lower() for row in rows]
    for name in given:
        if name and given.count(name) > 1:
            raise PassdownError(f"Two tasks have the id `{one_line(name, 80)}`.")
    taken = {task.id.lower() for task in book.tasks}
    ids = []
    for number, row in enumerate(rows, 1):
        wanted = redact(row.id)[0] or str(number)
        safe = "-".join(re.findall(r"[A-Za-z0-9]+", wanted))[:56].rstrip("-") or "task"
        names = itertools.chain([wanted, safe], (f"{safe}-{n}" for n in itertools.count(2)))
        held = taken.union(name for name in given if name != row.id.lower())
        ids.append(next(name for name in names if is_task_id(name) and name.lower() not in held))
        taken.add(ids[-1].lower())
    return ids


def save_plan(project: Project, request: str, answer: Answer) -> Plan:
    with project.store.lock():
        book = TaskBook(project.root)
        plan = draft_plan(book, request, answer)
        write_atomic(project.root / plan.file, f"{printable(plan.goal)}\n".encode())
        for task in plan.tasks:
            book.save(task)
    project.store.log("plan", f"{plural(len(plan.tasks), 'task')}: {one_line(request)}")
    return plan


def approve_plan(project: Project, plan: Plan) -> None:
    """Approve exactly what the person was shown."""
    require_person("plan")
    with project.store.lock():
        book = TaskBook(project.root)
        if changed := [task.id for task in plan.tasks if book.find(task.id) != task]:
            raise Refused(
                f"{listing(changed)} changed after the plan was shown, so nothing is approved.",
                "See it again with `passdown plan`.",
            )
        for task in plan.tasks:
            task.resume()
            book.save(task)
    project.store.log("approve", f"the plan of {listing([task.id for task in plan.tasks])}")


def drop_plan(project: Project, plan: Plan) -> None:
    require_person("plan")
    ids = [task.id for task in plan.tasks]
    with project.store.lock():
        book = TaskBook(project.root)
        others = [task for task in book.tasks if task.id not in ids]
        if held := [t.id for t in others if not t.finished and set(t.after).intersection(ids)]:
            raise Refused(
                f"{listing(held)} cannot start before a task of this plan.",
                f"Drop that first, or use `passdown task edit {held[0]} --not-after ID`.",
            )
        for name in ids:
            book.delete(book.get(name))
        if all(task.source != plan.file for task in others):
            (project.root / plan.file).unlink(missing_ok=True)
    project.store.log("drop", f"the plan of {listing(ids)}")
