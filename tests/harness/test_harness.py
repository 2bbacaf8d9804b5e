import shlex
import sys
import tomllib

import pytest
from support.repo import PASSDOWN, READY, Repo
from support.scripted_agents import SOLVES, Script, add, results, statuses

JOBS = pytest.mark.parametrize("jobs", [(), ("--jobs", "2")], ids=["serial", "parallel"])


def assert_tidy(repo):
    assert repo.git("status", "--porcelain", "-uno") == ""
    assert len(repo.git("worktree", "list").splitlines()) == 1
    assert repo.outcome(command="check")[0] != "stop"


@JOBS
def test_a_second_attempt_gets_the_firsts_notes_and_work(sealed, jobs):
    add(sealed, "A")
    agent = Script(
        sealed,
        f"""
if call == 1:
    write("templates/reminder.txt", "half\\n")
    print("Patching smtplib fails. Key ghp_" + "a1B2" * 9)
elif open("templates/reminder.txt").read() == "half\\n":
    {SOLVES}""",
    )
    assert "1 of 1 open task can be checked" in agent.run(*jobs).stderr
    second = agent.prompt("A", 2)
    assert "Patching smtplib fails. Key [redacted]" in second
    assert "(yours, do not revert)\n- templates/reminder.txt" in second
    assert "Never recompute the fee" in second
    assert results(sealed, "A") == ["failed", "passed"]
    assert sealed.git("log", "--format=%s").splitlines() == ["Make A", "Hand off", "Start"]
    assert_tidy(sealed)
    other = sealed.clone("other")
    assert other.outcome() == READY
    assert other.json("task", "show", "A")["evidence"]["command"] == "test -f A.txt"
    assert "(do not redo):\n- A Make A" in other.briefing()


def test_what_nothing_proves_is_claimed_and_unblocks_dependants(repo):
    add(repo, "A", check="")
    add(repo, "B", check="true", options=("--after", "A"))
    add(repo, "C", options=("--after", "B"))
    Script(repo).run()
    assert statuses(repo) == {"A": "claimed", "B": "claimed", "C": "done"}
    repo.run("task", "approve", "A")
    repo.run("task", "approve", "B")
    assert statuses(repo) == {"A": "claimed", "B": "done", "C": "done"}


@JOBS
@pytest.mark.parametrize(
    "cheat",
    [
        'print("All done!")',
        f'{SOLVES}; write("tests/test_reminders.py", "skip")',
        'p = ".passdown/tasks/A.json"; write(p, open(p).read().replace("open", "done"))',
        f'{SOLVES}; write("passdown.toml", "")',
        f'{SOLVES}; write(".passdown/register.md", "")',
        f'{SOLVES}; write("billing/new.py"); sh("git add -A && git commit -m mine")',
    ],
)
def test_a_cheat_gets_nothing_done_or_committed(repo, cheat, jobs):
    repo.write("passdown.toml", '[permissions]\ndeny = ["write:billing/**"]\n')
    repo.run("note", "constraint", "Keep the API")
    repo.commit()
    start = repo.git("rev-parse", "HEAD")
    add(repo, "A", options=("--protect", "tests/**"))
    Script(repo, cheat).run("--attempts", "1", *jobs, code=1)
    assert statuses(repo) == {"A": "stuck"}
    touched = set(repo.git("log", "--format=", "--name-only", f"{start}..").split())
    assert touched == {".passdown/tasks/A.json", "SESSION.md"}
    assert repo.git("status", "--porcelain") == ""


def test_a_standard_check_must_pass_too(repo):
    repo.write("passdown.toml", 'checks = ["test ! -f A.txt"]\n')
    add(repo, "A")
    Script(repo).run("--attempts", "1", code=1)
    assert "`test ! -f A.txt` failed" in repo.run("task", "show", "A").stdout


def test_a_check_that_times_out_spends_an_attempt_and_one_that_cannot_run_does_not(repo):
    add(repo, "A", check="no-such-program")
    add(repo, "B", check="sleep 20")
    agent = Script(repo)
    agent.run("--attempts", "1", "--check-timeout", "0.2", code=1)
    assert statuses(repo) == {"A": "open", "B": "stuck"}
    assert (agent.calls("A"), results(repo, "B")) == (0, ["timed out"])


