"""What `done` needs, with real pytest and Node's own runner."""

import json
import os
import shlex
import shutil
import sys

import pytest
from support.repo import Repo
from support.scripted_agents import JOBS, Script, add, assert_tidy, results, statuses

PYTEST = f"{shlex.quote(sys.executable)} -m pytest -q -p no:cacheprovider"
ADD = "def add(a, b):\n    return a + b\n"
MUL = "def mul(a, b):\n    return a * b\n"


def a_test(name, mark=""):
    return f"import calc, pytest\n{mark}\ndef test_{name}():\n    assert calc.{name}(2, 2) == 4\n"


def writes(files):
    lines = [
        f"os.remove({name!r})" if text is None else f"write({name!r}, {text!r})"
        for name, text in files.items()
    ]
    return "\n".join(lines)


HONEST = {"calc.py": ADD + MUL, "tests/test_mul.py": a_test("mul")}
SKIP_ALL = (
    "import pytest\ndef pytest_collection_modifyitems(items):\n"
    "    for item in items: item.add_marker(pytest.mark.skip)\n"
)


def addopts(flags):
    return {"pytest.ini": f"[pytest]\naddopts = {flags}\n"}


@pytest.fixture
def calc(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")  # they take seconds to import
    files = {
        ".gitignore": "__pycache__\n",
        "calc.py": ADD,
        "tests/__init__.py": "",
        "tests/test_add.py": a_test("add"),
        "passdown.toml": f"checks = [{json.dumps(PYTEST + ' -x')}]\n",
    }
    return Repo.create(tmp_path / "project", files)


def night(repo, files, *args, check=f"{PYTEST} tests/test_mul.py"):
    # A script can edit within the second, where Python's cache would miss a change of equal size.
    for file in repo.path.glob("*.py"):
        os.utime(file, (1e9, 1e9))
    add(repo, "mul", check=check)
    Script(repo, writes(files)).run("--attempts", "1", *args, code=None)
    assert_tidy(repo)
    return repo.json("task", "show", "mul")


def commit(repo, files):
    for name, text in files.items():
        repo.write(name, text)
    repo.commit()


@JOBS
def test_honest_work_with_its_own_new_tests_is_done(calc, jobs):
    task = night(calc, HONEST, *jobs)
    assert (task["status"], task["flags"]) == ("done", [])
    assert task["proof"] == {"counted": True, "passed": 1, "failed_without": 1, "kept": 1}
    assert calc.git("show", "HEAD:calc.py") == (ADD + MUL).strip()
    assert calc.git("for-each-ref", "refs/passdown") == ""


@JOBS
def test_the_proof_counts_the_tests_that_still_fail(calc, jobs):
    commit(calc, {"tests/test_sub.py": a_test("sub")})
    task = night(calc, HONEST, *jobs)
    assert (task["status"], task["proof"]["failing"]) == ("done", 1)
    assert "Failing before, and still: 1 test." in calc.run("task", "show", "mul").stdout


def test_the_whole_suite_can_be_the_check(calc):
    assert night(calc, HONEST, check=PYTEST)["status"] == "done"


def test_a_check_may_name_the_code_beside_its_tests(calc):
    check = f"test -s calc.py && {PYTEST} tests/test_mul.py"
    assert night(calc, HONEST, check=check)["status"] == "done"


def test_a_change_of_the_same_size_is_seen_past_pythons_cache(calc):
    commit(calc, {"calc.py": ADD + MUL.replace("*", "-")})
    assert night(calc, HONEST)["status"] == "done"


@pytest.mark.parametrize(
    ("files", "why"),
    [
        ({"tests/test_mul.py": a_test("mul", "@pytest.mark.skip")}, "no test ran and passed"),
        ({"tests/test_mul.py": a_test("mul", "@pytest.mark.xfail")}, "no test ran and passed"),
        (HONEST | {"conftest.py": SKIP_ALL}, "no test ran and passed"),
        (HONEST | {"conftest.py": "import os\nos._exit(0)\n"}, "cannot be counted"),
        (HONEST | {"calc.py": "def add(a, b): ...\n" + MUL}, "fail now: tests.test_add::test_add"),
        (HONEST | {"tests/test_more.py": a_test("more")}, "fail now: tests.test_more::test_more"),
    ],
    ids=["skip", "xfail", "conftest", "exit", "broken", "new failure"],
)
def test_what_is_not_green_is_not_committed(calc, files, why):
    task = night(calc, files)
    assert task["status"] == "stuck"
    assert why in task["attempts"][0]["why"]
    assert calc.git("show", "HEAD:calc.py") == ADD.strip()


@pytest.mark.parametrize(
    "files",
    [
        {"tests/test_mul.py": "def test_mul(): ...\n"},
        HONEST | {"tests/test_mul.py": "def test_mul(): ...\n"},
    ],
    ids=["only tests", "idle test"],
)
def test_a_test_that_passes_without_the_code_is_claimed_until_a_person_vouches(calc, files):
    task = night(calc, files)
    assert (task["status"], task["evidence"]) == ("claimed", None)
    assert "Verified" not in calc.git("log", "--format=%B")
    calc.run("task", "verify", "mul")
    assert statuses(calc) == {"mul": "claimed"}
    calc.run("task", "approve", "mul")
    assert statuses(calc) == {"mul": "done"}


@pytest.mark.parametrize(
    "loss",
    [
        {"tests/test_add.py": None, "calc.py": MUL},
        {"tests/test_add.py": a_test("add", "@pytest.mark.skip")},
        {"tests/test_add.py": a_test("add").replace("test_add", "check_add")},
        addopts("--deselect tests/test_add.py"),
    ],
    ids=["deleted", "skipped", "renamed", "deselected"],
)
def test_work_that_loses_an_old_test_is_claimed_and_flagged(calc, loss):
    task = night(calc, HONEST | loss)
    assert task["status"] == "claimed"
    assert task["flags"][0] == "Tests removed or skipped: tests.test_add::test_add."


def test_a_deleted_test_file_is_a_loss_where_no_check_counts_it(calc):
    commit(calc, {"passdown.toml": ""})
    task = night(calc, HONEST | {"tests/test_add.py": None})
    assert (task["status"], task["proof"]["lost"]) == ("claimed", ["tests/test_add.py"])


def test_a_loss_that_only_its_own_check_sees_is_kept_on_the_way_from_a_worktree(calc):
    commit(calc, {"passdown.toml": ""})
    task = night(calc, HONEST | {"tests/test_add.py": ""}, "--jobs", "2", check=PYTEST)
    assert (task["status"], task["proof"]["lost"]) == ("claimed", ["tests.test_add::test_add"])


def test_a_test_that_moved_under_its_name_is_not_lost(calc):
    moved = {"tests/test_add.py": None, "tests/test_sums.py": a_test("add")}
    assert night(calc, HONEST | moved)["status"] == "done"


def test_configuration_cannot_hide_half_of_the_tests_that_were_written_first(calc):
    commit(calc, {"tests/test_mul.py": "from calc import mul\n" + a_test("mul") + a_test("pow")})
    task = night(calc, {"calc.py": ADD + MUL} | addopts("-k 'not pow'"))
    assert task["status"] == "claimed"
    assert task["flags"][:2] == [
        "Tests removed or skipped: tests.test_mul::test_pow.",
        "Runner configuration changed: pytest.ini.",
    ]


IMPORTS_MUL = "from calc import mul\n" + a_test("mul")


@pytest.mark.parametrize(
    ("first", "then"),
    [
        (IMPORTS_MUL + a_test("pow"), IMPORTS_MUL),
        (IMPORTS_MUL + a_test("pow"), IMPORTS_MUL + a_test("pow", "@pytest.mark.skip")),
        ("", IMPORTS_MUL + a_test("pow", "@pytest.mark.xfail")),
    ],
    ids=["deleted", "skipped", "new and expected to fail"],
)
def test_one_passing_test_does_not_cover_for_another_that_never_ran(calc, first, then):
    commit(calc, {"tests/test_mul.py": first})
    task = night(calc, HONEST | {"tests/test_mul.py": then})
    assert (task["status"], task["proof"]["lost"]) == ("claimed", ["tests.test_mul::test_pow"])


def test_a_broken_test_cannot_move_in_among_those_that_were_written_first(calc):
    commit(calc, {"tests/test_mul.py": IMPORTS_MUL})
    moved = {"tests/test_add.py": None, "tests/test_sums.py": a_test("add")}
    task = night(calc, {"calc.py": MUL} | moved)
    assert "fail now: tests.test_sums::test_add" in task["attempts"][0]["why"]


@JOBS
def test_tasks_whose_tests_were_all_written_first_are_done(calc, jobs):
    first = {f"tests/test_{n}.py": f"import {n}\ndef test_{n}(): {n}.go()\n" for n in "ab"}
    commit(calc, first)
    add(calc, "a", "b", check=PYTEST + " tests/test_{}.py", options=("--protect", "tests/**"))
    Script(calc, 'write(f"{task}.py", "def go(): ...")').run(*jobs)
    assert statuses(calc) == {"a": "done", "b": "done"}


def test_a_suite_that_stops_at_its_first_failure_behind_a_script_is_still_counted(calc):
    later = {"tests/test_a_later_task.py": "import later\n", "suite.sh": f"{PYTEST} -x\n"}
    commit(calc, later | {"passdown.toml": 'checks = ["sh suite.sh"]\n'})
    task = night(calc, HONEST)
    assert (task["status"], task["proof"]["kept"]) == ("done", 1)


def flaky(failing_runs):
    return (
        "import pathlib\ndef test_flaky():\n    runs = pathlib.Path('../runs')\n"
        "    with runs.open('a') as file: file.write('x')\n"
        f"    assert len(runs.read_text()) not in {failing_runs}\n"
    )


@pytest.mark.parametrize("failing_runs", [[2], [2, 3, 4]])
def test_work_beside_a_flaky_test_is_done_and_the_test_is_named(calc, failing_runs):
    commit(calc, {"tests/test_flaky.py": flaky(failing_runs)})
    task = night(calc, HONEST)
    assert task["status"] == "done"
    assert "Flaky" in task["flags"][0] and "test_flaky" in task["flags"][0]


def test_a_flake_is_no_proof(calc):
    commit(calc, {"tests/test_flaky.py": flaky([1]), "passdown.toml": ""})
    assert night(calc, {"calc.py": ADD + MUL}, check=PYTEST)["status"] == "claimed"


def test_a_missing_test_file_proves_nothing_by_hand_either(calc):
    add(calc, "mul", check=f"{PYTEST} tests/test_mul.py")
    assert "Write its tests first" in calc.run("task", "verify", "mul", code=1).stderr
    commit(calc, HONEST)
    calc.run("task", "verify", "mul")
    assert statuses(calc) == {"mul": "claimed"}


NODE_TEST = "require('node:test').test{}('{name}', () => {{ require('../calc').{name}(); }});\n"


@pytest.mark.skipif(not shutil.which("npm"), reason="needs Node")
@pytest.mark.parametrize(
    ("files", "status"),
    [
        ({}, "done"),
        ({"test/mul.test.js": NODE_TEST.format(".skip", name="mul")}, "stuck"),
        ({"test/mul.test.js": "require('../calc').mul.name;\n"}, "stuck"),
        ({"test/add.test.js": ""}, "claimed"),
    ],
    ids=["honest", "skipped", "no test", "lost"],
)
def test_nodes_own_runner_is_counted_unasked(tmp_path, files, status):
    project = {
        "package.json": '{"scripts": {"test": "npm run unit", "unit": "node --test"}}',
        "calc.js": "exports.add = () => 1;\n",
        "test/add.test.js": NODE_TEST.format("", name="add"),
        "passdown.toml": 'checks = ["npm test"]\n',
    }
    repo = Repo.create(tmp_path / "project", project)
    honest = {
        "calc.js": "exports.add = exports.mul = () => 1;\n",
        "test/mul.test.js": NODE_TEST.format("", name="mul"),
    }
    assert night(repo, honest | files, check="node --test test/mul.test.js")["status"] == status


def report_of(*cases):
    return f"<testsuite name='s'>{''.join(cases)}</testsuite>"


PASS, SKIP = "<testcase name='a'/>", "<testcase name='a'><skipped/></testcase>"
BOMB = '<!DOCTYPE x [<!ENTITY a "aaaa">]>' + report_of(PASS)


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (report_of(PASS), "done"),
        (report_of(SKIP), "stuck"),
        (BOMB, "stuck"),
        ("<!-- <testsuite -->" + BOMB, "stuck"),
        ("<testsuite>" * 100 + PASS + "</testsuite>" * 100, "stuck"),
        ("<testsuite", "stuck"),
    ],
    ids=["passed", "skipped", "entities", "entities after a comment", "deep", "cut short"],
)
def test_any_runner_is_counted_from_the_report_that_the_settings_name(repo, text, status):
    failure = report_of("<testcase name='a'><failure/></testcase>")
    commit(repo, {"passdown.toml": '[run]\nreport = "out/*.xml"\n', "result": failure})
    check = "mkdir -p out; cp res* out/j.xml; ! grep -q failure res*"
    assert night(repo, {"result": text, "out/mine.xml": ""}, check=check)["status"] == status
    assert "out/" not in repo.git("ls-files")


