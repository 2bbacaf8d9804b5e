"""The drivers, against fake programs that print a host's events."""

import json
import os
import sys
import threading
import tomllib
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from passdown.agents.choose import choose_agent
from passdown.agents.protocol import Request, Usage
from passdown.agents.provider_errors import ending_for, retry_after
from passdown.hosts.claude.driver import ClaudeStream
from passdown.hosts.codex.driver import CodexStream
from passdown.hosts.gemini.driver import GeminiStream
from passdown.hosts.opencode.driver import OpenCodeStream
from passdown.system.processes import Cancelled

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the fake programs are scripts")

PROGRAM = """\
import json, os, pathlib, sys, time
if "--version" in sys.argv:
    sys.exit(print("tool 2.3.4"))
here = pathlib.Path(__file__).parent
plan = json.loads((here / "plan.json").read_text())
seen = {"arguments": sys.argv[1:], "prompt": sys.stdin.read(), "env": dict(os.environ)}
if "GEMINI_CLI_HOME" in os.environ:
    folder = pathlib.Path(os.environ["GEMINI_CLI_HOME"], ".gemini")
    seen["files"] = {file.name: file.read_text() for file in folder.glob("*.json")}
(here / "seen.json").write_text(json.dumps(seen))
if plan["transcript"]:
    folder = pathlib.Path.home() / ".codex/sessions/2026/01/02"
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "rollout-time-c1.jsonl", "a") as file:
        file.writelines(json.dumps(row) + "\\n" for row in plan["transcript"])
for event in plan["events"]:
    print(event if isinstance(event, str) else json.dumps(event), flush=True)
print(plan["stderr"], file=sys.stderr)
time.sleep(600) if plan["code"] is None else sys.exit(plan["code"])
"""
HANGS = None


class Fake:
    def __init__(self, folder):
        self.folder = folder

    def run(self, name, events, code=0, stderr="", transcript=(), timeout=60, env=(), **options):
        plan = {"events": events, "code": code, "stderr": stderr, "transcript": transcript}
        (self.folder / "plan.json").write_text(json.dumps(plan))
        (self.folder / name).write_text(f"#!{sys.executable} -S\n{PROGRAM}")
        (self.folder / name).chmod(0o755)
        env = {"PATH": str(self.folder), **dict(env)}
        return choose_agent(name).run(Request("Do it.", self.folder, timeout, env, **options))

    @property
    def seen(self):
        return json.loads((self.folder / "seen.json").read_text())


@pytest.fixture
def fake(tmp_path):
    return Fake(tmp_path)


CLAUDE_INIT = {"subtype": "init", "session_id": "c1", "claude_code_version": "2.3.4", "model": "m"}
CLAUDE_CALL = {"type": "assistant", "message": {"id": "a", "usage": {"input_tokens": 100}}}
CODEX_START = {"type": "thread.started", "thread_id": "c1"}
CODEX_CALL = {"type": "token_usage_record", "payload": {"usage": {"input_tokens": 110}}}
GEMINI_INIT = {"type": "init", "session_id": "c1", "model": "m"}


def claude_result(**fields):
    used = {"m": {"inputTokens": 100, "outputTokens": 10, "costUSD": 0.25}}
    result = {"type": "result", "subtype": "success", "total_cost_usd": 9}
    return result | {"model_usage_since_last_result": used} | fields


def codex_item(kind):
    return {"type": "response_item", "payload": {"type": kind, "call_id": "t"}}


def gemini_says(text):
    return {"type": "message", "role": "assistant", "content": text}


def step(reason, cost=0):
    part = {"reason": reason, "cost": cost, "tokens": {"input": 100, "cache": {"read": 10}}}
    return {"type": "step_finish", "sessionID": "c1", "part": part}


