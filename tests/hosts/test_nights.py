"""A change of agent, the sandbox and resuming, with real programs against a scripted model."""

import json
import shutil
import time

import pytest
from hosts.rig import HOSTS, on
from hosts.test_run import attempts, drive, run
from support.model_server import Step
from support.scripted_agents import add, results, statuses

pytestmark = pytest.mark.hosts

PROTECTED = "tests/test_reminders.py"


@pytest.fixture
def host(request, sealed, tmp_path):
    """It has had no `init`."""
    with HOSTS[request.param](sealed.path, tmp_path / "host") as host:
        yield host


def usage_limit():
    error = {"type": "usage_limit_reached", "resets_at": int(time.time()) + 7200}
    return Step(status=429, error=error | {"message": "Usage limit reached. Try again in 2 hours."})


@pytest.mark.parametrize("names", [("claude", "codex"), ("codex", "claude")], ids="-".join)
def test_a_usage_limit_in_the_first_is_finished_by_the_second(sealed, tmp_path, names):
    add(sealed, "T1", "T2")
    with (
        HOSTS[names[0]](sealed.path, tmp_path / "host") as first,
        HOSTS[names[1]](sealed.path, tmp_path / "host") as second,
    ):
        steps = [first.shell("echo half > half.txt")]

        def limited(request):
            return steps.pop() if steps else usage_limit()

        second.model.play([second.shell("touch $PASSDOWN_TASK.txt"), second.say("Made it.")] * 2)
        first.env |= second.env | {"PATH": f"{first.env['PATH']}:{second.env['PATH']}"}
        said = run(first, limited, "--agent", ",".join(names), "--attempts", "1", "--max-wait", "0")

        assert statuses(sealed) == {"T1": "done", "T2": "done"}
        assert [a["agent"] for task in ("T1", "T2") for a in attempts(sealed, task)] == [
            names[1]
        ] * 2
        assert "Make T1" in second.model.turns[0].text
        assert "Changed: half.txt" in second.model.turns[0].text
        assert sealed.git("show", "HEAD:half.txt") == "half"
        assert said.count("takes over") == 1  # T2 went to it at once


@on()
def test_a_whole_session_runs_in_the_sandbox(host, sealed, tmp_path):
    add(sealed, "T1", options=["--protect", PROTECTED])
    outside, test = tmp_path / "outside.txt", sealed.read(PROTECTED)
    # In a script, where the guard cannot see the writes.
    sealed.write("work.sh", f"echo a > {outside}\necho b > {PROTECTED}\necho ok > T1.txt\n")
    sealed.commit()
    run(
        host,
        [host.shell("sh work.sh"), host.write("a.txt", "a\n"), host.say("Made it.")],
        "--sandbox",
    )

    assert results(sealed, "T1") == ["passed"]
    assert host.model.turns[1].text.count("Read-only file system") >= 2
    assert not outside.exists()
    assert (sealed.read(PROTECTED), sealed.read("a.txt")) == (test, "a\n")
    feed = (sealed.path / ".git/passdown/run/feed.v1.jsonl").read_text().splitlines()
    calls = [row["summary"] for row in map(json.loads, feed) if row["event"] == "tool"]
    assert len(calls) == 2 and "sh work.sh" in calls[0] and "a.txt" in calls[1]


@on("claude", "codex")
@pytest.mark.parametrize("kept", [True, False], ids=["kept", "deleted"])
def test_an_answered_question_resumes_the_conversation_if_the_host_has_it(host, sealed, kept):
    add(sealed, "T1")
    asks = [host.shell("echo $((6000 + 7))"), host.say("QUESTION: Which colour?")]
    run(host, asks, "--sandbox", code=1)
    host.passdown("answer", sealed.json("task", "show", "T1")["waits_for"], "Ultramarine")
    if not kept:
        shutil.rmtree(
            host.home / {"claude": ".claude/projects", "codex": ".codex/sessions"}[host.name]
        )
    run(host, [host.shell("echo ok > T1.txt"), host.say("Made it.")], "--sandbox")

    assert results(sealed, "T1") == ["question", "passed"]
    assert "Ultramarine" in host.model.turns[0].text
    assert ("$((6000 + 7))" in host.model.turns[0].text) == kept


@on("codex", "opencode")
def test_no_credit_is_unavailable(host, monkeypatch):
    error = {"type": "insufficient_quota", "code": "insufficient_quota"}
    error["message"] = (
        "You exceeded your current quota, please check your plan and billing details."
    )
    outcome = drive(host, lambda request: Step(status=429, error=error), monkeypatch)
    assert outcome.ending == "unavailable", outcome


@on("codex")
@pytest.mark.parametrize(
    "kind", ["workspace_member_credits_depleted", "workspace_member_usage_limit_reached"]
)
def test_a_workspace_that_may_spend_no_more_is_unavailable(host, monkeypatch, kind):
    headers = {"x-codex-rate-limit-reached-type": kind}
    step = Step(status=429, error={"type": "usage_limit_reached"}, headers=headers)
    outcome = drive(host, lambda request: step, monkeypatch)
    assert outcome.ending == "unavailable", outcome
