"""A pilot: one read-only session for a task, in a tree that is thrown away. Only its notes stay.

Refs that it moves are only named, and it takes `--sandbox` to keep a command agent from writing
elsewhere.
"""

from __future__ import annotations

from passdown.agents.protocol import Outcome
from passdown.base.text import listing, printable
from passdown.contract.findings import stops
from passdown.harness.attempt import (
    context_for,
    halt_if_unusable,
    keep_entries,
    open_session,
    stored_notes,
    stored_outcome,
    verified,
    warn_if_cost_is_unknown,
)
from passdown.harness.attempt_log import PILOT, SessionLog, save_log
from passdown.harness.conversation import Conversation
from passdown.harness.guarded_session import talk_guarded
from passdown.harness.parallel import throwaway_tree
from passdown.harness.run import Halt, RunContext, Update
from passdown.harness.run_summary import hand_over
from passdown.harness.tree.workspace import Workspace, is_debris
from passdown.system.files import first_bytes
from passdown.tasks.task import Task
from passdown.verifier.state import State
from passdown.verifier.verify import verify


def investigate(run: RunContext, task: Task) -> Task:
    run.halt_at_limit()
    with run.lock:
        verified(run.project, context_for(run.options, task, []))
    with throwaway_tree(run, task) as tree:
        session, log = open_session(run, tree, task)
        save_log(run.project.store, log)
        talk = Conversation(run, session, log)
        handoff = first_bytes(tree.project.handoff_path)
        outcome, restored = talk_guarded(run, tree, talk, "")
        changed = {*restored, *tree.work, *_ignored_made(tree)}
        if first_bytes(tree.project.handoff_path) != handoff:
            changed.add(tree.project.handoff_name)
        warn_if_cost_is_unknown(run, log, outcome)
        message = stored_notes(outcome.message)
        log.outcome = stored_outcome(outcome, message)
        log.refusals = talk.refusals()
        _say_changes(run, log, sorted(changed))
        save_log(run.project.store, log)
        _halt_if_unusable(run, outcome, talk)
        notes = message if outcome.ending in ("finished", "turn limit") else ""
        task = _keep(run, tree, task, notes)
    if notes:
        said, status = "", "left notes"
    else:
        said, status = log.outcome.detail, f"left no notes: {outcome.ending}"
    run.report(Update("ended", said, task.id, PILOT, outcome.usage, status))
    if task.status == "waiting":
        run.report(Update("closed", task.title, task.id, PILOT, status=task.status))
    return task


def _ignored_made(tree: Workspace) -> list[str]:
    hidden = tree.hidden()
    made = {*hidden.ignored, *hidden.repositories}.difference(tree.claim.ignored)
    return [path for path in made if not is_debris(tree.project.root, path)]


def _say_changes(run: RunContext, log: SessionLog, changed: list[str]) -> None:
    if not changed:
        return
    log.changed = [printable(path) for path in changed[:200]]
    log.result = "violation"
    log.why = f"The read-only session changed {listing(log.changed)}. That was undone."
    run.report_side_effect(log.why, log.task, PILOT)


def _halt_if_unusable(run: RunContext, outcome: Outcome, talk: Conversation) -> None:
    try:
        halt_if_unusable(run, outcome, talk)
    except Halt as halt:
        if outcome.ending != "unavailable" or run.agent.guarded:
            raise
        raise Halt(
            halt.message,
            "A pilot works in a worktree, so name any file that is not committed by its absolute"
            " path. Then run again.",
        ) from None


def _keep(run: RunContext, tree: Workspace, task: Task, notes: str) -> Task:
    project = run.project
    with run.lock:
        stopped = stops(verify(State(project, context_for(run.options, task, []))))
        book = run.book()
        current = book.find(task.id)  # a person may have edited or dropped it meanwhile
        if current is None:
            return task
        question = keep_entries(run, tree, current, notes)
        current.pilot_notes = notes
        if question and current.status == "open":
            current.wait_for(question)
        book.save(current)
        if not stopped:  # sealing must clear no stop
            hand_over(project, None, [], "A read-only pilot ran, which does none of the work.")
        return current
