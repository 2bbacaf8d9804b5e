"""`passdown eval --cluster`, with a command for an agent."""

import json
import shlex
import shutil
import signal
import socket
import subprocess
import sys

import pytest
from distributed.config import dask  # with the defaults of `distributed` loaded
from support.cluster import (
    EXPECTED,
    HANDOFF,
    Cluster,
    eventually,
    gone,
    outcomes,
    undated,
    write_suite,
)
from support.repo import PASSDOWN

from passdown import __version__

# A fresh session hangs if it can take a ticket for its task from the folder that it is given.
AGENT = f"""
import os, pathlib, re, sys, time
prompt = sys.stdin.read()
label = (re.findall(r"label is (\\w+)", prompt) or ["unknown"])[0]
if "Before you finish" in prompt:
    pathlib.Path("SESSION.md").write_text({HANDOFF!r}.format(label=label))
    sys.exit()
for ticket in sorted(pathlib.Path(sys.argv[1]).glob(os.environ["PASSDOWN_TASK"] + ".*.hang")):
    ticket.unlink()
    time.sleep(600)
pathlib.Path("label.txt").write_text(label + "\\n")
"""


class Client:
    def __init__(self, folder):
        self.folder, self.suite = folder, write_suite(folder / "suite", *EXPECTED)
        agent = shlex.join([sys.executable, "-S", "-c", AGENT, str(folder)])
        self.arguments = ["eval", "suite.toml", "--agent-command", agent, "--no-inject"]
        self.arguments += ["--out", str(folder / "out")]
        self.started = []

    def report(self, *options, code=1):
        return self.suite.json(*self.arguments, *options, code=code)

    def error(self, address):
        with dask.config.set({"distributed.comm.timeouts.connect": "3s"}):
            return self.report("--cluster", address, code=2)["error"]

    def start(self, cluster, *options, hang, times=1):
        """Returns once a session of the task `hang` is hanging."""
        self.tickets = [self.folder / f"{hang}.{number}.hang" for number in range(times)]
        for ticket in self.tickets:
            ticket.touch()
        command = [*PASSDOWN, *self.arguments, "--json", "--cluster", cluster.address, *options]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        self.started.append(subprocess.Popen(command, cwd=self.suite.path, **pipes))
        self.await_hang()
        return self.started[-1]

    def await_hang(self):
        ticket = self.tickets.pop(0)
        eventually(lambda: not ticket.exists())


@pytest.fixture
def client(tmp_path):
    client = Client(tmp_path)
    yield client
    for process in client.started:
        process.kill()
        process.wait()


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path / "cluster") as cluster:
        yield cluster


def finish(process, code):
    out, err = process.communicate(timeout=180)
    assert process.returncode == code and "Traceback" not in err, out + err
    return out, err


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_the_results_are_the_local_ones_with_no_shared_disk_and_a_killed_worker(
    client, cluster, number
):
    local = client.report()
    assert outcomes(local) == EXPECTED
    cluster.add_workers(2)
    process = client.start(cluster, hang="kept")
    shutil.rmtree(client.suite.path / "shop")
    (client.suite.path / "suite.toml").unlink()
    cluster.kill_worker_of("kept", number)
    out, err = finish(process, 1)
    assert undated(json.loads(out)) == undated(local)
    assert "[3/3]" in err
    assert not list(cluster.tmp.glob("passdown-eval-*"))


def test_a_trial_that_keeps_killing_workers_is_an_error(client, cluster):
    cluster.add_workers(3)
    process = client.start(cluster, "--jobs", "1", hang="lost", times=2)
    cluster.kill_worker_of("lost")
    client.await_hang()
    cluster.kill_worker_of("lost")
    report = json.loads(finish(process, 1)[0])
    assert outcomes(report) == EXPECTED | {"lost": (None, None, None)}
    assert "died" in report["tasks"][1]["errors"][0]


def test_an_interruption_ends_the_agent_and_keeps_what_was_finished(client, cluster, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", "5s")
    cluster.add_workers(1)
    for number, code in ((signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL), (None, 2)):
        process = client.start(cluster, hang="lost")
        _, agents = cluster.running("lost")
        process.send_signal(number) if number else cluster.scheduler.kill()
        out, err = finish(process, code)
        eventually(lambda agents=agents: gone(agents))
        assert ("[1/3] kept" in err) == (number == signal.SIGINT)
    assert "stopped answering" in out
    resumed = client.suite.run(*client.arguments, "--json", code=1)
    assert "[2/3] lost" in resumed.stderr
    assert outcomes(json.loads(resumed.stdout)) == EXPECTED


def test_a_cluster_that_cannot_do_the_work_says_why(client, cluster, tmp_path):
    assert "has no workers" in client.error(cluster.address)
    for name, text in (("older", '__version__ = "0.0.0"'), ("absent", "raise ImportError")):
        (tmp_path / name).mkdir()
        (tmp_path / name / "passdown.py").write_text(text)
        cluster.add_workers(1, PYTHONPATH=str(tmp_path / name))
    error = client.error(cluster.address)
    assert all(words in error for words in (__version__, "has 0.0.0", "has none")), error


def test_a_wrong_address_keeps_the_previous_report(client):
    client.report()
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        port = silent.getsockname()[1]
        for address in (f"tcp://127.0.0.1:{port}", f"tpc://127.0.0.1:{port}", "127.0.0.1:port"):
            assert f"No Dask scheduler answers at {address}" in client.error(address)
    assert "blank" in client.error("")
    assert (client.folder / "out/report.json").exists()


def test_without_the_extra_the_install_command_is_given(client, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert (
        'pip install ".[cluster]"'
        in client.suite.run(*client.arguments, "--cluster", "", code=2).stderr
    )