FINISHED = {
    "claude": [CLAUDE_INIT, CLAUDE_CALL, CLAUDE_CALL, claude_result(result="All done.")],
    "codex": [
        CODEX_START,
        {"type": "item.completed", "item": {"type": "error", "message": "A mere warning"}},
        {"type": "item.completed", "item": {"type": "agent_message", "text": "All done."}},
        {"type": "turn.completed", "usage": {"input_tokens": 100, "output_tokens": 10}},
    ],
    "gemini": [
        *(GEMINI_INIT, gemini_says("All "), gemini_says("done.")),
        {"type": "result", "status": "success", "stats": {"total_tokens": 110}},
    ],
    "opencode": [{"type": "text", "part": {"text": "All done."}}, step("stop")],
}
FAILED = {
    "claude": lambda text: claude_result(is_error=True, result=text),
    "codex": lambda text: {"type": "turn.failed", "error": {"message": text}},
    "gemini": lambda text: {"type": "result", "status": "error", "error": {"message": text}},
    "opencode": lambda text: {"type": "error", "error": {"data": {"message": text}}},
}
each_host = pytest.mark.parametrize("name", FINISHED)


@each_host
def test_a_session_that_ends_on_its_last_turn_is_finished(fake, name):
    reported = []
    events = ["not JSON", "[" * 100_000, "7", *FINISHED[name]]
    outcome = fake.run(name, events, max_turns=1, on_usage=reported.append, env={"GIVEN": "1"})

    assert (outcome.ending, outcome.message) == ("finished", "All done.")
    assert (outcome.conversation, outcome.version) == ("c1", "2.3.4")
    assert outcome.usage == reported[-1] == Usage(1, 110, 0.25 if name == "claude" else 0)
    assert (fake.seen["prompt"], fake.seen["env"]["GIVEN"]) == ("Do it.", "1")
    assert not [word for word in fake.seen["arguments"] if "bypass" in word or "yolo" in word]


@each_host
def test_a_usage_limit_says_how_long_to_wait(fake, name):
    outcome = fake.run(name, [FAILED[name]("Usage limit hit. Try again in 2 hours.")], code=1)
    assert (outcome.ending, outcome.retry_after, outcome.message) == ("interrupted", 7200, "")


@each_host
def test_a_program_that_is_missing_or_never_reaches_a_model_is_unavailable(fake, name):
    request = Request("Do it.", fake.folder, 60, {"PATH": str(fake.folder)})
    assert choose_agent(name).run(request).detail == f"`{name}` is not on PATH"
    outcome = fake.run(name, [], code=2, stderr="unknown option")
    assert (outcome.ending, outcome.detail) == ("unavailable", "exit 2: unknown option")


@each_host
def test_a_hang_is_timed_out_or_cancelled(fake, name):
    assert fake.run(name, [], code=HANGS, timeout=0.2).ending == "timed out"
    cancel = threading.Event()
    cancel.set()
    with pytest.raises(Cancelled):
        fake.run(name, [], code=HANGS, cancel=cancel)


def test_a_crash_at_work_is_not_judged_by_stderr(fake):
    outcome = fake.run("claude", [CLAUDE_INIT, CLAUDE_CALL], code=143, stderr="test_rate_limit")
    assert (outcome.ending, outcome.usage) == ("crashed", Usage(1, 100))


@pytest.mark.parametrize(
    ("fields", "ending"),
    [
        ({"subtype": "error_max_turns"}, "turn limit"),
        ({"subtype": "error_max_budget_usd"}, "cost limit"),
        ({"subtype": "error_during_execution"}, "crashed"),
        ({"is_error": True, "api_error_status": 500}, "interrupted"),
        ({"is_error": True, "api_error_status": 403}, "unavailable"),
    ],
)
def test_claude_exit_codes_are_not_trusted(fake, fields, ending):
    outcome = fake.run("claude", [CLAUDE_INIT, CLAUDE_CALL, claude_result(**fields)])
    assert (outcome.ending, outcome.message) == (ending, "")


