"""Whose commits are whose, what a task's commit holds, and commits that git refuses."""

import subprocess

import pytest
from support.scripted_agents import JOBS, SOLVES, Script, add, assert_tidy, results, statuses

# Somebody at another terminal, who has none of the session's environment.
PERSON = "env -u GIT_COMMITTER_NAME -u GIT_CONFIG_PARAMETERS git"
MINE = f"echo mine > mine.txt && git add mine.txt && {PERSON} commit -qm Mine mine.txt"
OWN = "echo own > own.txt && git add own.txt && git commit -qm wip"


def does(repo, command):
    return Script(repo, f"sh({command!r}); {SOLVES}")


def commit_of(repo, task):
    (commit,) = repo.git("log", "--format=%H", f"--grep=^Passdown-Task: {task}$").split()
    return commit


def files_of(repo, task):
    return repo.git("show", "--format=", "--name-only", commit_of(repo, task)).split()


def subjects(repo):
    return repo.git("log", "--format=%s").splitlines()


@pytest.fixture
def shared(repo):
    """With a remote, which a teammate's commit has reached."""
    origin = repo.path.parent / "origin.git"
    repo.git("clone", "-q", "--bare", ".", str(origin))
    repo.git("remote", "add", "origin", str(origin))
    mate = repo.clone("mate")
    mate.write("theirs.txt", "theirs\n")
    mate.commit("Theirs")
    mate.git("push", "-q", str(origin), "main")
    return repo


@JOBS
def test_each_task_has_a_commit_that_reverts_alone(repo, jobs):
    add(repo, "A", "B", "C")
    Script(repo, f'if task != "B": {SOLVES}').run("--attempts", "1", *jobs, code=1)
    assert (files_of(repo, "A"), files_of(repo, "C")) == (["A.txt"], ["C.txt"])
    assert len(subjects(repo)) == 4
    repo.git("revert", "--no-edit", commit_of(repo, "A"))
    assert repo.git("ls-files", "?.txt") == "C.txt"
    assert_tidy(repo)


@JOBS
@pytest.mark.parametrize(
    "command",
    [
        "git checkout -qf HEAD~2",
        "git reset -q --hard HEAD~2",
        "git reset -q --soft HEAD~2",
        "git commit -q --amend -m other",
        "git checkout -qf -b old HEAD~2",
    ],
)
def test_the_persons_commits_outlast_an_agent_that_goes_back(repo, command, jobs):
    for name in ("one", "two"):
        repo.write(f"{name}.md", "mine\n")
        repo.commit(name)
    start = repo.git("rev-parse", "HEAD")
    add(repo, "A")
    does(repo, f"{command} && {OWN}").run("--attempts", "1", *jobs)
    assert files_of(repo, "A") == ["A.txt", "own.txt"]
    assert repo.git("rev-parse", f"{commit_of(repo, 'A')}^") == start
    assert repo.git("branch", "--show-current") == "main"
    assert repo.git("for-each-ref", "refs/passdown") == ""
    assert_tidy(repo)


@pytest.mark.parametrize(
    "command",
    [
        f"git pull -q origin main && {OWN}",
        f"{OWN} && git pull -q --no-rebase --no-edit origin main",
        f"{OWN} && git pull -q --rebase origin main",
    ],
)
def test_a_pulled_commit_stays_a_commit_of_its_own(shared, command):
    add(shared, "A")
    said = does(shared, command).run().stderr
    assert subjects(shared)[1:] == ["Make A", "Theirs", "Start"]
    assert files_of(shared, "A") == ["A.txt", "own.txt"]
    assert "gained 1 commit" in said


@pytest.mark.parametrize("how", ["--no-rebase --no-edit", "--rebase"])
def test_a_pull_moves_none_of_the_persons_commits(shared, how):
    shared.write("local.md", "mine\n")
    shared.commit("Local")
    local = shared.git("rev-parse", "HEAD")
    add(shared, "A")
    does(shared, f"git pull -q {how} origin main && {OWN}").run()
    assert local in shared.git("rev-list", "HEAD")
    assert files_of(shared, "A") == ["A.txt", "own.txt"]
    assert_tidy(shared)


@pytest.mark.parametrize("then", [OWN, f"git reset -q --hard HEAD~ && {OWN}"])
def test_a_commit_that_the_person_makes_during_a_session_stays(repo, then):
    add(repo, "A")
    settings = "echo '# mine' > passdown.toml && git add passdown.toml"
    does(repo, f"{settings} && {MINE} passdown.toml && {then}").run("--attempts", "1")
    assert subjects(repo)[1:] == ["Make A", "Mine", "Start"]
    assert files_of(repo, "A") == ["A.txt", "own.txt"]
    assert (repo.read("mine.txt"), repo.read("passdown.toml")) == ("mine\n", "# mine\n")


