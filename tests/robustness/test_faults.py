"""Faults of the disk, the store and the repository: nothing is lost, and nothing stops falsely."""

import os
import shutil

import pytest
from support.child import LINUX, Child, on_full_disk, read_only
from support.host_events import Host
from support.repo import READY, STALE, Repo, handoff
from support.scripted_agents import SOLVES, Script, add, results, statuses

pytestmark = LINUX
JOBS = pytest.mark.parametrize("jobs", [(), ("--jobs", "2")], ids=["serial", "parallel"])
RULE, ARTIFACT = "Never recompute the fee", "templates/reminder.txt"
NAMES = ["two\nlines", "--output=x", "-rf", "*", "[ab]?", ":(top)x", "caf\udce9", "é 日本", 'q"\\ ']
ASCII = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}


def live_a_day(repo, names):
    """Every part of the ritual, by hand and through the hooks, working on these files."""
    repo.seal(handoff(more="- Keep the € sign.\n"))
    repo.run("winddown", "--commit", "--yes")
    assert repo.outcome() == READY
    host = Host(repo)
    assert "Keep the € sign" in host.start()
    for name in names:
        assert host.write(name) == ""
    assert "SESSION.md" in host.stop()
    assert host.write(names[0], "more\n") == ""  # and then it is killed
    host = Host(repo, session="s2")
    assert "Its uncommitted work (do not revert" in host.start()
    assert host.write("SESSION.md", handoff("- Round once.")) == ""
    assert host.stop() == ""
    assert repo.outcome(command="check") == READY
    repo.commit()
    for name in (*names, ARTIFACT):
        repo.write(name, "theirs\n")
    assert repo.outcome("--strict") == STALE
    repo.run("accept", "--reason", "Déjà vu")
    repo.run("winddown", "--commit", "--yes", "-m", "Café")
    assert repo.git("status", "--porcelain") == ""
    assert RULE in repo.briefing()
    for command in ("status", "log", "export"):
        repo.run(command)


def park_and_retry(repo, names, jobs):
    """A task gets stuck with work on these files, and is finished from that work."""
    add(repo, "A", "B")
    body = f"""names = {[os.fsencode(name) for name in names]!a}
if task == "A" and call == 1:
    for name in names: write(os.fsdecode(name), "half\\n")
    sys.stdout.buffer.write(b"Half \\xe2\\x82\\xac \\xff")
elif task == "B" or all(open(name).read() == "half\\n" for name in names): {SOLVES}"""
    agent = Script(repo, body)
    agent.command = f"PYTHONUTF8=1 {agent.command}"
    agent.run("--attempts", "1", *jobs, code=1)
    assert statuses(repo) == {"A": "stuck", "B": "done"}
    assert repo.git("status", "--porcelain") == ""
    repo.run("task", "retry", "A")
    assert repo.outcome(command="check")[0] != "stop"
    agent.run(*jobs)
    assert statuses(repo) == {"A": "done", "B": "done"}
    assert [repo.read(name) for name in names] == ["half\n"] * len(names)
    assert repo.git("status", "--porcelain") == ""
    assert repo.outcome() == READY
    assert RULE in repo.briefing()


def odd_names(repo, tmp_path):
    for name in NAMES[::2]:
        repo.write(name, "old\n")
    repo.commit()
    return repo, NAMES


def ascii_locale(repo, tmp_path):
    return Child(repo, env=ASCII), ["é 日本"]


def odd_folder(repo, tmp_path):
    return Repo(repo.path.rename(tmp_path / "-a\n[b]* caf\udce9")), ["new.txt"]


def odd_subfolder(repo, tmp_path):
    inner = Repo.create(repo.path / " a\n[b]* caf\udce9", git=False)
    inner.write("passdown.toml", "")
    repo.write(".gitignore", "/agent\n")
    repo.commit()
    return inner, ["new.txt", "billing/fees.py"]


def odd_branch(repo, tmp_path):
    repo.git("switch", "-qc", "caf\udce9")
    return repo, ["new.txt"]


def worktree(repo, tmp_path):
    repo.git("worktree", "add", "-q", str(tmp_path / "tree"))
    return Repo(tmp_path / "tree"), ["new.txt", "billing/fees.py"]


def with_submodule(repo, tmp_path):
    library = Repo.create(tmp_path / "library")
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", str(library.path), "lib")
    repo.commit()
    return repo, ["new.txt", "billing/fees.py"]


