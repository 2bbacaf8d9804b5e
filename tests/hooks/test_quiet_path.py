"""The quiet path is a short cut: a session comes to the same with it as without it."""

import os
import random
import re
import subprocess
import sys
import threading

import pytest
from support import killed_winddown
from support.host_events import Host
from support.quiet_window import KEY, Window, watch_quiet_path
from support.repo import handoff

from passdown.contract.action import Action
from passdown.hooks import quiet_trail
from passdown.project import Project
from passdown.records.quiet import files_stamp
from passdown.sessions import turns
from passdown.store import layout

DAMAGE = [b"", b"[]", b'{"format":1,"data":{"turns":[7]}}', b"[" * 9999]


@pytest.fixture
def quiet_answers(monkeypatch):
    return watch_quiet_path(monkeypatch)


FILES = ["billing/fees.py", "new.txt", ".env", "db/schema.sql", "db/new.sql"]
PERSON = [
    lambda w, n, path: w.repo.write(path, f"{n:05}\n"),
    lambda w, n, path: (w.repo.path / path).unlink(missing_ok=True),
    lambda w, n, path: w.persons_commit(),
    lambda w, n, path: w.repo.git("add", "-A"),
    lambda w, n, path: w.persons_git("switch", "-qc", f"b{n}"),
    lambda w, n, path: w.repo.run("note", "constraint", f"Rule {n}", "--deny", f"write:x{n}"),
    lambda w, n, path: w.repo.run("prune", "--trail"),
]
AGENT = [
    lambda w, n, path: w.write(path, f"by a tool {n}\n"),
    lambda w, n, path: w.script(path, f"by a script {n}\n"),
    lambda w, n, path: w.shell("make"),
    lambda w, n, path: w.shell("git log"),
    lambda w, n, path: w.fail("cat missing.txt"),
    lambda w, n, path: w.git("commit", "-qa", "--allow-empty", "-m", f"Work {n}"),
]


def play_a_day(window, seed):
    chance = random.Random(seed)
    for n in range(14):
        if chance.random() < 0.3:
            chance.choice(PERSON)(window, n, chance.choice(FILES))
        if chance.random() < 0.9:
            window.prompt(chance.choice(["Go on.", f"Why {n}?", f"Step {n}: é\n" * 60]))
        if chance.random() < 0.4:
            chance.choice(AGENT)(window, n, chance.choice(FILES))
        if chance.random() < 0.9:
            answer = chance.choice(["Done.", "", f"Because of {n}. " * 120])
            window.answer(answer, chance.choice([1000, 1000, 1000, 45_000, -60_000]))


@pytest.mark.parametrize("seed", range(int(os.environ.get("QUIET_DAYS", "4"))))
def test_a_day_comes_to_the_same_with_and_without_it(tmp_path, quiet_answers, seed):
    outcomes = []
    for quiet in (False, True):
        assert not quiet_answers
        window = Window(tmp_path / str(int(quiet)), ("due", "session")[seed % 2], quiet)
        play_a_day(window, seed)
        outcomes.append(window.outcome())
    assert outcomes[0] == outcomes[1]
    assert quiet_answers


def test_the_prompt_after_an_edit_is_quiet_and_keeps_no_secret(tmp_path, quiet_answers):
    window = Window(tmp_path)
    window.prompt("Raise the rate.")
    window.write("billing/fees.py")
    window.answer("Raised.")
    assert not quiet_answers
    window.prompt("Now use DB_PASSWORD=hunter2Xq91zzT for it.")
    window.answer("It is set.")
    assert quiet_answers == ["prompt", "turn"]
    briefing = Host(window.repo, session="s2").start()
    assert "Now use DB_PASSWORD=[redacted] for it." in briefing
    assert "It is set." in briefing


@pytest.mark.parametrize("path", FILES)
def test_a_persons_edit_between_turns_is_never_the_agents(tmp_path, quiet_answers, path):
    window = Window(tmp_path)
    window.repo.write(path, "first\n")
    window.turn("Look.")
    before = os.stat(window.repo.path / path)
    window.repo.write(path, "other\n")
    os.utime(window.repo.path / path, ns=(before.st_atime_ns, before.st_mtime_ns))
    window.prompt("Build it.")
    window.shell("make")
    assert window.answer("Built.") == ""
    assert window.outcome()["work"] is None
    assert quiet_answers == ["turn"]


def test_a_file_written_in_the_same_instant_rules_it_out(tmp_path, quiet_answers, monkeypatch):
    window = Window(tmp_path)
    monkeypatch.setattr("passdown.system.stamps.TICK", 3600 * 10**9)
    window.turn("Look.")
    window.turn("Look again.")
    assert not quiet_answers


def test_talk_alone_still_makes_a_handoff_due(tmp_path, quiet_answers):
    window = Window(tmp_path)
    requests = [window.turn(f"Point {n}. " * 80) for n in range(4)]
    assert [bool(re.search("more has been said", each)) for each in requests] == [0, 0, 0, 1]
    assert "turn" in quiet_answers
    assert "sealed" in window.wind_down(handoff(next_step="Weigh the points."))


