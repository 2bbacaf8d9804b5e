import tomllib

import pytest
from support.repo import Repo
from support.scripted_agents import Script, add, assert_tidy, results, statuses


def test_a_conflict_between_jobs_becomes_a_new_attempt(repo):
    repo.write("passdown.toml", 'setup = "touch prepared"\n')
    add(repo, "A", "B", check="grep -qx {} README.md")
    agent = Script(
        repo,
        """
assert os.path.exists("prepared")
while len(list(here.glob("*.calls"))) < 2: time.sleep(0.01)
write("README.md", open("README.md").read() + task + "\\n"); write(f"{task}.{call}")""",
    )
    agent.run("--jobs", "2", "--attempts", "1")
    second = max("AB", key=agent.calls)
    assert results(repo, second) == ["conflict", "passed"]
    assert "README.md conflict" in agent.prompt(second, 2)
    assert {"A.1", "B.1"} <= set(repo.git("ls-files").split())
    assert "prepared" not in repo.git("ls-files")
    assert_tidy(repo)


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
