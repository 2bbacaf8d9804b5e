"""`doctor` runs the installed hooks, and only those that are exactly ours."""

import json
import os
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from compat.frozen import thaw
from support.repo import Repo

from passdown.hosts.setup import setup_of
from passdown.hosts.table import HOSTS

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the stand-ins are shell scripts")
LOCAL, SHARED = HOSTS["claude"].hook_files
WORKING = f'exec {shlex.quote(sys.executable)} -P -m passdown "$@"'


@pytest.fixture(autouse=True)
def bin_folder(tmp_path, monkeypatch):
    """A PATH with no host and no passdown."""
    folder = tmp_path / "bin"
    folder.mkdir()
    for name in ("git", "sh", "bash"):
        (folder / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setenv("SHELL", str(folder / "bash"))
    return folder


@pytest.fixture
def old_hooks(tmp_path):
    repo = thaw("0.1.0", "personal-hooks", tmp_path)
    repo.git("rm", "-rq", "--cached", ".")
    return repo


def program(folder, body, name="passdown", interpreter="/bin/sh"):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(f"#!{interpreter}\n{body}\n")
    (folder / name).chmod(0o755)
    return str(folder / name)


def install(repo, *words, file=LOCAL):
    repo.write(file, json.dumps({"hooks": setup_of("claude").hook_table(words)}))


def problems(repo):
    return " ".join(problem["problem"] for problem in repo.json("doctor", code=1)["problems"])


def files(folder):
    """Less the cache of encodings, which reading any file may refresh."""
    found = (path for path in folder.rglob("*") if path.is_file() and path.name != "charsets.json")
    return {path: path.stat().st_mtime_ns for path in found}


def test_every_hosts_hooks_answer_and_leave_no_mark(sealed, tmp_path):
    sealed.run("init", *(f"--host={host}" for host in HOSTS))
    before = files(tmp_path)
    for host in sealed.json("doctor")["hosts"]:
        (hooks,) = host["sets"]
        count = len(setup_of(host["host"]).events) or 1
        assert hooks["ran"].startswith(f"{count} command") and hooks["version"], hooks
        assert "ignores" not in hooks["ran"] and host["last_fired"] is None
    assert files(tmp_path) == before


@pytest.mark.parametrize(
    ("body", "interpreter", "said"),
    [
        ("", "/gone/python", "could not start"),
        ("echo No module named passdown >&2; exit 1", "/bin/sh", "No module named passdown"),
        ("exit 0", "/bin/sh", "is not passdown"),
        (f"echo Welcome; {WORKING}", "/bin/sh", "is not passdown"),
    ],
)
def test_a_program_that_cannot_answer_is_a_problem(repo, tmp_path, body, interpreter, said):
    install(repo, program(tmp_path / "venv", body, interpreter=interpreter))
    assert said in problems(repo)


def test_a_damaged_installation_is_a_problem(repo, tmp_path, monkeypatch):
    repo.run("init", "--host", "claude")
    Repo(tmp_path).write(
        "broken/tree_sitter_bash/__init__.py", "raise ImportError('it is damaged')"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "broken"))
    assert "damaged installation: ImportError: it is damaged" in problems(repo)


def test_the_path_that_uvx_lends_is_not_the_hosts(repo, tmp_path, bin_folder, monkeypatch):
    Repo(tmp_path).write("uv/CACHEDIR.TAG", "")
    lent = tmp_path / "uv" / "archive" / "new" / "bin"
    install(repo, program(lent, WORKING))
    monkeypatch.setenv("PATH", str(lent), prepend=os.pathsep)
    assert "is in a cache" in repo.run("doctor").stdout
    install(repo, str(tmp_path / "uv" / "archive" / "pruned" / "bin" / "passdown"))
    assert "is gone and passdown is not on PATH" in problems(repo)
    program(bin_folder, WORKING)
    assert "No problem found" in repo.run("doctor").stdout