def in_submodule(repo, tmp_path):
    return Repo(repo.path / "lib"), with_submodule(repo, tmp_path)[1]


def link_to(repo, target):
    (repo.path / target).parent.mkdir(exist_ok=True)
    (repo.path / "SESSION.md").symlink_to(target)
    return repo, ["new.txt"]


def link_inside(repo, tmp_path):
    return link_to(repo, "notes/now.md")


def link_outside(repo, tmp_path):
    return link_to(repo, tmp_path / "notes/now.md")


PLACES = pytest.mark.parametrize(
    "place",
    [
        *(odd_names, ascii_locale, odd_folder, odd_subfolder, odd_branch),
        *(worktree, with_submodule, in_submodule, link_inside, link_outside),
    ],
)


@PLACES
def test_the_ritual(repo, tmp_path, place):
    repo, names = place(repo, tmp_path)
    live_a_day(repo, names)
    assert (repo.path / "SESSION.md").is_symlink() == place.__name__.startswith("link")


@JOBS
@PLACES
def test_the_harness(repo, tmp_path, place, jobs):
    repo, names = place(repo, tmp_path)
    repo.seal()
    repo.commit()
    park_and_retry(repo, names, jobs)
    assert (repo.path / "SESSION.md").is_symlink() == place.__name__.startswith("link")


@pytest.mark.parametrize("name", ["SESSION.md", ".passdown/register.md"])
@pytest.mark.parametrize("target", ["../profile", ".git/description"])
def test_a_link_to_some_other_kind_of_file_is_not_followed(repo, name, target):
    repo.write(target, "- private\n")
    add(repo, "A")
    (repo.path / name).symlink_to(repo.path / target)
    repo.commit()
    for command in (["standup"], ["winddown", "--from", "-"], ["run", "--agent-command", "true"]):
        result = repo.run(*command, stdin=handoff(), code=2)
        assert "is a link" in result.stderr
    assert repo.read(target) == "- private\n"


@JOBS
def test_work_inside_a_submodule_is_never_called_committed(sealed, tmp_path, jobs):
    with_submodule(sealed, tmp_path)
    sealed.write("passdown.toml", 'setup = "git -c protocol.file.allow=always submodule update"')
    sealed.seal()
    add(sealed, "A", check="grep -q fixed lib/README.md")
    sealed.commit()
    said = Script(sealed, 'write("lib/README.md", "fixed")').run(*jobs, code=1).output
    assert statuses(sealed) == {"A": "open"}
    assert "submodule" in said
    kept = [sealed.path, *(line.split()[0] for line in sealed.git("worktree", "list").splitlines())]
    assert "fixed" in [Repo(tree).read("lib/README.md") for tree in kept]


def test_a_held_index_lock_holds_up_only_a_commit(sealed):
    add(sealed, "A")
    sealed.write(".git/index.lock", "")
    host = Host(sealed)
    host.start()
    assert host.write(ARTIFACT) == ""
    assert host.stop()
    sealed.seal()
    sealed.write(ARTIFACT, "theirs\n")
    assert sealed.outcome() == STALE
    sealed.run("accept")
    assert "index.lock" in sealed.run("winddown", "--commit", "--yes", code=1).stderr
    assert sealed.outcome() == READY
    assert (sealed.path / ".git/index.lock").exists()


@JOBS
@pytest.mark.parametrize("first", [SOLVES, 'write("half.txt")'], ids=["landing", "parking"])
def test_an_index_lock_during_a_run_loses_no_work(sealed, jobs, first):
    add(sealed, "A")
    lock = sealed.path / ".git/index.lock"
    agent = Script(sealed, f"if call == 1: {first}; write({str(lock)!r})\nelse: {SOLVES}")
    assert "index.lock" in agent.run("--attempts", "1", *jobs, code=None).output
    lock.unlink()
    agent.run("--attempts", "1", *jobs, code=None)
    if first != SOLVES:
        sealed.run("task", "retry", "A")
        agent.run(*jobs)
        assert sealed.git("ls-files", "half.txt")
    assert statuses(sealed) == {"A": "done"}
    assert results(sealed, "A").count("failed") == (first != SOLVES)
    assert sealed.git("status", "--porcelain") == ""
    assert sealed.outcome() == READY


