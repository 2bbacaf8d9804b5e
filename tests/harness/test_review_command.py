"""The morning after a run: `review`, `task diff` and `task reject`."""

import json
import os
import subprocess
import sys

import pytest
from support.repo import PASSDOWN, Repo, handoff
from support.scripted_agents import Script, add, assert_tidy, statuses

from passdown.harness.tree.claims import only_run
from passdown.project import Project

WRITES = 'write(f"{task}.txt", f"try {call}\\n"); print(f"Wrote {task}.")'
SECRET = "ghp_" + "a1B2" * 9


@pytest.fixture
def night(repo):
    add(repo, "A", "B")
    add(repo, "C", check="")
    agent = Script(repo, WRITES)
    agent.run("--branch", "night")
    return repo, agent


def change(repo, name, **fields):
    path = f".passdown/tasks/{name}.json"
    repo.write(path, json.dumps(json.loads(repo.read(path)) | fields))


def state(repo):
    return repo.git("rev-parse", "HEAD"), repo.git("status", "-s"), repo.git("diff", "HEAD")


def reject(repo, name, code=0, reason="Use cents"):
    return repo.run("task", "reject", name, "--reason", reason, code=code).stderr


def on_a_terminal(repo, typed):
    if sys.platform == "win32":
        pytest.skip("needs a pty")
    import pty

    ours, theirs = pty.openpty()
    env = os.environ | {"NO_COLOR": "1", "PAGER": "cat"}
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen([*PASSDOWN, "review"], cwd=repo.path, env=env, **streams) as process:
        os.close(theirs)
        os.write(ours, typed.encode())
        screen = b""
        try:
            while chunk := os.read(ours, 4096):
                screen += chunk
        except OSError:  # how Linux says that the other end has closed
            pass
    os.close(ours)
    assert process.returncode == 0, screen
    return screen.decode()


def test_a_review_lists_the_gravest_first_and_changes_nothing(night):
    repo, _ = night
    change(repo, "B", flags=["It removes a test."], proof={"lost": ["test_old"]})
    change(repo, "A", title=f"<img src=x> @all [a](b) {SECRET}")
    before = state(repo)
    tasks = repo.json("review")["tasks"]
    assert [task["id"] for task in tasks] == ["B", "C", "A"]
    assert tasks[0]["size"] == {"files": 1, "added": 1, "removed": 0}
    assert tasks[0]["commit"] == repo.git("log", "-1", "--format=%H", "B.txt")
    said = repo.run("review", stdin="a\na\n").stdout
    for fact in ("It removes a test.", "1 file, +1 -0", "Wrote B.", "Claimed: "):
        assert fact in said
    body = repo.run("review", "--pr").stdout
    assert body.index("test_old") < body.index("###")
    assert r"### \<img src=x> @&#8203;all \[a\](b) \[redacted\]" in body
    assert state(repo) == before
    for command in (["status"], ["task", "list"], ["task", "show", "B"]):
        assert "It removes a test." in repo.run(*command).stdout


def test_on_a_terminal_a_person_decides_and_the_tree_ends_clean(night):
    repo, _ = night
    screen = on_a_terminal(repo, "what\ns\nd\na\nr\nUse cents\n")
    assert "+try 1" in screen and "1 accepted, 1 rejected, 1 left." in screen
    assert statuses(repo) == {"A": "done", "B": "open", "C": "claimed"}
    assert repo.git("status", "-s") == ""
    assert [task["id"] for task in repo.json("review")["tasks"]] == ["C"]
    assert "`A` is **done**, accepted" in repo.run("review", "--pr").stdout
    assert "0 accepted, 0 rejected, 1 left." in on_a_terminal(repo, "\x04")


def test_a_task_is_rejected_twice_and_redone_with_the_others_untouched(night):
    repo, agent = night
    head = repo.git("rev-parse", "HEAD")
    for call in (2, 3):
        reject(repo, "A", reason=f"Not like try {call - 1}")
        assert not (repo.path / "A.txt").exists()
        assert repo.run("task", "diff", "A").stdout == ""
        assert_tidy(repo)
        assert f"A attempt {call} passed" in agent.run().stderr
        assert "the reason wins" in agent.prompt("A", call)
        assert f"Not like try {call - 1}" in agent.prompt("A", call)
        assert statuses(repo) == {"A": "done", "B": "done", "C": "claimed"}
    assert repo.git("diff", "--name-only", head, "--", "*.txt") == "A.txt"
    assert repo.git("merge-base", head, "HEAD") == head
    diff = repo.run("task", "diff", "A").stdout
    assert "+try 3" in diff and diff.count("diff --git") == 1
    assert repo.json("status")["sessions"] == 5


def test_the_persons_changes_are_never_touched(night):
    repo, _ = night
    repo.write("A.txt", "mine\n")
    before = state(repo)
    assert "uncommitted changes" in reject(repo, "A", code=1)
    assert state(repo) == before
    repo.write("README.md", "staged\n")
    repo.git("add", "README.md")
    repo.write("SESSION.md", "My note.\n" + repo.read("SESSION.md"))
    add(repo, "D")
    changed = repo.git("status", "-s")
    reject(repo, "B")
    assert repo.git("status", "-s") == changed
    assert "My note." in repo.read("SESSION.md") and "B.txt" not in repo.git("ls-files")


