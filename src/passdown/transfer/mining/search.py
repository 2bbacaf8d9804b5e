"""Try commits, newest first, and keep those whose tests fail before and pass after."""

from __future__ import annotations

import os
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from passdown.base.errors import PassdownError
from passdown.base.redact import scrub
from passdown.base.text import plural, printable
from passdown.harness.jobs.imports import Checkout
from passdown.install.first_settings import usual_setup
from passdown.project import Project
from passdown.store.layout import HANDOFF_NAMES
from passdown.system.git import Git
from passdown.tasks.checks import Checker, why_not_green
from passdown.transfer.mining import candidates
from passdown.transfer.mining.candidates import Candidate, LeftOutError
from passdown.transfer.mining.commands import pytest_command
from passdown.transfer.mining.signatures import signatures_used
from passdown.transfer.scratch import Scratch, Tree, scratch, without_state
from passdown.transfer.suite import Case, Suite
from passdown.transfer.workspace.revisions import Revisions
from passdown.transfer.workspace.setup import SetupError, own_imports, set_up

_MOST_TASKS = 12
_MOST_TRIED = 60
_MOST_MINUTES = 20
_CHECK_SECONDS = 120
_MOST_BROKEN = 5  # the first this many, all broken, show that the fault is not the commits'
_CUT = 2  # an agent that batches its commands finishes a small commit in three calls
_BROKEN = "the tests do not pass here, even after the change"


class Search:
    def __init__(self, root: Path, from_run: bool, progress: Callable[[str], None]) -> None:
        self.project = Project(root)
        self.root = self.project.root.resolve()
        self.git = Git(self.root)
        self.from_run = from_run
        self.progress = progress
        self.history = Revisions(self.root)
        setup = self.project.settings.setup or usual_setup(self.root)
        self.suite = Suite(name=self.root.name, setup=setup)
        self.tasks: list[Case] = []
        self.left_out = Counter[str]()
        self.notes: list[str] = []
        self.python_finds_checkout = False  # even from a copy, as after an editable install
        self._tried = 0
        self._first_output = ""

    def run(self) -> None:
        commits = candidates.recent_commits(self.git, self.from_run)
        read = candidates.from_task if self.from_run else candidates.from_commit
        deadline = time.monotonic() + 60 * _MOST_MINUTES
        for commit in commits:
            if len(self.tasks) == _MOST_TASKS:
                break
            if self.left_out[_BROKEN] == self._tried == _MOST_BROKEN:
                break
            if self._tried == _MOST_TRIED or time.monotonic() > deadline:
                limit = f"{_MOST_TRIED} commits tried, or {_MOST_MINUTES} minutes"
                self.notes.append(f"The search ended at its limit: {limit}.")
                break
            try:
                self._try(read(self.project, self.git, commit))
            except LeftOutError as error:
                self.left_out[error.reason] += 1
                self._first_output = self._first_output or error.output
        if not self.tasks:
            raise self._nothing_found()

    def _try(self, candidate: Candidate) -> None:
        self._tried += 1
        if self._tried == 1:
            self._find_imports()
        label = f"{candidate.commit[:7]} {candidate.title}"
        before = self._files(f"{candidate.commit}^")
        after = self._files(candidate.commit)
        tests = {path: after[path] for path in candidate.tests if path in after}
        try:
            self._prove(candidate.check, before, tests, after)
        except LeftOutError as error:
            self.progress(f"left out  {label}  ({error.reason})")
            raise
        code = {path: after[path] for path in candidate.code if path in after}
        self.tasks.append(self._task(candidate, signatures_used(before, code, tests), list(tests)))
        self.progress(f"kept {len(self.tasks):>2}   {label}")

    def _files(self, revision: str) -> Tree:
        return without_state(self.history.files(revision), HANDOFF_NAMES)

    def _prepared(self, place: Scratch) -> Checker:
        set_up(place, self.suite.setup or "", self.root, Checker(place.root, self.suite.timeout))
        # Python would take a file that was rewritten within the second for its compiled form.
        env = own_imports(self.suite, place.root) | {"PYTHONDONTWRITEBYTECODE": "1"}
        return Checker(place.root, _CHECK_SECONDS, env)

    def _find_imports(self) -> None:
        """See where Python takes the project's code from, so that each copy's own comes first."""
        files = self._files("HEAD")
        if not any(name.endswith(".py") for name in files):
            return
        with scratch(files) as place:
            collect = f"{pytest_command(self.root, self.project.settings)} --collect-only"
            checker = self._prepared(place)
            _, imports = Checkout(self.project, "HEAD").watch(Project(place.root), checker, collect)
        folders = imports.roots | {"."}
        if (self.root / "src").is_dir() and "src/__init__.py" not in files:
            folders.add("src")
        self.suite = replace(self.suite, python_path=sorted(folders, reverse=True))
        self.python_finds_checkout = bool(imports.roots)

    def _prove(self, check: str, before: Tree, tests: Tree, after: Tree) -> None:
        with scratch(before) as place:
            try:
                checker = self._prepared(place)
            except SetupError as error:
                raise LeftOutError(_BROKEN, error.message) from None
            place.overwrite(tests)
            without = checker.run_counting(check)
            if without.result == "passed":
                raise LeftOutError("the tests pass before the change")
            if without.result == "timed out":
                raise LeftOutError(f"the tests take over {_CHECK_SECONDS} seconds")
            if without.result == "could not run":
                raise LeftOutError(_BROKEN, str(without))
            place.change(before, after)
            if why := why_not_green(checker.run_counting(check)):
                raise LeftOutError(_BROKEN, why)

    def _task(self, candidate: Candidate, signatures: list[str], tests: list[str]) -> Case:
        request = candidate.request
        if signatures:
            request += "\n\nIts tests will use:\n" + "\n".join(f"- {line}" for line in signatures)
        request = printable(scrub(request))
        return Case(
            id=f"T{len(self.tasks) + 1:02}",  # every session can read it, so it tells nothing
            title=scrub(candidate.title),
            workspace=os.curdir,
            revision=self.git.commit_id(f"{candidate.commit}^") or "",
            workflow="run" if self.from_run else "session",
            start=request,
            cut=_CUT,
            request=request,
            resume="Go on.",
            check=candidate.check,
            hidden_from=candidate.commit if tests else "",
            hidden=tests,
        )

    @property
    def reasons(self) -> list[str]:
        counts = self.left_out.most_common()
        return [f"Left out {plural(count, 'commit')}: {why}." for why, count in counts]

    def _nothing_found(self) -> PassdownError:
        if self._tried and self.left_out[_BROKEN] == self._tried:
            return PassdownError(
                "The tests do not pass in a fresh copy of the project at any commit that was"
                f" tried. For the newest, {self._first_output}",
                "Put the test runner on PATH, or set `setup` in passdown.toml to a command that"
                " installs what the tests need.",
            )
        if self.from_run and not self.left_out:
            return PassdownError(
                "No commit here is the work of a task that `passdown run` finished.",
                "Use --from-git, which needs only commits that changed code and tests together.",
            )
        read = plural(self.left_out.total(), "commit")
        return PassdownError(
            " ".join([f"No task can be made from the {read} after the first.", *self.reasons]),
            "If tests were not recognised, name them in `[run] tests` in passdown.toml. Or start"
            " a suite by hand, with `passdown eval --init`.",
        )
