"""Who ran a command, and which commands are a person's."""

import pytest
from support.host_events import Host

from passdown.guard.persons_commands import PERSONS_COMMANDS

ARGUMENTS = {
    "answer": ["q-1234", "yes"],
    "import": ["SESSION.md"],
    "replay": ["1"],
    "run": ["--agent-command", "true"],
    **{name: ["A"] for name in PERSONS_COMMANDS if name.startswith("task ")},
    "task reject": ["A", "--reason", "no"],
}


@pytest.mark.parametrize(
    ("command", "origin"),
    [
        ("python3 lint_notes.py .passdown/tasks", "person"),
        ("touch 'passdown note'", "person"),
        ("cd . && python -m passdown note risk x", "agent"),
    ],
)
def test_a_note_is_an_agents_only_after_it_ran_that_command(sealed, command, origin):
    host = Host(sealed)
    host.start()
    assert host.shell(command) == ""
    assert sealed.json("note", "constraint", "Never deploy on Friday")["origin"] == origin


# An agent's own hooks run inside its session, and for it `review` only lists.
@pytest.mark.parametrize("command", sorted(PERSONS_COMMANDS.keys() - {"hook", "review"}))
def test_the_guard_and_the_command_agree_on_what_is_a_persons(sealed, command, monkeypatch):
    sealed.run("task", "add", "One", "--id", "A")
    words = [*command.split(), *ARGUMENTS.get(command, [])]
    host = Host(sealed)
    host.start()
    assert "for a person only" in host.shell(" ".join(["passdown", *words]))
    monkeypatch.setenv("PASSDOWN_SESSION", "claude-s1")
    assert "Only a person may" in sealed.run(*words, code=1).output
