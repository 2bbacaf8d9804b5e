import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.repo import handoff

import passdown
from passdown.harness.tree.claims import only_run
from passdown.importing.recognise import list_format
from passdown.importing.task_lists import find_lists
from passdown.project import Project
from passdown.tasks.files import TaskBook

SAMPLES = Path(__file__).parents[1] / "data/task_lists"
EXPECTED = {
    "feature_list.json": [("the-cafe-s-menu-loads", "claimed"), ("an-order-can-be-paid", "open")],
    "features.json": [("F1", "claimed"), ("F-2-b", "open", "F1")],
    "prd.json": [("US-001", "claimed"), ("US-002", "open")],
    "tasks.json": [("1", "claimed"), ("2", "open", "1"), ("3", "waiting", "1", "2")],
    "tasks.md": [("T001", "claimed"), ("T002", "open", "T001"), ("T003", "open", "T001", "T002")],
    "TODO.md": [
        *(("rename-the-cafe", "open"), ("write-tests", "claimed")),
        *(("write-tests-2", "open"), ("order-chairs", "open")),
    ],
    "issues.jsonl": [("bd-2", "claimed"), ("bd-1.1", "open", "bd-2")],
}
SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "windows-1252": lambda text: text.encode("cp1252"),
}
RETYPED = {
    "stars": lambda text: re.sub("(?<!-)- ", "* ", text),
    "pluses": lambda text: re.sub("(?<!-)- ", "+ ", text),
    "dots": lambda text: re.sub("(?<!-)- ", "• ", text),
    "trailing spaces": lambda text: text.replace("\n", " \n"),
    "title": lambda text: f"# Café\n\n{text}",
    "plain title": lambda text: f"Our work\n{text}",
}


def sample(name):
    return (SAMPLES / name).read_text(encoding="utf-8")


def bring(repo, name, content=None, **options):
    content = sample(name) if content is None else content
    repo.write(name, content if isinstance(content, str | bytes) else json.dumps(content))
    return passdown.import_tasks(name, repo.path, **options)


def rows(repo):
    return [(t["id"], t["status"], *t["after"]) for t in repo.json("task", "list")]


def show(repo, task_id):
    return repo.json("task", "show", task_id)


@pytest.mark.parametrize("name", EXPECTED)
def test_each_format_gives_its_tasks_and_a_second_import_changes_nothing(repo, name):
    assert (
        list_format(sample(name), name)
        == list_format(sample(name), "x")
        == bring(repo, name).format
    )
    assert rows(repo) == EXPECTED[name]
    assert not any(task["check"] for task in repo.json("task", "list"))
    repo.commit()
    again = bring(repo, name)
    assert (again.added, again.updated, repo.git("status", "--short")) == ([], [], "")


@pytest.mark.parametrize("name", EXPECTED)
def test_a_list_is_the_same_however_it_is_saved(repo, name):
    clean = bring(repo, name, dry_run=True).tasks
    for how, save in (SAVED | RETYPED if name.endswith(".md") else SAVED).items():
        assert bring(repo, name, save(sample(name)), dry_run=True).tasks == clean, how


def test_criteria_are_briefed_and_never_run(repo):
    bring(repo, "prd.json")
    assert "Acceptance criteria:\n- touch ran.txt" in show(repo, "US-002")["details"]
    assert "touch ran.txt" in repo.briefing()
    assert not (repo.path / "ran.txt").exists()


def test_subtasks_and_nested_boxes_are_steps(repo):
    steps = "Steps:\n- [x] 1. Add the line\n- [ ] 1. Style it (after step 3, 1.2)"
    assert steps in bring(repo, "tasks.json").tasks[1].details
    details = bring(repo, "TODO.md").tasks[0].details
    assert details == "Under: Done\n- [x] Pick a name\n- [ ] Repaint the sign"


def test_what_is_left_out_is_reported(repo):
    assert bring(repo, "issues.jsonl").skipped == [
        "line 6: it is not valid JSON",
        "line 5: a memory, not an issue",
        "line 4: bd-3 is deleted",
        "bd-1: an epic, whose children are the tasks",
    ]
    assert bring(repo, "feature_list.json").skipped[0].startswith("row 3")
    assert bring(repo, "tasks.md").skipped[0] == "line 17: a placeholder"
    renamed, loose = bring(repo, "features.json").notes
    assert "`F 2/b`" in renamed and "`F9`" in loose


def test_a_cycle_is_broken_and_reported(repo):
    links = {"a": ["b"], "b": ["a"], "c": ["c"]}
    report = bring(repo, "x.json", [{"id": k, "title": k, "deps": v} for k, v in links.items()])
    assert rows(repo) == [("a", "open"), ("b", "open", "a"), ("c", "open")]
    assert ["cycle" in note for note in report.notes] == [True, True]


