"""Real Copilot CLI, with its own hooks, Claude Code's, or both, against a scripted model."""

import re

import pytest
from hosts.rig import HOSTS
from hosts.test_tools import offered, unclassed
from support.model_server import Step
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
