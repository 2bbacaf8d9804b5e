"""The driver for the Agent Client Protocol, against a small fake agent."""

import json
import os
import shlex
import sys
import threading
from pathlib import Path

import psutil
import pytest
from support.scripted_agents import add, results, statuses

from passdown.agents.choose import choose_agent
from passdown.agents.protocol import Request, Usage
from passdown.hosts import acp
from passdown.hosts.acp_calls import actions_of
from passdown.system.processes import Cancelled

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the commands are for a POSIX shell")

PROGRAM = Path(__file__).parents[1] / "support" / "acp_agent.py"
PROTECTED = "tests/test_reminders.py"
DONE = {"say": "Done."}
HANG = {"python": "import time; time.sleep(600)"}


class Fake:
    def __init__(self, folder):
        self.folder, self.file = folder, folder / "plan.json"
        self.command = shlex.join([sys.executable, "-S", str(PROGRAM), str(self.file)])

    def plays(self, *prompts, answers=()):
        self.file.write_text(json.dumps({"prompts": prompts, **dict(answers)}))
        return self.command

    def run(self, *prompts, answers=(), model="", timeout=60, **options):
        agent = choose_agent(acp=self.plays(*prompts, answers=answers), model=model)
        return agent.run(Request("Do it.", self.folder, timeout, **options))

    def stands_in_for(self, host, monkeypatch):
        (self.folder / host).write_text(f"#!/bin/sh\nexec {self.command}\n")
        (self.folder / host).chmod(0o755)
        monkeypatch.setenv("PATH", f"{self.folder}{os.pathsep}{os.environ['PATH']}")

    def heard(self, method):
        lines = self.file.with_suffix(".log").read_text().splitlines()
        return [each["params"] for each in map(json.loads, lines) if each.get("method") == method]

    @property
    def prompts(self):
        return [params["prompt"][0]["text"] for params in self.heard("session/prompt")]


@pytest.fixture
def fake(tmp_path):
    (tmp_path / "fake").mkdir()
    return Fake(tmp_path / "fake")


def costs(dollars):
    return {"update": {"cost": {"amount": dollars, "currency": "USD"}}}


def test_a_refusal_is_explained_and_the_task_is_done_and_replayed(sealed, fake):
    add(sealed, "T1", options=["--protect", PROTECTED])
    test = sealed.read(PROTECTED)
    command = fake.plays([{"write": PROTECTED}], [{"shell": "touch T1.txt"}, DONE])
    sealed.run("run", "--agent-acp", command)

    assert (results(sealed, "T1"), sealed.read(PROTECTED)) == (["passed"], test)
    assert "Make T1" in fake.prompts[0]
    assert f"the current task protects `{PROTECTED}`" in fake.prompts[1]
    [attempt] = sealed.json("task", "show", "T1")["attempts"]
    assert (attempt["agent"], attempt["turns"], attempt["tokens"]) == ("acp", 3, 200)
    feed = (sealed.path / ".git/passdown/run/feed.v1.jsonl").read_text().splitlines()
    calls = [row["summary"] for row in map(json.loads, feed) if row["event"] == "tool"]
    assert len(calls) == 2 and PROTECTED in calls[0] and "execute touch T1.txt" in calls[1]

    sealed.run("replay", attempt["session"])
    assert fake.prompts[2] == fake.prompts[0]


def test_a_write_that_was_not_asked_about_is_found_in_the_tree(sealed, fake):
    add(sealed, "T1", options=["--protect", PROTECTED])
    test = sealed.read(PROTECTED)
    command = fake.plays([{"write": PROTECTED, "asks": False}, {"write": "T1.txt"}, DONE])
    sealed.run("run", "--agent-acp", command, "--attempts", "1", code=1)
    assert (results(sealed, "T1"), sealed.read(PROTECTED)) == (["violation"], test)


def test_the_setting_names_a_planner_which_cannot_write(repo, fake):
    plan = json.dumps([{"id": "fee", "title": "Show the fee", "check": "test -f fee.txt"}])
    command = fake.plays([{"write": str(fake.folder / "a.txt")}], [{"say": plan}])
    repo.write("passdown.toml", f"[run]\nagent_acp = {json.dumps(command)}\n")
    repo.commit()
    repo.run("plan", "Show the fee")
    assert statuses(repo) == {"fee": "waiting"}
    assert "read-only" in fake.prompts[1] and not (fake.folder / "a.txt").exists()


