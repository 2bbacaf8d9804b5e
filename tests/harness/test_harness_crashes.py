import json
import os
import random
import signal
import subprocess
import sys
import time

import psutil
import pytest
from support.repo import PASSDOWN
from support.scripted_agents import SOLVES, Script, add, results, statuses

pytestmark = pytest.mark.skipif(os.name == "nt", reason="uses POSIX signals")
# The first session leaves work and a child that has left its process group, then hangs.
HANGS = f"""
if call == 1:
    write("half.txt")
    child = subprocess.Popen(["sleep", "600"], start_new_session=True)
    (here / "pids.new").write_text(f"{{os.getpid()}} {{child.pid}}")
    (here / "pids.new").rename(here / "pids")
    while not (here / "go").exists(): time.sleep(0.02)
if os.path.exists("half.txt"): {SOLVES}
"""


def launch(agent, *args):
    command = [*PASSDOWN, "run", "--agent-command", agent.command, *args]
    return subprocess.Popen(
        command,
        cwd=agent.repo.path,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def alive(agent):
    pids = set(map(int, (agent.folder / "pids").read_text().split()))
    return [
        p for p in psutil.process_iter(["status"]) if p.pid in pids and p.info["status"] != "zombie"
    ]


@pytest.fixture
def agent(sealed):
    add(sealed, "A")
    return Script(sealed, HANGS)


def test_no_child_outlives_a_timeout(agent):
    agent.run("--timeout", "2")
    assert results(agent.repo, "A") == ["timed out", "passed"]
    assert not alive(agent)


@pytest.mark.parametrize("jobs", ["1", "2"])
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_an_ended_run_leaves_no_child_and_the_next_continues(agent, name, jobs):
    with launch(agent, "--jobs", jobs) as run:
        eventually((agent.folder / "pids").exists)
        assert "Another `passdown run`" in agent.run(code=1).stderr
        os.killpg(run.pid, getattr(signal, name))
        assert "Traceback" not in run.stderr.read()
    eventually(lambda: not alive(agent))
    agent.run("--attempts", "1")
    assert "half.txt" in agent.repo.git("ls-files")
    assert len(agent.repo.git("worktree", "list").splitlines()) == 1


@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
@pytest.mark.parametrize("deleted", [False, True])
def test_a_users_edit_after_an_ended_run_is_not_taken_for_the_agents(agent, name, deleted):
    with launch(agent) as run:
        eventually((agent.folder / "pids").exists)
        run.send_signal(getattr(signal, name))
    agent.repo.write("README.md", "mine\n")
    if deleted:
        (agent.repo.path / "README.md").unlink()
    os.utime(agent.repo.path / ("" if deleted else "README.md"), (time.time() + 60,) * 2)
    assert "README.md" in agent.run(code=1).stderr
    agent.repo.git("restore", "README.md")
    agent.run()


def test_a_person_may_add_a_task_while_a_session_runs(agent):
    with launch(agent) as run:
        eventually((agent.folder / "pids").exists)
        add(agent.repo, "B", check="")
        agent.repo.run("task", "drop", "A", code=1)
        (agent.folder / "go").touch()
        run.stderr.read()
    assert statuses(agent.repo) == {"A": "done", "B": "claimed"}
    assert results(agent.repo, "A") == ["passed"]


@pytest.mark.parametrize("jobs", ["1", "3"])
def test_thirty_tasks_survive_rate_limits_hangs_and_kills(sealed, jobs):
    names = [f"T{n:02}" for n in range(30)]
    add(sealed, *names)
    agent = Script(
        sealed,
        f"""
number = int(task[1:])
if call == 1 and number % 10 == 3: sys.exit("rate limit exceeded")
write(f"work/{{task}}.{{call}}")
(here / f"{{task}}.{{call}}.wrote").touch()
if call == 1 and number % 15 == 7: time.sleep(600)
if call > 1 or number % 5: {SOLVES}""",
    )
    dice = random.Random(int(os.environ.get("KILL_SEED", "4")))
    for _ in range(14):
        with launch(agent, "--jobs", jobs, "--timeout", "3") as run:
            time.sleep(dice.uniform(0.3, 1.3))
            if run.poll() is None:
                os.killpg(run.pid, signal.SIGKILL)
            assert "passdown:" not in (said := run.stderr.read()), said
            assert "Traceback" not in said, said
    agent.run("--jobs", jobs, "--timeout", "3")
    assert statuses(sealed) == dict.fromkeys(names, "done")
    assert all(results(sealed, name).count("passed") == 1 for name in names)
    subjects = sorted(sealed.git("log", "--format=%s").splitlines()[:-2])
    assert [s for s in subjects if s != "Record the tasks' progress"] == [
        f"Make {n}" for n in names
    ]
    assert not sealed.git("log", "--grep=^Passdown-Task:", "--", ".passdown", "SESSION.md")
    written = {f"work/{file.stem}" for file in agent.folder.glob("*.wrote")}
    assert written <= set(sealed.git("ls-files").split())
    assert sealed.git("status", "--porcelain") == ""
    assert len(sealed.git("worktree", "list").splitlines()) == 1


@pytest.mark.parametrize("jobs", ["1", "2"])
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_work_set_aside_for_its_proof_outlasts_an_ended_run(sealed, name, jobs):
    asked = sealed.path.parent / "asked"
    hang_once = f"test -f test_a.txt && test ! -f {asked} && touch {asked} && sleep 600"
    sealed.run("task", "add", "A", "--check", f"test -f A.txt || {{ {hang_once}; false; }}")
    agent = Script(sealed, 'write(f"call{call}.txt"); write("test_a.txt"); write("A.txt")')
    with launch(agent, "--jobs", jobs) as run:
        eventually(asked.exists)
        os.killpg(run.pid, getattr(signal, name))
        assert "Traceback" not in run.stderr.read()
    agent.run()
    assert {"call1.txt", "test_a.txt", "A.txt"} <= set(sealed.git("ls-files").split())
    assert sealed.git("status", "--porcelain", "-uno") == ""


KILLED_SAVING_A_TASK = """
import os, pathlib, runpy, signal
replace = os.replace
def dying(source, target):
    if pathlib.Path(target).parent.name == "tasks":
        os.kill(os.getpid(), signal.SIGKILL)
    return replace(source, target)
os.replace = dying
runpy.run_module("passdown", run_name="__main__")
"""


def test_a_kill_while_a_task_is_saved_leaves_no_stray_file(sealed):
    add(sealed, "A")
    agent = Script(sealed)
    command = [sys.executable, "-c", KILLED_SAVING_A_TASK, "run", "--agent-command", agent.command]
    assert subprocess.run(command, cwd=sealed.path).returncode == -signal.SIGKILL
    agent.run()
    assert sealed.git("status", "--porcelain") == ""


KILLED_AFTER = """
import os, runpy, signal, sys
from passdown.system.git import Git
run, command, left = Git._run, sys.argv.pop(1), [int(sys.argv.pop(1))]
def dying(self, args, stdin):
    output = run(self, args, stdin)
    left[0] -= args[0] == command
    if not left[0]:
        os.kill(os.getpid(), signal.SIGKILL)
    return output
Git._run = dying
runpy.run_module("passdown", run_name="__main__")
"""


@pytest.mark.parametrize("step", ["update-ref 1", "checkout 1", "checkout-index 1", "commit 1"])
def test_a_kill_while_work_is_moved_or_committed_loses_nothing(sealed, step):
    sealed.write("mine.md", "mine\n")
    sealed.commit("Mine")
    add(sealed, "A")
    goes_back = 'sh("git checkout -q HEAD~"); write("half.txt"); sh("git add half.txt")'
    agent = Script(sealed, f'if call == 1: {goes_back}; sh("git commit -m wip")\n{SOLVES}')
    command = [sys.executable, "-c", KILLED_AFTER, *step.split()]
    command += ["run", "--agent-command", agent.command]
    assert subprocess.run(command, cwd=sealed.path).returncode == -signal.SIGKILL
    agent.run()
    assert sealed.git("log", "-2", "--format=%s", "main~").splitlines() == ["Make A", "Mine"]
    assert sealed.git("diff", "--name-only", "main~2", "main~").split() == ["A.txt", "half.txt"]
    assert (statuses(sealed), sealed.git("status", "--porcelain")) == ({"A": "done"}, "")


def kill_in_session(agent):
    with launch(agent) as run:
        eventually((agent.folder / "pids").exists)
        os.killpg(run.pid, signal.SIGKILL)
    eventually(lambda: not alive(agent))


def test_untracked_files_come_back_after_a_kill_and_never_enter_git(sealed):
    sealed.write("notes/mine.txt", "my notes\n")
    sealed.write("key.txt", "my key\n")
    add(sealed, "A", options=("--protect", "key.txt"))
    agent = Script(sealed, 'if call == 1: sh("rm -r notes"); write("key.txt", "bad")' + HANGS)
    kill_in_session(agent)
    assert "untracked notes/mine.txt went missing" in agent.run().stderr
    assert (sealed.read("notes/mine.txt"), sealed.read("key.txt")) == ("my notes\n", "my key\n")
    objects = sealed.git("cat-file", "--batch-all-objects", "--batch-check")
    assert sealed.git("hash-object", "key.txt") not in objects
    assert not (sealed.path / ".git/passdown/run/untracked").exists()


def test_a_protected_file_comes_back_from_the_commit_that_an_old_claim_names(sealed):
    sealed.write("key.txt", "my key\n")
    add(sealed, "A", options=("--protect", "key.txt"))
    sealed.git("add", "key.txt")
    shelter = sealed.git("commit-tree", "-m", "Untracked", sealed.git("write-tree"))
    sealed.git("reset", "-q")
    agent = Script(sealed, 'if call == 1: write("key.txt", "bad")' + HANGS)
    kill_in_session(agent)
    file = sealed.path / ".git/passdown/run/claims/A.main.json"
    claim = json.loads(file.read_text())
    for newer in ("copies", "committer", "began", "noted", "ignored_files", "aside"):
        del claim[newer]
    file.write_text(json.dumps(claim | {"shelter": shelter}))
    agent.run()
    assert sealed.read("key.txt") == "my key\n"


def test_an_own_check_that_cannot_run_after_an_agents_crash_halts_nothing(repo):
    add(repo, "A", check="test -f broken && exit 127; false")
    add(repo, "B")
    body = f'if task == "A": write("broken"); sys.exit(1)\n{SOLVES}'
    done = Script(repo, body).run("--attempts", "1", code=1)
    assert (results(repo, "A"), statuses(repo)) == (["failed"], {"A": "stuck", "B": "done"})
    assert "could not run" in done.stdout
