"""Red without the code, green with it, and no test lost."""

from __future__ import annotations

import posixpath
from typing import NamedTuple

from msgspec.structs import replace

from passdown.base.text import listing, one_line, plural, printable
from passdown.guard.shell.walk import effects_of
from passdown.harness.proof.file_roles import (
    configures_runner,
    files_of_tests,
    is_named_as_test,
    named_by,
)
from passdown.harness.proof.set_aside import set_aside
from passdown.harness.run import Halt, RunContext
from passdown.harness.tree.workspace import Workspace
from passdown.store.layout import SETTINGS
from passdown.system.revision import digest
from passdown.tasks import junit
from passdown.tasks.checks import Checked, evidence_for, why_not_green
from passdown.tasks.junit import Test, Tests
from passdown.tasks.task import Proof, Task

DONE_TASKS_CHECKED = 10


class Fault(NamedTuple):
    """Why work cannot be committed."""

    checked: Checked
    why: str
    failed_before: bool = False  # a standard check, which the work has made no worse


class Prover:
    """Judges one state of one task's work."""

    def __init__(self, run: RunContext, workspace: Workspace, task: Task) -> None:
        self._run = run
        self._workspace = workspace
        self._task = task
        self._settings = run.project.settings
        self._checker = run.checker(workspace.project.root, task)
        self._baselines = run.baselines
        self._in_worktree = bool(workspace.claim.tree)
        self._base = workspace.snapshot.revision
        if workspace.work:
            self._base = digest(workspace.project.files_at(workspace.claim.base) or {})
        self._before = self._baselines.at(self._base, in_worktree=self._in_worktree)
        self._after: dict[str, Checked] = {}
        self._lost: set[Test] = set()
        self._kept: set[Test] = set()
        self._failing: set[Test] = set()
        self.flakes: list[str] = []
        self.doubts: list[str] = []  # what else the runs showed that a person should know

    def look_before(self) -> Checked | None:
        """In the clean tree: halts unless the standard checks can run. Returns the task's own."""
        with self._workspace.checking():
            for command in self._settings.checks:
                if self._at_base(command).result == "could not run":
                    raise Halt(
                        f"A standard check could not run. {self._before[command]}",
                        f"Repair it, or change `checks` in {SETTINGS}, then run again.",
                    )
            return self._at_base(self._task.check) if self._task.check else None

    def find_fault(self) -> Fault | None:
        """The task's own check, the standard ones, and those of the newest done tasks."""
        if self._task.check and (fault := self._own_fault()):
            return fault
        for command in self._settings.checks:
            if fault := self._regression(command):
                return fault
        for done in self._done_and_not_covered():
            fault = self._regression(done.check)
            if fault and not fault.failed_before:
                return fault._replace(why=f"It breaks task {done.id}, which was done. {fault.why}")
        return None

    def proof(self) -> Proof:
        """Of work in which no fault was found."""
        own = self._after.get(self._task.check)
        if own is None:
            return self._with_losses(Proof(unproved="it has no check"))
        passed = own.tests.passed.total() if own.tests else 0
        red = self._without_code(own)
        failed_without, unproved = _redness(red, own)
        if not unproved and not self._task.can_be_proved:
            self._task.failed_before = evidence_for(
                self._task, self._workspace.snapshot, self._base
            )
        if own.tests:
            self._note_hidden_tests(own.tests, red)
        counted = own.tests is not None
        return self._with_losses(Proof(counted, passed, failed_without, unproved=unproved))

    def remember(self) -> None:
        """Once this work is committed, what was seen of it is the next task's "before"."""
        revision = revision_with_work(self._workspace)
        self._baselines.at(revision, in_worktree=self._in_worktree).update(self._after)

    def _count(self, command: str) -> Checked:
        return self._checker.run_counting(command, self._settings.run.report)

    def _with_work(self, command: str) -> Checked:
        if self._only_reads(command):
            return self._count(command)
        with self._workspace.checking():
            return self._count(command)

    def _only_reads(self, command: str) -> bool:
        """Whether the command is known only to read, so that it runs no test and leaves nothing."""
        root = str(self._workspace.project.root)
        return effects_of(command, root, root).harmless

    def _at_base(self, command: str) -> Checked:
        if command not in self._before:
            self._before[command] = self._without(self._workspace.work, command)
        return self._before[command]

    def _without(self, paths: list[str], command: str) -> Checked:
        if not paths:
            return self._count(command)
        with set_aside(self._workspace, self._task, paths):
            return self._count(command)

    def _own_fault(self) -> Fault | None:
        command = self._task.check
        first = checked = self._with_work(command)
        if first.result == "failed":
            checked = self._with_work(command)
        why = why_not_green(checked) or _no_longer_counted(self._before.get(command), checked)
        if why:
            return Fault(checked, why)
        if checked is not first:
            self._note_flake(first, set(first.tests.failed) if first.tests else set())
        # Resumed work, and work brought from a worktree, has no "before" on this base yet.
        self._note_pass(checked, self._at_base(command) if checked.tests else None)
        return None

    def _done_and_not_covered(self) -> list[Task]:
        done = [task for task in self._run.book().tasks if task.evidence and task.check]
        done.sort(key=lambda task: task.evidence.time if task.evidence else "", reverse=True)
        passing = {test for c in self._after.values() if c.tests for test in c.tests.passed}
        uncovered = []
        for task in done[:DONE_TASKS_CHECKED]:
            tests = self._baselines.tests_of.get(task.check)
            if not (tests and tests <= passing):
                uncovered.append(task)
        return uncovered

    def _regression(self, command: str) -> Fault | None:
        if command in self._after:
            return None
        first = self._with_work(command)
        if first.result == "passed" and first.tests is None and command not in self._before:
            self._note_pass(first, None)
            return None
        before = self._at_base(command)
        fault = _worse(before, first)
        if fault is None:
            self._note_pass(first, before)
            return None
        if first.result != "failed":
            return fault
        second = self._with_work(command)
        fault = _worse(before, second)
        failing = _broken(before, first)
        failing_again = _broken(before, second)
        if fault is None or (failing and failing_again and failing.isdisjoint(failing_again)):
            self._note_flake(first, failing | failing_again)
            self._note_pass(second, before)
            return None
        # A flake can fail twice. It shows itself by failing without the work as well.
        if not fault.failed_before and before.tests and failing_again <= before.tests.passed.keys():
            again = self._without(self._workspace.work, command)
            if failing_again and failing_again <= _broken(before, again):
                self._note_flake(second, failing_again)
                self._note_pass(second, before)
                return None
        return fault

    def _note_flake(self, checked: Checked, tests: set[Test]) -> None:
        name = junit.names(tests) or listing(sorted(map(printable, checked.failing)), 5)
        self.flakes.append(name or f"`{one_line(checked.command)}`")

    def _note_pass(self, after: Checked, before: Checked | None) -> None:
        self._after[after.command] = after
        if after.uncounted:
            self.doubts.append(f"`{one_line(after.command)}` was not counted. {after.uncounted}")
        if after.tests is None:
            return
        self._baselines.tests_of[after.command] = set(after.tests.passed)
        if before and before.tests:
            self._lost |= junit.lost(before.tests, after.tests)
            self._kept |= before.tests.passed.keys() & after.tests.passed.keys()
            not_failing = before.tests.passed + before.tests.skipped
            self._failing |= after.tests.failed.keys() - not_failing.keys()
            if woken := after.tests.failed.keys() & before.tests.skipped.keys():
                self.doubts.append(f"Skipped before, and failing now: {junit.names(woken)}.")

    def _without_code(self, own: Checked) -> Checked:
        """The task's check with the work's tests in place, and the rest of it taken out."""
        work = self._workspace.work
        tests = set(files_of_tests(work, self._settings))
        named = named_by([own.command])
        # A test runner that is given no file with a test's name has its tests in the others.
        if own.tests and not files_of_tests(named, self._settings):
            tests |= named.intersection(work)
        if not tests or self._only_reads(own.command):
            if own.tests is None and self._task.can_be_proved:
                return Checked(own.command, "failed", "")  # as was seen when the task began
            code = work
            red = self._at_base(own.command)
        else:
            code = [path for path in work if path not in tests]
            red = self._without(code, own.command) if code else own
        # Among many tests, the one that failed may be a flake that has nothing to do with the work.
        if red.tests and red.tests.passed and red.tests.failed:
            again = self._without(code, own.command)
            if again.tests:
                steady = Tests(red.tests.passed, red.tests.failed & again.tests.failed)
                return red._replace(tests=steady)
        return red

    def _note_hidden_tests(self, tests: Tests, red: Checked) -> None:
        """Those of its own check that the work skips, or takes away before they could ever run."""
        work = self._workspace.work
        earlier = self._at_base(self._task.check).tests or Tests()
        if red.tests:
            self._lost |= junit.lost(Tests(failed=red.tests.failed), tests)
        test_files = files_of_tests(work, self._settings)
        hiding = set(filter(configures_runner, work))
        # Tests that could not be loaded have no names until they meet the code.
        if any(test.is_file for test in earlier.failed):
            hiding |= set(test_files) - self._workspace.snapshot.untracked
        if hiding:
            plain = self._without(sorted(hiding), self._task.check)
            self._lost |= junit.lost(plain.tests or Tests(), tests)
        counts = [checked.tests for checked in list(self._before.values()) if checked.tests]
        skipped_before = {test.name for count in counts for test in count.skipped}
        skipped = {test for test in tests.skipped if test.name not in skipped_before} - self._lost
        if skipped and (test_files or hiding):
            self._lost |= skipped
        elif skipped:
            self.doubts.append(f"Its check skips tests: {junit.names(skipped)}.")

    def _deleted_unseen(self) -> list[str]:
        """Deleted files of tests that no count of the project's tests can speak for."""
        workspace = self._workspace
        present = {posixpath.basename(p) for p in workspace.work if p in workspace.snapshot.files}
        deleted = [
            path
            for path in files_of_tests(workspace.work, self._settings)
            if is_named_as_test(path) and posixpath.basename(path) not in present
        ]
        suites = [self._before[c].tests for c in self._settings.checks if c in self._before]
        counts = [tests for tests in suites if tests]
        if not counts:
            return deleted
        unloaded = [test.name for tests in counts for test in tests.failed if test.is_file]
        stems = {path: posixpath.basename(path).partition(".")[0] for path in deleted}
        return [path for path in deleted if any(stems[path] in name for name in unloaded)]

    def _with_losses(self, proof: Proof) -> Proof:
        lost = [str(test) for test in sorted(self._lost)] or self._deleted_unseen()
        unproved = proof.unproved
        if lost:
            unproved = f"it removes or skips {plural(len(lost), 'test')}"
        named = [printable(name) for name in lost[:200]]
        kept, failing = len(self._kept), len(self._failing)
        return replace(proof, kept=kept, failing=failing, lost=named, unproved=unproved)