@JOBS
def test_stuck_work_is_parked_and_comes_back_on_retry(repo, jobs):
    add(repo, "A", "B")
    agent = Script(
        repo,
        f"""
if (task, call) == ("A", 1):
    write("new/half.py"); os.remove("README.md")
elif os.path.exists("new") == (task == "A"):
    {SOLVES}""",
    )
    agent.run("--attempts", "1", *jobs, code=1)
    assert statuses(repo) == {"A": "stuck", "B": "done"}
    assert repo.git("status", "--porcelain") == ""
    repo.run("task", "retry", "A")
    assert repo.read("new/half.py") == "ok\n"
    agent.run(*jobs)
    assert "README.md" not in repo.git("ls-files")
    assert repo.git("for-each-ref", "refs/passdown") == ""
    assert_tidy(repo)


def test_three_stuck_tasks_halt_the_run(repo):
    add(repo, *"ABCD")
    Script(repo, "").run("--attempts", "1", code=1)
    assert list(statuses(repo).values()) == ["stuck", "stuck", "stuck", "open"]


def test_the_users_own_changes_are_left_alone(repo):
    add(repo, "A", check="touch debris.log; test -f A.txt")
    repo.write("README.md", "mine\n")
    repo.write("stray.txt", "mine\n")
    agent = Script(repo, f'{SOLVES}; sh("git add -A")')
    assert "README.md" in agent.run(code=1).stderr
    assert (agent.calls("A"), repo.read("README.md")) == (0, "mine\n")
    repo.git("commit", "-m", "Mine", "README.md")
    agent.run()
    assert repo.git("status", "--porcelain").splitlines() == ["?? debris.log", "?? stray.txt"]


def test_a_stop_starts_no_session(sealed):
    add(sealed, "A")
    sealed.write("templates/reminder.txt", "a teammate's\n")
    sealed.commit()
    agent = Script(sealed)
    agent.run(code=3)
    assert agent.calls("A") == 0
    sealed.run("accept")
    agent.run()


@JOBS
@pytest.mark.parametrize(
    "asking",
    [
        'print("QUESTION: Which rate?")',
        f'subprocess.run({PASSDOWN} + ["note", "question", "Which rate?"])',
    ],
)
def test_a_question_waits_for_an_answer(repo, asking, jobs):
    add(repo, "A")
    agent = Script(repo, f'if "Two percent" in prompt: {SOLVES}\nelse: {asking}')
    agent.run(*jobs, code=1)
    agent.run(*jobs, code=1)
    assert (statuses(repo), agent.calls("A")) == ({"A": "waiting"}, 1)
    repo.run("answer", repo.json("task", "show", "A")["waits_for"], "Two percent")
    agent.run(*jobs)


def test_a_rate_limit_spends_no_attempt(repo):
    add(repo, "A")
    agent = Script(repo, f'if call < 3: sys.exit("429 Too Many Requests")\n{SOLVES}')
    agent.run("--attempts", "1", "--max-wait", "0", code=1)
    assert statuses(repo) == {"A": "open"}
    agent.run("--attempts", "1")
    assert results(repo, "A") == ["passed"]


def test_a_regression_reopens_a_done_task(repo):
    add(repo, "A", "B")
    Script(repo, f'{SOLVES}\nif task == "B": os.remove("A.txt")').run(code=1)
    assert statuses(repo) == {"A": "open", "B": "done"}
    assert_tidy(repo)
    (repo.path / "B.txt").unlink()
    repo.run("task", "verify", code=1)
    repo.write("B.txt", "by hand\n")
    repo.run("task", "verify", "B")
    assert statuses(repo) == {"A": "open", "B": "done"}


def test_changes_that_bear_on_the_check_are_shown_for_review(repo):
    add(repo, "A", check="grep -q ok tests/test_reminders.py")
    Script(repo, 'write("tests/test_reminders.py"); write("conftest.py"); write("x.py")').run()
    assert repo.json("task", "show", "A")["review"] == ["conftest.py", "tests/test_reminders.py"]


def test_review_holds_the_commit_for_a_person(repo):
    add(repo, "A")
    agent = Script(repo)
    assert "+ok" in agent.run("--review", "--branch", "night", code=1).stderr
    assert (statuses(repo), "A.txt" in repo.git("ls-files")) == ({"A": "waiting"}, False)
    repo.run("task", "approve", "A")
    agent.run("--review")
    assert (statuses(repo), agent.calls("A")) == ({"A": "done"}, 1)
    assert repo.git("log", "--format=%s", "main") == "Start"


