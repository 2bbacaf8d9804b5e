"""The promises of docs/compatibility.md: old files open, and the public surface only grows."""

import json
import os
import re
import tomllib
from pathlib import Path

import msgspec
import pytest
from compat import surface
from compat.frozen import RELEASES, STORE, stored_files, thaw
from compat.story import CONTRACT, Story, stage
from support.host_events import Host
from support.repo import READY, STALE, handoff

import passdown
from passdown.base.errors import NewerFormat
from passdown.cli.gate import read_gate
from passdown.handoff.document import Handoff
from passdown.harness.attempt_log import SessionLog
from passdown.harness.tree.claims import load_claims
from passdown.install.file_edits import Ledger
from passdown.records.record import Record
from passdown.records.session_rules import SessionRules
from passdown.sdks.conversations import Conversations, Tie
from passdown.settings import load_settings
from passdown.store import journal
from passdown.store.store import Store
from passdown.tools.mcp_listing import _Answer
from passdown.transfer.results import Results, Trial
from passdown.transfer.suite import load_suite
from passdown.verifier.handoff_history import Memory

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the projects' commands need a POSIX shell")

SOURCE = Path(passdown.__file__).parent
IN_JSON, IN_TOML = r'"format": ?(\d+)', r"format = (\d+)"
# The module that states a format's version; a frozen file of that format; where it says so.
FORMATS = {
    "handoff/seal.py": ("markdown/SESSION.md", r"passdown seal v(\d+)"),
    "handoff/register.py": ("markdown/dot-passdown/register.md", r"passdown register v(\d+)"),
    "settings.py": ("markdown/passdown.toml", IN_TOML),
    "tasks/task.py": ("markdown/dot-passdown/tasks/F1.json", IN_JSON),
    "transfer/suite.py": ("transfer/suite.toml", IN_TOML),
    "transfer/results.py": ("transfer/passdown-eval/report.json", IN_JSON),
    "store/store.py": ("markdown/dot-git/passdown/sessions/*/record.json", IN_JSON),
    "records/session_rules.py": ("markdown/dot-git/passdown/sessions/*/gate.json", IN_JSON),
    "store/layout.py": ("markdown/dot-git/passdown/sessions/*/journal.*", r"journal\.v(\d+)"),
    "harness/tree/claims.py": ("claimed/dot-git/passdown/run/claims/*", IN_JSON),
}
ENTRY_IDS = {
    "c-4bd13997": "Never edit a shipped migration",
    "c-9cf5e8f6": "Never recompute the fee in a template.",
    "c-4debee6c": "Amounts are whole cents.",
    "c-4cd913ec": "Use the old mailer.",
    "d-c4134525": "Which currency? Answer: Euros",
    "d-a6c81968": "The fee is rounded half up.",
    "r-1ecdd5a4": "The template has no test",
    "r-9d1c03b5": "the PDF invoice has no test.",
    "q-1f3eb43f": "Is the fee taxed?",
    "x-2eb48deb": "Patching smtplib catches nothing",
}
HOOK_FILES = (".claude/settings.json", ".codex/hooks.json", ".gemini/settings.json")


@pytest.fixture(params=sorted(path.name for path in RELEASES.iterdir() if path.is_dir()))
def old(request):
    """Gives a project as an earlier release left it."""
    with stage() as folder:
        yield lambda project: thaw(request.param, project, folder)


def assert_whole(loaded, stored, where="$"):
    """Every stored value is in what was loaded, which may have more."""
    if isinstance(loaded, msgspec.Struct) and isinstance(stored, dict):
        loaded = {f.encode_name: getattr(loaded, f.name) for f in msgspec.structs.fields(loaded)}
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert key in loaded, f"{where}.{key} was lost"
            assert_whole(loaded[key], value, f"{where}.{key}")
    elif isinstance(stored, list) and isinstance(loaded, list | tuple):
        for item, value in zip(loaded, stored, strict=True):
            assert_whole(item, value, f"{where}[]")
    else:
        assert json.loads(msgspec.json.encode(loaded)) == stored, where


def raise_version(file, pattern):
    text = file.read_text(encoding="utf-8")
    found = re.search(pattern, text)
    file.write_text(text[: found.start(1)] + "99" + text[found.end(1) :], encoding="utf-8")


def test_every_format_has_a_fixture_of_its_present_version():
    stated = {
        path.relative_to(SOURCE).as_posix(): found[1] or found[2]
        for path in SOURCE.rglob("*.py")
        for found in re.finditer(
            r"(?m)^\w*FORMAT\b[^=\n]*= (\d+)|\.v(\d+)\.json", path.read_text(encoding="utf-8")
        )
    }
    assert stated.keys() == FORMATS.keys()
    for module, (files, pattern) in FORMATS.items():
        texts = [f"{path.name} {path.read_text('utf-8')}" for path in RELEASES.glob(f"*/{files}")]
        frozen = {re.search(pattern, text)[1] for text in texts}
        assert stated[module] in frozen, f"{module} has a new format; run `make freeze`"