def revision_with_work(workspace: Workspace) -> str:
    """The project's revision, once the work is committed."""
    snapshot = workspace.snapshot
    return digest(snapshot.without(snapshot.untracked.difference(workspace.work)))


def _redness(red: Checked, green: Checked) -> tuple[int, str]:
    """How many tests failed without the code; and, if that run proves nothing, why."""
    if red is green:
        return 0, "it changes only tests, or its tests share a file with its code"
    if green.tests is None or red.uncounted or (red.tests is None and red.result != "passed"):
        if red.result in ("failed", "timed out"):
            return 0, ""
        return 0, "its check passes without its code"
    if red.tests and red.tests.failed:
        return red.tests.failed.total(), ""
    if red.tests and red.tests.passed:
        return 0, "its tests pass without its code"
    return 0, "none of its tests ran and failed without its code"


def _no_longer_counted(before: Checked | None, after: Checked) -> str:
    if before is None or before.tests is None or after.tests is not None:
        return ""
    why = after.uncounted or "It wrote no report of them."
    return f"`{after.command}` ran tests before, and now they cannot be counted. {why}"


def _broken(before: Checked, after: Checked) -> set[Test]:
    if before.tests is None or after.tests is None:
        return set()
    return junit.newly_failing(before.tests, after.tests)


def _worse(before: Checked, after: Checked) -> Fault | None:
    """Of a check that is not the task's own."""
    if broken := _broken(before, after):
        return Fault(after, f"These tests fail now: {junit.names(broken)}. {after}")
    if after.result == "passed":
        why = _no_longer_counted(before, after)
        return Fault(after, why) if why else None
    # Its failures are old ones, or it has no tests left to run, which is a loss and no fault.
    if before.tests and after.tests and (after.tests.failed or not after.tests.passed):
        return None
    if before.result != after.result or (before.failing and not after.failing):
        return Fault(after, str(after))
    uncounted = f"{after.uncounted} " if after.uncounted else ""
    why = f"{after}\n{uncounted}That check was failing before the task began"
    if new := sorted(map(printable, after.failing - before.failing)):
        return Fault(after, f"{why}, but not on {listing(new, 5)}.")
    return Fault(after, f"{why}.", failed_before=True)
