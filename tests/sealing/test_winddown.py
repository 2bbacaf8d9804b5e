import json

import jsonschema
import pytest
from support.days import files_holding
from support.repo import DRIFT, MISSING, READY, STALE, handoff

import passdown

CONTRACT = {
    "goal": "Show the fee",
    "decisions": [{"text": "Round half up", "status": "settled"}],
    "constraints": ["Never recompute the fee"],
    "artifacts": ["templates/reminder.txt", {"url": "https://example.invalid/spec"}],
    "permissions": ["write:templates/**", "run"],
    "unresolved": "unknown",
    "toolConfig": {"name": "", "version": "", "mode": ""},
    "projectState": {"kind": "commit-or-hash", "value": "", "checkedAt": ""},
    "ticket": 7,
}


def from_json(repo, code=0, **changes):
    return repo.run("winddown", "--from", "-", stdin=json.dumps(CONTRACT | changes), code=code)


def test_the_authors_text_is_left_as_it_was(repo):
    text = "# Notes\r\n\r\n" + handoff(more="## Weather\n* fine  \n").replace("\n", "\r\n")
    repo.seal(text)
    repo.run("winddown")
    saved = (repo.path / "SESSION.md").read_bytes().decode()
    assert saved.startswith(text)
    assert saved.count("<!-- passdown seal") == 1
    assert "\n" not in saved.replace("\r\n", "")


def test_a_constraint_outlives_twenty_rewrites_until_it_is_retired(sealed):
    for n in range(20):
        sealed.seal(handoff("None.", next_step=f"Step {n}."))
    assert sealed.briefing().count("- Never recompute the fee in a template.") == 1
    (entry,) = sealed.json("status")["entries"]
    sealed.run("retire", entry["id"], "--reason", "templates are gone")
    sealed.seal(handoff("None."))
    assert "recompute" not in sealed.briefing()


def test_a_register_line_with_a_bottomless_comment_is_still_an_entry(sealed):
    sealed.write(".passdown/register.md", f'- risk: Mail is slow <!-- {{"x":{"[" * 200_000} -->\n')
    assert "Mail is slow" in [entry["text"] for entry in sealed.json("status")["entries"]]


def test_a_line_that_a_person_deletes_from_the_register_stays_deleted(sealed):
    sealed.seal(handoff("None."))
    lines = sealed.read(".passdown/register.md").splitlines()
    sealed.write(".passdown/register.md", "\n".join(x for x in lines if "recompute" not in x))
    sealed.seal(handoff("None."))
    assert "recompute" not in sealed.briefing()


@pytest.mark.parametrize(
    ("new", "kept"),
    [
        ("Do not retry more than 3 times", 1),
        ("Never retry more than 5 times.", 2),
        ("Retry more than 3 times.", 2),
    ],
)
def test_a_rewording_replaces_its_original_and_a_changed_rule_does_not(repo, new, kept):
    repo.seal(handoff("- Never retry more than 3 times."))
    assert len(repo.seal(handoff(f"- {new}"))["reworded"]) == 2 - kept
    assert len(repo.json("export")["constraints"]) == kept


def test_an_answer_closes_a_question_and_stays_as_a_decision(repo):
    repo.seal(handoff("None.", "## Open questions\n- Which rounding?\n"))
    (question,) = repo.json("status")["entries"]
    repo.run("answer", question["id"], "Half up")
    contract = repo.json("export")
    assert (contract["unresolved"], contract["decisions"]) == (
        [],
        ["Which rounding? Answer: Half up"],
    )


@pytest.mark.parametrize("addition", [handoff(next_step="More."), "\n## Session 2\nMore work.\n"])
def test_appending_is_refused(sealed, addition):
    text = sealed.read("SESSION.md") + addition
    sealed.write("SESSION.md", text)
    assert "Replace the whole file" in sealed.run("winddown", code=1).stderr
    assert sealed.read("SESSION.md") == text


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("too_long", handoff(more="## Notes\n" + "word " * 400)),
        ("wish_list", handoff(next_step="- One\n- Two\n- Three")),
        ("changelog_status", "## Status\nAdded a. Fixed b. Removed c.\n## Next\nGo.\n"),
    ],
)
def test_poor_writing_is_a_warning(repo, code, text):
    assert [finding["code"] for finding in repo.seal(text)["findings"]] == [code]


def test_a_secret_reaches_no_file_but_the_private_copy(repo):
    secret = "ghp_" + "a1B2" * 9
    repo.write("SESSION.md", handoff(f"- Use {secret} for the API"))
    assert secret not in repo.briefing()
    repo.run("winddown")
    repo.run("note", "risk", f"{secret} leaks")
    repo.seal(handoff("None."))
    [holder] = files_holding(repo, secret)
    assert (repo.path / holder).parent == repo.path / ".git/passdown/earlier"


def test_where_the_goal_comes_from(repo):
    assert repo.seal(handoff(next_step="First."))["goal"] == "First."
    assert repo.seal(handoff(next_step="Second."))["goal"] == "Second."
    repo.seal(handoff(more="## Goal\nShow fees\n"))
    repo.seal()
    assert repo.seal()["goal"] == "Show fees"
    repo.write("passdown.toml", 'goal = "From settings"\n')
    assert repo.seal()["goal_from"] == "the settings"


