import json
import subprocess
import sys
import tomllib

import pytest
from support.repo import Repo
from support.scripted_agents import Script, add, assert_tidy, results, statuses

TOGETHER = 'while len(list(here.glob("*.calls"))) < {}: time.sleep(0.01)\n'


def configure(repo, **settings):
    lines = [f"{key} = {json.dumps(value)}\n" for key, value in settings.items()]
    repo.write("passdown.toml", "".join(lines))
    repo.commit()


def halted(repo):
    """What a run says when it must start no session."""
    agent = Script(repo)
    said = json.loads(agent.run("--jobs", "2", "--json", code=1).stdout)["halted"]
    assert agent.calls("A") == 0
    assert len(repo.git("worktree", "list").splitlines()) == 1
    return said


def test_additions_at_one_place_are_all_kept_and_setup_runs_once_a_task(repo):
    configure(repo, setup="touch prepared; echo >> ../setups")
    add(repo, "A", "B", "C", check="test -f prepared -o -d .git && grep -qx {} README.md")
    before = repo.read("README.md")
    agent = Script(repo, TOGETHER.format(3) + 'open("README.md", "a").write(task + "\\n")')
    agent.run("--jobs", "3")
    assert [agent.calls(task) for task in "ABC"] == [1, 1, 1]
    assert sorted(repo.read("README.md").removeprefix(before).split()) == ["A", "B", "C"]
    assert repo.read("../setups") == "\n" * 3
    assert "prepared" not in repo.git("ls-files")
    assert_tidy(repo)


@pytest.mark.parametrize("start", ["old\n", None], ids=["both change", "both make"])
def test_a_conflict_comes_back_marked_with_the_rest_of_the_work(repo, start):
    if start:
        repo.write("list", start)
        repo.commit()
    add(repo, "A", "B", check="grep -q {} list")
    mends = """
write(f"{task}.{call}")
if call == 1:
    write("list", task + "\\n")
else:
    (here / "found").write_text(open("list").read())
    write("list", "A B\\n")"""
    agent = Script(repo, TOGETHER.format(2) + mends)
    agent.run("--jobs", "2", "--attempts", "1")
    first, second = sorted("AB", key=agent.calls)
    assert results(repo, second) == ["conflict", "passed"]
    assert "remove the markers" in agent.prompt(second, 2)
    marked = f"<<<<<<< landed meanwhile\n{first}\n=======\n{second}\n>>>>>>> this task\n"
    assert (agent.folder / "found").read_text() == marked
    assert {"A.1", "B.1"} <= set(repo.git("ls-files").split())
    assert_tidy(repo)


def test_additions_that_fail_together_cost_no_attempt(repo):
    repo.write("list", "old\n")
    configure(repo, checks=["test $(wc -l < list) -lt 3"])
    add(repo, "A", "B", check="grep -q {} list")
    body = 'write("list", f"old\\n{task}\\n" if call == 1 else "old\\nA B\\n")'
    agent = Script(repo, TOGETHER.format(2) + body)
    agent.run("--jobs", "2", "--attempts", "1")
    assert results(repo, max("AB", key=agent.calls)) == ["conflict", "passed"]


@pytest.mark.parametrize("afterwards", ["true", "false"], ids=["passing", "tests first"])
def test_a_worktree_that_lacks_a_dependency_halts_the_run_first(repo, afterwards):
    repo.write(".gitignore", "deps\n")
    repo.write("deps/a", "")
    lacks = "echo \"Error: Cannot find module 'a'\"; seq 900; echo Node.js v20; exit 1"
    repo.write("check.sh", f"test -f deps/a || {{ {lacks}; }}\n{afterwards}\n")
    configure(repo, checks=["sh check.sh"])
    add(repo, "A")
    said = halted(repo)
    assert "Cannot find module 'a'" in said and "Set `setup`" in said
    assert "Node.js" not in said


def test_a_failing_setup_halts_the_run_first(repo):
    configure(repo, setup="echo 'error: no lock file'; echo bye; false")
    add(repo, "A")
    assert "failed: error: no lock file." in halted(repo)


def test_a_check_that_names_the_checkout_halts_the_run_first(repo):
    add(repo, "A", check=f"cd {repo.path} && test -f A.txt")
    assert "by its full path" in halted(repo)


def make_venv(repo):
    """A src layout with a .venv. Returns its site-packages."""
    repo.write("src/calc.py", "")
    repo.write(".gitignore", ".venv/\n__pycache__\n")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", repo.path / ".venv"], check=True)
    return next(repo.path.glob(".venv/lib/*/site-packages"))


FINDER = """\
import sys, importlib.util
class Finder:
    def find_spec(name, *_):
        if name == "calc":
            return importlib.util.spec_from_file_location(name, {file!r})
sys.meta_path.insert({place}, Finder)
"""


