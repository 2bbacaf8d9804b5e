"""`passdown status --line`, as a host's status line calls it."""

import json
import subprocess

import pytest
from support.host_events import Host
from support.repo import PASSDOWN


def payload(repo, session="s1"):
    return json.dumps({"session_id": session, "cwd": str(repo.path / "billing")})


def line(repo, session="s1"):
    return repo.run("status", "--line", stdin=payload(repo, session)).output


@pytest.mark.parametrize("given", ["", "{", "[1]", '{"cwd": "\\u0000", "session_id": 3}'])
def test_it_is_silent_where_passdown_is_not_used(repo, given):
    assert line(repo) == repo.run("status", "--line", stdin=given).output == ""
    assert not (repo.path / ".git/passdown").exists()


def test_it_counts_the_requests_and_shows_none(sealed):
    for session in ("earlier", "s1"):
        host = Host(sealed, session=session)
        host.start()
        host.turn(f"Work of {session}")
    assert line(sealed) == "passdown: on, 2 requests in the trail\n"
    host.wind_down(sealed.read("SESSION.md").replace("shows", "now shows"))
    assert line(sealed) == "passdown: on\n"


def test_a_stop_is_shown_until_it_is_accepted(stale):
    host = Host(stale)
    host.start()
    assert line(stale).startswith("passdown: stopped (stale_state: templates/reminder.txt")
    host.prompt("passdown accept")
    assert line(stale) == "passdown: on\n"
    (stale.path / ".git/passdown/sessions/claude-s1/gate.json").write_text("{")
    assert "passdown doctor" in line(stale)


def test_it_runs_no_command_of_the_settings(repo, tmp_path):
    repo.write("passdown.toml", 'revision = "git init -q ran"\n')
    command = [*PASSDOWN, "status", "--line"]
    done = subprocess.run(
        command, input=payload(repo), cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (0, "passdown: no hook has run yet\n")
    assert not (repo.path / "ran").exists()