def test_the_transfer_test_records_the_command(repo, fake):
    repo.run("eval", "--init")
    command = fake.plays([DONE])
    report = repo.json("eval", "transfer", "--agent-acp", command, "--no-inject", code=1)
    assert (report["agent"], report["agent_version"]) == ("acp", "2.3.4")
    assert PROGRAM.name in report["agent_command"]


def test_two_ways_to_name_an_agent_are_refused(sealed):
    said = sealed.run("run", "--agent", "claude", "--agent-acp", "x", code=2).stderr
    assert "Both --agent and --agent-acp" in said


def test_a_limit_that_is_told_as_a_message_hands_over(sealed, fake, tmp_path, monkeypatch):
    (tmp_path / "second").mkdir()
    second = Fake(tmp_path / "second")
    fake.stands_in_for("copilot", monkeypatch)
    second.stands_in_for("qwen", monkeypatch)
    fake.plays([{"write": "half.txt"}, {"say": "Error: Usage limit reached. Try again in 2h."}])
    second.plays([{"write": "T1.txt"}, DONE])
    add(sealed, "T1")
    said = sealed.run("run", "--agent", "copilot,qwen", "--max-wait", "0").stderr
    assert "qwen takes over from copilot" in said
    assert results(sealed, "T1") == ["passed"] and "Changed: half.txt" in second.prompts[0]


def test_only_the_last_answer_is_the_message(fake):
    banner = {"python": "print('A banner', flush=True); send(id=7, method='fs/read_text_file')"}
    outcome = fake.run([{"say": "First."}, banner, {"shell": "true"}, {"say": "Do"}, {"say": "ne"}])
    assert (outcome.ending, outcome.message, outcome.usage) == ("finished", "Done", Usage(2, 100))


@pytest.mark.parametrize(
    ("limit", "ending"), [({"max_turns": 1}, "turn limit"), ({"max_cost": 1}, "cost limit")]
)
def test_nothing_is_allowed_past_a_limit(fake, limit, ending):
    outcome = fake.run([{"write": "a.txt"}, costs(1.5), {"write": "b.txt"}, DONE], **limit)
    assert (outcome.ending, outcome.conversation) == (ending, "s1")
    assert [path.name for path in fake.folder.glob("*.txt")] == ["a.txt"]
    assert fake.heard("session/cancel")


def test_endless_refusals_end_at_the_turn_limit(fake):
    outcome = fake.run(*[[{"write": "a.txt"}]] * 9, read_only=True, max_turns=3)
    assert (outcome.ending, len(fake.prompts)) == ("turn limit", 3)


def test_a_standing_permission_is_never_given(fake):
    fake.run([{"write": "a.txt"}], [DONE], answers={"options": ["allow_always"]})
    assert "only once" in fake.prompts[1] and not (fake.folder / "a.txt").exists()


def test_a_resumed_history_is_not_counted(fake):
    outcome = fake.run([DONE, costs(5.25)], resume="s1")
    assert (outcome.message, outcome.usage) == ("Done.", Usage(1, 100, 0.25))
    assert not fake.heard("session/new")


def test_an_agent_that_cannot_resume_names_no_conversation(fake):
    answers = {"initialize": {"result": {"protocolVersion": 1}}}
    assert fake.run([DONE], answers=answers).conversation == ""
    assert fake.run([DONE], answers=answers, resume="s1").ending == "unavailable"


def test_the_mode_that_asks_and_the_model_are_chosen(fake):
    modes = {"currentModeId": "auto", "availableModes": [{"id": "auto"}, {"id": "default"}]}
    options = [{"id": "brain", "category": "model", "currentValue": "small"}]
    session = {"sessionId": "s1", "modes": modes, "configOptions": options}
    outcome = fake.run([DONE], answers={"session/new": {"result": session}}, model="large")
    assert fake.heard("session/set_mode")[0]["modeId"] == "default"
    assert fake.heard("session/set_config_option")[0]["value"] == outcome.model == "large"
    assert "no choice of model" in fake.run([DONE], model="large").detail