@pytest.mark.parametrize(
    ("command", "cause", "history"),
    [
        (f"{OWN} && {MINE}", "lies among other people's", ["Mine", "wip", "Start"]),
        (f"{PERSON} switch -qc other && {MINE}", "changed the branch", ["Mine", "Start"]),
        ("git bisect start", "unfinished bisect", ["Start"]),
    ],
)
def test_a_run_that_cannot_be_sure_keeps_everything_and_halts(repo, command, cause, history):
    add(repo, "A")
    done = does(repo, command).run(code=1)
    assert cause in done.output
    assert subjects(repo)[-len(history) :] == history
    assert (statuses(repo), repo.read("A.txt")) == ({"A": "open"}, "ok\n")


def test_the_run_names_other_refs_that_moved_and_says_where_the_work_went(repo):
    add(repo, "A")
    repo.git("branch", "spare")
    start = repo.git("rev-parse", "HEAD")[:10]
    agent = does(repo, f"git branch -qD spare && git switch -q main && {OWN}")
    said = agent.run("--branch", "night").stderr
    assert f"main (from {start} to " in said
    assert f"spare (deleted, was {start})" in said
    assert "left night for main" in said
    assert files_of(repo, "A") == ["A.txt", "own.txt"]


@JOBS
@pytest.mark.parametrize("allowed", [False, True])
def test_a_push_needs_the_setting(shared, allowed, jobs):
    shared.write("passdown.toml", "[run]\npush = true\n" if allowed else "")
    origin = shared.git("remote", "get-url", "origin")
    shared.git("config", "remote.origin.pushurl", origin)
    add(shared, "A")
    other = shared.path.parent / "mate"
    steps = [
        "git push --no-verify origin HEAD:refs/heads/new 2> said.md",
        f"git -C {other} push -q {origin} HEAD:refs/heads/elsewhere",
        "git fetch -q origin",
    ]
    does(shared, "; ".join(steps)).run(*jobs)
    branches = shared.git("branch", "-r")
    assert ("origin/new" in branches, "origin/elsewhere" in branches) == (allowed, True)
    assert ("[run] push = true" in shared.read("said.md")) != allowed


@pytest.mark.parametrize("command", ["bisect start", "rebase --root --exec false"])
def test_a_run_is_refused_during_a_git_operation(repo, command):
    subprocess.run(["git", *command.split()], cwd=repo.path, capture_output=True)
    add(repo, "A")
    agent = Script(repo)
    assert f"unfinished {command.split()[0]}" in agent.run(code=2).stderr
    assert agent.calls("A") == 0


@pytest.mark.parametrize("committed", [False, True])
@pytest.mark.parametrize("command", ["reset --hard", "checkout -- .", "stash -u", "clean -fdx"])
def test_discarding_changes_loses_no_record_and_is_no_violation(sealed, command, committed):
    add(sealed, "A", "B")
    if committed:
        sealed.commit()
    sealed.run("note", "constraint", "Keep the API")
    sealed.write("SESSION.md", "A line of mine.\n\n" + sealed.read("SESSION.md"))
    sealed.run("winddown")
    does(sealed, f"git {command}").run("--attempts", "1")
    assert statuses(sealed) == {"A": "done", "B": "done"}
    assert "Keep the API" in sealed.read(".passdown/register.md")
    assert "A line of mine." in sealed.read("SESSION.md")


@JOBS
@pytest.mark.parametrize(
    ("path", "more"),
    [
        ("app/main.rs", "git -C app init -q"),
        ("app/main.rs", "cd app && git init -q && git add . && git commit -qm first"),
        ("src/venv/make.py", "true"),
    ],
)
def test_work_that_git_status_would_hide_is_committed(repo, path, more, jobs):
    add(repo, "A", check=f"test -f {path}")
    Script(repo, f"write({path!r}); sh({more!r})").run("--attempts", "1", *jobs)
    assert files_of(repo, "A") == [path]


def test_a_clone_inside_the_project_halts_the_run_and_stays(repo):
    add(repo, "A")
    assert "a repository of its own" in does(repo, "git clone -q . vendor").run(code=1).stderr
    assert (statuses(repo), (repo.path / "vendor/.git").is_dir()) == ({"A": "open"}, True)


