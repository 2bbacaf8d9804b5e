from support.scripted_agents import Script, add, statuses


def test_review_holds_the_commit_for_a_person(repo):
    add(repo, "A")
    agent = Script(repo)
    assert "+ok" in agent.run("--review", "--branch", "night", code=1).stderr
    assert (statuses(repo), "A.txt" in repo.git("ls-files")) == ({"A": "waiting"}, False)
    repo.run("task", "approve", "A")
    agent.run("--review")
    assert (statuses(repo), agent.calls("A")) == ({"A": "done"}, 1)
    assert repo.git("log", "--format=%s", "main") == "Start"
