"""Nothing that no person typed runs a command of the settings that no person has seen."""

import json
import sys

import pytest
from support.host_events import Host
from support.mcp_peers import connect
from support.repo import CHANGED, READY, Repo, handoff

PROBE = """import pathlib, sys
here = pathlib.Path(__file__).parent
(here / f"ran-{sys.argv[1]}").touch()
print((here / "version").read_text())
"""


class Probe:
    """Commands that print a version, and leave a mark outside the project."""

    def __init__(self, folder):
        self.folder = folder
        (folder / "probe.py").write_text(PROBE)
        self.prints("1.0")

    def prints(self, version):
        (self.folder / "version").write_text(version)

    def words(self, name):
        return [sys.executable, str(self.folder / "probe.py"), name]

    def command(self, name):
        return json.dumps('"{}" "{}" {}'.format(*self.words(name)))

    def settings(self, tool="tool"):
        return f"revision = {self.command('revision')}\n[tools.t]\nversion = {self.command(tool)}\n"

    def ran(self):
        """The commands that have run since this was last asked."""
        marks = list(self.folder.glob("ran-*"))
        for mark in marks:
            mark.unlink()
        return {mark.name.removeprefix("ran-") for mark in marks}


BOTH = {"revision", "tool"}


@pytest.fixture
def probe(tmp_path):
    return Probe(tmp_path)


@pytest.fixture
def clone(repo, probe):
    repo.write("passdown.toml", probe.settings())
    repo.seal()
    repo.commit()
    assert probe.ran() == BOTH
    return repo.clone("clone")


def reply(host, prompt="passdown accept"):
    return host.reply("UserPromptSubmit", prompt=prompt).get("systemMessage", "")


def test_a_command_is_shown_and_runs_once_it_is_accepted(clone, probe):
    host = Host(clone)
    start = host.reply("SessionStart", source="startup")
    assert "Verdict: changed" in start["hookSpecificOutput"]["additionalContext"]
    assert probe.command("tool") in start["systemMessage"]
    assert "reply: passdown accept" in start["systemMessage"]
    assert reply(host, "Go on.") == "" and probe.ran() == set()
    assert "accepted 2 commands" in reply(host)
    assert probe.ran() == BOTH and clone.git("status", "--short") == ""
    assert "Verdict: ready" in Host(clone, session="next").start()


def test_drift_that_an_accepted_command_reveals_stops_the_session(clone, probe):
    host = Host(clone)
    probe.prints("2.0")
    host.start()
    assert "stopped this session (tool_drift" in reply(host)
    assert host.write("billing/fees.py")


def test_a_reply_covers_only_what_was_shown(clone, probe):
    host = Host(clone)
    host.start()
    clone.write("passdown.toml", probe.settings("swapped"))
    assert probe.command("swapped") in reply(host)
    assert probe.ran() == {"revision"}
    reply(host)
    assert probe.ran() == {"revision", "swapped"}


def test_a_reply_that_opens_the_session_has_been_shown_nothing(clone, probe):
    said = reply(Host(clone))
    assert "nothing was accepted" in said and probe.command("tool") in said
    assert probe.ran() == set()


def test_a_command_too_long_to_show_is_not_accepted_by_a_reply(clone, probe):
    clone.write("passdown.toml", probe.settings("long" + " " * 5000))
    host = Host(clone)
    assert "1 more command, too long" in host.reply("SessionStart")["systemMessage"]
    reply(host)
    assert probe.ran() == {"revision"}


def test_accept_in_a_terminal_covers_what_the_session_was_shown(clone, probe):
    host = Host(clone)
    host.start()
    clone.write("passdown.toml", probe.settings("swapped"))
    assert clone.json("accept")["unseen_commands"] == [
        f"tools.t.version = {probe.command('swapped')}"
    ]
    assert probe.ran() == set()
    assert probe.command("swapped") in clone.run("accept").stdout
    host.prompt("Go on.")
    assert probe.ran() == {"revision", "swapped"}


def test_accepting_commands_gives_no_permission_back(repo, probe):
    repo.write("passdown.toml", probe.settings())
    repo.seal(handoff(more="## Permissions\nread-only\n"))
    repo.seal()
    assert ("authority_narrowed", "permissions") in repo.findings()
    Host(repo).start()
    assert len(repo.json("accept")["commands"]) == 2
    assert ("authority_narrowed", "permissions") in repo.findings()


def test_a_wind_down_keeps_the_sealed_versions(clone, probe):
    host = Host(clone)
    probe.prints("2.0")
    host.start()
    assert "sealed SESSION.md" in host.wind_down(handoff(next_step="Go on."))
    assert probe.ran() == set()
    found = {f["code"]: f["expected"] for f in clone.json("check")["findings"]}
    assert found["tool_version"] == found["revision_changed"] == "1.0"


def test_an_agents_own_call_is_not_a_persons(clone, probe, monkeypatch):
    monkeypatch.setenv("CLAUDECODE", "1")
    assert clone.outcome() == CHANGED
    for command in ("accept", "init", "winddown", "status", "check", "report", "doctor"):
        clone.run(command, code=None)
    assert clone.outcome() == CHANGED and probe.ran() == set()
    monkeypatch.delenv("CLAUDECODE")
    assert clone.outcome() == READY and probe.ran() == BOTH
    assert "Verdict: changed" in Host(clone).start()


def test_the_mcp_server_starts_no_unseen_server(clone, probe):
    server = f"[tools.s]\nmcp = {json.dumps(probe.words('server'))}\n"
    clone.write("passdown.toml", probe.settings() + server)
    with connect(clone) as ours:
        assert "tools.s.mcp = [" in ours.call("standup")
        ours.call("winddown", handoff=handoff(next_step="Go on."))
    assert probe.ran() == set()


def test_what_init_shows_is_seen_in_every_worktree(clone, probe, tmp_path):
    assert probe.command("tool") in clone.run("doctor", code=None).stdout
    assert probe.command("tool") in clone.run("init", "--host", "claude").stdout
    clone.git("worktree", "add", "-q", str(tmp_path / "linked"))
    linked = Repo(tmp_path / "linked")
    assert "Verdict: ready" in Host(linked).start()
    assert Host(linked).write(str(clone.path.resolve() / ".git/passdown/seen-commands.json"))
    linked.write("passdown.toml", probe.settings("other"))
    linked.run("accept")
    linked.run("accept")
    clone.write("passdown.toml", probe.settings("other"))
    assert "Verdict: ready" in Host(clone).start()


def test_a_commit_cannot_bring_the_list(clone, probe):
    clone.run("accept")
    name = "seen-commands.json"
    clone.write(f".passdown/store/{name}", clone.read(f".git/passdown/{name}"))
    clone.commit()
    other = clone.clone("other")
    probe.ran()
    assert "Verdict: changed" in Host(other).start() and probe.ran() == set()


@pytest.mark.parametrize("trace", ["session", "init"])
def test_what_the_first_release_ran_here_goes_on_running(clone, probe, trace):
    store = clone.path / ".git" / "passdown"
    if trace == "init":
        clone.run("init", "--host", "claude")
    else:
        clone.run("standup")
        (file,) = store.glob("sessions/*/record.json")
        record = json.loads(file.read_text())
        del record["data"]["scope"]
        file.write_text(json.dumps(record))
    (store / "seen-commands.json").unlink()
    assert "Verdict: ready" in Host(clone).start()
    probe.ran()
    clone.write("passdown.toml", probe.settings("later"))
    assert "Verdict: changed" in Host(clone, session="next").start()
    assert probe.ran() == {"revision"}
