"""Work on a task in a scratch worktree, and merge the result into the user's tree."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Iterator

from msgspec.structs import replace

from passdown.base.errors import Refused, Stopped
from passdown.base.text import listing, printable
from passdown.harness.attempt import Judgement, check_work, context_for, verified
from passdown.harness.jobs.rehearsal import rehearse
from passdown.harness.jobs.setup import (
    lists_dependencies,
    prepare_worktree,
    set_up_again,
    set_up_checkout,
)
from passdown.harness.run import Halt, RunContext, Update
from passdown.harness.tree.claims import Claim, drop_claim, save_claim
from passdown.harness.tree.conflicts import bring_back, conflict_note, merge_parked
from passdown.harness.tree.workspace import Workspace, steady_git
from passdown.harness.tree.worktrees import add_tree, job_folder, remove_tree, share_files
from passdown.harness.worker import Worker
from passdown.system.git import split_names
from passdown.system.processes import Cancelled
from passdown.tasks.task import Task


class TreeWorker(Worker):
    """In a scratch worktree, beside others. Its work reaches the user's tree by way of its ref."""

    def _land(self) -> Judgement | None:
        run, task, tree = self.run, self.task, self.workspace
        has_work = bool(tree.work)
        if has_work:
            task.parked = tree.park(tree.work)
        with run.lock:
            # Without the passing attempt: it has not passed until it has landed.
            run.book().save(replace(task, attempts=task.attempts[:-1]))
            verified(run.project, context_for(run.options, task, []))
            main = Workspace.take(run.project, task.id, run.mark)
            failure: Judgement | None = Judgement("interrupted")
            try:
                failure = self._merge(main, has_work)
            finally:
                if failure and main.claim.phase != "landing":
                    main.look()
                    main.discard(main.work)
                    main.release()
        if failure:
            self._catch_up(main.claim.base)
        return failure

    def _merge(self, main: Workspace, has_work: bool) -> Judgement | None:
        task = self.task
        main.claim.phase = "copy"
        main.save()
        joined, conflicts = merge_parked(main, task, mark=False) if has_work else ([], [])
        if theirs := [printable(path) for path in main.theirs_among(conflicts)]:
            # No newer commit clears this, so as a conflict it would be tried without end.
            return Judgement(
                "failed",
                f"It would overwrite the user's untracked or ignored {listing(theirs)}."
                " Leave that out of the work.",
            )
        if conflicts:
            return Judgement("conflict", conflict_note(task, conflicts))
        alone = main.claim.base == self.workspace.claim.base
        flags = task.flags  # some, such as a flake, show only in the worktree
        judged = check_work(self.run, main, task)
        if judged.result != "passed" and self._only_lacks_setup(main.claim.base):
            setup = set_up_checkout(self.run, main)
            judged = check_work(self.run, main, task)
            if not setup.passed:
                judged = judged._replace(why=f"{judged.why}\n`setup` failed too: {setup.cause}.")
        if judged.result == "passed":
            task.flags = list(dict.fromkeys([*task.flags, *flags]))
            return self._commit(main)
        if joined:
            both = listing([printable(path) for path in joined])
            why = f"Work that landed meanwhile also added to {both}, and both additions were kept."
            return Judgement("conflict", f"{why} After that, {judged.why}")
        where = "after the merge with the other tasks' work"
        if alone:
            where = "in the user's own checkout, though it passed in its worktree"
        return judged._replace(why=f"{judged.why}\nThat was {where}.")

    def _only_lacks_setup(self, head: str) -> bool:
        """Whether the merged work passes where `setup` has run. If not, the work is at fault."""
        if not self.run.project.settings.setup:
            return False
        if head == self.workspace.claim.base:
            return True
        self._catch_up(head)
        return check_work(self.run, self.workspace, self.task).result == "passed"

    def _catch_up(self, head: str) -> None:
        """Move the tree to the newest commit, with the work merged into it."""
        tree = self.workspace
        had_work = bool(tree.work)
        if head == tree.claim.base:
            return
        landed = split_names(tree.git.run("diff", "--name-only", "-z", tree.claim.base, head))
        tree.claim.phase, tree.claim.base = "copy", head
        tree.save()
        tree.discard([path for path in tree.work if path in tree.snapshot.untracked])
        tree.git.run("checkout", "-q", "-f", "--detach", head)
        with self.run.lock:
            share_files(self.run.project, tree.project, self.task.id)
        tree.look()
        if had_work:
            bring_back(tree, self.task)
        if self.run.project.settings.setup and any(map(lists_dependencies, landed)):
            set_up_again(self.run, tree)
        tree.claim.phase = "working"
        tree.save()

    def _go_on(self) -> None:
        with self.run.lock:
            self._save()
            share_files(self.run.project, self.workspace.project, self.task.id)

    def _interrupted(self) -> None:
        tree = self.workspace
        with self.run.lock:
            tree.look()
            saved = self.run.book().get(self.task.id)
            if tree.claim.phase == "working" and tree.work and not saved.finished:
                saved.parked = tree.park(tree.work)
                self.run.book().save(saved)


