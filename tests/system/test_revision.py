"""The revision follows content: what leaves the content alone must never stop a session."""

import os
import shutil

import pytest
from support.repo import CHANGED, FILES, READY, STALE, Repo, handoff

from passdown.project import Project
from passdown.system import revision

TEMPLATE = "templates/reminder.txt"
LOCAL_URLS = ("-c", "protocol.file.allow=always")


def naming(text):
    return handoff(next_step=text)


def listing_artifacts(*names):
    return handoff(more="## Artifacts\n" + "".join(f"- {name}\n" for name in names))


def test_a_seal_of_uncommitted_work_survives_commit_amend_touch_and_squash(repo):
    repo.git("switch", "-qc", "work")
    repo.write(TEMPLATE, "Overdue: {total} and {fee}\n")
    repo.write("billing/new.py", "NEW = 1\n")
    (repo.path / "README.md").unlink()
    repo.seal()
    assert repo.outcome("--strict") == READY
    repo.commit()
    assert repo.outcome("--strict") == READY
    repo.git("commit", "-q", "--amend", "-m", "Other words")
    for name in (TEMPLATE, "billing/fees.py"):
        os.utime(repo.path / name, (1, 1))
    assert repo.outcome("--strict") == READY
    repo.git("switch", "-q", "main")
    repo.git("merge", "--squash", "work")
    repo.commit("Squashed")
    assert repo.outcome("--strict") == READY
    assert repo.clone("copy").outcome("--strict") == READY


@pytest.mark.parametrize("options", [(), ("--depth", "1"), ("-c", "core.autocrlf=true")])
def test_clones_agree_whatever_strays_lie_on_either_side(repo, options):
    repo.write("run.bat", "echo one\r\necho two\r\n")
    repo.commit()
    repo.write("scratch.txt", "mine\n")
    repo.seal(naming("Port `run.bat`."))
    repo.git("add", "SESSION.md")
    repo.git("commit", "-qm", "Hand off")
    clone = repo.clone("copy", *options)
    clone.write("notes.txt", "theirs\n")
    for name in (TEMPLATE, "run.bat"):
        os.utime(clone.path / name)
    assert clone.outcome() == clone.outcome("--strict") == READY
    clone.write(TEMPLATE, "Overdue: {TOTAL}\n")
    assert clone.outcome() == STALE


def test_a_stray_that_comes_changes_or_goes_never_stops(repo):
    repo.write("scratch.txt", "one\n")
    repo.seal()
    repo.write("templates/other.txt", "new\n")
    assert repo.outcome("--strict") == READY
    repo.write("scratch.txt", "two\n")
    assert repo.outcome("--strict") == CHANGED
    (repo.path / "scratch.txt").unlink()
    assert repo.outcome("--strict") == READY


@pytest.mark.parametrize("count", [2, 130])
def test_untracked_files_may_be_committed_later(repo, count):
    for n in range(count):
        repo.write(f"new/{n}.py", f"N = {n}\n")
    repo.seal(naming("Finish `new/1.py`."))
    repo.commit()
    clone = repo.clone("copy")
    assert repo.outcome("--strict") == clone.outcome("--strict") == READY
    for side in (repo, clone):
        side.write("billing/mail.py", "changed\n")
        assert side.findings() == {("file_changed", "billing/mail.py")}


def test_a_named_file_that_was_never_committed_stops_a_clone(repo):
    repo.write("new.py", "N = 1\n")
    assert repo.seal(naming("Finish `new.py`."))["findings"][0]["code"] == "artifact_untracked"
    repo.git("add", "SESSION.md")
    repo.git("commit", "-qm", "Hand off")
    assert ("artifact_missing", "new.py") in repo.clone("copy").findings()


def test_a_clone_names_what_changed_and_a_shallow_one_says_that_it_cannot(sealed):
    sealed.write("billing/mail.py", "changed\n")
    sealed.commit()
    assert sealed.clone("full").findings() == {("file_changed", "billing/mail.py")}
    shallow = sealed.clone("shallow", "--depth", "1")
    assert shallow.outcome() == CHANGED
    assert shallow.findings() == {("project_moved", "project")}


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_artifact_that_git_was_told_to_overlook(sealed, flag):
    sealed.git("update-index", flag, TEMPLATE)
    assert sealed.outcome() == READY
    sealed.write(TEMPLATE, "other\n")
    assert sealed.findings() == {("artifact_changed", TEMPLATE)}
    (sealed.path / TEMPLATE).unlink()
    assert sealed.findings() == {("artifact_missing", TEMPLATE)}