def test_a_sealed_project_is_ready_with_the_same_entries(old):
    repo = old("markdown")
    for checkout in (repo.clone("without-the-store"), repo):
        assert checkout.outcome("--strict") == READY
        assert {e["id"]: e["text"] for e in checkout.json("status")["entries"]} == ENTRY_IDS
    status = repo.json("status")
    assert status["sealed"] and status["next"] == "Translate `templates/reminder.txt`."
    assert status["permissions"].endswith("never run:git push*, write:migrations/**")
    repo.write("templates/reminder.txt", "Pay now\n")
    assert repo.outcome() == STALE
    repo.write("tools/VERSION", "files-v2\n")
    assert ("tool_version", "tool files") in repo.findings()


def test_a_rewrite_keeps_the_old_handoffs_entries(old):
    repo = old("markdown")
    repo.seal(handoff("None."))
    assert {entry["id"] for entry in repo.json("status")["entries"]} == ENTRY_IDS.keys()


def test_a_json_handoff_is_ready_and_whole(old):
    repo = old("json")
    assert repo.outcome() == READY and not repo.findings()
    assert_whole(repo.json("export"), CONTRACT)
    stored = json.loads(repo.read("handoff.json"))["passdownSeal"]
    del stored["format"]
    assert_whole(Handoff(repo.read("handoff.json"), "handoff.json").seal.to_json(), stored)


def test_settings_and_tasks_open_whole(old):
    repo = old("markdown")
    assert_whole(load_settings(repo.path), tomllib.loads(repo.read("passdown.toml")))
    tasks = {task["id"]: task for task in repo.json("task", "list")}
    statuses = {name: task["status"] for name, task in tasks.items()}
    assert statuses == {"add-fees": "claimed", "F1": "done", "F2": "stuck"}
    for name, task in tasks.items():
        assert_whole(task, json.loads(repo.read(f".passdown/tasks/{name}.json")))
    again = passdown.import_tasks(repo.path / "TODO.md", repo.path)
    assert (again.added, again.updated, again.gone) == ([], [], [])


def test_a_suite_and_its_report_open_whole(old):
    repo = old("transfer")
    assert_whole(load_suite(repo.path / "suite.toml"), tomllib.loads(repo.read("suite.toml")))
    report = json.loads(repo.read("passdown-eval/report.json"))
    assert_whole(msgspec.convert(report, Results), report)
    assert read_gate(repo.path / "passdown-eval").decision == report["decision"] == "hold"
    trial = json.loads(repo.read("passdown-eval/raw/late-fee/1/trial.json"))
    of_the_run = ("format", "date", "passdown", "agent", "agent_version", "model", "scripted")
    assert_whole(msgspec.convert(trial, Trial), {k: trial[k] for k in trial.keys() - of_the_run})


@pytest.mark.parametrize(
    ("project", "files", "kind"),
    [
        ("markdown", "sessions/*/record.json", Record),
        ("markdown", "attempts/*", SessionLog),
        ("markdown", "handoffs/*/*", Memory),
        ("markdown", "conversations/*", Tie),
        ("json", "servers/*", _Answer),
        ("personal-hooks", "install.json", Ledger),
    ],
)
def test_a_store_file_opens_whole_unless_it_is_newer(old, project, files, kind):
    store = Store(old(project).path)
    found = list(store.folder.glob(files))
    assert found
    for file in found:
        name = file.relative_to(store.folder).as_posix()
        assert_whole(store.read(name, kind), json.loads(file.read_bytes())["data"])
        raise_version(file, IN_JSON)
        with pytest.raises(NewerFormat, match=f"{re.escape(file.name)} has format version 99"):
            store.read(name, kind)


def test_the_rest_of_the_store_opens(old):
    repo = old("markdown")
    store = Store(repo.path)
    lines = repo.read(f"{STORE}/log.v1.jsonl").split("\n")[1:]
    assert_whole(store.events(), [json.loads(line) for line in lines])
    rows = journal.read(str(store.folder / "sessions/claude-s1"))
    assert [row.kind for row in rows] == ["write", "wrote", "refused"]
    seal = Handoff(repo.read("SESSION.md"), "SESSION.md").seal
    assert set(store.load_files(seal.revision)) > {"fee.txt", "templates/reminder.txt"}
    earlier = [Handoff(file.read_text("utf-8"), "SESSION.md") for file in store.newest("earlier")]
    assert len(earlier) == 3 and all(each.seal for each in earlier)
    assert Conversations(store, "billing").claim([], resumed=["thread-1"])
    with pytest.raises(passdown.Refused, match="another owner"):
        Conversations(store, "sales").claim(["thread-1"])


