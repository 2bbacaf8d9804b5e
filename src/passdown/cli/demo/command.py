"""`passdown demo`: the real commands, on a small invoicing project in a temporary folder."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from passdown.base.errors import Refused
from passdown.cli.demo.agent import TEST
from passdown.cli.options import directory_option
from passdown.cli.output import say, styled
from passdown.store.layout import SESSION_VARIABLE
from passdown.system.git import Git, clean_environment

_PROJECT = {
    "billing/fees.py": "RATE = 0.02\n\n\ndef late_fee(total):\n    return round(total * RATE, 2)\n",
    "billing/mail.py": "OUTBOX = []\n\n\ndef send(to, body):\n    OUTBOX.append((to, body))\n",
    "templates/reminder.txt": "Your invoice of {total} is overdue.\n",
    "README.md": "# Billing\n",
    ".gitignore": "__pycache__/\n",
    "passdown.toml": 'goal = "Show the late fee wherever a customer sees money"\n',
}
_REMINDERS = """\
from pathlib import Path

from billing import fees, mail


def remind(to, total):
    template = Path("templates/reminder.txt").read_text()
    mail.send(to, template.format(total=total, fee=fees.late_fee(total)))
"""
_THURSDAY = """\
## Current status
The late fee is computed, and shown nowhere yet.
## What happened this session
- Wrote the fee calculation.
## Next session should
Put the fee in the reminder email.
## Constraints and risks
- Never recompute the fee in a template.
"""
_FRIDAY = """\
## Current status
The reminder shows the fee. Nothing tests the email yet.
## What happened this session
- Added the fee line to `templates/reminder.txt`.
- Failed: patching smtplib.SMTP, because mail leaves through billing.mail.send. Patch that.
## Next session should
Write a test that captures the reminder email.
## Constraints and risks
- Risk: the PDF invoice has no test.
"""


class Stage:
    """The demo's project, kept apart from the user's own git settings."""

    def __init__(self, root: Path) -> None:
        self.root = root
        root.mkdir()
        self.env = clean_environment() | {
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        # So that the commands on show can name this Python without its folder.
        self.env["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])
        self.env.pop(SESSION_VARIABLE, None)
        for role in ("AUTHOR", "COMMITTER"):
            self.env |= {f"GIT_{role}_NAME": "demo", f"GIT_{role}_EMAIL": "demo@example.invalid"}
        self.git = Git(root, self.env) if shutil.which("git") else None
        if self.git:
            self.git.run("init", "-q")

    def write(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            (self.root / name).parent.mkdir(exist_ok=True)
            (self.root / name).write_text(text, encoding="utf-8")

    def commit(self, message: str) -> None:
        if self.git:
            self.git.run("add", "-A")
            self.git.run("commit", "-qm", message)

    def passdown(self, *args: str, expect: int = 0, quiet: bool = False, shown: str = "") -> None:
        if not quiet:
            say(styled(f"$ passdown {shown or shlex.join(args)}", bold=True))
        command = [sys.executable, "-m", "passdown", *args]
        sink = subprocess.DEVNULL if quiet else None
        code = subprocess.run(command, cwd=self.root, env=self.env, stdout=sink).returncode
        if code != expect:
            raise Refused(
                f"The demo's `{args[0]}` exited {code}, not {expect}.", "Its output is above."
            )


def scene(text: str) -> None:
    say()
    say(styled(text, "cyan", bold=True))


def _handoff_story(stage: Stage) -> None:
    stage.write(_PROJECT | {"SESSION.md": _THURSDAY})
    stage.commit("Compute the late fee")
    stage.passdown("winddown", quiet=True)

    scene("Friday. A session edits the reminder and rewrites SESSION.md, forgetting an old rule.")
    reminder = "Your invoice of {total} is overdue.\nLate fee: {fee}\n"
    stage.write({"templates/reminder.txt": reminder, "SESSION.md": _FRIDAY})
    stage.passdown("winddown")
    stage.commit("Show the fee in the reminder")

    scene("Monday. A fresh session is briefed, with the rule and the dead end.")
    stage.passdown("standup")

    scene("A teammate changes the template that the handoff depends on.")
    stage.write({"templates/reminder.txt": "Please pay {total}.\n"})
    stage.commit("Shorten the reminder")
    stage.passdown("check", expect=3)

    scene("A person looks, and accepts.")
    stage.passdown("accept", "--reason", "the shorter text is intended")
    stage.passdown("check")
    stage.commit("Accept the shorter reminder")


def _harness_story(stage: Stage) -> None:
    python = os.path.basename(sys.executable)
    stage.write(_PROJECT | {"billing/reminders.py": _REMINDERS})
    stage.commit("Send reminders")

    scene("Now unattended, on a new copy of the project. A task gets a check and a small budget.")
    check = ("--check", f"{python} {TEST}", "--turns", "3")
    stage.passdown("task", "add", "Show the fee in the reminder", "--id", "fee", *check)

    scene("The agent is scripted: no model runs. The loop, the briefings and the check are real.")
    say("It counts its own turns; passdown sees any command as one.")
    stage.passdown("run", "--agent-command", f"{python} -m passdown.cli.demo.agent")

    scene("The first session ran out of turns on a dead end. The second was told, and finished.")
    stage.passdown("task", "show", "fee")


@click.command()
@directory_option
def demo() -> None:
    """See passdown work, in a temporary folder. Needs no key and no network.

    \b
    Example:
      passdown demo
    """
    with tempfile.TemporaryDirectory(prefix="passdown-demo-", ignore_cleanup_errors=True) as folder:
        _handoff_story(Stage(Path(folder, "by-hand")))
        if shutil.which("git"):
            _harness_story(Stage(Path(folder, "unattended")))
        else:
            scene("Skipping `passdown run`: it commits each task, and git is not on PATH.")
    scene("To use it, run `passdown init` in your own project.")
