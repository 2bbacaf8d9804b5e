"""Hooks that fire in every project, and hooks that are installed more than once."""

import subprocess

import pytest
from support.host_events import Host
from support.repo import PASSDOWN, Repo, handoff

BRIEFING = "# passdown briefing"


class Copy(Host):
    def __init__(self, repo, level, **always):
        super().__init__(repo, **always)
        self.level = level

    def send(self, event, **fields):
        text = self.event(event, **fields)
        return self.repo.run("hook", self.name, "--level", self.level, stdin=text, code=None)


def everything_in(folder):
    return sorted(folder.rglob("*"))


@pytest.mark.parametrize("git", [True, False])
@pytest.mark.parametrize("level", ["user", "plugin"])
def test_a_project_without_passdown_is_left_alone(tmp_path, scratch_home, level, git):
    repo = Repo.create(tmp_path / "other", git=git)
    repo.write("SESSION.md", handoff())  # somebody's own notes, never sealed
    before = everything_in(repo.path), everything_in(scratch_home)
    host = Copy(repo, level)
    assert host.reply("SessionStart", source="startup") == {}
    assert host.prompt("passdown winddown") == host.shell("rm -rf .claude") == ""
    assert host.write("README.md") == host.stop() == ""
    host.end()
    cut = host.event("PreToolUse", **host.write_call("a"))[:-9]
    assert repo.run("hook", "claude", "--level", level, stdin=cut).output == ""
    assert (everything_in(repo.path), everything_in(scratch_home)) == before


def test_settings_or_a_seal_wake_them_and_a_projects_own_hooks_need_neither(repo):
    assert BRIEFING in Copy(repo, "project").start()
    assert Copy(repo, "user", session="s2").start() == ""
    repo.write("passdown.toml", "")
    assert BRIEFING in Copy(repo, "user", session="s3").start()
    (repo.path / "passdown.toml").unlink()
    repo.seal()
    assert BRIEFING in Copy(repo, "user", session="s4", cwd=str(repo.path / "billing")).start()


def test_they_do_not_brief_an_evals_baseline(sealed, monkeypatch):
    monkeypatch.setenv("PASSDOWN_BASELINE", "1")
    assert Copy(sealed, "plugin").start() == ""


@pytest.mark.parametrize("levels", [("user", "project"), ("project", "plugin", "user")])
def test_each_event_is_acted_on_once_even_when_it_repeats(sealed, levels):
    copies = [Copy(sealed, level, timestamp=f"12:00:0{n}") for n, level in enumerate(levels)]
    assert sum(BRIEFING in copy.start() for copy in copies) == 1
    for order in (copies, copies[::-1], copies):
        assert sum(bool(copy.start("compact")) for copy in order) == 1
        assert sum(bool(copy.shell("rm passdown.toml")) for copy in order) == 1
    assert copies[0].write("billing/new.py") == ""
    assert sum(bool(copy.stop()) for copy in copies) == 1


def test_when_the_copy_that_acted_dies_the_other_takes_over(sealed):
    first, second = Copy(sealed, "project"), Copy(sealed, "plugin")
    assert [bool(copy.start()) for copy in (first, second)] == [True, False]
    assert [bool(copy.shell("rm passdown.toml")) for copy in (first, second)] == [True, False]
    assert second.shell("rm passdown.toml")
    assert second.shell("rm passdown.toml")


@pytest.mark.parametrize("damage", [b"\xff\0 x\n" * 300_000, None], ids=["full", "unwritable"])
def test_a_damaged_list_of_arrivals_does_not_silence_a_hook(sealed, damage):
    sealed.write(".git/passdown/hook-arrivals" + ("" if damage else "/x"), damage or "")
    host = Copy(sealed, "user")
    assert BRIEFING in host.start()
    assert host.shell("rm passdown.toml")
    assert (sealed.path / ".git/passdown/hook-arrivals").stat().st_size < 100_000


def test_copies_that_race_brief_once(sealed):
    command = [*PASSDOWN, "hook", "claude", "--event", "SessionStart", "--level"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    copies = [subprocess.Popen([*command, level], **pipes) for level in ("project", "plugin")]
    for copy in copies:
        copy.stdin.write(Host(sealed).event("SessionStart", source="startup"))
        copy.stdin.close()
    said = ""
    for copy in copies:
        with copy:
            said += copy.stdout.read()
    assert said.count(BRIEFING) == 1
