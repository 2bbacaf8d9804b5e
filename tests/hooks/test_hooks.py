import json
import shutil
import subprocess
import sys

import pytest
from support.host_events import Host
from support.repo import CHANGED, PASSDOWN, READY, STALE, Repo, handoff

import passdown
from passdown import Action

ARTIFACT = "templates/reminder.txt"


@pytest.fixture(params=["claude", "codex", "gemini"])
def any_host(request, sealed):
    return Host(sealed, request.param)


@pytest.fixture
def host(sealed):
    host = Host(sealed)
    host.start()
    return host


@pytest.fixture
def stopped(sealed):
    sealed.write(ARTIFACT, "a teammate's\n")
    host = Host(sealed)
    host.start()
    return host


def test_a_stop_holds_until_the_person_replies(any_host):
    any_host.repo.write(ARTIFACT, "a teammate's\n")
    assert "Verdict: stop (stale_state)" in any_host.start()
    assert ARTIFACT in any_host.write("new.txt")
    assert any_host.shell("echo x > new.txt")
    assert any_host.shell("passdown accept")
    assert not any_host.shell("git diff | head")
    assert not any_host.stop()
    any_host.prompt("Should I run passdown accept?")
    any_host.prompt("passdown accept", agent_id="subagent")
    assert any_host.write("new.txt")
    assert "accepted" in any_host.prompt("passdown accept")
    assert not any_host.write("new.txt")


def test_an_acceptance_in_the_chat_goes_along_to_a_new_branch(stale):
    host = Host(stale)
    host.start()
    host.prompt("passdown accept")
    stale.git("switch", "-qc", "feature")
    assert [stale.outcome()[0], stale.outcome()[0]] == ["changed", "changed"]
    stale.write(ARTIFACT, "changed once more\n")
    assert stale.outcome()[0] == "stop"
    assert "read-only while stopped" in stale.run("status").stdout


def test_a_wind_down_is_asked_for_once_and_the_rewrite_sealed(any_host):
    any_host.start()
    assert not any_host.stop()
    any_host.write(ARTIFACT)
    assert ARTIFACT in any_host.stop()
    any_host.write("README.md")
    assert not any_host.stop()
    any_host.write("SESSION.md", handoff("None.", next_step="Rest."))
    assert not any_host.stop()
    any_host.repo.commit()
    other = any_host.repo.clone("other")
    assert other.outcome() == READY
    assert other.findings() == set()
    assert "Never recompute" in other.briefing()


def test_it_is_asked_for_again_after_a_quiet_period(host, monkeypatch):
    host.write(ARTIFACT)
    assert host.stop()
    monkeypatch.setattr("passdown.sessions.turns.QUIET_SECONDS", -1)
    assert not host.stop()
    host.write("README.md")
    assert host.stop()


def test_an_appended_handoff_is_sent_back_once(host):
    host.write("SESSION.md", handoff() + handoff())
    assert "appended log" in host.stop()
    assert not host.stop()


def test_a_normal_session_hears_nothing(host):
    for call in (
        host.write_call("a.txt"),
        host.shell_call("pytest -q"),
        {"tool_name": "mcp__x__y"},
    ):
        assert host.reply("PreToolUse", **call) == {}


def test_a_persons_edit_between_turns_is_not_the_sessions(host):
    host.shell("pytest")
    host.stop()
    host.repo.write(ARTIFACT, "a person's\n")
    host.prompt("go on")
    host.shell("pytest")
    assert not host.stop()
    host.reply("SessionEnd")
    assert host.repo.outcome() == STALE


def test_accept_in_a_terminal_frees_a_running_session(stopped):
    stopped.repo.run("accept")
    assert not stopped.write("new.txt")


def test_undoing_the_change_ends_the_stop_at_the_next_prompt(stopped):
    stopped.repo.git("restore", ARTIFACT)
    assert "the stop is over" in stopped.prompt("I put it back")
    assert not stopped.write("new.txt")


