"""The built-in agent, with the real Pydantic AI against a scripted model on loopback."""

import json
import shlex
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from support.model_server import ModelServer, Step
from support.repo import handoff

from passdown.agents.choose import choose_agent
from passdown.agents.protocol import Request
from passdown.project import Project
from passdown.records.record import Context
from passdown.sessions.session import stand_up
from passdown.store import journal
from passdown.system.processes import Cancelled
from passdown.transfer.suite import advice_on, load_suite

MODEL = "openai-chat:scripted"
BUILTIN = ("--agent", "builtin", "--model", MODEL)
EXPERIMENT = Path(__file__).parents[2] / "experiments/real_model"


@pytest.fixture
def server(monkeypatch):
    with ModelServer() as server:
        for provider, path in (("OPENAI", "/v1"), ("OLLAMA", "/v1"), ("ANTHROPIC", "")):
            monkeypatch.setenv(f"{provider}_BASE_URL", server.url + path)
            monkeypatch.setenv(f"{provider}_API_KEY", "dummy")
        yield server


def call(tool, **arguments):
    return Step(tool=tool, input=arguments)


def python(code):
    return call("shell", command=shlex.join([sys.executable, "-c", code]))


def bare(repo, prompt="Work.", timeout=60, **options):
    return Request(prompt, repo.path, timeout, hooks=False, **options)


def run(request, model=MODEL):
    return choose_agent("builtin", model=model).run(request)


def guarded(repo):
    session = stand_up(Project(repo.path), "eval", "", Context(attended=False))
    return session, Request("Work.", repo.path, 60, {"PASSDOWN_SESSION": session.record.key})


def results(server):
    return [m["content"] for m in server.requests[-1].body["messages"] if m["role"] == "tool"]


def test_a_harness_task_is_finished_over_two_sessions(repo, server):
    repo.run("task", "add", "Write a and b", "--id", "ab", "--check", "test -f a -a -f b")
    repo.commit()
    notes = "I wrote a. Next, write b in capitals."

    def model(request):
        if not request.offers_tools:
            return Step(notes)
        if "Saved b." in request.text:
            return Step("Both are there.")
        return call("write", path="b" if notes in request.text else "a", text="X")

    server.play(model)
    repo.run("run", *BUILTIN, "--turns", "3")
    assert [task["status"] for task in repo.json("task", "list")] == ["done"]
    assert [r.offers_tools for r in server.requests] == [True, True, False, True, True]
    assert "Saved a." not in server.requests[3].text
    assert repo.git("ls-files", "a", "b").split() == ["a", "b"]

    server.play([Step("Replayed.")])
    first = next(row for row in repo.json("log") if row["event"] == "session")
    repo.run("replay", first["id"], code=1)
    assert [r.body["model"] for r in server.requests] == ["scripted"]


def test_eval_runs_every_arm(repo, server):
    repo.write("suite/work/fees.txt", "Fees.\n")
    repo.write(
        "suite/suite.toml",
        '[[task]]\nid = "fee"\nworkspace = "work"\nstart = "Plan."\nresume = "Which fee?"\n'
        'check = "grep -q 2% $PASSDOWN_REPLY"\n[task.expect]\ngoal = "Name the fee."\n',
    )

    def model(request):
        if "Plan." in request.text and "Saved" not in request.text:
            return call("write", path="SESSION.md", text=handoff(next_step="Charge 2%."))
        return Step("2%" if "Charge 2%" in request.text else "5%")

    server.play(model)
    (task,) = repo.json("eval", "suite", *BUILTIN, "--notes")["tasks"]
    passed = {arm: task["arms"][arm]["passed"] for arm in ("baseline", "notes", "handoff")}
    assert (passed, task["errors"]) == ({"baseline": 0, "notes": 1, "handoff": 1}, [])


