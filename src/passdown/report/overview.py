"""A project as it stands. A part that cannot be read is named, and the rest is still there.

Tokens and turns of an interactive session come from the host's transcript, where that has them,
without subagents or cost. What is unknown is null. Refusals are those of the last 200 sessions, and
of the last 500 of a run.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from passdown.base.errors import PassdownError
from passdown.base.redact import scrub
from passdown.contract.entries import Entry
from passdown.handoff.markdown import render_contract
from passdown.handoff.register import Register
from passdown.handoff.seal import Seal
from passdown.handoff.sections import Section, split_sections
from passdown.project import Project
from passdown.report.timeline import Timeline
from passdown.sessions.session import Report
from passdown.settings import Settings, load_settings
from passdown.store.root import project_root
from passdown.tasks.files import TaskBook
from passdown.tasks.task import Task
from passdown.verifier.state import State
from passdown.verifier.verify import verify


class Overview:
    def __init__(self, path: Path, handoff: str | None = None) -> None:
        self.problems: list[str] = []
        self.report: Report | None = None  # None, like the next two, if it cannot be read
        self.tasks: list[Task] | None = None
        self.entries: list[Entry] | None = None
        self.retired: list[Entry] = []
        self.seal: Seal | None = None
        self.sections: list[Section] = []
        self.goal = self.permissions = ""
        self.inherits_goal = False
        self.written = True
        self.is_earlier = False  # the file is broken, and the text is the last good one

        root, settings = project_root(path), None
        with self._reading():
            settings = load_settings(root)
        self.project = Project(path, handoff, settings or Settings())
        with self._reading():
            register = Register(root, handoff=self.project.handoff_name)
            self.entries = register.in_force[::-1]
            self.retired = [entry for entry in reversed(register.entries) if entry.retired]
        with self._reading():
            state = State(self.project)
            self._read_handoff(state)
            if settings:  # a verdict under other settings would be a guess
                self.report, self.permissions = Report(verify(state)), state.authority.describe()
            self.entries = state.entries
        with self._reading():
            self.tasks = TaskBook(root).tasks
        self.timeline = Timeline(self.project.store, self.tasks or [])
        self.problems += self.timeline.problems

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (PassdownError, OSError) as error:
            if str(error) not in self.problems:
                self.problems.append(str(error))

    def _read_handoff(self, state: State) -> None:
        self.seal, self.written = state.seal, state.history.ever_written
        if state.goal_and_source[1] != "the next step":  # the handoff and the tasks show that
            self.goal = state.goal
        self.inherits_goal = state.inherits_goal
        if handoff := state.handoff:
            self.is_earlier = state.broken is not None
            is_json = handoff.is_json or handoff.is_foreign_json
            prose = render_contract(handoff.contract) if is_json else handoff.prose
            self.sections = split_sections(scrub(prose))  # whole: a key spans lines