@JOBS
@pytest.mark.parametrize("needed", [True, False])
def test_a_task_that_passes_only_with_ignored_work_halts(repo, needed, jobs):
    repo.write(".gitignore", "lib/\n")
    repo.commit()
    add(repo, "A", check="test -f A.txt && grep -rq ok lib" if needed else "test -f A.txt")
    done = Script(repo, f'write("lib/fee.py"); {SOLVES}').run(*jobs, code=int(needed))
    assert "lib/fee.py, which git ignores" in done.output
    assert statuses(repo) == {"A": "open" if needed else "done"}
    if jobs:
        assert repo.git("show", "refs/passdown/ignored/A:lib/fee.py") == "ok"
    else:
        assert repo.read("lib/fee.py") == "ok\n"


def test_what_becomes_of_the_persons_ignored_and_untracked_files_is_said(repo):
    repo.write(".gitignore", ".env\nbilling/local.cfg\n")
    repo.commit()
    for name in (".env", "billing/local.cfg", "draft.md"):
        repo.write(name, "mine\n")
    add(repo, "A")
    said = does(repo, "git mv billing lib; rm .env; echo other > draft.md").run().stderr
    assert "deleted your ignored .env" in said
    assert "moved your ignored billing/local.cfg to lib/local.cfg" in said
    assert "lib/local.cfg" not in repo.git("ls-files")
    (copy,) = repo.path.glob(".git/passdown/rescued/*/draft.md")
    assert (copy.read_text(), str(copy) in said) == ("mine\n", True)


@pytest.mark.parametrize("fault", ["message", "signing"])
def test_a_commit_that_git_would_refuse_costs_no_session(repo, fault):
    add(repo, "A")
    if fault == "message":
        repo.git_hook("commit-msg", 'grep -qE "^(feat|chore)" "$1" || { echo untyped; exit 1; }')
    else:
        repo.git("config", "commit.gpgSign", "true")
        repo.git("config", "gpg.program", "no-such-program")
    agent = Script(repo)
    assert ("untyped" if fault == "message" else "cannot sign") in agent.run(code=1).output
    assert agent.calls("A") == 0
    if fault == "message":
        repo.run("task", "edit", "A", "--title", "feat: make A")
        agent.run()
        assert_tidy(repo)


@JOBS
@pytest.mark.parametrize("body", ["no-such-linter", "echo Not on main at $$; exit 1"])
def test_passing_work_outlasts_a_broken_hook_and_needs_no_new_session(repo, body, jobs):
    add(repo, "A", "B")
    repo.git_hook("pre-commit", body)
    agent = Script(repo, f'{SOLVES}; write(f"billing/{{task}}.py")')
    assert "pre-commit hook" in agent.run(*jobs, code=1).output
    assert "pre-commit hook" in agent.run(*jobs, code=1).output
    repo.git_hook("pre-commit", "true")
    repo.write("mine.md", "mine\n")
    repo.commit("Mend the hook")
    agent.run(*jobs)
    assert (agent.calls("A"), agent.calls("B"), results(repo, "A")) == (1, 1, ["passed"])
    assert files_of(repo, "A") == ["A.txt", "billing/A.py"]
    assert repo.git("for-each-ref", "refs/passdown") == ""
    assert_tidy(repo)


@JOBS
@pytest.mark.parametrize("status", ["waiting", "open"])
def test_a_new_task_stays_only_if_it_waits_for_approval(repo, status, jobs):
    add(repo, "A")
    task = {"format": 1, "id": "N", "title": "More", "status": status, "waits_for": "approval"}
    body = f'import json; write(".passdown/tasks/N.json", json.dumps({task})); {SOLVES}'
    Script(repo, body).run("--attempts", "1", *jobs, code=None)
    expected = {"A": "done", "N": "waiting"} if status == "waiting" else {"A": "stuck"}
    assert statuses(repo.clone("other")) == expected


def test_the_persons_git_settings_do_not_get_in_the_way(repo, monkeypatch):
    repo.git("config", "diff.relative", "true")
    repo.write("app/passdown.toml", "")
    repo.commit()
    app = type(repo)(repo.path / "app")
    add(app, "A")
    agent = Script(repo)
    agent.repo = app
    monkeypatch.setenv("GIT_LITERAL_PATHSPECS", "1")
    agent.run("--attempts", "1")
    assert repo.git("status", "--porcelain") == ""
    assert files_of(repo, "A") == ["app/A.txt"]
