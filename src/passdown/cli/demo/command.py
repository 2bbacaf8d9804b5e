"""`passdown demo`: the real commands, on a small invoicing project in a temporary folder."""

from __future__ import annotations

import os
import sys
import tempfile
from pathlib import Path

import click

from passdown.cli.demo.agent import TEST
from passdown.cli.demo.stage import ScriptedSession, Stage
from passdown.cli.options import directory_option
from passdown.cli.output import say, styled
from passdown.install.first_settings import write_first_settings

_FEES = "RATE = 0.02\n\n\ndef late_fee(total):\n    return round(total * RATE, 2)\n"
_PROJECT = {
    "billing/fees.py": _FEES,
    "billing/mail.py": "OUTBOX = []\n\n\ndef send(to, body):\n    OUTBOX.append((to, body))\n",
    "templates/reminder.txt": "Your invoice of {total} is overdue.\n",
    "terms.md": "The late fee is 2%.\n",
    ".gitignore": "__pycache__/\n",
}
_REMINDERS = """\
from pathlib import Path

from billing import fees, mail


def remind(to, total):
    template = Path("templates/reminder.txt").read_text()
    mail.send(to, template.format(total=total, fee=fees.late_fee(total)))
"""
_HANDOFF = """\
## Current status
`billing/fees.py` computes the late fee. It is shown nowhere yet.
## Next session should
Put the fee in the reminder email.
## Constraints and risks
- Never recompute the fee in a template.
## Artifacts
- `terms.md`
"""


def scene(text: str) -> None:
    say()
    say(styled(text, "cyan", bold=True))


def _set_up(stage: Stage, files: dict[str, str]) -> None:
    stage.write(_PROJECT | files)
    write_first_settings(stage.root)
    stage.commit("Compute the late fee")


def _cut_off_story(stage: Stage) -> None:
    _set_up(stage, {"SESSION.md": _HANDOFF})
    stage.passdown("winddown", quiet=True)
    stage.commit("Hand off")

    scene("1. A session is cut off in mid-request.")
    say("The person and the agent are scripted. The hooks that they go through are real.")
    first = ScriptedSession(stage, "first")
    first.ask("Go on with the handoff's next step.")
    first.edit("templates/reminder.txt", "Your invoice of {total} is overdue.\nLate fee: {fee}\n")
    stage.commit("Show the fee in the reminder")
    first.answer("The reminder shows the fee now, and that is committed.")
    first.ask("Now cap the fee at 50. Don't commit it, I want to look first.")
    first.edit("billing/fees.py", f"CAP = 50\n{_FEES}")
    first.close()
    say("The window closes. SESSION.md still says to put the fee in the reminder.")

    scene("2. The next session is told what was asked, what was done and what not to do.")
    second = ScriptedSession(stage, "second")
    for line in second.briefing.splitlines():
        say("  ", line)
    second.close()


def _teammate_story(stage: Stage) -> None:
    scene("3. A teammate changes a file. That is told, and stops nothing.")
    stage.teammate_commits("Shorten the reminder", {"templates/reminder.txt": "Pay {fee}.\n"})
    stage.passdown("check")

    scene("4. A change to a file under Artifacts does stop the work, until a person accepts it.")
    stage.teammate_commits("Raise the fee", {"terms.md": "The late fee is 3%.\n"})
    stage.passdown("check", expect=3)
    stage.passdown("accept", "--reason", "3% is agreed")


def _harness_story(stage: Stage) -> None:
    python = os.path.basename(sys.executable)
    _set_up(stage, {"billing/reminders.py": _REMINDERS})

    scene("5. Unattended, on a new copy of the project. A task gets a check and a small budget.")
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
        stage = Stage(Path(folder, "attended"))
        _cut_off_story(stage)
        if stage.git:
            _teammate_story(stage)
            _harness_story(Stage(Path(folder, "unattended")))
        else:
            scene("Skipping the teammate and `passdown run`: they commit, and git is not on PATH.")
    scene("To use it, run `passdown init` in your own project.")
