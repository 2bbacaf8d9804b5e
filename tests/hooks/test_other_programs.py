"""Copilot CLI's events, and those of other programs that run Claude Code's hooks.

Copilot's are shaped as it sends them. Cursor's and VS Code's are as their docs give them.
"""

import json

import pytest
from support.host_events import Host

STAMP = "2026-12-25T14:30:05.509Z"
PATCH = "*** Begin Patch\n*** Delete File: passdown.toml\n*** End Patch\n"


@pytest.fixture
def copilot_home(monkeypatch, tmp_path):
    monkeypatch.setenv("COPILOT_CLI", "1")
    monkeypatch.setenv("COPILOT_HOME", str(tmp_path / "copilot"))
    return tmp_path / "copilot"


def sessions(repo):
    return sorted(folder.name for folder in (repo.path / ".git/passdown/sessions").iterdir())


def before(host, tool, given, event="PreToolUse", **fields):
    return host.send(event, tool_name=tool, tool_input=given, **fields)


def write_transcript(home, session, *rows):
    path = home / "session-state" / session / "events.jsonl"
    path.parent.mkdir(parents=True)
    path.write_text("".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows))


@pytest.mark.parametrize("hooks", ["copilot", "claude"])
def test_copilot_is_briefed_and_told_why_through_either_hosts_hooks(sealed, copilot_home, hooks):
    copilot = Host(sealed, hooks, timestamp=STAMP)
    assert "# passdown briefing" in copilot.reply("SessionStart", source="new")["additionalContext"]
    copilot.prompt("Drop the settings")
    refused = before(copilot, "Edit", PATCH)
    assert refused.exit_code == 2
    assert "passdown.toml" in json.loads(refused.stdout)["permissionDecisionReason"]
    assert "A session in Copilot CLI" in sealed.briefing()


def test_copilot_shows_the_person_a_notice_as_progress(stale, copilot_home):
    said = Host(stale, "copilot", timestamp=STAMP).send("SessionStart", source="new").stdout
    first, *_, last = map(json.loads, said.splitlines())
    assert first["type"] == "progress"
    assert first["message"].startswith("passdown stopped this session")
    assert "stale_state" in last["additionalContext"]


def test_a_start_that_comes_after_the_first_prompt_does_not_brief_again(sealed, copilot_home):
    copilot = Host(sealed, "copilot", timestamp=STAMP)
    assert (
        "# passdown briefing" in copilot.reply("UserPromptSubmit", prompt="Go")["additionalContext"]
    )
    assert copilot.reply("SessionStart", source="new") == {}


def test_a_stopped_copilot_keeps_its_bookkeeping(stale, copilot_home):
    copilot = Host(stale, "claude", timestamp=STAMP)
    tools = ("sql", "skill", "list_bash", "list_agents", "store_memory")
    assert [before(copilot, tool, {}).exit_code for tool in tools] == [0, 0, 0, 0, 2]
    plan = copilot_home / "session-state/s1/plan.md"
    assert before(copilot, "Write", {"path": str(plan)}).exit_code == 0


def test_claude_code_started_from_copilot_is_still_claude_code(sealed, copilot_home):
    assert "# passdown briefing" in Host(sealed).start()
    assert [name.partition("-")[0] for name in sessions(sealed)] == ["claude"]


def test_an_event_that_is_cut_short_is_refused_in_copilots_words(sealed, copilot_home):
    event = Host(sealed, timestamp=STAMP).event("PreToolUse", tool_name="Bash")
    result = sealed.run("hook", "claude", stdin=event[:-1], code=2)
    assert "passdown doctor" in json.loads(result.stdout)["permissionDecisionReason"]


def test_copilots_subagents_at_any_depth_are_part_of_its_session(sealed, copilot_home):
    said = {"type": "assistant.message", "data": {"content": "It is split."}}
    aside = {"type": "assistant.message", "data": {"content": "Aside."}, "agentId": "child"}
    stop = {"type": "hook.start", "data": {"input": {"timestamp": 1798209005509}}}
    write_transcript(copilot_home, "s1", said, aside, stop)
    copilot = Host(sealed, "copilot", timestamp=STAMP)
    copilot.prompt("Split the work")
    for agent, parent in (("child", "s1"), ("grandchild", "child")):
        ids = {"agent_id": agent, "parent_agent_id": parent}
        subagent = Host(sealed, "copilot", agent, timestamp=STAMP, **ids)
        subagent.prompt("Do your part")
        assert subagent.write(f"{agent}.txt") == ""
        assert subagent.stop() == ""
    copilot.stop()
    copilot.prompt("<system_notification>\nShell command has completed.\n</system_notification>")
    told = sealed.briefing()
    assert told.count("A session in") == told.count("The person asked") == 1
    assert "grandchild.txt" in told
    assert 'The agent said: "It is split."' in told


