"""Epics' order, checks that can name a test, and what an agent may look at."""

import json

import pytest

import passdown
from passdown.contract.action import Action


def issue(name, status="open", kind="task", parent="", blocks=()):
    links = [{"depends_on_id": other, "type": "blocks"} for other in blocks]
    if parent:
        links.append({"depends_on_id": parent, "type": "parent-child"})
    return {"id": name, "title": name, "status": status, "issue_type": kind, "dependencies": links}


def test_children_stand_in_for_their_epics(repo):
    issues = [
        issue("ui", kind="epic", blocks=["db", "form"]),
        issue("pages", kind="epic", parent="ui"),
        issue("form", parent="pages"),
        issue("db", kind="epic"),
        issue("table", parent="db"),
        issue("index", "closed", parent="db"),
        issue("vendor", "blocked", kind="epic"),
        issue("call", parent="vendor"),
        issue("someday", kind="epic"),
    ]
    repo.write("issues.jsonl", "\n".join(map(json.dumps, issues)))
    tasks = repo.json("import", "issues.jsonl")["tasks"]
    assert {task["id"]: (task["status"], task["after"]) for task in tasks} == {
        "form": ("open", ["table", "index"]),
        "table": ("open", []),
        "index": ("claimed", []),
        "call": ("waiting", []),
        "someday": ("waiting", []),
    }


def test_a_check_can_name_a_test_function(repo):
    repo.write("prd.json", '{"userStories": [{"id": "US-1.2", "title": "Pay", "passes": false}]}')
    assert "{id_}" in repo.run("import", "prd.json", "--check", "pytest -k {id}").stdout
    found = repo.json("import", "prd.json", "--check", "pytest -k {id_}")
    assert (found["tasks"][0]["check"], found["notes"]) == ("pytest -k US_1_2", [])


def test_a_long_empty_list_holds_no_tasks(repo):
    repo.write("list.json", f"[{' ' * 2_000_000}]")
    assert "holds no tasks" in repo.run("import", "list.json").stdout


def test_an_agent_may_make_a_dry_run(sealed, monkeypatch):
    sealed.write("TODO.md", "- [ ] Pay\n")
    monkeypatch.setenv("PASSDOWN_SESSION", "run-1")
    sealed.run("import", "TODO.md", "--dry-run")
    sealed.run("prune", "--trail", "--dry-run")
    sealed.run("import", "TODO.md", code=1)
    assert sealed.json("task", "list") == []


@pytest.mark.parametrize(
    ("command", "allowed"),
    [
        ("run --dry-run", True),
        ("import TODO.md --json --dry-run", True),
        ("prune --dry-run", True),
        ("run --branch --dry-run", False),
        ("run --branch $NAME --dry-run", False),
        ("import -- --dry-run", False),
        ("plan --yes", False),
    ],
)
def test_the_guard_lets_only_a_real_dry_run_through(sealed, command, allowed):
    with passdown.standup(sealed.path) as session:
        assert session.ask(Action.run(f"passdown {command}")).allowed is allowed
