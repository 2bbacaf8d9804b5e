import pytest
from support.repo import READY, Repo
from support.scripted_agents import JOBS, SOLVES, Script, add, assert_tidy, results, statuses

RECORDS = "Record the tasks' progress"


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
    assert sealed.git("log", "--format=%s").splitlines() == [RECORDS, "Make A", "Hand off", "Start"]
    assert_tidy(sealed)
    other = sealed.clone("other")
    assert other.outcome() == READY
    assert other.json("task", "show", "A")["evidence"]["command"] == "test -f A.txt"
    assert "(do not redo):\n- A Make A" in other.briefing()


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


def test_a_commit_that_a_git_hook_refuses_is_a_failed_attempt(repo):
    repo.git_hook("pre-commit", "! grep -H untidy A.txt")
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


def test_a_protected_file_that_git_does_not_track_is_protected_too(repo):
    repo.write("check.sh", "exit 1\n")
    add(repo, "A", check="sh check.sh", options=("--protect", "check.sh"))
    Script(repo, 'write("check.sh", "exit 0")').run("--attempts", "1", code=1)
    assert (results(repo, "A"), repo.read("check.sh")) == (["violation"], "exit 1\n")
    assert repo.git("status", "--porcelain") == "?? check.sh"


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
        f'write(".gitignore"); {SOLVES}\n(write if call == 1 else os.remove)("logs/old.log")',
    )
    agent.run("--jobs", "2")
    assert "overwrite the user's untracked or ignored logs/old.log" in agent.prompt("A", 2)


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
    repo.git_hook("pre-commit", f"grep -qx ' ' {file} && exit 0\necho ' ' >> {file}; exit 1")
    Script(repo, body).run("--attempts", "1", *jobs, code=int(not body))
    assert repo.git("status", "--porcelain") == ""
    assert statuses(repo.clone("other")) == {"A": "done" if body else "stuck"}
    assert_tidy(repo)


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


def test_a_dry_run_says_when_it_is_not_of_the_branch_asked_for(repo):
    add(repo, "A")
    repo.commit()
    dry = ("run", "--branch", "night", "--dry-run")
    assert repo.run(*dry).stderr == ""
    Script(repo).run("--branch", "night")
    assert repo.run(*dry).stderr == "No task is ready.\n"
    repo.git("switch", "main")
    assert "This dry run is of the current branch" in repo.run(*dry).stderr