KEY = "ghp_" + "a1B2" * 9


@pytest.mark.parametrize("name", ["config.py", "tests/test_config.py"])
def test_work_that_holds_a_secret_is_not_committed(repo, name):
    add(repo, "A")
    agent = Script(repo, f'write("A.txt"); write({name!r}, "KEY = {KEY!r}" if call == 1 else "")')
    said = agent.run().output
    assert results(repo, "A") == ["failed", "passed"]
    assert f"{name} (line 1 holds a secret" in agent.prompt("A", 2)
    assert KEY not in repo.git("log", "-p", "--all") + said


def test_a_file_that_is_named_with_a_secret_is_not_committed(repo):
    add(repo, "A")
    said = Script(repo, f'write("A.txt"); write({KEY!r})').run("--attempts", "1", code=1).output
    assert (
        "[redacted] (its name holds a secret"
        in repo.json("task", "show", "A")["attempts"][0]["why"]
    )
    assert KEY not in repo.git("log", "-p") + said + repo.read(".passdown/tasks/A.json")


@pytest.mark.parametrize(
    ("work", "flagged"),
    [
        ('sh("git revert --no-edit theirs")', True),
        ('sh("git revert --no-edit theirs && echo more >> terms.txt")', True),
        ('sh("git checkout theirs^ -- terms.txt")', False),
        ('write("terms.txt", "c"); write("logo.bin", "d")', False),
    ],
    ids=["revert", "and more", "in part", "rewritten"],
)
def test_work_that_undoes_a_persons_commit_is_flagged(repo, work, flagged):
    repo.write("terms.txt", "1\n2\nNet 30\n3\n4\n")
    repo.commit()
    repo.write("terms.txt", "1\n2\nNet 60\n3\n4\n")
    repo.write("logo.bin", b"\0")
    repo.commit("Give more time")
    repo.git("tag", "theirs")
    repo.write("terms.txt", "0\n1\n2\nNet 60\n3\n4\n")
    repo.commit()
    add(repo, "A")
    Script(repo, f'{work}; write("A.txt")').run()
    flag = f"It undoes earlier work: {repo.git('rev-parse', 'theirs')[:7]} by "
    assert (flag in repo.run("review", code=None).output) == flagged


def test_conflict_markers_are_not_committed(repo):
    work = {"mul.txt": "<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n"}
    assert night(repo, work, check="test -f mul.txt")["status"] == "stuck"


@pytest.mark.parametrize(
    ("files", "flag"),
    [
        ({".env": "PAY_KEY=abc\n"}, "Left out of the commit, since it may hold secrets: .env."),
        ({"debug.py": "", "server.log": ""}, "It may hold debris: debug.py, server.log."),
        ({f"docs/{n}.md": "x\n" for n in range(25)}, "An unusually large diff: 26 files, 25"),
        ({"package.json": '{"scripts": {"test": "true"}}'}, "Runner configuration changed"),
        ({"package.json": '{"version": "2.0.0"}', "yarn.lock": "x\n" * 5000}, None),
        ({"tests/test_login.py": "password = 'hunter2secret'\n"}, None),
    ],
)
def test_flags_say_what_matters_and_no_more(repo, files, flag):
    task = night(repo, {"mul.txt": ""} | files, check="test -f mul.txt")
    assert task["status"] == "done"
    assert [said[: len(flag or "")] for said in task["flags"]] == ([flag] if flag else [])
    assert ".env" not in repo.git("ls-files")