def test_json_goes_in_and_comes_out_as_it_stands(repo):
    from_json(repo)
    exported = repo.json("export")
    jsonschema.validate(exported, repo.json("schema"))
    stamped = {key: exported[key] for key in ("toolConfig", "projectState")}
    assert exported == CONTRACT | stamped
    assert stamped["projectState"]["value"].startswith("tree-sha256:")
    assert repo.outcome() == READY


@pytest.mark.parametrize("key", [key for key in CONTRACT if key != "ticket"])
def test_a_key_missing_from_json_is_missing_context(repo, key):
    repo.write("h.json", json.dumps(CONTRACT))
    repo.run("winddown", "--handoff", "h.json")
    assert repo.outcome("--handoff", "h.json") == READY
    data = json.loads(repo.read("h.json"))
    del data[key]
    repo.write("h.json", json.dumps(data))
    assert repo.outcome("--handoff", "h.json") == MISSING
    assert key in repo.run("winddown", "--from", "h.json", code=1).stderr
    repo.run("accept", "--handoff", "h.json")
    assert repo.outcome("--handoff", "h.json") == READY


def test_a_pinned_commit_stands_for_its_content(repo):
    from_json(repo, projectState={"kind": "commit", "value": repo.git("rev-parse", "HEAD")})
    repo.commit()
    assert repo.outcome() == READY
    assert repo.clone("shallow", "--depth=1").outcome() == READY
    repo.write("README.md", "other\n")
    assert repo.outcome() == STALE
    repo.run("accept")
    assert repo.outcome() == READY


def test_a_tool_pin_stops_or_says_that_it_cannot_be_checked(repo):
    from_json(repo, toolConfig={"name": "files", "version": "files-v1"})
    assert repo.outcome() == READY
    assert repo.findings() == {("pin_unchecked", "toolConfig")}
    repo.write("passdown.toml", '[tools.files]\nversion = "echo files-v2"\n')
    assert repo.outcome() == DRIFT


@pytest.mark.parametrize("name", ["files", "revision"])
def test_a_tool_that_cannot_be_read_is_a_warning(repo, name):
    repo.write("passdown.toml", f'[tools.{name}]\nversion = "exit 1"\n')
    [warning] = repo.seal()["findings"]
    assert (warning["code"], warning["subject"]) == ("tool_unreadable", name)


def test_an_empty_list_of_permissions_means_none(repo):
    from_json(repo, permissions=[])
    assert passdown.standup(repo.path).authority.read_only


def test_two_sessions_that_both_seal_lose_neither_text(sealed):
    first, second = passdown.standup(sealed.path), passdown.standup(sealed.path)
    first.winddown(handoff("- Keep the first rule", next_step="First step."))
    (finding,) = second.winddown(handoff("- Keep the second rule")).findings
    assert finding.code == "sealed_meanwhile"
    assert "Keep the first rule" in sealed.briefing()
    earlier = (sealed.path / ".git/passdown/earlier").iterdir()
    assert any("First step." in f.read_text() and f.name in finding.fix for f in earlier)


def test_commit_shows_the_diff_and_asks(sealed):
    sealed.write("SESSION.md", handoff(next_step="Add a PDF test."))
    sealed.write("billing/fees.py", "RATE = 0.03\n")
    sealed.write("stray.txt", "mine\n")
    declined = sealed.run("winddown", "--commit", stdin="n\n", code=1)
    assert "+Add a PDF test." in declined.stderr
    assert sealed.git("log", "-1", "--format=%s") == "Hand off"
    sealed.run("winddown", "--commit", stdin="y\n")
    assert sealed.git("status", "--porcelain") == "?? stray.txt"
    assert sealed.clone("other").outcome() == READY


@pytest.mark.parametrize("ending", ["git add -u", "exit 1"])
def test_commit_reseals_after_a_formatter(repo, ending):
    file = "templates/reminder.txt"
    repo.git_hook("pre-commit", f"grep -q tidy {file} && exit 0\necho tidy >> {file}\n{ending}")
    repo.write("SESSION.md", handoff())
    repo.run("winddown", "--commit", "--yes")
    assert repo.git("status", "--porcelain") == ""
    assert repo.git("rev-list", "--count", "HEAD") == "2"
    assert repo.clone("other").outcome() == READY


def test_a_label_in_the_status_is_not_taken_for_the_goal(repo):
    repo.write("passdown.toml", 'goal = "Show fees"\n')
    repo.seal(handoff().replace("The reminder shows the fee.", "Tasks: 3 open."))
    contract = repo.json("export")
    assert (contract["goal"], contract["status"]) == ("Show fees", "Tasks: 3 open.")


def test_a_rule_that_an_import_drops_binds_its_own_handoff_alone(sealed):
    sealed.write("side.md", handoff("- Never touch the side folder."))
    sealed.run("winddown", "--handoff", "side.md")
    sealed.write("../new.md", handoff("- Another rule."))
    sealed.run("import", "../new.md", "--handoff", "side.md")
    assert "side folder" in sealed.json("standup", "--handoff", "side.md")["briefing"]
    assert "side folder" not in sealed.briefing()
