"""What a run shows while it works, and when it ends."""

from __future__ import annotations

from typing import Self

import click

from passdown.cli.output import say, talk
from passdown.cli.task import task_line
from passdown.contract.text import one_line
from passdown.harness.run import Summary, Update
from passdown.project.project import Project
from passdown.tasks.task import Task


class Display:
    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        return None

    def update(self, update: Update) -> None:
        if update.kind != "usage":
            talk(
                f"{update.task} {update.kind} {update.status} {one_line(update.text, 400)}".strip()
            )

    def review(self, task: Task, diff: str) -> bool | str | None:
        talk(diff)
        try:
            return click.confirm(f"Commit {task.id}?", err=True)
        except click.Abort:
            return None


def print_summary(project: Project, summary: Summary) -> None:
    for task in summary.tasks:
        say(*task_line(task))
    if summary.halted:
        talk(summary.halted)
