"""Scripted command agents for the harness's tests."""

import shlex
import sys

import pytest

_PRELUDE = """\
import os, pathlib, subprocess, sys, time
task, prompt = os.environ["PASSDOWN_TASK"], sys.stdin.read()
here = pathlib.Path(__file__).parent
with open(here / f"{task}.calls", "a") as calls:
    calls.write("x")
call = len((here / f"{task}.calls").read_text())
(here / f"{task}.{call}.prompt").write_text(prompt, encoding="utf-8")
def write(name, text="ok\\n"):
    pathlib.Path(name).parent.mkdir(parents=True, exist_ok=True)
    pathlib.Path(name).write_text(text)
def sh(command):
    subprocess.run(command, shell=True, check=True, stdout=sys.stderr)
"""
SOLVES = 'write(f"{task}.txt")'


class Script:
    """Python that plays the agent, knowing `task`, `prompt` and `call`, its count for that task."""

    def __init__(self, repo, body=SOLVES):
        self.repo, self.folder = repo, repo.path.parent / "agent"
        self.folder.mkdir(exist_ok=True)
        (self.folder / "agent.py").write_text(_PRELUDE + body + "\n")
        self.command = shlex.join([sys.executable, "-S", str(self.folder / "agent.py")])

    def run(self, *args, code=0, stdin=None):
        return self.repo.run("run", "--agent-command", self.command, *args, code=code, stdin=stdin)

    def prompt(self, task, call):
        return (self.folder / f"{task}.{call}.prompt").read_text(encoding="utf-8")

    def calls(self, task):
        file = self.folder / f"{task}.calls"
        return len(file.read_text()) if file.exists() else 0


def add(repo, *ids, check="test -f {}.txt", options=()):
    for name in ids:
        checking = ["--check", check.format(name)] if check else []
        repo.run("task", "add", f"Make {name}", "--id", name, *checking, *options)


def statuses(repo):
    return {task["id"]: task["status"] for task in repo.json("task", "list")}


def results(repo, task):
    return [attempt["result"] for attempt in repo.json("task", "show", task)["attempts"]]


JOBS = pytest.mark.parametrize("jobs", [(), ("--jobs", "2")], ids=["serial", "parallel"])


def assert_tidy(repo):
    assert repo.git("status", "--porcelain", "-uno") == ""
    assert len(repo.git("worktree", "list").splitlines()) == 1
    assert repo.outcome(command="check")[0] != "stop"