@pytest.mark.parametrize(
    ("model", "priced"),
    [
        (MODEL, False),
        ("ollama:x", False),
        ("openai:gpt-6.1-sol", True),
        ("anthropic:claude-x", False),
    ],
)
def test_each_provider_works(repo, server, model, priced):
    server.play([call("write", path="new/file.txt", text="Hello"), Step("Written.")])
    seen = []
    outcome = run(bare(repo, on_usage=seen.append), model)
    assert (outcome.ending, outcome.message, outcome.model) == ("finished", "Written.", model)
    assert [(usage.turns, usage.tokens) for usage in seen] == [(1, 520), (2, 1040)]
    assert (outcome.usage.cost > 0) == priced
    assert repo.read("new/file.txt") == "Hello"


def test_the_guard_is_asked_and_the_journal_kept(repo, server):
    repo.write("passdown.toml", '[permissions]\ndeny = ["write:billing/**"]\n')
    session, request = guarded(repo)
    server.play(
        [
            call("edit", path="billing/fees.py", old="0.02", new="0.05"),
            call("write", path=str(repo.path / "billing/new.py"), text=""),
            call("shell", command="rm billing/mail.py"),
            call("write", path="notes.txt", text="Fine."),
            call("shell", command="echo broken; exit 4"),
        ]
    )
    run(request)
    assert ["passdown refused" in text for text in results(server)] == [True] * 3 + [False] * 2
    assert repo.git("status", "--porcelain", "billing") == ""
    rows = [[row.kind, row.target, row.detail] for row in journal.read(session.gate.folder)]
    assert ["write", "notes.txt", ""] in rows
    assert "`echo broken; exit 4` (exit 4: broken)" in repo.briefing()
    assert Path(session.gate.folder, "hooked").exists()


def test_a_stopped_session_only_reads(sealed, server):
    sealed.write("templates/reminder.txt", "Changed.\n")
    server.play([call("write", path="a", text=""), call("read", path="README.md")])
    run(guarded(sealed)[1])
    assert "stopped" in results(server)[0]
    assert results(server)[1] == "# Billing"
    assert not (sealed.path / "a").exists()


def test_it_never_runs_with_its_guard_missing(repo, server):
    outcome = run(Request("Work.", repo.path, 60, {"PASSDOWN_SESSION": "gone"}))
    assert (outcome.ending, server.requests) == ("unavailable", [])


def test_read_only_holds_without_a_session(repo, server):
    steps = [call("write", path="a", text=""), call("shell", command="touch b")]
    server.play([*steps, call("shell", command="cat README.md")])
    run(bare(repo, read_only=True))
    assert repo.git("status", "--porcelain") == ""
    assert results(server)[2] == "exit 0\n# Billing"


def test_file_tools_stay_in_the_workspace(repo, server, tmp_path):
    (tmp_path / "private").write_text("Kept.")
    (repo.path / "link").symlink_to(tmp_path)
    paths = ["../private", str(tmp_path / "private"), "link/private"]
    server.play([s for p in paths for s in (call("read", path=p), call("write", path=p, text=""))])
    run(bare(repo))
    assert ["outside the project" in text for text in results(server)] == [True] * 6
    assert (tmp_path / "private").read_text() == "Kept."


def test_a_bad_call_is_answered_and_the_session_goes_on(repo, server):
    repo.write("image", b"\x89PNG\0\0\xff\x01")
    answers = [
        (call("browse"), "no tool `browse`"),
        (call("read", file="a"), "takes path, line"),
        (Step(tool="read", input="not an object"), "Error"),
        (call("read", path="missing"), "not a file"),
        (call("read", path="a\0b"), "Error"),
        (call("read", path="image"), "binary"),
        (call("write", path="billing", text=""), "not a file"),
        (call("write", path="README.md/a", text=""), "Error"),
        (call("edit", path="README.md", old="l", new="x"), "2 times"),
        (call("edit", path="README.md", old="", new="x"), "empty"),
        (call("read", path="billing"), "fees.py\nmail.py"),
    ]
    server.play([step for step, _ in answers])
    assert run(bare(repo)).ending == "finished"
    for text, (_, expected) in zip(results(server), answers, strict=True):
        assert expected in text