@pytest.mark.parametrize(
    "fault",
    [
        on_full_disk,
        read_only,
        lambda repo: read_only(repo, ".git"),
        lambda r: Child(r, file_size=0),
    ],
    ids=["full", "read-only", "read-only git", "no temporary files"],
)
def test_a_disk_that_takes_nothing(sealed, fault):
    add(sealed, "A")
    sealed.commit()
    faulty = fault(sealed)
    if faulty.file_size is None:
        assert faulty.outcome() == faulty.outcome(command="check") == READY
        host = Host(faulty)
        assert RULE in host.start()
        assert host.shell("cat README.md") == host.shell("touch x") == host.stop() == ""
    assert statuses(faulty) == {"A": "open"}
    Script(faulty).run(code=2)
    sealed.write(ARTIFACT, "theirs\n")
    late = Host(faulty, session="s2")
    late.start()
    assert "refused" in late.shell("touch x").lower()
    assert late.shell("cat README.md") == ""
    for command in (["accept"], ["winddown", "--from", "-"], ["task", "add", "B"], ["standup"]):
        result = faulty.run(*command, stdin=handoff("- Round once."), code=None)
        assert result.exit_code != 2 or "free space" in result.stderr
        assert RULE in sealed.briefing()
    assert not list(sealed.path.rglob("*.passdown-tmp"))
    sealed.run("accept", code=None)
    sealed.seal()
    sealed.commit()
    Script(sealed).run()


@JOBS
@pytest.mark.parametrize("pages", [3, 13, 23, 33])
def test_a_disk_that_fills_during_a_run(sealed, jobs, pages):
    add(sealed, "A")
    sealed.commit()
    body = f'{SOLVES}; write("{ARTIFACT}", "new")'
    Script(on_full_disk(sealed, 4096 * pages), body).run(*jobs, code=None)
    Script(sealed, body).run(*jobs)
    assert statuses(sealed) == {"A": "done"}
    assert sealed.git("show", f"HEAD:{ARTIFACT}") == "new"
    assert sealed.git("status", "--porcelain") == ""
    assert RULE in sealed.briefing()
    assert sealed.outcome() == READY


def damage(store, how):
    files = [path for path in store.rglob("*") if path.is_file()]
    if how in ("deleted", "a file"):
        shutil.rmtree(store)
        if how == "a file":
            store.write_text("x")
        return
    for path in files:
        data = path.read_bytes()
        path.unlink()
        if how == "folders":
            path.mkdir()
        else:
            spoilt = {
                "cut": data[: len(data) // 2],
                "zeros": bytes(len(data)),
                "deep": b"[" * 99999,
            }
            path.write_bytes(spoilt[how])


DAMAGE = pytest.mark.parametrize("how", ["deleted", "a file", "folders", "cut", "zeros", "deep"])


@DAMAGE
def test_a_store_that_is_damaged_in_a_session(sealed, how):
    host = Host(sealed)
    host.start()
    host.write("billing/fees.py")
    host.stop()
    damage(sealed.path / ".git/passdown", how)
    assert host.write("billing/mail.py") == ""
    host.stop()
    for command in ("status", "log", "check", "standup"):
        sealed.run(command)
    sealed.seal(handoff("- Round once."))
    assert RULE in Host(sealed, session="s2").start()
    sealed.write(ARTIFACT, "theirs\n")
    assert sealed.outcome() == STALE
    sealed.run("accept")
    assert sealed.outcome() == READY


@DAMAGE
def test_a_store_that_is_damaged_between_runs(sealed, how):
    add(sealed, "A")
    agent = Script(sealed, f'write("half.txt")\nif call > 1: {SOLVES}')
    agent.run("--attempts", "1", code=1)
    damage(sealed.path / ".git/passdown", how)
    if how in ("a file", "folders"):
        assert ".git/passdown" in agent.run(code=2).stderr
        sealed.path.joinpath(".git/passdown").rename(sealed.path.parent / "old")
    sealed.run("task", "retry", "A")
    assert sealed.read("half.txt")
    agent.run()
    assert sealed.outcome() == READY


@JOBS
def test_a_store_that_is_deleted_during_a_run(sealed, jobs):
    add(sealed, "A", "B")
    Script(sealed, f'{SOLVES}; sh("rm -rf {sealed.path}/.git/passdown || true")').run(*jobs)
    assert statuses(sealed) == {"A": "done", "B": "done"}
    assert sealed.outcome() == READY
