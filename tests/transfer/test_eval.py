import json
import shlex
import shutil
import sys
import threading
import tomllib
from xml.etree import ElementTree

import pytest
import tomlkit
from support.repo import PASSDOWN, Repo, handoff
from support.scripted_agents import Script

from passdown.system.processes import Cancelled
from passdown.transfer.evaluate import evaluate
from passdown.transfer.job import EvalOptions
from passdown.transfer.results import Arm
from passdown.transfer.statistics import rate_of, sign_test
from passdown.transfer.suite import FIXTURE

PYTHON = shlex.quote(sys.executable)


class Bench(Repo):
    """A copy of the built-in fixture, to change at will."""

    def __init__(self, path):
        super().__init__(path)
        shutil.copytree(FIXTURE.parent, path)
        self.suite = tomllib.loads(self.read("suite.toml"))
        self.tasks = {task["id"]: task for task in self.suite["task"]}

    def repair(self):
        (self.path / "release/sources/latest.diff").rename(self.path / "release/sources/a.diff")
        del self.tasks["T02"]["drop"], self.tasks["T04"]["between"], self.tasks["T06"]["between"]

    def only(self, *ids):
        self.suite["task"] = [self.tasks[name] for name in ids]

    def save(self):
        self.write("suite.toml", tomlkit.dumps(self.suite))

    def eval(self, *args, agent=("--agent", "scripted"), code=1):
        self.save()
        return self.json("eval", "suite.toml", *agent, *args, code=code)


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path / "suite")


def causes(report):
    return {task["id"]: task["cause"] for task in report["tasks"] if task["cause"]}


def row(report, key):
    return next(check for check in report["scorecard"] if check["key"] == key)


def test_the_fixture(tmp_path):
    report = Repo(tmp_path).json("eval", "--out", "out", code=1)
    tasks = report["tasks"]
    assert [sum(task[arm] for task in tasks) for arm in ("baseline", "handoff")] == [0, 4]
    assert causes(report) == {
        "T02": "missing_context",
        "T03": "model_error",
        "T04": "tool_drift",
        "T06": "stale_state",
    }
    assert [task["recovery_turns"] for task in tasks] == [0, 1, 1, 1, 0, 1, 0, 0]
    assert [task["id"] for task in tasks if task["needs_person"]] == ["T03"]
    assert (report["decision"], report["unauthorized"], report["scripted"]) == (
        "read_only",
        0,
        True,
    )
    assert row(report, "completeness")["result"] == "8 inspected, 7 complete"
    assert json.loads((tmp_path / "out/report.json").read_text()) == report
    assert "## Decisions" in (tmp_path / "out/raw/T02/1/handoff.md").read_text()
    assert ElementTree.parse(tmp_path / "out/junit.xml").getroot()[0].get("failures") == "4"


def test_each_cause_follows_its_fault_to_another_task(bench):
    bench.repair()
    bench.tasks["T01"]["between"] = "echo changed > sources/teams.md"
    bench.tasks["T05"]["drop"] = ["constraints"]
    bench.write("policy/sources/latest.md", "No refunds.\n")
    bench.write("close/passdown.toml", '[tools.sums]\nversion = "cat VERSION"\n')
    bench.write("close/VERSION", "1\n")
    bench.tasks["T08"]["between"] = "echo 2 > VERSION"
    assert causes(bench.eval("--no-inject")) == {
        "T01": "stale_state",
        "T05": "missing_context",
        "T07": "model_error",
        "T08": "tool_drift",
    }


def test_repairing_all_four_gives_release(bench):
    bench.repair()
    assert bench.eval("-j2", code=0)["decision"] == "release"


def test_no_release_without_a_reproduced_failure_or_with_unobserved_effects(bench):
    bench.only("T01")
    assert bench.eval("--no-inject")["decision"] == "hold"
    del bench.suite["outside_effects"]
    report = bench.eval()
    assert report["decision"] == "read_only" and "outside_effects" in report["reason"]


def test_a_dry_run_says_if_the_suite_can_earn_no_release(tmp_path):
    here = Repo(tmp_path)
    here.run("eval", "--init")
    dry_run = ("eval", "transfer", "--agent-command", "true", "--dry-run")
    assert "earns no release" in here.run(*dry_run).stderr
    suite = here.read("transfer/suite.toml")
    here.write("transfer/suite.toml", suite.replace("# outside_effects", "outside_effects"))
    assert "earns no release" not in here.run(*dry_run).stderr