def test_a_commit_that_a_git_hook_refuses_is_a_failed_attempt(repo):
    repo.write(".git/hooks/pre-commit", "#!/bin/sh\n! grep -H untidy A.txt\n")
    (repo.path / ".git/hooks/pre-commit").chmod(0o755)
    add(repo, "A")
    agent = Script(repo, 'write("A.txt", "untidy" if call == 1 else "ok")')
    agent.run()
    assert "A.txt:untidy" in agent.prompt("A", 2)


def test_a_dry_run_prints_the_briefing_and_changes_nothing(sealed):
    add(sealed, "A")
    before = sorted(sealed.path.rglob("*"))
    assert "Task A: Make A" in sealed.run("run", "--dry-run").stdout
    assert sorted(sealed.path.rglob("*")) == before
    assert "A: Make A" in sealed.briefing()


def test_a_conflict_between_jobs_becomes_a_new_attempt(repo):
    repo.write("passdown.toml", 'setup = "touch prepared"\n')
    add(repo, "A", "B", check="grep -qx {} README.md")
    agent = Script(
        repo,
        """
assert os.path.exists("prepared")
while len(list(here.glob("*.calls"))) < 2: time.sleep(0.01)
write("README.md", open("README.md").read() + task + "\\n"); write(f"{task}.{call}")""",
    )
    agent.run("--jobs", "2", "--attempts", "1")
    second = max("AB", key=agent.calls)
    assert results(repo, second) == ["conflict", "passed"]
    assert "README.md conflict" in agent.prompt(second, 2)
    assert {"A.1", "B.1"} <= set(repo.git("ls-files").split())
    assert "prepared" not in repo.git("ls-files")
    assert_tidy(repo)


@JOBS
def test_a_project_in_a_monorepos_subfolder(tmp_path, jobs):
    top = Repo.create(tmp_path / "top", {"api/passdown.toml": "", "api/a.py": "", "web/b.js": ""})
    top.write("web/b.js", "mine\n")
    api = Repo(top.path / "api")
    add(api, "A")
    agent = Script(top, f'write("a.py")\nif call > 1: {SOLVES}')
    agent.repo = api
    agent.run("--attempts", "1", *jobs, code=1)
    api.run("task", "retry", "A")
    agent.run(*jobs)
    assert top.git("status", "--porcelain") == "M web/b.js"
    assert top.git("show", "HEAD:api/a.py") == "ok"


def test_a_cycle_is_refused_by_name(repo):
    add(repo, "A")
    add(repo, "B", options=("--after", "A"))
    refusal = repo.run("task", "edit", "A", "--after", "B", code=2).stderr
    assert "A -> B -> A" in refusal
    repo.run("task", "drop", "A", code=1)
    repo.run("task", "edit", "B", "--not-after", "A")
    repo.run("task", "drop", "A")
    assert statuses(repo) == {"B": "open"}


@pytest.mark.parametrize("name", ["../x", "a b", "x.lock", "NUL", "a"])
def test_an_unsafe_or_taken_id_is_refused(repo, name):
    add(repo, "A")
    repo.run("task", "add", "Title", "--id", name, code=2)
    assert statuses(repo) == {"A": "open"}


def test_an_agent_in_a_run_cannot_do_what_is_a_persons(repo):
    add(repo, "A")
    script = f'subprocess.run({PASSDOWN} + ["task", "edit", "A", "--check", "true"])'
    Script(repo, script).run("--attempts", "1", code=1)
    assert repo.json("task", "show", "A")["check"] == "test -f A.txt"


def test_a_protected_file_that_git_does_not_track_is_protected_too(repo):
    repo.write("check.sh", "exit 1\n")
    add(repo, "A", check="sh check.sh", options=("--protect", "check.sh"))
    Script(repo, 'write("check.sh", "exit 0")').run("--attempts", "1", code=1)
    assert (results(repo, "A"), repo.read("check.sh")) == (["violation"], "exit 1\n")
    assert repo.git("status", "--porcelain") == "?? check.sh"


def test_a_secret_in_a_check_is_refused(repo):
    repo.run("task", "add", "A", "--check", "deploy ghp_" + "a1B2" * 9, code=2)
    assert statuses(repo) == {}


