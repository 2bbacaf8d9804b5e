from support.scripted_agents import SOLVES, Script, add, results, statuses


def test_a_rate_limit_spends_no_attempt(repo):
    add(repo, "A")
    agent = Script(repo, f'if call < 3: sys.exit("429 Too Many Requests")\n{SOLVES}')
    agent.run("--attempts", "1", "--max-wait", "0", code=1)
    assert statuses(repo) == {"A": "open"}
    agent.run("--attempts", "1")
    assert results(repo, "A") == ["passed"]
