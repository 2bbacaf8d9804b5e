"""The limits on prompts, transcripts, plans and test reports, with memory and CPU time capped."""

import contextlib
import json
import os
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest
from robustness.host_samples import REQUEST, TRANSCRIPTS, write_transcript
from support.child import LINUX, MB, Child
from support.host_events import Host

from passdown.base.errors import PassdownError
from passdown.tasks.junit import read_reports

pytestmark = LINUX
TEST = '<testcase name="a" classname="b"/>'
COUNT = """import pathlib, sys
from passdown.tasks.junit import read_reports
print("passed:", read_reports([pathlib.Path(sys.argv[1])], pathlib.Path()).passed.total())"""
OPENCODE_TABLES = """PRAGMA synchronous = OFF;
CREATE TABLE session (id, time_updated, directory, parent_id);
CREATE TABLE message (id, session_id, time_created, data);
CREATE TABLE part (id, message_id, data);
CREATE TABLE session_v2 (id, time_updated, directory, parent_id);
CREATE TABLE session_message (seq, session_id, type, data);"""
BOMB = (
    '<!DOCTYPE t [<!ENTITY e0 "boom">'
    + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    + ']><testsuite name="&e9;"/>'
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize(
    "prolog", ["", "<?a <testsuite ?>", f"<!--{'x' * 100_000}<testsuite -->"], ids=len
)
def test_a_report_with_entities(tmp_path, prolog, encoding):
    (tmp_path / "r.xml").write_text(prolog + BOMB, encoding)
    reason = "cannot be read" if encoding == "utf-32" else "declares a document type"
    with pytest.raises(PassdownError, match=reason):
        read_reports([tmp_path / "r.xml"], tmp_path)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (lambda: " " * 64 * MB, "limit of 64 MB"),
        (lambda: "<a/>" * 15 * MB, "1,000,000 elements"),
        (lambda: "<a" + ' a=""' * 12 * MB + "/>", "tag of over 8 MB"),
        (lambda: f"{TEST}<system-out>{'x' * 63 * MB}</system-out>", "passed: 1"),
    ],
    ids=["size", "elements", "attributes", "just under"],
)
def test_a_huge_report(repo, tmp_path, content, said):
    file = tmp_path / "big.xml"
    file.write_text(f"<testsuite>{content()}</testsuite>")
    command = [sys.executable, "-c", COUNT, file]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=Child(repo).cap)
    file.unlink()
    assert said in (done.stdout + done.stderr).splitlines()[-1]


def test_a_huge_prompt_keeps_both_its_ends(sealed):
    host = Host(Child(sealed))
    host.turn(f"First {'word ' * 12 * MB} last")
    told = Host(sealed, session="next").start()
    assert all(word in told for word in ("First", "[…]", "last")) and len(told.encode()) <= 9000


def test_a_transcript_of_very_many_turns(repo):
    name, rows = TRANSCRIPTS["gemini"](str(repo.path))  # whose reader holds the most at once
    turn = "".join(json.dumps(row | {"id": "@"}) + "\n" for row in rows)
    turn = turn.replace("Rounded.", "Rounded. " * 400)
    turns = (turn.replace("@", f"{n}-%d") % tuple(range(len(rows))) for n in range(15_000))
    write_transcript(Path.home(), str(repo.path), name, "".join(turns))
    result = Child(repo).run("continue", "--print")
    assert REQUEST in result.stdout and len(result.stdout.encode()) < 9100
    assert "Only the last 50 MB" in result.stderr
    (Path.home() / name).unlink()


@pytest.mark.parametrize("version", [1, 2])
def test_a_huge_conversation_in_opencodes_database(repo, version):
    def row(text, size):
        return json.dumps({"type": "text", "text": text, "output": "x" * size})

    rows = [row("Too early", 0), *[row("Go on.", 7 * MB)] * 8, row("Too long", 8 * MB)]
    rows.append(row(REQUEST, 0))
    file = Path.home() / ".local/share/opencode/opencode.db"
    file.parent.mkdir(parents=True)
    with contextlib.closing(sqlite3.connect(file)) as database, database:
        database.executescript(OPENCODE_TABLES)
        table = "session" if version == 1 else "session_v2"
        database.execute(f"INSERT INTO {table} VALUES ('s', 3000, ?, NULL)", [str(repo.path)])
        for number, data in enumerate(rows):
            if version == 1:
                message = [number, number, '{"role": "user"}']
                database.execute("INSERT INTO message VALUES (?, 's', ?, ?)", message)
                database.execute("INSERT INTO part VALUES (?, ?, ?)", [number, number, data])
            else:
                database.execute(
                    "INSERT INTO session_message VALUES (?, 's', 'user', ?)", [number, data]
                )
    result = Child(repo).run("continue", "--print")
    file.unlink()
    assert REQUEST in result.stdout and "Go on." in result.stdout
    assert "Too early" not in result.stdout and "Too long" not in result.stdout
    assert "Only the end of a long conversation in OpenCode" in result.stderr


def test_a_request_for_a_plan(repo):
    def refusal(request, **given):
        command = ("plan", request, "--agent-command", f"touch {repo.path.parent}/started")
        return Child(repo).run(*command, code=2, **given).stderr

    repo.write("request.md", "x" * 100_001)
    assert "100,000 characters" in refusal("request.md")
    for padding in ("", " "):  # an even length would pass for UTF-16
        repo.write("request.md", f"# Fees\n\nShow the late fee in the café's mail.\0{padding}\n")
        assert "request.md is a binary file" in refusal("request.md")
    os.truncate(repo.path / "request.md", 4096 * MB)
    assert "limit of 1 MB" in refusal("request.md")
    with open("/dev/zero", "rb") as endless:
        assert "limit of 1 MB" in refusal("-", stdin=endless)
    assert not (repo.path.parent / "started").exists()


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        ("x" * 500_001, "500,000 characters"),
        (json.dumps([{"title": "A"}] * 101), "100 tasks"),
        ('[{"title":' * 40_000, "nested too deeply"),
        ("[{ " * 160_000, "over 2,000"),
    ],
    ids=["long", "many", "deep", "open"],
)
def test_a_planners_answer(repo, tmp_path, answer, said):
    (tmp_path / "answer").write_text(answer)
    result = Child(repo).run("plan", "Fees", "--agent-command", f"cat {tmp_path}/answer", code=None)
    assert result.exit_code and said in result.stderr
    assert not list(repo.path.glob(".passdown/tasks/*"))


@pytest.mark.parametrize(
    "flood", ["head -c 700000000 /dev/zero", "yes $(printf %0100000d 0)"], ids=["line", "lines"]
)
def test_a_flood_from_an_acp_agent(repo, flood):
    result = Child(repo).run("plan", "Fees", "--agent-acp", flood, code=None)
    assert result.exit_code and "did not answer ACP's `initialize`" in result.stderr
