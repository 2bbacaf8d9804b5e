import json
import re
import subprocess

import pytest
from support.host_events import Host
from support.repo import MISSING, READY, STALE, handoff
from support.scripted_agents import SOLVES, Script, add, results, statuses

import passdown


def wind_down(repo, text, *args):
    repo.run("winddown", "--from", "-", *args, stdin=text)


def work_on(repo, name):
    repo.git("switch", "-q", "-c", f"work/{name}", "main")
    wind_down(repo, handoff(f"- Dropped rule {name}"))
    repo.run("note", "risk", f"Noted risk {name}")
    repo.commit(f"Begin {name}")
    add(repo, name)
    Script(repo).run("--task", name)
    more = f"## Decisions\n- Decision {name}\n"
    wind_down(repo, handoff(f"- Stated rule {name}", more, next_step=f"Step {name}."))
    repo.commit(f"Finish {name}")


def bring_in(repo, name, how):
    branch = f"work/{name}"
    if how == "rebase":
        repo.git("rebase", "main", branch)
    repo.git("switch", "-q", "main")
    repo.git("merge", "--squash" if how == "squash" else "--no-edit", branch)
    repo.commit(f"Merge {name}")


@pytest.mark.parametrize("how", ["merge", "squash", "rebase"])
@pytest.mark.parametrize("team", [(), ("--team",)], ids=["shared", "team"])
def test_two_branches_come_together_with_nothing_lost(sealed, team, how):
    sealed.run("init", *team)
    sealed.write("passdown.toml", sealed.read("passdown.toml").replace('"pytest -q"', ""))
    sealed.commit()
    for name in "AB":
        work_on(sealed, name)
    for name in "BA":
        bring_in(sealed, name, how)
    if team:
        assert "Stated rule A" in sealed.briefing()
        assert sealed.json("prune")["removed"] == ["handoffs/work/A.md", "handoffs/work/B.md"]
        sealed.commit()
    other = sealed.clone("other")
    assert other.outcome()[0] != "stop"
    assert statuses(other) == {"A": "done", "B": "done"}
    briefing = other.briefing()
    for entry in ("Dropped rule", "Stated rule", "Noted risk", "Decision"):
        assert [briefing.count(f"{entry} {name}") for name in "AB"] == [1, 1]
    assert briefing.count("Never recompute the fee") == 1
    steps = re.findall(r"(?m)^Step \w", briefing), re.findall(r'step was: "Step \w', briefing)
    assert tuple(map(len, steps)) == ((0, 0) if team else (1, 1))


def test_one_task_worked_on_twice_keeps_both_attempts_and_the_better_outcome(repo):
    repo.run("init")
    repo.write("passdown.toml", "")
    add(repo, "A")
    repo.commit()
    for branch, body in (("good", SOLVES), ("poor", "")):
        repo.git("switch", "-q", "-c", branch, "main")
        Script(repo, body).run("--attempts", "1", code=None)
    repo.git("merge", "--no-edit", "good")
    assert (statuses(repo), results(repo, "A")) == ({"A": "done"}, ["passed", "failed"])


def test_a_task_finished_on_both_sides_keeps_one_sides_flags(repo):
    repo.run("init")
    repo.write("passdown.toml", "")
    add(repo, "A")
    repo.commit()
    for branch in ("one", "two"):
        repo.git("switch", "-q", "-c", branch, "main")
        Script(repo, SOLVES).run()
        task = repo.json("task", "show", "A")
        repo.write(".passdown/tasks/A.json", json.dumps(task | {"flags": [branch]}))
        repo.commit()
    repo.git("merge", "--no-edit", "one")
    assert repo.json("task", "show", "A")["flags"] == ["two"]


def test_a_merge_keeps_what_either_side_gave_up(sealed):
    sealed.run("init")
    sealed.commit()
    for branch, more in (("narrow", "## Permissions\n- deny network\n"), ("newer", "")):
        sealed.git("switch", "-q", "-c", branch, "main")
        sealed.seal(handoff(more=more, next_step=f"{branch}."))
        sealed.commit()
    sealed.git("merge", "--no-edit", "narrow")
    assert passdown.standup(sealed.path).authority.deny == ("network",)


