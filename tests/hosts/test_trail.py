"""What one session did, as the next is told it, under the settings that `init` writes."""

import re
from dataclasses import replace

import pytest
from hosts.rig import HOSTS, on, wait_until
from support.model_server import Step
from support.repo import READY, handoff

pytestmark = pytest.mark.hosts

TALK = 'Should we round "half up"?\nLook at C:\\rates first.'
FINISH = "Get the test passing, and commit"
SWEEP = "Now delete the expired ones, and don't commit it"
BIG_COMMIT = "seq 200 > rates.txt && git add rates.txt && git commit -qm 'List the rates'"
CUT_OFF = "Cut off before it answered."


def briefing_in(request):
    *_, last = request.text.split("# passdown briefing\n")
    return last.partition("Confirm your task")[0]


def requests_in(briefing):
    """A request's later lines are indented."""
    quoted = re.findall(r'(?ms)^- The person asked: "(.*?)"$(?!\n  )', briefing)
    return [request.replace("\n  ", "\n") for request in quoted]


def line_with(words, briefing):
    [line] = [line for line in briefing.splitlines() if words in line]
    return line


@pytest.mark.parametrize(
    ("host", "successor"),
    [
        ("claude", "codex"),
        ("codex", "gemini"),
        ("gemini", "opencode"),
        ("opencode", "claude"),
        ("opencode2", "codex"),
        ("copilot", "claude"),
        ("pi", "qwen"),
        ("qwen", "pi"),
    ],
    indirect=["host"],
)
def test_talk_a_commit_and_a_kill_are_each_told_to_the_next(host, successor, sealed, tmp_path):
    with HOSTS[successor](sealed.path, tmp_path / "successor") as other:
        other.init()
        [first] = host.run(TALK, [host.say("Half up is what the bank does.")])
        assert "Since the handoff" not in briefing_in(first)

        commit = "echo '# passes' >> tests/test_reminders.py && git commit -qam 'Pass the test'"
        turns = host.run(FINISH, [host.shell(commit), host.say("It passes, and is committed.")])
        for request in turns:  # OpenCode sends it with each
            told = briefing_in(request)
            assert requests_in(told) == [TALK]
            assert 'The agent said: "Half up is what the bank does."' in told
            assert not re.search("Cut off|no answer|open|uncommitted", told.partition("## SESS")[0])
        assert len(turns) == 2  # so small a commit makes no handoff due

        edit = replace(host.write("billing/sweep.py", "def sweep():\n"), text="Adding sweep.")
        host.model.play([host.shell("ls no-such-folder"), edit, Step(hang=True)])
        host.start(host.command(SWEEP))
        wait_until(lambda: len(host.model.turns) == 3)
        for request in host.model.turns:
            told = briefing_in(request)
            assert requests_in(told) == [TALK, FINISH]
            assert "tests/test_reminders.py (+1)" in line_with('"Pass the test"', told)
            assert "matches" not in told
            assert "Cut off" not in told
        meanwhile = sealed.briefing()
        assert "It is open in another window" in meanwhile
        assert "billing/sweep.py" in line_with("leave these alone", meanwhile)

        host.kill()
        told = briefing_in(other.run("Go on", [other.say("I will finish sweep.")])[0])
    assert requests_in(told) == [TALK, FINISH, SWEEP]
    assert 'The agent said: "It passes, and is committed."' in told
    assert '"Pass the test"' in told
    assert told.count(CUT_OFF) == 1
    assert told.index(SWEEP) < told.index(CUT_OFF)
    assert "billing/sweep.py (+1)" in line_with("(yours, do not revert)", told)
    assert "`ls no-such-folder`" in line_with("Failed", told)


@on("gemini")
def test_what_gemini_adds_to_a_prompt_or_an_answer_stays_out_of_the_trail(host, sealed):
    work = replace(host.shell(BIG_COMMIT), text="I will list them.")
    script = [work, host.say("The rates are listed."), host.say("Not now.")]
    turns = host.run("List the rates of @billing/fees.py", script)
    assert "RATE = 0.02" in turns[0].text
    assert "write the handoff" in turns[2].text
    assert host.last.stdout.strip().endswith("Not now.")  # a limit that docs/hosts.md states
    told = sealed.briefing()
    assert requests_in(told) == ["List the rates of @billing/fees.py"]
    assert line_with("The agent said", told) == '- The agent said: "The rates are listed."'


@on("claude", "codex")
def test_a_headless_run_keeps_its_answer_and_the_next_writes_the_handoff(host, sealed):
    script = [host.shell("ls no-such-folder"), host.shell(BIG_COMMIT), host.say('{"rates": 200}')]
    host.run("List the rates", script)
    assert host.last.stdout.strip() == '{"rates": 200}'
    host.run("And how many?", [host.say("200")], resume=True)
    assert host.last.stdout.strip() == "200"

    rewrite = host.write("SESSION.md", handoff(next_step="Check the rates."))
    turns = host.run("Sum up", [host.read("SESSION.md"), rewrite, host.say("All listed.")])
    assert requests_in(briefing_in(turns[0])) == ["List the rates", "And how many?"]
    assert "`ls no-such-folder`" in briefing_in(turns[0])
    assert "A handoff is due" in turns[0].text
    assert host.last.stdout.strip() == "All listed."
    assert sealed.outcome(command="check") == READY
    assert "Since the handoff" not in sealed.briefing()


@on("claude", "codex")
def test_a_usage_limit_leaves_the_request_for_the_next_session(host, sealed):
    steps = [host.write("billing/sweep.py", "def sweep():\n")]
    host.model.play(lambda request: steps.pop() if steps else Step(status=429))
    host.start(host.command(SWEEP)).communicate(timeout=60)
    told = sealed.briefing()
    assert requests_in(told) == [SWEEP]
    assert CUT_OFF in told
    assert "billing/sweep.py" in line_with("(yours, do not revert)", told)
    assert "The agent said" not in told