def test_a_conflict_changes_nothing_and_names_what_is_in_the_way(repo):
    repo.write("list", "".join(f"{n}\n" for n in range(20)))
    repo.commit()
    add(repo, "A", "B")
    add(repo, "C", options=("--after", "A"))
    edit = 'lines = open("list").readlines(); lines[19 * (task == "C")] = task + "\\n"'
    Script(repo, f'{WRITES}\n{edit}\nwrite("list", "".join(lines))').run()
    before = state(repo)
    assert "Reject B first." in reject(repo, "A", code=1)
    assert state(repo) == before
    reject(repo, "B")
    assert "The work of C came after it and stays in" in reject(repo, "A")
    assert repo.read("list").split()[::19] == ["0", "C"]

    repo.write("C.txt", "mine\n")
    repo.commit()
    assert "which is no task's" in reject(repo, "C", code=1)
    repo.git("rm", "-q", "C.txt")
    repo.commit(f"Revert\n\nThis reverts commit {repo.json('task', 'diff', 'C')['commit']}.")
    assert "no file was changed" in reject(repo, "C")


def test_from_main_the_branch_is_named_and_a_rebase_loses_nothing(night):
    repo, _ = night
    repo.git("switch", "-q", "main")
    for command in (["review"], ["task", "list"], ["task", "diff", "A"]):
        assert "`git switch night`" in repo.run(*command, code=None).stderr
    assert "`git switch night`" in reject(repo, "A", code=2)
    repo.write("other.txt", "x\n")
    repo.commit()
    repo.git("rebase", "-q", "main", "night")
    reject(repo, "B")
    assert repo.git("ls-files", "*.txt").split()[:3] == ["A.txt", "C.txt", "other.txt"]


def test_a_commit_that_mixes_work_and_bookkeeping_in_a_subfolder(repo):
    repo.write("billing/passdown.toml", "")
    repo.commit()
    inner = Repo(repo.path / "billing")
    add(inner, "A")
    inner.write("old.txt", "of a task that had this id\n")
    repo.commit("Long ago\n\nPassdown-Task: A")
    change(inner, "A", status="claimed")
    inner.write("A.txt", "work\n")
    inner.write("logo.bin", b"\0\1")
    inner.seal(handoff())
    repo.commit("Make A\n\nPassdown-Task: A")
    change(inner, "A", order=7)
    repo.commit("Record that task A is stuck\n\nPassdown-Task: A")
    repo.write("A.txt", "another project's\n")
    repo.commit("Make A\n\nPassdown-Task: A")
    shown = inner.json("task", "diff", "A")
    assert shown["files"] == ["A.txt", "logo.bin"] and "SESSION" not in shown["diff"]
    reject(inner, "A")
    names = {path.name for path in inner.path.iterdir()}
    assert {"old.txt", "SESSION.md"} <= names and not names & {"A.txt", "logo.bin"}
    assert (repo.read("A.txt"), repo.git("status", "-s")) == ("another project's\n", "")


def test_parked_work_is_shown_and_can_be_rejected(repo):
    add(repo, "A")
    agent = Script(repo, 'write("half.txt" if call == 1 else "A.txt")')
    agent.run("--attempts", "1", code=1)
    assert "+++ b/half.txt" in repo.run("task", "diff", "A").stdout
    assert repo.json("review")["held"][0]["command"] == "passdown task retry A"
    reject(repo, "A")
    assert "no work to reject" in reject(repo, "A", code=1)
    agent.run()
    assert repo.json("task", "diff", "A")["files"] == ["A.txt"]


def test_a_rejection_causes_no_stop_and_clears_none(night):
    repo, _ = night
    repo.seal(handoff(more="## Artifacts\n- `A.txt`\n- `README.md`\n"))
    repo.commit()
    reject(repo, "A")
    assert_tidy(repo)
    repo.write("README.md", "changed\n")
    repo.commit()
    assert "passdown check" in reject(repo, "B")
    assert repo.outcome(command="check")[0] == "stop"


def test_a_paused_runs_work_outlives_a_rejection(repo):
    add(repo, "A", "B")
    silent = WRITES.partition(";")[0]  # an agent that has spoken was not unavailable
    agent = Script(repo, f'{silent}\nif (task, call) == ("B", 1): sys.exit(127)')
    agent.run(code=1)
    assert "still in the tree" in reject(repo, "B", code=1)
    reject(repo, "A")
    assert repo.read("B.txt") == "try 1\n"
    agent.run()
    assert statuses(repo) == {"A": "done", "B": "done"}
    assert_tidy(repo)


def test_a_hook_that_refuses_commits_leaves_nothing_staged(night):
    repo, _ = night
    repo.git_hook("pre-commit", "echo not today; exit 1")
    assert "saved, but not committed" in reject(repo, "A")
    assert statuses(repo)["A"] == "open" and "A.txt" not in repo.git("ls-files")
    assert repo.git("diff", "--cached") == ""


def test_who_may_reject_and_when(night, monkeypatch):
    repo, _ = night
    before = state(repo)
    assert "needs a reason" in reject(repo, "A", code=2, reason=" ")
    with only_run(Project(repo.path).store):
        assert "A run is at work" in reject(repo, "A", code=1)
        assert "This only lists them" in on_a_terminal(repo, "a\n")
    monkeypatch.setenv("PASSDOWN_SESSION", "run-1")
    assert "Only a person" in reject(repo, "A", code=1)
    assert "[a]ccept" not in on_a_terminal(repo, "a\n")
    assert state(repo) == before


def test_several_tasks_are_approved_at_once(night):
    repo, _ = night
    repo.run("task", "approve", "A", "nope", code=2)
    assert repo.json("status")["to_review"] == ["C", "A", "B"]
    assert [task["approved"] for task in repo.json("task", "approve", "A", "B")] == [True, True]
    assert repo.json("task", "approve", "C")["approved"]
    assert "No work waits for review" in repo.run("review").stderr