def test_a_session_outlives_an_upgrade(old):
    repo = old("markdown")
    gate = SessionRules.load(str(repo.path), "claude-s1")
    assert gate.ask(passdown.Action.write("a.txt"))
    assert not gate.ask(passdown.Action.write("migrations/2.sql"))
    raise_version(Path(gate.folder, "gate.json"), IN_JSON)
    assert SessionRules.load(str(repo.path), "claude-s1") is None  # it is derived from the record
    assert "migrations" in Host(repo).write("migrations/2.sql")


def test_a_claim_opens_whole_unless_it_is_newer(old):
    repo = old("claimed")
    file = repo.path / STORE / "run/claims/F1.main.json"
    assert_whole(load_claims(Store(repo.path)), [json.loads(file.read_bytes())])
    raise_version(file, IN_JSON)
    error = repo.run("run", "--agent-command", "exit 0", code=2).stderr
    assert "F1.main.json has format version 99" in error


@pytest.mark.parametrize(
    ("project", "name", "pattern", "command"),
    [
        ("markdown", "SESSION.md", r"seal v(\d+)", "standup"),
        ("markdown", "SESSION.md", r"seal v(\d+)", "winddown"),
        ("json", "handoff.json", IN_JSON, "standup"),
        ("markdown", ".passdown/register.md", r"register v(\d+)", "note risk More"),
        ("markdown", "passdown.toml", IN_TOML, "standup"),
        ("markdown", ".passdown/tasks/F1.json", IN_JSON, "task list"),
        ("transfer", "suite.toml", IN_TOML, "eval suite.toml --agent-command false"),
        ("transfer", "passdown-eval/report.json", IN_JSON, "run --dry-run --gate passdown-eval"),
    ],
)
def test_a_newer_file_is_refused_by_name_and_left_alone(old, project, name, pattern, command):
    repo = old(project)
    raise_version(repo.path / name, pattern)
    before = repo.read(name)
    error = repo.run(*command.split(), code=2).stderr
    assert f"{Path(name).name} has format version 99" in error and "Upgrade passdown" in error
    assert repo.read(name) == before


def test_shared_hooks_stay_as_they_were_trusted(old):
    repo = old("shared-hooks")
    before = [repo.read(name) for name in HOOK_FILES]
    repo.run("init", "--shared")
    assert [repo.read(name) for name in HOOK_FILES] == before


@pytest.mark.parametrize(("project", "count"), [("shared-hooks", 4), ("personal-hooks", 3)])
def test_old_hooks_are_recognised_and_removed(old, project, count):
    repo = old(project)
    assert sum(bool(host["installed"]) for host in repo.json("doctor")["hosts"]) == count
    repo.run("uninstall")
    left = [name for name, data in stored_files(repo.path) if b"passdown hook" in data]
    assert left == []


def test_the_surface_only_grows_and_all_of_it_is_recorded():
    def kinds(project):
        names = [name.split("/") for name, _ in stored_files(project)]
        return {parts[2] for parts in names if parts[0] in (".git", "dot-git")}

    with stage() as folder:
        replies = Story(folder).replies
        written = set().union(*(kinds(folder / name) for name in Story.KEPT))
    facts = surface.surface(replies)
    assert surface.broken(surface.promised(), facts) == []
    assert facts == surface.promised(), "the surface has grown; run `make reference`"

    reporting = {
        name.removeprefix("passdown ")
        for name, command in surface.commands()
        if any("--json" in param.opts for param in command.params)
    }
    assert reporting - replies.keys() == {"schema"}, "call the new command in compat/story.py"
    frozen = set().union(*map(kinds, RELEASES.glob("*/*")))
    assert written <= frozen, "the store has a new kind of file; run `make freeze`"


@pytest.mark.parametrize(
    ("lost", "gained", "breaks"),
    [
        ([], ["cli passdown log > --all: flag"], False),
        ([], ["cli passdown new", "cli passdown new > argument 1: required"], False),
        (["cli passdown retire > --reason: required"], [], False),
        ([], ["python passdown.check > more: required"], True),
        (["cli passdown check > --strict: flag"], [], True),
        (["json check > $.verdict: string"], ["json check > $.verdict: number"], True),
        (["python passdown.Session.briefing"], [], True),
    ],
)
def test_what_counts_as_a_break(lost, gained, breaks, tmp_path, monkeypatch):
    before = surface.promised()
    assert set(lost) <= before
    after = before - set(lost) | set(gained)
    monkeypatch.setattr(surface, "SNAPSHOT", tmp_path / "surface.txt")
    surface.SNAPSHOT.write_text("\n".join(before), encoding="utf-8")
    if breaks:
        with pytest.raises(SystemExit, match="break callers"):
            surface.rewrite(after)
    else:
        surface.rewrite(after)
    assert surface.promised() == (before if breaks else after)
