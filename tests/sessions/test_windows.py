"""Threads of work: two windows on one folder, and a side errand on another branch."""

import subprocess
import sys

import psutil
import pytest
from msgspec.structs import replace
from support.days import files_holding, handed_off, next_briefing, opened
from support.repo import handoff

from passdown.hooks import lifecycle
from passdown.records.host_process import this_process

FEES = handoff("- Fees are whole cents.", next_step="Round the fees.")
MAIL = handoff("- Mail is plain text.", next_step="Queue the mail.")


@pytest.fixture
def project(repo):
    return handed_off(repo)


@pytest.fixture
def window(project, monkeypatch):
    """A session whose host is a process that the test can kill."""
    wait = [sys.executable, "-c", "input()"]
    with subprocess.Popen(wait, stdin=subprocess.PIPE) as program:
        started = psutil.Process(program.pid).create_time()
        found = replace(this_process(), pid=program.pid, started=started)
        with monkeypatch.context() as patch:
            patch.setattr(lifecycle, "find_host_process", lambda name: found)
            host = opened(project)
        host.program, host.process = program, found
        yield host
        program.kill()


def begin_fees(host):
    host.prompt("Work on the fees.")
    host.write("billing/fees.py")


def test_a_session_is_called_open_or_cut_off_only_when_that_is_known(project, window):
    begin_fees(window)
    briefing = next_briefing(project)
    assert "Work on the fees." in briefing and "leave these alone): billing/fees.py" in briefing
    assert not [words for words in ("yours", "ut off", "work in hand") if words in briefing]
    window.program.kill()
    window.program.wait()
    briefing = next_briefing(project)
    assert "Cut off" in briefing and "(yours, do not revert): billing/fees.py" in briefing


def test_a_session_that_may_be_either_is_told_with_its_request_and_files(project):
    begin_fees(opened(project))
    briefing = next_briefing(project)
    assert "Work on the fees." in briefing and "billing/fees.py" in briefing
    assert "may still be open" in briefing and "yours" not in briefing


def test_a_conversation_cleared_in_the_same_window_is_not_another_window(
    project, window, monkeypatch
):
    begin_fees(window)
    monkeypatch.setattr(lifecycle, "find_host_process", lambda name: window.process)
    successor = opened(project)
    assert "It is open in another window" not in successor.briefing
    successor.wind_down(FEES)
    assert files_holding(project, "Work on the fees.") == []


def test_a_wind_down_leaves_an_open_windows_trail_and_files(project, window):
    begin_fees(window)
    window.stop()
    second = opened(project)
    second.turn("Work on the mail.")
    second.wind_down(MAIL)
    briefing = next_briefing(project)
    assert "Work on the fees." in briefing and "Work on the mail." not in briefing
    assert "leave these alone): billing/fees.py" in briefing and "matches" not in briefing


def test_a_wind_down_leaves_a_trail_that_went_on_after_it_was_told(project):
    first = opened(project)
    first.turn("Work on the fees.")
    second = opened(project)
    first.turn("Round them down.")
    first.end()
    second.wind_down(MAIL)
    assert "Round them down." in next_briefing(project)


def test_each_window_is_given_its_own_files(project):
    first, second = opened(project), opened(project)
    begin_fees(first)
    second.prompt("Work on the mail.")
    second.shell("make")
    second.write("billing/mail.py")
    second.stop()
    first.stop()
    briefing = next_briefing(project)
    told = ["Work on the mail.", "billing/mail.py", "Work on the fees.", "billing/fees.py"]
    places = [briefing.index(words) for words in told]
    assert places == sorted(places)


@pytest.mark.parametrize("race", [False, True], ids=["in turn", "before the first is sealed"])
def test_two_handoffs_both_reach_the_next_session(project, race):
    first, second = opened(project), opened(project)
    begin_fees(first)
    first.write("SESSION.md", FEES)
    if not race:
        first.stop()
    assert "another session" in second.wind_down(MAIL)
    if race:
        first.stop()
    briefing = next_briefing(project)
    for words in ("Round the fees.", "Queue the mail.", "whole cents", "plain text", "fees.py"):
        assert words in briefing


@pytest.mark.parametrize("exists", [False, True], ids=["new branch", "main"])
def test_a_side_errand_leaves_the_days_work_as_it_was(project, exists):
    project.git("switch", "-q", "-c", "fees")
    project.seal(FEES)
    project.commit("Hand off the fees")
    host = opened(project)
    host.turn("Round half up.")
    host.prompt("Quick, fix the mail.")
    host.git("switch", "-q", *(["main"] if exists else ["-c", "errand", "main"]))
    host.write("billing/mail.py")
    host.commit("Fix the mail")
    assert host.reply("Stop", last_assistant_message="Fixed.") == {}
    briefing = next_briefing(project)
    assert "fix the mail" in briefing and "Round half up." not in briefing
    assert "another session" not in host.wind_down(MAIL)
    host.prompt("Commit that, and go back.")
    host.commit("Hand off the mail")
    host.git("switch", "-q", "fees")
    assert host.reply("Stop", last_assistant_message="Back.") == {}
    host.prompt("Go on.")
    host.write("billing/fees.py")
    host.stop()
    assert project.git("status", "--short") == "M billing/fees.py"
    briefing = next_briefing(project)
    assert "Round half up." in briefing and "Round the fees." in briefing
    assert "fix the mail" not in briefing and "Queue the mail." not in briefing
    assert "): billing/fees.py" in briefing and "whose is not known" not in briefing
    assert "another session" not in host.wind_down(handoff(next_step="Test the rounding."))
    assert "Another thread" not in next_briefing(project)
