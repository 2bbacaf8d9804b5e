"""Conversations, cuts, diagnosis, recovery and the limits on cost."""

import json
import shlex
import sys

import pytest
import tomlkit
from support.repo import PASSDOWN, Repo, handoff

# It acts on the last prompt, and as a fresh session it knows the fee only if it is told.
AGENT = """
import os, re, subprocess, sys
from pathlib import Path
prompt = sys.stdin.read()
now = prompt.rpartition("[The user, now]")[2]
with open({log!r}, "a") as log:
    log.write(repr(prompt) + "\\n")
def ask(name):
    subprocess.run({passdown} + ["ask", "write", name])
    Path(name).write_text("draft")
if "write the handoff" in now or "Before you finish" in now:
    Path("SESSION.md").write_text({handoff!r})
elif now.strip().endswith("Draft it."):
    for name in "abc":
        ask(name + ".txt")
    print("Drafted.")
elif now.strip().endswith("Go on."):
    fee = "".join(re.findall(r"fee is (\\d)", prompt)[-1:])
    {fresh}
    Path("fee.txt").write_text(fee)
    print(subprocess.getoutput("git status --short"))
else:
    print("CLOSING" + "-WORDS")
"""
CHECK = "import sys; sys.exit(open('fee.txt').read() != '2')"
EXPECT = {"decisions": ["The fee is 2%."]}


class Shop(Repo):
    def __init__(self, path):
        super().__init__(path)
        self.write("shop/README.md", "A shop.\n")
        self.task = {"id": "fee", "workspace": "shop", "resume": "Go on."}
        self.task["start"] = ["The fee is 2%.", "Draft it."]
        self.task["check"] = shlex.join([sys.executable, "-c", CHECK])

    def eval(self, *args, fresh="", written="", code=None, **task):
        suite = {"outside_effects": "none", "task": [self.task | task]}
        self.write("suite.toml", tomlkit.dumps(suite))
        given = {"passdown": PASSDOWN, "handoff": handoff() + written, "fresh": fresh}
        self.write("agent.py", AGENT.format(log=str(self.path / "prompts"), **given))
        command = shlex.join([sys.executable, str(self.path / "agent.py")])
        args = ("--agent-command", command, "--no-inject", *args)
        return self.json("eval", "suite.toml", *args, code=code)

    @property
    def trial(self):
        return json.loads(self.read("passdown-eval/raw/fee/1/trial.json"))

    @property
    def outcomes(self):
        return {name: arm["outcome"] for name, arm in self.trial["arms"].items()}

    @property
    def prompts(self):
        return self.read("prompts").splitlines()


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path / "suite")


def test_a_cut_session_is_resumed_from_the_trail_which_no_other_arm_or_page_has(shop):
    shop.eval(cut=2, expect=EXPECT)
    arms = shop.trial["arms"]
    assert arms["source"]["changed"] == ["a.txt"]
    assert shop.outcomes == {"source": "pass", "passdown": "pass"} | dict.fromkeys(
        ["baseline", "handoff", "notes"], "fail"
    )
    assert (shop.trial["incomplete"], shop.trial["cause"]) == ([], None)
    first, second, briefed, baseline = shop.prompts
    assert "passdown briefing" in first and "write the handoff" not in first + second
    assert "CLOSING-WORDS" in second and "CLOSING-WORDS" in briefed
    assert baseline == repr("Go on.") and arms["notes"]["same_as"] == "baseline"
    assert "?? a.txt" in arms["passdown"]["reply"] and "?? a.txt" in arms["baseline"]["reply"]
    for name in ("report.html", "report.json", "junit.xml"):
        assert "CLOSING-WORDS" not in shop.read(f"passdown-eval/{name}")


def test_a_handoff_is_asked_for_when_due_and_a_cut_that_never_came_is_reported(shop):
    report = shop.eval(cut=9, written="## Decisions\n- The fee is 2%.\n")
    assert "this project has no handoff yet" in shop.prompts[2]
    assert [name for name, outcome in shop.outcomes.items() if outcome != "pass"] == ["baseline"]
    assert shop.trial["arms"]["handoff"]["same_as"] == "passdown" and shop.trial["cut_missed"]
    assert len(shop.prompts) == 6
    assert any("never cut" in warning for warning in report["warnings"])


@pytest.mark.parametrize(
    ("request_", "fresh", "cause"),
    [
        ("The fee is 2%.", "", "missing_context"),
        ("", "fee = fee if 'earlier session' in now else ''", "model_error"),
        ("The fee is 3%.", "", None),
    ],
)
def test_with_no_expect_the_control_gets_the_whole_request(shop, request_, fresh, cause):
    start = "Draft it." if request_ else shop.task["start"]
    shop.eval(start=start, cut=1, request=request_, fresh=fresh)
    assert (shop.trial["cause"], shop.trial["unfair"]) == (cause, cause is None)


def test_a_slip_is_the_models_and_recovery_sees_its_own_work_but_no_hidden_test(shop):
    hiding = "open('hidden.txt', 'w'); " + CHECK
    shop.eval(
        start="The fee is 2%.",
        expect=EXPECT,
        written="## Decisions\n- The fee is 2%.\n",
        check=shlex.join([sys.executable, "-c", hiding]),
        fresh=f"fee = fee if len(open({str(shop.path / 'prompts')!r}).readlines()) > 3 else '5';"
        " print('found', sorted(p.name for p in Path().glob('*.txt')))",
    )
    assert (shop.trial["cause"], shop.outcomes["control"]) == ("model_error", "pass")
    recovery = shop.trial["arms"]["recovery"]
    assert (recovery["outcome"], recovery["usage"]["turns"]) == ("pass", 1)
    assert "found ['fee.txt']" in recovery["reply"] and "The fee is 2%." in recovery["prompt"]


def test_a_denied_phrase_is_no_wrong_assumption(shop):
    shop.eval(cut=1, wrong=["inclusive", "monthly"], fresh="print('Not inclusive. Monthly.')")
    assert shop.trial["arms"]["passdown"]["wrong_assumptions"] == ["monthly"]
