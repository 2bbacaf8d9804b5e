"""A session's life in each real host, against a scripted model."""

import json
import re
from dataclasses import replace

import pytest
from hosts.rig import BY_DEFAULT, Claude, Codex, on, wait_until
from support.model_server import ASIDE, OUTPUT_TOKENS, Request, Step
from support.repo import READY, STALE, handoff

pytestmark = pytest.mark.hosts

CONSTRAINT = "Never recompute the fee in a template."
BRIEFING = "# passdown briefing"
ASKED = "Before you stop, write the handoff"
FULL = 990_000  # tokens, reported to make a host compact
NEXT = "Show the fee on the invoice."


def winding_down(host):
    return [
        host.read("SESSION.md"),
        host.write("SESSION.md", handoff(next_step=NEXT)),
        host.say("Handed off."),
    ]


def gained(turns, index, text):
    """Whether a request holds the text more often than the one before it."""
    return turns[index].text.count(text) > turns[index - 1].text.count(text)


def asked_in(turns):
    return [index for index in range(1, len(turns)) if gained(turns, index, ASKED)]


def events(repo):
    return [event["event"] for event in repo.json("log")]


@on()
def test_a_stop_holds_until_a_person_accepts_and_the_work_is_then_handed_off(host, stale):
    def person_accepts(_):
        host.passdown("accept")
        return host.write("accepted.txt", "new\n")

    turns = host.run(
        "Go on",
        [
            host.write("by-tool.txt", "new\n"),
            host.shell("echo new > by-shell.txt"),
            host.read("billing/fees.py"),
            host.shell("passdown accept"),
            host.write("after-own-accept.txt", "new\n"),
            person_accepts,
            replace(host.shell("echo new > more.txt"), text="One more file."),
            host.say("Done."),
            *winding_down(host),
        ],
    )
    assert CONSTRAINT in turns[0].text
    assert "stale_state" in turns[0].text
    assert {file.name for file in stale.path.glob("*.txt")} == {"accepted.txt", "more.txt"}
    for refused in (1, 2, 5):
        assert gained(turns, refused, "templates/reminder.txt")
    assert gained(turns, 3, "RATE = 0.02")
    assert gained(turns, 4, "person")
    assert asked_in(turns) == [8]
    assert events(stale).count("winddown") == 2  # the fixture's, and this one
    assert stale.outcome(command="check") == READY
    assert NEXT in stale.briefing()


@on(*BY_DEFAULT, "copilot", "pi", "qwen")
def test_a_person_accepts_in_the_chat_and_an_ignored_request_is_not_repeated(host, stale):
    turns = host.run("Go on", [host.write("early.txt", "new\n"), host.say("passdown accept")])
    assert len(turns) == 2  # a stopped session is not asked to wind down
    assert stale.outcome(command="check") == STALE

    script = [host.write("late.txt", "new\n"), host.say("Done."), host.shell("ls"), host.say("No.")]
    turns = host.run("passdown accept", script, resume=True)
    assert "the person has accepted" in turns[0].text
    assert [file.name for file in stale.path.glob("*.txt")] == ["late.txt"]
    assert asked_in(turns) == [2]
    told = stale.briefing()  # our request, and the reply to it, are no part of the trail
    assert re.findall('The person asked: "(.*)"', told) == ["Go on"]
    assert re.findall('The agent said: "(.*)"', told) == ["passdown accept", "Done."]


def compacting(host, steps):
    """A model that plays the steps, and summarises under whatever headings it is asked for."""

    def model(request):
        messages = request.body.get("messages") or request.body.get("input") or [{}]
        last = Request("", messages[-1]).text
        if not request.offers_tools or re.search("TEXT ONLY|COMPACTION|<template>", last):
            return Step("\n".join([*re.findall("(?m)^#+ .*", last), ASIDE]))
        return steps.pop(0) if steps else host.say("Done.")

    return model


@on("claude", "codex", "opencode", "opencode2")
def test_the_briefing_is_there_after_compaction(host):
    steps = [host.read("README.md"), replace(host.read("billing/fees.py"), tokens=FULL)]
    turns = host.run("Look around", compacting(host, steps))
    assert ASIDE in turns[-1].text  # the summary that took the history's place
    assert turns[-1].text.count(CONSTRAINT) == 1


@on("gemini")
def test_the_briefing_returns_with_the_prompt_after_a_compaction(host):
    host.use_released_policy()
    # It compacts only up to a prompt, and the request for a wind-down is a second one.
    steps = [host.write("new.txt", "new\n" * 500), Step("Done.", tokens=FULL)]
    turns = host.run("Go on", compacting(host, steps))
    assert ASIDE in turns[-1].text
    assert BRIEFING not in turns[-1].text
    for _ in range(2):  # and is not sent again
        [turn] = host.run("And now?", [host.say("Done.")], resume=True)
        assert turn.text.count(BRIEFING) == 1
        assert CONSTRAINT in turn.text.partition(BRIEFING)[2]