def test_an_edit_keeps_encoding_and_line_ends(repo, server):
    repo.write("menu", "café\r\ntea\r\n".encode("utf-16"))
    server.play([call("edit", path="menu", old="é\ntea", new="é\nmilk")])
    run(bare(repo))
    assert (repo.path / "menu").read_bytes() == "café\r\nmilk\r\n".encode("utf-16")


@pytest.mark.parametrize(
    "saved", ["/* 料金を計算する。 */\nrate = 1;\n".encode("shift_jis"), b"a\rb\r\nrate = 1\nc"]
)
def test_an_edit_changes_only_the_edited_bytes(repo, server, saved):
    repo.write("fees.c", saved)
    server.play([call("edit", path="fees.c", old="rate = 1", new="rate = 2")])
    run(bare(repo))
    assert (repo.path / "fees.c").read_bytes() == saved.replace(b"rate = 1", b"rate = 2")


def test_output_is_bounded(repo, server, monkeypatch):
    monkeypatch.setenv("PASSDOWN_CONTEXT_TOKENS", "4000")
    repo.write("long", "".join(f"{number:09}\n" for number in range(1, 1001)))
    server.play([call("read", path="long", line=11), call("shell", command="cat long")])
    run(bare(repo))
    page, output = results(server)
    assert page.endswith("000000210\n[cut; go on from line 211 of 1000]")
    assert len(output) < 2100
    assert output.endswith("000001000")


def test_no_process_is_left(repo, server):
    start = "import subprocess as s; print(s.Popen(['sleep', '99'], start_new_session=True).pid)"
    server.play([python(start)])
    run(bare(repo))
    pid = int(results(server)[0].split()[-1])
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def test_a_call_on_the_last_turn_is_not_run_and_a_resume_goes_on(repo, server):
    agent = choose_agent("builtin", model=MODEL)
    server.play(lambda _: Step("Notes.", "shell", {"command": "echo x >> count"}))
    first = agent.run(bare(repo, max_turns=2))
    assert (first.ending, first.message, repo.read("count")) == ("turn limit", "Notes.", "x\n")
    server.play([Step("Done.")])
    second = agent.run(bare(repo, "Go on.", resume=first.conversation))
    assert (second.ending, second.usage.turns) == ("finished", 1)
    assert results(server) == ["exit 0", "Not run: the session is over."]
    assert "Go on." in server.requests[0].text
    assert "last turn" not in server.requests[0].text


def test_the_cost_limit_ends_it(repo, server):
    server.play(lambda _: call("read", path="."))
    outcome = run(bare(repo, max_cost=1e-9), "openai:gpt-6.1-sol")
    assert (outcome.ending, outcome.usage.turns) == ("cost limit", 1)


@pytest.mark.parametrize("sentences", [40, 400])
def test_compaction_keeps_the_briefing_and_the_latest_step(repo, server, monkeypatch, sentences):
    monkeypatch.setenv("PASSDOWN_CONTEXT_TOKENS", "4000")
    briefing = "Never recompute the fee. " * sentences
    for number in range(20):
        repo.write(f"f{number}", f"{'text ' * 300}end of {number}.")

    def model(request):
        number = len(server.requests) - 1
        tokens = len(json.dumps(request.body)) // 4
        return Step("", "read", {"path": f"f{number}"}, tokens) if number < 20 else Step("Done.")

    server.play(model)
    assert run(bare(repo, briefing)).ending == "finished"
    for number, request in enumerate(server.requests[1:]):
        assert request.text.count(briefing) == 1
        assert f"end of {number}." in request.text
        assert len(json.dumps(request.body)) // 4 < 4000
    assert "You called read" in server.requests[-1].text


def test_a_request_that_is_too_long_is_compacted_and_sent_again(repo, server):
    error = {"code": "context_length_exceeded", "message": "Over the context length."}
    too_long = Step(status=400, error=error)
    repo.write("long", "text " * 2000)
    server.play([call("read", path="long"), too_long, Step("Done.")])
    assert run(bare(repo)).message == "Done."
    assert len(server.requests[2].text) < len(server.requests[1].text) / 4
    server.play([too_long])
    assert run(bare(repo)).ending == "crashed"


