"""From a request to approved tasks, and tasks that an agent proposes."""

import json
import os
import shlex
import subprocess
import sys

import pytest
from support.repo import PASSDOWN
from support.scripted_agents import JOBS, SOLVES, Script, add, assert_tidy, results, statuses

from passdown.harness.task_actions import warnings_for
from passdown.project import Project
from passdown.tasks.files import TaskBook

REQUEST = "Show the fee everywhere.\nNever round it down."
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def row(name, **more):
    return {"id": name, "title": f"Make {name}", "check": f"test -f {name}.txt"} | more


TWO = json.dumps([row("a"), row("b", after=["a"])])


def planner(repo, *answers, first=""):
    """Gives each answer in turn, and the last one ever after. It solves any task."""
    body = f"if task:\n    {SOLVES}\nelse:\n    {first or 'pass'}\n"
    return Script(repo, f"{body}    print({answers!r}[min(call, {len(answers)}) - 1])")


def plan(agent, *args, request=REQUEST, code=0, stdin=None):
    command = ("plan", request, "--agent-command", agent.command, *args)
    return agent.repo.run(*command, code=code, stdin=stdin)


def links(repo):
    return {task["id"]: task["after"] for task in repo.json("task", "list")}


@JOBS
def test_a_plan_waits_and_once_approved_is_run(sealed, jobs):
    handoff = sealed.read("SESSION.md")
    marker = sealed.path.parent / "checked"
    check = f"touch {shlex.quote(str(marker))}; {'true; ' * 60}test -f a.txt"
    agent = planner(sealed, json.dumps([row("a", check=check), row("b", after=["a"])]))
    shown = plan(agent)
    assert check in shown.stdout
    assert "Never round it down." in shown.stdout
    assert "passdown plan --yes" in shown.stderr
    agent.run(code=1)
    assert statuses(sealed) == {"a": "waiting", "b": "waiting"}
    assert not marker.exists()

    assert check in sealed.run("plan", "--yes").stdout
    assert agent.calls("") == 1
    assert sealed.read("SESSION.md") == handoff
    assert sealed.json("status")["goal"] == REQUEST
    agent.run(*jobs)
    assert statuses(sealed) == {"a": "done", "b": "done"}
    assert "Never round it down." in agent.prompt("b", 1)
    assert sealed.git("status", "--porcelain") == ""
    assert_tidy(sealed)


@pytest.mark.parametrize(
    ("host", "event"),
    [
        ("claude", {"hook_event_name": "SessionStart", "source": "compact", "session_id": "c"}),
        ("opencode", {"hook": "system.transform", "input": {"sessionID": "o"}}),
    ],
)
def test_a_planners_hooks_tell_it_the_request_and_not_the_handoff(sealed, tmp_path, host, event):
    told = tmp_path / "told"
    hook = f"subprocess.run({[*PASSDOWN, 'hook', host]!r}, input={json.dumps(event).encode()!r}"
    plan(planner(sealed, TWO, first=f"{hook}, stdout=open({str(told)!r}, 'wb'))"))
    assert "Never round it down." in told.read_text("utf-8")
    assert "passdown briefing" not in told.read_text("utf-8")


def test_each_task_is_told_its_own_request_beside_the_projects_goal(repo):
    repo.write("passdown.toml", 'goal = "Ship billing"\n')
    agent = planner(repo, json.dumps([row("a")]), json.dumps([row("b")]))
    plan(agent, "--yes")
    plan(agent, "--yes", request="Another wish. " * 2000)
    first = repo.run("run", "--dry-run").stdout
    assert "Never round it down." in first
    assert "Ship billing" in first
    assert "Another wish" not in first
    second = repo.run("run", "--dry-run", "--task", "b").stdout
    assert "Another wish" in second
    assert f"read {repo.json('task', 'show', 'b')['source']}" in second


def test_a_title_is_never_the_goal(repo):
    add(repo, "a", "b")
    agent = Script(repo)
    agent.run()
    assert "## Goal" not in agent.prompt("a", 1) + agent.prompt("b", 1)


def test_the_planner_is_told_the_rules_checks_and_tasks(repo):
    agent = planner(repo, TWO)
    settings = f'checks = ["make lint"]\n[run]\nagent_command = {json.dumps(agent.command)}\n'
    repo.write("passdown.toml", settings)
    repo.run("note", "constraint", "Keep the old API")
    add(repo, "old")
    repo.write("wish.md", REQUEST)
    found = repo.json("plan", "wish.md", "--yes", code=0)
    assert (found["goal"], found["approved"]) == (REQUEST, True)
    assert [task["status"] for task in found["tasks"]] == ["open", "open"]
    for words in (REQUEST, "make lint", "Keep the old API", "old (open): Make old"):
        assert words in agent.prompt("", 1)


@pytest.mark.parametrize(
    "answer",
    [
        f'I read [the code] {{twice}}.\n```json\n{TWO}\n```\nSee [1], and {{"a": [{{}}]}}.',
        f'A draft: [{{"title": "No"}}], and [{{"title": broken\n{TWO}',
        f'{{"goal": "Fees", "tasks": {TWO}}}',
        f'{{"plan": {{"tasks": {TWO}}}}}',
        json.dumps([row("a", after=None, details=None), row("b", after="A", details=["x", "y"])]),
        TWO.replace("Make a", "Make\na"),
    ],
)
def test_an_answer_is_read_as_models_write_it(repo, answer):
    plan(planner(repo, answer), request="-", stdin=REQUEST)
    assert links(repo) == {"a": [], "b": ["a"]}


