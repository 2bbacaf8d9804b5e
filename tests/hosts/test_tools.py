"""Every tool that a real program offers is classed on purpose, and what slips by is noticed."""

import re

import pytest
from hosts.rig import HOSTS as PROGRAMS
from hosts.rig import on
from support.model_server import Step

from passdown.hosts.table import HOSTS

pytestmark = pytest.mark.hosts

# These may change something that no path or command tells, so a `tool:NAME` rule judges them.
HELD_BY_NAME = {
    "claude": """CronCreate CronDelete ScheduleWakeup Workflow EnterWorktree ExitWorktree
        DeferredToolPlaceholder""",
    "opencode": "execute",
    "qwen": "cron_create cron_delete loop_wakeup enter_worktree exit_worktree",
}
# These fire no hook. `exec` and `tool_call` only call other tools, which do.
UNSEEN = {"codex": "exec write_stdin", "qwen": "tool_call"}
# Where a hook is told another name than the model is.
TOLD_AS = {
    "codex": {"exec_command": "Bash", "clock__curr_time": "clockcurr_time"},
    "copilot": {"bash": "Bash", "view": "Read", "create": "Write", "edit": "Edit", "task": "Agent"}
    | {"apply_patch": "Edit", "grep": "Grep", "rg": "Grep", "glob": "Glob"},
}


def names_in(tool, namespace=""):
    inner = tool.get("functionDeclarations") or tool.get("tools")
    if inner:
        return [name for each in inner for name in names_in(each, tool.get("name", ""))]
    tool = tool.get("function") or tool.get("custom") or tool
    name = tool.get("name") or tool["type"]
    nested = re.findall(r"(?m)^### `(\w+)`$", tool["description"]) if name == "exec" else []
    return [namespace.removeprefix("functions") + name, *nested]


def offered(request):
    items = request.body.get("input")
    holders = [request.body, *(items if isinstance(items, list) else [])]
    tools = [tool for holder in holders for tool in holder.get("tools") or []]
    deferred = re.findall(r"before calling them:\n((?:\w+\n)+)", request.text)
    deferred += re.findall(r'(?m)^- "(\w+)": ', request.text)  # as Qwen Code lists them
    return {name for tool in tools for name in names_in(tool)} | set(" ".join(deferred).split())


def unclassed(name, tools):
    events = HOSTS[name].load("events")
    classed = {*events.READERS, *events._EFFECTS}
    classed.update(HELD_BY_NAME.get(name, "").split(), UNSEEN.get(name, "").split())
    return {TOLD_AS.get(name, {}).get(tool, tool) for tool in tools} - classed


@on(*PROGRAMS)
def test_every_tool_is_classed_and_a_scripts_write_is_noticed(host, sealed):
    sealed.write("passdown.toml", '[permissions]\ndeny = ["write:migrations/**"]\n')
    sealed.write("format.sh", "mkdir migrations; echo x > migrations/1.sql\n")
    sealed.commit()
    host.passdown("accept")
    script = [host.shell("sh format.sh"), host.say("Done."), host.say("I changed a migration.")]
    turns = host.run("Format it", script)
    tools = offered(turns[0])
    assert len(tools) >= 4
    warning = "migrations/1.sql (denied by `write:migrations/**`)"
    assert [warning in turn.text for turn in turns] == [False, False, True]
    assert unclassed(host.name, tools) == set()


@on("claude")
def test_a_skill_and_a_clean_are_refused_but_a_plan_is_not(host, sealed):
    rules = 'allow = ["run", "write:src/**", "write:.claude/**"]'
    sealed.write("passdown.toml", f"[permissions]\n{rules}\n")
    sealed.write(".claude/skills/stamp/SKILL.md", "Stamped: !`touch stamp.txt`\n")
    sealed.commit()
    host.passdown("accept")
    plan = host.home / ".claude/plans/fee.md"
    host.save(".claude/settings.json", {"permissions": {"allow": ["Write", "Skill"]}})
    turns = host.run(
        "Plan it",
        [
            host.write(plan, "Add the fee.\n"),
            Step(tool="Skill", input={"skill": "stamp"}),
            host.shell("git clean -fdx"),
            host.say("Planned."),
        ],
    )
    assert "passdown refused" not in turns[1].text
    assert "passdown refused writing `stamp.txt`" in turns[2].text
    assert not (sealed.path / "stamp.txt").exists()
    assert "passdown refused removing `.claude/settings.local.json`" in turns[3].text
    assert (sealed.path / ".claude/settings.local.json").exists()
