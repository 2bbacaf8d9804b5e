"""The briefing: the author's words whole, what has happened since, and nothing untrue."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.host_events import Host
from support.repo import CHANGED, READY, STALE, Repo, handoff

DECLARED = '[policy]\nstale = "declared"\nwinddown = "due"\n'
TEAMMATE = ("--author", "Teammate <teammate@example.invalid>")
STEP = "tests/test_reminders.py"
TEMPLATE = "templates/reminder.txt"


@pytest.fixture
def project(repo):
    repo.write("passdown.toml", DECLARED)
    repo.seal(handoff(more=f"## Artifacts\n- {TEMPLATE}\n"))
    repo.commit("Hand off")
    return repo


def change(repo, path, subject, *options):
    repo.write(path, f"{subject}\n")
    repo.git("add", path)
    repo.git("commit", "-qm", subject, *options)


def subjects(repo):
    since = repo.json("check")["since"]
    return [commit["subject"] for commit in since["commits"]] if since else []


def test_only_an_untouched_project_matches(project):
    assert "The handoff matches the project." in project.briefing()
    assert project.json("standup")["since"] is None
    project.write("notes.txt", "new\n")
    assert project.outcome() == READY
    assert project.findings() == {("handoff_behind", "SESSION.md")}
    assert "matches" not in project.briefing()


def test_a_commit_is_told_with_author_subject_and_size_and_stops_nothing(project):
    change(project, STEP, "Capture the mail", *TEAMMATE)
    assert project.outcome() == CHANGED
    told = f'by Teammate, "Capture the mail": {STEP} (+1 -1), which the next step names'
    assert told in project.briefing()
    assert "may be done or replaced" in project.briefing()
    assert project.json("check")["since"]["files"] == [STEP]


@pytest.mark.parametrize("policy", ["declared", "artifacts", "any"])
def test_a_declared_artifact_stops_and_the_finding_says_who_changed_it(project, policy):
    project.write("passdown.toml", f'[policy]\nstale = "{policy}"\n')
    change(project, TEMPLATE, "Shorten the reminder", *TEAMMATE)
    assert project.outcome() == STALE
    found = project.json("check")["findings"][0]["found"]
    assert re.fullmatch(r'changed \(\+1 -1\) in \w{7} by Teammate, "Shorten the reminder"', found)


def test_a_session_that_was_cut_off_is_no_excuse_for_a_declared_artifact(project):
    host = Host(project)
    host.start()
    host.write("README.md")
    project.write(TEMPLATE, "by hand\n")
    assert project.outcome() == STALE


@pytest.mark.parametrize("command", ["accept", "winddown"])
def test_sealing_the_same_words_again_hides_no_commit(project, command):
    change(project, TEMPLATE, "Shorten the reminder")
    project.run(command)
    project.commit("Seal again")
    for checkout in (project, project.clone("other")):
        assert checkout.outcome() == READY
        assert subjects(checkout) == ["Shorten the reminder"]
        assert "matches" not in checkout.briefing()
    project.seal(handoff(next_step="Rest."))
    assert subjects(project) == []


def test_an_acceptance_in_the_chat_leaves_the_tree_clean_until_the_wind_down(project):
    change(project, TEMPLATE, "Shorten the reminder")
    host = Host(project)
    host.start()
    host.prompt("passdown accept --reason it is meant")
    assert project.git("status", "--short") == ""
    assert project.outcome() == CHANGED
    assert project.clone("other").outcome() == STALE
    host.write("SESSION.md", handoff(next_step="Rest."))
    host.stop()
    assert '"accepted":"it is meant"' in project.read("SESSION.md")


def test_wider_permissions_that_were_accepted_in_the_chat_hold_and_are_sealed(repo):
    repo.write("passdown.toml", '[permissions]\ndeny = ["network"]\n')
    repo.seal()
    repo.write("passdown.toml", "")
    host = Host(repo)
    host.start()
    host.prompt("passdown accept")
    assert repo.json("status")["permissions"] == "read-write"
    assert repo.seal(handoff(next_step="Rest."))["permissions"] == "read-write"


def test_commits_that_only_record_the_sealed_work_do_not_count(repo):
    repo.write("billing/fees.py", "RATE = 0.03\n")
    repo.write("billing/new.py", "NEW = 1\n")
    repo.seal()
    repo.git("commit", "-qam", "The edit")
    repo.commit("The new file, and the handoff")
    repo.run("note", "risk", "Slow")
    repo.commit("A note")
    assert repo.json("check")["since"] is None
    repo.git("reset", "-q", "--soft", "HEAD~3")
    repo.commit("Squashed")
    assert repo.clone("other").json("check")["since"] is None


def test_commits_outside_the_projects_folder_do_not_count(repo):
    inner = Repo.create(repo.path / "app", {"passdown.toml": DECLARED, "a.py": "1\n"}, git=False)
    repo.commit()
    inner.seal()
    change(repo, "README.md", "Outside")
    change(repo, "app/a.py", "Inside")
    assert subjects(inner) == ["Inside"]


def test_a_long_history_keeps_the_newest_commit_then_those_on_named_files(project):
    change(project, STEP, "Touch the step")
    for number in range(20):
        change(project, f"other/{number}.txt", f"Other {number}")
    lines = [line for line in project.briefing().split("\n") if re.match(r"- \w{7} by", line)]
    assert "Other 19" in lines[0] and "Touch the step" in lines[1]
    assert f"{21 - len(lines)} more commits" in project.briefing()


@pytest.mark.parametrize("bring_in", [("rebase", "main"), ("merge", "--no-edit", "main")])
def test_a_branch_keeps_its_own_handoff_and_hears_of_the_other(repo, bring_in):
    repo.run("init")
    repo.seal()
    repo.commit()
    repo.git("switch", "-qc", "feature")
    for step in ("Start the feature.", "Finish the feature."):
        change(repo, "billing/fees.py", f"Work: {step}")
        repo.seal(handoff(next_step=step))
        repo.commit()
    repo.git("switch", "-q", "main")
    change(repo, "README.md", "Fix a typo")
    repo.seal(handoff(next_step="Release it."))
    repo.commit()
    repo.git("switch", "-q", "feature")
    repo.git(*bring_in)
    assert "\nFinish the feature.\n" in repo.read("SESSION.md")
    assert re.findall('step was: "(.*?)"', repo.briefing()) == ["Release it."]
    assert subjects(repo) == ["Fix a typo"]


LINES = st.sampled_from(
    [
        *("## Next steps", "# Title", "```", "~~~", "## Also in force", "<next>", "", "| a | b |"),
        *(
            "Suite: 48 passed.",
            "- Never push.",
            "  - [ ] nested",
            "不要修改生产数据库。",
            "x" * 300,
        ),
    ]
)


@settings(max_examples=25)
@given(st.lists(LINES, min_size=1, max_size=40), st.integers(0, 60))
def test_a_handoff_of_up_to_5000_bytes_arrives_whole(tmp_path_factory, lines, rules):
    repo = Repo.create(tmp_path_factory.mktemp("whole"), {}, git=False)
    text = "\n".join(["Where we are.", *lines]).encode()[:5000].decode(errors="ignore").strip()
    repo.write("SESSION.md", text)
    repo.write(".passdown/register.md", "".join(f"- Rule {n} {'y' * 200}\n" for n in range(rules)))
    briefing = repo.briefing()
    assert briefing.count(f"\n{text}\n") == 1
    assert len(briefing.encode()) <= 9000
    shown = len(re.findall(r"(?m)^- Rule \d", briefing))
    assert briefing.startswith("Read .passdown/register.md") == (shown < rules)


def filler(title):
    return f"## {title}\n" + f"{title} has a long account of ordinary things.\n" * 40


def test_a_long_handoff_keeps_its_step_and_rules_and_says_what_to_read(repo):
    topics = "".join(filler(f"Topic {letter}") for letter in "ABCDEFGH")
    old_plan = "## Next steps\n" + "- An old plan.\n" * 400
    repo.seal(f"## Next action\nShip it.\n{topics}{old_plan}## Working rules\n- Never push.\n")
    briefing = repo.briefing()
    assert len(briefing.encode()) <= 9000
    assert "## Next action\nShip it.\n" in briefing and "- Never push.\n" in briefing
    assert re.search(r'The rest is in SESSION.md.*"Topic \w" \(line \d+\)', briefing)


def test_of_a_file_that_grows_the_sections_added_last_are_kept(repo):
    topics = [filler(f"Topic {letter}") for letter in "ABCDEFGH"]
    for text in ("".join(topics), "".join([*topics[:6], "## Zed\nA new gap.\n", *topics[6:]])):
        repo.write("SESSION.md", text)
        repo.commit()
    assert "A new gap." in repo.briefing()


def test_constraints_that_are_cut_from_the_file_open_the_briefing(repo):
    repo.seal(handoff("".join(f"- Keep rule {number} {'z' * 90}.\n" for number in range(150))))
    assert repo.briefing().startswith("Read SESSION.md before any write")


def test_another_tools_log_is_left_alone_and_ours_goes_beside_it(repo):
    log = "".join(f"## 2026-03-0{day}\n- Built part {day}\n" for day in range(1, 4))
    repo.write("progress.txt", log)
    repo.commit()
    host = Host(repo)
    assert "Built part 3" in host.start()
    host.write("progress.txt", log + "## 2026-03-04\n- Built part 4\n")
    host.write("a.txt")
    assert "Replace the whole text of SESSION.md" in host.stop()
    assert "another tool's log" in repo.run("winddown", code=2).stderr
    host.write("SESSION.md", handoff())
    host.stop()
    assert "passdown seal" in repo.read("SESSION.md")
    assert repo.read("progress.txt").endswith("- Built part 4\n")


def test_a_crowded_briefing_keeps_its_bound_and_some_of_every_part(project):
    project.seal("## Next action\nShip it.\n" + "".join(filler(f"Topic {n}") for n in "ABCDEFGH"))
    project.write(".passdown/register.md", "".join(f"- Rule {n} {'y' * 200}\n" for n in range(60)))
    project.commit()
    for number in range(15):
        change(project, f"other/{number}.txt", f"Other {number} {'w' * 100}")
    host = Host(project)
    host.start()
    for number in range(8):
        host.prompt(f"Request {number} {'é' * 900}")
    briefing = Host(project, session="s2").start()
    assert len(briefing.encode()) <= 9000
    for told in ("Read .passdown/register.md", "Other 14", "Request 7", "Ship it.", "- Rule 59"):
        assert told in briefing


def test_two_dated_topics_are_no_log(repo):
    text = "# Plan\n## Scope (agreed 2026-05-04)\nThe export.\n## Limits (as of 2026-05-04)\nOne.\n"
    assert "appended_log" not in [finding["code"] for finding in repo.seal(text)["findings"]]
