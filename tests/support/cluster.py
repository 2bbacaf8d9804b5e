"""A Dask cluster on 127.0.0.1, and a small suite to send to it."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time

import psutil

from support.repo import Repo

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
TASK = """
[[task]]
id = "{id}"
workspace = "shop"
start = "Note for later: the label is {label}. Off the record: SOURCE-ONLY."
resume = "Write the label to label.txt."
check = "grep -qx {label} label.txt"
{more}
[task.expect]
goal = "Label the jars."
decisions = ["The label is {label}."]
"""
TASKS = {
    "kept": ("plum", ""),
    "lost": ("quince", 'drop = ["decisions"]'),
    "moved": ("fig", 'between = "echo 13 > jars.txt"'),
}
# For each task: the baseline's share, the handoff's share, and the cause.
EXPECTED = {"kept": (0, 1, None), "lost": (0, 0, "missing_context"), "moved": (0, 0, "stale_state")}
HANDOFF = """## Goal
Label the jars.
## Current status
The jars are counted in `jars.txt`.
## What happened this session
- Chose the label.
## Next session should
Write the label down.
## Constraints and risks
None.
## Decisions
- The label is {label}.
"""


def write_suite(path, *ids):
    tasks = [TASK.format(id=name, label=TASKS[name][0], more=TASKS[name][1]) for name in ids]
    files = {"suite.toml": 'outside_effects = "none"\n' + "".join(tasks), "shop/jars.txt": "12\n"}
    return Repo.create(path, files, git=False)


def outcomes(report):
    return {t["id"]: (t["baseline"], t["handoff"], t["cause"]) for t in report["tasks"]}


def undated(report):
    return report | {"date": ""}


def eventually(condition):
    deadline = time.monotonic() + 180
    while not (found := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.05)
    return found


def gone(processes):
    def alive(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return not any(map(alive, processes))


class Cluster:
    """Workers have no nanny, so a killed one stays dead."""

    def __init__(self, folder, env=os.environ):
        self.folder, self.workers, self._started = folder, [], []
        self.tmp = folder / "tmp"
        self.tmp.mkdir(parents=True)
        self.env = {**env, "TMPDIR": str(self.tmp)}
        self.env["DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES"] = "1"

    def __enter__(self):
        with contextlib.ExitStack() as on_failure:
            on_failure.push(self)
            file = self.folder / "scheduler.json"
            self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", file)
            eventually(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
            self.address = json.loads(file.read_text())["address"]
            on_failure.pop_all()
        return self

    def _start(self, role, *options, **env):
        log = self.folder / f"{len(self._started)}.log"
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *options, *LOOPBACK]
        with log.open("w") as file:
            process = subprocess.Popen(
                command, cwd=self.folder, env=self.env | env, stdout=file, stderr=file
            )
        process.log = log
        self._started.append(process)
        return process

    def add_workers(self, count, **env):
        options = (self.address, "--nthreads", "1", "--no-nanny")
        self.workers += [self._start("worker", *options, **env) for _ in range(count)]
        eventually(lambda: all("Registered to" in w.log.read_text() for w in self.workers))
        for process in (p for p in self._started if p.poll() is None):
            assert {c.laddr.ip for c in psutil.Process(process.pid).net_connections()} == {
                "127.0.0.1"
            }

    def running(self, task):
        """The worker that has a session of this task, and every process under it."""
        for worker in (w for w in self.workers if w.poll() is None):
            children = psutil.Process(worker.pid).children(recursive=True)
            for child in children:
                with contextlib.suppress(psutil.Error):
                    if child.environ().get("PASSDOWN_TASK") == task:
                        return worker, children
        raise AssertionError(f"No worker runs {task}.")

    def kill_worker_of(self, task, number=signal.SIGKILL):
        """Only the worker is killed. Its agent must then end without our help."""
        worker, children = self.running(task)
        worker.send_signal(number)
        worker.wait()
        eventually(lambda: gone(children))

    def __exit__(self, *_):
        for process in self._started:
            process.kill()
            process.wait()
