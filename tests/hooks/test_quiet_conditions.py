"""Each thing that rules out the quiet path, played with the short cut and without it."""

import errno
import os
import shutil
from unittest import mock

import pytest
from support.host_events import Host
from support.quiet_window import Window, make_project, watch_quiet_path
from support.repo import Repo, handoff

from passdown.hooks import lifecycle, quiet_trail
from passdown.records.host_process import this_process
from passdown.sessions import due
from passdown.store import layout, store
from passdown.system.atomic import write_atomic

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


def full_disk_for(name, module):
    def write(path, *data, **how):
        if os.path.basename(path) == name:
            raise OSError(errno.ENOSPC, "No space left on device")
        write_atomic(path, *data, **how)

    return mock.patch.object(module, "write_atomic", write)


def ignore(w, name):
    w.repo.write(".git/info/exclude", f"{name}\n")
    w.repo.git("rm", "-q", "--cached", name)
    w.persons_commit()
    w.turn("Look.")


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
    w.repo.write("mine.txt", "mine\n")
    with full_disk_for(layout.RECORD, store):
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
def prompt_repeated_or_with_no_words(w):
    w.prompt("Go on.")
    w.prompt("Go on.")
    w.said.append(len(w.outcome()["turns"]) * ".")
    w.prompt("")


@case()
def second_end_with_the_same_words_or_others_or_none(w):
    w.stop("Done.")
    w.stop("One more thing.")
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


@case(says="Do not undo it")
def warning_that_waits_for_the_next_prompt(w):
    w.script("db/schema.sql", "1\n")
    w.stop("Generated.", permission_mode="plan")
    w.write("new.txt")
    w.stop("Written.")
    w.prompt("Go on.")


@case("never")
def trail_at_its_bound(w):
    for number in range(9):
        w.prompt(f"Point {number}. " * 440)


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
    ignore(w, "passdown.toml")
    w.repo.write("passdown.toml", "[policy]\ntrail = false\n")
    w.turn("This is private.")


@case()
def linked_settings_turn_the_trail_off(w):
    if os.name == "nt":
        pytest.skip("needs a symbolic link")
    link = w.repo.path / "passdown.toml"
    link.symlink_to(link.replace(w.repo.path.parent / "shared.toml"))
    w.turn("Look.")
    link.write_text("[policy]\ntrail = false\n")
    w.turn("This is private.")


@case()
def person_amends_a_commit(w):
    w.repo.write("billing/fees.py", "RATE = 0.03\n")
    w.persons_git("commit", "-qa", "--amend", "--no-edit")
    build(w)


@case()
def person_edits_and_stashes(w):
    w.repo.write("billing/fees.py", "RATE = 0.03\n")
    build(w)
    w.persons_git("stash", "-q")
    build(w)


@case()
def person_switches_where_git_keeps_no_log(w):
    w.repo.git("config", "core.logAllRefUpdates", "false")
    shutil.rmtree(w.repo.path / ".git/logs")
    w.repo.git("branch", "side")
    w.turn("Look.")
    w.persons_git("symbolic-ref", "HEAD", "refs/heads/side")
    w.prompt("Go on.")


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
    w.turn("Go on.")


@case()
def turn_ends_after_its_session(w):
    w.write("new.txt")
    w.end()
    w.stop("Written.")
    w.prompt("Go on.")


@case()
def session_ends_while_a_prompt_is_handled(w):
    leeway = due.leeway
    w.repo.write("mine.txt", "mine\n")
    with mock.patch.object(due, "leeway", lambda *given: w.end() or leeway(*given)):
        w.prompt("Look.")
    w.prompt("Go on.")


@case()
def work_goes_on_after_a_wind_down(w):
    w.write("SESSION.md", NEW_HANDOFF)
    w.repo.run("winddown")
    w.write("new.txt")
    w.answer("Written.")
    w.prompt("Go on.")


@case()
def talk_goes_on_after_another_window_was_briefed(w):
    other = Host(w.repo, session="s2")
    other.start()
    w.turn("One more thing.")
    other.wind_down(NEW_HANDOFF)


@case(says="more has been said")
def disk_fills_once_the_words_are_kept(w):
    with full_disk_for(layout.QUIET, quiet_trail):
        w.prompt("A long plan. " * 240)
    w.answer("Noted.")


@case()
def person_edits_an_ignored_handoff(w):
    ignore(w, "SESSION.md")
    w.repo.write("SESSION.md", w.repo.read("SESSION.md").replace("shows the", "has no"))
    build(w)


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
