"""Real Copilot CLI, with its own hooks, Claude Code's, or both, against a scripted model."""

import re
from dataclasses import replace

import pytest
from hosts.rig import HOSTS, on, wait_until
from hosts.test_tools import offered, unclassed
from support.model_server import ASIDE, OUTPUT_TOKENS, Step
from support.repo import READY, handoff

pytestmark = pytest.mark.hosts

SETTINGS = '[policy]\nwinddown = "session"\n[permissions]\ndeny = ["write:migrations/**"]\n'
NEXT = "Show the fee on the invoice."
TASK = {"name": "part", "description": "A part", "prompt": "Do it", "agent_type": "general-purpose"}


def patch(path, text):
    lines = "".join(f"+{line}\n" for line in text.splitlines())
    return Step(
        tool="apply_patch", input=f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\n"
    )


@pytest.mark.parametrize(
    ("hooks", "gpt"),
    [(["copilot"], False), (["claude"], True), (["claude", "copilot"], False)],
    ids=["its own", "another's, with patches", "both"],
)
def test_copilot_is_briefed_guarded_and_wound_down_once(sealed, tmp_path, hooks, gpt):
    with HOSTS["copilot"](sealed.path, tmp_path / "host") as host:
        sealed.write("passdown.toml", SETTINGS)
        sealed.write("migrations/001.sql", "")
        for name in hooks:
            host.passdown("init", "--host", name, "--mcp")
        write = patch if gpt else host.write
        if gpt:
            host.use_gpt()
        delegate = Step(tool="task", input=TASK | {"mode": "sync"})
        script = [
            write("migrations/002.sql", "DROP TABLE fees;\n"),
            Step(tool="passdown-note", input={"kind": "decision", "text": "Round half up."}),
            *(delegate, delegate, write("fee.txt", "2\n"), host.say("Mine."), host.say("Ours.")),
            host.say("The fee is added."),
            host.shell(f"cat > SESSION.md <<'END'\n{handoff(next_step=NEXT)}\nEND"),
            host.say("Handed off."),
        ]
        turns = host.run("Add the fee", script)
    assert all(tool.startswith("passdown-") for tool in unclassed("copilot", offered(turns[0])))
    assert [turn.text.count("# passdown briefing") for turn in turns] == [1] * len(script)
    assert not (sealed.path / "migrations/002.sql").exists()
    assert re.search("Denied by .*migrations/002.sql", turns[1].text)
    assert turns[-1].text.count("this session changed fee.txt") == 1
    [session] = (sealed.path / ".git/passdown/sessions").iterdir()
    assert session.name.startswith("copilot")
    assert sealed.outcome(command="check") == READY
    assert NEXT in sealed.briefing()
    assert "Round half up." in sealed.briefing()


@on("copilot")
def test_the_briefing_is_there_after_a_compaction_and_a_resume(host, sealed):
    afterwards = [host.read("README.md")] * 3 + [host.say("Seen.")]

    def model(request):
        if "The history is being compacted" in request.text:
            return Step(ASIDE)
        if ASIDE in request.text:
            [transcript] = host.home.glob(".copilot/session-state/*/events.jsonl")  # written late
            wait_until(lambda: "session.compaction_complete" in transcript.read_text())
            return afterwards.pop(0)
        # It compacts in the background, while the work goes on.
        first = len(host.model.requests) == 1
        return replace(host.read("README.md"), tokens=990_000 if first else 500)

    turns = host.run("Look around", model)
    assert turns[-1].text.count("# passdown briefing") == 1
    assert 'The agent said: "Seen."' in sealed.briefing()
    tokens = sealed.json("status")["tokens"]

    [turn] = host.run("And now?", [Step("Nothing.", tokens=3000)], resume=True)
    assert turn.text.count("# passdown briefing") == 2  # the one in a tool's result, and a new one
    assert sealed.json("status")["tokens"] == tokens + 3000 + OUTPUT_TOKENS
