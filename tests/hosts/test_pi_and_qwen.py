"""What is particular to pi and to Qwen Code, against a scripted model."""

import re
from dataclasses import replace
from pathlib import Path

import pytest
from hosts.rig import on
from hosts.test_hooks import BRIEFING, CONSTRAINT, NEXT, asked_in, compacting, gained, winding_down
from hosts.test_tools import offered, unclassed
from support.model_server import ASIDE, OUTPUT_TOKENS, Step
from support.repo import READY

from passdown.hosts.table import HOSTS

pytestmark = pytest.mark.hosts

SETTINGS = '[policy]\nwinddown = "session"\n[permissions]\ndeny = ["write:old rates/**"]\n'
RULE = "write:old rates/**"
FULL = 190_000  # tokens
NOTE = "The rate is set by the regulator."


def set_rules(host, sealed):
    host.init("--mcp")
    sealed.write("passdown.toml", SETTINGS)
    sealed.run("note", "risk", NOTE, "--path", "billing/fees.py")
    sealed.commit()
    host.passdown("accept")


def tasks_call(host):
    if host.name == "pi":
        return Step(tool="mcp__passdown__tasks")
    return Step(tool="tool_call", input={"name": "mcp__passdown__tasks", "arguments": {}})


def check_session(host, sealed, refused):
    """The steps must each be refused. Around them are a note, our MCP server and a wind-down."""
    work = [host.read("billing/fees.py"), tasks_call(host), host.write("new.txt", "new\n")]
    turns = host.run("Go on", [*work, *refused, host.say("Done."), *winding_down(host)])
    assert turns[0].text.count(BRIEFING) == 1
    assert gained(turns, 1, NOTE)
    assert gained(turns, 2, "0 of 0 done")
    for index in range(len(refused)):
        assert gained(turns, 4 + index, RULE)
    assert not (sealed.path / "old rates").exists()
    assert asked_in(turns) == [len(turns) - 3]
    assert sealed.outcome(command="check") == READY
    assert NEXT in sealed.briefing()
    return turns


@on("pi")
def test_pi_is_guarded_in_every_tool_and_briefed_once_by_two_extensions(host, sealed):
    set_rules(host, sealed)
    extension = sealed.read(HOSTS["pi"].shared)
    host.save(".pi/agent/extensions/passdown.js", extension)
    tools = '{"defaultTools": ["+grep", "+find", "+ls", "+codemode", "+tool_search"]}'
    (sealed.path / ".pi/settings.json").write_text(tools)
    script = 'return await tools.write({path: "old rates/c.txt", content: "c"})'
    refused = [
        host.write("@old\u00a0rates/a.txt", "a"),
        host.write((sealed.path / "old rates/b.txt").as_uri(), "b"),
        Step(tool="codemode", input={"code": script}),
    ]
    turns = check_session(host, sealed, refused)
    tools = offered(turns[0])
    assert {"grep", "codemode", "tool_search"} <= tools
    assert unclassed("pi", {tool for tool in tools if "passdown" not in tool}) == set()


@on("qwen")
def test_qwen_is_guarded_in_every_tool_and_leaves_its_settings_to_uninstall(host, sealed):
    set_rules(host, sealed)
    settings = sealed.read(HOSTS["qwen"].shared)
    monitor = {"command": "mkdir '../old rates'", "directory": str(sealed.path / "billing")}
    refused = [
        host.write("old\\ rates/a.txt", "a"),
        Step(tool="tool_call", input={"name": "monitor", "arguments": monitor}),
    ]
    check_session(host, sealed, refused)
    assert sealed.read(HOSTS["qwen"].shared) == settings
    host.passdown("uninstall")
    assert not (sealed.path / ".qwen").exists()


@on("pi", "qwen")
def test_the_briefing_is_there_after_a_resume_and_a_compaction(host, sealed):
    host.run("Look around", [host.say("Seen.")])
    status = sealed.json("status")
    assert (status["turns"], status["tokens"]) == (1, 500 + OUTPUT_TOKENS)
    steps = [host.shell("seq 4000"), replace(host.read("billing/fees.py"), tokens=FULL)]
    model = compacting(host, steps)

    def script(request):
        """Qwen Code takes the summary's input tokens for what the compaction saved."""
        return model(request) if request.offers_tools else replace(model(request), tokens=FULL)

    turns = host.run("And now?", script, resume=True)
    assert "Look around" in turns[0].text
    assert ASIDE in turns[-1].text  # the summary that took the history's place
    assert [turn.text.count(CONSTRAINT) for turn in (turns[0], turns[-1])] == [1, 1]


@on("pi")
@pytest.mark.parametrize(("command", "writes"), [("false", False), ("not-installed", True)])
def test_the_extension_refuses_writes_if_passdown_fails_but_not_if_it_is_absent(
    host, command, writes
):
    extension = host.project / HOSTS["pi"].shared
    line = f'const COMMAND = ["{command}"];'
    extension.write_text(re.sub("(?m)^const COMMAND = .*", line, extension.read_text()))
    host.env["PATH"] = ":".join(
        folder for folder in host.env["PATH"].split(":") if not Path(folder, "passdown").exists()
    )
    script = [host.write("new.txt", "new\n"), host.read("billing/fees.py"), host.say("Done.")]
    turns = host.run("Go on", script)
    assert (host.project / "new.txt").exists() == writes
    assert gained(turns, 1, "passdown doctor") != writes
    assert gained(turns, 2, "RATE = 0.02")
    assert BRIEFING not in turns[0].text