def test_a_long_retry_is_left_to_the_harness(fake):
    retry = {"subtype": "api_retry", "attempt": 1, "retry_delay_ms": 90_000, "error_status": 429}
    outcome = fake.run("claude", [CLAUDE_INIT, retry], code=HANGS)
    assert (outcome.ending, outcome.retry_after) == ("interrupted", 90)


def test_half_a_character_and_a_strange_id_do_no_harm(fake):
    events = [CLAUDE_INIT | {"session_id": "--flag"}, claude_result(result="cut \ud83d")]
    outcome = fake.run("claude", events)
    assert (outcome.message, outcome.conversation) == ("cut ?", "")


def test_codex_is_limited_by_its_transcript_and_a_resume_counts_afresh(fake):
    turn = [codex_item("function_call"), CODEX_CALL, codex_item("function_call_output")]
    first = fake.run("codex", [CODEX_START], HANGS, transcript=turn * 2, max_turns=2)
    assert (first.ending, first.usage) == ("turn limit", Usage(2, 220))

    second = fake.run("codex", FINISHED["codex"], transcript=[CODEX_CALL], resume="c1", max_turns=2)
    assert (second.ending, second.usage) == ("finished", Usage(1, 110))
    arguments = fake.seen["arguments"]
    assert arguments[-3:] == ["resume", "c1", "-"]
    hooks = tomllib.loads(arguments[arguments.index("-c") + 1])["hooks"]
    assert len(hooks.pop("state")) == len(hooks)


def test_gemini_is_limited_even_if_its_own_limit_is_overridden(fake):
    turn = [{"type": "tool_use"}, {"type": "tool_result"}]
    assert fake.run("gemini", [GEMINI_INIT, *turn * 3], HANGS, max_turns=2).ending == "turn limit"


@pytest.mark.parametrize(("status", "ending"), [(500, "interrupted"), (403, "unavailable")])
def test_gemini_gives_the_status_only_as_its_exit_code(fake, status, ending):
    assert fake.run("gemini", [FAILED["gemini"]("[API Error: No.]")], status % 256).ending == ending


def test_gemini_keeps_the_users_settings_and_log_in(fake, scratch_home):
    folder = scratch_home / ".gemini"
    folder.mkdir()
    text = '\ufeff{ // mine\n"model": {"name": "m"}, "hooks": {"BeforeTool": [{"hooks": []}]}}'
    (folder / "settings.json").write_text(text, encoding="utf-8")
    (folder / "account.json").write_text("{}")
    fake.run("gemini", FINISHED["gemini"], max_turns=5)

    settings = json.loads(fake.seen["files"]["settings.json"])
    assert settings["model"] == {"name": "m", "maxSessionTurns": 5}
    assert len(settings["hooks"]["BeforeTool"]) == 2
    assert fake.seen["files"]["account.json"] == (folder / "account.json").read_text() == "{}"
    assert (folder / "settings.json").read_text(encoding="utf-8") == text

    (folder / "settings.json").write_text("{")
    outcome = fake.run("gemini", FINISHED["gemini"])
    assert outcome.ending == "unavailable" and "settings.json" in outcome.detail


def test_opencode_is_ended_at_the_cost_limit_and_keeps_the_users_config(fake):
    env = {"OPENCODE_CONFIG_CONTENT": '{"plugin": ["mine"]}'}
    outcome = fake.run("opencode", [step("tool-calls", 0.5)] * 2, HANGS, env=env, max_cost=0.75)
    assert (outcome.ending, outcome.usage) == ("cost limit", Usage(2, 220, 1))
    assert json.loads(fake.seen["env"]["OPENCODE_CONFIG_CONTENT"])["plugin"][0] == "mine"


