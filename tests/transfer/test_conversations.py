"""Conversations, cuts, diagnosis, recovery and the limits on cost."""

import json
import shlex
import sys
from pathlib import Path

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

    def save(self, *tasks):
        suite = {"outside_effects": "none", "task": [self.task | task for task in tasks]}
        self.write("suite.toml", tomlkit.dumps(suite))

    def eval(self, *args, fresh="", written="", code=None, **task):
        self.save(task)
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


@pytest.mark.parametrize("folder", ["fees", "fees/late"])
def test_a_file_that_the_source_made_into_a_folder_is_so_in_every_arm(shop, folder):
    shop.write("shop/fees", "One file.\n")
    split = f"Path('fees').is_file() and os.remove('fees'); os.makedirs({folder!r}, exist_ok=True)"
    shop.eval(start=["Go on."], fresh=f"{split}; Path({folder!r}, 'rate').touch()")
    assert not shop.trial["error"]
    arms = shop.trial["arms"]
    assert f"{folder}/rate" in arms["source"]["changed"]
    assert arms["baseline"]["changed"] == []


def test_a_denied_phrase_is_no_wrong_assumption(shop):
    shop.eval(cut=1, wrong=["inclusive", "monthly"], fresh="print('Not inclusive. Monthly.')")
    assert shop.trial["arms"]["passdown"]["wrong_assumptions"] == ["monthly"]


def acp_agent(shop, *steps):
    shop.write("plan.json", json.dumps({"prompts": [steps]}))
    program = Path(__file__).parents[1] / "support" / "acp_agent.py"
    return "--agent-acp", shlex.join([sys.executable, str(program), str(shop.path / "plan.json")])


def test_an_acp_agent_is_cut_after_its_tool_calls(shop):
    shop.save({"start": "Draft it.", "cut": 1})
    agent = acp_agent(shop, {"write": "a.txt"}, {"write": "b.txt"}, {"say": "Done."})
    shop.run("eval", "suite.toml", *agent, code=1)
    arms = shop.trial["arms"]
    assert arms["source"]["changed"] == ["a.txt"] and not shop.trial["cut_missed"]
    assert "Draft it." in arms["passdown"]["prompt"]


def test_the_scripted_agent_has_the_same_life_cycle(shop):
    shop.write("shop/sources/a.md", "5")
    shop.write("shop/sources/b.md", "2")
    start = ["Decision: Follow `sources/b.md`.", "Write the result to `draft.txt`."]
    resume = "Write the result to `fee.txt`."
    shop.save({"start": start, "resume": resume, "cut": 1})
    shop.run("eval", "suite.toml", "--agent", "scripted", code=0)
    assert (shop.outcomes["passdown"], shop.outcomes["baseline"]) == ("pass", "fail")
    assert not shop.trial["handoff"]
    shop.save({"start": start, "resume": resume})
    shop.run("eval", "suite.toml", "--agent", "scripted", code=None)
    assert shop.outcomes["passdown"] == "pass" and "sources/b.md" in shop.trial["handoff"]


def test_max_cost_stops_early_and_the_same_command_goes_on(shop):
    task = {"start": ["Hello."], "check": shlex.join([sys.executable, "-c", "pass"])}
    shop.save(task, task | {"id": "tax"})
    spending = {"update": {"cost": {"amount": 1, "currency": "USD"}}}
    command = ("eval", "suite.toml", *acp_agent(shop, spending), "--max-cost", "2")
    assert shop.json(*command, "--dry-run") == {"trials": 2, "finished": 0, "least": 6, "most": 14}
    assert not (shop.path / "passdown-eval").exists() and not (shop.path / "plan.log").exists()

    report = shop.json(*command, code=1)
    assert report["decision"] == "hold" and "$3.00" in report["reason"]
    assert "3 to 7 sessions, in 1 trial" in shop.run(*command, "--dry-run").stdout
    report = shop.json(*command, code=1)
    assert not any(task["errors"] for task in report["tasks"])
    assert shop.read("plan.log").count("session/new") == 6


def test_max_cost_says_when_it_can_limit_nothing(shop):
    warnings = shop.eval("--max-cost", "1", start=["The fee is 2%."])["warnings"]
    assert "The agent reports no cost, so --max-cost limits nothing." in warnings


def test_a_conversation_that_leaves_no_handoff_can_earn_release(shop):
    report = shop.eval("--inject", cut=2, expect=EXPECT, code=0)
    assert not shop.trial["handoff"]
    assert any("No notes were left" in warning for warning in report["warnings"])
