"""Work on a task in a scratch worktree, and merge the result into the user's tree."""

from __future__ import annotations

from msgspec.structs import replace

from passdown.base.errors import Refused, Stopped
from passdown.base.text import listing, printable
from passdown.harness.attempt import (
    Judgement,
    check_work,
    context_for,
    verified,
)
from passdown.harness.run import Halt, RunContext
from passdown.harness.tree.claims import Claim, drop_claim, save_claim
from passdown.harness.tree.conflicts import bring_back, conflict_note
from passdown.harness.tree.workspace import Workspace, steady_git
from passdown.harness.tree.worktrees import add_tree, remove_tree, scratch_folder, share_files
from passdown.harness.worker import Worker
from passdown.system.processes import Cancelled
from passdown.tasks.task import Task


class TreeWorker(Worker):
    """In a scratch worktree, beside others. Its work reaches the user's tree by way of its ref."""

    def _land(self) -> Judgement | None:
        run, task, tree = self.run, self.task, self.workspace
        if tree.work:
            task.parked = tree.park(tree.work)
        with run.lock:
            # Without the passing attempt: it has not passed until it has landed.
            run.book().save(replace(task, attempts=task.attempts[:-1]))
            verified(run.project, context_for(run.options, task, []))
            main = Workspace.take(run.project, run.project.store, task.id, run.mark)
            failure: Judgement | None = Judgement("interrupted")
            try:
                failure = self._merge(main, bool(tree.work))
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
        if has_work and (conflicts := main.unpark(task.parked)):
            if theirs := [printable(path) for path in main.theirs_among(conflicts)]:
                # No newer commit clears this, so as a conflict it would be tried without end.
                return Judgement(
                    "failed",
                    f"It would overwrite the user's untracked or ignored {listing(theirs)}."
                    " Leave that out of the work.",
                )
            return Judgement("conflict", conflict_note(task, conflicts))
        result, why, failure = check_work(self.run, main, task)
        if result != "passed":
            why += "\nThat was after the merge with the other tasks' work."
            return Judgement(result, why, failure)
        return self._commit(main)

    def _catch_up(self, head: str) -> None:
        """Move the tree to the newest commit, with as much of the work as still applies."""
        tree, had_work = self.workspace, bool(self.workspace.work)
        tree.claim.phase, tree.claim.base = "copy", head
        tree.save()
        tree.discard([path for path in tree.work if path in tree.snapshot.untracked])
        tree.git.run("checkout", "-q", "-f", "--detach", head)
        tree.look()
        if had_work:
            bring_back(tree, self.task)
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


def work_in_tree(run: RunContext, task: Task) -> Task:
    project, store, folder = run.project, run.project.store, scratch_folder()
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
    try:
        setup = run.checker(tree.root, task).first_failure([project.settings.setup])
        if setup:
            raise Halt(
                f"`setup` did not prepare the worktree. {setup}", "Repair it, then run again."
            )
        workspace = Workspace(tree, claim, store)
        workspace.disown_setup()
        claim.phase = "working"
        workspace.save()
        task = TreeWorker(run, task, workspace).work(fresh=True)
    except (Cancelled, Halt, Refused, Stopped):  # after any other, the next run recovers the tree
        _remove(run, claim)
        raise
    _remove(run, claim)
    return task


def _remove(run: RunContext, claim: Claim) -> None:
    with run.lock:
        remove_tree(steady_git(run.project, run.mark), claim.tree)
        drop_claim(run.project.store, claim)


def prove_worktree(run: RunContext) -> None:
    """Halts, before any session is paid for, unless the checks work in a worktree."""