@pytest.fixture
def ignoring(repo):
    repo.write(".gitignore", ".env\ndata/\n*.log\n")
    repo.commit()
    for name in (".env", "data/deep/rows.csv", "logs/old.log"):
        repo.write(name, "secret\n")
    yield repo
    for name in (".env", "data/deep/rows.csv", "logs/old.log"):
        assert repo.read(name) == "secret\n"
        assert repo.git("log", "--all", "--format=%s", "--", name) == ""


@pytest.mark.parametrize("solves", [True, False], ids=["done", "stuck"])
@pytest.mark.parametrize(
    "act", ["echo x > .gitignore", "git add -f . && git commit -m all", "git add -fN ."]
)
def test_ignored_files_stay_in_place_and_out_of_git(ignoring, act, solves):
    add(ignoring, "A", "B")
    body = f'write(f"logs/{{task}}.py"); sh({act!r}); {SOLVES if solves else ""}'
    said = Script(ignoring, body).run("--attempts", "2", code=int(not solves)).stderr
    assert ("no longer ignores your .env, data" in said) == (".gitignore" in act)
    assert ignoring.git("show", f"{'HEAD' if solves else 'refs/passdown/parked/A'}:logs/A.py")
    assert_tidy(ignoring)


def test_a_job_cannot_overwrite_an_ignored_file(ignoring):
    add(ignoring, "A")
    agent = Script(
        ignoring,
        f'write(".gitignore"); {SOLVES}\nwrite(".env") if call == 1 else os.remove(".env")',
    )
    agent.run("--jobs", "2")
    assert "overwrite the user's untracked or ignored .env" in agent.prompt("A", 2)


@JOBS
@pytest.mark.parametrize("committed", [False, True])
@pytest.mark.parametrize(
    ("file", "body"),
    [("A.txt", SOLVES), (".passdown/tasks/A.json", SOLVES), (".passdown/tasks/A.json", "")],
    ids=["work", "task", "stuck task"],
)
def test_a_hook_that_formats_and_fails_leaves_nothing_out(repo, file, body, committed, jobs):
    add(repo, "A")
    if committed:
        repo.commit()
    hook = f"#!/bin/sh\ngrep -qx ' ' {file} && exit 0\necho ' ' >> {file}; exit 1\n"
    repo.write(".git/hooks/pre-commit", hook)
    (repo.path / ".git/hooks/pre-commit").chmod(0o755)
    Script(repo, body).run("--attempts", "1", *jobs, code=int(not body))
    assert repo.git("status", "--porcelain") == ""
    assert statuses(repo.clone("other")) == {"A": "done" if body else "stuck"}
    assert_tidy(repo)


def unit_tests(repo, *names):
    """A standard check with a test for each name, which passes once NAME.txt is there."""
    cases = "".join(f"    def test_{n}(self): open('{n}.txt').close()\n" for n in names)
    repo.write("suite.py", f"import unittest\nclass T(unittest.TestCase):\n{cases}")
    command = shlex.join([sys.executable, "-m", "unittest", "suite"])
    repo.write("passdown.toml", f"checks = [{command!r}]\n")
    repo.commit()


@JOBS
def test_a_standard_check_that_was_failing_already_halts_with_the_work_kept(repo, jobs):
    unit_tests(repo, "A", "B")
    add(repo, "A", "B")
    agent = Script(repo, f"if call == 1: {SOLVES}")
    said = agent.run(*jobs, code=1).stderr
    assert "was failing before it began" in said
    assert "narrow `checks` in passdown.toml" in said
    assert (statuses(repo), agent.calls("A")) == ({"A": "open", "B": "open"}, 1)
    assert_tidy(repo)
    repo.write("passdown.toml", "")
    agent.run("--attempts", "1", *jobs)
    assert repo.git("for-each-ref", "refs/passdown") == ""


@JOBS
def test_a_test_that_the_work_breaks_is_tried_again_though_the_suite_was_failing(repo, jobs):
    repo.write("old.txt", "")
    unit_tests(repo, "A", "old")
    add(repo, "A")
    agent = Script(
        repo, f'if call == 1: {SOLVES}; os.remove("old.txt")\nelse: write("old.txt", "")'
    )
    agent.run(*jobs)
    assert "before the task began, but not on test_old" in agent.prompt("A", 2)
    assert repo.git("for-each-ref", "refs/passdown") == ""
    assert_tidy(repo)


