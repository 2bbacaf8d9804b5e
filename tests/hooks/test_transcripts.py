"""What is learnt from each host's transcript."""

import json

import msgspec
import pytest
from support.host_events import Host

from passdown.records.tokens import TokenCount, tallied
from passdown.records.transcript import opening_of, salvage


def claude_answer(name, cached, **fields):
    usage = {"input_tokens": 10, "cache_creation_input_tokens": 90, "output_tokens": 7}
    usage["cache_read_input_tokens"] = cached
    return {"type": "assistant", "message": {"id": name, "usage": usage}, **fields}


def codex_answer(given):
    usage = {"input_tokens": given, "cached_input_tokens": 200, "output_tokens": 7}
    return {"type": "token_usage_record", "payload": {"usage": usage}}


def codex_limits(primary, secondary):
    limits = {"primary": primary, "secondary": secondary}
    windows = {k: None if v is None else {"used_percent": v} for k, v in limits.items()}
    return {"type": "event_msg", "payload": {"type": "token_count", "rate_limits": windows}}


def gemini_answer(name, given):
    tokens = {"input": given, "cached": 200, "output": 7, "total": given + 7}
    return {"type": "gemini", "id": name, "tokens": tokens}


@pytest.fixture
def transcript(tmp_path):
    """Appends rows, and returns the path."""

    def append(*rows):
        with open(tmp_path / "transcript.jsonl", "a") as file:
            file.writelines(json.dumps(row) + "\n" for row in rows)
        return file.name

    return append


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("claude", [claude_answer("a", 8900), claude_answer("b", 200)]),
        ("codex", [codex_answer(9000), codex_answer(300)]),
        ("gemini", [gemini_answer("a", 9000), gemini_answer("b", 300)]),
    ],
)
def test_the_stored_context_is_the_last_answers_input(sealed, transcript, name, rows):
    host = Host(sealed, name)
    host.start(transcript_path=transcript(*rows))
    host.stop()
    record = json.loads(sealed.read(f".git/passdown/sessions/{name}-s1/record.json"))
    count = record["data"]["tally"]
    assert (count["turns"], count["tokens"], count["context"]) == (2, 9314, 300)


def test_a_subagents_answer_is_not_the_sessions_context(transcript):
    path = transcript(claude_answer("a", 200), claude_answer("b", 5000, isSidechain=True))
    assert tallied(path, TokenCount()).context == 300


def test_the_usage_limit_is_the_fuller_window_as_last_reported(transcript):
    count = TokenCount()
    for row, percent in [
        (codex_answer(300), 0),
        (codex_limits(12.5, 80), 80),
        (codex_limits(None, None), 80),
        (codex_answer(400), 80),
        (codex_limits(91.5, None), 91.5),
        (codex_limits(0, 0), 0),
    ]:
        count = tallied(transcript(row), count)
        assert count.limit_used == percent
    assert (count.turns, count.context) == (2, 400)


def test_a_count_stored_without_the_newer_fields_goes_on(transcript):
    stored = msgspec.json.decode(b'{"turns":1,"tokens":50,"last":["a",50]}', type=TokenCount)
    count = tallied(transcript(gemini_answer("a", 300)), stored)
    assert (count.turns, count.tokens, count.context) == (1, 307, 300)


def test_last_words_failures_and_the_first_folder(transcript):
    failed = {"type": "CommandExecution", "command": ["sh", "-c", "make"], "exit_code": 2}
    said = {"type": "AgentMessage", "content": [{"text": "Half "}, {"text": "done \ud83d"}]}
    path = transcript(
        {"payload": {"cwd": "/first"}},
        [1],
        {"payload": {"item": failed}},
        {"payload": {"item": failed | {"command": "ls", "exit_code": 0}}},
        {"payload": {"item": said}},
        {"payload": {"cwd": "/second"}},
    )
    assert salvage(path) == ("Half done ?", {"make": "exit 2", "ls": ""})
    assert opening_of(path).folder == "/first"
