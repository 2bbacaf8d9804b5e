"""How long each entry lasts, what ends it, and which rewrites are refused."""

import random

import pytest
from support.host_events import Host
from support.repo import Repo, handoff

import passdown

HISTORY = "From earlier handoffs (may be superseded):"


def test_a_dropped_constraint_stays_and_the_other_kinds_become_history(repo):
    more = "## Decisions\n- Use cron\n## Dead ends\n- Polling\n## Goal\nShip the export\n"
    repo.seal(handoff("- Never push.\n- Risk: `fees.py` has no test.", more))
    repo.run("note", "decision", "Amounts are cents")
    repo.seal(handoff("None."))
    in_force, _, history = repo.briefing().partition(HISTORY)
    assert "Never push." in in_force and "Amounts are cents" in in_force
    assert "Goal, inherited from an earlier handoff of 20" in in_force
    assert history.index("1 old risk") < history.index("Polling") < history.index("Use cron")
    assert "has no test" not in in_force + history
    assert "Use cron" in repo.json("export")["decisions"]
    host = Host(repo)
    host.start()
    assert host.context("PreToolUse", **host.write_call("README.md")) == ""
    assert "has no test" in host.context("PreToolUse", **host.write_call("billing/fees.py"))


def test_no_longer_true_ends_an_agents_entry_and_not_a_persons(repo):
    repo.seal(handoff("- Keep the old mailer."))
    [agents] = repo.json("status")["entries"]
    persons = repo.json("note", "constraint", "Never push")
    ids = f"- {agents['id']}: it is gone\n- `{persons['id']}`: no need\n- c-00000000: what\n"
    sealed = repo.seal(handoff("None.", f"## No longer true\n{ids}"))
    assert [(e["text"], e["retired"]) for e in sealed["ended"]] == [(agents["text"], "it is gone")]
    assert [f["code"] for f in sealed["findings"]] == ["entry_not_ended"] * 2
    assert [entry["text"] for entry in repo.json("status")["entries"]] == ["Never push"]


def test_a_constraint_with_a_rule_is_enforced_at_once_and_until_a_person_ends_it(sealed):
    host = Host(sealed)
    host.start()
    entry = sealed.json("note", "constraint", "Only I push", "--deny", "run:git push*")
    assert f'"Only I push" [{entry["id"]}]' in host.shell("git push")
    sealed.seal(handoff(next_step="Rest."))
    later = Host(sealed, session="s2")
    later.start()
    assert "Only I push" in later.shell("git push origin")
    sealed.run("retire", entry["id"], "--reason", "trusted now")
    assert later.shell("git push") == ""
    assert "not a rule" in sealed.run("note", "constraint", "x", "--deny", "push", code=2).stderr


def test_an_agent_cannot_lift_a_rule_that_it_noted(sealed):
    entry = passdown.note(sealed.path, "constraint", "No network", deny=["network"])
    host = Host(sealed)
    host.start()
    assert host.shell(f"passdown retire {entry.id} --reason x")
    assert sealed.seal(handoff(more=f"## No longer true\n- {entry.id}: x\n"))["ended"] == []


def test_a_rule_against_touching_a_file_comes_with_the_command_that_enforces_it(repo):
    [offer] = repo.seal(handoff("- Do not touch `billing/mail.py`."))["findings"]
    assert offer["fix"].endswith("--deny write:billing/mail.py")


@pytest.mark.parametrize(
    ("rewrite", "code", "warning"),
    [
        (lambda old: old + "## Later\nDid more.\n", 1, None),
        (lambda old: old + "\nUpdate: did more.\n", 1, None),
        (lambda old: old + "- Never use floats.\n", 0, None),
        (lambda old: old + "## Decisions\n- Round half up.\n", 0, None),
        (lambda old: "## Evening\nDid more.\n" + old, 0, "appended_log"),
        (lambda old: old.replace("fee.", "fee!") + old, 0, "appended_log"),
    ],
)
def test_only_text_added_after_the_whole_handoff_is_refused(sealed, rewrite, code, warning):
    sealed.write("SESSION.md", rewrite(handoff()))
    reply = sealed.json("winddown", code=code)
    assert [f["code"] for f in reply.get("findings", [])] == ([warning] if warning else [])


def test_a_step_that_is_copied_forward_past_a_commit_gets_a_warning(sealed):
    assert sealed.seal(handoff("- One more rule."))["findings"] == []
    sealed.write("README.md", "more\n")
    sealed.commit()
    assert [f["code"] for f in sealed.seal(handoff())["findings"]] == ["next_step_unchanged"]


def test_fifty_rewrites_keep_every_rule_and_settle_nothing_the_other_way(tmp_path):
    repo = Repo.create(tmp_path / "project", git=False)
    chance = random.Random(12)
    rules = {}
    for day in range(50):
        rules[day] = f"Never edit module m{day}."
        stated = [rules[day]]
        ended = ""
        if day % 5 == 4:  # in other words, with the old wording ended by its id
            old = chance.choice(sorted(rules)[:-1])
            ended = (
                f"## No longer true\n- {passdown.Entry('constraint', rules[old]).id}: reworded\n"
            )
            rules[old] = f"Module m{old} is frozen since day {day}."
            stated.append(rules[old])
        text = handoff(
            "".join(f"- {rule}\n" for rule in stated) + f"- Risk: part {day} is slow.",
            f"## Decisions\n- The queue is Q{day}, not Q{day - 1}\n"
            f"## Open questions\n- Keep Q{day}?\n{ended}",
            f"Do step {day}.",
        )
        passdown.winddown(repo.path, text)
    briefing = repo.briefing()
    in_force, _, history = briefing.partition(HISTORY)
    assert text.strip() in briefing
    assert [in_force.count(rule) for rule in rules.values()] == [1] * 50
    assert in_force.count("Never edit module") + in_force.count("is frozen") == 50
    assert (in_force.count("The queue is"), in_force.count("Keep Q")) == (1, 1)
    assert 0 < len(history.partition("\n\n")[0].encode()) <= 1500
