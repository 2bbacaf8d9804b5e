"""Run a suite's trials, here or on a cluster, and take up an interrupted run where it stopped."""

from __future__ import annotations

import hashlib
import threading
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from dataclasses import asdict
from itertools import islice, takewhile
from pathlib import Path

import msgspec

from passdown.base.text import listing
from passdown.base.version import __version__
from passdown.system.atomic import write_atomic
from passdown.system.processes import Cancelled
from passdown.transfer.cost import NO_COST, Budget, Estimate, estimate
from passdown.transfer.job import EvalOptions, Job
from passdown.transfer.output import IN_PROGRESS, prepare_folder, write_artifacts
from passdown.transfer.results import Results, Trial
from passdown.transfer.scorecard import summarise
from passdown.transfer.scratch import Tree, read_tree
from passdown.transfer.suite import Suite, load_suite
from passdown.transfer.trial import run_trial
from passdown.transfer.workspace.files import files_of_tasks

# Runs the jobs, and yields each one's trial as it ends. It takes a job only when it can start it,
# and raises Cancelled once the event is set.
Executor = Callable[[Iterator[Job], threading.Event], Iterator[Trial]]


def on_threads(count: int = 1) -> Executor:
    def execute(jobs: Iterator[Job], cancel: threading.Event) -> Iterator[Trial]:
        def run(job: Job) -> Trial | None:
            try:
                return None if cancel.is_set() else run_trial(job, cancel)
            except Cancelled:
                return None

        with ThreadPoolExecutor(count) as pool:
            try:
                running = {pool.submit(run, job) for job in islice(jobs, count)}
                while running:
                    ended, running = wait(running, return_when=FIRST_COMPLETED)
                    for future in ended:
                        trial = future.result()
                        # Ctrl-C also reaches git, so an error that comes with it is no result.
                        if trial and not (trial.error and cancel.is_set()):
                            yield trial
                    running |= {pool.submit(run, job) for job in islice(jobs, len(ended))}
            except BaseException:
                cancel.set()
                raise
        if cancel.is_set():
            raise Cancelled

    return execute


def _jobs(path: Path, suite: Suite, plan: EvalOptions, out: Path) -> list[Job]:
    files = files_of_tasks(path, suite, out)
    support = Tree()
    if suite.support:
        support = read_tree((path.parent / suite.support).resolve(), skip=out.resolve())
    shared = msgspec.structs.replace(suite, task=[])
    jobs = []
    for repeat in range(1, plan.repeats + 1):
        for case in suite.task:
            given, hidden, checkout = files[case.id]
            jobs.append(Job(shared, case, plan, repeat, given, support, hidden, str(checkout)))
    return jobs


def _saved_at(out: Path, job: Job) -> Path:
    """Named by all that decides the trial, so that an edited task is run again."""
    plan = asdict(job.plan) | {"repeats": 0}
    digest = hashlib.sha256(msgspec.json.encode([__version__, job.suite, job.case, plan]))
    for name, file in sorted([*job.files.items(), *job.support.items(), *job.hidden.items()]):
        digest.update(f"{name!a} {file.kind} {len(file.data)}\n".encode() + file.data)
    return out / IN_PROGRESS / f"{job.case.id}.{job.repeat}.{digest.hexdigest()[:16]}"


def _load(path: Path) -> Trial | None:
    try:
        return msgspec.json.decode(zlib.decompress(path.read_bytes()), type=Trial)
    except (OSError, zlib.error, msgspec.DecodeError):
        return None


def estimate_suite(path: Path, plan: EvalOptions, out: Path) -> Estimate:
    """What `evaluate` would start. It starts nothing, and leaves `out` as it is."""
    jobs = _jobs(path, load_suite(path), plan, out)
    todo = [job for job in jobs if _load(_saved_at(out, job)) is None]
    return estimate(todo, finished=len(jobs) - len(todo))


def evaluate(
    path: Path,
    plan: EvalOptions,
    out: Path,
    *,
    executor: Executor | None = None,
    progress: Callable[[Trial, int, int], None] = lambda trial, done, total: None,
    cancel: threading.Event | None = None,
    budget: Budget | None = None,
) -> Results:
    """Run the suite at `path`, and write the report and raw artifacts into `out`."""
    suite = load_suite(path)
    plan.make_agent()  # so that a mistyped name is one error, not one for each trial
    jobs = {(job.case.id, job.repeat): job for job in _jobs(path, suite, plan, out)}
    prepare_folder(out)
    places = {key: _saved_at(out, job) for key, job in jobs.items()}
    trials = {key: trial for key, place in places.items() if (trial := _load(place))}
    todo = [job for key, job in jobs.items() if key not in trials]
    budget = budget or Budget()
    affordable = takewhile(lambda _: not budget.is_spent, todo)
    for trial in (executor or on_threads())(affordable, cancel or threading.Event()):
        budget.charge(trial)
        key = (trial.task, trial.repeat)
        trials[key] = trial
        if not trial.error:
            # Compressed, so that a later session that searches the disk meets no handoff's words.
            write_atomic(places[key], zlib.compress(msgspec.json.encode(trial)))
        progress(trial, len(trials), len(jobs))
    unstarted = [key for key in jobs if key not in trials]
    for task, repeat in unstarted:
        trials[task, repeat] = Trial(task=task, repeat=repeat, error="not started: --max-cost")
    ordered = [trials[key] for key in jobs]
    results = summarise(suite, plan, ordered)
    if unstarted:
        results.decision, results.reason = "hold", budget.stopped(len(unstarted), len(jobs))
    if budget.is_blind:
        results.warnings.append(NO_COST)
    if uncut := sorted({trial.task for trial in ordered if trial.cut_missed}):
        results.warnings.append(
            f"The source session was never cut, as it made fewer tool calls: {listing(uncut, 20)}."
            " Lower `cut`. A command agent's tool calls are its calls of `passdown ask`."
        )
    write_artifacts(out, results, ordered)
    return results