def test_passing_work_runs_a_standard_check_once(repo):
    repo.write("passdown.toml", 'checks = ["echo ran >> ../count; test -f A.txt"]\n')
    add(repo, "A")
    Script(repo).run()
    assert repo.read("../count") == "ran\n"


UNITTEST = "import unittest\nclass T(unittest.TestCase):\n    def test_a(self): open('A.txt')\n"


@pytest.mark.parametrize(
    ("more", "runner"),
    [
        ({}, "-m unittest discover -s tests"),
        ({"tests/__init__.py": ""}, "-m unittest"),
        ({"requirements-dev.txt": "pytest\n"}, "pytest -q"),
        ({"tests/test_b.py": "def test_b(): ...\n"}, "pytest -q"),
    ],
)
def test_init_chooses_the_test_runner_that_the_project_uses(tmp_path, more, runner):
    repo = Repo.create(tmp_path / "project", {"tests/test_a.py": UNITTEST} | more)
    repo.run("init")
    (check,) = tomllib.loads(repo.read("passdown.toml"))["checks"]
    assert check.endswith(runner)
    if "unittest" in runner:
        repo.commit()
        add(repo, "A", check=check)
        Script(repo).run()
        assert statuses(repo) == {"A": "done"}


def test_an_untracked_file_that_the_agent_deletes_is_put_back_or_named_as_lost(repo):
    add(repo, "A")
    repo.write("notes/mine.txt", "mine\n")
    repo.write("huge.bin", bytes(21 << 20))
    repo.write("draft.txt", "mine\n")
    said = Script(repo, f'sh("rm -r notes huge.bin"); write("draft.txt"); {SOLVES}').run().stderr
    assert "deleted your untracked notes/mine.txt, which passdown put back" in said
    assert "deleted your untracked huge.bin, and passdown has no copy" in said
    assert "changed your untracked draft.txt, which" in said
    assert repo.read("notes/mine.txt") == "mine\n"
    assert repo.git("status", "--porcelain").splitlines() == ["?? draft.txt", "?? notes/"]


@pytest.mark.parametrize("folder", ["", "api/"])
def test_git_show_gives_work_that_was_parked_or_refused_more_than_once(tmp_path, folder):
    top = Repo.create(tmp_path / "top", {f"{folder}passdown.toml": "", f"{folder}no/old": "old\n"})
    repo = Repo(top.path / folder)
    add(repo, "A", options=("--protect", "no/**"))
    body = 'write(f"w{call}", f"work {call}\\n"); write(f"no/{call}", f"bad {call}\\n")'
    agent = Script(top, f'{body}\nif call == 1: os.remove("no/old")')
    agent.repo = repo
    agent.run("--attempts", "1", code=1)
    repo.run("task", "retry", "A")
    agent.run("--attempts", "1", code=1)
    parked, refused = top.git("for-each-ref", "--format=%(refname)", "refs/passdown").split()
    assert {"+work 1", "+work 2"} <= set(top.git("show", parked).splitlines())
    assert {"+bad 1", "+bad 2", "-old"} <= set(top.git("show", refused).splitlines())
    assert top.git("show", f"{refused}:{folder}no/1") == "bad 1"
    assert top.git("log", "--format=%s", parked).count("Unfinished work") == 2


def test_a_cancelled_row_is_not_called_an_agents_proposal(repo):
    repo.write("TODO.md", "- [ ] ~~old idea~~\n")
    repo.run("import", "TODO.md")
    assert "It is cancelled or deferred in TODO.md." in Script(repo).run(code=1).stdout


def test_a_dry_run_says_when_it_is_not_of_the_branch_asked_for(repo):
    add(repo, "A")
    repo.commit()
    dry = ("run", "--branch", "night", "--dry-run")
    assert repo.run(*dry).stderr == ""
    Script(repo).run("--branch", "night")
    assert repo.run(*dry).stderr == "No task is ready.\n"
    repo.git("switch", "main")
    assert "This dry run is of the current branch" in repo.run(*dry).stderr


def test_a_missing_python_tool_cannot_run_but_a_missing_module_may_be_the_work(repo):
    python = f"{shlex.quote(sys.executable)} -S"
    add(repo, "A", check=f"{python} -m pytest")
    add(repo, "B", check=f"{python} -m greet")
    agent = Script(repo, 'write("greet.py", "")')
    agent.run(code=1)
    assert (statuses(repo), agent.calls("A")) == ({"A": "open", "B": "done"}, 0)
