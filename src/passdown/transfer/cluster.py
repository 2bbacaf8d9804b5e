"""Run trials on a Dask cluster. Each carries its files there and its result back.

Dask's `distributed.comm.timeouts.connect` (30 s) is how long we wait for the scheduler or a worker;
a first Ctrl-C does not cut short the wait for a scheduler. A trial starts again
`distributed.scheduler.allowed-failures` times (3), and is then an error. Dask cannot tell which
trial killed a worker, so others that were sent there share the blame.
"""

from __future__ import annotations

import contextlib
import logging
import pickle
import pkgutil
import threading
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from itertools import islice
from typing import Any

from passdown.base.errors import PassdownError
from passdown.base.redact import scrub
from passdown.base.text import listing, one_line
from passdown.base.version import __version__
from passdown.system.extras import import_extra
from passdown.system.processes import Cancelled
from passdown.transfer.evaluate import Executor
from passdown.transfer.job import Job
from passdown.transfer.results import Trial
from passdown.transfer.trial import run_trial

_POLL = 0.2
_INSTALL = f"Install passdown {__version__} with its `cluster` extra there, and restart it."
_GOES_ON = "The same command then goes on from here."


def _dask(module: str = "distributed") -> Any:
    return import_extra(module, "cluster")


@contextlib.contextmanager
def on_cluster(address: str, limit: int | None, cancel: threading.Event) -> Iterator[Executor]:
    """Connects and checks first, so that a wrong address does not cost the previous report."""
    silenced = logging.root.manager.disable
    logging.disable()  # Dask logs a traceback for each fault that we report in words
    try:
        with contextlib.closing(_connect(address)) as client:
            cluster = _Cluster(client, address, limit)
            cluster.check(cancel)
            yield cluster.execute
    finally:
        logging.disable(silenced)


def _patience() -> float:
    """Seconds to wait for the scheduler, or for a worker, as Dask's own settings give it."""
    setting = _dask("dask.config").get("distributed.comm.timeouts.connect")
    return float(_dask("dask.utils").parse_timedelta(setting))


def _connect(address: str) -> Any:
    distributed = _dask()
    example = "Give the address that `dask scheduler` printed, such as tcp://HOST:8786."
    if not address.strip():
        raise PassdownError("--cluster is blank.", example)
    try:
        return distributed.Client(address, set_as_default=False)
    except Exception as error:  # of many types, by what is wrong with the address or the peer
        raise PassdownError(
            f"No Dask scheduler answers at {address}: {_described(error)}.", example
        ) from None


def _described(error: BaseException) -> str:
    return one_line(scrub(str(error) or type(error).__name__), 400).rstrip(".")


class _Cluster:
    def __init__(self, client: Any, address: str, limit: int | None) -> None:
        self.client, self.address, self.limit = client, address, limit

    @contextlib.contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except (OSError, CancelledError, _dask("distributed.client").ClosedClientError):
            raise self._lost() from None

    def _lost(self) -> PassdownError:
        return PassdownError(
            f"The scheduler at {self.address} stopped answering.", f"Start it again. {_GOES_ON}"
        )

    def _threads(self, cancel: threading.Event) -> int:
        """How many trials the workers can run at once. It waits a while for a first worker."""
        deadline = time.monotonic() + _patience()
        while not cancel.is_set():
            if self.client.status != "running":
                raise self._lost()
            if threads := int(sum(self.client.nthreads().values())):
                return threads
            if time.monotonic() > deadline:
                raise PassdownError(
                    f"The scheduler at {self.address} has no workers.",
                    f"Start one with `dask worker {self.address}`. {_GOES_ON}",
                )
            cancel.wait(_POLL)
        raise Cancelled

    def check(self, cancel: threading.Event) -> None:
        # A function of the standard library, since one of ours would not load without passdown.
        probe = (pkgutil.resolve_name, "passdown:__version__")
        with self._connected():
            self._threads(cancel)
            answers = self.client.run(*probe, on_error="return")
            found = {f"the worker {name}": answer for name, answer in answers.items()}
            with contextlib.suppress(ImportError, AttributeError):
                found["the scheduler"] = None  # it unpacks each task, so it needs passdown too
                found["the scheduler"] = self.client.run_on_scheduler(*probe)
        others = []
        for name, version in found.items():
            if not isinstance(version, str):
                others.append(f"{name} has none that loads")
            elif version != __version__:
                others.append(f"{name} has {version}")
        if others:
            raise PassdownError(f"This is passdown {__version__}, but {listing(others)}.", _INSTALL)

    def execute(self, jobs: Iterator[Job], cancel: threading.Event) -> Iterator[Trial]:
        # Only as many are sent as can run, or the scheduler would hold a workspace for each.
        running: dict[Any, Job] = {}
        with self._connected():
            while True:
                threads = self._threads(cancel)
                room = min(threads, self.limit or threads) - len(running)
                for job in islice(jobs, max(room, 0)):
                    running[self._submit(job)] = job
                if not running:
                    return
                cancel.wait(_POLL)
                for future in [future for future in running if future.done()]:
                    # Its worker may die before the result is fetched. It then runs again.
                    with contextlib.suppress(TimeoutError):
                        yield _trial_of(future, running[future])
                        del running[future]

    def _submit(self, job: Job) -> Any:
        # As bytes: Dask looks inside other arguments, and the version must be compared first.
        return self.client.submit(passdown_trial, __version__, pickle.dumps(job), pure=False)


def _trial_of(future: Any, job: Job) -> Trial:
    if future.status == "cancelled":
        raise CancelledError
    error = future.exception() if future.status == "error" else None
    if error is None:
        trial: Trial = future.result(timeout=_patience())
        return trial
    if isinstance(error, _dask().KilledWorker):
        said = "Every worker that took this trial died. Their logs may say why."
    else:
        said = f"The worker could not run this trial: {_described(error)}."
    return Trial(task=job.case.id, repeat=job.repeat, error=said)


def passdown_trial(version: str, job: bytes) -> Trial:
    """Runs on a worker. Dask shows the task by this name."""
    if version != __version__:  # it joined after the check
        raise PassdownError(f"It has passdown {__version__}, not {version}.")
    worker, over = _dask().get_worker(), threading.Event()
    task = worker.state.tasks[worker.get_current_task()]

    def end_when_unwanted() -> None:
        """Dask stops no running task. It only marks it, also when the client has been killed."""
        while not over.wait(_POLL):
            if task.state == "cancelled" or worker.status.name in ("closing", "closed"):
                over.set()

    threading.Thread(target=end_when_unwanted, daemon=True).start()
    try:
        return run_trial(pickle.loads(job), over)
    except Cancelled:
        raise _dask().Reschedule from None  # it runs elsewhere, if anyone still wants it
    finally:
        over.set()
