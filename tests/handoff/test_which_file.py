"""Which of a project's files is its handoff, when nobody names one."""

import os
import subprocess

import pytest
from support.repo import READY, Repo, handoff

from passdown.project import Project

NOTE = "## Status\nHalf done.\n## Next steps\nSend the reminders.\n"


def chosen(repo):
    return Project(repo.path).handoff_name


def commit_each(repo, *names):
    for name in names:
        repo.write(name, NOTE)
        repo.commit()


@pytest.mark.parametrize("abandoned", ["SESSION.md", "SESSION_SUMMARY.md", "HANDOFF_2031-01-01.md"])
def test_the_file_that_is_kept_up_beats_an_abandoned_one(repo, abandoned):
    repo.write(abandoned, f"{NOTE}See `billing/fees.py`.\n")
    repo.commit()
    repo.write("billing/fees.py", "RATE = 0.03\n")
    commit_each(repo, "claude-progress.txt")
    assert repo.outcome() == READY
    assert f"claude-progress.txt, which was read; not read: {abandoned}" in repo.briefing()
    assert repo.json("init")["imports"][0] == "passdown import claude-progress.txt"
    for name in ("claude-progress.txt", "SESSION.md"):
        assert repo.git("check-attr", "merge", name).endswith("passdown")


@pytest.mark.parametrize("folder", ["", "apps/shop/"])
def test_what_is_not_committed_is_the_most_recent(repo, folder):
    repo.write(f"{folder}passdown.toml", "")
    commit_each(repo, f"{folder}NEXT_SESSION.md", f"{folder}HANDOFF.md")
    project = Repo(repo.path / folder)
    assert chosen(project) == "HANDOFF.md"
    project.write("NEXT_SESSION.md", f"{NOTE}Then rest.\n")
    assert chosen(project) == "NEXT_SESSION.md"
    repo.git("add", "-A")
    assert chosen(project) == "NEXT_SESSION.md"
    repo.commit()
    project.write("task_plan.md", NOTE)
    assert chosen(project) == "task_plan.md"


@pytest.mark.parametrize("git", [True, False])
@pytest.mark.parametrize(
    "names",
    [
        (".planning/phases/10-ship/.continue-here.md", ".planning/phases/9-list/.continue-here.md"),
        ("SESSION_NOTES_2026-03-01.md", "HANDOFF_2026-02-28.md"),
        ("handoffs/2026-03-01/mail.md", "handoffs/2026-02-28/fees.md"),
        ("SESSION.md", "HANDOFF.md", "SESSION_HANDOFF.md", "progress.txt"),
    ],
)
def test_the_name_settles_what_git_cannot(tmp_path, names, git):
    repo = Repo.create(tmp_path / "project", dict.fromkeys(names, NOTE), git=git)
    assert chosen(repo) == names[0]


def test_the_newest_of_many_undated_handoffs(repo):
    for first in "abcdefgh":
        for second in "abcdefgh":
            repo.write(f"handoffs/{first}{second}.md", NOTE)
    repo.commit()
    commit_each(repo, "handoffs/zone [é].md")
    commit_each(repo, "handoffs/README.md", "handoffs/TEMPLATE.md", "handoffs/make.py")
    assert chosen(repo) == "handoffs/zone [é].md"


@pytest.mark.parametrize(
    "name",
    ["CONTINUITY.md", "progress.txt", "task_plan.md", "thoughts/shared/handoffs/db/schema.yaml"],
)
def test_these_names_need_no_familiar_heading(repo, name):
    repo.write(name, "The upload tests failed before this work.\n")
    assert f"{name}, which was read" in repo.briefing()


@pytest.mark.parametrize("name", ["SESSION.md", "NEXT_SESSION.md"])
def test_a_seal_settles_it_even_once_it_is_overwritten(repo, name):
    repo.write(name, handoff())
    repo.run("winddown")
    repo.write("HANDOFF.md", NOTE)
    assert chosen(repo) == name
    assert ("handoff_found", "handoff") not in repo.findings()
    repo.write(name, NOTE)
    assert chosen(repo) == name, "the seal is only in the store"
    repo.run("winddown")
    repo.commit()
    repo.write(name, f"{NOTE}Then rest.\n")
    repo.commit()
    commit_each(repo, "progress.txt")
    assert chosen(repo.clone("clone")) == name, "the seal is only in an earlier commit"


def test_a_session_file_beside_another_sealed_one_is_named(repo):
    repo.write("HANDOFF.md", handoff())
    repo.run("winddown")
    repo.write("SESSION.md", NOTE)
    assert "HANDOFF.md, which was read; not read: SESSION.md" in repo.briefing()
    repo.run("import", "SESSION.md")
    assert chosen(repo) == "SESSION.md"


def test_a_page_that_shows_a_seal_is_not_sealed(repo):
    repo.write("docs/handoff.md", "# Seals\n```\n<!-- passdown seal 1\n{}\n-->\n```\n")
    commit_each(repo, "SESSION.md")
    assert chosen(repo) == "SESSION.md"


def cost_of_check(repo, monkeypatch):
    """How many commands ran, and whether the folder of notes was searched."""
    commands, folders = [], []
    popen, scandir = subprocess.Popen, os.scandir
    with monkeypatch.context() as patch:
        patch.setattr(subprocess, "Popen", lambda c, **k: commands.append(c) or popen(c, **k))
        patch.setattr(os, "scandir", lambda path: folders.append(str(path)) or scandir(path))
        repo.json("check")
    return len(commands), any(folder.endswith("notes") for folder in folders)


@pytest.mark.parametrize("seal_is_in", ["the file", "the store", "git"])
def test_a_sealed_project_costs_no_more_than_one_that_names_its_handoff(
    repo, monkeypatch, seal_is_in
):
    repo.seal()
    repo.write("notes/HANDOFF.md", NOTE)
    if seal_is_in == "git":
        repo.commit()
        repo = repo.clone("clone")
    if seal_is_in != "the file":
        repo.write("SESSION.md", NOTE)
    repo.write("passdown.toml", 'handoff = "SESSION.md"\n')
    named, _ = cost_of_check(repo, monkeypatch)
    repo.write("passdown.toml", "")
    assert cost_of_check(repo, monkeypatch) == (named, False)


def test_more_candidates_cost_no_more_git_commands(repo, monkeypatch):
    commit_each(repo, "notes/handoffs/a.md", "notes/handoffs/b.md")
    few = cost_of_check(repo, monkeypatch)
    commit_each(repo, *(f"notes/handoffs/{name}.md" for name in "cdef"))
    assert cost_of_check(repo, monkeypatch) == few
