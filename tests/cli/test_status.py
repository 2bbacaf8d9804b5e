"""`passdown status` says how far behind the handoff is, and what still holds."""

from support.host_events import Host
from support.repo import handoff
from support.scripted_agents import Script, add


def rows(repo, *args):
    lines = repo.run("status", *args).stdout.splitlines()
    return {line[:13].strip(): line[13:] for line in lines}


def test_a_fresh_handoff_is_not_behind(sealed):
    shown = rows(sealed)
    assert "behind by" not in shown and " old, sealed " in shown["handoff"]
    assert shown["verdict"] == "ready"
    assert shown["next"] == "Get `tests/test_reminders.py` passing."
    facts = sealed.json("status")
    assert (facts["behind"], facts["requests"], facts["since"]) == (False, 0, None)


def test_commits_files_and_requests_are_counted_but_never_quoted(sealed):
    host = Host(sealed)
    host.start()
    host.prompt("Rename the zebra.")
    host.stop("The zebra is renamed.")
    host.prompt("Now the okapi.")
    sealed.write("billing/fees.py", "RATE = 0.03\n")
    sealed.commit("Raise the rate")
    sealed.write("README.md", "More\n")
    shown = rows(sealed)
    assert shown["behind by"] == "1 commit, 2 changed files, 2 requests in the trail"
    assert "may be done" in shown["next"]
    assert "goal" not in shown  # it would be that same step, without the doubt
    for flags in ((), ("--json",), ("--entries",)):
        page = sealed.run("status", *flags).stdout
        assert "zebra" not in page and "okapi" not in page


def test_talk_alone_puts_a_handoff_behind(sealed):
    Host(sealed).prompt("Forget that step.")
    assert sealed.json("status")["behind"]
    assert rows(sealed)["verdict"].startswith("ready: the next session can go on, and its briefing")
    sealed.run("prune", "--trail")
    assert not sealed.json("status")["behind"]


def test_an_accepted_change_is_still_behind(stale):
    assert rows(stale)["verdict"] == "stop (stale_state)"
    stale.run("accept")
    assert rows(stale)["behind by"] == "1 commit, 1 changed file"


def test_an_inherited_goal_and_history_are_told_apart(repo):
    repo.seal(handoff(more="## Goal\nShow fees everywhere.\n## Decisions\n- Round half up.\n"))
    assert rows(repo)["goal"] == "Show fees everywhere."
    repo.seal(handoff("None.", next_step="Ship it."))
    shown = rows(repo)
    assert shown["goal"].startswith("Show fees everywhere. (inherited")
    assert (shown["in force"], shown["history"]) == ("1 constraint", "1 decision")
    assert repo.json("status")["goal_inherited"]
    assert "Round half up" in repo.run("status", "--entries").stdout


def test_a_runs_session_is_told_in_words(repo):
    add(repo, "two")
    Script(repo).run()
    said = "UTC, the agent command worked unattended on task `two`, and its work passed"
    assert rows(repo)["last session"].endswith(said)
