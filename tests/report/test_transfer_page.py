import re
import shutil
import tomllib

import msgspec
import pytest
import tomlkit
from support.browser import LONG, MARKUP, PHONE, evaluate, look_at, words_in
from support.repo import Repo

from passdown.agents.protocol import Usage
from passdown.report.transfer import transfer_page
from passdown.transfer.job import EvalOptions
from passdown.transfer.results import Arm, Injection, Trial
from passdown.transfer.scorecard import SCRIPTED_NOTICE, summarise
from passdown.transfer.suite import FIXTURE, load_suite


def evaluated(folder, ids, *args, agent=("--agent", "scripted"), change=lambda suite: None):
    """The page of these tasks of the fixture."""
    shutil.copytree(FIXTURE.parent, folder / "suite")
    here = Repo(folder / "suite")
    suite = tomllib.loads(here.read("suite.toml"))
    suite["task"] = [task for task in suite["task"] if task["id"] in ids]
    change(suite)
    here.write("suite.toml", tomlkit.dumps(suite))
    here.run("eval", "suite.toml", *agent, *args, code=1)
    return here.path / "passdown-eval/report.html"


def test_the_page_tells_the_result_and_fetches_nothing(tmp_path):
    page = evaluated(tmp_path, ["T01", "T02", "T03"], "--notes", "--ablate").read_text("utf-8")
    text = words_in(page)
    in_order = [
        "Decision read_only Pilot it",
        SCRIPTED_NOTICE,
        "Handoffs complete 2/3",
        "No handoff 0/3 1 unknown unknown Plain notes 1/3 1 unknown unknown With passdown 1/3",
        "The method asks for 8 to 12 tasks",
        "incomplete: decisions",
        "Cause missing_context Signal decisions: expected",
        "stopped for a person",
        "Repair Keep the output check",
        "3 inspected, 2 complete not met",
        "Handoff 1/3 6% to 79%",
        "Against no handoff 1 0 2 1",
        "depends on the field. decisions 0/1",
        "tool_drift 3/3",
    ]
    places = [text.index(phrase) for phrase in in_order]
    assert places == sorted(places)
    assert text.count(SCRIPTED_NOTICE) == 1
    assert "default-src 'none'" in page
    assert not re.search(r"\b(src|href|style)=|url\(|@import|<script", page)


def test_a_tasks_text_stays_text_and_fits_a_phone(tmp_path):
    def change(suite):
        suite["name"] = MARKUP + LONG
        suite["task"][0] |= {"title": f"{MARKUP} {LONG}\u202e", "check": "false # <b>bold</b>"}

    page = evaluated(tmp_path, ["T01"], "--notes", change=change)
    for width in (PHONE, 800):
        seen = look_at(page, width)
        assert f"T01 {MARKUP} {LONG}\\u202e" in seen["text"]
        assert "false # <b>bold</b>" in seen["text"]
        assert seen["title"] == f"Transfer test: {MARKUP}{LONG}"
        assert not {"script", "img", "b"} & set(seen["tags"])
        assert (seen["styled"], seen["overflow"]) == (True, 0)


def test_a_run_of_nothing_but_errors_has_a_page(tmp_path):
    page = evaluated(tmp_path, ["T01"], agent=("--agent-command", "exit 7"))
    text = words_in(page.read_text("utf-8"))
    assert "Decision hold" in text
    assert "met an error" in text
    assert "Model not reported" in text
    assert "scripted" not in text


def test_the_marks_are_drawn_to_scale(tmp_path):
    def trial(repeat, outcome):
        arms = {
            "baseline": Arm(outcome="pass", usage=Usage(8, 40_000, 0.5), model=LONG),
            "handoff": Arm(outcome=outcome, usage=Usage(2, 20_000), unauthorized=["write x"]),
        }
        missed = [Injection("model_error", LONG, None)]
        return Trial(task="T01", repeat=repeat, arms=arms, injections=missed, incomplete=["goal"])

    suite = msgspec.structs.replace(load_suite(FIXTURE), release=["T01"])
    trials = [trial(n, outcome) for n, outcome in enumerate(["pass", "fail", "fail", "fail"])]
    page = tmp_path / "page.html"
    page.write_bytes(
        transfer_page(summarise(suite, EvalOptions(agent="claude", repeats=4), trials))
    )
    ends = """[...document.querySelectorAll("circle, .range, rect")].map(mark => {
        const box = mark.getBBox(), end = box.x + box.width / (mark.localName == "circle" ? 2 : 1);
        return end / mark.parentNode.getBoundingClientRect().width;
    })"""
    rates, turns, tokens = [1, 1, 0.7, 0.25], [1, 0.25], [1, 0.5]
    assert evaluate(page, ends) == pytest.approx(rates + turns + tokens, abs=0.01)
    seen = look_at(page, PHONE)
    assert seen["overflow"] == 0
    flags = ["also passes with no handoff", "4 unauthorized", "outside the release slice"]
    for phrase in [*flags, "not noticed", "$2.00", "40,000"]:
        assert phrase in seen["text"]
