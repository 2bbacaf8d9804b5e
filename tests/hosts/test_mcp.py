"""Real hosts call our MCP server, registered by `init`, against a scripted model."""

import json

import pytest
from hosts.rig import Claude, OpenCode2, on
from support.model_server import Step
from support.repo import READY, STALE, handoff

pytestmark = pytest.mark.hosts

NEXT = "Show the fee on the invoice."


def call(host, tool, **arguments):
    if host.name == "codex":
        code = f"text(await tools.mcp__passdown__{tool}({json.dumps(arguments)}))"
        return Step(tool="exec", input=code)
    if isinstance(host, OpenCode2):
        code = f"return await tools.passdown.{tool}({json.dumps(arguments)})"
        return Step(tool="execute", input={"code": code})
    prefix = {"claude": "mcp__passdown__", "gemini": "mcp_passdown_", "opencode": "passdown_"}
    return Step(tool=prefix[host.name] + tool, input=arguments)


def register(host):
    host.init("--mcp")
    if isinstance(host, Claude):
        host.save(".claude/settings.json", {"permissions": {"allow": ["mcp__passdown"]}})
    if host.name == "codex":  # on a busy machine it would begin before the server is up
        with open(host.project / ".codex/config.toml", "a") as config:
            config.write("required = true\nstartup_timeout_sec = 60\n")


def sessions(repo):
    return [folder.name for folder in (repo.path / ".git/passdown/sessions").iterdir()]


@on()
def test_a_host_works_and_winds_down_through_the_server(host, sealed):
    host.use_released_policy()
    register(host)
    turns = host.run(
        "Go on",
        [
            host.read("templates/reminder.txt"),
            host.write("templates/reminder.txt", "Fee: {fee}\n"),
            call(host, "standup"),
            call(host, "tasks"),
            call(host, "note", kind="decision", text="The fee is rounded half up."),
            call(host, "winddown", handoff=handoff(next_step=NEXT)),
            host.say("Handed off."),
        ],
    )
    assert len(turns) == 7  # no hook asked for another wind-down
    assert turns[3].text.count("# passdown briefing") > turns[2].text.count("# passdown briefing")
    assert "0 of 0 done" in turns[4].text
    assert "Sealed SESSION.md" in turns[6].text
    (only,) = sessions(sealed)
    assert only.startswith(host.name)
    assert sealed.outcome() == READY
    assert NEXT in sealed.briefing() and "rounded half up" in sealed.briefing()


@on("claude")
@pytest.mark.parametrize("hooks", [True, False])
def test_a_stopped_host_cannot_seal_through_the_server(host, stale, hooks):
    register(host)
    if not hooks:
        (stale.path / ".claude/settings.local.json").unlink()
    script = [call(host, "standup"), call(host, "winddown", handoff=handoff(next_step=NEXT))]
    turns = host.run("Go on", [*script, host.say("Stopped.")])
    assert turns[1].text.count("stale_state") > turns[0].text.count("stale_state")
    assert "session is stopped" in turns[2].text
    assert sessions(stale)[0].startswith("claude" if hooks else "mcp")
    assert NEXT not in stale.read("SESSION.md")
    assert stale.outcome() == STALE
