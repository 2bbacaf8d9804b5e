"""What holds when a real program moves to a worktree, or clears its conversation."""

import shutil

import pytest
from hosts.rig import on, wait_until
from hosts.terminal import Terminal
from support.model_server import Step
from support.repo import Repo

pytestmark = pytest.mark.hosts

BRIEFING = "# passdown briefing"
DENIED = "the rule `write:migrations/**` denies it"


@on("claude")
def test_rules_and_the_trail_hold_in_a_subagents_worktree_and_an_entered_one(host, sealed):
    sealed.write("passdown.toml", '[permissions]\ndeny = ["write:migrations/**"]\n')
    host.passdown("accept")
    worktrees = sealed.path / ".claude/worktrees"

    def in_the_subagents(name):
        def step(_):
            [folder] = worktrees.glob("agent-*")
            return host.write(folder / name, "new\n")

        return step

    task = {"description": "Migrate", "prompt": "Add a migration.", "isolation": "worktree"}
    turns = host.run(
        "Add the late fee",
        [
            Step(tool="Agent", input=task | {"run_in_background": False}),
            in_the_subagents("migrations/1.sql"),
            in_the_subagents("by-subagent.txt"),
            host.say("I was refused."),
            Step(tool="EnterWorktree", input={"name": "feat"}),
            host.write(worktrees / "feat/migrations/2.sql", "new\n"),
            host.shell("echo > passdown.toml"),
            host.write(worktrees / "feat/late_fee.py", "FEE = 1\n"),
            host.say("The fee is in."),
        ],
    )
    assert "Add the late fee" not in turns[2].text.partition(BRIEFING)[0]  # the subagent's request
    assert DENIED in turns[2].text
    assert DENIED in turns[6].text
    assert "for a person only" in turns[7].text
    assert not list(sealed.path.rglob("*.sql"))
    assert not (worktrees / "feat/passdown.toml").exists()
    assert list(worktrees.glob("agent-*/by-subagent.txt"))
    told = Repo(worktrees / "feat").briefing()
    assert 'The person asked: "Add the late fee"' in told
    assert "The fee is in." in told
    assert "late_fee.py" in told.partition("(yours, do not revert)")[2]


@pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")
@on("gemini")
def test_the_briefing_returns_after_a_clear(host):
    with Terminal(host, "gemini", "--approval-mode", "yolo") as terminal:
        terminal.expect("Type your message")
        host.model.play([host.say("The fee is 2%.")])
        terminal.reply("Name the fee")
        terminal.expect("The fee is 2%.")
        wait_until(lambda: "The fee is 2%." in Repo(host.project).briefing())
        terminal.reply("/clear")
        wait_until(
            lambda: (
                "Type your message" in terminal.screen.partition("> /clear")[2].partition("Tips")[2]
            )
        )
        host.model.play([host.say("Going on.")])
        terminal.reply("Go on")
        terminal.expect("Going on.")
    [turn] = host.model.turns
    before, _, briefing = turn.text.partition(BRIEFING)
    assert "Name the fee" not in before
    assert 'The person asked: "Name the fee"' in briefing
    assert "Never recompute the fee in a template." in briefing
    assert BRIEFING not in briefing
