"""Old versions of git, and clones that lack their files' history."""

import os
import shutil

import pytest
from support.repo import handoff

# git as it was: before 2.31, `rev-parse` printed the flag that it did not know.
OLD_GIT = """#!/bin/sh
case "$1 $2" in
"version "|"--version ") echo "git version {version}"; exit;;
"rev-parse --path-format=absolute") test {version} = 2.30.2 && echo "$2";;
esac
exec "{git}" "$@"
"""


@pytest.mark.skipif(os.name == "nt", reason="the stand-in is a shell script")
@pytest.mark.parametrize(("version", "commands"), [("2.30.2", ["check"]), ("2.31.0", [])])
def test_an_old_git_is_named(sealed, tmp_path, monkeypatch, version, commands):
    sealed.run("task", "add", "Invoice", "--check", "false")
    sealed.commit()
    (tmp_path / "git").write_text(OLD_GIT.format(version=version, git=shutil.which("git")))
    (tmp_path / "git").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    said = f"This is git {version[:4]}, and passdown needs 2.32."
    assert said in sealed.run("doctor", code=1).output
    assert said in sealed.run("run", "--agent-command", "true", code=2).output
    for command in commands:
        assert said in sealed.run(command, code=2).output


@pytest.mark.parametrize("squashed", [False, True])
def test_a_partial_clone_fetches_little(repo, tmp_path, monkeypatch, squashed):
    repo.git("config", "uploadpack.allowFilter", "true")
    for step in range(15):
        repo.write("SESSION.md", handoff(next_step=f"Do step {step}."))
        repo.commit()
    repo.seal()
    repo.git("commit", "-qam", "Hand off", *(["--amend"] if squashed else []))
    repo.write("billing/mail.py", "OUTBOX = [1]\n")
    repo.commit()
    clone = repo.clone("clone", "--filter=blob:none")
    monkeypatch.setenv("GIT_TRACE", str(tmp_path / "trace"))
    assert ("file_changed", "billing/mail.py") in clone.findings()
    assert (tmp_path / "trace").read_text().count("built-in: git fetch") <= (6 if squashed else 2)
