"""Events that pi and Qwen Code really sent, replayed, and how each is set up."""

import json
import os
from pathlib import Path

import pytest
from support.repo import Repo

from passdown.hosts.setup import setup_of
from passdown.hosts.table import HOSTS
from passdown.install.layout import find_hosts
from passdown.records.tokens import TokenCount, tallied
from passdown.records.transcript import ended_in_error, opening_of, salvage

PAYLOADS = Path(__file__).parents[1] / "data" / "payloads"
CONSTRAINT = "Never recompute the fee in a template."


def captured(host, name, folder="/home/dev/proj", **changes):
    text = (PAYLOADS / host / f"{name}.json").read_text(encoding="utf-8")
    payload = json.loads(text.replace("/home/dev/proj", Path(folder).as_posix()))
    payload.get("event", payload).update(changes)
    return payload


def send(repo, host, name, **changes):
    payload = json.dumps(captured(host, name, repo.path, **changes))
    return repo.run("hook", host, "--event", name.partition("-")[0], stdin=payload, code=None)


def parsed(host, name, **changes):
    events = HOSTS[host].load("events")
    return events.parse(name.partition("-")[0], captured(host, name, **changes))


@pytest.mark.parametrize(
    ("host", "briefs", "write", "stop"),
    [
        ("pi", "before_agent_start", "tool_call-write", "tool_call-edit"),
        ("qwen", "SessionStart", "PreToolUse-write_file", "PreToolUse-run_shell_command"),
    ],
)
def test_a_stopped_session_is_briefed_and_refused(stale, host, briefs, write, stop):
    stale.write("passdown.toml", "")
    assert CONSTRAINT in send(stale, host, briefs).stdout
    for name in (write, stop):
        refused = send(stale, host, name)
        assert refused.exit_code == 2
        assert "stopped" in refused.stderr


def test_a_stopped_pi_still_reads(stale):
    stale.write("passdown.toml", "")
    assert "passdown stopped this session" in send(stale, "pi", "session_start").stdout
    for name in ("tool_call-read", "tool_call-bash"):
        assert send(stale, "pi", name).exit_code == 0


def test_an_interrupted_turn_in_pi_is_told_without_the_attached_file(sealed):
    sealed.run("init", "--host", "pi")
    attached = '<file name="/notes.txt">\nPrivate notes\n</file>\n'
    send(sealed, "pi", "input", text=f"{attached}Add the fee")
    send(sealed, "pi", "tool_result-bash-error")
    send(sealed, "pi", "agent_settled", aborted=True)
    told = sealed.briefing()
    assert 'The person asked: "Add the fee"' in told
    assert "`ls nope` (exit 2)" in told


@pytest.mark.parametrize(("outcome", "cut_off"), [("completed", False), ("error", True)])
def test_pi_is_asked_for_more_only_after_a_whole_answer(outcome, cut_off):
    event = parsed("pi", "agent_before_settle", outcome=outcome)
    assert (event.cut_off, event.can_ask, event.headless) == (cut_off, not cut_off, True)


def test_only_a_prompt_that_the_person_submitted_clears_a_stop_in_qwen(stale):
    stale.write("passdown.toml", "")
    send(stale, "qwen", "SessionStart")
    send(stale, "qwen", "UserPromptSubmit", prompt="passdown accept", submitted_prompt=None)
    assert send(stale, "qwen", "PreToolUse-write_file").exit_code == 2
    send(stale, "qwen", "UserPromptSubmit", submitted_prompt="passdown accept")
    assert send(stale, "qwen", "PreToolUse-write_file").exit_code == 0


@pytest.mark.parametrize(("status", "asks"), [("running", False), ("completed", True)])
def test_qwen_is_not_asked_to_wind_down_while_a_subagent_works(status, asks):
    event = parsed("qwen", "Stop", background_tasks=[{"status": status, "description": "Look"}])
    assert (event.can_ask, event.background) == (asks, [])


