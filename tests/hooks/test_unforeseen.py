"""A denied file that a command changes without naming it is noticed when the turn ends."""

import pytest
from support.host_events import Host

SETTINGS = """[permissions]
deny = ["write:migrations/**", "write:.env"]
[policy]
winddown = "never"
"""
SQL = "migrations/1.sql"


@pytest.fixture
def host(sealed):
    sealed.write("passdown.toml", SETTINGS)
    sealed.write(".gitignore", ".env\n")
    sealed.write(".env", "KEY=1\n")
    sealed.write(SQL, "select 1;\n")
    sealed.commit()
    sealed.run("accept", code=None)
    host = Host(sealed)
    host.start()
    host.prompt("Format it")
    return host


def script_writes(host, *names, text="formatted\n"):
    assert not host.shell("make format")
    for name in names:
        host.repo.write(name, text)


def test_both_are_told_once_and_the_answer_stays_in_the_trail(host):
    script_writes(host, SQL, ".env", "README.md")
    reply = host.reply("Stop", last_assistant_message="Formatted.")
    for told in (reply["reason"], reply["systemMessage"]):
        assert f"{SQL} (denied by `write:migrations/**`)" in told
        assert ".env (denied by `write:.env`)" in told
        assert "README.md" not in told
    host.prompt(reply["reason"])  # as some hosts send it back
    assert not host.shell("make lint")
    assert host.reply("Stop", last_assistant_message="Sorry.") == {}
    briefing = host.repo.briefing()
    assert "Formatted." in briefing
    assert "Tell the person what changed" not in briefing

    host.prompt("Undo it")
    script_writes(host, SQL, text="select 1;\n")
    assert host.reply("Stop") == {}


@pytest.mark.parametrize("name", [SQL, ".env", "passdown.toml"])
def test_a_removal_is_noticed(host, name):
    assert not host.shell("cat list | xargs rm")
    (host.repo.path / name).unlink()
    assert name in host.stop()


def test_committing_does_not_hide_it(host):
    script_writes(host, SQL)
    host.commit()
    assert SQL in host.stop()


def test_a_persons_changes_are_not_counted(host):
    host.repo.write(SQL, "while the agent only reads\n")
    assert not host.shell("ls")
    assert host.reply("Stop") == {}
    host.repo.write(".env", "between turns\n")
    host.repo.write("passdown.toml", f"# between turns\n{SETTINGS}")
    host.prompt("Commit it")
    host.commit()
    assert host.reply("Stop") == {}


def test_what_a_pull_or_a_switch_brings_is_not_counted(host):
    other = host.repo.clone("other")
    other.write("migrations/2.sql", "select 2;\n")
    other.write("passdown.toml", f"# theirs\n{SETTINGS}")
    other.commit()
    host.git("pull", "-q", "--ff-only", str(other.path))
    assert host.reply("Stop") == {}
    host.prompt("Look at the old one")
    host.git("switch", "-q", "--detach", "HEAD~1")
    assert host.reply("Stop") == {}


def test_discarding_a_persons_edit_is_counted(host):
    host.stop()
    host.repo.write(SQL, "a person's\n")
    host.prompt("Start again")
    host.git("reset", "-q", "--hard")
    assert SQL in host.stop()


def test_an_agent_that_cannot_be_asked_hears_at_the_next_prompt(host):
    script_writes(host, SQL)
    reply = host.reply("Stop", permission_mode="plan")
    assert list(reply) == ["systemMessage"]
    assert SQL in host.prompt("Go on")
    assert not host.prompt("And on")


def test_it_is_noticed_in_a_worktree(host, monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(host.repo.path))
    host.git("worktree", "add", "-q", "../feat")
    host.repo = type(host.repo)((host.repo.path / "../feat").resolve())
    script_writes(host, SQL)
    assert SQL in host.stop()