@pytest.mark.parametrize(
    "content",
    [
        {"stories": [{"id": 7, "title": "Pay", "complete": True}]},
        [{"id": "7", "title": "Pay", "acceptanceCriteria": [], "passes": "true"}],
        {"tasks": [{"id": 7, "title": "Pay", "status": "Done"}]},
        {"features": {"7": {"name": "Pay", "passes": True}}},
        {"phases": [{"name": "One", "features": [{"id": 7, "name": "Pay", "passes": True}]}]},
    ],
)
def test_other_shapes(repo, content):
    assert list_format(json.dumps(content), "x.json")
    bring(repo, "x.json", content)
    assert rows(repo) == [("7", "claimed")]


def test_the_active_tag_is_taken_and_tags_do_not_overwrite_each_other(repo):
    name = ".taskmaster/tasks/tasks.json"
    repo.write(".taskmaster/state.json", '{"currentTag": "refunds"}')
    assert bring(repo, name, sample("tasks.json")).added == ["1"]
    assert bring(repo, name, sample("tasks.json"), tag="master").added == ["master-1", "2", "3"]
    assert show(repo, "2")["after"] == ["master-1"]
    with pytest.raises(passdown.PassdownError, match="no tag `nope`"):
        bring(repo, name, sample("tasks.json"), tag="nope")


def test_a_hand_made_task_is_never_overwritten(repo):
    repo.run("task", "add", "Mine", "--id", "us-001")
    assert bring(repo, "prd.json").added == ["prd-US-001", "US-002"]
    assert bring(repo, "prd.json").added == []
    assert show(repo, "us-001")["title"] == "Mine"


def test_rows_without_ids_survive_adding_moving_and_ticking(repo):
    bring(repo, "TODO.md", "## A\n- [ ] Test\n- [ ] Ship\n## B\n- [ ] Test\n- [ ] Old\n")
    later = "## B\n- [ ] New\n- [x] Test\n## A\n- [x] ~~Ship~~ (in #4)\n- [ ] Test\n"
    report = bring(repo, "TODO.md", later)
    assert (report.added, report.gone) == (["new"], ["old"])
    assert [row for row in rows(repo) if row[0] != "old"] == [
        *(("new", "open"), ("test-2", "claimed"), ("ship", "claimed"), ("test", "open"))
    ]


def test_ticking_one_of_two_identical_lines_claims_that_one(repo):
    bring(repo, "TODO.md", "- [ ] Test\n- [ ] Test\n")
    bring(repo, "TODO.md", "- [x] Test\n- [ ] Test\n")
    assert rows(repo) == [("test", "claimed"), ("test-2", "open")]


def test_a_moved_list_keeps_its_tasks(repo):
    bring(repo, "TODO.md")
    (repo.path / "TODO.md").unlink()
    assert bring(repo, "docs/TODO.md", sample("TODO.md")).added == []


def test_what_passdown_and_people_know_is_kept(repo):
    check = f'"{sys.executable}" {{id}}.py'
    bring(repo, "TODO.md", "- [ ] one\n- [x] two\n- [ ] three\n", check=check)
    repo.run("task", "verify", "one", code=1)
    repo.write("one.py", "")
    repo.run("task", "verify", "one")
    repo.run("task", "verify", "two", code=1)
    repo.run("task", "edit", "three", "--check", "make", "--after", "two", "--details", "Mine")
    proved = show(repo, "one")
    bring(repo, "TODO.md", "- [ ] one\n- [x] two\n- [ ] three\n", check="make {id}")
    assert rows(repo) == [("one", "done"), ("two", "open"), ("three", "open", "two")]
    assert show(repo, "one") == proved
    assert [show(repo, name)["check"] for name in ("two", "three")] == ["make two", "make"]
    assert show(repo, "three")["details"] == "Mine"


@pytest.mark.skipif(sys.platform == "win32", reason="uses a POSIX shell")
@pytest.mark.parametrize("word", ["{id}", "'{id}'", '"{id}"'])
def test_an_id_is_one_inert_word_in_a_check(repo, word):
    row = {"id": "-a b'\"; $(touch ran.txt)", "title": "Pay"}
    (task,) = bring(repo, "x.json", [row], check=f"printf '%s|' {word} '{{x}}'").tasks
    ran = subprocess.run(task.check, shell=True, cwd=repo.path, capture_output=True, text=True)
    assert ran.stdout == "a-b-touch-ran-txt|{x}|"


def test_a_secret_is_not_stored(repo):
    secret = "ghp_" + "a1B2" * 9
    bring(
        repo, "x.json", [{"title": f"Use {secret}", "notes": secret}, {"id": secret, "name": "x"}]
    )
    stored = [path.name + path.read_text() for path in (repo.path / ".passdown/tasks").iterdir()]
    assert len(stored) == 2 and "a1b2" not in "".join(stored).lower()


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ('[{"passes": true,]', {}, "not valid JSON"),
        (b" " * (16 * 2**20 + 1), {}, "16 MB"),
        ("[]", {"check": "make ${id}"}, "shell variable"),
        ("[]", {"tag": "master"}, "no Task Master tags"),
        ("<<<<<<< a\n- [ ] x\n=======\n- [x] x\n>>>>>>> b\n", {}, "conflict markers"),
    ],
    ids=["json", "size", "variable", "tag", "conflict"],
)
def test_bad_input_names_its_cause(repo, content, options, cause):
    with pytest.raises(passdown.PassdownError, match=cause):
        bring(repo, "list", content, **options)


