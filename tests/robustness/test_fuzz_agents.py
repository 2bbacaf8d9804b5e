"""Whatever an agent, its host or a test runner writes is read, skipped or refused by name."""

import contextlib
import copy
import json
import sqlite3
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from robustness.host_samples import ACP, OPENCODE, REQUEST, TRANSCRIPTS, write_transcript

from passdown.base.errors import PassdownError
from passdown.harness.planning.answer import read_answer
from passdown.hosts.acp import AcpStream
from passdown.hosts.copilot.driver import CopilotStream
from passdown.hosts.driver import Request
from passdown.hosts.pi.driver import PiStream
from passdown.hosts.qwen.driver import QwenStream
from passdown.hosts.table import HOSTS
from passdown.records.conversations import conversations_in, read_session
from passdown.tasks.junit import read_reports

JUNK = st.sampled_from(
    [None, True, -1, 10**400, float("nan"), "", "/\0", "\ud83d", "9999-12-31", [], [[1]], {"a": 1}]
)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@st.composite
def damaged(draw, sample):
    """With a few of its parts, at any depth, replaced by something else."""
    value = json.loads(json.dumps(sample))
    for _ in range(draw(st.integers(1, 4))):
        found = list(places(value))
        holder, key = found[draw(st.integers(0, len(found) - 1))]
        holder[key] = copy.deepcopy(draw(JUNK))
    return value


def requests_in(root):
    """Of the project's one conversation, all of which must be fit to store."""
    ((host, conversation),) = conversations_in(root)
    exchanges = read_session(host, conversation).exchanges
    for exchange in exchanges:
        texts = [exchange.request, exchange.words, *exchange.written, *exchange.commands]
        assert "".join([*texts, *exchange.commands.values()]).encode() is not None
        assert 0 < exchange.began <= time.time()
    return [exchange.request for exchange in exchanges]


@pytest.mark.parametrize("host", TRANSCRIPTS)
@given(data=st.data())
def test_damaged_rows_of_a_transcript_hide_no_sound_request(repo, host, data):
    root = str(repo.path)
    name, sound = TRANSCRIPTS[host](root)
    dated = [row | {"timestamp": "2026-01-01T00:00:00Z"} for row in sound]
    rows = [sound[0], *data.draw(damaged(dated)), *sound]
    write_transcript(Path.home(), root, name, "\n".join(map(json.dumps, rows)))
    assert REQUEST in requests_in(repo.path)
    for fact in filter(None, map(HOSTS[host].load("transcript").read, rows)):
        assert isinstance(fact.text, str) and fact.tokens >= 0 and fact.context >= 0


@given(damaged(OPENCODE))
def test_damaged_rows_of_a_database_hide_no_sound_request(repo, messages):
    file = Path.home() / ".local/share/opencode/opencode.db"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.unlink(missing_ok=True)
    rows = zip(["user", "assistant"] * 2, map(json.dumps, messages + OPENCODE), strict=True)
    with contextlib.closing(sqlite3.connect(file)) as database, database:
        database.execute("PRAGMA synchronous = OFF")
        database.execute("CREATE TABLE session_v2 (id, time_updated, directory, parent_id)")
        database.execute(
            "CREATE TABLE session_message (seq INTEGER PRIMARY KEY, session_id, type, data)"
        )
        database.execute("INSERT INTO session_v2 VALUES ('s', 3000, ?, NULL)", [str(repo.path)])
        database.executemany("INSERT INTO session_message VALUES (NULL, 's', ?, ?)", rows)
    assert requests_in(repo.path)[-1] == REQUEST


class Guard:
    def __init__(self, reason):
        self.reason = reason

    def stands(self):
        pass

    def refusal(self, actions):
        assert actions and all(isinstance(action.target, str) for action in actions)
        return self.reason

    def finished(self, actions, *, failed, asked):
        assert actions


def converse(kind, messages, reason=""):
    stream = kind(Request("Do it.", Path.cwd(), 1), Guard(reason))
    for message in messages:
        stream.on_line(
            json.dumps({"jsonrpc": "2.0"} | message if type(message) is dict else message)
        )
    stream.close()
    return stream, "".join(stream.stdin())