class Jobs:
    """Gives each task of a run a worktree of its own."""

    def __init__(self, run: RunContext) -> None:
        self._run = run
        self._roots: list[str] = []
        self._spare: dict[str, Workspace] = {}  # the trial's worktree, by the task that it is for

    def prove_worktree(self, ready: list[Task]) -> None:
        """Halts, before any session is paid for, unless the checks work in a worktree."""
        run, first = self._run, ready[0]
        verified(run.project, context_for(run.options, first, []))
        tree = _new_tree(run, first)
        with _removed_on_halt(run, tree.claim):
            self._roots = rehearse(run, tree, ready)
            tree.disown_setup()
        self._spare[first.id] = tree
        if self._roots:
            names = printable(listing(self._roots))
            said = (
                "Python finds this project in your checkout, as after an editable install. In each"
                f" worktree, PYTHONPATH will name that worktree's {names} first."
            )
            run.report(Update("info", said))

    def work(self, task: Task) -> Task:
        run = self._run
        tree = self._spare.pop(task.id, None) or _new_tree(run, task)
        with _removed_on_halt(run, tree.claim):
            tree.claim.phase = "working"
            tree.save()
            same_run = dataclasses.replace(run, import_roots=self._roots)
            task = TreeWorker(same_run, task, tree).work(fresh=True)
        _remove(run, tree.claim)
        return task

    def close(self) -> None:
        """Remove the trial's worktree, if its task never began."""
        for tree in self._spare.values():
            _remove(self._run, tree.claim)


@contextlib.contextmanager
def throwaway_tree(run: RunContext, task: Task) -> Iterator[Workspace]:
    """Its claim stays a copy's, so nothing in it is parked, even after a crash."""
    tree = _new_tree(run, task)
    try:
        yield tree
    finally:
        _remove(run, tree.claim)


def _new_tree(run: RunContext, task: Task) -> Workspace:
    project = run.project
    store = project.store
    folder = job_folder(project)
    git = steady_git(project, run.mark)
    with run.lock:
        claim = Claim(
            task=task.id,
            tree=folder,
            mark=run.mark,
            branch="",
            base=git.commit_id() or "",
            phase="copy",
        )
        save_claim(store, claim)
        tree = add_tree(project, git, folder, claim.base, task.id)
    with _removed_on_halt(run, claim):
        prepare_worktree(run, tree.root, task.id, project.root)
        workspace = Workspace(tree, claim, store)
        workspace.disown_setup()
    return workspace


@contextlib.contextmanager
def _removed_on_halt(run: RunContext, claim: Claim) -> Iterator[None]:
    try:
        yield
    except (Cancelled, Halt, Refused, Stopped):  # after any other, the next run recovers the tree
        _remove(run, claim)
        raise


def _remove(run: RunContext, claim: Claim) -> None:
    with run.lock:
        remove_tree(steady_git(run.project, run.mark), claim.tree)
        drop_claim(run.project.store, claim)
