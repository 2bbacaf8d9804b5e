"""What a person is told before a night's run, and finds after it."""

import shlex

from support.repo import PASSDOWN
from support.scripted_agents import JOBS, SOLVES, Script, add, statuses


def test_adding_or_editing_warns_of_a_check_that_names_a_protected_new_file(repo):
    check = ("--check", "pytest tests/test_new.py")
    added = repo.run("task", "add", "New", "--id", "new", *check, "--protect", "tests/**")
    assert "warning: Its check names tests/test_new.py" in added.stderr
    assert "warning" not in repo.run("task", "edit", "new", "--unprotect", "tests/**").stderr
    assert "warning" in repo.run("task", "edit", "new", "--protect", "tests/*.py").stderr


@JOBS
def test_what_every_attempt_proposes_is_one_task(repo, jobs):
    add(repo, "a")
    proposal = shlex.join([*map(str, PASSDOWN), "task", "add", "A follow-up"])
    Script(repo, f"sh({proposal!r})").run("--attempts", "2", *jobs, code=1)
    assert sorted(statuses(repo).values()) == ["stuck", "waiting"]


def test_the_summary_repeats_what_no_diff_shows(repo):
    add(repo, "a")
    summary = Script(repo, f"sh('git tag stray')\n{SOLVES}").run().stdout
    assert "stray (new" in summary.partition("Also during the sessions:")[2]


def test_a_halt_gives_one_next_step_for_the_tasks_that_it_kept_from_starting(repo):
    add(repo, "a", "b")
    result = Script(repo).run("--max-time", "0.001", code=1)
    assert "Still open when the run ended: a, b." in result.stdout
    assert "next:" not in result.stdout
    assert "time limit" in result.stderr


def test_a_run_of_several_tasks_asks_for_a_goal(repo):
    add(repo, "a", "b")
    agent = Script(repo)
    assert "Set `goal`" in agent.run("--max-time", "0.001", code=1).stderr
    repo.write("passdown.toml", 'goal = "Bill late fees"\n')
    repo.commit("State the goal")
    assert "Set `goal`" not in agent.run().stderr
    assert "Bill late fees" in agent.prompt("b", 1)