@pytest.mark.parametrize("kind", [AcpStream, CopilotStream, QwenStream])
@given(damaged(ACP))
def test_no_acp_message_wins_a_refused_or_standing_permission(kind, messages):
    sound, sent = converse(kind, ACP)
    assert (sound.ending, sound.message, sent.count("allow_once")) == ("finished", "Rounded.", 2)
    assert "allow_" not in converse(kind, messages, "No.")[1]
    stream, sent = converse(kind, messages)
    assert "allow_always" not in sent
    assert stream.usage.tokens >= 0 and stream.usage.cost >= 0 and isinstance(stream.message, str)


PI_EVENTS = [row | {"type": "message_end"} for row in TRANSCRIPTS["pi"]("/")[1]]


@given(damaged([*PI_EVENTS, {"type": "auto_retry_start", "delayMs": 1, "attempt": 1}]))
def test_damaged_events_do_not_hide_pis_answer(events):
    stream = PiStream(Request("", Path.cwd(), 1))
    for event in [*events, PI_EVENTS[2]]:
        stream.on_line(json.dumps(event))
    assert (stream.ending, stream.message) == ("finished", "Rounded.") and stream.usage.cost >= 1


TASKS = [{"id": name, "title": "Fee", "after": ["a"], "check": "make"} for name in "ab"]
PROSE = st.lists(st.sampled_from(["```json", "\n", "[x]", '{"a": 1}', "Plan: ", "{", "]"])).map(
    " ".join
)


@given(PROSE, PROSE, st.sampled_from([None, 2]))
def test_a_plan_is_found_in_any_prose(before, after, indent):
    answer = read_answer(
        before + json.dumps({"goal": "Fees", "tasks": TASKS}, indent=indent) + after
    )
    assert (answer.goal, [row.id for row in answer.rows]) == ("Fees", ["a", "b"])


@given(damaged({"goal": "Fees", "tasks": TASKS}), st.none() | st.integers(0, 150))
def test_a_damaged_plan_is_refused_or_fit_to_store(plan, cut):
    with contextlib.suppress(PassdownError):
        answer = read_answer(json.dumps(plan)[:cut])
        assert answer.rows and all(row.title for row in answer.rows)
        for row in answer.rows:
            assert b"\0" not in "".join([answer.goal, *row[:3], *row.after, row.check]).encode()


NAMES = st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=6)
OUTCOMES = st.sampled_from(["system-out", "failure", "error", "skipped"])


def report_of(cases, encoding):
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite")
    for name, outcome in cases:
        case = ElementTree.SubElement(suite, "testcase", name=name, classname="a group")
        ElementTree.SubElement(case, outcome)
    return ElementTree.tostring(root, encoding, xml_declaration=True)


@given(st.lists(st.tuples(NAMES, OUTCOMES)), st.sampled_from(["utf-8", "utf-16", "iso-8859-1"]))
def test_a_reports_tests_are_counted_whatever_their_names(tmp_path, cases, encoding):
    (tmp_path / "r.xml").write_bytes(report_of(cases, encoding))
    tests = read_reports([tmp_path / "r.xml"], tmp_path)
    passed = sorted(name for name, outcome in cases if outcome == "system-out")
    assert sorted(test.name for test in tests.passed.elements()) == passed
    assert (tests.passed + tests.failed + tests.skipped).total() == len(cases)


@given(st.integers(0, 200), st.integers(0, 9), st.binary(max_size=4) | NAMES.map(str.encode))
def test_a_damaged_report_is_refused_by_name_or_gains_no_test(tmp_path, at, lost, noise):
    data = report_of([("a", "failure"), ("b", "skipped")], "utf-8")
    (tmp_path / "r.xml").write_bytes(data[:at] + noise + data[at + lost :])
    try:
        tests = read_reports([tmp_path / "r.xml"], tmp_path)
    except PassdownError as error:
        assert error.message.startswith("The test report r.xml")
    else:
        assert (tests.passed + tests.failed + tests.skipped).total() <= 2
