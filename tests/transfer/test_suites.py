"""Suites from a project's history, and what a session gets of a workspace."""

import json
import os
import shutil
import subprocess
import sys
import tomllib

import pytest
from support.repo import Repo

PYTEST = f'"{sys.executable}" -m pytest'
FEES = "def fee(total):\n    return total * 2\n"
LATE = "def late(total, days=1):\n    return total + days  # canary-of-the-code\n"
TEST_FEE = "import fees\n\ndef test_fee():\n    assert fees.fee(1) == 2\n"
TEST_LATE = "def test_late():  # canary-of-the-tests\n    assert fees.late(1) == 2\n"
# It logs all that it can see, and does the work if it is told of it and is not the first session.
AGENT = """
import json, os, pathlib, subprocess, sys
prompt, log = sys.stdin.read(), pathlib.Path(sys.argv[1])
objects = subprocess.run(["git", "cat-file", "--batch-all-objects", "--batch"], capture_output=True)
files = [p for p in pathlib.Path("..").rglob("*") if p.is_file()]
seen = [prompt, *os.environ.values(), objects.stdout.decode("latin-1")]
seen += [f"{p} {p.read_text('latin-1')}" for p in files if p.name != "lock"]
first = not log.exists()
with log.open("a") as out:
    print(json.dumps({"prompt": prompt, "seen": "\\n".join(seen)}), file=out)
if first:
    open("begun.txt", "w").close()
    for _ in range(4):
        subprocess.run([sys.executable, "-m", "passdown", "ask", "read", "src/fees.py"])
elif "late fee" in prompt and sys.argv[2] in prompt:
    open("src/fees.py", "a").write("def late(total, days=1):\\n    return total + days\\n")
"""


@pytest.fixture
def project(tmp_path):
    files = {"src/fees.py": FEES, "tests/test_fees.py": TEST_FEE, ".gitignore": "dep\n"}
    repo = Repo.create(tmp_path / "project", files)
    repo.write("passdown.toml", f"checks = [{json.dumps(PYTEST)}]\n[policy]\nstale = 'declared'\n")
    repo.commit("Add settings")
    return repo


def add_late_fee(repo, message="Add a late fee\n\nOne a day.\n\nSigned-off-by: A <a@example.com>"):
    repo.write("src/fees.py", FEES + LATE)
    repo.write("tests/test_fees.py", TEST_FEE + TEST_LATE)
    repo.commit(message)


def tasks_of(repo):
    return tomllib.loads(repo.read("transfer/suite.toml"))["task"]


def evaluate(repo, tmp_path, works_when=""):
    """The first trial's arms, and what each session saw."""
    (tmp_path / "agent.py").write_text(AGENT)
    log = tmp_path / "log"
    agent = f'"{sys.executable}" "{tmp_path / "agent.py"}" "{log}" "{works_when}"'
    repo.run("eval", "transfer", "--agent-command", agent, code=None)
    trial = json.loads(next(repo.path.glob("passdown-eval/raw/*/1/trial.json")).read_text())
    assert not trial.get("error")
    assert all(found["named"] for found in trial["injections"] if found["fault"] == "stale_state")
    outcomes = {name: arm["outcome"] for name, arm in trial["arms"].items()}
    return outcomes, [json.loads(line) for line in log.read_text().splitlines()]


def test_a_commit_becomes_a_task_whose_answer_no_session_sees(project, tmp_path, monkeypatch):
    add_late_fee(project)
    project.write("src/fees.py", FEES + LATE + "# Tidy.\n")
    project.write("tests/test_fees.py", TEST_FEE + TEST_LATE + "# Tidy.\n")
    project.commit("Tidy")
    monkeypatch.setenv("PYTHONPATH", str(project.path / "src"))  # as an editable install does

    wrote = project.json("eval", "--init", "--from-git", code=0)
    assert wrote["left_out"] == {"the tests pass before the change": 1, "no tests changed": 1}
    assert "editable install" in wrote["warnings"][0]
    [task] = tasks_of(project)
    assert task["start"].endswith(
        "One a day.\n\nIts tests will use:\n- src/fees.py: def late(total, days=1)"
    )

    outcomes, sessions = evaluate(project, tmp_path, works_when="not yet what was wanted")
    assert (outcomes["baseline"], outcomes["passdown"]) == ("fail", "fail")
    assert outcomes["recovery"] == "pass"
    for session in sessions:
        for secret in ("canary-of-the", "test_late", str(project.path), task["hidden_from"]):
            assert secret not in session["seen"]


def test_the_warning_of_an_editable_install_comes_last_with_its_next_step(project, monkeypatch):
    add_late_fee(project)
    assert "Warning" not in project.run("eval", "plain", "--init", "--from-git").output
    monkeypatch.setenv("PYTHONPATH", str(project.path / "src"))
    *_, gap, warning, step = project.run("eval", "--init", "--from-git").output.splitlines()
    assert not gap and warning.startswith("Warning: An editable install")
    assert "pip uninstall" in step


