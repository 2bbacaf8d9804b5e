import json
import os

import pytest
from support.repo import CHANGED, DRIFT, MISSING, READY, STALE, handoff

import passdown

TOOL = '[tools.files]\nversion = "git config -f tools/VERSION tool.version"\n'


def set_tool(repo, version):
    repo.write("tools/VERSION", f"[tool]\nversion = {version}\n")


def test_no_handoff_is_ready_to_stand_up_but_fails_a_check(repo):
    assert repo.outcome() == READY
    assert repo.outcome(command="check") == MISSING


def test_a_file_that_the_handoff_never_names_is_listed(sealed):
    sealed.write("billing/mail.py", "OUTBOX = ()\n")
    assert sealed.outcome() == CHANGED
    assert "billing/mail.py (+1 -1)" in sealed.briefing()
    assert sealed.outcome("--strict") == STALE


def test_an_artifact_edit_stops_even_with_its_size_and_time_kept(sealed):
    file = sealed.path / "templates/reminder.txt"
    before = file.stat()
    file.write_text("Overdue: {TOTAL}\n")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert sealed.outcome() == STALE
    assert sealed.findings() == {("artifact_changed", "templates/reminder.txt")}


@pytest.mark.parametrize(("policy", "expected"), [("any", STALE), ("never", CHANGED)])
def test_the_stale_policy(sealed, policy, expected):
    sealed.write("passdown.toml", f'[policy]\nstale = "{policy}"\n')
    sealed.write("billing/mail.py" if policy == "any" else "templates/reminder.txt", "new\n")
    assert sealed.outcome() == expected


def test_the_first_broken_invariant_is_the_cause_and_accept_clears_all(repo):
    repo.write("passdown.toml", TOOL)
    set_tool(repo, "files-v1")
    repo.seal(handoff(more="## Decisions\n- Round half up.\n"))
    repo.commit()
    repo.write("templates/reminder.txt", "other\n")
    assert repo.outcome() == STALE
    set_tool(repo, "files-v2")
    assert repo.outcome() == DRIFT
    repo.write("SESSION.md", repo.read("SESSION.md").replace("## Decisions\n- Round half up.", ""))
    assert repo.outcome() == MISSING
    stops = [f for f in repo.json("standup")["findings"] if f["level"] == "stop"]
    assert [f["subject"] for f in stops] == ["decisions", "tool files", "templates/reminder.txt"]
    assert (stops[1]["expected"], stops[1]["found"]) == ("files-v1", "files-v2")
    repo.run("accept", "--reason", "reviewed")
    assert repo.outcome() == READY
    assert "Round half up." in repo.briefing()
    repo.commit()
    assert repo.clone("other").outcome() == READY


def test_accept_covers_only_what_was_shown(sealed):
    sealed.write("templates/reminder.txt", "other\n")
    sealed.run("standup", code=3)
    sealed.write("tests/test_reminders.py", "other\n")
    assert "tests/test_reminders.py" in sealed.run("accept", code=3).stderr
    sealed.run("accept")
    assert sealed.outcome() == READY


def test_a_stopped_session_cannot_seal_its_way_out(sealed):
    sealed.write("templates/reminder.txt", "other\n")
    session = passdown.standup(sealed.path)
    with pytest.raises(passdown.Stopped):
        session.winddown(handoff())
    sealed.run("winddown", code=3)
    passdown.accept(sealed.path)
    assert session.verdict == "changed"
    assert session.winddown(handoff()).handoff == "SESSION.md"


def test_a_manifest_names_a_renamed_parameter_and_lets_a_schema_grow(repo):
    def manifest(*names):
        schema = {"properties": {n: {"type": "string"} for n in names}, "required": names[:1]}
        repo.write("tools.json", json.dumps([{"name": "write", "inputSchema": schema}]))

    repo.write("passdown.toml", '[tools.files]\nmanifest = "tools.json"\n')
    manifest("path")
    repo.seal()
    manifest("path", "mode")
    assert repo.outcome() == CHANGED
    manifest("file")
    assert repo.outcome() == DRIFT
    assert "write.path" in repo.briefing()
    assert "renamed to file" in repo.briefing()


def test_the_revision_setting(repo):
    repo.write("passdown.toml", 'revision = "git config data.version"\n')
    repo.git("config", "data.version", "d1")
    repo.seal()
    assert repo.json("export")["projectState"]["value"] == "d1"
    repo.git("config", "data.version", "d2")
    assert repo.outcome() == STALE


def test_a_review_of_the_prose_is_normal(sealed):
    text = sealed.read("SESSION.md").replace("Never recompute the fee", "Never hide the fee")
    sealed.write("SESSION.md", text)
    assert sealed.outcome() == READY
    assert "Never hide the fee" in sealed.briefing()


def test_an_unsealed_rewrite_is_judged_by_the_previous_seal(sealed):
    sealed.write("SESSION.md", handoff("None.", next_step="Rest."))
    sealed.commit()
    other = sealed.clone("other")
    assert other.outcome() == READY
    assert "Never recompute the fee" in other.briefing()
    other.write("templates/reminder.txt", "other\n")
    assert other.outcome() == STALE


