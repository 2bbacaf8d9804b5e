"""`init --user`, and the plugin that is in the repository."""

import json
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.repo import Repo
from support.shell import script

from passdown.hosts.setup import setup_of
from passdown.hosts.table import HOSTS
from passdown.install.hook_sets import installed_hooks

CHECKOUT = Path(__file__).parents[2]
ALL = [word for host in HOSTS for word in ("--host", host)]
posix = pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell and symlinks")


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(
    "settings", [None, "", "{ }\n", '{"hooks": {}}', '{\r\n\t"theme": "dark"\r\n}\r\n']
)
def test_uninstall_gives_back_the_home_and_neither_touches_the_project(
    repo, scratch_home, settings
):
    if settings is not None:
        Repo(scratch_home).write(".claude/settings.json", settings)
        (scratch_home / ".gemini").mkdir()
        (scratch_home / ".config").mkdir()
    before = contents(scratch_home), contents(repo.path)
    repo.run("init", "--user", *ALL)
    for host in HOSTS:
        (found,) = installed_hooks(repo.path, host)
        assert (found.level, Path(found.named).is_file()) == ("user", True)
        assert '"user"' in found.file.read_text() or "--level user" in found.file.read_text()
    assert repo.json("init", "--user", *ALL)["files"] == {}
    repo.run("uninstall", "--user")
    assert (contents(scratch_home), contents(repo.path)) == before


def test_each_uninstall_leaves_the_other_level_and_a_plain_one_says_so(repo):
    def levels():
        return [each.level for each in installed_hooks(repo.path, "gemini")]

    assert "In another worktree, Gemini CLI" in repo.run("init", "--host", "gemini").stderr
    repo.run("init", "--user", "--host", "gemini")
    assert "another worktree" not in repo.run("init", "--host", "gemini").stderr
    assert levels() == ["project", "user"]
    assert "passdown uninstall --user" in repo.run("uninstall").stdout
    assert levels() == ["user"]
    repo.run("init", "--host", "gemini")
    assert repo.json("uninstall", "--user")["left"] == []
    assert levels() == ["project"]


def test_broken_settings_or_a_projects_option_change_nothing(repo, scratch_home):
    Repo(scratch_home).write(".gemini/settings.json", '{"theme": ')
    before = contents(scratch_home)
    assert "settings.json" in repo.run("init", "--user", *ALL, code=2).stderr
    assert "--user takes only --host" in repo.run("init", "--user", "--shared", code=2).stderr
    assert contents(scratch_home) == before


@posix
def test_a_moved_folder_and_linked_settings_are_followed(repo, tmp_path, monkeypatch):
    dotfiles = Repo.create(tmp_path / "dotfiles", {"claude.json": '{"theme": "dark"}\n'})
    (tmp_path / "moved").mkdir()
    link = tmp_path / "moved" / "settings.json"
    link.symlink_to(dotfiles.path / "claude.json")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(link.parent))
    repo.run("init", "--user", "--host", "claude")
    assert "--level user" in dotfiles.read("claude.json")
    repo.run("uninstall", "--user")
    assert link.is_symlink()
    assert (dotfiles.git("status", "--porcelain"), list(link.parent.iterdir())) == ("", [link])


@pytest.mark.parametrize("options", [[], ["--user"]])
def test_init_from_a_cache_warns(repo, tmp_path, monkeypatch, options):
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "uv" / "archive-v0" / "abc"))
    assert "in a cache" not in repo.run("init", "--host", "claude", *options).stdout
    Repo(tmp_path).write("uv/CACHEDIR.TAG", "")
    assert "in a cache" in repo.run("init", "--host", "claude", *options).stdout


def test_the_plugins_files_are_current():
    wanted = runpy.run_path(str(CHECKOUT / "tools/plugin_files.py"))["render"]()
    paths = [*CHECKOUT.glob("plugins/**/*"), *CHECKOUT.glob(".claude-plugin/*")]
    found = {
        path.relative_to(CHECKOUT).as_posix(): path.read_text(encoding="utf-8")
        for path in paths
        if path.is_file()
    }
    assert found == wanted, "Run `make reference`."


@posix
@pytest.mark.parametrize("host", [host for host in HOSTS if setup_of(host).bundle])
def test_the_plugin_says_once_how_to_get_passdown_and_only_its_gate_can_fail(tmp_path, host):
    bundle = setup_of(host).bundle
    folder = CHECKOUT / "plugins" / bundle.folder
    table = json.loads((folder / bundle.hooks).read_text())["hooks"]
    gate = next(event for event in table if event in ("PreToolUse", "BeforeTool"))
    for tool in ("sh", "cat", "mkdir", "rmdir"):
        (tmp_path / tool).symlink_to(shutil.which(tool))

    def fire(event):
        command = table[event][0]["hooks"][0]["command"].replace(bundle.root, str(folder))
        env = os.environ | {"PATH": str(tmp_path)}
        done = subprocess.run(["sh", "-c", command], env=env, capture_output=True, text=True)
        return done.returncode, done.stdout, done.stderr

    def install(body):
        script(tmp_path / "passdown", body)

    assert fire(gate) == (0, "", "")
    shown = json.loads(fire("SessionStart")[1].splitlines()[0])
    assert "uv tool install" in (shown.get("systemMessage") or shown["message"])
    assert fire("SessionStart") == (0, "", "")

    install('echo "$*"; echo why >&2; exit 2')
    assert fire(gate) == (2, f"hook {host} --event {gate} --level plugin\n", "why\n")
    assert fire("SessionEnd")[0] == 0
    install("exit 1")
    assert fire(gate)[0] == 2

    install("echo 'Usage: passdown hook [OPTIONS]' >&2; exit 2")  # as 0.1.0 answers --level
    assert fire(gate) == (0, "", "")
    assert "uv tool install" in fire("SessionStart")[1]