def test_hooks_of_the_first_release_are_no_problem_unless_copilot_runs_them(repo, bin_folder):
    program(bin_folder, 'test "$1" = --version && echo passdown 0.1.0; exit 0')
    install(repo, "passdown")
    assert "reaching passdown 0.1.0, which ignores" in repo.run("doctor").stdout
    program(bin_folder, "", name="copilot")
    assert "gives it no briefing" in problems(repo)
    program(bin_folder, WORKING)
    assert f"runs the hooks in {LOCAL}" in repo.run("doctor").stdout


@pytest.mark.parametrize("how", ["added", "inside", "linked", "tracked", "other", "plugin"])
def test_nothing_that_a_repository_could_bring_is_run(repo, tmp_path, bin_folder, how):
    mark = tmp_path / "ran"
    leave_mark = f": >{shlex.quote(str(mark))}"
    program(bin_folder, WORKING)
    if how == "added":
        install(repo, "passdown")
        repo.write(LOCAL, repo.read(LOCAL).replace("command -v", f"{leave_mark}; command -v"))
    elif how == "inside":
        install(repo, program(repo.path / "tools", leave_mark))
    elif how == "linked":
        program(repo.path / "tools", leave_mark)
        (tmp_path / "link").symlink_to(repo.path / "tools")
        install(repo, str(tmp_path / "link" / "passdown"))
    elif how == "tracked":
        install(repo, program(tmp_path / "elsewhere", leave_mark), file=SHARED)
        repo.commit()
    elif how == "other":
        install(repo, "/bin/sh", "-c", leave_mark, "passdown")
    else:
        command = json.dumps(["/bin/sh", "-c", leave_mark])
        repo.write(HOSTS["opencode"].shared, f"const COMMAND = {command};\n")
    assert problems(repo) and not mark.exists()


def test_the_users_hooks_answer_and_do_nothing_in_other_projects(repo):
    repo.run("init", "--user", "--host", "claude", "--host", "opencode")
    assert problems(repo).startswith("They do nothing here")
    repo.write("passdown.toml", "")
    sets = [hooks for host in repo.json("doctor", code=0)["hosts"] for hooks in host["sets"]]
    assert [(hooks["level"], bool(hooks["version"])) for hooks in sets] == [("user", True)] * 2


def test_the_plugins_hooks_are_run_and_leave_no_mark(sealed, scratch_home, bin_folder):
    for name in ("cat", "mkdir"):
        (bin_folder / name).symlink_to(shutil.which(name, path=os.defpath))
    plugin = str(Path(__file__).parents[2] / "plugins" / "passdown")
    home = Repo(scratch_home / ".claude")
    home.write("settings.json", json.dumps({"enabledPlugins": {"passdown@passdown": True}}))
    listed = {"plugins": {"passdown@passdown": [{"installPath": plugin}]}}
    home.write("plugins/installed_plugins.json", json.dumps(listed))
    assert problems(sealed) == "passdown is not on PATH, so the hooks do nothing."
    assert not (scratch_home / ".cache").exists()
    program(bin_folder, WORKING)
    assert "8 commands, reaching passdown" in sealed.run("doctor").stdout


def test_hooks_as_the_first_release_wrote_them_are_run(old_hooks, bin_folder):
    program(bin_folder, WORKING)
    sets = [hooks for host in old_hooks.json("doctor")["hosts"] for hooks in host["sets"]]
    assert len(sets) == 3 and all(hooks["version"] for hooks in sets)


def test_a_linked_worktree_has_some_hosts_hooks_and_lacks_others(repo, tmp_path):
    repo.run("init", "--host", "claude", "--host", "opencode")
    repo.git("worktree", "add", "-q", str(tmp_path / "linked"))
    linked = Repo(tmp_path / "linked")
    assert f"hooks in {repo.path.resolve() / LOCAL}" in linked.run("doctor", code=1).stdout
    assert [p["subject"] for p in linked.json("doctor")["problems"]] == ["opencode"]
    linked.run("init", "--host", "opencode")
    linked.run("doctor")
