import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from support.repo import PASSDOWN, Repo
from support.scripted_agents import SOLVES, Script, add, results, statuses

from passdown.agents.protocol import Outcome, Usage
from passdown.cli.demo.agent import work
from passdown.harness.loop import run_tasks
from passdown.project import Project
from passdown.report.figures import duration

POSIX = pytest.mark.skipif(sys.platform == "win32", reason="needs a pty or signals")
SECOND_TIME = f"""
if "Try the other way" in prompt:
    {SOLVES}
else:
    write("half.txt"); print("Try the other way")"""


def sessions(repo, *args):
    return [row for row in repo.json("log", *args) if row["event"] == "session"]


def everything(repo):
    files = {
        path: path.read_bytes()
        for path in repo.path.rglob("*")
        if path.is_file() and ".git" not in path.parts
    }
    return files, repo.git("for-each-ref"), repo.git("worktree", "list"), repo.git("status", "-s")


@pytest.fixture
def twice(repo):
    add(repo, "A")
    agent = Script(repo, SECOND_TIME)
    agent.run()
    return repo, agent, *(row["id"] for row in sessions(repo))


class Metered:
    name, guarded = "metered", False

    def run(self, request):
        request.on_usage(Usage(2, 1500, 0.25))
        (request.workspace / "A.txt").write_text("ok")
        return Outcome("finished", "Done.", usage=Usage(5, 4000, 0.75))


@pytest.mark.parametrize(
    ("seconds", "text"), [(0.42, "0.4s"), (59.99, "1m00s"), (754, "12m34s"), (3599.7, "1h00m")]
)
def test_durations(seconds, text):
    assert duration(seconds) == text


def test_the_summary_says_why_and_what_next(repo):
    add(repo, "A", "B", "C")
    add(repo, "D", options=("--after", "B"))
    asks = 'if task == "C": print("QUESTION: Round up or down?")'
    agent = Script(repo, f'if task == "A": {SOLVES}\nif task == "B": write("wrong.txt")\n{asks}')
    done = agent.run("--attempts", "1", code=1)
    question = repo.json("task", "show", "C")["waits_for"]
    for fact in (
        "4 tasks: 1 done, 1 stuck, 1 waiting, 1 open.",
        "3 sessions, 3 turns",
        ": 1 file, +1 -0)",
        "`passdown review`",
        "`test -f B.txt` failed",
        "passdown task retry B",
        "It asks: Round up or down?",
        f"passdown answer {question}",
        "It comes after B.",
    ):
        assert fact in done.stdout
    assert "B attempt 1 failed" in done.stderr
    assert "\x1b" not in done.output
    assert repo.json("status")["tasks"] == {"done": 1, "stuck": 1, "waiting": 1, "open": 1}
    assert f"(on {question})" in repo.run("status").stdout


def test_the_summary_names_a_check_that_cannot_run(repo):
    add(repo, "A", check="no-such-program")
    assert "Its check could not run: `no-such-program`" in Script(repo).run(code=1).stdout


def test_status_survives_a_broken_task(repo):
    repo.write(".passdown/tasks/A.json", "{")
    assert "A.json" in repo.run("status").stdout
    assert repo.json("status")["tasks"] is None


def test_review_holds_the_commit_for_a_person(repo):
    add(repo, "A")
    agent = Script(repo)
    assert "+ok" in agent.run("--review", "--branch", "night", code=1).stderr
    assert (statuses(repo), "A.txt" in repo.git("ls-files")) == ({"A": "waiting"}, False)
    repo.run("task", "approve", "A")
    agent.run("--review")
    assert (statuses(repo), agent.calls("A")) == ({"A": "done"}, 1)
    assert repo.git("log", "--format=%s", "main") == "Start"


@pytest.mark.parametrize(
    ("typed", "status"),
    [("y\n", "done"), ("what\nYes\n", "done"), ("n\n", "stuck"), ("", "waiting")],
)
def test_review_answers(repo, typed, status):
    add(repo, "A")
    agent = Script(repo, 'write("A.txt", "\\x1b[2Jfee\\n"); print("The fee is in.")')
    said = agent.run("--review", "--attempts", "1", stdin=typed, code=None).stderr
    assert statuses(repo) == {"A": status}
    assert "+\\x1b[2Jfee" in said
    assert "The fee is in." in said