@pytest.mark.parametrize(
    ("error", "ending", "wait"),
    [
        ({"code": 429, "message": "Try again in 2 hours"}, "interrupted", 7200),
        ({"code": -32603, "message": "Oh", "data": {"details": "503 Later"}}, "interrupted", 0),
        ({"code": -32603, "message": "Oh", "data": {"details": "401 No"}}, "unavailable", 0),
        ({"code": 429, "message": "insufficient_quota"}, "unavailable", 0),
        ({"code": -32603, "message": "Internal error"}, "crashed", 0),
    ],
)
def test_a_providers_error_is_classed(fake, error, ending, wait):
    outcome = fake.run([{"shell": "true"}, {"error": error}])
    assert (outcome.ending, outcome.retry_after) == (ending, wait)


@pytest.mark.parametrize(
    ("answers", "said"),
    [
        (
            {"session/new": {"error": {"code": -32000, "message": "No"}}},
            "in (No). Run `fake login`",
        ),
        ({"session/new": {"result": None}}, "opened no session"),
        ({"initialize": {"result": {"protocolVersion": 9}}}, "version 9"),
    ],
)
def test_an_agent_that_opens_no_session_is_unavailable(fake, answers, said):
    outcome = fake.run(answers=answers)
    assert outcome.ending == "unavailable" and said in outcome.detail


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("no-such-program --acp", "exit 127"),
        ("echo Usage: agent", "but printed `Usage: agent`"),
        ("yes", "but printed `y`"),
        ("cat", "refused ACP's `initialize`"),
        ("sleep 600", "did not answer ACP's `initialize`; it was still running"),
    ],
)
def test_a_program_that_does_not_speak_it_is_unavailable(tmp_path, monkeypatch, command, said):
    if command.startswith("sleep"):
        monkeypatch.setattr(acp, "OPENING_SECONDS", 0.1)
    outcome = choose_agent(acp=command).run(Request("Do it.", tmp_path, 60))
    assert outcome.ending == "unavailable" and said in outcome.detail


@pytest.mark.parametrize(
    ("step", "said"),
    [
        ({"python": "while True: send(id=1, method='x' * 100)"}, "flooded"),
        ({"python": "while True: print()"}, "flooded"),
        ({"python": "sys.exit('It broke')"}, "exit 1: It broke"),
        ({"stop": "refusal"}, "`refusal`"),
    ],
)
def test_a_fault_at_work_is_a_crash(fake, step, said):
    outcome = fake.run([{"say": "Well"}, step])
    assert outcome.ending == "crashed" and said in outcome.detail


def test_an_agent_that_hangs_at_work_times_out(fake):
    assert fake.run([{"say": "Well"}, HANG], timeout=3).ending == "timed out"


def test_cancelling_leaves_no_process(fake):
    cancel = threading.Event()
    sleeper = [sys.executable, "-c", HANG["python"]]
    child = f"subprocess.Popen({sleeper}, start_new_session=True)"
    start = {"python": f"Path('pid').write_text(str({child}.pid))"}
    with pytest.raises(Cancelled):
        fake.run([start, {"shell": "true"}, HANG], cancel=cancel, on_tool=lambda *_: cancel.set())
    pid = int((fake.folder / "pid").read_text())
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ({"kind": "execute", "title": "rm a"}, ["run rm a"]),
        ({"kind": "execute", "rawInput": {"command": ["sh", "-c", "a b"]}}, ["run sh -c 'a b'"]),
        ({"kind": "execute", "title": "ls", "rawInput": {"script": "rm a"}}, ["tool ls"]),
        ({"kind": "edit", "rawInput": "*** Delete File: a"}, ["write a"]),
        ({"kind": "move", "locations": [{"path": "a"}, {"path": "b"}]}, ["write a", "write b"]),
        ({"kind": "edit", "content": [{"type": "diff", "path": "a"}]}, ["write a"]),
        ({"kind": "fetch", "rawInput": {"url": "u"}}, ["network u"]),
        ({"kind": "edit", "locations": 7, "rawInput": []}, ["tool unnamed"]),
    ],
)
def test_what_a_call_amounts_to(call, expected):
    assert [f"{action.kind} {action.target}" for action in actions_of(call, "")] == expected