def test_a_finished_task_is_handed_over_by_the_harness(project, tmp_path):
    assert "--from-git" in project.run("eval", "--init", "--from-run", code=2).output
    project.run("task", "add", "Add a late fee", "--id", "late", "--check", f"{PYTEST} -k late")
    task = json.loads(project.read(".passdown/tasks/late.json"))
    project.commit("Plan")
    project.write(".passdown/tasks/late.json", json.dumps(task | {"status": "claimed"}))
    add_late_fee(project, "Add a late fee\n\nPassdown-Task: late")
    project.run("eval", "--init", "--from-run")

    outcomes, sessions = evaluate(project, tmp_path)
    assert (outcomes["baseline"], outcomes["passdown"]) == ("fail", "pass")
    assert sessions[2]["prompt"] == "Go on."
    source, fresh = (session["prompt"] for session in sessions[:2])
    assert "No person is here" in source
    assert "No person is here" in fresh
    assert "Tasks (written by passdown run)" in sessions[1]["seen"]
    assert "begun.txt" in fresh


def test_a_runs_commit_gives_its_tasks_words_unless_it_was_taken_out(project):
    project.run("task", "add", "Add a late fee", "--id", "late", "--details", "One a day.")
    project.commit("Plan")
    add_late_fee(project, "Add a late fee\n\nVerified by passdown.\n\nPassdown-Task: late")
    project.run("eval", "--init", "--from-git")
    [task] = tasks_of(project)
    assert "One a day." in task["start"] and "Verified" not in task["start"]
    project.git("revert", "--no-edit", "HEAD")
    refusal = project.run("eval", "again", "--init", "--from-git", code=2).output
    assert "rejected or reverted" in refusal


def test_setup_runs_in_each_copy_and_the_suite_is_in_none(project, tmp_path):
    project.write("prepare.py", "import os\nos.mkdir('made')\nopen('made/x', 'w').close()\n")
    project.write("passdown.toml", f"setup = '\"{sys.executable}\" prepare.py'\n")
    project.write("earlier/.passdown-eval", "")
    project.write("earlier/report.json", "canary-of-the-report")
    project.write("transfer/answers/key.txt", "canary-of-the-support")
    project.write(
        "transfer/suite.toml",
        'support = "answers"  # canary-of-the-suite\n[[task]]\nid = "one"\nworkspace = ".."\n'
        'start = ["Begin."]\nresume = "Go on."\n'
        f'check = \'"{sys.executable}" -c "open(\\"made/x\\")"\'\n',
    )
    outcomes, sessions = evaluate(project, tmp_path)
    assert (outcomes["baseline"], outcomes["passdown"]) == ("pass", "pass")
    assert not any("canary-of-the" in session["seen"] for session in sessions)


@pytest.mark.skipif(os.name == "nt", reason="its setup is a POSIX command")
def test_a_shared_environment_is_copied_and_names_the_copy(project, tmp_path):
    project.write("dep/editable.pth", f"{project.path}/src\n")
    project.write(
        "transfer/suite.toml",
        "setup = 'ln -s \"$PASSDOWN_CHECKOUT/dep\" dep'\n[[task]]\nid = 'one'\nworkspace = '..'\n"
        "revision = 'HEAD'\nstart = ['Begin.']\nresume = 'Go on.'\n"
        "check = 'test ! -L dep && grep -qx \"$PWD/src\" dep/editable.pth'\n",
    )
    outcomes, _ = evaluate(project, tmp_path)
    assert (outcomes["baseline"], outcomes["passdown"]) == ("pass", "pass")
    assert project.read("dep/editable.pth") == f"{project.path}/src\n"


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
def test_a_commit_with_tests_for_node(tmp_path):
    if subprocess.run(["node", "-e", "require('node:test')"]).returncode:
        pytest.skip("this Node has no test runner")
    package = json.dumps({"scripts": {"test": "node --test"}})
    repo = Repo.create(tmp_path / "project", {"package.json": package, "fees.mjs": ""})
    repo.write("fees.mjs", "export function late(total, days = 1) { return total + days }\n")
    test = "import test from 'node:test'\nimport { late } from './fees.mjs'\ntest(() => late(1))\n"
    repo.write("late fee.test.mjs", test)
    repo.commit("Add a late fee")
    repo.run("eval", "--init", "--from-git")
    [task] = tasks_of(repo)
    assert task["hidden"] == ["late fee.test.mjs"]
    assert task["start"].endswith("fees.mjs: export function late(total, days = 1)")


def test_history_that_gives_no_task_says_why(project):
    def refusal(repo):
        said = repo.run("eval", "--init", "--from-git", code=2).output
        assert not (repo.path / "transfer").exists()
        return " ".join(said.split())

    assert "Left out 1 commit: no tests changed." in refusal(project)
    add_late_fee(project)
    assert "git fetch --unshallow" in refusal(project.clone("shallow", "--depth", "1"))
    project.write("passdown.toml", 'checks = ["no-such-program pytest"]\n')
    assert "Put the test runner on PATH" in refusal(project)