def test_a_sparse_checkout_is_no_loss(sealed):
    sealed.git("sparse-checkout", "set", "--sparse-index", "billing")
    assert not (sealed.path / TEMPLATE).exists()
    assert sealed.outcome("--strict") == READY


@pytest.mark.parametrize(("heading", "outcome"), [("Notes", READY), ("Artifacts", STALE)])
def test_an_ignored_log_counts_only_if_it_is_listed(repo, heading, outcome):
    repo.write(".gitignore", "*.log\n")
    repo.write("server.log", "up\n")
    repo.seal(naming("Go on.") + f"## {heading}\n- `server.log`\n")
    repo.write("server.log", "up\ndown\n")
    assert repo.outcome() == outcome


def test_an_ignored_artifact_binds_only_the_checkout_that_sealed_it(repo):
    repo.write(".gitignore", "*.env\n")
    repo.write("local.env", "PORT=1\n")
    repo.commit()
    repo.seal(naming("Read `local.env`."))
    repo.commit()
    clone = repo.clone("copy")
    project = Project(clone.path)
    project.store.save_files(project.snapshot().tracked)  # as any checkpoint does
    assert clone.outcome("--strict") == READY
    clone.write("local.env", "PORT=2\n")
    assert clone.outcome("--strict") == CHANGED
    repo.write("local.env", "PORT=2\n")
    assert repo.findings() == {("artifact_changed", "local.env")}
    (repo.path / "local.env").unlink()
    assert repo.findings() == {("artifact_missing", "local.env")}


def test_a_folder_under_artifacts(repo):
    repo.seal(listing_artifacts("billing/"))
    repo.commit()
    repo.write("billing/scratch.txt", "stray\n")
    assert repo.outcome("--strict") == READY
    repo.commit()
    assert repo.findings() == {("artifact_added", "billing/scratch.txt")}
    assert ("artifact_changed", "billing/") in repo.clone("copy", "--depth", "1").findings()


def test_a_folder_that_is_only_mentioned_is_no_artifact(repo):
    repo.seal(naming("Look through `billing/`."))
    repo.write("billing/mail.py", "changed\n")
    assert repo.outcome() == CHANGED


def test_new_work_in_an_artifact_folder_may_be_committed(repo):
    repo.write("billing/new.py", "N = 1\n")
    repo.seal(listing_artifacts("billing/"))
    repo.commit()
    clone = repo.clone("copy", "--depth", "1")
    assert repo.outcome("--strict") == clone.outcome("--strict") == READY
    clone.write("billing/new.py", "N = 2\n")
    assert clone.findings() == {("artifact_changed", "billing/new.py")}


def test_loose_names(repo):
    named = {
        "a/unique.py": "Fix unique.py.",
        "a/line.py": "See `a/line.py:12`,",
        "a/node.py": "a/node.py::test_one",
        "a/windows.py": r"a\windows.py",
        "a/dotted.py": "(./a/dotted.py)",
        "a/linked file.md": "[it](a/linked%20file.md)",
        "app/[id]/é.tsx": "app/[id]/é.tsx",
        "a/absolute.py": "/home/someone/checkout/a/absolute.py",
        "a/__init__.py": "**a/__init__.py**",
        "Makefile": "the Makefile",
    }
    for name in (*named, "a/twin.py", "b/twin.py", "test", "a/web.py"):
        repo.write(name, "x\n")
    repo.commit()
    unnamed = "twin.py, test gone.py https://example.invalid/a/web.py ../outside.py"
    found = repo.seal(naming(" ".join([*named.values(), unnamed])))["artifacts"]
    assert set(found) == {*named, TEMPLATE}