def test_a_reviewers_reason_reaches_the_next_attempt(repo):
    add(repo, "A")
    agent = Script(repo)
    agent.run("--review", stdin="n\nName it better\ny\n")
    assert "Name it better" in agent.prompt("A", 2)
    assert results(repo, "A") == ["failed", "passed"]


@POSIX
def test_a_terminal_gets_live_rows_with_text_as_text(repo):
    import pty

    repo.run("task", "add", "[red]Fee[/] :smile:", "--id", "A", "--check", "test -f A.txt")
    go = repo.path.parent / "go"
    agent = Script(repo, f"while not os.path.exists({str(go)!r}): time.sleep(0.02)\n{SOLVES}")
    ours, theirs = pty.openpty()
    env = os.environ | {"TERM": "xterm", "NO_COLOR": "1", "COLUMNS": "100", "LINES": "30"}
    command = [*PASSDOWN, "run", "--timeout", "20", "--agent-command", agent.command]
    with subprocess.Popen(command, cwd=repo.path, env=env, stderr=theirs) as process:
        os.close(theirs)
        screen = b""
        while b"[red]Fee[/] :smile:" not in screen:
            screen += os.read(ours, 4096)
        go.touch()
        while b"A done: [red]Fee[/] :smile:" not in screen:
            screen += os.read(ours, 4096)
    os.close(ours)
    assert process.returncode == 0
    assert b"tokens" in screen
    assert b"\x1b[3" not in screen


def test_the_log_lists_shows_and_compares_sessions(twice):
    repo, agent, first, second = twice
    rows = repo.json("log", "--task", "a")
    assert [(r["attempt"], r["result"], r["reading"]) for r in rows] == [
        (1, "failed", None),
        (2, "passed", None),
    ]
    assert {"standup", "session"} <= {row["event"] for row in repo.json("log")}
    assert repo.json("log", "--task", "B") == []
    assert f"{first}  A attempt 1, command: failed" in repo.run("log").stdout
    assert repo.json("log", second[:7])[0]["prompt"] == agent.prompt("A", 2)
    assert "Try the other way" in repo.run("log", first).stdout
    assert "+- Attempt 1 (failed). Try the other way" in repo.run("log", first, second).stdout
    assert "no session `zz`" in repo.run("log", "zz", code=2).stderr
    repo.run("log", first, second, first, code=2)


def test_the_log_has_the_cost_of_reading(repo):
    add(repo, "A")
    run_tasks(Project(repo.path), Metered())
    (row,) = sessions(repo)
    assert (row["tokens"], row["reading"]) == (4000, {"turns": 2, "tokens": 1500, "cost": 0.25})
    assert "reading 2 turns, 1,500 tokens, $0.25" in repo.run("log").stdout


def test_a_replay_repeats_the_session_and_changes_nothing(twice):
    repo, agent, first, second = twice
    repo.write("README.md", "mine\n")
    before = everything(repo)
    assert repo.json("replay", first, code=1)["replay"]["result"] == "failed"
    again = repo.json("replay", second, code=0)
    assert again["replay"]["changed"] == again["original"]["changed"] == ["A.txt", "half.txt"]
    assert [agent.prompt("A", n) for n in (3, 4)] == [agent.prompt("A", n) for n in (1, 2)]
    assert everything(repo) == before
    assert [row["replay_of"] for row in sessions(repo)] == [None, None, first, second]


def test_a_replay_sees_nothing_of_later_sessions_and_can_be_kept(twice):
    repo, _, first, _ = twice
    repo.write("passdown.toml", 'setup = "touch prepared"\n')
    command = "test -f prepared && ! grep -rq 'other way' . && touch A.txt"
    again = repo.json("replay", first, "--agent-command", command, "--keep", code=0)
    assert again["replay"]["changed"] == ["A.txt"]
    assert Path(again["worktree"], "A.txt").exists()
    repo.git("worktree", "remove", "--force", again["worktree"])


