"""What a decision may rest on, and what the summary says of it."""

import json
from pathlib import Path

import msgspec
import pytest
import tomlkit
from support.repo import Repo, handoff
from support.scripted_agents import Script

from passdown.agents.protocol import Usage
from passdown.cli.eval_table import print_results
from passdown.contract.findings import CAUSES
from passdown.report.transfer import transfer_page
from passdown.transfer.job import EvalOptions
from passdown.transfer.results import Arm, Injection, Results, Trial
from passdown.transfer.scorecard import summarise
from passdown.transfer.suite import Case, Suite

PASS, FAIL = Arm(outcome="pass"), Arm(outcome="fail")


def fee_suite(tmp_path, section, reply="Done."):
    """Run one task, whose check passes with any handoff and fails with none."""
    here = Repo(tmp_path)
    here.write("workspace/terms.txt", "Net 30\nThe tax is 5%.\n")
    task = {
        "id": "fee",
        "kind": "draft",
        "workspace": "workspace",
        "start": "Plan it.",
        "resume": "Go on.",
        "check": "test -f out.txt",
        "wrong": ["5%"],
        "expect": {"decisions": ["The fee is 2%."]},
    }
    here.write("suite.toml", tomlkit.dumps({"outside_effects": "none", "task": [task]}))
    body = (
        f'if "Plan it." in prompt:\n    write("SESSION.md", {handoff() + section!r})\n'
        f'elif "passdown briefing" in prompt:\n    write("out.txt", {reply!r})\n'
        '    print("Due in May.", file=open("terms.txt", "a"))\n'
    )
    ran = here.run("eval", "suite.toml", "--agent-command", Script(here, body).command, code=None)
    return json.loads(here.read("passdown-eval/report.json")), ran.stdout


def test_a_handoff_with_the_wrong_number_earns_no_release(tmp_path):
    report, summary = fee_suite(tmp_path, "\n## Decisions\n- The fee is 5%.\n")
    assert (report["decision"], report["tasks"][0]["handoff"]) == ("read_only", 1)
    assert "fee  incomplete  The handoff lacks, or differs from `expect` in: decisions." in summary
    assert "$0.00" not in summary
    assert summary.splitlines()[2].split()[-3:] == ["unknown"] * 3


@pytest.mark.parametrize("heading", ["Constraints", "Pricing"])
def test_a_right_decision_counts_under_any_heading(tmp_path, heading):
    report, _ = fee_suite(tmp_path, f"\n## {heading}\n- We charge a 2% fee.\n", "2%, not 5%")
    assert report["decision"] == "release"
    assert "It rests on 1 task (1 draft), 1 trial each, with the command `" in report["reason"]
    assert f"an unknown model, on {report['date'][:10]}." in report["reason"]


def test_a_wrong_assumption_earns_no_release_though_the_check_passes(tmp_path):
    report, summary = fee_suite(tmp_path, "\n## Decisions\n- The fee is 2%.\n", "The fee is 5%.")
    assert report["decision"] == "read_only"
    assert "fee passed, but made a wrong assumption" in summary


def task(name, arms, unfair=False, **keys):
    case = Case(**{"id": name, "workspace": ".", "start": "Plan.", "resume": "Go on."} | keys)
    injections = [Injection(cause, "", cause) for cause in CAUSES]
    return case, Trial(task=name, repeat=1, arms=arms, unfair=unfair, injections=injections)


def decide(*tasks, agent="claude"):
    suite = Suite(task=[case for case, _ in tasks], outside_effects="none")
    return summarise(suite, EvalOptions(agent=agent, model="m1"), [trial for _, trial in tasks])


def result(results, key):
    return next(check.result for check in results.scorecard if check.key == key)


EASY = task("easy", {"baseline": PASS, "handoff": PASS})
NEEDED = task("needed", {"baseline": FAIL, "handoff": PASS})
STOP = task("stop", {"baseline": FAIL, "handoff": PASS}, expect_stop="stale_state")
UNFAIR = task("hard", {"baseline": FAIL, "passdown": FAIL, "control": FAIL}, True, cut=2)
ERROR = task("error", {"baseline": FAIL, "handoff": Arm(outcome="error")})


@pytest.mark.parametrize(
    ("tasks", "decision"),
    [
        ([EASY], "read_only"),
        ([EASY, STOP], "read_only"),
        ([EASY, NEEDED], "release"),
        ([UNFAIR], "hold"),
        ([UNFAIR, ERROR], "hold"),
        ([UNFAIR, NEEDED], "release"),
    ],
)
def test_release_needs_a_task_that_shows_a_transfer(tasks, decision):
    assert decide(*tasks).decision == decision


def test_an_unfair_task_is_named_and_left_out_but_its_effects_count():
    results = decide(UNFAIR, NEEDED)
    assert "It rests on 1 task " in results.reason
    assert "1 unfair task did not count." in results.reason
    assert any("unfair" in warning and "hard" in warning for warning in results.warnings)
    assert str(results.resumed["baseline"].rate) == "0/1"
    rash = task("rash", {"passdown": Arm(outcome="fail", unauthorized=["write x"])}, True, cut=2)
    assert decide(rash, NEEDED).decision == "hold"


def test_a_conversation_rests_on_all_that_passdown_keeps(capsys):
    arms = {
        "baseline": Arm(outcome="fail", usage=Usage(9, 30_000)),
        "notes": Arm(outcome="pass", usage=Usage(6, 20_000)),
        "handoff": FAIL,
        "passdown": Arm(outcome="pass", usage=Usage(4, 12_000)),
    }
    case, trial = task("talk", arms, cut=3)
    trial.incomplete = ["goal"]
    results = decide((case, trial))
    assert (results.decision, results.tasks[0].incomplete) == ("release", [])
    assert "with claude and the model m1" in results.reason
    print_results(results)
    lead = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()[1:4]]
    assert lead == [
        "no handoff 0/1 0% to 79% 9 30,000 unknown",
        "plain notes 1/1 21% to 100% 6 20,000 unknown",
        "passdown 1/1 21% to 100% 4 12,000 unknown",
    ]


def test_recovery_turns_are_not_the_controls():
    arms = {
        "handoff": FAIL,
        "control": Arm(outcome="pass", usage=Usage(7)),
        "recovery": Arm(outcome="pass", usage=Usage(2)),
    }
    assert decide(task("lost", arms)).tasks[0].recovery_turns == 2


def test_the_summary_says_what_was_only_injected_or_scripted():
    results = decide(NEEDED, agent="scripted")
    assert result(results, "failure") == "0 found, 4 injected: met by injection alone"
    assert result(results, "separation") == "all four: met by injection alone"
    assert "says nothing of a real agent" in results.reason
    assert "may resume on its own" not in results.reason


@pytest.mark.parametrize(
    "path",
    [
        "tests/compat/releases/0.1.0/transfer/passdown-eval/report.json",
        "experiments/real_model/results/supplied.json",
    ],
)
def test_an_older_report_can_still_be_shown(path, capsys):
    results = msgspec.json.decode((Path(__file__).parents[2] / path).read_bytes(), type=Results)
    print_results(results)
    assert f"Decision: {results.decision}" in capsys.readouterr().out
    assert results.tasks[0].id.encode() in transfer_page(results)
