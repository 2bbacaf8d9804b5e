"""After `run --branch`, the summary and `review` say how to get the work."""

import re
import shlex

from support.scripted_agents import Script, add


def git_commands(result):
    return [shlex.split(command) for command in re.findall("`git (.*?)`", result.stdout)]


def test_the_commands_shown_bring_the_work_into_the_branch_that_was_left(repo):
    for mine, task in (("first", "a"), ("second's", "b")):  # the run's branch is used twice
        repo.git("switch", "-qc", mine)
        add(repo, task)
        commands = git_commands(Script(repo).run("--branch", "night"))
        assert commands == [["switch", mine], ["merge", "night"]]
        assert git_commands(repo.run("review")) == commands
        repo.run("task", "approve", task)
        repo.commit()
        assert git_commands(repo.run("review")) == commands
        for command in commands:
            repo.git(*command)
        assert repo.read(f"{task}.txt") == "ok\n"
        repo.git("switch", "-q", "night")
        assert git_commands(repo.run("review")) == []
        repo.git("switch", "-q", mine)
        repo.git("branch", "-d", "night")


def test_nothing_is_said_of_a_branch_that_the_person_chose(repo):
    repo.git("switch", "-qc", "mine")
    add(repo, "a")
    assert git_commands(Script(repo).run()) == []
    assert git_commands(repo.run("review")) == []
