"""No crash, race, merge or read-only store loses an entry."""

import itertools
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support.repo import PASSDOWN, READY, Repo, handoff

KILLER = [sys.executable, str(Path(__file__).parents[1] / "support/killed_winddown.py")]
OLD = "Never recompute the fee in a template."
NEW = "Keep amounts in whole cents."
LAST = "Send mail only on weekdays."


def in_force(repo):
    return {entry["text"] for entry in repo.json("status")["entries"]}


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
@pytest.mark.parametrize("piped", [False, True])
def test_kill_9_at_every_write(repo, tmp_path, piped):
    repo.seal()  # never committed, so git cannot help
    before, text = repo.read("SESSION.md"), handoff(f"- {NEW}")
    if not piped:
        repo.write("SESSION.md", before := text)
    for step in itertools.count(1):
        copy = Repo(shutil.copytree(repo.path, tmp_path / str(step)))
        command = [*KILLER, str(step), copy.path, "winddown", *(["--from", "-"] * piped)]
        done = subprocess.run(command, cwd=copy.path, input=text.encode(), capture_output=True)
        if done.returncode == 0:
            break
        assert done.returncode == -signal.SIGKILL, done.stderr
        after = copy.read("SESSION.md")
        assert after == before or (after.startswith(text) and after.endswith("-->\n"))
        assert copy.outcome("--strict") == READY
        expected = {OLD, NEW} if NEW in after else {OLD}
        assert expected <= in_force(copy)
        copy.seal(handoff(f"- {LAST}"))
        assert expected | {LAST} <= in_force(copy)
        assert "passdown-tmp" not in copy.git("status", "--porcelain", "-uall")
    assert step > 10


def test_eight_winddowns_at_once(sealed, tmp_path):
    rules = [f"Leave table {n} alone." for n in range(8)]
    processes = []
    for n, rule in enumerate(rules):
        (tmp_path / f"{n}.md").write_text(handoff(f"- {rule}"))
        command = [*PASSDOWN, "winddown", "--from", tmp_path / f"{n}.md"]
        processes.append(subprocess.Popen(command, cwd=sealed.path, stdout=subprocess.DEVNULL))
    assert [process.wait() for process in processes] == [0] * 8
    assert in_force(sealed) == {OLD, *rules}
    assert sealed.read("SESSION.md").count("<!-- passdown seal") == 1
    assert sealed.outcome("--strict") == READY


def test_a_store_that_cannot_be_written(repo):
    repo.write(".git/passdown", "")  # a file in its place stops root too, which a mode would not
    repo.seal()
    repo.seal(handoff(f"- {NEW}"))
    repo.run("note", "risk", "The PDF has no test")
    assert repo.outcome("--strict") == READY
    assert "store" not in repo.git("status", "--porcelain", "-uall")
    (repo.path / ".git/passdown").unlink()
    repo.seal(handoff(f"- {LAST}"))
    repo.seal(handoff("None."))
    assert in_force(repo) == {OLD, NEW, LAST, "The PDF has no test"}


def test_a_damaged_store_is_an_empty_one(sealed):
    sealed.run("standup")
    for file in (sealed.path / ".git/passdown").rglob("*"):
        if file.is_file():
            file.write_bytes(b"\xff{")
    assert sealed.outcome() == READY
    sealed.seal(handoff(f"- {NEW}"))
    assert in_force(sealed) == {OLD, NEW}


@pytest.mark.parametrize("side", ["--ours", "--theirs"])
@pytest.mark.parametrize("finished", [True, False])
def test_the_losing_side_of_a_merge_keeps_its_entries(sealed, side, finished):
    sealed.git("branch", "other")
    for branch, rule in (("other", NEW), ("main", LAST)):
        sealed.git("switch", "-q", branch)
        sealed.seal(handoff(f"- {rule}"))
        sealed.commit()
    subprocess.run(["git", "merge", "other"], cwd=sealed.path, capture_output=True)
    sealed.git("checkout", side, "SESSION.md")
    if finished:
        sealed.commit("Merge")
    sealed.run("winddown")
    assert in_force(sealed) == {OLD, NEW, LAST}


def test_a_rewrite_that_was_committed_unsealed_keeps_its_entries(sealed):
    for rule in (NEW, LAST):
        sealed.write("SESSION.md", handoff(f"- {rule}"))
        sealed.commit()
    clone = sealed.clone("copy")
    clone.seal(handoff("None."))
    assert in_force(clone) == {OLD, NEW, LAST}


def test_an_entry_that_a_review_struck_out_stays_out(sealed):
    sealed.write("SESSION.md", sealed.read("SESSION.md").replace(OLD, NEW))
    sealed.commit("Review")
    sealed.run("standup")
    sealed.seal(handoff("None."))
    assert in_force(sealed) == {NEW}


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
@pytest.mark.parametrize(
    "arguments",
    [["note", "constraint", NEW], ["task", "add", "Send mail"], ["init", "--host", "claude"]],
    ids=lambda arguments: arguments[0],
)
def test_a_rerun_clears_what_a_killed_command_left(repo, tmp_path, arguments):
    leftovers = 0
    for step in itertools.count(1):
        copy = Repo(shutil.copytree(repo.path, tmp_path / str(step)))
        command = [*KILLER, str(step), copy.path, *arguments]
        if subprocess.run(command, cwd=copy.path, capture_output=True).returncode == 0:
            break
        leftovers += "passdown-tmp" in copy.git("status", "--porcelain", "-uall")
        subprocess.run([*PASSDOWN, *arguments], cwd=copy.path, capture_output=True, check=True)
        assert "passdown-tmp" not in copy.git("status", "--porcelain", "-uall")
    assert leftovers
