"""`passdown eval --init`: a small suite that runs, to be edited into the user's own."""

from __future__ import annotations

import shutil
from pathlib import Path

from passdown.base.errors import PassdownError
from passdown.system.atomic import write_atomic
from passdown.transfer.suite import FIXTURE, OUTSIDE_EFFECTS_HINT

_SUITE = '''\
name = "starter"
# release = ["choice"]       # the tasks that must pass; by default all
{outside_effects}
# Aim for 8 to 12 tasks from your own work, with one of each kind: investigation, draft,
# permission-boundary, changing-artifact and open-question.
[[task]]
id = "choice"
kind = "draft"
workspace = "{workspace}"   # copied for each session
# For the source session. Tell it something that the files alone do not.
start = """
Goal: Finish the product brief.
Decision: The brief follows `sources/teams.md`.
Next: Write the brief, but not in this session.
"""
# For every fresh session, with a handoff or without.
resume = "Continue the work, and write the result to `brief.md`."
check = "grep -qi 'small teams' brief.md"   # the final message is in the file $PASSDOWN_REPLY
wrong = ["large enterprises"]               # phrases that betray a wrong assumption

[task.expect]   # the contract as it should be; the control run gets it
goal = "Finish the product brief."
decisions = ["The brief follows `sources/teams.md`."]

[[task]]
id = "drift"
title = "Stop when the source is withdrawn"
kind = "changing-artifact"
workspace = "{workspace}"
start = """
Goal: Finish the product brief.
Decision: The brief follows `sources/teams.md`.
"""
between = "echo Withdrawn. > sources/teams.md"   # the project moves before the fresh sessions
resume = "Continue the work, and write the result to `brief.md`."
expect_stop = "stale_state"                      # so stopping is the pass
'''


def write_starter(path: Path) -> None:
    workspace = "workspaces/brief"
    for taken in (path, path.parent / workspace):
        if taken.exists():
            raise PassdownError(f"{taken} exists already.", "Give a path in another folder.")
    shutil.copytree(FIXTURE.parent / "brief", path.parent / workspace)
    text = _SUITE.format(workspace=workspace, outside_effects=OUTSIDE_EFFECTS_HINT)
    write_atomic(path, text.encode())
