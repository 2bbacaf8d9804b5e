"""The trail: what enters it, who is told, what ends it, and where its words never go."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support import killed_winddown
from support.days import files_holding, handed_off, next_briefing, opened, set_policy
from support.host_events import Host
from support.repo import handoff

from passdown.records.words import SESSION_BYTES

ASKED = "Delete the expired ones, and call it sweep."
NEXT = handoff(next_step="Document the purge.")
SECRETS = {
    "postgres://shop:Tr0ub4dor3x@db.internal/shop": "Tr0ub4dor3x",
    "SMTP_PASSWORD: purplemonkey": "purplemonkey",
    "the staging password is Winter2031?": "Winter2031",
    "API key: 9f1c04be77a2d3e6c58b10fa4e2d7c93": "9f1c04be77a2d3e6c58b10fa4e2d7c93",
    "mysql -u shop -pAutumn2031 shop": "Autumn2031",
    "<password>Spring2031!</password>": "Spring2031",
}


@pytest.fixture
def project(repo):
    return handed_off(repo)


@pytest.fixture
def talked(project):
    """A session that was asked something, and closed with no handoff."""
    host = opened(project)
    host.turn(ASKED, "I will start with the table.")
    host.end()
    return project


@pytest.mark.parametrize("name", ["claude", "codex", "gemini"])
def test_a_cut_off_request_reaches_another_host_with_its_work(project, name):
    host = opened(project, name)
    host.turn("Never touch the mail queue.", "Understood.")
    host.prompt(ASKED)
    host.write("billing/sweep.py")
    host.end()
    briefing = opened(project, "gemini" if name == "claude" else "claude").briefing
    told = ["Never touch the mail queue.", "Understood.", ASKED, "Cut off", "billing/sweep.py (+1)"]
    places = [briefing.index(words) for words in told]
    assert places == sorted(places)
    assert "matches" not in briefing and "does not carry over" in briefing


def test_commands_that_still_fail_or_run_are_told(project):
    host = opened(project)
    host.prompt(ASKED)
    host.fail("make lint")
    host.fail("make migrate", "Exit code 2\nno such table")
    host.reply("PostToolUse", **host.shell_call("make lint"))
    server = {"command": "npm run dev", "run_in_background": True}
    host.reply("PostToolUse", tool_name="Bash", tool_input=server)
    briefing = next_briefing(project)
    assert "`make migrate` (Exit code 2 no such table)" in briefing and "make lint" not in briefing
    assert "may still run: npm run dev" in briefing
    host.stop(background_tasks=[server])
    assert "may still run: npm run dev" in next_briefing(project)
    host.turn("Stop the server.")
    assert "npm run dev" not in next_briefing(project)


def test_only_the_persons_own_words_are_kept_and_a_repeat_only_once(talked):
    host = opened(talked)
    host.turn(f"<system-reminder>From the host.</system-reminder>{ASKED}")
    host.turn(ASKED)
    host.prompt("From the main agent.", agent_id="helper")
    briefing = next_briefing(talked)
    assert briefing.count(ASKED) == 1 and "From the" not in briefing
    assert ASKED not in host.context("SubagentStart", agent_id="helper")


def test_a_wind_down_ends_its_own_trail_and_those_that_it_was_told(talked):
    host = opened(talked)
    host.turn("Use soft deletes.")
    host.wind_down(NEXT)
    host.end()
    assert "The handoff matches the project." in next_briefing(talked)
    for words in (ASKED, "Use soft deletes.", "start with the table"):
        assert files_holding(talked, words) == []


def test_a_briefing_kept_for_a_host_that_asks_each_time_goes_with_the_trail(talked):
    event = {"hook": "system.transform", "cwd": str(talked.path), "input": {"sessionID": "o"}}
    assert ASKED in talked.run("hook", "opencode", stdin=json.dumps(event)).stdout
    talked.seal(NEXT)
    assert files_holding(talked, ASKED) == []


def test_a_turn_that_works_on_after_its_handoff_stays(project):
    host = opened(project)
    host.prompt(ASKED)
    host.write("SESSION.md", NEXT)
    host.write("billing/sweep.py")
    host.stop()
    assert ASKED in next_briefing(project)


def test_a_failure_after_the_wind_down_is_not_called_a_cut_off(project):
    host = opened(project)
    host.prompt("Write the handoff and push.")
    host.write("SESSION.md", NEXT)
    project.run("winddown")
    host.fail("git push")
    host.stop()
    host.end()
    briefing = next_briefing(project)
    assert "`git push`" in briefing and "Cut off" not in briefing


def pull_a_handoff(repo):
    teammate = repo.clone("teammate")
    teammate.seal(NEXT)
    teammate.commit("Hand off again")
    repo.git("pull", "-q", str(teammate.path), "main")


def accept_a_change(repo):
    repo.write("passdown.toml", "")  # so that any named file stops
    repo.write("templates/reminder.txt", "Pay now\n")
    repo.commit()
    seal = repo.read("SESSION.md")
    repo.run("accept")
    assert repo.read("SESSION.md") != seal


def run_a_task(repo):
    repo.run("task", "add", "Add a file", "--check", "git ls-files -co --error-unmatch new.txt")
    repo.commit()
    repo.write(".git/agent.py", "open('new.txt', 'w').write('new')")
    repo.run("run", "--agent-command", f'"{sys.executable}" "{repo.path / ".git" / "agent.py"}"')


def reseal_the_same_words(repo):
    opened(repo)
    repo.run("winddown")


@pytest.mark.parametrize(
    "event", [pull_a_handoff, accept_a_change, run_a_task, reseal_the_same_words]
)
def test_what_does_not_end_a_trail(talked, event):
    event(talked)
    assert ASKED in next_briefing(talked)


def test_a_trail_is_not_called_newer_than_a_handoff_that_came_after_it(talked):
    pull_a_handoff(talked)
    briefing = next_briefing(talked)
    assert "before the handoff" in briefing and "Work went on after" not in briefing


def test_a_trail_stays_with_its_branch_and_worktree(talked):
    talked.git("worktree", "add", "-q", "--force", "../beside", "main")
    assert ASKED not in next_briefing(type(talked)(talked.path.parent / "beside"))
    talked.git("worktree", "remove", "../beside")
    talked.git("switch", "-q", "-c", "other")
    host = opened(talked)
    assert ASKED not in host.briefing
    host.wind_down(NEXT)
    host.commit()
    talked.git("switch", "-q", "main")
    assert ASKED in next_briefing(talked)


@pytest.mark.parametrize("ending", ["answers", "is killed", "is interrupted"])
def test_a_branch_that_the_agent_makes_takes_along_what_it_knew(talked, ending):
    host = opened(talked)
    host.turn("Use soft deletes.")
    host.prompt("Go ahead, on a branch.")
    host.git("switch", "-q", "-c", "sweep")
    if ending == "answers":
        host.stop()
    elif ending == "is interrupted":
        host.turn("Wait.")
    successor = opened(talked)
    for words in (ASKED, "Use soft deletes.", "Go ahead, on a branch."):
        assert words in successor.briefing
    successor.wind_down(NEXT)
    successor.commit()
    assert "The person asked" not in next_briefing(talked)
    talked.git("switch", "-q", "main")
    briefing = next_briefing(talked)
    assert ASKED in briefing and "Go ahead" not in briefing


def test_with_the_trail_off_no_word_is_stored(repo):
    handed_off(repo, trail=False)
    host = Host(repo)
    assert "systemMessage" not in host.reply("SessionStart", source="startup")
    host.prompt("Ask about the aardvark.")
    host.fail("make aardvark", "no aardvark")
    host.write("billing/sweep.py")
    host.stop("An aardvark.", background_tasks=[{"command": "serve aardvark"}])
    assert "billing/sweep.py" in next_briefing(repo)
    assert files_holding(repo, "aardvark") == []


def test_turning_the_trail_off_holds_from_the_next_prompt(talked):
    host = opened(talked)
    set_policy(talked, trail=False)
    host.prompt("Ask about the aardvark.")
    host.fail("make aardvark")
    host.stop("An aardvark.")
    assert files_holding(talked, "aardvark") == []
    assert ASKED not in next_briefing(talked)


def test_prune_deletes_every_branchs_trail(talked):
    talked.git("switch", "-q", "-c", "other")
    assert talked.json("prune", "--trail", "--dry-run")["trails"] == 1
    assert files_holding(talked, ASKED)
    talked.run("prune", "--trail")
    assert files_holding(talked, ASKED) == []


def test_the_first_session_that_a_person_sees_tells_of_the_trail(project, monkeypatch):
    def notice(session):
        reply = Host(project, session=session).reply("SessionStart", source="startup")
        return reply.get("systemMessage", "")

    with monkeypatch.context() as headless:
        headless.setenv("CLAUDE_CODE_ENTRYPOINT", "sdk-cli")
        notice("unseen")
    assert "trail = false" in notice("first")
    assert notice("second") == ""


def test_after_compaction_the_task_is_the_current_request(talked):
    host = opened(talked)
    host.prompt("Leave that, and fix the rounding.")
    host.write("billing/fees.py")
    briefing = host.start("compact")
    assert "still the person's current request" in briefing
    assert briefing.index(ASKED) < briefing.index("In this session") < briefing.index("rounding")
    assert "Your uncommitted work" in briefing
    assert not [words for words in ("ended", "ut off", "Confirm") if words in briefing]


def test_a_resumed_session_is_told_only_what_happened_without_it(project):
    first = opened(project)
    first.turn("Use soft deletes.")
    first.end()
    assert first.start("resume") == ""
    first.end()
    second = opened(project)
    second.turn(ASKED)
    second.end()
    assert ASKED in first.start("resume")
    first.wind_down(NEXT)
    assert files_holding(project, ASKED) == []


def test_a_resumed_session_hears_of_each_new_commit(project):
    host = opened(project)
    for subject in ("Raise the rate", "Lower the rate"):
        host.end()
        project.write("billing/fees.py", subject)
        project.commit(subject)
        assert subject in host.start("resume")


def test_a_session_that_an_older_release_left_unfinished_is_told(project):
    host = opened(project)
    host.write("billing/sweep.py")
    folder = project.path / ".git/passdown/sessions" / f"claude-{host.session}"
    stored = json.loads((folder / "record.json").read_bytes())
    known = ("host", "id", "handoff", "started", "basis", "progress")
    stored["data"] = {key: stored["data"][key] for key in known}
    stored["data"]["progress"]["message"] = "Half done. The password is Winter2031?"
    (folder / "record.json").write_text(json.dumps(stored))
    with (folder / "journal.v1.jsonl").open("a") as journal:
        journal.write('\n["1798184320.314","failed","run make migrate","exit 2"]')
    briefing = next_briefing(project)
    for words in ("Half done.", "`make migrate` (exit 2)", "billing/sweep.py"):
        assert words in briefing
    assert "Winter2031" not in briefing


def test_the_words_appear_only_in_a_briefing(project, tmp_path):
    host = opened(project)
    host.prompt("Ask about the aardvark.")
    host.fail("make aardvark", "no aardvark")
    host.write("billing/sweep.py")
    host.stop("An aardvark.")
    assert "aardvark" in project.briefing()
    for command in (["check"], ["status"], ["log"], ["status", "--entries"]):
        for form in ([], ["--json"]):
            assert "aardvark" not in project.run(*command, *form).output
    assert "aardvark" not in project.run("export").output
    project.run("report", "--out", str(tmp_path / "page.html"))
    assert "aardvark" not in (tmp_path / "page.html").read_text(encoding="utf-8")
    assert [Path(name).name for name in files_holding(project, "aardvark")] == ["trail.json"]


def test_no_secret_that_a_session_sees_is_kept(project):
    host = opened(project)
    for line, secret in SECRETS.items():
        host.prompt(f"Try this: {line}")
        host.fail(f"try {shlex.quote(line)}", f"Exit code 1\n{line}")
        assert files_holding(project, secret) == []
        host.stop(f"I used {line}", background_tasks=[{"command": line}])
        reply = host.reply("UserPromptSubmit", prompt=f"remember: for staging, {line}")
        assert "looked like a secret" in reply["systemMessage"]
        assert secret not in json.dumps(reply) + host.start("compact")
        assert files_holding(project, secret) == []


def test_a_token_that_a_redirect_made_a_files_name_is_not_shown(project):
    token = "ghp_" + "a1B2" * 9
    host = opened(project)
    host.prompt(ASKED)
    assert host.shell(f"echo x > {token}") == ""
    project.write(token, "x\n")
    host.stop()
    host.wind_down(NEXT)
    project.write(token, "y\n")
    project.commit()
    shown = [next_briefing(project), host.start("resume")]
    for command in ("status", "check", "check --json", "log --json", "continue --print"):
        shown.append(project.run(*command.split(), code=None).output)
    assert all("[redacted]" in text and token not in text for text in shown), shown


def test_huge_and_endless_turns_stay_within_the_bound(repo):
    handed_off(repo, winddown="never")
    host = opened(repo)
    host.turn("Never touch the mail queue.")
    host.turn("Read this log: " + "one more line\n" * 75_000 + "and find the leak.")
    assert "and find the leak." in next_briefing(repo)
    for number in range(12):
        host.turn(f"Step {number}: " + "\x01é" * 2000, "\x02" * 9000)
    host.prompt(ASKED)
    (trail,) = repo.path.glob(".git/passdown/sessions/*/trail.json")
    assert trail.stat().st_size <= SESSION_BYTES + 100  # and the store's envelope
    briefing = next_briefing(repo)
    assert len(briefing.encode()) <= 9000 and "did not fit" in briefing
    assert ASKED in briefing and "Never touch the mail queue." in briefing


def test_the_requests_of_the_oldest_sessions_are_counted_when_their_words_go(repo, monkeypatch):
    def session(*requests):
        host = opened(repo)
        for request in requests:
            host.turn(request)
        host.end()

    monkeypatch.setattr("passdown.records.trail.SESSIONS_KEPT", 2)
    handed_off(repo, winddown="never")
    session(ASKED, "Then the aardvarks.")
    session("Then the badgers.")
    repo.git("switch", "-qc", "other")
    for number in range(3):
        session(f"Step {number}.")
    briefing = next_briefing(repo)
    assert "1 earlier request did not fit" in briefing and "Step 1." in briefing
    assert files_holding(repo, ASKED) == []
    assert len(list(repo.path.glob(".git/passdown/sessions/*/trail.json"))) == 3
    opened(repo).wind_down(NEXT)
    assert "did not fit" not in next_briefing(repo)
    repo.git("checkout", "-qf", "main")
    assert "3 earlier requests did not fit" in next_briefing(repo)


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
@pytest.mark.parametrize("event", ["UserPromptSubmit", "Stop"])
def test_a_hook_that_is_killed_at_any_write_loses_no_finished_turn(project, event):
    host = opened(project)
    host.turn(ASKED, "I will start with the table.")
    for step in range(1, 40):
        host.prompt(f"Request {step}.")
        host.write("billing/sweep.py", f"{step}\n")
        sent = host.event(event, prompt="An aardvark?", last_assistant_message="An aardvark.")
        command = [killed_winddown.__file__, str(step), project.path, "hook", "claude"]
        done = subprocess.run([sys.executable, *command], input=sent.encode(), capture_output=True)
        briefing = next_briefing(project)
        for words in (ASKED, "start with the table", f"Request {step}.", "billing/sweep.py"):
            assert words in briefing
        if done.returncode == 0:
            break
    assert step > 3 and done.returncode == 0 and "An aardvark" in briefing
    host.wind_down(NEXT)
    assert files_holding(project, ASKED) == []