def test_ids_are_made_safe_and_free_and_links_follow_them(repo):
    add(repo, "a", "old")
    rows = [row("A"), row("../x y", after=["A", "old"]), row(3, after="../x y"), row(None, after=3)]
    plan(planner(repo, json.dumps(rows)))
    new = {"A-2": [], "x-y": ["A-2", "old"], "3": ["x-y"], "4": ["3"]}
    assert links(repo) == {"a": [], "old": []} | new


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        ("I cannot.", "no JSON list"),
        (f"Like [{json.dumps(row('x'))}]: {TWO[:-9]}", "not valid JSON"),
        (json.dumps([row("a", after="b"), row("b", after="a")]), "cycle"),
        (json.dumps([row("a", after="ghost")]), "no task `ghost`"),
        (json.dumps([row("a"), row("A")]), "Two tasks"),
        (json.dumps([row("a"), {"id": "b"}]), "Task 2 has no title"),
        (json.dumps([row("a", check="true\r\x1b[2K")]), "control character"),
        (json.dumps([row("a", check=f"TOKEN={TOKEN} true")]), "secret"),
        (json.dumps([row("a", check={"run": "x"})]), "must be a string"),
        (json.dumps([row(n) for n in range(101)]), "limit of 100"),
        ('[{"title":' + "[" * 200_000, "nested too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_an_unusable_answer_is_asked_for_once_more_and_then_kept(repo, answer, fault):
    agent = planner(repo, answer)
    said = plan(agent, "--yes", code=1).stderr
    assert agent.calls("") == 2
    assert fault in said
    assert fault in agent.prompt("", 2)
    assert repo.git("status", "--porcelain") == ""
    assert "plan-answer.txt" in said
    kept = repo.read(".git/passdown/plan-answer.txt")
    assert answer[:9] in kept
    assert TOKEN not in kept + said


def test_a_second_answer_is_taken_and_a_missing_check_is_warned_of(repo):
    agent = planner(repo, "Hmm.", json.dumps([row("a", check=None, title="Go \x1b[2J")]))
    shown = plan(agent)
    assert "a has no check" in shown.stderr
    assert "\x1b" not in shown.output
    assert statuses(repo) == {"a": "waiting"}


def test_a_planner_cannot_change_the_persons_files_or_refs(repo):
    repo.write(".gitignore", ".env\n")
    repo.commit()
    repo.git("branch", "keep")
    mine = {".env": "private", "draft.txt": "mine", ".gitignore": ".env\nmore\n"}
    for name, text in mine.items():
        repo.write(name, text)
    repo.git("add", ".gitignore")
    refs, status = repo.git("for-each-ref"), repo.git("status", "--porcelain")
    wreck = "grep mine draft.txt && git clean -fdx && git reset --hard && git tag new"
    plan(planner(repo, TWO, first=f"sh({wreck + ' && (git branch -D keep; touch left)'!r})"))
    repo.run("plan", "--drop")
    assert {name: repo.read(name) for name in mine} == mine
    assert (repo.git("for-each-ref"), repo.git("status", "--porcelain")) == (refs, status)


def test_approval_covers_one_plan_and_no_other_waiting_task(repo):
    agent = planner(repo, json.dumps([row("a")]), json.dumps([row("b")]))
    plan(agent)
    assert "earlier plan still waits" in plan(agent, "--yes").stderr
    assert statuses(repo) == {"a": "waiting", "b": "open"}
    repo.run("plan", "--drop")
    assert "No plan waits" in repo.run("plan", "--yes", code=2).stderr


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pty")
@pytest.mark.parametrize(("reply", "status"), [(b"y\n", "open"), (b"\n", "waiting")])
def test_a_terminal_is_asked_once(repo, reply, status):
    plan(planner(repo, TWO))
    ours, theirs = os.openpty()
    os.write(ours, reply)
    command = [*PASSDOWN, "-C", repo.path, "plan"]
    subprocess.run(command, stdin=theirs, stdout=theirs, check=True, timeout=60)
    os.close(ours)
    os.close(theirs)
    assert statuses(repo) == {"a": status, "b": status}


def test_no_session_is_paid_for_in_vain(stale, monkeypatch):
    agent = planner(stale, TWO)
    assert "blank" in plan(agent, request=" ", code=2).stderr
    assert "Cannot read" in plan(agent, request="typo.md", code=2).stderr
    assert "does not match" in plan(agent, code=3).stderr
    monkeypatch.setenv("PASSDOWN_SESSION", "run-1")
    assert "Only a person" in plan(agent, code=1).stderr
    assert agent.calls("") == 0


def test_an_agent_that_cannot_start_is_named(repo):
    said = repo.run("plan", REQUEST, "--agent-command", "./absent", code=1).stderr
    assert "unavailable" in said
    assert "absolute path" in said


@JOBS
def test_an_agents_task_waits_for_approval_and_costs_it_nothing(repo, jobs):
    marker = repo.path.parent / "checked"
    check = f"touch {shlex.quote(str(marker))}"
    proposal = [*map(str, PASSDOWN), "task", "add", "A follow-up", "--id", "more", "--check", check]
    add(repo, "a")
    Script(repo, f"sh({shlex.join(proposal)!r})\n{SOLVES}").run(*jobs, code=1)
    assert statuses(repo) == {"a": "done", "more": "waiting"}
    assert results(repo, "a") == ["passed"]
    repo.run("plan", "--yes", code=2)
    assert not marker.exists()


def test_a_check_that_names_a_protected_new_file_is_warned_of(repo):
    check = "pytest -q tests/test_{}.py::test_fee"
    add(repo, "new", "reminders", check=check, options=["--protect", "tests/**"])
    new, old = (warnings_for(Project(repo.path), task) for task in TaskBook(repo.path).tasks)
    assert "tests/test_new.py" in new[0]
    assert old == []
