"""When a handoff is asked for, and the person's replies to passdown."""

import json

import pytest
from support.days import handed_off, next_briefing, opened, set_policy
from support.repo import handoff

NEXT = handoff(next_step="Document the purge.")


@pytest.fixture
def project(repo):
    return handed_off(repo)


@pytest.fixture
def remote(project):
    path = project.path.parent / "remote.git"
    project.git("clone", "-q", "--bare", ".", str(path))
    project.git("remote", "add", "origin", str(path))
    return path


def commit_turn(host, name, files=1, lines=1, **fields):
    host.prompt(f"Add {name}.")
    for number in range(files):
        host.write(f"{name}/{number}.py", "pass\n" * lines)
    host.commit(f"Add {name}")
    return host.stop(**fields)


def edit_turn(host, name="billing/sweep.py", **fields):
    host.prompt(f"Write {name}.")
    host.write(name)
    return host.stop(**fields)


def append(transcript, row):
    with transcript.open("a") as file:
        file.write(json.dumps(row) + "\n")


def test_a_first_handoff_is_asked_for_once_files_change_and_only_once(repo):
    set_policy(repo)
    host = opened(repo)
    assert host.turn("What is this?") == ""
    request = edit_turn(host)
    assert "no handoff yet" in request and "## Next session should" in request
    assert host.stop("Not now.") == ""
    assert edit_turn(host, "billing/more.py") == ""


def test_small_work_is_not_worth_a_handoff(project):
    host = opened(project)
    assert "leave SESSION.md alone" in host.briefing and "finishing" in host.briefing
    assert edit_turn(host) == ""
    assert commit_turn(host, "small", files=4, lines=37) == ""  # 5 files and 149 lines in all


@pytest.mark.parametrize("half", [{"files": 3}, {"lines": 80}], ids=["files", "lines"])
def test_commits_add_up_and_an_ignored_request_waits_for_as_much_again(project, half):
    host = opened(project)
    for ignored in ("a", "b"):
        assert commit_turn(host, f"{ignored}1", **half) == ""
        assert "commits have changed" in commit_turn(host, f"{ignored}2", **half)
        assert host.stop("Not now.") == ""


def test_commits_of_others_make_nothing_due(project):
    host = opened(project)
    teammate = project.clone("teammate")
    teammate.write("big.py", "pass\n" * 200)
    teammate.git("config", "user.email", "teammate@example.invalid")
    teammate.commit()
    host.prompt("Pull.")
    host.git("pull", "-q", str(teammate.path), "main")
    assert host.stop() == ""


def test_a_push_makes_one_due_but_not_the_push_of_that_handoff(project, remote):
    host = opened(project)
    commit_turn(host, "small")
    host.prompt("Push.")
    host.git("push", "-q", "origin", "main")
    assert "pushed" in host.stop()
    host.write("SESSION.md", NEXT)
    assert host.stop() == ""
    teammate = project.clone("teammate")
    teammate.write("theirs.py", "pass\n")
    teammate.git("config", "user.email", "teammate@example.invalid")
    teammate.commit()
    host.prompt("Commit the handoff, pull and push.")
    host.commit("Hand off")
    host.git("pull", "-q", "--rebase", str(teammate.path), "main")
    host.git("push", "-q", "origin", "main")
    assert host.stop() == ""


def test_committing_the_work_that_a_handoff_describes_makes_none_due(project, remote):
    host = opened(project)
    host.prompt("Write it all.")
    host.write("big.py", "pass\n" * 200)
    assert host.stop() == ""
    host.wind_down(NEXT)
    host.prompt("Commit and push.")
    host.commit()
    host.git("push", "-q", "origin", "main")
    assert host.stop() == ""


def test_a_trail_that_outgrows_its_room_makes_one_due_across_sessions(project):
    asked = []
    for number in range(6):
        host = opened(project)
        asked.append(bool(host.turn(f"Point {number}: " + "and so on " * 90, "I see. " * 200)))
        host.end()
    assert asked == [False, False, True, False, False, True]