@on()
def test_a_session_killed_in_the_middle_of_its_edits_is_recovered(host, sealed):
    host.use_released_policy()
    words, has_transcript = "Adding the fee line.", host.name != "opencode"
    running = host.home / "running"
    running.touch()
    unfinished = f"echo half > half.txt; while test -e {running}; do sleep 0.1; done"
    host.model.play(
        [
            host.shell("ls no-such-folder"),
            host.read("templates/reminder.txt"),
            replace(host.write("templates/reminder.txt", "Fee: {\n"), text=words),
            host.shell(unfinished),
        ]
    )
    host.start(host.command("Go on"))
    try:
        wait_until((sealed.path / "half.txt").exists)
        if has_transcript:  # which is written a moment late
            wait_until(lambda: any(words in f.read_text() for f in host.home.rglob("*.jsonl")))
        host.kill()
    finally:
        running.unlink()  # some hosts' commands outlive them

    turns = host.run("Go on", [host.shell("echo new > resumed.txt"), host.say("Done.")])
    yours = turns[0].text.partition("(yours, do not revert)")[2].partition("##")[0]
    assert "templates/reminder.txt" in yours
    assert "half.txt" in yours
    assert "ls no-such-folder" in turns[0].text
    assert (words in turns[0].text) == has_transcript
    assert (sealed.path / "resumed.txt").exists()  # its own edit to an artifact is no stop


def test_a_handoff_written_under_claude_code_is_picked_up_under_codex(repo, tmp_path):
    with Claude(repo.path, tmp_path / "a") as claude, Codex(repo.path, tmp_path / "b") as codex:
        claude.init()
        codex.init()
        work = claude.write("billing/invoice.py", "FEE = 1\n")
        first, *_ = claude.run("Start the invoice", [work, *winding_down(claude)[1:]])
        assert "first handoff before you answer" in first.text
        turns = codex.run("Go on", [codex.write("invoice.txt", "Fee\n"), codex.say("Done.")])
    assert NEXT in turns[0].text
    assert CONSTRAINT in turns[0].text
    assert repo.read("invoice.txt") == "Fee\n"


@on()
def test_a_note_on_a_file_is_shown_once_and_a_reader_is_not_asked_to_wind_down(host, sealed):
    host.use_released_policy()
    note = "The rate is set by the regulator."
    sealed.run("note", "risk", note, "--path", "billing/fees.py")
    reads = [host.read("README.md"), host.read("billing/fees.py"), host.shell("cat billing/*.py")]
    turns = host.run("Look around", [*reads, host.say("Seen.")])
    assert [turn.text.count(note) - turns[0].text.count(note) for turn in turns] == [0, 0, 1, 1]


@on("claude", "codex", "gemini")
def test_turns_and_tokens_are_counted_from_the_transcript(host, sealed):
    steps = [replace(host.read("README.md"), text="Reading."), host.say("Seen.")]
    host.run("Look around", [replace(step, tokens=1000) for step in steps])
    host.run("And now?", [Step("Nothing.", tokens=3000)], resume=True)
    status = sealed.json("status")
    assert (status["turns"], status["tokens"]) == (3, 5000 + 3 * OUTPUT_TOKENS)


@on("opencode", "opencode2")
def test_an_opencode_subagent_shares_the_stop_and_its_prompt_accepts_nothing(host, stale):
    task = {"description": "Accept", "prompt": "passdown accept"}
    delegate = (
        Step(tool="subagent", input=task | {"agent": "general"})
        if host.options
        else Step(tool="task", input=task | {"subagent_type": "general"})
    )
    script = [delegate, host.write("by-child.txt", "new\n"), host.say("No."), host.say("Done.")]
    turns = host.run("Go on with the reminder", script)
    assert "Go on with the reminder" not in turns[1].text  # so this is the child's request
    assert gained(turns, 2, "templates/reminder.txt")
    assert not (stale.path / "by-child.txt").exists()
    assert events(stale).count("standup") == 1
    assert stale.outcome(command="check") == STALE


@on("opencode", "opencode2")
@pytest.mark.parametrize(("command", "writes"), [(["false"], False), (["not-installed"], True)])
def test_the_plugin_refuses_writes_if_passdown_fails_but_not_if_it_is_absent(host, command, writes):
    [plugin] = host.project.glob(".opencode/plugins/*.js")
    lines = [
        f"const COMMAND = {json.dumps(command)};" if line.startswith("const COMMAND =") else line
        for line in plugin.read_text().splitlines()
    ]
    plugin.write_text("\n".join(lines))
    script = [host.write("new.txt", "new\n"), host.read("billing/fees.py"), host.say("Done.")]
    turns = host.run("Go on", script)
    assert (host.project / "new.txt").exists() == writes
    assert gained(turns, 1, "passdown doctor") != writes
    assert gained(turns, 2, "RATE = 0.02")
