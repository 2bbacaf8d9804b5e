"""What each host says of a turn, in the forms that tests/hosts saw the real programs use."""

import json

import pytest

from passdown.hosts.opencode.events import parse
from passdown.records.transcript import ended_in_error, is_headless

CLAUDE_PROMPT = {"type": "user", "cwd": "/p", "origin": {"kind": "human"}}
CLAUDE_ANSWER = {"type": "assistant", "cwd": "/p"}
CLAUDE_ERROR = CLAUDE_ANSWER | {"isApiErrorMessage": True}
CLAUDE_OTHER = {"type": "system", "cwd": "/p"}
CODEX_END = {"payload": {"type": "task_complete"}}
CODEX_ERROR = {"payload": {"type": "task_complete", "error": {"message": "429"}}}


def codex_start(trigger):
    return {"payload": {"type": "task_started", "turn_attribution": {"turn_trigger": trigger}}}


def transcript(folder, rows):
    file = folder / "transcript.jsonl"
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(file)


@pytest.mark.parametrize(
    ("rows", "failed"),
    [
        ([], False),
        ([CLAUDE_PROMPT, CLAUDE_ERROR, CLAUDE_OTHER], True),
        ([CLAUDE_ERROR, CLAUDE_PROMPT], False),
        ([CLAUDE_ERROR, CLAUDE_ANSWER], False),
        ([CLAUDE_ERROR | {"isSidechain": True}], False),
        ([codex_start("exec"), CODEX_ERROR], True),
        ([CODEX_ERROR, codex_start("exec")], False),
        ([codex_start("exec"), CODEX_END], False),
    ],
)
def test_only_an_error_that_nothing_follows_ends_a_turn(tmp_path, rows, failed):
    assert ended_in_error(transcript(tmp_path, rows)) == failed


@pytest.mark.parametrize(("first", "resumed"), [("exec", None), (None, "exec")])
def test_a_resumed_codex_session_is_as_headless_as_its_newest_turn(tmp_path, first, resumed):
    rows = [codex_start(first), CODEX_END, codex_start(resumed), {"payload": {"cwd": "/p"}}]
    assert is_headless(transcript(tmp_path, rows)) == (resumed == "exec")


@pytest.mark.parametrize(
    ("sent", "typed"),
    [
        (r'"Say \"hi\" in C:\docs"', r'Say "hi" in C:\docs'),
        ('"this one" or "that one"', '"this one" or "that one"'),
        ('"word"', '"word"'),
        ('"', '"'),
    ],
)
def test_only_the_quotes_that_opencode_adds_are_taken_off(sent, typed):
    assert parse("chat.message", {"output": {"parts": [{"text": sent}]}}).text == typed
