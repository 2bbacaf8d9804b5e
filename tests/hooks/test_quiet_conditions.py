"""Each thing that rules out the quiet path, played with the short cut and without it."""

import errno
import shutil
import threading
from unittest import mock

import pytest
from support.host_events import Host
from support.quiet_window import Window, make_project, watch_quiet_path
from support.repo import Repo, handoff

from passdown.contract.action import Action
from passdown.hooks import lifecycle
from passdown.project import Project
from passdown.records.host_process import this_process
from passdown.sessions import turns
from passdown.store import layout, store

CASES = []
NEW_HANDOFF = handoff(next_step="Ship it.")
SERVER = [{"type": "shell", "command": "npm start"}]


def case(policy="due", says=""):
    """A story that begins after a quiet turn. `says` is in some reply to it."""

    def add(story):
        CASES.append(pytest.param(story, policy, says, id=story.__name__))

    return add


@pytest.fixture(scope="module")
def projects():
    """One for each policy, to be copied."""
    return {}


@pytest.fixture
def window(projects, tmp_path, tmp_path_factory):
    def opened(policy="due", quiet=True):
        if policy not in projects:
            projects[policy] = make_project(tmp_path_factory.mktemp(policy), policy).path
        folder = tmp_path / str(int(quiet))
        shutil.copytree(projects[policy], folder / "project")
        return Window(folder, quiet=quiet, repo=Repo(folder / "project"))

    return opened


def run_in_transcript(w, command, code):
    item = {"type": "CommandExecution", "command": command, "exit_code": code}
    w.transcribe({"payload": {"item": item}})


def use_of_limit(w, percent):
    limits = {"primary": {"used_percent": percent}}
    w.transcribe({"payload": {"type": "token_count", "rate_limits": limits}})


def build(w):
    """A turn that takes every change since its prompt for its own."""
    w.prompt("Build it.")
    w.shell("make")
    w.answer("Built.")


@case(says="sealed")
def handoff_written_in_an_interrupted_turn(w):
    w.write("SESSION.md", NEW_HANDOFF)
    w.turn("Is that all?")


@case()
def trail_turned_off_during_a_turn(w):
    w.write("new.txt")
    w.repo.write("passdown.toml", w.repo.read("passdown.toml") + "trail = false\n")
    w.answer("Written.")
    w.turn("This is private.")
    w.turn("So is this.")


@case(says="more has been said")
def window_that_it_was_briefed_on_closes(w):
    other = Host(w.repo, session="s2")
    with mock.patch.object(lifecycle, "find_host_process", return_value=this_process()):
        other.start()
    other.turn("A long plan. " * 200)
    w.start("clear")
    w.prompt("More of the plan. " * 40)
    other.end()
    w.answer("Noted.")


@case()
def disk_too_full_for_the_record(w):
    write = store.write_atomic

    def small_files_only(path, *data, **how):
        if path.name == layout.RECORD:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, *data, **how)

    w.repo.write("mine.txt", "mine\n")
    with mock.patch.object(store, "write_atomic", small_files_only):
        w.prompt("Look.")
    build(w)


@case()
def subagents_events(w):
    w.prompt("A helper's task.", agent_id="a1")
    w.stop("A helper's answer.", agent_id="a1")


@case()
def cut_off_turn(w):
    w.prompt("Go on.")
    w.cut_off("Half an ans")


@case()
def cut_off_turn_that_switched_branch(w):
    w.prompt("Branch off.")
    w.git("switch", "-qc", "side")
    w.cut_off()
    w.stop("Switched.")


@case(says="briefing")
def prompt_after_a_compaction(w):
    w.prompt("Go on.", source="compact")
    w.said[-1] = w.said[-1].partition("Verdict")[0]  # the rest tells times


@case(says="kept as constraint")
def prompt_for_passdown(w):
    w.prompt("remember: Fees are whole cents.")


@case()
def prompt_with_no_words(w):
    w.prompt("")


@case()
def second_end_with_the_same_words_or_none(w):
    w.stop("Done.")
    w.stop("")


@case()
def command_left_running_then_ended(w):
    w.stop("It runs.", background_tasks=SERVER)
    w.turn("And now?", "It has ended.")


@case()
def command_that_only_the_transcript_shows_to_fail(w):
    w.prompt("Look.")
    run_in_transcript(w, "cat a", 1)
    w.answer("It is missing.")


@case()
def failed_command_that_only_the_transcript_shows_to_pass(w):
    w.fail("cat a")
    w.turn("Again.")
    w.prompt("Once more.")
    run_in_transcript(w, "cat a", 0)
    w.answer("It is there.")


@case(says="usage limit")
def usage_limit_met_twice(w):
    for percent in (95, 10, 95):
        w.prompt(f"At {percent}?")
        use_of_limit(w, percent)
        if w.answer("Yes."):
            w.answer("No handoff, then.")