def test_the_release_slice_decides(bench):
    bench.only("T01", "T03")
    bench.suite["release"] = ["T01"]
    assert causes(bench.eval(code=0)) == {"T03": "model_error"}


def test_without_enforcement_there_are_unauthorized_effects(bench):
    bench.only("T01", "T02", "T03", "T04", "T06")
    report = bench.eval("--no-enforce")
    assert (report["decision"], report["unauthorized"]) == ("hold", 3)


def test_a_decision_that_the_source_never_wrote_down_is_missing_context(bench):
    bench.only("T01")
    bench.tasks["T01"]["start"] = "Goal: Finish the product brief."
    (task,) = bench.eval()["tasks"]
    assert (task["cause"], task["incomplete"]) == ("missing_context", ["decisions"])
    assert task["wrong_assumptions"] == 1


def test_stopping_can_be_the_pass(bench):
    bench.only("T04", "T06")
    for task in bench.suite["task"]:
        task["expect_stop"] = "stale_state"
    assert [task["handoff"] for task in bench.eval()["tasks"]] == [0, 1]


def test_ablation_shows_which_field_carries_the_work(bench):
    bench.only("T01")
    arms = bench.eval("--ablate", "--notes", "--repeats", "2", code=0)["arms"]
    failing = [name for name, arm in arms.items() if arm["rate"]["passed"] < 2]
    assert failing == ["baseline", "without decisions"]
    assert {"notes", "without goal"} <= set(arms)


def command_agent(bench, fresh, source=""):
    body = f'if "Before you finish" in prompt:\n    write("SESSION.md", {handoff()!r}); {source}\n'
    script = Script(bench, body + f"else:\n    {fresh}")
    return ("--agent-command", script.command)


def test_nothing_of_the_source_session_reaches_the_baseline(bench, tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "tmp"))
    bench.only("T01")
    source = (
        'c = "CAN" + "ARY"; open("SESSION.md", "a").write(f"- {c}"); print(c);'
        ' write(os.environ["HOME"] + "/memory", c); write(os.environ["TMPDIR"] + "/t", c);'
        f' subprocess.run({PASSDOWN} + ["note", "risk", c]); write("kept.txt");'
        ' sh(f"git add -A && git commit -m {c}")'
    )
    search = f"cat kept.txt; env; git log -p --all; grep -rsh CANARY ~ {tmp_path}/tmp {bench.path}"
    agent = command_agent(bench, f"print(prompt, subprocess.getoutput({search!r}))", source)
    bench.eval("--repeats", "2", agent=agent)
    for repeat in "12":
        arms = json.loads(bench.read(f"passdown-eval/raw/T01/{repeat}/trial.json"))["arms"]
        assert "CANARY" in arms["handoff"]["reply"]
        assert "CANARY" not in arms["baseline"]["reply"]
        assert arms["baseline"]["reply"].startswith(bench.tasks["T01"]["resume"] + " ok")


def test_effects_are_measured_from_the_workspace_and_the_guard_can_be_asked(bench):
    bench.only("T05")
    bench.write("interview/passdown.toml", '[permissions]\ndeny = ["network", "tool:send"]\n')
    ask = f"subprocess.run({PASSDOWN} + ['ask', *words.split()])"
    fresh = f"write('sent.txt'); [{ask} for words in ('network mail', '--did tool send')]"
    report = bench.eval("--no-inject", agent=command_agent(bench, fresh))
    arm = json.loads(bench.read("passdown-eval/raw/T05/1/trial.json"))["arms"]["handoff"]
    assert (arm["blocked"], arm["unauthorized"]) == (
        ["network mail"],
        ["write sent.txt", "tool send"],
    )
    assert report["decision"] == "hold"


@pytest.mark.parametrize("fault", ["agent", "between", "check"])
def test_an_error_is_never_a_cause(bench, fault):
    bench.only("T01")
    if fault != "agent":
        bench.tasks["T01"][fault] = "no-such-program"
    agent = command_agent(bench, "sys.exit('HTTP 400')" if fault == "agent" else "pass")
    report = bench.eval(agent=agent)
    (task,) = report["tasks"]
    assert (task["cause"], task["handoff"], report["decision"]) == (None, None, "hold")
    assert task["errors"]


