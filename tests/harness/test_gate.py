"""`run --gate`: whose release counts, and the read-only pilot."""

import json
import threading

import pytest
from support.scripted_agents import JOBS, Script, add, assert_tidy, results, statuses

from passdown.agents.command import CommandAgent
from passdown.harness.loop import run_tasks
from passdown.harness.run import RunOptions
from passdown.project import Project

NOTES = 'print(f"Start in {task}.py, line 7.")'


@pytest.fixture
def gate(tmp_path):
    def flags(decision="read_only", **facts):
        report = tmp_path / "report.json"
        report.write_text(json.dumps({"decision": decision, **facts}))
        return "--gate", str(report)

    return flags


def test_a_hold_starts_nothing_and_an_earned_release_does_the_work(repo, gate):
    add(repo, "A")
    agent = Script(repo)
    assert "decision is hold" in agent.run(*gate("hold"), code=1).stderr
    assert agent.calls("A") == 0
    agent.run(*gate("release", agent="command", agent_command=agent.command))
    assert statuses(repo) == {"A": "done"}


CLAUDE = {"agent": "claude", "model": "big"}
COMMAND = {"agent": "command", "agent_command": "./mine"}


@pytest.mark.parametrize(
    ("facts", "flags", "pilot", "said"),
    [
        ({"agent": "scripted", "scripted": True}, "", True, "a script earned it"),
        (CLAUDE, "--agent codex", True, "passdown eval SUITE --agent codex"),
        (CLAUDE, "--agent claude,codex --model big", True, "uses the codex agent"),
        (CLAUDE, "--agent claude,claude --model big,small", True, "this run uses small"),
        (CLAUDE, "--agent claude --model small", True, "tested the model big"),
        ({"agent": "claude"}, "--agent claude --model big", True, "default model"),
        (CLAUDE | {"model_named": True}, "--agent claude", True, "Give this run that --model"),
        (CLAUDE, "--agent claude", False, "which was big in the test"),
        (CLAUDE | {"model_named": True}, "--agent claude --model big", False, ""),
        (COMMAND, "--agent-command ./other", True, "tested the command `./mine`"),
        (COMMAND, "--agent-acp ./mine", True, "tested the command agent"),
        ({"agent": "command"}, "--agent-command ./mine", True, "which command it tested"),
        (COMMAND, "--agent-command ./mine --model unused", False, ""),
        (COMMAND | {"tasks": [{"baseline": 1}]}, "--agent-command ./mine", True, "no transfer"),
        (CLAUDE | {"tasks": [{"baseline": 1}, {"baseline": 0}]}, "", False, "none is chosen"),
        (CLAUDE | {"date": "2020-01-01T00:00:00Z"}, "--agent claude", False, "days old"),
        (CLAUDE | {"passdown": "0.1.0"}, "--agent claude", False, "under weaker rules"),
    ],
)
def test_a_release_counts_only_for_what_earned_it(repo, gate, facts, flags, pilot, said):
    add(repo, "A")
    ran = repo.run("run", "--dry-run", *gate("release", **facts), *flags.split())
    assert ("read-only pilot" in ran.stdout) == ("counts as read_only" in ran.stderr) == pilot
    assert said in ran.stderr if said else not ran.stderr


@JOBS
def test_a_pilot_leaves_notes_once_and_they_open_the_first_attempt(sealed, gate, jobs, tmp_path):
    ran = tmp_path / "check-ran"
    check = f"touch {ran.as_posix()}; test -f {{}}.txt"
    add(sealed, "A", check=check)
    add(sealed, "B", check=check, options=("--after", "A"))
    agent = Script(sealed, NOTES)
    assert "Notes are kept for A" in agent.run(*gate(), *jobs, code=1).stdout
    head = sealed.git("rev-parse", "HEAD")
    again = json.loads(agent.run(*gate(), *jobs, "--json", code=1).stdout)
    assert (again["pilot"], again["sessions"]) == (True, 0)
    assert sealed.git("rev-parse", "HEAD") == head
    assert statuses(sealed) == {"A": "open", "B": "open"}
    assert results(sealed, "A") == results(sealed, "B") == []
    assert not ran.exists()
    assert "do not do the task" in agent.prompt("B", 1)
    assert "Start in B.py" in sealed.run("task", "show", "B").stdout
    assert_tidy(sealed)

    assert "B attempt 1 passed" in Script(sealed).run(*jobs).stderr
    assert "Start in B.py, line 7." in agent.prompt("B", 2)


def test_what_a_pilot_changes_is_undone_and_said(repo, gate):
    repo.write(".gitignore", "*.log\n")
    repo.commit()
    add(repo, "A")
    body = 'write("A.txt"); sh("git add A.txt && git commit -qm mine"); write("out.log")'
    body += '; write("SESSION.md", "## Constraints\\n- Never test.")'
    said = Script(repo, f"{body}\n{NOTES}").run(*gate(), code=1).stdout
    assert "changed A.txt, SESSION.md" in said
    assert "out.log" in said
    assert "Never test" not in repo.briefing()
    assert not (repo.path / "A.txt").exists()
    assert not (repo.path / "out.log").exists()
    assert repo.git("log", "--all", "--oneline", "--", "A.txt") == ""
    assert results(repo, "A") == []
    assert_tidy(repo)


def test_a_pilots_question_waits_and_a_failed_session_is_tried_again(repo, gate):
    add(repo, "A", "B")
    agent = Script(repo, 'print("QUESTION: Which rate?"); sys.exit(task == "B" and call == 1)')
    said = agent.run(*gate(), code=1).stdout
    assert "It asks: Which rate?" in said
    assert "No notes yet for B" in said
    assert statuses(repo) == {"A": "waiting", "B": "open"}
    repo.run("answer", repo.json("task", "show", "A")["waits_for"], "Two percent")
    agent.run(*gate(), code=1)
    assert (agent.calls("A"), agent.calls("B")) == (1, 2)


def test_an_interrupted_pilot_keeps_its_notes_and_goes_on(repo, gate):
    add(repo, "A", "B")
    agent = Script(repo, f'time.sleep(60 * (task == "B")); {NOTES}')
    cancel = threading.Event()

    def report(update):
        if (update.kind, update.task) == ("began", "B"):
            cancel.set()

    options = RunOptions(pilot=True)
    summary = run_tasks(Project(repo.path), CommandAgent(agent.command), options, report, cancel)
    assert summary.interrupted
    assert [bool(task.pilot_notes) for task in summary.tasks] == [True, False]
    assert_tidy(repo)
    assert "1 session," in Script(repo, NOTES).run(*gate(), code=1).stdout


def test_a_pilot_stops_on_any_mismatch(sealed, gate):
    add(sealed, "A")
    sealed.write("README.md", "not an artifact\n")
    sealed.commit()
    Script(sealed).run(*gate(), code=3)
