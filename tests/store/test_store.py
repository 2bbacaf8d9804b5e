"""The store: caches decide nothing, pruning loses nothing, and updates do not race."""

import shutil
import threading

import pytest
from support.host_events import Host
from support.repo import STALE, handoff

import passdown
from passdown.records.record import load_record, update_record
from passdown.store import layout
from passdown.store.store import Store


@pytest.mark.parametrize("cache", layout.CACHES)
def test_deleting_a_cache_changes_no_verdict(stale, cache):
    stale.run("report")
    host = Host(stale)
    host.start()
    before = stale.json("check")
    for path in Store(stale.path).folder.glob(cache):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert stale.json("check") == before
    assert "stopped" in host.write("a.txt")


def test_an_ignored_artifact_still_stops_after_many_checkpoints(repo, monkeypatch):
    monkeypatch.setitem(layout.KEPT, layout.MANIFESTS, 4)
    repo.write(".gitignore", "local.conf\n")
    repo.write("local.conf", "A=1\n")
    repo.seal(handoff(more="## Artifacts\n- local.conf\n"))
    repo.commit()
    with passdown.standup(repo.path) as session:
        for turn in range(6):
            session.ask(passdown.Action.write("README.md"))
            repo.write("README.md", str(turn))
            session.checkpoint()
    passdown.standup(repo.path).close()
    repo.git("switch", "-qc", "other")
    repo.write("local.conf", "A=2\n")
    assert repo.outcome() == STALE


def test_updates_to_one_record_are_not_lost(sealed):
    record = passdown.standup(sealed.path).record

    def count():
        for _ in range(25):
            with update_record(Store(sealed.path), record) as changing:
                changing.progress.offset += 1

    threads = [threading.Thread(target=count) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert load_record(Store(sealed.path), record.key).progress.offset == 100


def test_a_sparse_checkout_without_the_register_stops_and_loses_nothing(sealed):
    sealed.run("note", "constraint", "Never touch the production database")
    sealed.commit()
    clone = sealed.clone("sparse", "--sparse")
    assert clone.outcome() == ("stop", "missing_context")
    assert "git sparse-checkout add .passdown" in clone.briefing()
    for command in (["note", "risk", "New"], ["winddown"], ["accept"], ["task", "add", "More"]):
        assert clone.run(*command, code=None).exit_code != 0
    assert not clone.json("doctor")["ok"]
    assert clone.git("status", "--short") == ""
    clone.git("sparse-checkout", "add", ".passdown")
    assert "production database" in clone.briefing()
    assert clone.outcome()[0] != "stop"
