"""`passdown continue`, from one real program to another, with scripted models."""

import re
import shutil
from dataclasses import replace

import pytest
from hosts.rig import HOSTS, wait_until
from hosts.terminal import Terminal
from support.model_server import ASIDE, Step

pytestmark = [pytest.mark.hosts, pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")]

SWEEP = "Now delete the expired ones, and do not commit it"
BRIEFING = "# passdown briefing\n"
READ_THE_FILE = ("codex", "copilot")
FINISHED = "The sweep is finished."


def work_until(host, ending):
    """A failed command and half of the work, then no more answers."""
    edit = replace(host.write("billing/sweep.py", "def sweep():\n"), text="Adding sweep.")
    steps = [host.shell("ls no-such-folder"), edit]

    def answer(request):
        if not request.offers_tools:
            return Step(ASIDE)
        return steps.pop(0) if steps else ending

    host.model.play(answer)


def follow_the_prompt(host):
    """As a model would: read the briefing's file, unless the briefing is already there."""

    def answer(request):
        if not request.offers_tools:
            return Step(ASIDE)
        if BRIEFING in request.text or len(host.model.turns) > 1:
            return host.say(FINISHED)
        file = re.search(r"first read (\S+\.md)", request.text)[1]
        return host.read(file)

    host.model.play(answer)


def last_seen_by(host):
    """A tool's output may reach the model as JSON."""
    return host.model.turns[-1].text.replace("\\n", "\n").replace('\\"', '"')


def continuing(host, *arguments):
    return Terminal(host, "sh", "-c", '"$@"; echo "Left with $?"; read line', "sh", *arguments)


def assert_briefed_once(host):
    told = last_seen_by(host)
    assert told.count(BRIEFING) == 1
    assert told.count(f'The person asked: "{SWEEP}"') == told.count("The person asked") == 1
    assert "The last request below has no answer, so it is the work in hand." in told
    assert "(yours, do not revert): billing/sweep.py (+1)" in told
    assert "Failed then: `ls no-such-folder` (exit 2)" in told


def copilots_transcript(host):
    files = host.home.glob(".copilot/session-state/*/events.jsonl")
    return "".join(file.read_text(errors="replace") for file in files)


def share_home(first, second):
    """One person's machine, with both programs on it."""
    second.env = first.env | second.env | {"PATH": f"{second.env['PATH']}:{first.env['PATH']}"}


def test_a_usage_limit_in_claude_code_goes_on_in_codex_with_no_init(repo, tmp_path):
    scratch = tmp_path / "host"
    with HOSTS["claude"](repo.path, scratch) as claude, HOSTS["codex"](repo.path, scratch) as codex:
        share_home(claude, codex)
        work_until(claude, Step(status=429))
        allow = ["--permission-mode", "acceptEdits", "--allowedTools", "Bash"]
        with Terminal(claude, "claude", SWEEP, *allow) as first:
            first.expect("429")
            first.reply("/exit")

        follow_the_prompt(codex)
        # Its background server would outlive the test.
        with continuing(codex, "passdown", "continue", "codex", "--", "--no-daemon") as terminal:
            terminal.expect(FINISHED)
            assert_briefed_once(codex)
            terminal.reply("/quit")
            terminal.expect("Left with 0")
            terminal.expect("The last session here was in Claude Code")
            terminal.expect("Passing on 1 request, and uncommitted work in billing/sweep.py.")
        assert list((scratch / "tmp").glob("passdown-*")) == []

        back = codex.passdown("continue", "--print")
    assert back.count("The person asked") == 1
    assert back.index(SWEEP) < back.index(f'The agent said: "{FINISHED}"')
    assert repo.git("status", "--short", "--ignored") == "?? billing/sweep.py"


@pytest.mark.parametrize(
    ("source", "target", "hooked"),
    [
        ("codex", "claude", False),
        ("pi", "claude", True),
        ("gemini", "opencode", False),
        ("opencode", "pi", False),
        ("opencode2", "copilot", False),
        ("copilot", "qwen", False),
        ("qwen", "gemini", False),
        ("pi", "opencode2", False),
    ],
)
def test_a_killed_session_goes_on_in_another_program(repo, tmp_path, source, target, hooked):
    scratch = tmp_path / "host"
    with HOSTS[source](repo.path, scratch) as first, HOSTS[target](repo.path, scratch) as second:
        share_home(first, second)
        work_until(first, Step(hang=True))
        first.start(first.command(SWEEP))
        wait_until(lambda: len(first.model.turns) == 3)
        # Copilot CLI writes its transcript a moment late, and a kill loses what is unwritten.
        if source == "copilot":
            wait_until(lambda: copilots_transcript(first).count('"tool.execution_complete"') >= 2)
        first.kill()
        # A program may have a server, which takes a moment to follow it.
        wait_until(lambda: "Cut off before" in second.passdown("continue", "--print"))
        if hooked:
            second.init()
            line = {"type": "command", "command": "passdown status --line"}
            second.save(f".{target}/settings.json", {"statusLine": line})

        follow_the_prompt(second)
        own = getattr(second, "options", ())
        with continuing(second, "passdown", "continue", second.name, "--", *own) as terminal:
            terminal.expect(FINISHED)
            assert_briefed_once(second)
            assert len(second.model.turns) == (2 if target in READ_THE_FILE and not hooked else 1)
            if hooked:
                terminal.expect("passdown: on, 1 request in the trail")
        assert second.passdown("continue", "--print").count("The person asked") == 1