@pytest.mark.parametrize("kind", ["path", "finder", "insistent finder"])
def test_an_editable_install_never_stands_in_for_a_worktrees_code(repo, kind):
    site = make_venv(repo)
    place = 0 if kind == "insistent finder" else 99
    (site / "finder.py").write_text(FINDER.format(file=f"{repo.path}/src/calc.py", place=place))
    (site / "calc.pth").write_text(f"{repo.path}/src" if kind == "path" else "import finder")
    repo.run("init")
    repo.commit()
    add(repo, "A", check=".venv/bin/python -B -c 'from calc import mul'")
    if kind == "insistent finder":
        assert "imports src/calc.py of your own checkout" in halted(repo)
        return
    Script(repo, 'write("src/calc.py", "mul = 1")').run("--jobs", "2", "--attempts", "1")
    assert statuses(repo) == {"A": "done"}
    assert (site / "calc.pth").exists()


def test_a_setup_that_points_a_shared_environment_at_a_worktree_halts(repo):
    configure(repo, setup=f'echo "$PWD/src" > {make_venv(repo)}/calc.pth')
    add(repo, "A", check=f"{repo.path}/.venv/bin/python -c 'from calc import mul'")
    assert "to point it back" in halted(repo)


def test_a_new_dependency_is_installed_in_the_checkout_and_nothing_there_is_lost(repo):
    repo.write(".gitignore", "node_modules\n.env\n")
    repo.write("needs", "")
    repo.write(
        "setup.sh",
        "rm -rf node_modules notes; mkdir node_modules; echo example > .env; echo >> README.md\n"
        "for name in $(cat needs); do mkdir node_modules/$name; done",
    )
    configure(repo, setup="sh setup.sh")
    mine = {".env": "mine", "notes/a": "mine", "node_modules/own/index.js": "mine"}
    for name, text in mine.items():
        repo.write(name, text)
    mine["README.md"] = repo.read("README.md")
    add(repo, "A", check="test -d node_modules/dep")
    agent = Script(repo, 'write("needs", "dep"); os.mkdir("node_modules/dep")')
    agent.run("--jobs", "2", "--attempts", "1")
    assert statuses(repo) == {"A": "done"}
    assert {name: repo.read(name) for name in mine} == mine
    assert_tidy(repo)


NEEDS = {"package.json": '{"devDependencies": {"a": "1"}, "scripts": {"test": "a"}}'}
UV = "[tool.ruff]\n[project.optional-dependencies]\ntest = ['pytest']\n"


@pytest.mark.parametrize(
    ("files", "setup", "check"),
    [
        (NEEDS, "npm install --no-package-lock", "npm run test"),
        (NEEDS | {"package-lock.json": ""}, "npm ci", "npm run test"),
        (
            NEEDS | {"package-lock.json": "", ".gitignore": "*-lock.json"},
            "npm install --no-package-lock",
            "npm run test",
        ),
        (NEEDS | {"pnpm-lock.yaml": ""}, "pnpm install", "pnpm run test"),
        (NEEDS | {"yarn.lock": ""}, "yarn install", "yarn run test"),
        (NEEDS | {"bun.lockb": ""}, "bun install", "bun run test"),
        ({"package.json": '{"scripts": {"test": "echo no test specified"}}'}, None, None),
        ({"package.json": '{"scripts": {"test": "jest --watch"}}'}, None, None),
        ({"package.json": "[1]"}, None, None),
        (
            {"uv.lock": "", "pyproject.toml": UV},
            "uv sync --inexact --extra test",
            "uv run pytest -q",
        ),
        ({"poetry.lock": "", "pytest.ini": ""}, "poetry install", "poetry run pytest -q"),
    ],
)
def test_init_detects_setup(tmp_path, files, setup, check):
    repo = Repo.create(tmp_path / "project", files)
    repo.run("init")
    settings = tomllib.loads(repo.read("passdown.toml"))
    assert settings.get("setup") == setup
    assert settings["checks"][-1:] == ([check] if check else [])


UNITTEST = "import unittest\nclass T(unittest.TestCase):\n    def test_a(self): open('A.txt')\n"


@pytest.mark.parametrize(
    ("more", "runner"),
    [
        ({}, "-m unittest discover -s tests"),
        ({"tests/__init__.py": ""}, "-m unittest"),
        ({"requirements-dev.txt": "pytest\n"}, "pytest -q"),
        ({"tests/test_b.py": "def test_b(): ...\n"}, "pytest -q"),
    ],
)
def test_init_chooses_the_test_runner_that_the_project_uses(tmp_path, more, runner):
    repo = Repo.create(tmp_path / "project", {"tests/test_a.py": UNITTEST} | more)
    repo.run("init")
    (check,) = tomllib.loads(repo.read("passdown.toml"))["checks"]
    assert check.endswith(runner)
    if "unittest" in runner:
        repo.commit()
        add(repo, "A", check=check)
        Script(repo).run()
        assert statuses(repo) == {"A": "done"}
