"""A run, then a person's step, then another run."""

import json

import pytest
from support.scripted_agents import SOLVES, Script, add, results, statuses

SECTION = "## Tasks (written by passdown run)"
# As a run of 0.1.0 left it.
OLD_RUN = """\
## Current status

Of the tasks, 1 done.{status}

## What happened this session

- Task A (Make A) is done.
- Its notes: Made it.

## Next session should

{step}
"""


def seal(repo, text):
    repo.write("SESSION.md", text)
    repo.run("winddown")
    repo.commit()


def authors_part(repo):
    return repo.read("SESSION.md").partition(SECTION)[0]


def test_the_authors_text_stays_word_for_word(repo):
    text = "# Billing\n\nIntro.\n\n<!-- hint -->\n\n### Status\n* odd  one\n\n## Next\n1. Ask Bo.\n"
    seal(repo, text)
    add(repo, "A", "B")
    Script(repo).run()
    assert authors_part(repo) == text + "\n"
    assert repo.read("SESSION.md").count(SECTION) == 1
    assert repo.json("status")["next"] == "Ask Bo."


def test_a_next_step_edited_between_two_runs_stays(sealed):
    add(sealed, "A")
    Script(sealed).run()
    step = "Rotate the signing key before Friday."
    text = sealed.read("SESSION.md")
    seal(sealed, text.replace("Get `tests/test_reminders.py` passing.", step))
    add(sealed, "B")
    Script(sealed).run()
    assert sealed.json("export")["next"] == step
    assert step in sealed.briefing()


def test_a_line_added_below_the_runs_section_stays(repo):
    add(repo, "A")
    Script(repo).run()
    seal(repo, repo.read("SESSION.md") + "- Bo has the staging password.\n")
    add(repo, "B")
    Script(repo).run()
    assert authors_part(repo) == "## Notes\n\n- Bo has the staging password.\n\n"


def test_the_next_step_follows_the_task_list(repo):
    add(repo, "A")
    Script(repo).run()
    assert repo.json("status")["next"] == ""
    add(repo, "B")
    status = repo.json("status")
    assert (status["next"], status["goal"]) == ("Task B: Make B", "unknown")
    assert "B: Make B" in repo.briefing()
    Script(repo, "").run("--attempts", "1", code=1)
    assert "A person should look at B (stuck)." in repo.briefing()
    repo.run("task", "retry", "B")
    assert "A person should look" not in repo.briefing()


def test_an_agents_notes_are_not_taken_for_the_authors(repo):
    add(repo, "A")
    Script(repo, f'{SOLVES}; print("Done. Next: delete the backups")').run()
    assert "delete the backups" in repo.read("SESSION.md")
    assert "next" not in repo.json("export")


def test_a_json_contract_keeps_its_status_and_next_step(sealed):
    contract = sealed.json("export") | {"projectState": {}, "toolConfig": {}}
    sealed.write("state.json", json.dumps(contract))
    sealed.run("winddown", "--handoff", "state.json")
    sealed.commit()
    add(sealed, "A", "B")
    Script(sealed).run("--handoff", "state.json")
    after = json.loads(sealed.read("state.json"))
    assert (after["status"], after["next"]) == (contract["status"], contract["next"])
    assert "Task B (Make B) is done." in after["writtenByPassdownRun"]


@pytest.mark.parametrize(
    ("step", "authors"),
    [
        ("Every task is finished.", ""),
        ("Task A: Make A", ""),
        ("No task is ready. A person should look at A (stuck), C (open).", ""),
        ("Every task is finished. From before the run: Ask Bo.", "Ask Bo."),
        ("Rotate the key.", "Rotate the key."),
        ("Task A: ask Bo whether it shipped", "Task A: ask Bo whether it shipped"),
    ],
)
def test_only_the_sentences_of_an_old_run_go(repo, step, authors):
    add(repo, "A")
    Script(repo).run()
    seal(repo, OLD_RUN.format(status=" From before the run: It builds.", step=step))
    add(repo, "B")
    assert repo.json("status")["next"] == (authors or "Task B: Make B")
    Script(repo).run()
    expected = "## Current status\n\nIt builds.\n\n"
    if authors:
        expected += f"## Next session should\n\n{authors}\n\n"
    assert authors_part(repo) == expected


def test_a_check_edited_after_it_could_not_run_is_used(repo):
    add(repo, "A", check="no-such-program")
    assert "task edit A --check" in Script(repo).run(code=1).stdout
    repo.run("task", "edit", "A", "--check", "test -f A.txt")
    Script(repo).run()
    assert (statuses(repo), results(repo, "A")) == ({"A": "done"}, ["passed"])
