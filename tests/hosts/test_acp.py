"""`passdown run` over the Agent Client Protocol, with real programs against a scripted model.

Each program is slow to start, so these stand for the tests that the other drivers have.
"""

import json

import pytest
from hosts.rig import HOSTS, TIMEOUT, on
from hosts.test_run import NOTES, PROTECTED, attempts, drive, refusal, run
from support.model_server import Step
from support.scripted_agents import add, results

pytestmark = pytest.mark.hosts


@pytest.fixture
def host(request, sealed, tmp_path):
    """It has had no `init`."""
    with HOSTS[request.param](sealed.path, tmp_path / "host") as host:
        yield host


def tool_calls(repo):
    feed = (repo.path / ".git/passdown/run/feed.v1.jsonl").read_text().splitlines()
    return [row["summary"] for row in map(json.loads, feed) if row["event"] == "tool"]


@on("copilot", "qwen")
def test_a_denied_write_is_refused_with_its_reason_in_the_sandbox(host, sealed):
    if host.name == "copilot":  # its first launch unpacks it and writes this: the sandbox forbids
        host.start(["copilot", "--help"]).communicate()
        host.save(".copilot/config.json", {"firstLaunchAt": "2026-01-01T00:00:00.000Z"})
    add(sealed, "T1", options=["--protect", PROTECTED])
    test = sealed.read(PROTECTED)
    script = [host.write("tests/new.py", "pass\n"), host.shell(f"echo pass > {PROTECTED}")]
    script += [host.write("a.txt", "a\n"), host.shell("echo ok > T1.txt"), host.say("Made it.")]
    sealed.write("passdown.toml", '[permissions]\ndeny = ["write:tests/new.py"]\n')
    sealed.commit()
    run(host, script, "--sandbox")

    assert results(sealed, "T1") == ["passed"]
    assert "the rule `write:tests/new.py` denies it" in host.model.turns[1].text
    assert f"the current task protects `{PROTECTED}`" in host.model.turns[2].text
    assert sealed.read(PROTECTED) == test and not (sealed.path / "tests/new.py").exists()
    [attempt] = attempts(sealed, "T1")
    assert (attempt["turns"], attempt["tokens"], attempt["notes"]) == (5, 2600, "Made it.")
    calls = tool_calls(sealed)
    assert len(calls) == 4 and "a.txt" in calls[2] and "echo ok > T1.txt" in calls[3]


@on("copilot", "qwen")
def test_a_read_only_baseline_is_cut_and_resumed_until_its_key_is_refused(host, monkeypatch):
    host.init()
    steps = [host.write("a.txt", "a\n"), host.shell("echo b > b.txt")]

    def script(request):
        return steps.pop(0) if steps else Step(hang=True)

    first = drive(host, script, monkeypatch, hooks=False, read_only=True, max_turns=2)
    assert (first.ending, first.usage.turns, first.model) == ("turn limit", 2, "scripted")
    assert first.version and not list(host.project.glob("[ab].txt"))
    assert not list((host.project / ".git").glob(f"**/fired/{host.name}"))

    second = drive(host, lambda request: Step(status=401), monkeypatch, resume=first.conversation)
    assert second.ending == "unavailable" and "401" in second.detail
    assert "echo b > b.txt" in host.model.turns[0].text


@on("gemini")
def test_any_command_that_speaks_the_protocol_is_an_agent(host, sealed):
    add(sealed, "T1", options=["--protect", PROTECTED])
    denied = [host.shell(f"echo pass > {PROTECTED}"), host.say("I may not.")]
    host.model.play([*denied, host.write("T1.txt", "ok\n"), host.say(NOTES)])
    process = host.start(["passdown", "run", "--agent-acp", "gemini --acp"])
    said = process.communicate(timeout=TIMEOUT)

    assert results(sealed, "T1") == ["passed"], said
    assert refusal(host.model.turns[2])
    [attempt] = attempts(sealed, "T1")
    assert (attempt["turns"], attempt["tokens"], attempt["notes"]) == (4, 2080, NOTES)