@pytest.mark.parametrize(
    ("error", "ending"),
    [
        ("exceeded retry limit, last status: 429 Too Many Requests", "interrupted"),
        ("We are currently experiencing high demand", "interrupted"),
        ('[API Error: {"error":{"code":503}}]', "interrupted"),
        ("You've hit your weekly limit", "interrupted"),
        ("unexpected status 401 Unauthorized, url: http://localhost:429/v1", "unavailable"),
        ('{"error": {"type": "invalid_request_error"}}', "unavailable"),
        ("status 429: insufficient_quota", "unavailable"),
        ("Quota exceeded. Check your plan and billing details.", "unavailable"),
        ("Your workspace is out of credits", "unavailable"),
        ("You exceeded your current quota, please check your plan.", "unavailable"),
        ("You exceeded your current quota, please check your plan. Retry in 9s.", "interrupted"),
        ("You hit your spend cap set by the owner of your workspace.", "unavailable"),
        ("status 429: Your API project has reached its spend limit.", "unavailable"),
        ("Quota exceeded for requests per minute", "interrupted"),
        ("Not logged in. Please run /login", "unavailable"),
        ("API Error: 400 prompt is too long", "crashed"),
        ("Segmentation fault", None),
    ],
)
def test_errors_are_told_apart(error, ending):
    assert ending_for(error) == ending


@pytest.mark.parametrize(
    ("said", "code", "ending"),
    [
        ("could not fix quota.py", 1, "crashed"),
        ("the quota is still wrong", 1, "crashed"),
        ("429 tests failed", 1, "crashed"),
        ("error on line 503", 1, "crashed"),
        ("could not write the rate limit", 1, "crashed"),
        ("FAILED test_rate_limit_exceeded", 1, "crashed"),
        ("could not fix rate_limit_error.py", 1, "crashed"),
        ("the function is overloaded", 1, "crashed"),
        ("429 Too Many Requests", 1, "interrupted"),
        ("Rate limit exceeded.", 1, "interrupted"),
        ("openai.RateLimitError: slow down", 1, "interrupted"),
        ("You have hit your usage limit", 1, "interrupted"),
        ("API Error: 529 overloaded_error", 1, "interrupted"),
        ("could not fix quota.py", 75, "interrupted"),
    ],
)
def test_a_command_is_tried_later_only_on_a_whole_phrase_or_exit_75(tmp_path, said, code, ending):
    agent = choose_agent(command=f"echo {said}; exit {code}")
    assert agent.run(Request("Do it.", tmp_path, 60)).ending == ending


@pytest.mark.parametrize(
    ("error", "seconds"),
    [
        ("Please retry in 31.5s.", 31.5),
        ("try again in 250ms", 0.25),
        ("Your quota will reset after 1h2m3s.", 3723),
        ("Try again in 1 day, 2 hours and 5 minutes", 93_900),
        ("resets 3pm (UTC)", 3 * 3600),
        ("resets 9:30am (UTC)", 21.5 * 3600),
        ("resets 11:59am (UTC)", 0),
        ("Try again at Jan 1st, 2027 12:00 PM (UTC).", 86_400),
        ("resets Feb 31, 3pm (No/Where)", 0),
        ("try again later", 0),
    ],
)
def test_the_wait_is_read_from_the_error(error, seconds):
    assert retry_after(error, datetime(2026, 12, 31, 12, tzinfo=UTC)) == seconds


def damaged(value):
    """The value, with any of its parts replaced by something else."""
    junk = st.sampled_from([None, True, -1, 10**400, float("nan"), "", "*/\0", [1], {"a": 1}])
    if not isinstance(value, dict):
        return st.just(value) | junk
    return st.fixed_dictionaries({key: damaged(part) for key, part in value.items()}) | junk


EVENTS = [event for name in FINISHED for event in (*FINISHED[name], FAILED[name]("No."))]


@given(st.lists(st.sampled_from(EVENTS).flatmap(damaged), max_size=30))
def test_no_event_raises(tmp_path, events):
    request = Request("", tmp_path, 1, max_turns=2)
    streams = [kind(request) for kind in (ClaudeStream, CodexStream, GeminiStream)]
    for stream in (*streams, OpenCodeStream(request, tmp_path / "none")):
        for event in events:
            stream.on_line(json.dumps(event))
        stream.enough()
        assert stream.usage.tokens >= 0 and isinstance(stream.message, str)
