"""`run --sandbox`, with the real bubblewrap."""

import json
import os
import shutil
import sys

import pytest
from support.model_server import ModelServer, Step
from support.repo import Repo
from support.scripted_agents import JOBS, add, assert_tidy, results, statuses

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or not (shutil.which("bwrap") or os.environ.get("CI")),
    reason="it needs bubblewrap",
)
PROTECT = ["--protect", "tests/**"]


def confined(repo, script, *options, code=0):
    command = ["--agent-command", script, "--attempts", "1"]
    return repo.run("run", "--sandbox", *command, *options, code=code).output


def cannot_write(*paths):
    return " && ".join(f"! (echo x >> {path})" for path in paths)


@JOBS
@pytest.mark.parametrize("linked", [False, True], ids=["main", "linked"])
def test_sessions_checks_and_setup_write_only_where_they_may(repo, tmp_path, jobs, linked):
    git, outside, cache = repo.path / ".git", tmp_path / "outside", tmp_path / "cache"
    cache.mkdir()
    probe = cannot_write(outside, "~/.gitconfig", git / "config", git / "hooks/pre-commit")
    probe += f' && touch "$TMPDIR/x" {cache}/x && {cannot_write("passdown.toml")}'
    settings = f"setup = {json.dumps(probe)}\n[run]\nwritable = [{json.dumps(str(cache))}]\n"
    repo.write("passdown.toml", settings + '[permissions]\ndeny = ["write:billing/fees.py"]\n')
    repo.commit()
    shutil.rmtree(git / "hooks")
    if linked:
        repo.git("worktree", "add", "-q", "-b", "side", str(tmp_path / "side"))
        repo = Repo(tmp_path / "side")
        probe += f" && {cannot_write('.git')}"
    probe += f" && {cannot_write('tests/test_reminders.py', 'tests/new.py')}"
    add(repo, "A", check=f"{probe} && test -f A.txt", options=PROTECT)

    confined(
        repo, f"{probe} && {cannot_write('billing/fees.py')} && touch A.txt && git add A.txt", *jobs
    )
    assert statuses(repo) == {"A": "done"}
    assert not outside.exists() and (cache / "x").exists()
    if not linked:
        assert_tidy(repo)


def test_hooks_and_settings_that_git_finds_in_the_project_are_read_only(repo):
    repo.write(".husky/_/.gitignore", "*\n")
    repo.write(".husky/pre-commit", "true\n")
    repo.write("shared.gitconfig", "[core]\nhooksPath = .husky/_\n")
    repo.commit()
    repo.git("config", "include.path", "../shared.gitconfig")
    add(repo, "A")
    probe = cannot_write(".husky/pre-commit", ".husky/_/pre-commit", "shared.gitconfig")
    confined(repo, f"{probe} && touch A.txt")
    assert results(repo, "A") == ["passed"]


def test_the_usual_caches_are_writable_and_the_rest_of_the_home_is_not(repo, scratch_home):
    (scratch_home / ".npm").mkdir()
    add(repo, "A")
    confined(repo, f"{cannot_write('~/.profile', '~/.cache/x')} && touch ~/.npm/x A.txt")
    assert results(repo, "A") == ["passed"]


def test_the_built_in_agent_is_confined(repo, tmp_path, monkeypatch):
    add(repo, "A")
    steps = [
        Step(tool="shell", input={"command": f"touch {tmp_path}/outside"}),
        Step(tool="write", input={"path": ".git/hooks/pre-commit", "text": "true"}),
        Step(tool="write", input={"path": "A.txt", "text": "ok"}),
        Step("Done."),
    ]
    with ModelServer(steps) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "dummy")
        repo.run("run", "--sandbox", "--agent", "builtin", "--model", "openai-chat:scripted")
    assert statuses(repo) == {"A": "done"}
    assert not (tmp_path / "outside").exists()
    assert not (repo.path / ".git/hooks/pre-commit").exists()


@pytest.mark.parametrize(
    ("fault", "said"),
    [("missing", "apt install bubblewrap"), ("forbidden", "user namespaces"), ("darwin", "Linux")],
)
def test_where_there_can_be_no_sandbox_nothing_runs(repo, tmp_path, monkeypatch, fault, said):
    add(repo, "A")
    folder = tmp_path / "bin"
    folder.mkdir()
    (folder / "git").symlink_to(shutil.which("git"))
    if fault == "forbidden":
        (folder / "bwrap").write_text("#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1\n")
        (folder / "bwrap").chmod(0o755)
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(folder))
        if fault == "darwin":
            patch.setattr(sys, "platform", fault)
        assert said in confined(repo, "echo > A.txt", code=2)
    assert not (repo.path / "A.txt").exists()