def test_one_keystroke_accepts_where_the_host_can_ask(stopped, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "cli")
    call = stopped.write_call(ARTIFACT) | {"permission_mode": "default", "tool_use_id": "t1"}
    assert (
        stopped.send("PreToolUse", **call | {"permission_mode": "bypassPermissions"}).exit_code == 2
    )
    assert stopped.send("PreToolUse", **call | stopped.write_call("passdown.toml")).exit_code == 2
    assert stopped.reply("PreToolUse", **call)["hookSpecificOutput"]["permissionDecision"] == "ask"
    stopped.reply("PostToolUse", **call | {"tool_use_id": "another"})
    assert stopped.write("new.txt")
    stopped.repo.write(ARTIFACT, "the agent's\n")
    stopped.reply("PostToolUse", **call)
    assert not stopped.write("new.txt")


def test_checkpointed_work_is_ready_and_called_yours(host):
    host.write(ARTIFACT)
    host.stop("The test still fails.")
    host.reply("SessionEnd")
    briefing = Host(host.repo, "codex", "s2").start()
    assert "Verdict: ready" in briefing
    assert f"(yours, do not revert): {ARTIFACT}" in briefing
    assert "The test still fails." in briefing
    host.repo.write(ARTIFACT, "a teammate's\n")
    assert host.repo.outcome() == STALE


def test_a_killed_session_is_recovered(sealed, tmp_path):
    secret = "ghp_" + "a1B2" * 9
    transcript = tmp_path / "transcript.jsonl"
    said = {"type": "assistant", "message": {"content": [{"type": "text", "text": "Halfway."}]}}
    transcript.write_text(json.dumps(said) + '\n{"torn')
    host = Host(sealed)
    host.start(transcript_path=str(transcript))
    host.write(ARTIFACT)
    host.reply(
        "PostToolUseFailure", **host.shell_call(f"deploy {secret}"), error="Exit code 3\nboom"
    )
    sealed.write("tests/test_reminders.py", "by an unknown hand\n")
    assert sealed.outcome() == CHANGED
    others, _, rest = sealed.briefing().partition("Its uncommitted work")
    assert "whose is not known): tests/test_reminders.py" in others
    assert rest.partition("\n")[0].endswith(f"): {ARTIFACT} (+1 -1)")
    assert "Halfway." in rest
    assert "`deploy [redacted]` (Exit code 3 boom)" in rest


def test_a_teammates_commit_still_stops_after_a_kill(host):
    host.write("README.md")
    host.repo.write(ARTIFACT, "a teammate's\n")
    host.repo.git("commit", "-m", "Theirs", ARTIFACT)
    assert host.repo.outcome() == STALE


def test_a_teammates_commit_that_the_session_pulled_is_listed(host):
    assert host.shell("git pull") == ""
    for name, author in ((ARTIFACT, ["--author", "other <o@example.invalid>"]), ("README.md", [])):
        host.repo.write(name, "new\n")
        host.repo.git("commit", "-qam", "Change", *author)
    host.stop()
    host.reply("SessionEnd")
    assert host.repo.findings() == {("artifact_changed", ARTIFACT)}
    assert host.repo.outcome() == CHANGED
    assert host.repo.outcome("--strict") == STALE


def test_a_session_is_not_asked_about_the_work_of_one_beside_it(host):
    other = Host(host.repo, session="s2")
    other.start()
    host.write(ARTIFACT)
    assert other.shell("npm test") == other.stop() == ""
    assert ARTIFACT in host.stop()


def test_a_rule_that_a_person_adds_between_turns_survives_the_rewrite(host):
    text = host.repo.read("SESSION.md")
    host.repo.write("SESSION.md", text.replace("- Never rec", "- Never use floats.\n- Never rec"))
    host.prompt("Wrap up.")
    host.write("SESSION.md", handoff("None."))
    host.stop()
    assert "Never use floats." in host.repo.read(".passdown/register.md")


