"""Files that each describe one task or story, and folders of them."""

import pytest

STORY = """# Story 1.2: Sort by price

## Status
Approved

## Story
As a shopper, I want the cheapest first.

## Acceptance Criteria
1. The cheapest is first.

## Dev Notes
### Next steps
Ask design.
"""
BOXES = "## Tasks / Subtasks\n- [x] Add the query\n- [ ] Add the menu\n  - [ ] Keep the choice\n"


def task_file(number, title, status="To Do", dependencies=" []"):
    return (
        f"---\nid: SHOP-{number}\ntitle: {title}\nstatus: {status}\nassignee: [@kim]\n"
        f"dependencies:{dependencies}\npriority: medium\n---\n\n## Description\n\nFor shoppers.\n\n"
        "## Acceptance Criteria\n<!-- AC:BEGIN -->\n- [ ] Cheapest first\n<!-- AC:END -->\n"
    )


def tasks(repo):
    return [(task["id"], task["title"], task["status"]) for task in repo.json("task", "list")]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("title", ["'Keep the session: price'", ">-\n  Keep the session:\n  price"])
def test_a_task_file_is_one_task_and_the_handoff_stays(repo, title, ending):
    repo.seal()
    before, name = repo.read("SESSION.md"), "backlog/tasks/shop-12 - Keep-the-session.md"
    repo.write(name, task_file(12, title).replace("\n", ending))
    (task,) = repo.json("import", name, code=0)["tasks"]
    assert tasks(repo) == [("SHOP-12", "Keep the session: price", "open")]
    assert "For shoppers." in task["details"]
    assert "- [ ] Cheapest first" in task["details"]
    assert repo.read("SESSION.md") == before


def test_a_handoff_with_a_title_and_a_status_is_still_a_handoff(repo):
    repo.write("monday.md", "---\nid: 7\ntitle: Monday\nstatus: paused\n---\n## Next steps\nGo.\n")
    assert repo.json("import", "monday.md", code=0)["kind"] == "handoff"


@pytest.mark.parametrize(
    ("text", "titles"),
    [(STORY + BOXES, ["Add the query", "Add the menu"]), (STORY, ["Story 1.2: Sort by price"])],
)
def test_a_storys_boxes_are_its_tasks(repo, text, titles):
    repo.write("1.2.story.md", text)
    assert [task["title"] for task in repo.json("import", "1.2.story.md")["tasks"]] == titles


def test_a_folder_gives_a_task_for_each_file_once(repo):
    repo.write("backlog/tasks/shop-9.md", task_file(9, "List", "Done"))
    repo.write("backlog/tasks/shop-10.md", task_file(10, "Sort", dependencies="\n  - SHOP-9"))
    repo.write("backlog/tasks/README.md", "# Our tasks\n")
    assert repo.json("init")["imports"] == ["passdown import backlog/tasks"]
    repo.run("import", "backlog/tasks/shop-9.md")
    report = repo.json("import", "backlog/tasks", code=0)
    assert report["skipped"] == ["README.md: it is no task or story file"]
    assert report["tasks"][1]["after"] == ["SHOP-9"]
    assert repo.json("import", "backlog/tasks/shop-9.md")["gone"] == []
    assert tasks(repo) == [("SHOP-9", "List", "claimed"), ("SHOP-10", "Sort", "open")]


@pytest.mark.parametrize("options", [(), ("--as", "handoff")])
def test_any_other_folder_is_refused_with_what_to_give(repo, options):
    said = repo.run("import", "billing", *options, code=2).stderr
    assert "billing is a folder" in said
    assert "Name " in said


@pytest.mark.parametrize(("box", "status"), [("[ ]", "open"), ("[ ]*", "claimed")])
def test_a_tick_does_not_finish_an_open_step(repo, box, status):
    repo.write("tasks.md", f"- [x] Build the panel\n  - {box} 1.1 Add the button\n")
    said = repo.run("import", "tasks.md").stdout
    assert tasks(repo) == [("build-the-panel", "Build the panel", status)]
    assert ("1.1 Add the button" in said) == (status == "open")