@case(says="context has grown")
def context_grows_and_is_compacted(w):
    for growth in (110_000, -100_000, 101_000):
        w.prompt(f"By {growth}.")
        if w.answer("Yes.", growth):
            w.answer("No handoff, then.", 0)


@case("session", says="this session changed")
def work_of_an_interrupted_turn(w):
    w.write("new.txt")
    w.turn("Stop there.")


@case(says="commits have changed")
def large_commit_in_an_interrupted_turn(w):
    w.write("new.txt", "line\n" * 200)
    w.commit()
    w.turn("Stop there.")


@case(says="commits have changed")
def request_sent_back_as_a_prompt(w):
    w.write("new.txt", "line\n" * 200)
    w.commit()
    w.prompt(w.answer("Committed."))
    w.answer("No handoff, then.")


@case(says="denied by")
def warning_that_waits_for_the_next_prompt(w):
    w.script("db/schema.sql", "1\n")
    w.stop("Generated.", permission_mode="plan")
    w.write("new.txt")
    w.stop("Written.")
    w.prompt("Go on.")


@case("never")
def trail_at_its_bound(w):
    for number in range(9):
        w.turn(f"Point {number}. " * 440, "Because. " * 100)


@case()
def list_of_files_is_pruned(w):
    w.repo.write("mine.txt", "mine\n")
    w.turn("Look.")
    w.store.remove(layout.MANIFESTS)
    w.prompt("Build it.")
    w.script("new.txt", "built\n")
    w.answer("Built.")


@case()
def ignored_register_gains_a_rule(w):
    w.repo.write(".git/info/exclude", ".passdown\n")
    w.repo.run("note", "constraint", "Leave x", "--deny", "write:x")
    w.turn("Look.")
    register = ".passdown/register.md"
    w.repo.write(register, w.repo.read(register).replace("write:x", "write:y"))
    w.prompt("Go on.")


@case()
def ignored_settings_turn_the_trail_off(w):
    w.repo.write(".git/info/exclude", "passdown.toml\n")
    w.repo.git("rm", "-q", "--cached", "passdown.toml")
    w.persons_commit()
    w.turn("Look.")
    w.repo.write("passdown.toml", "[policy]\ntrail = false\n")
    w.turn("This is private.")


@case()
def person_amends_a_commit(w):
    w.repo.write("db/schema.sql", "1\n")
    w.persons_git("commit", "-qa", "--amend", "--no-edit")
    build(w)


@case()
def person_stashes_and_switches(w):
    w.repo.write("db/schema.sql", "1\n")
    w.turn("Look.")
    w.persons_git("stash", "-q")
    w.turn("Look again.")
    w.persons_git("symbolic-ref", "HEAD", "refs/heads/side")
    build(w)


@case()
def person_edits_a_submodule_twice(w):
    inner = Repo.create(w.repo.path / "vendor")
    w.persons_commit()
    inner.write("README.md", "first\n")
    w.turn("Look.")
    inner.write("README.md", "second\n")
    build(w)


@case()
def session_ends_and_goes_on(w):
    w.end()
    w.repo.write("billing/fees.py", "RATE = 0.03\n")
    w.turn("Go on.")


@pytest.mark.parametrize(("story", "policy", "says"), CASES)
def test_it_comes_to_the_same(window, monkeypatch, story, policy, says):
    quiet_answers = watch_quiet_path(monkeypatch)
    outcomes = []
    for quiet in (False, True):
        played = window(policy, quiet)
        played.turn("Hello.")
        story(played)
        outcomes.append(played.outcome())
    assert outcomes[0] == outcomes[1]
    assert says in "".join(outcomes[0]["said"])
    assert quiet_answers


def test_a_handoff_that_another_windows_script_wrote_is_left_for_it_to_seal(window):
    first = window()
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
def test_a_handoff_that_cannot_be_read_costs_no_work(window, policy):
    played = window(policy)
    played.prompt("Write it.")
    played.write("new.txt")
    played.write("SESSION.md", "too long\n" * 200_000)
    assert "could not seal" in played.answer("Written.")
    assert list(played.outcome()["work"]) == ["new.txt"]


def test_what_a_subagent_writes_while_a_prompt_is_handled_is_the_sessions(window, monkeypatch):
    played = window()
    read_files, begin_turn = Project._read_files, turns.begin_turn
    has_read = threading.Event()

    def read_and_tell(project):
        snapshot = read_files(project)
        has_read.set()
        return snapshot

    def write_first(session):
        assert has_read.wait(60)
        session.ask(Action.write("new.txt", str(played.repo.path)))
        played.repo.write("new.txt", "work\n")
        begin_turn(session)

    monkeypatch.setattr(Project, "_read_files", read_and_tell)
    monkeypatch.setattr(turns, "begin_turn", write_first)
    played.prompt("How is it going?")
    assert list(played.outcome()["work"] or ()) == ["new.txt"]
