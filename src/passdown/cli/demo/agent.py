"""The demo's agent. It is a script, not a model, and knows only the prompt that it is given."""

from __future__ import annotations

import os
import re
import subprocess
import sys
from itertools import islice
from pathlib import Path

TEST = "test_reminder.py"
_TEMPLATE = Path("templates/reminder.txt")
_GUESSES = ("smtplib.SMTP", "smtplib.SMTP_SSL", "smtplib.SMTP.sendmail", "smtplib.LMTP")
_TEST_TEXT = """\
from unittest import mock

from billing import reminders

with mock.patch("{target}") as sent:
    reminders.remind("customer@example.invalid", 100)
assert sent.called, "no email was captured"
assert "Late fee: 2.0" in sent.call_args.args[1]
"""


def _passes_with(target: str) -> bool:
    Path(TEST).write_text(_TEST_TEXT.format(target=target), encoding="utf-8")
    return subprocess.run([sys.executable, TEST], capture_output=True).returncode == 0


def work(prompt: str, turns: int) -> str:
    """An edit or a try at the test takes a turn. Returns the final message."""
    if f"- {_TEMPLATE.as_posix()}" not in prompt:  # else it is listed as unfinished work
        _TEMPLATE.write_text("Your invoice of {total} is overdue.\nLate fee: {fee}\n", "utf-8")
        turns -= 1
    advice = re.findall(r"Try patching ([\w.]+\w)", prompt)
    for target in islice([*advice, *_GUESSES], turns):
        if _passes_with(target):
            return f"(scripted) Kept the template, and patched {target}. The test passes."
    return (
        "(scripted) Out of turns. The template has its fee line: keep it.\n"
        "Dead end: patching smtplib captures nothing, since reminders never call it.\n"
        "Try patching billing.mail.send."
    )


if __name__ == "__main__":
    print(work(sys.stdin.read(), int(os.environ["PASSDOWN_MAX_TURNS"])))