@pytest.mark.parametrize("name", [layout.QUIET, layout.TRAIL])
@pytest.mark.parametrize("damage", DAMAGE, ids=range(len(DAMAGE)))
def test_damage_loses_no_request(tmp_path, quiet_answers, name, damage):
    window = Window(tmp_path)
    window.turn("Look.")
    window.store.path(layout.SESSIONS, KEY, name).write_bytes(damage)
    assert window.prompt("Rename it.") == ""
    assert window.outcome()["turns"][-1].request == "Rename it."


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
@pytest.mark.parametrize("event", ["UserPromptSubmit", "Stop"])
def test_a_kill_at_any_write_loses_no_earlier_words(tmp_path, quiet_answers, event):
    window = Window(tmp_path, "never")
    for step in range(1, 12):
        window.prompt(f"Request {step}.")
        assert window.may_go_quiet()
        sent = window.event(event, prompt="An aardvark?", last_assistant_message="An aardvark.")
        command = [killed_winddown.__file__, str(step), window.repo.path, "hook", "claude"]
        done = subprocess.run([sys.executable, *command], input=sent.encode(), capture_output=True)
        kept = window.outcome()["turns"]
        assert {f"Request {n + 1}." for n in range(step)} <= {turn.request for turn in kept}
        if done.returncode == 0:
            break
    assert step > 3 and done.returncode == 0
    assert "aardvark" in kept[-1].request + kept[-1].answer


def test_a_handoff_that_another_windows_script_wrote_is_left_for_it_to_seal(tmp_path):
    first = Window(tmp_path)
    second = Host(first.repo, session="s2")
    second.start()
    second.prompt("Hand off.")
    first.prompt("Write it.")
    first.write("new.txt")
    second.shell("python hand_off.py")
    first.repo.write("SESSION.md", first.repo.read("SESSION.md").replace("shows the", "has no"))
    assert first.reply("Stop", last_assistant_message="Written.") == {}
    assert "sealed" in second.reply("Stop", last_assistant_message="Done.")["systemMessage"]


@pytest.mark.parametrize("policy", ["due", "session"])
def test_a_handoff_that_cannot_be_read_costs_no_work(tmp_path, policy):
    window = Window(tmp_path, policy)
    window.prompt("Write it.")
    window.write("new.txt")
    window.write("SESSION.md", "too long\n" * 200_000)
    assert "could not seal" in window.answer("Written.")
    assert list(window.outcome()["work"]) == ["new.txt"]


def test_what_a_subagent_writes_while_a_prompt_is_handled_is_the_sessions(tmp_path, monkeypatch):
    window = Window(tmp_path)
    read_files, begin_turn = Project._read_files, turns.begin_turn
    has_read = threading.Event()

    def read_and_tell(project):
        snapshot = read_files(project)
        has_read.set()
        return snapshot

    def write_first(session):
        assert has_read.wait(60)
        session.ask(Action.write("new.txt", str(window.repo.path)))
        window.repo.write("new.txt", "work\n")
        begin_turn(session)

    monkeypatch.setattr(Project, "_read_files", read_and_tell)
    monkeypatch.setattr(turns, "begin_turn", write_first)
    window.prompt("How is it going?")
    assert list(window.outcome()["work"] or ()) == ["new.txt"]


def test_no_stamp_stands_for_a_file_that_moved_after_git_looked(tmp_path):
    (tmp_path / "new.txt").touch()
    written = (tmp_path / "new.txt").stat().st_mtime_ns
    assert files_stamp(str(tmp_path), b"?? new.txt\0", [], written + 10**10)
    assert files_stamp(str(tmp_path), b"?? new.txt\0", [], written) is None
    assert files_stamp(str(tmp_path), b"?? gone.txt\0", []) is None


def test_a_command_that_nobody_has_seen_rules_it_out(tmp_path, quiet_answers):
    window = Window(tmp_path)
    window.repo.write("passdown.toml", '[tools.git]\nversion = "git --version"\n')
    window.repo.run("winddown")
    window.store.path(layout.SEEN_COMMANDS).unlink()
    assert "nobody has seen" in window.reply("SessionStart", source="resume")["systemMessage"]
    window.prompt("Look.")
    assert not window.may_go_quiet()


def test_a_stop_that_is_not_enforced_rules_it_out(tmp_path, quiet_answers):
    window = Window(tmp_path)
    window.repo.write("passdown.toml", "[policy]\nenforce = false\n")
    window.repo.write("SESSION.md", "")
    window.store.remove(layout.SESSIONS)
    assert "would stop" in window.reply("SessionStart")["systemMessage"]
    window.write("new.txt")
    window.answer("Written.")
    assert not window.may_go_quiet()


def test_a_second_worktree_rules_it_out(tmp_path, quiet_answers):
    window = Window(tmp_path)
    window.repo.git("worktree", "add", "-q", str(tmp_path / "side"))
    window.always["cwd"] = str(tmp_path / "side")
    window.turn("Look.")
    window.turn("Look again.")
    assert not quiet_answers


def test_of_two_events_at_once_only_one_is_quiet(tmp_path, quiet_answers, monkeypatch):
    window = Window(tmp_path)
    window.prompt("Look.")
    told_size = quiet_trail.told_size

    def overtaken(**words):
        monkeypatch.setattr(quiet_trail, "told_size", told_size)
        window.prompt("And then?")
        return told_size(**words)

    monkeypatch.setattr(quiet_trail, "told_size", overtaken)
    window.stop("I have looked.")
    assert quiet_answers == ["prompt"]
