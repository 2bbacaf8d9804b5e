"""The loop: take each ready task in turn, then check the done ones again."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from functools import partial

from passdown.agents.protocol import Agent
from passdown.base.text import listing
from passdown.harness.attempt import context_for, verified
from passdown.harness.conversation import prompt_for
from passdown.harness.parallel import Jobs
from passdown.harness.pilot import investigate
from passdown.harness.preflight import announce, refuse_dirty, require_commits, switch_branch
from passdown.harness.proof.by_hand import recheck
from passdown.harness.run import Halt, Reason, RunContext, RunOptions, Summary, Update
from passdown.harness.run_summary import hand_over
from passdown.harness.tree.claims import load_claims, only_run
from passdown.harness.tree.commit import leave, prove_commit
from passdown.harness.tree.crash_recovery import take_up
from passdown.harness.tree.records import commit_records
from passdown.harness.tree.workspace import Workspace, steady_git
from passdown.harness.watchdog import watched
from passdown.harness.worker import Worker
from passdown.project import Project
from passdown.records.caller import require_person
from passdown.records.record import Context
from passdown.sealing.commit import require_git
from passdown.sealing.entries import release_answered
from passdown.sessions.session import preview
from passdown.store.layout import RUN
from passdown.system.processes import Cancelled
from passdown.tasks.files import TaskBook
from passdown.tasks.task import Task

STUCK_IN_A_ROW = 3


def run_tasks(
    project: Project,
    agent: Agent,
    options: RunOptions | None = None,
    report: Callable[[Update], None] = lambda update: None,
    cancel: threading.Event | None = None,
) -> Summary:
    """Work through the ready tasks. `cancel` ends the run so that the next can continue."""
    require_person("run")
    options = options or RunOptions()
    git = require_git(project)
    git.require_supported()
    require_commits(git)
    with only_run(project.store), watched(project.store.path(RUN)) as mark:
        held = take_up(
            project.root, project.handoff_name, mark, lambda text: report(Update("warning", text))
        )
        if held is None:
            refuse_dirty(project, report)
        git = steady_git(project, mark)
        switch_branch(git, project.store, options.branch, held, report)
        # Opened afresh, since the branch may name the handoff.
        named = None if project.settings.per_branch else project.handoff_name
        run = RunContext(
            Project(project.root, named), agent, options, report, mark, cancel or threading.Event()
        )
        release_answered(run.project)
        announce(run)
        branch = run.project.branch
        try:
            summary = _work_through(run, held)
        except Exception:
            if run.spent:
                commit_records(run, branch)
            raise
        commit_records(run, branch)
        return summary


def _work_through(run: RunContext, held: Workspace | None) -> Summary:
    halted = ""
    interrupted = False
    reopened = []
    try:
        if run.options.pilot:
            _pilot(run, held)
        else:
            if ready := _Queue(run).ready():
                prove_commit(steady_git(run.project, run.mark), ready[0])
            if run.options.jobs == 1:
                _serial(run, held)
            else:
                _parallel(run, held)
            reopened = _recheck(run)
    except Halt as halt:
        halted = str(halt)
    except Cancelled:
        halted = "The run was interrupted. Run again to go on."
        interrupted = True
    book = run.book()
    tasks = run.options.chosen(book)
    return Summary(
        tasks=tasks,
        sessions=len(run.spent),
        usage=run.usage,
        seconds=round(run.seconds, 2),
        halted=halted,
        reopened=reopened,
        reasons={task.id: _reason(run, book, task) for task in tasks if not task.finished},
        interrupted=interrupted,
        side_effects=run.side_effects,
        pilot=run.options.pilot,
    )


def _reason(run: RunContext, book: TaskBook, task: Task) -> Reason:
    if task.status == "stuck":
        return "stuck"
    if task.status == "waiting":
        if task.waits_for == "approval":
            return "approval"
        return "review" if task.waits_for == "review" else "question"
    if book.blockers(task):
        return "blocked"
    return "check could not run" if task.id in run.uncheckable else "not reached"


def next_prompt(project: Project, options: RunOptions) -> str:
    """What the next session would be told, changing nothing. Blank if no task is ready."""
    book = TaskBook(project.root)
    held = {}
    if not options.pilot:  # a pilot parks unfinished work first
        for claim in load_claims(project.store):
            if not claim.tree:
                held[claim.task] = list(claim.paused or ())
    ready = options.due(book)
    ready.sort(key=lambda task: task.id not in held)
    if not ready:
        return ""
    context = context_for(options, ready[0], held.get(ready[0].id, []))
    return prompt_for(preview(project, context), pilot=options.pilot)


class _Queue:
    """Hands out each ready task once, until too many in a row get stuck."""

    def __init__(self, run: RunContext) -> None:
        self._run = run
        self._stuck: list[str] = []
        self.taken: set[str] = set()

    def ready(self) -> list[Task]:
        self._run.halt_if_asked()
        if len(self._stuck) >= STUCK_IN_A_ROW:
            raise Halt(
                f"{listing(self._stuck)} got stuck one after another, so something common to them"
                " may be wrong.",
                "Read `passdown task show ID`, then run again.",
            )
        with self._run.lock:
            return self._run.options.due(self._run.book(), self.taken)

    def closed(self, task: Task) -> None:
        if task.finished:
            self._stuck.clear()
        elif task.status == "stuck":
            self._stuck.append(task.id)


def _put_aside(run: RunContext, held: Workspace) -> None:
    task = run.book().get(held.claim.task)
    verified(run.project, context_for(run.options, task, held.work))
    leave(run.project, held, task)


def _serial(run: RunContext, held: Workspace | None) -> None:
    queue = _Queue(run)
    if held:
        held.project = run.project
        if task := next((t for t in queue.ready() if t.id == held.claim.task), None):
            queue.taken.add(task.id)
            queue.closed(Worker(run, task, held).work(fresh=False))
        else:
            _put_aside(run, held)
    while ready := queue.ready():
        task = ready[0]
        queue.taken.add(task.id)
        workspace = Workspace.take(run.project, task.id, run.mark)
        queue.closed(Worker(run, task, workspace).work(fresh=True))


def _parallel(run: RunContext, held: Workspace | None) -> None:
    if held:
        _put_aside(run, held)
    with contextlib.closing(Jobs(run)) as jobs:
        if ready := _Queue(run).ready():
            jobs.prove_worktree(ready)
        _side_by_side(run, jobs.work)


def _pilot(run: RunContext, held: Workspace | None) -> None:
    if held:
        _put_aside(run, held)
    _side_by_side(run, partial(investigate, run))


def _side_by_side(run: RunContext, work: Callable[[Task], Task]) -> None:
    queue = _Queue(run)
    running: set[Future[Task]] = set()
    failure: BaseException | None = None
    with ThreadPoolExecutor(run.options.jobs) as pool:
        while True:
            try:
                if failure is None:
                    for task in queue.ready()[: run.options.jobs - len(running)]:
                        queue.taken.add(task.id)
                        running.add(pool.submit(work, task))
                if not running:
                    break
                done, running = wait(running, return_when=FIRST_COMPLETED)
                for future in sorted(done, key=lambda future: future.exception() is not None):
                    queue.closed(future.result())
            except Exception as error:  # start nothing more, and let the others finish
                failure = failure or error
    if failure:
        raise failure


def _recheck(run: RunContext) -> list[str]:
    project = run.project
    reopened = recheck(project, run.checker(project.root), run.report)
    if reopened:
        verified(project, Context())
        news = f"Reopened, since their checks fail now: {listing(reopened)}."
        hand_over(project, None, [], news)
    return reopened