def test_a_handoff_that_was_never_sealed_is_measured_against_its_commit(repo):
    repo.write("SESSION.md", handoff())
    repo.commit()
    assert repo.outcome() == READY
    repo.write("templates/reminder.txt", "other\n")
    repo.commit()
    assert repo.outcome() == STALE
    shallow = repo.clone("shallow", "--depth=1")
    assert shallow.outcome() == READY
    assert "this clone is shallow" in shallow.briefing()


@pytest.mark.parametrize(
    "text", [None, "", "## Status\n", "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> x1\n"]
)
def test_a_broken_handoff_stops_until_its_repair_is_accepted(sealed, text):
    (sealed.path / "SESSION.md").unlink()
    if text is not None:
        sealed.write("SESSION.md", text)
    assert sealed.outcome() == MISSING
    sealed.run("accept")
    assert sealed.outcome() == CHANGED
    assert sealed.outcome(command="check") == MISSING
    sealed.seal(handoff("None."))
    assert sealed.outcome() == READY
    assert "Never recompute the fee" in sealed.briefing()


def test_a_branch_that_never_had_a_handoff_is_not_missing_one(sealed):
    sealed.run("standup")
    sealed.git("checkout", "-q", "-b", "old", "HEAD^")
    assert sealed.outcome() == READY


def test_authority_only_narrows_until_a_person_widens_it(repo):
    repo.seal(handoff(more="## Permissions\n- read-only\n"))
    assert repo.seal(handoff())["permissions"] == "read-only"
    claimed = repo.seal(handoff(more="## Permissions\n- read-write\n"))
    assert claimed["permissions"] == "read-only"
    repo.write("SESSION.md", repo.read("SESSION.md").replace('"allow":[[]]', '"allow":[]'))
    assert passdown.standup(repo.path).authority.read_only
    repo.run("accept")
    assert not passdown.standup(repo.path).authority.read_only


def test_settings_that_grant_more_stop_and_those_that_grant_less_do_not(repo):
    repo.write("passdown.toml", '[permissions]\ndeny = ["run:git push*"]\n')
    repo.seal()
    repo.write("passdown.toml", '[permissions]\nmode = "read-only"\n')
    assert repo.outcome() == READY
    repo.write("passdown.toml", "")
    assert repo.outcome() == DRIFT
    assert repo.json("accept")["permissions"] == "read-write"
    assert repo.outcome() == READY


def test_restoring_permissions_overrules_the_handoffs_words(repo):
    repo.seal(handoff(more="## Permissions\n- deny `network`\n- Ask before deploying\n"))
    assert ("permission_not_enforced", "SESSION.md") in repo.findings()
    assert passdown.standup(repo.path).authority.deny == ("network",)
    repo.run("accept", "--restore-permissions")
    assert passdown.standup(repo.path).authority == passdown.Authority()


def test_the_briefing_is_bounded_and_says_what_it_left_out(sealed):
    kinds = ["constraint", "decision", "risk", "question", "dead-end"]
    rows = [f"- {kinds[n % 5]}: règle {n} {'très longue ' * 9}\n" for n in range(500)]
    sealed.write(".passdown/register.md", "".join(rows))
    briefing = sealed.briefing()
    assert 8000 < len(briefing.encode()) <= 9000
    assert briefing.startswith("Read .passdown/register.md")
    assert "tests/test_reminders.py" in briefing
    shown = briefing.count("[r-")
    assert f"risks ({100 - shown})" in briefing.partition("Left out for length")[2]


def test_check_changes_nothing_on_disk(sealed):
    def disk():
        files = sealed.path.rglob("*")
        return {f: (f.stat().st_mtime_ns, f.is_file() and f.read_bytes()) for f in files}

    sealed.write("billing/mail.py", "edited\n")
    sealed.write("stray.txt", "new\n")
    before = disk()
    sealed.run("check")
    assert disk() == before


@pytest.mark.parametrize("text", ["\n", "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> x1\n"])
@pytest.mark.parametrize("was_sealed", [False, True])
def test_committing_a_broken_handoff_does_not_mend_it(repo, text, was_sealed):
    if was_sealed:
        repo.seal()
        repo.commit()
    repo.write("SESSION.md", text)
    repo.commit()
    assert repo.outcome() == MISSING


def test_what_an_application_supplied_outlives_a_seal_made_without_it(tmp_path):
    def stand_up(tool, revision):
        return passdown.standup(tmp_path, tools={"mail": tool}, revision=revision)

    (tmp_path / "unrelated.txt").write_text("x")
    with stand_up("v1", "r1") as session:
        session.winddown(handoff())
    assert [finding.code for finding in passdown.check(tmp_path).findings] == ["supplied_unchecked"]
    passdown.winddown(tmp_path, handoff(next_step="Rest."))
    found = [stand_up(*given).cause for given in (("v1", "r1"), ("v2", "r1"), ("v1", "r2"))]
    assert found == [None, "tool_drift", "stale_state"]