@pytest.mark.parametrize("target", ["billing/fees.py", ".passdown/tasks/A.json"])
def test_a_replay_keeps_the_recorded_authority(repo, target):
    repo.write("passdown.toml", '[permissions]\ndeny = ["write:billing/**"]\n')
    add(repo, "A")
    Script(repo).run()
    repo.write("passdown.toml", "")
    before = everything(repo)
    command = f"touch A.txt; mkdir -p .passdown/tasks; echo x > {target}"
    again = repo.json("replay", sessions(repo)[0]["id"], "--agent-command", command, code=1)
    assert again["replay"]["result"] == "violation"
    assert everything(repo) == before


def test_a_replay_of_a_project_in_a_subfolder(repo):
    repo.write("billing/passdown.toml", "")
    repo.commit()
    inner = Repo(repo.path / "billing")
    add(inner, "A")
    inner.run("run", "--agent-command", "test -f fees.py && touch A.txt")
    assert inner.json("replay", sessions(inner)[0]["id"], code=0)["replay"]["changed"] == ["A.txt"]


def test_what_cannot_be_replayed_says_why(twice, monkeypatch):
    repo, _, first, second = twice
    before = everything(repo)
    said = repo.run("replay", first, "--agent-command", "no-such-program", code=1).stderr
    assert "could not run" in said
    assert everything(repo) == before
    repo.git("gc", "-q", "--prune=now")
    assert "pruned" in repo.run("replay", second, code=2).stderr
    repo.run("task", "drop", "A")
    assert "Task A is gone" in repo.run("replay", first, code=2).stderr
    monkeypatch.setenv("PASSDOWN_SESSION", "run-1")
    assert "Only a person" in repo.run("replay", first, code=1).stderr


def test_a_command_that_held_a_secret_must_be_given_again(repo):
    add(repo, "A")
    repo.run("run", "--agent-command", "touch A.txt # ghp_" + "a1B2" * 9)
    assert "--agent-command" in repo.run("replay", sessions(repo)[0]["id"], code=2).stderr


@POSIX
def test_ctrl_c_leaves_nothing_of_a_replay(twice):
    repo, _, first, _ = twice
    before, note = everything(repo), repo.path.parent / "pid"
    agent = f"echo $$ > '{note}.new'; mv '{note}.new' '{note}'; exec sleep 60"
    command = [*PASSDOWN, "replay", first, "--agent-command", agent]
    with subprocess.Popen(command, cwd=repo.path) as process:
        while not note.exists() and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    assert not psutil.pid_exists(json.loads(note.read_text()))
    assert everything(repo) == before


def demo(**env):
    done = subprocess.run([*PASSDOWN, "demo"], env=os.environ | env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def test_the_demo_finishes_a_task_on_its_second_session():
    done = demo()
    assert "fee attempt 1 failed" in done.stderr
    for fact in ("scripted", "Out of turns", "1 task: 1 done.", "Try patching billing.mail.send"):
        assert fact in done.stdout


def test_the_demo_agent_repeats_the_dead_end_unless_the_prompt_warns_it(repo, monkeypatch):
    monkeypatch.chdir(repo.path)
    repo.write("billing/mail.py", "def send(to, body): ...\n")
    repo.write(
        "billing/reminders.py",
        "from billing import mail\ndef remind(to, total): mail.send(to, 'Late fee: 2.0')\n",
    )
    notes = work("", 2)
    assert "Out of turns" in notes
    assert work("", 2) == notes
    assert "The test passes" in work(notes, 2)


def test_without_git_the_demo_skips_the_run(tmp_path):
    assert "git is not on PATH" in demo(PATH=str(tmp_path)).stdout


def test_a_replayed_question_is_a_question(repo):
    add(repo, "A", check="")
    Script(repo, 'print("QUESTION: which name?")').run(code=1)
    before = everything(repo)
    again = repo.json("replay", sessions(repo)[0]["id"], code=1)
    assert again["replay"]["result"] == again["original"]["result"] == "question"
    assert everything(repo) == before


def test_a_replay_is_not_misled_by_a_commits_subject(repo):
    add(repo, "A")
    repo.write("mine.txt", "mine\n")
    repo.git("add", "-A")
    repo.git("commit", "-m", "As session two found it")
    Script(repo).run()
    assert repo.json("replay", sessions(repo)[0]["id"])["replay"]["changed"] == ["A.txt"]
