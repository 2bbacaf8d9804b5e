"""Work that 0.1.0 left half done goes on under this version."""

import json
import os
import subprocess

import pytest
from compat.frozen import RELEASES, STORE, thaw
from compat.story import stage
from support.host_events import Host

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the projects' commands need a POSIX shell")
RELEASE = "0.1.0"
HOOKS = RELEASES / RELEASE / "shared-hooks/dot-claude/settings.json"


@pytest.fixture
def folder():
    with stage() as staged:
        yield staged


def fire(host, event, **fields):
    """Through the command that the release put in the host's settings."""
    command = json.loads(HOOKS.read_bytes())["hooks"][event][0]["hooks"][0]["command"]
    given = {"input": host.event(event, **fields), "cwd": host.repo.path}
    return subprocess.run(command, shell=True, capture_output=True, text=True, **given)


def test_a_killed_run_keeps_its_stop_and_then_goes_on_from_its_work(folder):
    repo = thaw(RELEASE, "claimed", folder)
    name = f"{STORE}/run/claims/F1.main.json"
    commit = repo.git("rev-parse", "HEAD").strip()  # a frozen project has no history
    repo.write(name, json.dumps(json.loads(repo.read(name)) | {"base": commit, "shelter": commit}))
    repo.write("half.txt", "2%\n")
    repo.write("tools/VERSION", "files-v2\n")
    repo.git("commit", "-q", "-m", "Upgrade the tool", "tools/VERSION")
    entries = repo.json("status")["entries"]
    assert len(entries) > 4
    run = ("run", "--agent-command", "cp half.txt fee.txt; echo > t; echo Made it.")

    assert "tool_drift" in repo.run(*run, code=3).stderr
    host = Host(repo, session="new")
    assert "stop (tool_drift)" in fire(host, "SessionStart", source="startup").stdout
    assert fire(host, "PreToolUse", **host.write_call("a.txt")).returncode == 2
    repo.run("accept")
    assert fire(host, "PreToolUse", **host.write_call("a.txt")).returncode == 0
    assert fire(host, "PreToolUse", **host.write_call("migrations/2.sql")).returncode == 2
    fire(host, "SessionEnd")

    repo.run(*run, code=None)
    tasks = {task["id"]: task["status"] for task in repo.json("task", "list")}
    assert tasks.keys() == {"add-fees", "F1", "F2"} and tasks["F1"] == "done"
    assert repo.git("show", "HEAD:fee.txt").strip() == "2%"
    assert repo.json("status")["entries"] == entries


def test_a_killed_session_is_told_to_the_next_and_its_work_is_no_stop(folder):
    repo = thaw(RELEASE, "markdown", folder)
    killed = Host(repo)  # the release began this session
    call = killed.write_call("templates/reminder.txt")
    assert fire(killed, "PreToolUse", **call).returncode == 0
    repo.write("templates/reminder.txt", "Half a sentence\n")
    fire(killed, "PostToolUse", **call)
    told = fire(Host(repo, session="next"), "SessionStart", source="startup").stdout
    assert "Verdict: stop" not in told
    assert "templates/reminder.txt" in told.partition("do not revert")[2]
    assert "Never recompute the fee" in told and "Patching smtplib" in told
