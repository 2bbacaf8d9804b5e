"""What an author is told about secrets, and how they get their words back."""

import os

import pytest
from support.repo import handoff

TOKEN = "ghp_" + "a1B2" * 9
DOUBTFUL = "Summer" + "2031"
TEXT = handoff(f"- Use {TOKEN} for the API.\n- The demo password is {DOUBTFUL}.")


def by_code(report):
    return {finding["code"]: finding for finding in report["findings"]}


def private_copy(repo):
    (copy,) = repo.path.rglob("*-unredacted.md")
    return copy


def test_a_certain_secret_goes_and_a_doubtful_one_stays(repo):
    findings = by_code(repo.seal(TEXT))
    assert repo.read("SESSION.md").startswith(TEXT.replace(TOKEN, "[redacted]"))
    assert findings["secret_redacted"]["found"] == "line 8 (GitHub token)"
    assert findings["secret_suspected"]["found"].endswith(": line 9 (password)")
    assert TOKEN not in str(findings)
    assert DOUBTFUL not in str(findings)


def test_the_author_can_get_the_words_back(repo):
    fix = by_code(repo.seal(TEXT))["secret_redacted"]["fix"]
    copy = private_copy(repo)
    assert str(copy) in fix
    assert copy.read_text() == TEXT
    assert os.name == "nt" or copy.stat().st_mode & 0o077 == 0


def test_the_copy_stays_out_of_git_when_the_store_cannot_take_it(repo):
    repo.write(".git/passdown/earlier", "in the way")
    repo.seal(TEXT)
    assert private_copy(repo).read_text() == TEXT
    repo.commit()
    assert TOKEN not in repo.git("log", "-p")


def test_check_names_both_lines_and_changes_nothing(repo):
    repo.write("SESSION.md", TEXT)
    found = by_code(repo.json("check"))["secret_suspected"]["found"]
    assert "line 8" in found
    assert "line 9" in found
    assert repo.read("SESSION.md") == TEXT


@pytest.mark.parametrize("source", ["SESSION.md", "notes/old.md"])
def test_import_does_as_wind_down_does(repo, source):
    repo.write(source, TEXT)
    repo.run("import", source, "--dry-run")
    assert not list(repo.path.rglob("*-unredacted.md"))
    findings = by_code(repo.json("import", source, code=0))
    assert findings["secret_redacted"]["subject"] == source
    assert "line 8" in findings["secret_redacted"]["found"]
    assert "secret_suspected" in findings
    assert {copy.read_text() for copy in repo.path.rglob("*-unredacted.md")} == {TEXT}


def test_a_seal_is_not_suspected(repo):
    repo.write("api_key", "x\n")
    repo.commit()
    repo.seal(handoff(next_step="Read `api_key`."))
    assert "secret_suspected" not in by_code(repo.json("check"))
