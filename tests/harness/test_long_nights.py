import json
import os
import shlex
import subprocess
import sys

import pytest
from support.repo import PASSDOWN
from support.scripted_agents import JOBS, SOLVES, Script, add, assert_tidy, results, statuses

from passdown.harness import notify


def test_a_rate_limit_spends_no_attempt(repo):
    add(repo, "A")
    agent = Script(repo, f'if call < 3: sys.exit("429 Too Many Requests")\n{SOLVES}')
    agent.run("--attempts", "1", "--max-wait", "0", code=1)
    assert statuses(repo) == {"A": "open"}
    agent.run("--attempts", "1")
    assert results(repo, "A") == ["passed"]


# Plays Claude Code or Codex, by its own name. The test's script follows it.
HOST = """\
import json, os, pathlib, sys
name, here = pathlib.Path(__file__).name, pathlib.Path(__file__).parent
if "--version" in sys.argv:
    sys.exit(print("1.2.3"))
task, prompt = os.environ["PASSDOWN_TASK"], sys.stdin.read()
with open(here / "calls", "a") as file:
    print(json.dumps([name, task, prompt, sys.argv]), file=file)
call = (here / "calls").read_text().count(f'["{name}"')
def hook():
    pathlib.Path(".git/passdown/sessions", os.environ["PASSDOWN_SESSION"], "hooked").touch()
def say(**event):
    print(json.dumps(event))
def work(file):
    pathlib.Path(file).write_text(name)
    say(subtype="init", session_id="c1")
    say(type="assistant", message={"id": file})
def fail(error):
    say(type="result", is_error=True, result=error)
    sys.exit(say(type="turn.failed", error={"message": error}))
def finish():
    work(f"{task}.txt")
    say(type="result", subtype="success", result="Done.")
    sys.exit(say(type="turn.completed"))
"""
LIMIT = "Usage limit reached. Try again in 2 hours."


@pytest.fixture
def hosts(tmp_path, monkeypatch):
    if os.name == "nt":
        pytest.skip("the programs are scripts")
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")

    def install(claude, codex="hook(); finish()"):
        for name, body in (("claude", claude), ("codex", codex)):
            (folder / name).write_text(f"#!{sys.executable} -S\n{HOST}{body}\n")
            (folder / name).chmod(0o755)
        return lambda: [json.loads(line) for line in (folder / "calls").read_text().splitlines()]

    return install


def run_both(repo, *options, code=0):
    return repo.run("run", "--agent", "claude,codex", "--attempts", "1", *options, code=code).output


@pytest.mark.parametrize("error", [LIMIT, "429 Too Many Requests", "Credit balance is too low"])
def test_the_next_agent_takes_over_and_keeps_the_later_tasks(repo, hosts, error):
    add(repo, "A", "B")
    calls = hosts(f"hook(); work('half.txt'); fail({error!r})")
    assert "codex takes over from claude" in run_both(repo, "--model", "big")

    first, second, later = calls()
    assert [call[:2] for call in calls()] == [["claude", "A"], ["codex", "A"], ["codex", "B"]]
    assert second[2].startswith(first[2]) and "Changed: half.txt" in second[2]
    assert "cut off" not in later[2]
    assert "big" in first[3] and "--model" not in second[3]
    [attempt] = repo.json("task", "show", "A")["attempts"]
    assert (attempt["result"], attempt["agent"]) == ("passed", "codex")
    assert repo.json("log", attempt["session"])[0]["agent"] == "codex"


def test_when_all_are_limited_the_run_waits_for_the_first_to_come_back(repo, hosts):
    add(repo, "A")
    calls = hosts(f"fail({LIMIT!r})", "hook(); finish() if call > 1 else fail('overloaded')")
    assert "waiting 1 s" in run_both(repo, "--model", ",small")
    assert [call[0] for call in calls()] == ["claude", "codex", "codex"]
    assert "small" in calls()[1][3]


@pytest.mark.parametrize("first", [LIMIT, "Credit balance is too low"])
def test_with_no_agent_left_the_run_halts_and_spends_no_attempt(repo, hosts, first):
    add(repo, "A")
    hosts(f"fail({first!r})", "fail('You hit your spend cap set in your workspace.')")
    assert "spend cap" in run_both(repo, "--max-wait", "60", code=1)
    assert results(repo, "A") == []


@pytest.mark.parametrize("scripts", [("hook(); ", ""), ("", "hook(); ")])
def test_each_agent_must_have_been_guarded(repo, hosts, scripts):
    add(repo, "A")
    hosts(f"{scripts[0]}work('half.txt'); fail({LIMIT!r})", f"{scripts[1]}finish()")
    assert "hook never ran" in run_both(repo, code=1)


def test_a_conversation_that_cannot_be_resumed_starts_afresh(repo, hosts):
    add(repo, "A")
    calls = hosts(
        "hook()\nif '--resume' in sys.argv: sys.exit('No conversation found')\n"
        "if call == 1: work('half.txt'); fail('overloaded')\nfinish()"
    )
    repo.run("run", "--agent", "claude", "--attempts", "1")
    assert ["Make A" in call[2] for call in calls()] == [True, False, True]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--agent", "claude,"], "blank name"),
        (["--agent", "claude,codx"], "`codx` is not an agent"),
        (["--agent", "claude,codex", "--model", "a,b,c"], "3 models for 2 agents"),
    ],
)
def test_a_bad_list_of_agents_is_refused(repo, options, said):
    assert said in repo.run("run", *options, code=2).output


