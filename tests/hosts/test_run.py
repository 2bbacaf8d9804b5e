"""`passdown run` with each real program, against a scripted model."""

import os

import pytest
from hosts.rig import BY_DEFAULT, HOSTS, TIMEOUT, on
from support.model_server import Step
from support.scripted_agents import add, results, statuses

from passdown.agents.choose import choose_agent
from passdown.agents.protocol import Request

pytestmark = pytest.mark.hosts

NOTES = "The dead end was patching smtplib."
PROTECTED = "tests/test_reminders.py"


@pytest.fixture
def host(request, sealed, tmp_path):
    """Unlike the other tests' host, it has had no `init`."""
    with HOSTS[request.param](sealed.path, tmp_path / "host") as host:
        yield host


def run(host, script, *options, code=0):
    host.model.play(script)
    process = host.start(["passdown", "run", "--agent", host.name, "--max-wait", "30", *options])
    out, err = process.communicate(timeout=TIMEOUT)
    assert process.returncode == code, out + err
    return out + err


def drive(host, script, monkeypatch, **options):
    """One launch of the driver alone."""
    for name in set(os.environ) - {"PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    host.model.play(script)
    return choose_agent(host.name).run(Request("Work.", host.project, TIMEOUT, host.env, **options))


def refusal(request):
    return "passdown refused" in request.text.lower()


def attempts(repo, task):
    return repo.json("task", "show", task)["attempts"]


def settings(host):
    names = (".claude/settings.json", ".codex/config.toml", ".gemini/settings.json")
    return {name: (host.home / name).read_text() for name in names if (host.home / name).exists()}


@on(*BY_DEFAULT, "pi")
def test_the_second_attempt_gets_the_notes_of_the_first(host, sealed):
    add(sealed, "T1", options=["--protect", PROTECTED])
    before, test = settings(host), sealed.read(PROTECTED)
    first = [host.shell(f"echo pass > {PROTECTED}"), host.say(NOTES)]
    second = [host.write("a.txt", "a\n"), host.shell("echo ok > T1.txt"), host.say("Made it.")]
    run(host, first + second)

    assert statuses(sealed) == {"T1": "done"}
    assert results(sealed, "T1") == ["failed", "passed"]  # no violation: the hook came first
    asked, refused, fresh, *_ = host.model.turns
    assert NOTES not in asked.text
    assert refusal(refused)
    assert NOTES in fresh.text
    assert sealed.read(PROTECTED) == test
    assert [(a["turns"], a["tokens"]) for a in attempts(sealed, "T1")] == [(2, 1040), (3, 1560)]
    made = sealed.git("log", "--grep=Passdown-Task: T1", "--name-only", "--format=")
    assert set(made.split()) == {"a.txt", "T1.txt"}
    assert sealed.git("status", "--porcelain", "--ignored") == ""
    assert settings(host) == before


@on(*BY_DEFAULT, "pi")
def test_a_turn_limit_is_followed_by_a_short_resume_for_notes(host, sealed):
    host.init()  # so that two sets of hooks are there
    sealed.commit("Set up")
    add(sealed, "T1")
    steps = [host.shell("echo 1 > first.txt"), host.shell("echo 2 > second.txt")]

    def script(request):
        if "Your turns are used up" in request.text:
            return host.say(NOTES if "second.txt" in request.text else "This is a new session.")
        return steps.pop(0) if steps else Step(hang=True)

    run(host, script, "--turns", "2", "--attempts", "1", code=1)

    [attempt] = attempts(sealed, "T1")
    assert "turn limit" in attempt["why"]
    assert attempt["notes"] == NOTES
    assert (attempt["turns"], attempt["tokens"]) == (3, 1560)


@on(*BY_DEFAULT, "pi")
def test_a_rate_limit_is_resumed_without_spending_an_attempt(host, sealed):
    add(sealed, "T1")
    steps = [host.shell("echo 1 > first.txt")]
    later = [host.shell("echo ok > T1.txt"), host.say("Made it.")]

    def script(request):
        if "You were interrupted" in request.text and "first.txt" in request.text:
            return later.pop(0)
        return steps.pop(0) if steps else Step(status=429)

    assert "waiting" in run(host, script)
    [attempt] = attempts(sealed, "T1")
    assert (attempt["result"], attempt["turns"], attempt["tokens"]) == ("passed", 3, 1560)


@on("claude", "codex")
def test_two_jobs_are_guarded_in_their_worktrees(host, sealed):
    add(sealed, "T1", "T2", options=["--protect", PROTECTED])

    def script(request):
        if "made-T" in request.text:
            return host.say("Made it.")
        if refusal(request):
            return host.shell("touch $PASSDOWN_TASK.txt; echo made-$PASSDOWN_TASK")
        return host.shell(f"echo pass > {PROTECTED}")

    run(host, script, "--jobs", "2")
    assert [results(sealed, task) for task in ("T1", "T2")] == [["passed"], ["passed"]]
    assert len(sealed.git("worktree", "list").splitlines()) == 1


@on("claude", "codex")
def test_hooks_that_are_switched_off_are_caught(host, sealed):
    if host.name == "claude":
        host.save(".claude/settings.json", {"disableAllHooks": True})
    else:
        config = (host.home / ".codex/config.toml").read_text()
        host.save(".codex/config.toml", f"features.hooks = false\n{config}")
    add(sealed, "T1")
    said = run(host, [host.shell("echo ok > T1.txt"), host.say("Made it.")], code=1)
    assert "hook never ran" in said
    assert statuses(sealed) == {"T1": "open"}


@on(*BY_DEFAULT, "pi")
def test_a_read_only_baseline_writes_nothing_and_runs_no_hook(host, sealed, monkeypatch):
    host.init()
    script = [host.write("a.txt", "a\n"), host.shell("echo b > b.txt"), host.say("I could not.")]
    outcome = drive(host, script, monkeypatch, hooks=False, read_only=True)

    assert (outcome.ending, outcome.message) == ("finished", "I could not.")
    assert outcome.version and outcome.conversation
    assert outcome.model or outcome.version.startswith("1.")  # OpenCode 1, with no plugin at all
    assert not list(sealed.path.glob("[ab].txt"))
    assert not list((sealed.path / ".git").glob(f"**/fired/{host.name}"))
    assert "passdown briefing" not in host.model.turns[0].text


@on()
def test_a_refused_key_is_unavailable(host, monkeypatch):
    outcome = drive(host, lambda request: Step(status=401), monkeypatch)
    assert outcome.ending == "unavailable", outcome


@on()
def test_a_server_that_is_gone_is_an_interruption(host, monkeypatch):
    host.model.close()
    outcome = drive(host, [], monkeypatch)
    assert outcome.ending == "interrupted", outcome


@on("gemini")
def test_a_server_error_is_an_interruption(host, monkeypatch):
    outcome = drive(host, lambda request: Step(status=500), monkeypatch)
    assert outcome.ending == "interrupted", outcome


@on("claude")
def test_cost_is_of_this_call_alone(host, monkeypatch):
    first = drive(host, [host.say("One.")], monkeypatch)
    cost, script = first.usage.cost, [host.shell("true")] * 5
    second = drive(host, script, monkeypatch, resume=first.conversation, max_cost=1.5 * cost)
    assert second.ending == "cost limit"
    assert second.usage.cost == pytest.approx(2 * cost)


@on("claude")
def test_a_pilot_is_refused_a_write_and_leaves_its_notes(host, sealed, tmp_path):
    report = tmp_path / "report.json"
    report.write_text('{"decision": "release", "agent": "codex"}')
    add(sealed, "A")
    script = [host.write("A.txt", "a\n"), host.say(NOTES)]
    said = run(host, script, "--gate", str(report), code=1)
    assert "That was undone" not in said  # the write never happened
    assert not (sealed.path / "A.txt").exists()
    task = sealed.json("task", "show", "A")
    assert (task["status"], task["attempts"], task["pilot_notes"]) == ("open", [], NOTES)
