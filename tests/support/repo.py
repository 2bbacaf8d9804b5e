"""Real git repositories, and the real command line, for tests."""

import json
import subprocess
import sys
from pathlib import Path

from click.testing import CliRunner

from passdown.cli.app import cli

PASSDOWN = [sys.executable, "-m", "passdown"]
FILES = {
    "README.md": "# Billing\n",
    "billing/fees.py": "RATE = 0.02\n",
    "billing/mail.py": "OUTBOX = []\n",
    "templates/reminder.txt": "Overdue: {total}\n",
    "tests/test_reminders.py": "def test_fee(): ...\n",
}


def handoff(
    constraints="- Never recompute the fee in a template.",
    more="",
    next_step="Get `tests/test_reminders.py` passing.",
):
    return (
        "## Current status\nThe reminder shows the fee.\n"
        "## What happened this session\n- Added the fee line to `templates/reminder.txt`.\n"
        f"## Next session should\n{next_step}\n"
        f"## Constraints and risks\n{constraints}\n{more}"
    )


class Repo:
    def __init__(self, path):
        self.path = Path(path)

    @classmethod
    def create(cls, path, files=FILES, git=True):
        repo = cls(path)
        repo.path.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            repo.write(name, text)
        if git:
            repo.git("init", "-q", "-b", "main")
            repo.commit("Start")
        return repo

    def git(self, *args):
        done = subprocess.run(["git", *args], cwd=self.path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self, message="Work"):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)

    def clone(self, name, *options):
        target = self.path.parent / name
        self.git("clone", "-q", *options, self.path.as_uri(), str(target))
        return Repo(target)

    def write(self, name, content):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())

    def git_hook(self, name, body):
        self.write(f".git/hooks/{name}", f"#!/bin/sh\n{body}\n")
        (self.path / ".git/hooks" / name).chmod(0o755)

    def read(self, name):
        return (self.path / name).read_text(encoding="utf-8")

    def run(self, *args, code=0, stdin=None):
        """Run a command in this process. Any traceback fails the test."""
        arguments = ["-C", str(self.path), *args]
        result = CliRunner().invoke(cli, arguments, input=stdin, catch_exceptions=False)
        assert code is None or result.exit_code == code, result.output
        return result

    def json(self, *args, code=None):
        return json.loads(self.run(*args, "--json", code=code).stdout)

    def seal(self, text=None):
        self.write("SESSION.md", handoff() if text is None else text)
        return self.json("winddown", code=0)

    def outcome(self, *args, command="standup"):
        """The verdict and cause, having checked that the exit code agrees."""
        result = self.run(command, *args, "--json", code=None)
        report = json.loads(result.stdout)
        assert result.exit_code == (3 if report["verdict"] == "stop" else 0)
        return report["verdict"], report["cause"]

    def findings(self, *args):
        """Less `handoff_behind`, which comes with every change to a file."""
        found = {(f["code"], f["subject"]) for f in self.json("check", *args)["findings"]}
        return {finding for finding in found if finding[0] != "handoff_behind"} or found

    def briefing(self):
        return self.json("standup")["briefing"]


READY = ("ready", None)
CHANGED = ("changed", None)
STALE = ("stop", "stale_state")
DRIFT = ("stop", "tool_drift")
MISSING = ("stop", "missing_context")