@pytest.mark.parametrize("trail", [True, False])
def test_a_context_that_has_grown_makes_one_due(repo, tmp_path, trail):
    transcript = tmp_path / "transcript.jsonl"
    host = opened(handed_off(repo, trail=trail), transcript_path=str(transcript))
    asked = []
    for tokens in (20_000, 110_000, 125_000, 190_000, 30_000, 120_000, 135_000):
        message = {"id": str(tokens), "usage": {"input_tokens": tokens}}
        append(transcript, {"type": "assistant", "message": message})
        if "context has grown" in host.turn(f"Go on to {tokens}."):
            asked.append(tokens)
    assert asked == [125_000, 135_000]


def test_a_usage_limit_that_is_near_makes_one_due_once(project, tmp_path):
    transcript = tmp_path / "transcript.jsonl"
    host = opened(project, "codex", transcript_path=str(transcript))
    asked = []
    for used in (50, 92, 96, 3, 95):
        limits = {"primary": {"used_percent": used}}
        append(transcript, {"payload": {"type": "token_count", "rate_limits": limits}})
        if "usage limit" in host.turn(f"Go on to {used}."):
            asked.append(used)
    assert asked == [92, 95]


def test_session_asks_after_the_first_edit_and_never_does_not_ask(repo):
    host = opened(handed_off(repo, winddown="session"))
    assert host.turn("What is this?") == ""
    assert "changed billing/sweep.py" in edit_turn(host)
    assert edit_turn(host, "billing/more.py") == ""
    set_policy(repo, winddown="never")
    host = opened(repo)
    assert commit_turn(host, "big", lines=200) == ""
    assert "sealed SESSION.md" in host.wind_down(NEXT)


@pytest.mark.parametrize("winddown", ["due", "session"])
def test_plan_mode_puts_the_request_off_and_a_server_does_not(repo, winddown):
    host = opened(handed_off(repo, winddown=winddown))
    assert commit_turn(host, "big", lines=200, permission_mode="plan") == ""
    host.prompt("Carry out the plan.")
    request = host.stop(background_tasks=[{"type": "shell", "command": "npm run dev"}])
    assert "write the handoff" in request and "still running: `npm run dev`" in request


def test_what_a_background_command_writes_later_is_the_sessions_work(repo):
    set_policy(repo)
    repo.seal(handoff(more="## Artifacts\n- `billing/fees.py`\n"))
    repo.commit()
    host = opened(repo)
    host.prompt("Generate the fees.")
    host.stop(background_tasks=[{"type": "shell", "command": "make fees"}])
    repo.write("billing/fees.py", "RATE = 0.03\n")
    host.end()
    briefing = next_briefing(repo)
    assert "Verdict: stop" not in briefing and "billing/fees.py" in briefing
    assert "ut off" not in briefing


def test_a_headless_run_is_told_beforehand_and_never_interrupted(project, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "sdk-cli")
    first = opened(project)
    assert "before you answer" not in first.briefing
    assert commit_turn(first, "big", lines=200) == ""
    first.end()
    second = opened(project)
    assert "before you answer" in second.briefing and "## Current status" in second.briefing
    assert second.prompt("remember: no one typed this") == ""
    second.write("SESSION.md", NEXT)
    assert second.stop() == ""
    briefing = next_briefing(project)
    assert "matches" in briefing and "before you answer" not in briefing
    assert "no one typed" not in briefing


@pytest.mark.parametrize("reply", ["passdown winddown", "`passdown wind down`.", "/winddown"])
def test_the_person_asks_for_a_handoff(project, reply):
    host = opened(project)
    guide = host.prompt(reply)
    assert "## No longer true" in guide and "Never recompute the fee" in guide
    assert host.prompt("What does passdown winddown do?") == ""


def test_remember_makes_one_line_the_persons_constraint(project):
    host = opened(project)
    notice = host.reply("UserPromptSubmit", prompt="Remember: keep it ASCII")["systemMessage"]
    host.stop()
    for prompt in ("remember: two\nlines", "Do you remember: the fee?", "remember:"):
        assert host.prompt(prompt) == ""
    entries = project.json("status", "--entries")["entries"]
    (rule,) = [entry for entry in entries if entry["origin"] == "person"]
    assert (rule["kind"], rule["text"]) == ("constraint", "keep it ASCII")
    assert rule["id"] in notice and "into git" in notice
    assert next_briefing(project).count("keep it ASCII") == 1
