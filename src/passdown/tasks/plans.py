"""A plan is a file that holds its goal, and the tasks whose `source` is that file."""

from __future__ import annotations

import contextlib
import os
import re
from pathlib import Path

from passdown.base.errors import PassdownError
from passdown.store.layout import DATA_DIR
from passdown.system.files import read_text, refuse_stray_link
from passdown.tasks.files import TaskBook
from passdown.tasks.task import Task

PLANS = f"{DATA_DIR}/plans"


def new_plan_file() -> str:
    """A random name cannot collide across branches."""
    return f"{PLANS}/{os.urandom(4).hex()}.md"


def is_planned(task: Task) -> bool:
    return bool(re.fullmatch(rf"{re.escape(PLANS)}/\w+\.md", task.source))


def awaits_approval(task: Task) -> bool:
    """Whether it belongs to a plan that no person has approved."""
    return is_planned(task) and task.waits_for == "approval"


def goal_in(root: Path, plan_file: str) -> str:
    """Blank if the file is gone, or cannot be read."""
    with contextlib.suppress(PassdownError):
        refuse_stray_link(root / plan_file, root)
        return read_text(root / plan_file).text.strip()
    return ""


def plan_file_for(root: Path, task_id: str = "") -> str:
    """That of the task's own plan, else of the newest approved one. Blank if there is none."""
    if not (root / PLANS).is_dir():
        return ""
    try:
        approved = [t for t in TaskBook(root).tasks if is_planned(t) and not awaits_approval(t)]
    except PassdownError:
        return ""
    for task in approved:
        if task.id == task_id:
            return task.source
    return approved[-1].source if approved else ""
