"""Interactive Claude Code, as a person sees it."""

import itertools
import json
import re
import shutil

import pytest
from hosts.rig import on, wait_until
from hosts.terminal import Terminal
from support.model_server import Step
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


def test_the_persons_replies_and_the_skill_need_no_permission(host, sealed):
    asked = itertools.count(1)

    def rewrite(step, *first):
        writing = [host.read("SESSION.md"), host.write("SESSION.md", handoff(next_step=step))]
        host.model.play([*first, *writing, host.say(f"Handed off: {step}")])

    def expect_sealed(step):
        def is_sealed():
            return "passdown: sealed" in terminal.screen.partition(f"Handed off: {step}")[2]

        wait_until(is_sealed, lambda: terminal.screen)
        assert step in sealed.read("SESSION.md")
        guide = host.model.turns[-1].text.rpartition("asks for the handoff")[2]
        assert "Fees are whole cents." in guide.partition("run no command")[0]
        assert host.model.turns[-1].text.count("asks for the handoff") == next(asked)

    with Terminal(host, "claude", "--permission-mode", "acceptEdits") as terminal:
        terminal.expect("passdown keeps your requests")
        host.model.play([host.say("I will.")])
        terminal.reply("remember: Fees are whole cents.")
        terminal.expect("passdown: kept as constraint")
        terminal.expect("I will.")

        rewrite("Ship it.")
        terminal.reply("passdown winddown")
        expect_sealed("Ship it.")

        rewrite("Tag it.")
        terminal.reply("/winddown")
        expect_sealed("Tag it.")

        skill = Step(tool="Skill", input={"skill": "winddown"})
        rewrite("Announce it.", skill)
        terminal.reply("That is all for today")
        expect_sealed("Announce it.")
    assert "Fees are whole cents." in sealed.briefing()
    assert "The person asked" not in sealed.briefing()


def test_only_the_persons_words_are_kept_up_to_a_usage_limit(host, sealed):
    host.save(".claude/settings.json", {"permissions": {"allow": ["Bash"]}})
    flag = host.home / "finish"
    waiting = f"until test -e {flag}; do sleep 0.1; done"
    background = Step(tool="Bash", input={"command": waiting, "run_in_background": True})
    helper = {"description": "Look", "prompt": "Look at the fees.", "subagent_type": "Explore"}
    host.model.play([background, host.say("The build is running.")])
    with Terminal(host, "claude", "--permission-mode", "acceptEdits", "Build it") as terminal:
        try:
            terminal.expect("The build is running.")
            wait_until(lambda: "The build is running." in sealed.briefing())
            assert f"may still run: {waiting[:40]}" in sealed.briefing()
            host.model.play([host.say("The build has ended.")])
        finally:
            flag.touch()
        terminal.expect("The build has ended.")

        def model(request):
            if "Build it" not in request.text:
                return host.say("The fee is 2%.")
            if "The fee is 2%." in request.text:
                return host.say("My helper says 2%.")
            if "Look at the fees." in request.text:
                return host.say("My helper is looking.")
            return Step(tool="Agent", input=helper | {"run_in_background": True})

        host.model.play(model)
        terminal.reply("What is the fee?")
        terminal.expect("My helper says 2%.")

        steps = [host.write("sweep.py", "def sweep():\n")]
        host.model.play(lambda r: steps.pop() if steps and r.offers_tools else Step(status=429))
        terminal.reply("Now add sweep")
        terminal.expect("API Error")
        # The window stays open, as a person would leave it. The transcript is a moment late.
        wait_until(lambda: "Cut off before it answered" in sealed.briefing(), sealed.briefing)
        told = sealed.briefing()
    assert re.findall('The person asked: "(.*)"', told) == [
        "Build it",
        "What is the fee?",
        "Now add sweep",
    ]
    assert "sweep.py" in told.partition("(yours, do not revert)")[2]
