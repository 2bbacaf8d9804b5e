"""Work on one task until it is finished, stuck, or has to wait."""

from __future__ import annotations

from msgspec.structs import replace

from passdown.agents.protocol import Usage
from passdown.base.text import listing, now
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
from passdown.harness.attempt_log import correct_result, load_log
from passdown.harness.proof.prover import Prover, revision_with_work
from passdown.harness.run import Halt, RunContext, Update, UpdateKind
from passdown.harness.run_summary import INTERRUPTED, hand_over
from passdown.harness.tree.commit import land, leave
from passdown.harness.tree.conflicts import bring_back, conflict_note
from passdown.harness.tree.workspace import Workspace
from passdown.store.layout import SETTINGS
from passdown.tasks.checks import evidence_for
from passdown.tasks.task import SPENDING, Attempt, Task
from passdown.verifier.state import State
from passdown.verifier.verify import verify

_PASSES_ALREADY = "Its check passes before the work, so only new tests can prove it."


def _paused_conversation(run: RunContext, task: Task) -> str:
    """That of a session which waited for a person, if the same agent is to go on."""
    last = task.attempts[-1] if task.attempts else None
    if last is None or last.result != "question" or last.agent not in run.agent.name.split(","):
        return ""
    log = load_log(run.project.store, last.session)
    return log.outcome.conversation if log and log.outcome else ""


class Worker:
    """In the user's own tree."""

    def __init__(self, run: RunContext, task: Task, workspace: Workspace) -> None:
        self.run = run
        self.task = task
        self.workspace = workspace
        self._conversation = _paused_conversation(run, task)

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
        self.run.report(Update(kind, text, task.id, task.attempts_made, usage, status))

    def _save(self) -> None:
        with self.run.lock:
            self.run.book().save(self.task)

    def _prepare(self) -> bool:
        """See whether the check fails before the work, then bring back any that was parked."""
        task, workspace = self.task, self.workspace
        with self.run.lock:
            verified(self.run.project, context_for(self.run.options, task, []))
        try:
            before = Prover(self.run, workspace, task).look_before()
        except Halt:
            workspace.release()
            raise
        if before and before.result == "could not run":
            self._say("warning", f"Left open, with no attempt spent: {before}")
            self.run.uncheckable.add(task.id)
            workspace.release()
            return False
        if before:
            failed = before.result != "passed"
            task.failed_before = evidence_for(task, workspace.snapshot) if failed else None
            if not failed:
                self._say("warning", _PASSES_ALREADY)
        if task.parked and (conflicts := bring_back(workspace, task)):
            task.attempts.append(Attempt(now(), "conflict", conflict_note(task, conflicts)))
            task.approved = False
        self._save()
        return True

    def _attempt(self) -> bool:
        """Returns whether to make another."""
        run, task = self.run, self.task
        run.halt_at_limit()
        if task.approved:  # a person has seen this very work, so it only needs checking again
            judgement = check_work(run, self.workspace, task)
            judged = Judged(Attempt(now(), judgement.result, judgement.why), judgement)
        else:
            judged = attempt_task(run, self.workspace, task, self._conversation)
        self._conversation = judged.conversation if task.long else ""
        task.attempts.append(judged.attempt)
        if judged.judgement.result != "passed":
            return self._after_setback(judged.judgement, judged.question)
        setback = self._review()
        if setback:
            self._conversation = judged.conversation
        else:
            setback = self._land()
        if setback is None:
            return False
        task.attempts[-1] = replace(judged.attempt, result=setback.result, why=setback.why)
        for_review = setback.result == "question"
        shown = "review" if for_review else setback.result
        correct_result(run.project.store, judged.attempt.session, shown, setback.why)
        return self._after_setback(setback, judged.question, for_review=for_review)

    def _after_setback(
        self, judgement: Judgement, question: str, *, for_review: bool = False
    ) -> bool:
        """Returns whether to make another attempt. Work that waits for review keeps its proof."""
        task = self.task
        task.approved = False
        if not for_review:
            task.proof = None
            task.flags = []
        self._say("ended", judgement.why, "review" if for_review else judgement.result)
        self._halt_if_failing_before(judgement)
        if judgement.result in SPENDING:
            task.spent += 1
        if judgement.result == "question":
            task.wait_for(question or "review")
        elif task.spent >= self.run.options.attempts:
            task.give_up()
        if task.status == "open":
            self._go_on()
            return True
        self._leave()
        return False

    def _halt_if_failing_before(self, judgement: Judgement) -> None:
        """No session can be expected to pass a standard check that fails without its work too."""
        task = self.task
        fault = judgement.failure
        # With no proof of its own, that repair may be the task.
        if not (fault and fault.failed_before and task.can_be_proved):
            return
        self._leave()
        kept = f" Its work is kept on {task.parked}." if task.parked else ""
        raise Halt(
            f"Task {task.id} passes its own check, but the standard check"
            f" `{fault.checked.command}` was failing before it began, and still fails. No"
            f" attempt is spent.{kept}",
            f"Make that check pass, or narrow `checks` in {SETTINGS}, then run again. If it runs"
            " tests, have it write JUnit XML and name that in `[run] report`: tests that failed"
            " before then hold nothing up.",
        )

    def _review(self) -> Judgement | None:
        task, review = self.task, self.run.options.review
        if review is None or task.approved:
            return None
        with self.run.lock:
            answer = review(task, self.workspace.diff())
            waiting = [t.id for t in self.run.book().tasks if task.id in t.after and not t.finished]
        if answer is True:
            task.approved = True
            return None
        if answer is not None:
            return Judgement("failed", f"A person sent the work back. {answer or ''}")
        if waiting:
            task.flags.append(f"Committed with no review, so that {listing(waiting)} could go on.")
            return None
        return Judgement(
            "question", f"Its work waits for review: `passdown task approve {task.id}`."
        )

    def _land(self) -> Judgement | None:
        return self._commit(self.workspace)

    def _commit(self, workspace: Workspace) -> Judgement | None:
        proof, evidence = self.task.proof, None
        if proof and not proof.unproved:
            evidence = evidence_for(self.task, workspace.snapshot, revision_with_work(workspace))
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
            leave(self.run.project, self.workspace, self.task)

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
        else:
            context = context_for(self.run.options, self.task, workspace.work)
            if not stops(verify(State(self.run.project, context))):  # sealing must clear no stop
                hand_over(self.run.project, self.task, workspace.work, INTERRUPTED)