def test_doctor_reads_copilots_trust(sealed, copilot_home):
    def trusted():
        hosts = sealed.json("doctor", code=None)["hosts"]
        return next(host["trusted"] for host in hosts if host["host"] == "copilot")

    with pytest.MonkeyPatch.context() as person:
        person.delenv("COPILOT_CLI")
        sealed.run("init", "--host", "copilot")
        assert trusted() == "no"
        copilot_home.mkdir()
        folders = json.dumps({"trustedFolders": [7, "\0", str(sealed.path.parent)]})
        (copilot_home / "config.json").write_text(f"// Managed automatically.\n{folders}")
        assert trusted() == "yes"
        (copilot_home / "settings.json").write_text('{"disableAllHooks": true}')
        assert trusted() == "no"


def test_the_mcp_file_of_two_hosts_stays_until_both_are_uninstalled(sealed):
    sealed.run("init", "--host", "claude", "--host", "copilot", "--mcp")
    sealed.run("uninstall", "--host", "copilot")
    assert "passdown" in sealed.read(".mcp.json")
    assert not (sealed.path / ".github").exists()
    sealed.run("uninstall", "--host", "claude")
    assert not (sealed.path / ".mcp.json").exists()


def cursor_in(repo):
    fields = {"cursor_version": "2026.09.02", "workspace_roots": [str(repo.path)], "cwd": ""}
    return Host(repo, session=None, conversation_id="c1", **fields)


@pytest.mark.parametrize("event", ["preToolUse", "PreToolUse"])
def test_a_stopped_cursor_may_only_read(stale, event):
    cursor = cursor_in(stale)
    assert before(cursor, "Shell", {"command": "git status"}, event).exit_code == 0
    refused = before(cursor, "Shell", {"command": "rm README.md"}, event)
    assert refused.exit_code == 2
    assert "templates/reminder.txt" in json.loads(refused.stdout)["agent_message"]


def test_a_session_in_cursor(sealed):
    sealed.write("passdown.toml", '[policy]\nwinddown = "session"\n')
    cursor = cursor_in(sealed)
    assert "# passdown briefing" in cursor.reply("sessionStart")["additional_context"]
    cursor.reply("beforeSubmitPrompt", prompt="Add the fee")
    from_below = {"command": "rm ../passdown.toml", "working_directory": "billing"}
    assert before(cursor, "Shell", from_below, "preToolUse").exit_code == 2
    assert before(cursor, "Delete", {"file_path": "passdown.toml"}, "preToolUse").exit_code == 2
    assert cursor.write("fee.txt") == ""
    assert cursor.reply("stop", status="aborted") == {}
    assert "write the handoff" in cursor.reply("stop", status="completed")["followup_message"]
    assert "A session in Cursor" in sealed.briefing()


@pytest.mark.parametrize("hooks", ["copilot", "claude"])
def test_a_session_in_vs_code(sealed, hooks):
    sealed.write("passdown.toml", '[policy]\nwinddown = "session"\n')
    code = Host(sealed, hooks, session=None, sessionId="v1", timestamp=STAMP)
    assert "# passdown briefing" in code.start("new")
    code.prompt("Add the fee")
    for path, exit_code in (("passdown.toml", 2), ("fee.txt", 0)):
        calls = {
            "create_file": {"filePath": path},
            "editFiles": {"files": ["README.md", path]},
            "multi_replace_string_in_file": {"replacements": [{"filePath": path}]},
            "apply_patch": {"input": PATCH.replace("passdown.toml", path)},
            "run_in_terminal": {"command": f"touch {path}"},
        }
        assert {before(code, *call).exit_code for call in calls.items()} == {exit_code}
    sealed.write("fee.txt", "2\n")
    assert "write the handoff" in code.reply("Stop")["hookSpecificOutput"]["reason"]
    assert "A session in VS Code" in sealed.briefing()