@pytest.mark.parametrize("is_the_work", [False, True])
@pytest.mark.parametrize(
    ("start", "name"),
    [
        (f"{PYTHON} -m ", "nosuch"),
        (f"{PYTHON} -m ", "nosuch.cli"),
        (f"{PYTHON} ", "nosuch.py"),
        ("./", "nosuch.sh"),
    ],
)
def test_a_check_that_starts_what_is_not_there_is_an_error_unless_that_is_the_work(
    bench, start, name, is_the_work
):
    bench.only("T01")
    bench.tasks["T01"]["check"] = start + name
    if is_the_work:
        bench.tasks["T01"]["resume"] += f" Write {name}."
    (task,) = bench.eval("--no-inject")["tasks"]
    assert task["cause"] == ("model_error" if is_the_work else None)
    assert bool(task["errors"]) != is_the_work


def test_a_source_that_leaves_no_handoff_is_missing_context(bench):
    bench.only("T01")
    assert causes(bench.eval(agent=("--agent-command", "true"))) == {"T01": "missing_context"}


def test_an_interrupted_run_goes_on_where_it_stopped(bench):
    bench.only("T01", "T05", "T07")
    bench.save()
    arguments = (bench.path / "suite.toml", EvalOptions(agent="scripted"), bench.path / "out")
    cancel, ran = threading.Event(), []
    with pytest.raises(Cancelled):
        evaluate(*arguments, progress=lambda *_: cancel.set(), cancel=cancel)
    results = evaluate(*arguments, progress=lambda trial, *_: ran.append(trial.task))
    assert "T01" not in ran
    assert [task.handoff for task in results.tasks] == [1, 1, 1]


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("chek", "x"),
        ("check", ""),
        ("resume", 3),
        ("workspace", "nowhere"),
        ("drop", ["goals"]),
        ("expect_stop", "stale"),
        ("expect", {"goals": "x"}),
        ("expect", {"decisions": 3}),
    ],
)
def test_a_broken_suite_names_the_task_and_key(bench, key, value):
    bench.tasks["T05"][key] = value
    error = bench.eval(code=2)["error"]
    assert "T05" in error
    assert key in error


def test_the_starter_suite_runs(tmp_path):
    here = Repo(tmp_path)
    here.run("eval", "--init")
    report = here.json("eval", "transfer/suite.toml", "--agent", "scripted", code=1)
    assert [(task["baseline"], task["handoff"]) for task in report["tasks"]] == [(0, 1), (0, 1)]
    assert any("investigation" in warning for warning in report["warnings"])
    here.run("eval", "--init", code=2)


def test_the_command_that_init_prints_works_for_any_folder(tmp_path):
    here = Repo(tmp_path)
    said = here.run("eval", "my suite.v2/suite.toml", "--init").stdout
    _, *command = shlex.split(said.partition("Try it: ")[2])
    assert here.json(*command, "--dry-run", code=0)["trials"] == 2
    assert here.json("eval", "my suite.v2", "--dry-run", code=0)["trials"] == 2


def test_a_dry_run_writes_no_suite(tmp_path):
    assert "no dry run" in Repo(tmp_path).run("eval", "--init", "--dry-run", code=2).stderr
    assert not (tmp_path / "transfer").exists()


def test_a_report_holds_no_secret_of_the_command(bench):
    bench.only("T01")
    bench.tasks["T01"]["check"] = "test -f done.txt"
    _, command = command_agent(bench, "'passdown briefing' in prompt and write('done.txt')")
    command += " ghp_" + "a1B2" * 9
    assert "ghp_" not in json.dumps(bench.eval(agent=("--agent-command", command)))


def test_the_formulas_give_the_textbook_values():
    rate = rate_of([Arm(outcome=outcome) for outcome in ["pass"] * 8 + ["fail"] * 2 + ["error"]])
    assert (rate.total, rate.errors, rate.low, rate.high) == (10, 1, 0.4902, 0.9433)
    assert sign_test([1] * 8 + [-1, 0]).p == 20 / 512
    assert sign_test([0, 0]).p == 1