def test_compaction_briefs_again_without_verifying(host):
    host.repo.write(ARTIFACT, "changed meanwhile\n")
    assert "Verdict: ready" in host.start("compact")
    assert "Never recompute" in host.context("SubagentStart", agent_id="a")


def test_a_resume_adds_only_what_is_new(host):
    host.write(ARTIFACT)
    host.stop()
    host.reply("SessionEnd")
    assert host.start("resume") == ""
    host.repo.write("README.md", "new\n")
    assert host.start("resume").splitlines()[1:] == ["- README.md: changed (+1 -1), not committed"]
    host.reply("SessionEnd")
    host.repo.write(ARTIFACT, "a teammate's\n")
    assert "Verdict: stop" in host.start("resume")


def test_a_session_of_another_project_is_not_resumed(host, tmp_path):
    transcript = tmp_path / "transcript.jsonl"
    transcript.write_text(json.dumps({"cwd": str(host.repo.path)}))
    elsewhere = Host(Repo.create(tmp_path / "elsewhere"))
    elsewhere.start("resume", transcript_path=str(transcript))
    assert "one of this project" in elsewhere.write("a.txt")


def test_settings_are_frozen_at_stand_up(repo):
    repo.write("passdown.toml", '[permissions]\ndeny = ["run:git push*"]\n')
    host = Host(repo)
    host.start()
    repo.write("passdown.toml", "[policy]\nenforce = false\n")
    assert host.shell("git -C . push")
    host.start("resume")
    assert host.shell("git push")


def test_an_entry_with_a_path_is_shown_at_the_first_touch(sealed):
    sealed.run("note", "risk", "Fees are cached", "--path", "billing/**")
    host = Host(sealed)
    host.start()
    assert host.context("PreToolUse", **host.write_call("README.md")) == ""
    assert "Fees are cached" in host.context("PreToolUse", **host.write_call("billing/fees.py"))
    assert host.context("PreToolUse", **host.write_call("billing/mail.py")) == ""


def test_an_agent_retires_its_own_entries_and_not_a_persons(host):
    persons = host.repo.json("note", "constraint", "Keep the API")
    assert not host.shell("passdown note risk 'Slow test'")
    agents = host.repo.json("note", "risk", "Slow test")
    assert host.shell(f"passdown retire {persons['id']} --reason x")
    assert not host.shell(f"passdown retire {agents['id']} --reason x")


def test_with_enforce_off_it_only_reports(sealed):
    sealed.write("passdown.toml", "[policy]\nenforce = false\n")
    sealed.write(ARTIFACT, "a teammate's\n")
    host = Host(sealed)
    assert "would refuse" in host.reply("PreToolUse", **host.write_call("a"))["systemMessage"]


def test_a_call_made_from_outside_the_project_is_still_stopped(stopped, tmp_path):
    assert stopped.send("PreToolUse", **stopped.shell_call("touch x"), cwd=str(tmp_path)).exit_code


def test_broken_settings_refuse_writes_but_not_reads_and_never_loop(any_host):
    any_host.repo.write("passdown.toml", "goal = ")
    assert "passdown doctor" in any_host.start()
    assert "passdown.toml" in any_host.write("a.txt")
    assert not any_host.shell("ls")
    assert not any_host.stop()


