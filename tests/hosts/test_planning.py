"""`passdown plan` with each real program, against a scripted model."""

import json

import pytest
from hosts.rig import on
from support.scripted_agents import statuses

pytestmark = pytest.mark.hosts


@on()
def test_a_planner_is_asked_again_and_writes_nothing(host, sealed):
    answer = json.dumps([{"id": "fee", "title": "Show the fee", "check": "test -f fee.txt"}])
    host.model.play([host.write("a.txt", "a\n"), host.say("Let me think."), host.say(answer)])
    host.passdown("plan", "Never round the fee down", "--agent", host.name)

    assert statuses(sealed) == {"fee": "waiting"}
    assert not (sealed.path / "a.txt").exists()
    assert "Never round the fee down" in host.model.turns[0].text
    assert "passdown briefing" not in host.model.turns[0].text
    assert "could not be used" in host.model.turns[-1].text
