"""`[run] notify`: the user's command, told of a question, a halt or the end."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable

from passdown.base.errors import PassdownError
from passdown.base.redact import scrub
from passdown.base.text import one_line, printable
from passdown.handoff.register import Register
from passdown.harness.run import Update
from passdown.project import Project
from passdown.system.processes import run_process
from passdown.tasks.files import TaskBook

SECONDS = 30


class Notifier:
    """The command runs beside the run, which only its failure's warning reaches."""

    def __init__(self, project: Project, report: Callable[[Update], None]) -> None:
        self._root = project.root
        self._command = project.settings.run.notify
        self._report = report
        self._sending: list[threading.Thread] = []

    def update(self, update: Update) -> None:
        if self._command and update.kind == "closed" and update.status == "waiting":
            self.send("question", self._question_of(update.task), update.task)

    def _question_of(self, task: str) -> str:
        with contextlib.suppress(PassdownError):
            if question := Register(self._root).get(TaskBook(self._root).get(task).waits_for):
                return f'Task {task} asks: {question.text}\npassdown answer {question.id} "..."'
        return f"Task {task} waits for a person.\npassdown task show {task}"

    def send(self, event: str, message: str, task: str = "") -> None:
        if self._command:
            thread = threading.Thread(target=self._run, args=(event, message, task), daemon=True)
            thread.start()
            self._sending.append(thread)

    def wait(self) -> None:
        for thread in self._sending:
            thread.join()

    def _run(self, event: str, message: str, task: str) -> None:
        message = printable(scrub(message))
        env = {
            "PASSDOWN_EVENT": event,
            "PASSDOWN_MESSAGE": one_line(message, 1000),
            "PASSDOWN_TASK": task,
            "PASSDOWN_PROJECT": str(self._root),
        }
        try:
            ran = run_process(self._command, self._root, SECONDS, env=env, stdin=f"{message}\n")
        except (OSError, ValueError) as error:
            fault = f"could not start: {error}"
        else:
            if ran.code == 0:
                return
            fault = f"failed with exit {ran.code}: {one_line(scrub(ran.stderr))}".rstrip(": ")
            if ran.timed_out:
                fault = f"was ended after {SECONDS} seconds"
        self._report(Update("warning", f"The `notify` command {fault}"))
