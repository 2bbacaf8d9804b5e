"""What a person is told before a night's run, and finds after it."""

import json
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
    proposal = shlex.join([*map(str, PASSDOWN), "task", "add", "A follow-up.  It can wait. "])
    Script(repo, f"sh({proposal!r})").run("--attempts", "2", *jobs, code=1)
    assert sorted(statuses(repo).values()) == ["stuck", "waiting"]


def test_the_summary_repeats_what_no_diff_shows(repo):
    add(repo, "a")
    summary = Script(repo, f"sh('git tag stray')\n{SOLVES}").run().stdout
    assert "stray (new" in summary.partition("Also during the sessions:")[2]
    assert "stray (new" in repo.run("review").stdout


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


def test_flags_from_a_worktree_outlive_the_merge(repo):
    add(repo, "a")
    add(repo, "b", options=["--after", "a"])
    Script(repo, f"write('.env')\n{SOLVES}").run("--jobs", "2", "--review", code=1, stdin="")
    left_out, unreviewed = repo.json("task", "show", "a")["flags"]
    assert ".env" in left_out
    assert "no review" in unreviewed


def test_a_second_night_on_an_old_branch_says_what_that_lacks(repo):
    add(repo, "a")
    agent, start = Script(repo), repo.git("branch", "--show-current").strip()
    assert "lacks" not in agent.run("--branch", "night").stderr
    repo.git("switch", "-q", start)
    add(repo, "b")
    repo.commit("Add a task")
    said = agent.run("--branch", "night").stderr
    assert f"night already exists, and lacks 1 commit of {start}" in said
    assert "No task is open." in said


def test_a_second_night_on_a_merged_branch_starts_from_today(repo):
    add(repo, "a")
    agent, start = Script(repo), repo.git("branch", "--show-current").strip()
    agent.run("--branch", "night")
    repo.git("switch", "-q", start)
    repo.git("merge", "-q", "night")
    add(repo, "b")
    repo.commit("Add a task")
    today = repo.git("rev-parse", start)
    assert "lacks" not in agent.run("--branch", "night").stderr
    assert [task["status"] for task in repo.json("task", "list")] == ["done", "done"]
    assert repo.git("merge-base", start, "night") == today == repo.git("rev-parse", start)


def test_a_run_does_not_move_a_persons_branch_up_to_another(repo):
    add(repo, "a")
    repo.commit("Add a task")
    start = repo.git("branch", "--show-current").strip()
    for feature in ("first", "second"):
        repo.git("switch", "-qc", feature)
        repo.write(f"{feature}.txt", "Not ready\n")
        repo.commit("Begin a feature")
        assert f"lacks 1 commit of {feature}" in Script(repo).run("--branch", start).stderr
        assert not (repo.path / f"{feature}.txt").exists()


def test_retrying_a_finished_task_says_that_its_work_stays(repo):
    add(repo, "a")
    assert "reject" not in repo.run("task", "retry", "a").stderr
    Script(repo).run()
    assert "passdown task reject a" in repo.run("task", "retry", "a").stderr


def test_an_unapproved_plan_is_approved_as_a_whole(repo):
    planner = Script(repo, f"print({json.dumps([{'id': 'a', 'title': 'Make a'}])!r})")
    repo.run("plan", "Make it", "--agent-command", planner.command)
    assert "next: passdown plan\n" in Script(repo).run(code=1).stdout


def test_ignored_work_of_a_worktree_comes_back_as_the_halt_says(repo):
    repo.write(".gitignore", "a.txt\n")
    repo.commit("Ignore it")
    add(repo, "a")
    said = Script(repo).run("--jobs", "2", code=1).stderr
    assert "`git checkout refs/passdown/ignored/a -- PATH`" in said
    repo.git("checkout", "refs/passdown/ignored/a", "--", "a.txt")
    assert repo.git("diff", "--cached", "--name-only").strip() == "a.txt"