def test_a_word_of_the_project_is_no_outage(repo):
    add(repo, "A")
    agent = Script(repo, 'sys.exit("I could not fix quota.py, or the spend limit page")')
    agent.run("--attempts", "1", "--max-wait", "0", code=1)
    assert results(repo, "A") == ["failed"]


def stopping(repo):
    """A line of an agent's script that does what a person would in another terminal."""
    command = [*PASSDOWN, "-C", str(repo.path), "run", "--stop"]
    return f"subprocess.run({command!r}, env=os.environ | {{'PASSDOWN_SESSION': ''}}, check=True)\n"


@JOBS
def test_stop_ends_the_run_after_its_task_and_no_later_run(repo, jobs):
    add(repo, "A")
    add(repo, "B", options=["--after", "A"])
    assert repo.json("run", "--stop") == {"stopping": False}
    agent = Script(repo, stopping(repo) + SOLVES)
    assert "as `passdown run --stop` asked" in agent.run(*jobs, code=1).output
    assert statuses(repo) == {"A": "done", "B": "open"}
    agent.run(*jobs)  # asked again in the last task, it ends as any run does
    assert statuses(repo) == {"A": "done", "B": "done"}


def test_stop_during_the_trial_of_a_worktree_leaves_none_behind(sealed):
    stop = shlex.join([*PASSDOWN, "-C", str(sealed.path), "run", "--stop"])
    sealed.write("passdown.toml", f"setup = {json.dumps(stop)}\n")
    add(sealed, "A", "B")
    assert "as `passdown run --stop` asked" in Script(sealed).run("--jobs", "2", code=1).output
    assert_tidy(sealed)


def test_stop_ends_a_wait_for_a_limit(repo):
    add(repo, "A")
    agent = Script(repo, stopping(repo) + "sys.exit(75)")
    assert "as `passdown run --stop` asked" in agent.run(code=1).output
    assert (agent.calls("A"), results(repo, "A")) == (1, [])


def test_a_command_is_not_started_again_before_the_time_that_it_names(repo):
    add(repo, "A")
    agent = Script(repo, f"sys.exit({LIMIT!r})")
    agent.run("--max-wait", "2", code=1)
    assert (agent.calls("A"), results(repo, "A")) == (1, [])


def test_follow_waits_for_a_run_and_shows_its_tool_calls_to_the_end(repo, hosts):
    add(repo, "A")
    command = "echo \x1b[2J; export API_TOKEN=ghp_" + "a1B2" * 9
    use = {"content": [{"type": "tool_use", "name": "Bash", "input": {"command": command}}]}
    hosts(f"hook(); say(type='assistant', message={use!r}); finish()")
    follow = [*PASSDOWN, "-C", str(repo.path), "log", "--follow", "--json"]
    with subprocess.Popen(follow, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as log:
        try:
            assert "No run is at work" in log.stderr.readline()
            run_both(repo)
            rows = [json.loads(line) for line in log.communicate(timeout=60)[0].splitlines()]
        finally:
            log.kill()
    events = [row["event"] for row in rows if row["event"] != "info"]
    assert events == ["start", "began", "tool", "ended", "closed", "end"]
    [said] = [row["summary"] for row in rows if row["event"] == "tool"]
    assert said.startswith("Bash echo") and "\x1b" not in said and "a1B2" not in said


def notify_with(repo, body):
    script = repo.path.parent / "notify.py"
    script.write_text(f"import json, os, sys, time\n{body}\n")
    command = shlex.join([sys.executable, str(script)])
    repo.write("passdown.toml", f"[run]\nnotify = {json.dumps(command)}\n")
    repo.commit()


def test_notify_hears_of_a_question_the_end_and_a_halt(repo, tmp_path):
    notify_with(repo, "open(f'../{os.environ[\"PASSDOWN_EVENT\"]}', 'w').write(sys.stdin.read())")
    add(repo, "A", "B")
    Script(repo, 'print("QUESTION: Is $(touch x) right?")').run("--task", "A", code=1)
    assert "Task A asks: Is $(touch x) right?" in (tmp_path / "question").read_text()
    assert "1 waiting" in (tmp_path / "end").read_text()
    assert not (repo.path / "x").exists() and not (tmp_path / "halt").exists()

    Script(repo, "sys.exit(127)").run(code=1)
    assert "could not run" in (tmp_path / "halt").read_text()
    repo.write("README.md", "Mine.\n")
    Script(repo).run(code=1)
    assert "uncommitted changes" in (tmp_path / "halt").read_text()


@pytest.mark.parametrize(
    ("body", "said"), [("sys.exit(4)", "exit 4"), ("time.sleep(600)", "ended")]
)
def test_a_faulty_notify_command_is_only_a_warning(repo, monkeypatch, body, said):
    if said == "ended":
        monkeypatch.setattr(notify, "SECONDS", 0.2)
    notify_with(repo, body)
    add(repo, "A")
    assert said in Script(repo).run().output.partition("`notify` command")[2]


def test_an_answered_question_resumes_the_conversation_that_asked_it(repo, hosts):
    add(repo, "A")
    calls = hosts(
        "hook()\nif call > 1: finish()\n"
        "work('half.txt'); say(type='result', subtype='success', result='QUESTION: Colour?')"
    )
    repo.run("run", "--agent", "claude", code=1)
    repo.run("answer", repo.json("task", "show", "A")["waits_for"], "Blue")
    repo.run("run", "--agent", "claude")
    _, _, prompt, arguments = calls()[1]
    assert arguments[arguments.index("--resume") + 1] == "c1"
    assert "Blue" in prompt