def test_conflict_markers_in_a_code_fence_are_an_example(repo):
    text = "- [ ] Explain this\n\n```\n<<<<<<< ours\n=======\n>>>>>>> theirs\n```\n"
    assert bring(repo, "TODO.md", text).added == ["explain-this"]


def test_an_import_waits_for_a_run_and_for_a_person(repo, monkeypatch):
    with only_run(Project(repo.path).store), pytest.raises(passdown.Refused, match="run"):
        bring(repo, "prd.json")
    monkeypatch.setenv("PASSDOWN_SESSION", "s")
    with pytest.raises(passdown.Refused, match="Only a person"):
        bring(repo, "prd.json")


def test_the_command_reports_and_a_dry_run_writes_nothing(repo):
    repo.write("prd.json", sample("prd.json"))
    repo.write("TODO.md", "")
    before = sorted(repo.path.rglob("*"))
    assert "2 tasks, 1 finished" in repo.run("import", "prd.json", "--dry-run").stdout
    assert "holds no tasks" in repo.run("import", "TODO.md").stdout
    assert sorted(repo.path.rglob("*")) == before
    assert repo.json("import", "prd.json", code=0)["added"] == ["US-001", "US-002"]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (handoff(next_step="- [ ] One\n- [ ] Two\n- [ ] Three"), "SESSION.md"),
        (handoff(next_step="- [ ] One\n- [ ] Two\n- [ ] Three"), "notes.md"),
        ('{"next_action": "Pay", "tasks": [{"name": "Pay", "status": "done"}]}', "HANDOFF.json"),
        ('{"id": 1, "title": "Pay", "status": "paused", "next_action": "Pay"}', "HANDOFF.json"),
        ('{"goal": "Pay", "toolConfig": {}, "projectState": {}}', "tasks.json"),
        ("", "SESSION.md"),
    ],
)
def test_a_handoff_is_not_a_list(text, name):
    assert list_format(text, name) is None


BOXES = "- [ ] Pay\n- [x] Ship\n- [ ] Bill\n"


@pytest.mark.parametrize(
    ("name", "text", "is_list"),
    [
        ("plan.md", f"## Done\n{BOXES}## Next\n{BOXES}", True),
        ("plan.md", f"## Status\nFees are half done.\n## Next steps\n{BOXES}", False),
        ("plan.md", f"## Status\nGood.\n## Decisions\nCents.\n## Risks\nTax.\n{BOXES}", False),
        ("progress.md", BOXES, True),
        ("HANDOFF.md", f"## Done\n{BOXES}## Next\n{BOXES}", False),
        ("a.json", '{"next_session": "Pay", "userStories": [{"title": "Pay"}]}', False),
    ],
)
def test_the_command_tells_a_list_from_a_handoff_with_boxes(repo, name, text, is_list):
    repo.write(name, text)
    shown = repo.json("import", name, "--dry-run", code=0)
    assert shown["kind"] == ("tasks" if is_list else "handoff")


def test_lists_are_found_in_their_usual_places(repo):
    places = {"TODO.md": "", ".beads/": "issues.jsonl", "specs/001-fees/": "tasks.md"}
    for folder, name in places.items():
        repo.write(folder + name, sample(name) if name else "Nothing yet.")
    assert find_lists(repo.path) == [".beads/issues.jsonl", "specs/001-fees/tasks.md"]


KEYS = ["id", "title", "status", "passes", "tasks", "features", "subtasks", "deps", "_type"]
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(0, 3) | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(KEYS), inner),
)
PIECES = ["- [ ] ", "- [x] ", "\n", "  ", "```", "<!--", "-->", "T001 ", "# ", "a", "é", "> "]


@given(VALUES.map(json.dumps) | st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_list_imports_once(text):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "todo").write_text(text, encoding="utf-8")
        assert list_format(text, "todo")
        first, second = (passdown.import_tasks("todo", folder) for _ in range(2))
        assert TaskBook(Path(folder)).tasks == first.tasks == second.tasks
        assert second.added == second.updated == []


@given(st.lists(st.sampled_from(["Pay", "pay", "Ship", "支付", "con"]), max_size=8), st.data())
def test_shuffling_and_ticking_never_duplicates(titles, data):
    with tempfile.TemporaryDirectory() as folder:
        for order in (titles, data.draw(st.permutations(titles))):
            ticks = [data.draw(st.booleans()) for _ in order]
            lines = [f"- [{' x'[tick]}] {t}\n" for tick, t in zip(ticks, order, strict=True)]
            Path(folder, "TODO.md").write_text("".join(lines), encoding="utf-8")
            passdown.import_tasks("TODO.md", folder)
            stored = [(task.finished, task.title) for task in TaskBook(Path(folder)).tasks]
            assert stored == list(zip(ticks, order, strict=True))