def test_another_tools_json_with_new_rules_on_both_sides_is_left_to_the_person(repo):
    def seal(*rules):
        repo.write("HANDOFF.json", json.dumps({"next_steps": ["Go on."], "rules": rules}))
        repo.run("winddown")
        repo.commit()

    seal()
    repo.run("init")
    repo.commit()
    for branch, rule in (("one", "Never push"), ("two", "Ask before mailing")):
        repo.git("switch", "-q", "-c", branch, "main")
        seal(rule)
    done = subprocess.run(["git", "merge", "one"], cwd=repo.path, capture_output=True, text=True)
    assert "HANDOFF.json is another tool's JSON" in done.stderr
    left = repo.read("HANDOFF.json")
    assert "Never push" in left and "Ask before mailing" in left


def test_uninstall_takes_the_merge_driver_out(repo):
    before = repo.read(".git/config")
    repo.run("init")
    assert repo.git("check-attr", "merge", "SESSION.md").endswith("passdown")
    repo.run("uninstall")
    assert repo.read(".git/config") == before
    assert not (repo.path / ".git/info/attributes").exists()


@pytest.fixture
def team(repo):
    repo.seal(handoff(more="## Goal\nShow fees\n## Permissions\n- deny network\n"))
    repo.run("init", "--team")
    repo.commit()
    return repo


def test_a_new_branch_gets_its_parents_handoff_as_background(team):
    assert team.outcome() == READY
    team.git("switch", "-q", "-c", "fix/pdf")
    team.write("templates/reminder.txt", "this branch's\n")
    assert team.outcome() == READY
    briefing = team.briefing()
    assert "Background from the branch main:\n- Its status: The reminder shows the fee." in briefing
    assert "Never recompute" in briefing
    wind_down(team, handoff("None."))
    contract = team.json("export")
    assert (contract["goal"], contract["denied"]) == ("Show fees", ["network"])
    assert (team.path / "handoffs/fix/pdf.md").exists()


def test_a_session_that_changes_branch_hands_off_there(team):
    host = Host(team)
    host.start()
    host.shell("git switch -c fix")
    team.git("switch", "-q", "-c", "fix")
    host.write("README.md")
    assert "handoffs/fix.md" in host.stop()
    host.write("handoffs/fix.md", handoff())
    host.stop()
    assert "passdown seal" in team.read("handoffs/fix.md")


def test_prune_leaves_what_is_not_merged_or_not_ours(team):
    team.write("handoffs/README.md", "Ours.\n")
    team.git("switch", "-q", "-c", "parent")
    wind_down(team, handoff())
    team.commit()
    team.git("switch", "-q", "-c", "child")
    assert team.json("prune")["removed"] == []
    team.git("switch", "-q", "main")
    team.git("merge", "parent")
    assert team.json("prune", "--dry-run")["removed"] == ["handoffs/parent.md"]
    assert team.git("status", "--porcelain") == ""


def test_a_pull_request_in_ci_is_checked_or_only_warned_about(team, monkeypatch):
    team.git("switch", "-q", "--detach")
    monkeypatch.setenv("GITHUB_HEAD_REF", "main")
    assert team.outcome(command="check") == READY
    monkeypatch.setenv("GITHUB_HEAD_REF", "a-strangers-branch")
    assert team.outcome(command="check") == MISSING
    assert team.json("check", "--warn", code=0)["verdict"] == "stop"


def test_handoffs_for_two_tickets_are_independent(repo):
    one, two = (("--handoff", f"tickets/{n}.md") for n in (1, 2))
    wind_down(repo, "## Next\nEdit `billing/fees.py`.\n## Constraints\n- Rule one\n- Both\n", *one)
    wind_down(repo, "## Next\nEdit `billing/mail.py`.\n## Constraints\n- Rule two\n- Both\n", *two)
    wind_down(repo, "## Next\nEdit `billing/fees.py`.\n## Permissions\nread-only\n", *one)
    wind_down(repo, "## Next\nEdit `billing/mail.py`.\n", *two)
    repo.commit()
    assert (repo.outcome(*one), repo.outcome(*two)) == (READY, READY)
    both = next(e for e in repo.json("status", *one)["entries"] if e["text"] == "Both")
    repo.run("retire", both["id"], "--reason", "over", *one)
    assert repo.json("export", *one)["constraints"] == ["Rule one"]
    assert sorted(repo.json("export", *two)["constraints"]) == ["Both", "Rule two"]
    repo.write("billing/fees.py", "other\n")
    assert repo.outcome(*one) == STALE
    assert repo.json("winddown", *two, code=0)["permissions"] == "read-write"