def test_a_folder_without_git_and_the_day_it_gets_one(tmp_path):
    folder = Repo.create(tmp_path / "plain", FILES | {TEMPLATE: "a\r\nb\r\n"}, git=False)
    folder.seal()
    folder.write("__pycache__/x.pyc", "debris")
    assert folder.outcome("--strict") == READY
    copy = Repo(shutil.copytree(folder.path, tmp_path / "copy"))
    copy.write("billing/mail.py", "changed\n")
    assert copy.findings() == {("file_changed", "billing/mail.py")}
    copy.write(TEMPLATE, "other\n")
    assert copy.outcome() == STALE
    shutil.rmtree(folder.path / "__pycache__")
    folder.git("init", "-q")
    folder.commit()
    assert folder.findings() == set()
    assert ".passdown/store" not in folder.git("ls-files")


def test_a_project_in_a_monorepo_sees_only_its_own_folder(tmp_path):
    files = {f"apps/billing/{name}": text for name, text in FILES.items()}
    top = Repo.create(tmp_path / "mono", files | {"apps/shop/main.py": "x\n"})
    app = Repo(top.path / "apps/billing")
    assert "billing/fees.py" in app.seal(naming("Fix apps/billing/billing/fees.py."))["artifacts"]
    top.commit()
    top.write("apps/shop/main.py", "y\n")
    top.commit()
    assert Repo(app.path / "templates").outcome("--strict") == READY
    app.write("billing/mail.py", "changed\n")
    top.commit()
    clone = Repo(top.clone("copy").path / "apps/billing")
    assert clone.findings() == {("file_changed", "billing/mail.py")}


def test_a_repository_with_no_commits(tmp_path):
    repo = Repo.create(tmp_path / "new", git=False)
    repo.git("init", "-q")
    repo.seal()
    assert repo.outcome("--strict") == READY
    repo.commit()
    assert repo.outcome("--strict") == READY
    repo.write(TEMPLATE, "other\n")
    assert repo.outcome() == STALE


def test_submodules(repo, tmp_path):
    library = Repo.create(tmp_path / "library", {"core.py": "x\n", "other.py": "x\n"})
    repo.git(*LOCAL_URLS, "submodule", "add", "-q", library.path.as_uri(), "lib")
    repo.commit()
    repo.seal(naming("Call `lib/core.py`."))
    repo.commit()
    clone = repo.clone("copy")
    assert clone.outcome("--strict") == READY
    clone.git(*LOCAL_URLS, "submodule", "update", "-q", "--init")
    clone.write("lib/stray.txt", "x\n")
    assert clone.outcome("--strict") == READY
    clone.write("lib/other.py", "y\n")
    assert clone.findings() == {("file_changed", "lib")}
    clone.write("lib/core.py", "y\n")
    assert clone.outcome() == STALE


def test_worktrees_are_judged_apart(sealed):
    sealed.git("worktree", "add", "-q", "nested", "-b", "other")
    other = Repo(sealed.path / "nested")
    assert other.outcome("--strict") == READY
    other.write(TEMPLATE, "other\n")
    assert other.outcome() == STALE
    assert sealed.outcome("--strict") == READY
    sealed.seal()


def test_a_mode_change_and_passdowns_own_files_are_no_change(sealed):
    (sealed.path / TEMPLATE).chmod(0o755)
    sealed.write("passdown.toml", 'goal = "Fees"\n')
    sealed.run("note", "risk", "The PDF has no test")
    sealed.commit()
    assert sealed.outcome("--strict") == READY


def test_a_file_that_becomes_a_folder(sealed):
    (sealed.path / "README.md").unlink()
    sealed.write("README.md/index.md", "x\n")
    assert sealed.findings() == {("file_missing", "README.md")}


def test_a_large_untracked_artifact_may_be_committed(repo, monkeypatch):
    monkeypatch.setattr(revision, "UNTRACKED_LIMIT", 10)
    repo.write("data.bin", b"\0" * 50)
    repo.seal(naming("Load `data.bin`."))
    repo.commit()
    assert repo.outcome("--strict") == READY


def test_variables_that_leak_from_a_git_hook_are_ignored(sealed, tmp_path, monkeypatch):
    other = Repo.create(tmp_path / "other", {"a": "b"})
    monkeypatch.setenv("GIT_DIR", str(other.path / ".git"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(other.path / ".git/index"))
    assert sealed.outcome("--strict") == READY