PI_ROWS = [
    {"type": "session", "cwd": "/project"},
    {
        "type": "message",
        "id": "a",
        "message": {
            "role": "assistant",
            "content": [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "Done."}],
            "usage": {"input": 100, "cacheRead": 200, "output": 7, "totalTokens": 307},
        },
    },
    {"type": "message", "message": {"role": "assistant", "stopReason": "error"}},
]
QWEN_ROWS = [
    {"type": "user", "cwd": "/project", "message": {"parts": [{"text": "Go"}]}},
    {
        "type": "assistant",
        "uuid": "a",
        "cwd": "/project",
        "message": {"parts": [{"text": "Hm.", "thought": True}, {"text": "Done."}]},
        "usageMetadata": {"promptTokenCount": 300, "totalTokenCount": 307},
    },
    {
        "type": "system",
        "sessionId": "s",
        "systemPayload": {
            "uiEvent": {"event.name": "qwen-code.api_error", "prompt_id": "s########0"}
        },
    },
]


@pytest.mark.parametrize("rows", [PI_ROWS, QWEN_ROWS], ids=["pi", "qwen"])
def test_a_transcript_gives_tokens_last_words_and_an_error(tmp_path, rows):
    file = tmp_path / "transcript.jsonl"
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    count = tallied(str(file), TokenCount())
    assert (count.turns, count.tokens, count.context) == (1, 307, 300)
    assert salvage(str(file)).last_message == "Done."
    assert opening_of(str(file)).folder == "/project"
    assert ended_in_error(str(file))


@pytest.fixture
def settings(tmp_path, monkeypatch):
    """The folder of both programs' own settings, not yet made."""
    for variable in ("PI_CODING_AGENT_DIR", "QWEN_HOME"):
        monkeypatch.setenv(variable, str(tmp_path / "settings"))
    return tmp_path / "settings"


def test_another_program_called_pi_is_no_host(tmp_path, settings, monkeypatch):
    (tmp_path / ("pi.exe" if os.name == "nt" else "pi")).touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert find_hosts(tmp_path) == []
    settings.mkdir()
    assert find_hosts(tmp_path) == ["pi"]


def test_pi_follows_the_nearest_decision_on_trust(tmp_path, settings):
    root = tmp_path / "project"
    settings.mkdir()
    cases = [({}, "no"), ({tmp_path: True}, "yes"), ({tmp_path: True, root: False}, "no")]
    for decisions, state in cases:
        (settings / "trust.json").write_text(json.dumps({str(k): v for k, v in decisions.items()}))
        assert setup_of("pi").trust(root, []).state == state


@pytest.mark.parametrize(
    ("user", "trusted", "state"),
    [
        ({}, False, "yes"),
        ({"disableAllHooks": True}, True, "no"),
        ({"security": {"folderTrust": {"enabled": True}}}, False, "no"),
        ({"security": {"folderTrust": {"enabled": True}}}, True, "yes"),
    ],
)
def test_qwen_needs_trust_only_where_that_is_turned_on(tmp_path, settings, user, trusted, state):
    settings.mkdir()
    (settings / "settings.json").write_text(json.dumps(user))
    folders = {str(tmp_path): "TRUST_FOLDER"} if trusted else {}
    (settings / "trustedFolders.json").write_text(json.dumps(folders))
    assert setup_of("qwen").trust(tmp_path.resolve(), []).state == state


def test_a_notebook_that_qwen_edited_is_read_back_as_written(repo, scratch_home):
    call = {"function_name": "notebook_edit", "function_args": {"notebook_path": "a.ipynb"}}
    row = {"systemPayload": {"uiEvent": {"event.name": "qwen-code.tool_call", **call}}}
    folder = "".join(letter if letter.isalnum() else "-" for letter in str(repo.path))
    Repo(scratch_home).write(f".qwen/projects/{folder}/chats/s.jsonl", json.dumps(row) + "\n")
    (conversation,) = HOSTS["qwen"].load("conversation").find(repo.path)
    assert [(each.kind, each.text) for each in conversation.remarks()] == [("wrote", "a.ipynb")]
