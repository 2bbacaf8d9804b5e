"""What `winddown --commit` takes, leaves out and refuses."""

import json
import subprocess

import pytest
from support.repo import READY, handoff

TOKEN = "ghp_" + "a1B2" * 9
FEES = "billing/fees.py"


def commit(repo, text):
    """The files that were left out, and why."""
    repo.write("SESSION.md", text)
    findings = repo.json("winddown", "--commit", "--yes", code=0)["findings"]
    return {f["subject"]: f["found"] for f in findings if f["code"] == "not_committed"}


def conflict(repo, command):
    repo.git("switch", "-qc", "other")
    repo.write(FEES, "RATE = 0.03\n")
    if command == "stash pop":
        repo.git("stash", "-q")
    else:
        repo.commit()
    repo.git("switch", "-q", "main")
    repo.write(FEES, "RATE = 0.04\n")
    repo.commit()
    done = subprocess.run(["git", *command.split()], cwd=repo.path, capture_output=True)
    assert done.returncode == 1


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("merge other", "merge"),
        ("rebase other", "rebase"),
        ("cherry-pick other", "cherry-pick"),
        ("stash pop", "change"),
    ],
)
def test_an_open_conflict_is_briefed_and_never_committed(sealed, command, named):
    conflict(sealed, command)
    said = f"an unfinished {named}, with conflicts in {FEES}"
    head = sealed.git("rev-parse", "HEAD")
    assert said in sealed.briefing()
    assert said in sealed.run("winddown", "--commit", "--yes", code=1).stderr
    assert sealed.git("rev-parse", "HEAD") == head
    assert sealed.git("ls-files", "--unmerged")


def test_a_merge_is_open_until_it_is_concluded(sealed):
    conflict(sealed, "merge other")
    sealed.git("add", "-A")
    assert "git merge --continue" in sealed.run("winddown", "--commit", "--yes", code=1).stderr
    sealed.write(FEES, "RATE = 0.05\n")
    sealed.commit()
    assert commit(sealed, handoff()) == {}
    assert sealed.outcome() == READY


@pytest.mark.parametrize("name", [".env.local", "config/credentials.json", "tls/server.key"])
@pytest.mark.parametrize("staged", [False, True])
def test_a_store_of_secrets_stays_out(repo, name, staged):
    repo.write(name, "x\n")
    if staged:
        repo.git("add", name)
    assert list(commit(repo, handoff(next_step=f"Fill in `{name}`."))) == [name]
    assert name not in repo.git("ls-tree", "-r", "--name-only", "HEAD")
    assert repo.read(name) == "x\n"


@pytest.mark.parametrize("name", [".env.example", "billing/secrets.py", "billing/tax.py"])
def test_new_work_goes_in(repo, name):
    repo.write(name, "x\n")
    assert commit(repo, handoff(f"- Risk: {name} is untested.", next_step=f"Finish {name}.")) == {}
    assert repo.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    "text",
    [
        handoff("- Leave notes.txt alone."),
        handoff(next_step="Read notes.txt, but don't commit it."),
        handoff(next_step="Go on. notes.txt should not be committed."),
    ],
)
def test_a_file_that_is_only_mentioned_stays_out_until_it_is_added(repo, text):
    repo.write("notes.txt", "mine\n")
    assert list(commit(repo, text)) == ["notes.txt"]
    assert repo.git("status", "--porcelain") == "?? notes.txt"
    repo.git("add", "notes.txt")
    assert commit(repo, text) == {}
    assert repo.git("status", "--porcelain") == ""


def test_a_contract_is_read_the_same_way(repo):
    repo.seal()
    contract = repo.json("export")
    contract |= {"artifacts": ["tax.py"], "constraints": ["Leave notes.txt alone."]}
    repo.write("tax.py", "x\n")
    repo.write("notes.txt", "mine\n")
    repo.write("state.json", json.dumps(contract))
    repo.run("winddown", "--handoff", "state.json", "--commit", "--yes")
    assert repo.git("status", "--porcelain") == "?? notes.txt"


def test_only_a_new_secret_keeps_a_tracked_file_out(repo):
    repo.write(FEES, f"RATE = 0.02\nKEY = '{TOKEN}'\n")
    assert "line 2" in commit(repo, handoff())[FEES]
    assert TOKEN not in repo.git("log", "-p")
    repo.commit()
    repo.write(FEES, f"RATE = 0.03\nKEY = '{TOKEN}'\n")
    assert commit(repo, handoff(next_step="Go on.")) == {}
    assert repo.git("status", "--porcelain") == ""
