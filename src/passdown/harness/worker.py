"""Work on one task until it is finished, stuck, or has to wait."""

from __future__ import annotations

import time

from msgspec.structs import replace

from passdown.agents.protocol import Usage
from passdown.base.text import listing, now, printable
from passdown.contract.findings import stops
from passdown.harness.attempt import (
    Judged,
    Judgement,
    attempt_task,
    check_work,
    context_for,
    stored_notes,
    verified,
)
from passdown.harness.attempt_log import correct_result
from passdown.harness.run import Halt, RunContext, Update, UpdateKind
from passdown.harness.run_summary import hand_over
from passdown.harness.tree.commit import land, leave, shelve
from passdown.harness.tree.conflicts import bring_back, conflict_note
from passdown.harness.tree.workspace import Workspace
from passdown.store.layout import SETTINGS
from passdown.system.processes import Cancelled
from passdown.system.revision import digest
from passdown.tasks.checks import Checked, bearing_on_checks, evidence_for
from passdown.tasks.task import SPENDING, Attempt, Task
from passdown.verifier.state import State
from passdown.verifier.verify import verify


def _next_second() -> None:
    """Caches such as Python's miss a change that keeps a file's size and its time in seconds."""
    time.sleep(1.02 - time.time() % 1)


class Worker:
    """In the user's own tree."""

    def __init__(self, run: RunContext, task: Task, workspace: Workspace) -> None:
        self.run, self.task, self.workspace = run, task, workspace
        self._conversation = ""
        self._at_base: dict[tuple[str, str], Checked] = {}  # by commit and command

    def work(self, *, fresh: bool) -> Task:
        """`fresh` is false when the tree already holds the task's unfinished work."""
        try:
            if not fresh or self._prepare():
                while self._attempt():
                    pass
        except Exception:
            self._interrupted()
            raise
        self._say("closed", self.task.title, self.task.status)
        return self.task

    def _say(self, kind: UpdateKind, text: str, status: str = "") -> None:
        task = self.task
        last = task.attempts[-1] if task.attempts else Attempt("", "passed")
        usage = Usage(last.turns, last.tokens, last.cost)
        self.run.report(Update(kind, text, task.id, len(task.attempts), usage, status))

    def _save(self) -> None:
        with self.run.lock:
            self.run.book().save(self.task)

    def _prepare(self) -> bool:
        """See whether the check fails before the work, then bring back any that was parked."""
        task, workspace = self.task, self.workspace
        with self.run.lock:
            verified(self.run.project, context_for(self.run.options, task, []))
        if task.check:
            with workspace.checking():
                before = self.run.checker(workspace.project.root, task).run(task.check)
            if before.result == "could not run":
                self._say("warning", f"Left open, with no attempt spent: {before}")
                self.run.uncheckable.add(task.id)
                workspace.release()
                return False
            task.failed_before = (
                None if before.result == "passed" else evidence_for(task, workspace.snapshot)
            )
            if before.result == "passed":
                self._say("warning", "Its check passes before the work, so it can only be claimed.")
        if task.parked and (conflicts := bring_back(workspace, task)):
            task.attempts.append(Attempt(now(), "conflict", conflict_note(task, conflicts)))
            task.approved = False
        self._save()
        return True

    def _attempt(self) -> bool:
        """Returns whether to make another."""
        run, task = self.run, self.task
        if run.cancel.is_set():
            raise Cancelled
        if reached := run.limit_reached():
            raise Halt(reached, "Run again to go on.")
        if task.approved:  # a person has seen this very work, so it only needs checking again
            result, why, failed = check_work(run, self.workspace, task)
            judged = Judged(Attempt(now(), result, why), failure=failed)
        else:
            judged = attempt_task(run, self.workspace, task, self._conversation)
        self._conversation = judged.conversation if task.long else ""
        task.attempts.append(judged.attempt)
        failed_check = judged.failure
        if judged.attempt.result == "passed":
            setback = self._review() or self._land()
            if setback is None:
                return False
            task.attempts[-1] = replace(judged.attempt, result=setback.result, why=setback.why)
            correct_result(run.project.store, judged.attempt.session, setback.result, setback.why)
            failed_check = setback.failure
        task.approved = False
        if judged.failure and judged.failure.command != task.check:
            self._halt_if_failing_before(judged.failure)
        last = task.attempts[-1]
        self._say("ended", last.why, last.result)
        if last.result in SPENDING:
            task.spent += 1
        if last.result == "question":
            task.wait_for(judged.question or "review")
        elif task.spent >= run.options.attempts:
            task.give_up()
        if task.status == "open" and last.result != "could not run":
            self._go_on()
            return True
        self._leave()
        if failed_check and failed_check.result == "could not run":
            if failed_check.command != task.check:
                raise Halt(
                    f"A standard check could not run. {last.why}", "Repair it, then run again."
                )
            run.uncheckable.add(task.id)
        return False

    def _halt_if_failing_before(self, failure: Checked) -> None:
        """No session can be expected to pass a standard check that fails without its work too."""
        task = self.task
        if failure.result == "could not run":
            return
        before = self._without_work(failure)
        if before.result != failure.result or (before.failing and not failure.failing):
            return  # it passed then, or fails now for another kind of reason
        last = task.attempts[-1]
        new = [stored_notes(name) for name in sorted(failure.failing - before.failing)]
        note = "That standard check was failing before the task began"
        note += f", but not on {listing(new, 5)}." if new else "."
        task.attempts[-1] = last = replace(last, why=f"{last.why}\n{note}")
        correct_result(self.run.project.store, last.session, last.result, last.why)
        # The work broke something more; or, with no proof of its own, that repair may be the task.
        if new or not task.can_be_proved:
            return
        self._say("ended", last.why, last.result)
        self._leave()
        kept = f" Its work is kept on {task.parked}." if task.parked else ""
        raise Halt(
            f"Task {task.id} passes its own check, but the standard check `{failure.command}` was"
            f" failing before it began, and still fails. No attempt is spent.{kept}",
            f"Make that check pass, or narrow `checks` in {SETTINGS} to leave out the tests of"
            " unfinished tasks, then run again. If another task repairs it, run that one first"
            " with --task ID.",
        )

    def _without_work(self, failure: Checked) -> Checked:
        """Run the check on the base, in this very tree: another would lack the ignored files."""
        task, workspace = self.task, self.workspace
        key = workspace.claim.base, failure.command
        if not workspace.work:
            return failure
        if key not in self._at_base:
            _next_second()
            shelve(workspace, task)  # after a crash, the next run finds the work parked
            try:
                self._save()
                with workspace.checking():
                    checker = self.run.checker(workspace.project.root, task)
                    self._at_base[key] = checker.run(failure.command)
            finally:
                _next_second()
                bring_back(workspace, task)
                workspace.claim.closing = None
                workspace.save()
        return self._at_base[key]

    def _review(self) -> Judgement | None:
        task, review = self.task, self.run.options.review
        commands = [task.check, *self.run.project.settings.checks]
        task.review = [printable(p) for p in bearing_on_checks(self.workspace.work, commands)]
        if review is None or task.approved:
            return None
        with self.run.lock:
            answer = review(task, self.workspace.diff())
        if answer is None:
            how = f"`passdown task approve {task.id}`"
            return Judgement("question", f"Its work waits for review: {how}.")
        if answer is True:
            return None
        return Judgement("failed", f"A person sent the work back. {answer or ''}")

    def _land(self) -> Judgement | None:
        return self._commit(self.workspace)

    def _commit(self, workspace: Workspace) -> Judgement | None:
        snapshot = workspace.snapshot
        evidence = None
        if self.task.can_be_proved:
            ours = snapshot.without(snapshot.untracked.difference(workspace.work))
            evidence = evidence_for(self.task, snapshot, digest(ours))
        finished = replace(self.task)  # a copy, since the commit may be refused
        finished.finish(evidence)
        if refusal := land(workspace, finished):
            why = f"The checks passed, but the commit was refused. {stored_notes(refusal)}"
            return Judgement("failed", why)
        self.task = finished
        self._say("ended", "", "passed")
        return None

    def _go_on(self) -> None:
        self._save()
        hand_over(self.run.project, self.task, self.workspace.work)

    def _leave(self) -> None:
        with self.run.lock:
            refusal = leave(self.run.project, self.workspace, self.task, commit=True)
        if refusal:
            self._say("warning", f"Its notes are saved, but not committed: {refusal}")

    def _interrupted(self) -> None:
        workspace = self.workspace
        if (
            workspace.claim.phase != "working"
            or not workspace.store.path(workspace.claim.name).exists()
        ):
            return
        workspace.pause()
        if not workspace.work:
            workspace.release()
        elif not self.run.options.pilot:
            context = context_for(self.run.options, self.task, workspace.work)
            if not stops(verify(State(self.run.project, context))):  # sealing must clear no stop
                hand_over(self.run.project, self.task, workspace.work, "The run was interrupted.")
