import os
import re
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner
from support.child import Child
from support.repo import PASSDOWN

import passdown
from passdown.cli.app import COMMANDS, cli
from passdown.system.extras import install_step

NAMES = [name for group in COMMANDS.values() for name in group]


def run(*args, **env):
    return subprocess.run([*PASSDOWN, *args], capture_output=True, text=True, env=os.environ | env)


@pytest.mark.parametrize("name", NAMES)
def test_every_command_is_listed_and_has_an_example(name):
    assert f"\n  {name} " in CliRunner().invoke(cli, ["--help"]).stdout
    page = CliRunner().invoke(cli, [name, "-h"]).stdout
    assert "Example" in page
    assert "-C DIR" in page


def test_version():
    assert run("--version").stdout == f"passdown {passdown.__version__}\n"


@pytest.mark.parametrize(
    ("args", "meant"),
    [(["standpu"], "standup"), (["check", "--strct"], "--strict"), (["note", "rsk", "x"], "risk")],
)
def test_a_typo_gets_a_suggestion(repo, args, meant):
    assert meant in repo.run(*args, code=2).stderr.partition("Did you mean")[2]


def test_colour_needs_a_terminal_and_honours_no_color(sealed, monkeypatch):
    def coloured(terminal):
        result = CliRunner().invoke(cli, ["-C", str(sealed.path), "check"], color=terminal)
        return "\x1b[" in result.stdout

    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert coloured(terminal=True)
    assert not coloured(terminal=False)
    monkeypatch.setenv("NO_COLOR", "1")
    assert not coloured(terminal=True)


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_a_completion_script(repo, shell):
    assert f"_PASSDOWN_COMPLETE={shell}_complete" in repo.run("completion", shell).stdout


@pytest.mark.parametrize(("typed", "offer"), [("win", "winddown"), ("check --str", "--strict")])
def test_completing(typed, offer):
    words = {"COMP_WORDS": f"passdown {typed}", "COMP_CWORD": str(len(typed.split()))}
    assert run(_PASSDOWN_COMPLETE="bash_complete", **words).stdout.split() == [f"plain,{offer}"]


def test_the_demo_needs_no_git_identity_and_tidies_up(scratch_home, tmp_path, repo):
    (scratch_home / ".gitconfig").unlink()
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    # As if an agent ran it in a real project, which its hooks must not reach.
    done = run("demo", TMPDIR=str(temporary), CLAUDECODE="1", CLAUDE_PROJECT_DIR=str(repo.path))
    assert done.returncode == 0, done.stderr
    assert not list(temporary.iterdir())
    assert not (repo.path / ".git/passdown").exists()

    played, briefed, told, stopped, _ = re.split(r"(?m)^\d\. ", done.stdout)[1:]
    assert "scripted" in played
    for fact in ("Don't commit it", "Show the fee in the reminder", "Cut off", "billing/fees.py"):
        assert fact in briefed
    assert "by Sam" in told and "stop (" not in told
    assert "stop (stale_state)" in stopped and "accepted  terms.md" in stopped


def test_status_reports_a_stop_without_failing(sealed):
    sealed.write("templates/reminder.txt", "other\n")
    assert sealed.json("status", code=0)["cause"] == "stale_state"
    page = sealed.run("status", "--entries").stdout
    for fact in ("stop (stale_state)", "1 constraint", "Never recompute", "reminder.txt"):
        assert fact in page


def test_the_log_tells_what_happened_in_order(sealed):
    sealed.write("templates/reminder.txt", "other\n")
    sealed.run("standup", code=3)
    sealed.run("accept", "--reason", "intended")
    assert [event["event"] for event in sealed.json("log")] == ["winddown", "standup", "accept"]
    (line,) = sealed.run("log", "-n", "1").stdout.splitlines()
    assert "intended" in line


@pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")
def test_a_closed_standard_input_gives_no_text_and_no_answer(sealed):
    closed = Child(sealed, ["sh", "-c", 'exec "$@" <&-', "sh"])
    assert "input is closed" in closed.run("winddown", "--from", "-", code=2).stderr
    assert "input is closed" in closed.run("plan", "-", code=2).stderr
    assert "not committed" in closed.run("winddown", "--commit", code=1).stderr


def test_the_published_schema_is_current(repo):
    published = Path(__file__).parents[2] / "docs/contract.schema.json"
    assert published.read_text(encoding="utf-8") == repo.run("schema").stdout


def test_a_missing_extra_is_installed_the_way_passdown_was(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.prefix", str(tmp_path))
    assert install_step("mcp").endswith('pip install ".[mcp]"')
    (tmp_path / "pipx_metadata.json").touch()
    assert 'pipx install --force ".[mcp]"' in install_step("mcp")
