"""A session that goes on in a linked worktree takes its rules, trail and wind-down along."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.host_events import Host
from support.repo import PASSDOWN, Repo, handoff

from passdown.project import Project
from passdown.records.record import Context
from passdown.sessions.session import stand_up

DENY = '[permissions]\ndeny = ["write:migrations/**"]\n'
REQUEST = "Add the late fee"
CUT_OFF = "no answer"


@pytest.fixture(params=[".claude/worktrees/feat", "../feat"], ids=["inside", "beside"])
def place(request):
    return request.param


@pytest.fixture
def begin(sealed, monkeypatch):
    def begin(settings=DENY):
        """The settings are not committed, so no worktree has them."""
        sealed.write("passdown.toml", settings)
        sealed.run("accept", code=None)
        monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(sealed.path))
        host = Host(sealed)
        assert "Verdict: stop" not in host.start()
        host.prompt(REQUEST)
        return host

    return begin


def add_worktree(repo, place):
    repo.git("worktree", "add", "-q", place)
    return Repo((repo.path / place).resolve())


def enter(host, place):
    call = host.shell_call(f"git worktree add {place}")
    host.reply("PreToolUse", **call)
    host.repo = add_worktree(host.repo, place)
    host.reply("PostToolUse", **call)
    return host.repo


def refusal(host, path, **fields):
    return host.send("PreToolUse", **host.write_call(str(path)), **fields).stderr


def test_denials_hold_in_both_checkouts(begin, sealed, place):
    sealed.run("note", "constraint", "Leave the billing code alone", "--deny", "write:billing/**")
    host = begin()
    worktree = enter(host, place)
    host.prompt("Go on")
    for current in (worktree, sealed):
        host.repo = current
        for root in (worktree.path, sealed.path):
            assert "write:migrations/**" in refusal(host, root / "migrations/2.sql")
            assert "Leave the billing code alone" in refusal(host, root / "billing/new.py")
            assert "person only" in refusal(host, root / "passdown.toml")
            assert "person only" in host.shell(f"rm {root}/.claude/settings.json")
            assert not refusal(host, root / "new.py")
        assert host.shell("rm migrations/1.sql")
        assert host.shell(f"rm -r {sealed.path}")
    assert not host.shell(f"rm -r {worktree.path}")


def test_a_denial_made_later_in_the_first_checkout_follows(begin, sealed):
    host = begin()
    enter(host, "../feat")
    sealed.run("note", "constraint", "Leave the billing code alone", "--deny", "write:billing/**")
    host.prompt("Go on")
    assert "Leave the billing code alone" in refusal(host, "billing/new.py")


def test_no_copy_of_a_request_outlasts_its_turn_or_a_prune(begin, sealed):
    def copies():
        files = (sealed.path / ".git/passdown").rglob("*.json")
        return [file for file in files if REQUEST in file.read_text()]

    host = begin()
    enter(host, "../feat")
    host.shell("make")
    assert copies()
    sealed.run("prune", "--trail")
    assert not copies()
    host.shell("make")
    host.stop()
    assert not copies()


def test_an_allow_list_follows_and_is_not_widened(begin, sealed, place):
    host = begin('[permissions]\nallow = ["write:src/**", "run:git"]\n')
    elsewhere = add_worktree(sealed, "../elsewhere")
    worktree = enter(host, place)
    worktree.write("passdown.toml", "")
    host.start("resume")
    host.prompt("passdown accept")
    assert not refusal(host, "src/new.py")
    assert "allowed only" in refusal(host, "new.py")
    assert "allowed only" in refusal(host, elsewhere.path / "src/new.py")


def test_a_stop_follows_until_it_is_accepted(stale, place, monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(stale.path))
    host = Host(stale)
    assert "Verdict: stop" in host.start()
    host.repo = add_worktree(stale, place)
    host.prompt("Go on")
    assert "stopped" in refusal(host, "new.py")
    host.prompt("passdown accept")
    assert not refusal(host, "new.py")


def test_the_request_and_the_work_belong_to_the_worktree(begin, sealed, place):
    host = begin()
    host.stop("Shall I use a worktree?")
    host.prompt("Yes, go ahead")
    worktree = enter(host, place)
    assert not host.write("fee.py")
    there, first = worktree.briefing(), sealed.briefing()
    assert all(words in there for words in (REQUEST, "Yes, go ahead", "fee.py", CUT_OFF))
    assert REQUEST in first
    assert not any(words in first for words in ("Yes, go ahead", "fee.py", CUT_OFF))


def test_the_wind_down_is_the_worktrees(begin, sealed, place):
    host = begin('[policy]\nwinddown = "session"\n')
    before = sealed.read("SESSION.md")
    worktree = enter(host, place)
    host.write("fee.py")
    assert "fee.py" in host.stop()
    host.write("SESSION.md", handoff(next_step="Test the fee."))
    assert "sealed SESSION.md" in host.reply("Stop")["systemMessage"]
    assert sealed.read("SESSION.md") == before
    assert "Test the fee." in worktree.briefing()
    assert REQUEST not in worktree.briefing()


def test_coming_back_leaves_each_checkout_its_own_work(begin, sealed, place):
    host = begin()
    worktree = enter(host, place)
    host.write("fee.py")
    host.repo = sealed
    host.write("back.py")
    host.stop("Both are done.")
    there, first = worktree.briefing(), sealed.briefing()
    assert all(words in there for words in (REQUEST, "fee.py"))
    assert not any(words in there for words in ("back.py", CUT_OFF))
    assert all(words in first for words in (REQUEST, "back.py", "Both are done."))
    assert "fee.py" not in first


def test_coming_back_from_a_removed_worktree(begin, sealed, place):
    host = begin()
    enter(host, place)
    host.write("fee.py")
    host.reply("PreToolUse", tool_name="ExitWorktree", tool_input={"action": "remove"})
    sealed.git("worktree", "remove", "--force", place)
    host.repo = sealed
    assert refusal(host, "migrations/2.sql")
    assert not host.write("back.py")
    assert all(words in sealed.briefing() for words in (REQUEST, "back.py", CUT_OFF))
    assert not (sealed.path / place).exists()


def test_a_subagent_is_guarded_and_moves_no_trail(begin, sealed, place):
    host = begin()
    host.repo = worktree = add_worktree(sealed, place)
    assert refusal(host, "migrations/2.sql", agent_id="a")
    assert refusal(host, "passdown.toml", agent_id="a")
    assert not refusal(host, "fee.py", agent_id="a")
    assert REQUEST in sealed.briefing()
    assert REQUEST not in worktree.briefing()


def test_an_unrelated_repository_changes_nothing(begin, sealed):
    host = begin()
    host.repo = other = sealed.clone("other")
    assert not refusal(host, "migrations/2.sql")
    assert refusal(host, sealed.path / "migrations/2.sql")
    assert not (other.path / ".git/passdown").exists()
    assert REQUEST in sealed.briefing()


def test_a_host_that_does_not_say_where_it_began(begin, sealed, place, monkeypatch):
    host = begin()
    monkeypatch.delenv("CLAUDE_PROJECT_DIR")
    worktree = enter(host, place)
    assert refusal(host, "migrations/2.sql")
    assert REQUEST in worktree.briefing()


def test_a_run_keeps_its_protected_files_and_its_bounds(sealed, place, monkeypatch):
    sealed.write("passdown.toml", '[permissions]\nallow = ["write:tests/**"]\n')
    context = Context(attended=False, protect=["tests/test_reminders.py"])
    session = stand_up(Project(sealed.path), "run", context=context, findings=[])
    monkeypatch.setenv("PASSDOWN_SESSION", session.record.key)
    host = Host(add_worktree(sealed, place))
    assert "protects" in refusal(host, "tests/test_reminders.py")
    assert "allowed only" in refusal(host, "tests/new.py")
    assert not refusal(host, sealed.path / "tests/new.py")


def test_calls_side_by_side_move_the_request_once(begin, sealed):
    host = begin()
    worktree = add_worktree(sealed, "../feat")
    event = {"session_id": host.session, "cwd": str(worktree.path), "hook_event_name": "PreToolUse"}
    text = json.dumps(event | host.write_call("fee.py"))

    def call(_):
        return subprocess.run([*PASSDOWN, "hook", "claude"], input=text, text=True).returncode

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(call, range(3))) == [0, 0, 0]
    assert worktree.briefing().count(REQUEST) == 1
    assert REQUEST not in sealed.briefing()
