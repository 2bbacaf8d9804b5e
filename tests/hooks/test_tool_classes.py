"""What the guard makes of each host's own tools and files."""

import json
from pathlib import Path

import pytest
from support.host_events import Host
from support.repo import handoff

from passdown.store.store import Store

ALLOW = '[permissions]\nallow = ["write:src/**", "run:pytest"]\n'


def refusal(host, tool, **given):
    return host.send("PreToolUse", tool_name=tool, tool_input=given).stderr


def opencode_refusal(repo, tool, **given):
    event = {"hook": "execute.before", "cwd": str(repo.path)}
    event["input"] = {"sessionID": "s1", "tool": tool, "input": given}
    return repo.run("hook", "opencode", stdin=json.dumps(event), code=None).stderr


def under(repo, settings, name="claude", **always):
    repo.write("passdown.toml", settings)
    host = Host(repo, name, **always)
    host.start()
    return host


@pytest.mark.parametrize(
    ("name", "tools"),
    [
        ("claude", "SubagentHandback SendMessage ReadNotifications RefreshMcpTools"),
        ("codex", "send_message_to_user_async request_user_input_async clockcurr_time"),
        ("gemini", "read_mcp_resource tracker_list_tasks tracker_create_task"),
    ],
)
def test_an_agent_can_always_report(repo, name, tools):
    host = under(repo, ALLOW, name)
    assert not any(refusal(host, tool) for tool in tools.split())
    assert refusal(host, "unheard_of")


def test_a_plan_is_never_refused_and_memory_needs_a_rule(repo):
    folder = Path.home() / ".claude"
    memory = str(folder / "projects/p/memory/MEMORY.md")
    host = under(repo, ALLOW)
    assert not refusal(host, "Write", file_path=str(folder / "plans/fee.md"))
    assert refusal(host, "Write", file_path=str(folder / "plans/../CLAUDE.md"))
    assert refusal(host, "Write", file_path=memory)
    (folder / "plans").mkdir(parents=True)
    (folder / "plans/link.md").symlink_to(repo.path / "README.md")
    assert refusal(host, "Write", file_path=str(folder / "plans/link.md"))

    assert not opencode_refusal(repo, "write", path=str(Path.home() / ".opencode/plan/fee.md"))
    assert opencode_refusal(repo, "write", path="plan.md")

    rule = '[permissions]\nallow = ["write:~/.claude/projects/*/memory/**"]\n'
    assert not refusal(under(repo, rule, session="s2"), "Write", file_path=memory)


def test_gemini_is_told_where_its_plan_may_go(repo):
    folder = Path.home() / ".gemini/tmp/project"
    host = under(repo, ALLOW, "gemini", transcript_path=str(folder / "chats/one.jsonl"))
    assert str(folder / "s1/plans") in refusal(host, "write_file", file_path="fee.md")
    assert not refusal(host, "write_file", file_path=str(folder / "s1/plans/fee.md"))


def test_a_skill_is_judged_by_the_commands_in_its_text(repo):
    repo.write(".claude/skills/look/SKILL.md", "State: !`git status`. Hello!`touch x`\n")
    repo.write(".claude/skills/stamp/SKILL.md", "Stamped: !`date > stamp.txt`\n")
    repo.write(".claude/commands/ops/ship.md", "```!\nls\nmake ship\n```\n")
    host = under(repo, ALLOW)
    assert not refusal(host, "Skill", skill="look")
    assert not refusal(host, "Skill", skill="built-in")
    assert "stamp.txt" in refusal(host, "Skill", skill="stamp")
    assert "make ship" in refusal(host, "Skill", skill="ops:ship")


def test_code_that_fetches_uses_the_network(repo):
    repo.write("passdown.toml", '[permissions]\ndeny = ["network"]\n')
    assert "network" in opencode_refusal(repo, "execute", code="return await fetch(address)")
    assert not opencode_refusal(repo, "execute", code="return 1 + 1")


def test_powershell_is_held_to_the_rules(repo):
    host = under(repo, '[permissions]\ndeny = ["write:migrations/**"]\n')
    for command in (
        "Remove-Item -Recurse -Force migrations",
        r"rm migrations\001.sql",
        r"del a.txt, .\migrations\001.sql",
        "Set-Content -Value x -Path passdown.toml",
        r"'x' | Out-File migrations\2.sql",
        r"Copy-Item a.sql -Destination migrations\2.sql",
        "Rename-Item migrations old",
    ):
        assert refusal(host, "PowerShell", command=command), command
    assert not refusal(host, "PowerShell", command=r"Copy-Item migrations\1.sql a.sql")
    assert not refusal(host, "PowerShell", command="Set-Content a.txt passdown.toml")


def test_git_may_not_sweep_the_hooks_away(repo):
    repo.run("init", "--host", "claude")
    repo.commit()
    host = Host(repo)
    host.start()
    for command in (
        "git clean -fdx",
        "git clean -fdX",
        "git -C billing clean -fdx ..",
        "git stash --all",
        "cd billing && git stash push -a -m later",
    ):
        assert "settings.local.json" in host.shell(command), command
    for command in (
        "git clean -fd",
        "git clean -fdx -e .claude",
        "git clean -fdx billing",
        "cd billing && git clean -fdx",
        "git stash -u",
        "git stash show --include-untracked",
    ):
        assert not host.shell(command), command
    assert (repo.path / ".claude/settings.local.json").exists()


def test_sealing_twice_in_a_sandbox_warns_of_no_other_session(sealed, monkeypatch):
    host = Host(sealed, "codex")
    host.start()
    host.prompt("Go on")
    text = handoff(next_step="Ship it.")
    for _ in range(2):
        host.write("SESSION.md", text)
        assert not host.shell("passdown winddown")
        with monkeypatch.context() as sandbox:  # in which the git directory is read-only
            sandbox.setattr(Store, "write_bytes", lambda *_, **__: False)
            sandbox.setattr(Store, "log", lambda *_, **__: None)
            assert "another session" not in sealed.run("winddown").output
        text = sealed.read("SESSION.md").replace("Ship it.", "Tag it.")  # the seal stays in it
    assert "another session" not in str(host.reply("Stop"))