@pytest.mark.parametrize(
    ("status", "ending"), [(429, "interrupted"), (503, "interrupted"), (401, "unavailable")]
)
def test_a_providers_error_is_an_ending(repo, server, status, ending):
    agent, started = choose_agent("builtin", model=MODEL), call("read", path="README.md")
    server.play([started, *[Step(status=status)] * 3])
    outcome = agent.run(bare(repo))
    assert (outcome.ending, outcome.usage.turns) == (ending, 1)
    server.play([Step("Done.")])
    assert agent.run(bare(repo, "Go on.", resume=outcome.conversation)).message == "Done."
    assert results(server) == ["# Billing"]


def test_no_server_is_an_interruption(repo, server):
    server.close()
    assert run(bare(repo)).ending == "interrupted"


@pytest.mark.parametrize("step", [Step(hang=True), call("shell", command="sleep 999")])
def test_the_timeout_ends_a_request_or_a_command(repo, server, step):
    server.play([step])
    assert run(bare(repo, timeout=1)).ending == "timed out"


@pytest.mark.parametrize("step", [Step(hang=True), call("shell", command="sleep 999")])
def test_it_can_be_cancelled(repo, server, step):
    cancel = threading.Event()
    server.play(lambda _: threading.Timer(0.3, cancel.set).start() or step)
    with pytest.raises(Cancelled):
        run(bare(repo, timeout=999, cancel=cancel))


def test_threads_share_an_agent_but_no_conversation(repo, server):
    agent, prompts = choose_agent("builtin", model=MODEL), [f"Prompt {n}" for n in range(6)]
    server.play(lambda request: Step(request.body["messages"][-1]["content"]))
    with ThreadPoolExecutor(6) as pool:
        outcomes = list(pool.map(lambda prompt: agent.run(bare(repo, prompt)), prompts))
    assert [outcome.message for outcome in outcomes] == prompts


@pytest.mark.parametrize(
    ("model", "said"),
    [("", "has no model"), ("nobody:x", "Unknown model"), ("anthropic:x", "ANTHROPIC_API_KEY")],
)
def test_a_model_that_cannot_be_used_is_bad_usage(repo, model, said):
    assert said in repo.run("eval", "--agent", "builtin", "--model", model, code=2).stderr


def test_the_missing_extra_is_named(repo):
    code = "import sys; sys.modules['pydantic_ai'] = None; import passdown.__main__ as m; m.main()"
    command = [sys.executable, "-c", code, "eval", *BUILTIN]
    done = subprocess.run(command, cwd=repo.path, capture_output=True, text=True)
    assert done.returncode == 2
    assert 'pip install ".[agent]"' in done.stderr


def test_the_real_models_suite_is_what_the_method_asks():
    assert advice_on(load_suite(EXPERIMENT / "supplied.toml")) == []


def test_a_conversation_is_resumed_and_cut_after_its_tool_calls(repo, server):
    repo.write("shop/README.md", "A shop.\n")
    task = 'id = "t"\nworkspace = "shop"\nstart = ["Lids are green.", "Draft."]\ncut = 1\n'
    repo.write("suite.toml", f'[[task]]\n{task}resume = "Go on."\ncheck = "git --version"\n')

    def model(request):
        said = [m["content"] for m in request.body["messages"] if m["role"] == "user"]
        if said[1:] != ["Draft."]:
            return Step("Noted.")
        return call("write", path=f"{len(results(server))}.txt", text="draft")

    server.play(model)
    repo.run("eval", "suite.toml", *BUILTIN, code=1)
    arms = json.loads(repo.read("passdown-eval/raw/t/1/trial.json"))["arms"]
    assert (arms["source"]["changed"], arms["source"]["usage"]["turns"]) == (["0.txt"], 3)
    assert "Lids are green." in arms["passdown"]["prompt"]
