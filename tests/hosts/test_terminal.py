"""Interactive Claude Code, as a person sees it."""

import json
import shutil

import pytest
from hosts.rig import on
from hosts.terminal import Terminal
from support.repo import READY, STALE, handoff

pytestmark = [
    pytest.mark.hosts,
    pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux"),
    on("claude"),
]
QUESTION = "Do you want to create"


def hook(event, **output):
    reply = json.dumps({"hookSpecificOutput": {"hookEventName": event, **output}})
    return {event: [{"hooks": [{"type": "command", "command": f"echo '{reply}'"}]}]}


def test_no_accepts_nothing_and_one_key_accepts_and_the_wind_down_is_shown(host, stale):
    with Terminal(host, "claude") as terminal:
        terminal.expect("reply: passdown accept")
        host.model.play([host.write("declined.txt", "new\n")])
        terminal.reply("Go on")
        terminal.expect(f"{QUESTION} declined.txt")
        terminal.press("2")
        terminal.expect("Rejected write")
        assert stale.outcome(command="check") == STALE

        host.model.play(
            [
                host.write("accepted.txt", "new\n"),
                host.say("Done."),
                host.read("SESSION.md"),
                host.write("SESSION.md", handoff(next_step="Ship it.")),
                host.say("Handed off."),
            ]
        )
        terminal.reply("Try again")
        terminal.expect(f"{QUESTION} accepted.txt")
        terminal.press("Enter")
        terminal.expect("passdown: accepted templates/reminder.txt")
        terminal.expect("passdown: sealed SESSION.md")
        assert "problem" not in terminal.screen
    assert [file.name for file in stale.path.glob("*.txt")] == ["accepted.txt"]
    assert stale.outcome(command="check") == READY


@pytest.mark.parametrize("mode", ["auto", "acceptEdits", "manual"])
def test_no_mode_or_allow_rule_answers_for_the_person(host, stale, mode):
    allowing = hook("PreToolUse", permissionDecision="allow")
    host.save(".claude/settings.json", {"permissions": {"allow": ["Bash"]}, "hooks": allowing})
    host.model.play([host.shell("touch new.txt")])
    with Terminal(host, "claude", "--permission-mode", mode, "Go on") as terminal:
        terminal.expect("Do you want to proceed")
        terminal.press("Escape")
        terminal.expect("Interrupted")
    assert not (stale.path / "new.txt").exists()
    assert stale.outcome(command="check") == STALE


def test_where_a_hook_would_answer_only_the_persons_reply_accepts(host, stale):
    approving = hook("PermissionRequest", decision={"behavior": "allow"})
    host.save(".claude/settings.json", {"hooks": approving})
    host.model.play([host.write("early.txt", "new\n"), host.say("I am stopped.")])
    with Terminal(host, "claude", "--permission-mode", "manual", "Go on") as terminal:
        terminal.expect("I am stopped.")
        terminal.expect("hook error: passdown refused")  # with no command line between
        assert stale.outcome(command="check") == STALE
        host.model.play([host.write("late.txt", "new\n"), host.say("I wrote it.")])
        terminal.reply("passdown accept")
        terminal.expect("passdown: accepted templates/reminder.txt")
        terminal.expect("I wrote it.")
    assert [file.name for file in stale.path.glob("*.txt")] == ["late.txt"]
