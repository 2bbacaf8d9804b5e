"""An unchanged file is not read again, and what is remembered never changes a revision."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from passdown.system import revision
from passdown.system.git import Git
from passdown.system.stamps import TICK, stamp
from passdown.system.stat_cache import StatCache

posix_only = pytest.mark.skipif(os.name == "nt", reason="Windows keeps no time of last change")
NAMES = ("tracked.txt", "loose.txt", "src/loose.txt")
TEXTS = (b"one\r\n", b"two\r\n", b"six\n\n", b"a" * 20_000, b"b" * 20_000)


def git(root, *args):
    subprocess.run(["git", *args], cwd=root, check=True, capture_output=True)


def project(folder, in_git):
    root = folder / "project"
    (root / "src").mkdir(parents=True)
    (root / NAMES[0]).write_bytes(TEXTS[0])
    if in_git:
        git(root, "init", "-q")
        git(root, "add", ".")
    for name in NAMES[1:]:
        (root / name).write_bytes(TEXTS[0])
    return root


def look(root, folder):
    cache = StatCache(folder, learns=True)
    if (root / ".git").exists():
        snapshot = revision.snapshot_repository(Git(root), lambda paths: [], cache)
    else:
        snapshot = revision.snapshot_folder(root, lambda paths: [], cache)
    return snapshot.revision, snapshot.files, [snapshot.reread(name) for name in NAMES]


def settle():
    time.sleep(2 * TICK / 1e9)


def take_step(root, cache, step, name, text):
    file = root / name
    if step == "write" or (step == "disguise" and not file.exists()):
        file.write_bytes(text)
    elif step == "disguise":
        was = file.stat()
        file.write_bytes((text * was.st_size)[: was.st_size] if len(text) < 9 else text)
        os.utime(file, ns=(was.st_atime_ns, was.st_mtime_ns))
    elif step == "delete":
        file.unlink(missing_ok=True)
    elif step == "move" and file.exists():
        file.replace(root / NAMES[1])
    elif step == "attributes":
        (root / ".gitattributes").write_text(f"{name} text\n")
    elif step == "damage":
        for kept in cache.glob("*"):
            kept.write_bytes(kept.read_bytes()[:-1] + text[:1])
    elif step == "autocrlf" and (root / ".git").exists():
        git(root, "config", "core.autocrlf", "input")
    elif step == "add" and (root / ".git").exists():
        git(root, "add", "-A")


STEPS = ("write", "disguise", "delete", "move", "attributes", "damage", "autocrlf", "add")
steps = st.tuples(*map(st.sampled_from, (STEPS, NAMES, TEXTS)), st.booleans())


@posix_only
@pytest.mark.parametrize("in_git", [True, False])
@settings(max_examples=8, deadline=None)
@given(st.lists(steps, min_size=1, max_size=6))
@example([(step, NAMES[1], TEXTS[1], True) for step in ("disguise", "damage", "attributes")])
@example([("autocrlf", NAMES[1], TEXTS[1], True)])
def test_any_edits_give_the_same_revision_with_and_without_the_cache(in_git, series):
    with tempfile.TemporaryDirectory() as scratch:
        root, cache = project(Path(scratch), in_git), Path(scratch, "cache")
        settle()
        look(root, cache)
        assert list(cache.iterdir())
        for *step, pause in series:
            take_step(root, cache, *step)
            if pause:
                settle()
            assert look(root, cache) == look(root, Path(scratch, "no", "cache"))


@pytest.mark.parametrize("in_git", [True, False])
def test_only_what_changed_is_read_again(tmp_path, monkeypatch, in_git):
    root, cache = project(tmp_path, in_git), tmp_path / "cache"
    for name in NAMES:
        (root / name).write_bytes(TEXTS[3])
    settle()
    first, read = look(root, cache), []
    stage, direct_id = revision._stage, revision._direct_id
    monkeypatch.setattr(revision, "_stage", lambda g, paths: read.extend(paths) or stage(g, paths))
    monkeypatch.setattr(revision, "_direct_id", lambda f: read.append(f.name) or direct_id(f))
    assert look(root, cache) == first
    assert read == []
    (root / "loose.txt").write_bytes(TEXTS[4])
    assert look(root, cache) != first
    assert read == ["loose.txt"]
    shutil.rmtree(cache)
    look(root, cache)
    assert len(read) == 4


def test_a_file_written_in_this_very_tick_is_not_remembered(tmp_path, monkeypatch):
    monkeypatch.setattr("passdown.system.stamps.TICK", 3600 * 10**9)
    (tmp_path / "new").write_text("one")
    cache = StatCache(tmp_path / "cache", learns=True)
    stamps = {"new": stamp(os.lstat(tmp_path / "new"))}
    for id_ in ("first", "second"):
        assert cache.ids("", tmp_path, stamps, lambda _, id_=id_: {"new": id_}) == {"new": id_}


@posix_only
def test_a_filter_is_asked_every_time(tmp_path):
    root, cache, answer = project(tmp_path, True), tmp_path / "cache", tmp_path / "answer"
    git(root, "config", "filter.own.clean", f"cat >/dev/null; cat '{answer}'")
    (root / ".gitattributes").write_text("loose.txt filter=own\n")
    answer.write_text("one")
    settle()
    first = look(root, cache)
    answer.write_text("two")
    assert look(root, cache) != first


def test_a_session_spares_later_commands_the_reading(sealed, monkeypatch):
    sealed.write("data.csv", "1,2\n")
    settle()
    sealed.run("standup")
    asked, run = [], Git.run
    monkeypatch.setattr(Git, "run", lambda g, *a, **k: asked.append(a[0]) or run(g, *a, **k))
    sealed.run("check")
    assert "status" in asked
    assert "update-index" not in asked


_HELD_UP = """
import os, sys
from pathlib import Path
from passdown.system.stamps import stamp
from passdown.system.stat_cache import StatCache

def hold_up(event, args):
    if event == "os.rename":
        print("written", flush=True)
        sys.stdin.readline()

sys.addaudithook(hold_up)
root = Path(sys.argv[1])
stamps = {"file": stamp(os.lstat(root / "file"))}
StatCache(root / "cache", learns=True).ids("", root, stamps, lambda _: {"file": "old"})
"""


@pytest.mark.parametrize("is_killed", [True, False])
def test_a_writer_that_is_killed_or_overtaken_leaves_no_wrong_id(tmp_path, is_killed):
    def id_now():
        stamps = {"file": stamp(os.lstat(tmp_path / "file"))}
        cache = StatCache(tmp_path / "cache", learns=True)
        return cache.ids("", tmp_path, stamps, lambda _: {"file": "new"})["file"]

    (tmp_path / "file").write_text("old")
    settle()
    command = [sys.executable, "-c", _HELD_UP, str(tmp_path)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        assert other.stdout.readline().strip() == b"written"
        if is_killed:
            other.kill()
            other.wait()
        (tmp_path / "file").write_text("newer")
        settle()
        assert id_now() == "new"
    assert is_killed or other.returncode == 0
    assert id_now() == "new"
    assert len(list((tmp_path / "cache").iterdir())) == 1
