"""A person waits for these, so each is held to the modules that it loads and the git it starts."""

import json
import subprocess
import sys

import pytest

_WATCHED = """
import json, os, sys
from passdown.__main__ import main

started = []
sys.addaudithook(lambda name, given: name == "subprocess.Popen" and started.append(given[1]))
os._exit = sys.exit
try:
    main()
finally:
    print(json.dumps([list(sys.modules), started], default=str), file=sys.stderr)
"""


def work_of(repo, *arguments, stdin=""):
    done = subprocess.run(
        [sys.executable, "-c", _WATCHED, *arguments],
        input=stdin,
        cwd=repo.path,
        capture_output=True,
        text=True,
        check=True,
    )
    assert "passdown failed" not in done.stdout
    modules, started = json.loads(done.stderr.splitlines()[-1])
    return set(modules), started


def hook(repo, name, **fields):
    event = {"session_id": "s1", "cwd": str(repo.path), "hook_event_name": name, **fields}
    return work_of(repo, "hook", "claude", stdin=json.dumps(event))


@pytest.mark.skipif(sys.platform == "win32", reason="there, locks and commands take another form")
def test_a_turn_does_only_the_work_that_it_needs(sealed):
    modules, _ = hook(sealed, "SessionStart", source="startup")
    assert "passdown.briefing.compose" in modules
    assert not modules & {"click", "filelock", "passdown.harness", "passdown.sealing"}
    assert "psutil" not in modules or sys.platform != "linux"

    modules, started = hook(sealed, "Stop", last_assistant_message="The fee.")
    assert "passdown.sessions.turns" in modules
    assert not modules & {"filelock", "passdown.verifier.state", "passdown.handoff.document"}
    assert len(started) <= 1

    hook(sealed, "PreToolUse", tool_name="Write", tool_input={"file_path": "fee.py"})
    sealed.write("fee.py", "FEE = 5\n")
    modules, started = hook(sealed, "UserPromptSubmit", prompt="Go on.")
    assert not modules & {"click", "filelock", "markdown_it", "passdown.briefing.compose"}
    assert sum("status" in command for command in started) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="there, locks and commands take another form")
def test_a_quiet_turn_loads_no_records_and_asks_git_once(sealed, tmp_path):
    transcript = tmp_path / "transcript.jsonl"
    transcript.write_text('{"type": "assistant", "message": {"usage": {"input_tokens": 9}}}\n')
    hook(sealed, "SessionStart", source="startup", transcript_path=str(transcript))
    hook(sealed, "UserPromptSubmit", prompt="What is left?")
    modules, started = hook(sealed, "Stop", last_assistant_message="The fee.")
    assert not modules & {"msgspec", "subprocess", "hashlib"}
    assert not started
    modules, started = hook(sealed, "UserPromptSubmit", prompt="And then?")
    assert not modules & {"msgspec", "hashlib"}
    assert ["status" in command for command in started] == [True]


def test_listing_tasks_loads_neither_the_harness_nor_the_verifier(sealed):
    modules, started = work_of(sealed, "task", "list")
    assert "passdown.tasks.files" in modules
    assert not modules & {"passdown.harness.run", "passdown.verifier", "passdown.project"}
    assert len(started) <= 1
