"""The hooks' quiet path, with a real program's events and transcript."""

import shutil
from itertools import pairwise

import pytest
from hosts.rig import on, wait_until
from hosts.terminal import Terminal

from passdown.records.record import recent_records
from passdown.records.trail import load_trail
from passdown.store import layout
from passdown.store.store import Store

pytestmark = [pytest.mark.hosts, pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")]
OPTIONS = {
    "claude": ["--permission-mode", "acceptEdits", "--allowedTools", "Bash"],
    "codex": [
        "--no-daemon",  # its background server would outlive the test
        "--dangerously-bypass-hook-trust",
        "--dangerously-bypass-approvals-and-sandbox",
    ],
}


@on(*OPTIONS)
def test_a_conversation_is_quiet_wherever_nothing_has_moved(host, sealed):
    store = Store(sealed.path)
    turns = [
        ("What is the fee?", [], "It is 2%."),
        ("Where is it set?", [host.read("billing/fees.py")], "In fees.py."),
        ("Add a sweep", [host.write("sweep.py", "def sweep():\n")], "I added it."),
        ("Is it tested?", [], "Not yet."),
        ("Build it", [host.shell("touch built.txt")], "It is built."),
        ("What is left?", [], "Only the tests."),
    ]
    rules_written = [None]  # only the full path writes them

    def record():
        return next(recent_records(store))

    def own_file(name):
        return store.path(layout.SESSIONS, record().key, name)

    def is_ready_after(answer):
        with store.lock():
            said = [turn.answer for turn in load_trail(store, record()).turns]
            return answer in said and own_file(layout.QUIET).exists()

    def note_rules(step=None):
        rules_written.append(own_file(layout.RULES).stat().st_mtime_ns)
        return step

    with Terminal(host, host.name, turns[0][0], *OPTIONS[host.name]) as terminal:
        for number, (request, calls, answer) in enumerate(turns):
            first, *rest = [*calls, host.say(answer)]
            host.model.play([lambda _, first=first: note_rules(first), *rest])
            if number:
                terminal.reply(request)
            terminal.expect(answer)
            wait_until(lambda answer=answer: is_ready_after(answer), lambda: terminal.screen)
            note_rules()
        assert record().tally.turns >= len(turns)
        told = sealed.briefing()
    quiet = [before == after for before, after in pairwise(rules_written)]
    assert quiet[0::2] == [False, True, True, True, True, True]
    assert quiet[1::2] == [True, True, False, True, False, True]
    places = [told.index(f'"{words}"') for turn in turns for words in turn[::2]]
    assert places == sorted(places)
    assert "(it is still open, so leave these alone): built.txt, sweep.py" in told