@pytest.mark.parametrize("damage", ["empty", "truncated", "huge", "nested", "[]", '{"a": "\x01'])
def test_a_bad_event_lets_no_write_through(stopped, damage):
    event = {"session_id": "s1", "hook_event_name": "PreToolUse", **stopped.write_call("a")}
    whole = json.dumps(event)
    events = {
        "empty": "",
        "truncated": whole[:-9],
        "huge": whole.replace('"x"', f'"{"x" * 50_000_000}"') if damage == "huge" else "",
        "nested": "[" * 100_000,
    }
    done = subprocess.run(
        [*PASSDOWN, "hook", "claude"],
        input=events.get(damage, damage),
        cwd=stopped.repo.path,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith(("passdown", "Refused"))


def test_a_cut_event_blocks_neither_a_read_nor_the_end_of_a_turn(stopped):
    stopped.repo.run(
        "hook", "claude", stdin='{"hook_event_name": "PreToolUse", "tool_name": "Read", "t'
    )
    stopped.repo.run("hook", "codex", "--event", "Stop", stdin="")


@pytest.mark.parametrize("content", [None, b"", b"\xff{", b'{"format": 1, "data": {}}', b"[]"])
def test_a_damaged_store_lets_no_write_through(stopped, content):
    store = stopped.repo.path / ".git/passdown"
    if content is None:
        shutil.rmtree(store)
    for file in filter(lambda path: path.is_file(), store.rglob("*")):
        file.write_bytes(content)
    assert ARTIFACT in stopped.write("new.txt")
    assert not stopped.shell("cat README.md")


def test_opencode_events(sealed):
    def send(hook, given, output=None):
        event = {"hook": hook, "input": {"sessionID": "o1", **given}, "output": output}
        return sealed.run("hook", "opencode", stdin=json.dumps(event), code=None)

    sealed.write(ARTIFACT, "a teammate's\n")
    assert "Verdict: stop" in json.loads(send("system.transform", {}).stdout)["context"]
    v1 = ("tool.execute.before", {"tool": "write"}, {"args": {"filePath": "a"}})
    v2 = ("execute.before", {"tool": "shell", "input": {"command": "touch a"}})
    assert [send(*v1).exit_code, send(*v2).exit_code] == [2, 2]
    send("prompt", {"prompt": {"text": '"passdown accept"'}})
    assert [send(*v1).exit_code, send(*v2).exit_code] == [0, 0]


def test_the_store_is_pruned(sealed, monkeypatch):
    monkeypatch.setitem(passdown.store.layout.KEPT, "sessions", 3)
    for n in range(5):
        Host(sealed, session=f"s{n}").start()
    kept = sorted(path.name for path in (sealed.path / ".git/passdown/sessions").iterdir())
    assert kept == ["claude-s2", "claude-s3", "claude-s4"]


@pytest.mark.parametrize("tool", ["file", "shell"])
def test_the_pre_tool_hook_imports_nothing_heavy(any_host, tool):
    host = any_host
    host.start()
    call = host.write_call("a")
    if tool == "shell":
        call = host.shell_call("cd src && grep -rn 'fee' . | sort > fees.txt; git log -3 && make")
    name = "BeforeTool" if host.name == "gemini" else "PreToolUse"
    event = {"session_id": "s1", "hook_event_name": name, **call}
    script = (
        "import sys; sys.argv[1:] = ['hook', sys.argv[1]]; import passdown.__main__ as m; m.main()"
    )
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-c", script, host.name],
        input=json.dumps(event),
        cwd=host.repo.path,
        capture_output=True,
        text=True,
        check=True,
    )
    loaded = {
        line.rpartition("|")[2].strip() for line in done.stderr.partition("| site")[2].splitlines()
    }
    assert "passdown.records.session_rules" in loaded
    heavy = {"json", "typing", "dataclasses", "subprocess", "msgspec", "click", "tree_sitter"}
    if tool == "file":  # the shell parser's compiled part imports `re` by itself
        heavy.add("re")
    assert not loaded & heavy
    assert ("passdown.guard.shell.syntax" in loaded) == (tool == "shell")


def test_the_library_asks_the_same_guard(sealed):
    sealed.write("passdown.toml", '[permissions]\ndeny = ["write:billing/**"]\n')
    with passdown.standup(sealed.path) as session:
        assert session.ask(Action.write("billing/../billing/fees.py")).code == "denied"
        assert session.ask(Action.write(ARTIFACT))
        sealed.write(ARTIFACT, "mine\n")
    assert sealed.outcome() == READY
