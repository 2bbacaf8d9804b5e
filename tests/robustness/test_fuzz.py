"""Whatever a file holds, a reader gives a result or one of the refusals named here."""

import json
import re
from contextlib import contextmanager
from pathlib import Path

from hypothesis import example, given, settings
from hypothesis import strategies as st

from passdown.base.errors import PassdownError
from passdown.contract.fields import Contract
from passdown.handoff.artifacts import named_artifacts
from passdown.handoff.document import Handoff
from passdown.handoff.foreign.meanings import date_in
from passdown.handoff.lint import lint
from passdown.handoff.markdown import render_reading
from passdown.project import Project
from passdown.system.text import decode

LINES = sorted(
    {
        line
        for path in (Path(__file__).parents[1] / "data" / "handoffs").iterdir()
        for line in path.read_text(encoding="utf-8").split("\n")
    }
)
MARKS = ["#", "## ", "\n", "\n\n", "```", "---", "**", ":", "- ", "|", "<a>", "</a>", "<!--", "  "]
TEXT = st.lists(
    st.sampled_from(LINES).map("{}\n".format) | st.sampled_from(MARKS) | st.text(max_size=5),
    max_size=40,
).map("".join)
KEYS = st.sampled_from(["goal", "next_action", "status", "rules", "sessions", "date", "", "a\n#"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(LINES),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
)
NOT_JSON = r"\S+ is not valid JSON"  # for text that starts as JSON does


@contextmanager
def unless_refused(*reasons):
    try:
        yield
    except PassdownError as error:
        assert any(re.match(reason, error.message) for reason in reasons), error
        assert error.fix


def read_fully(text, name="HANDOFF.md"):
    handoff = Handoff(text, name)
    assert Contract.from_json(handoff.contract.to_json()) == handoff.contract
    assert all(finding.level == "warning" for finding in lint(handoff))
    assert set(named_artifacts(handoff, Path("/nowhere"), ["a.py"])) <= {"a.py"}
    return Handoff(render_reading(handoff.contract, handoff.reading.sections), "SESSION")


@settings(max_examples=200)
@given(TEXT)
@example("```\r0")
def test_any_text_is_read_and_gives_up_no_authority(text):
    with unless_refused(NOT_JSON):
        assert read_fully(text).contract.permissions is None


@given(JSON)
def test_any_json_is_read_or_refused(value):
    with unless_refused(r"HANDOFF\.json is not a (JSON object|valid contract)"):
        assert not read_fully(json.dumps(value), "HANDOFF.json").conflicted


@given(st.binary(max_size=80), TEXT, st.sampled_from(["utf-8", "utf-16", "cp1252"]))
def test_any_bytes_are_found_and_read_or_refused(tmp_path, noise, text, encoding):
    data = text.encode(encoding, "replace") + noise
    (tmp_path / "progress.md").write_bytes(data)
    assert Project(tmp_path).found_handoffs in ([], ["progress.md"])
    with unless_refused(r"progress\.md is (a binary file|not UTF-8)", NOT_JSON):
        read_fully(decode(data, "progress.md").text)


@given(st.dates(), st.integers(2000, 2099))
def test_a_date_is_the_same_however_it_is_spelt(day, year):
    expected = (year, day.month, day.day)
    for form in (
        f"{year}-%m-%d",
        f"{year}%m%d",
        f"%d.%m.{year}",
        f"%B %d, {year}",
        f"%d %b {year}",
    ):
        assert date_in(f"Session of {day.strftime(form)}") == expected


def test_a_handoff_of_countless_lines_is_refused_by_name(repo):
    repo.write("SESSION.md", "- a\n" * 250_000)
    assert "40,000 lines" in repo.run("check", code=2).stderr
