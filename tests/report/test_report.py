import json
import re
import shutil
from pathlib import Path

import msgspec
import pytest
from support.browser import LONG, MARKUP, PHONE, evaluate, look_at, words_in
from support.host_events import Host
from support.repo import Repo, handoff
from support.scripted_agents import Script, add

from passdown.tasks.task import Attempt, Task

SECRET = "ghp_" + "a1B2" * 9


def page_of(repo, *args):
    return Path(repo.run("report", *args).stdout.strip())


def words(repo, *args):
    return words_in(page_of(repo, *args).read_text("utf-8"))


def write_task(repo, name, status="open", **fields):
    task = Task(format=1, id=name, title=f"Make {name}", status=status, **fields)
    repo.write(f".passdown/tasks/{name}.json", msgspec.json.encode(task))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_page_tells_the_projects_story(sealed):
    add(sealed, "A")
    add(sealed, "B", check="")
    sealed.commit()
    Script(sealed).run(code=None)
    sealed.seal(handoff("- Keep amounts in cents.", next_step="Ship it."))
    sealed.write("templates/reminder.txt", "other\n")
    host = Host(sealed)
    host.start()
    assert host.write("billing/fees.py")
    sealed.run("accept", "--reason", "intended")
    sealed.run("retire", sealed.json("note", "risk", "No PDF test.")["id"], "--reason", "has one")
    sealed.write("templates/reminder.txt", "again\n")
    text = words(sealed)
    place = 0
    for phrase in [
        "2 things need a person stop The project does not match",
        "Verdict · stale_state stop templates/reminder.txt was changed",
        "Tasks done 1 of 2 Sessions 3",
        "claimed 1 B Make B Commit",
        "done 1 A Make A Commit",
        "Verified by passdown: test -f A.txt",
        "Next session should Ship it.",
        "Turns not reported Tokens not reported Cost not reported",
        "claude",
        "command on A",
        "passed – – –",
        "Kept in the register: Never recompute",
        "No PDF test. Risk, retired: has one",
        "1 stop, 1 acceptance, 1 refused action",
        "templates/reminder.txt: intended",
        "write billing/fees.py claude · the session was stopped",
    ]:
        place = text.index(phrase, place)
    status = sealed.json("status")
    assert [status[key] for key in ("sessions", "stops", "refused", "cost")] == [3, 1, 1, None]
    assert "1 stop, 1 acceptance, 1 refused action" in sealed.run("status").stdout


def test_after_a_night_the_page_opens_with_what_needs_a_person(repo):
    add(repo, "done", "lost", "stuck", "asks")
    body = f"""
if task == "asks": print("QUESTION: Round up or down?")
elif task == "stuck": write("half.txt", {MARKUP!r} + "w" * 5000 + "\\n" + "line\\n" * 900)
else: write(f"{{task}}.txt", "the work\\n"); print(f"Wrote {{task}}.")"""
    Script(repo, body).run("--attempts", "1", code=1)
    lost = json.loads(repo.read(".passdown/tasks/lost.json"))
    lost |= {"flags": ["It removes test_old."], "proof": {"lost": ["test_old"]}}
    repo.write(".passdown/tasks/lost.json", json.dumps(lost))
    key = "-----BEGIN RSA PRIVATE KEY-----\n" + ("MIIEowIBAAKCAQEA" * 4 + "\n") * 3
    repo.write("old.txt", f"{SECRET}\n{key}-----END RSA PRIVATE KEY-----\n")
    write_task(repo, "old", "claimed", approved=True)
    repo.commit("Make old\n\nPassdown-Task: old")
    text = words(repo)
    place = 0
    for phrase in [
        "3 things need a person tests lost lost Make lost It removes test_old.",
        "passdown task retry stuck",
        "It asks: Round up or down?",
        "1 other done task, with no flag",
        "Verdict",
        "Parked: 1 file, +901 -0",
        "passdown task diff stuck has it all",
        "+[redacted]",
        f"Commit {repo.git('log', '-1', '--format=%H', 'done.txt')[:7]} : 1 file, +1 -0",
        "Wrote done.",
        "+the work",
    ]:
        place = text.index(phrase, place)
    for absent in (SECRET, "MIIEow", "No task is ready", "w" * 300):
        assert absent not in text
    page = page_of(repo)
    page.write_text(page.read_text("utf-8").replace("<details>", "<details open>"), "utf-8")
    seen = look_at(page, PHONE)
    assert MARKUP in seen["text"] and seen["overflow"] == 0


@pytest.mark.parametrize("in_place", [False, True])
def test_a_rewrite_shows_the_lines_that_changed(sealed, in_place):
    old = sealed.read("SESSION.md") if in_place else handoff()
    sealed.seal(old.replace("The reminder shows the fee.", "All done."))
    newest = page_of(sealed).read_text("utf-8").split('id="rewrites"')[1].split("</tbody>")[0]
    lines = re.findall(r"<(ins|del) [^>]*>(.*?)</", newest)
    assert lines == [("del", "The reminder shows the fee."), ("ins", "All done.")]
    sealed.run("winddown")
    assert "Sealed again with the same words" in words(sealed)


def test_totals_cover_only_the_sessions_that_reported_them(repo):
    attempts = [
        Attempt("2026-01-01T10:00:00Z", "failed", agent="claude", turns=4, tokens=900, cost=0.004),
        Attempt("2026-01-02T10:00:00Z", "failed", agent="codex", turns=3, tokens=1100),
    ]
    write_task(repo, "A", attempts=attempts)
    text = words(repo)
    assert "Turns 7 in 2 sessions Tokens 2,000 in 2 sessions Cost $0.0040 in 1 session" in text
    assert "codex on A failed 3 1,100 –" in text
    assert "2; 7 turns, 2,000 tokens, $0.0040 (known for 1 session)" in repo.run("status").stdout


def claude_row(name, output):
    usage = {"input_tokens": 10, "cache_read_input_tokens": 90, "output_tokens": output}
    return {"type": "assistant", "message": {"id": name, "usage": usage}}


def codex_row(tokens):
    usage = {"input_tokens": tokens - 5, "cached_input_tokens": 50, "output_tokens": 5}
    return {"type": "token_usage_record", "payload": {"usage": usage}}


def gemini_row(name, tokens):
    return {"type": "gemini", "id": name, "tokens": tokens and {"input": 1, "total": tokens}}


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("claude", [claude_row("a", 1), claude_row("a", 20), claude_row("b", 80)]),
        ("codex", [codex_row(150), {"type": "event_msg", "payload": "tokens"}, codex_row(150)]),
        ("gemini", [gemini_row("a", None), gemini_row("a", 100), gemini_row("b", 200)]),
    ],
)
def test_an_interactive_session_is_counted_from_its_transcript(sealed, tmp_path, name, rows):
    def counted():
        status = sealed.json("status")
        return status["turns"], status["tokens"]

    junk = ['{"type":"assistant","message":{"usage":{"input_tokens":-1}}}', "tokens", "[" * 9999]
    text = "".join(f"{line}\n" for line in [*junk, *map(json.dumps, rows)])
    transcript, host = tmp_path / "transcript.jsonl", Host(sealed, name)
    host.start(transcript_path=str(transcript))
    assert counted() == (None, None)
    transcript.write_text(text[:-9])  # the last row is half written when the turn ends
    host.stop()
    assert counted()[0] == 1
    transcript.write_text(text)
    assert counted() == (2, 300)
    host.stop()
    transcript.unlink()
    assert counted() == (2, 300)


def test_a_session_whose_stop_was_accepted_is_not_listed_as_stopped(stale):
    host = Host(stale)
    host.start()
    assert "1 stopped" in words(stale)
    host.prompt("passdown accept")
    host.stop("Looked around.")
    page = words(stale)
    assert "1 stopped" not in page and "1 no handoff" in page
    assert "Looked around" not in page  # the trail's words are for a briefing alone


def test_an_action_that_was_let_through_says_so(repo):
    repo.write("passdown.toml", '[permissions]\nmode = "read-only"\n[policy]\nenforce = false\n')
    host = Host(repo)
    host.start()
    host.write("a.txt")
    assert "the session was read-only; let through" in words(repo)
    repo.write("SESSION.md", "")
    assert "sessions go on all the same" in words(repo)


@pytest.mark.parametrize("git", [True, False])
def test_an_empty_project_says_how_to_start(tmp_path, git):
    repo = Repo.create(tmp_path / "empty", {}, git=git)
    assert "No handoff has been written yet" in words(repo)
    assert repo.json("report")["problems"] == []
    if not git:
        repo.git("init", "-q")
    assert repo.git("status", "--porcelain") == ""


def test_nothing_changes_but_the_page(sealed, tmp_path):
    Host(sealed).start()
    before = contents(tmp_path)
    pages = {page_of(sealed), page_of(sealed, "--out", "out/page.html")}
    assert sealed.path / "out/page.html" in pages
    assert "left alone" in sealed.run("report", "--out", "SESSION.md", code=2).stderr
    assert {p: data for p, data in contents(tmp_path).items() if p not in pages} == before


def test_another_handoff(repo):
    repo.write("other.md", handoff(next_step="The other thing."))
    assert "The other thing." in words(repo, "--handoff", "other.md")


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("SESSION.md", "<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n", "its last good text"),
        ("SESSION.md", b"\0\1\2", "SESSION.md is a binary file"),
        ("SESSION.md", '{"goal": ', "SESSION.md is not valid JSON"),
        ("passdown.toml", "goal = ", "Verdict unknown"),
        (".passdown/tasks/A.json", "{", "A.json is not valid JSON"),
        (".passdown/register.md", "<!-- passdown register v99 -->", "could not be read"),
        (".git/passdown/log.v1.jsonl", b"\xff{", "1 line of its log cannot be read"),
        (".git/passdown/attempts/a.json", '{"format": 99, "data": 1}', "attempts/a.json cannot"),
        (".git/passdown/sessions/s/record.json", "", "s/record.json cannot"),
    ],
)
def test_what_is_broken_is_named(sealed, name, content, said):
    sealed.write(name, content)
    assert said in words(sealed)


def test_a_store_that_is_no_folder(sealed):
    shutil.rmtree(sealed.path / ".git/passdown")
    sealed.write(".git/passdown", "")
    assert "The store is damaged" in words(sealed)
    assert "The store is damaged" in sealed.run("status").stdout
    assert sealed.git("status", "--porcelain") == ""


def test_no_secret_or_absolute_path(sealed, scratch_home):
    paths = f"{sealed.path}/a.py {scratch_home}/b.py /Users/me/c.py C:\\Users\\me\\d.py /api/v1/x"
    said = f"{SECRET} {paths}"
    sealed.write("SESSION.md", handoff(next_step=said))
    sealed.write(".passdown/register.md", f"- risk: {said}\n")
    write_task(sealed, "A", check=said)
    host = Host(sealed)
    host.start()
    assert host.write(str(sealed.path / "passdown.toml"))
    text = words(sealed)
    assert text.count("[redacted] a.py ~/b.py …/c.py …/d.py /api/v1/x") >= 3
    for private in (SECRET, str(sealed.path.parent), str(scratch_home)):
        assert private not in text


def test_long_lists_are_cut_and_say_so(sealed):
    for n in range(450):
        write_task(sealed, f"T{n}", attempts=[Attempt("2026-01-01T10:00:00Z", "failed")])
    write_task(sealed, "last", "stuck", order=9)
    sealed.write(".passdown/register.md", "".join(f"- question: Is {n}?\n" for n in range(300)))
    text = words(sealed)
    assert text.count("This page holds 200 of 450.") == 2
    assert "196 more, and 100 left out" in text
    assert text.index("Make last") < text.index("Make T0")
    assert "has 292 more questions" in sealed.run("status").stdout


def test_text_stays_text_fits_a_phone_and_fetches_nothing(repo):
    said = f"{MARKUP} {LONG} ![x](pixel.png)"
    repo.seal(handoff(f"- {said}", f"## {said}\n{said}\n", said))
    attempts = [Attempt(LONG, "failed", said, agent=said, turns=10**9, tokens=10**12, cost=1e9)]
    write_task(repo, "A", "stuck", check=said + "\u202e", attempts=attempts * 12)
    repo.run("note", "question", said, "--path", LONG)
    repo.write("w" * 200, "x")
    repo.commit()
    host = Host(repo)
    host.start()
    assert host.shell(f"passdown accept --reason {json.dumps(said)}")
    page = page_of(repo)
    source = page.read_text("utf-8")
    assert "default-src 'none'" in source
    page.write_text(source.replace("<details>", "<details open>"), "utf-8")
    for width in (PHONE, 760):
        seen = look_at(page, width)
        assert f"{said}\\u202e" in seen["text"]
        assert seen["title"] == "Project report: project"
        assert not {"script", "img", "link", "iframe"} & set(seen["tags"])
        assert (seen["styled"], seen["overflow"]) == (True, 0)
    narrowest = "Math.min(...[...document.querySelectorAll('td')].map(e => e.offsetWidth || 999))"
    assert evaluate(page, narrowest, PHONE) > 50
    outward = """[
        ...document.defaultView.performance.getEntriesByType("resource").map(e => e.name),
        ...[...document.querySelectorAll("[src], [href]")].map(e => e.getAttribute("href"))
            .filter(href => !document.getElementById(href.slice(1))),
    ]"""
    assert evaluate(page, outward) == []


def test_history_and_an_inherited_goal_are_marked(repo):
    repo.seal(handoff(more="## Goal\nShow fees everywhere.\n## Decisions\n- Round half up.\n"))
    repo.seal(handoff("None.", next_step="Ship it."))
    page = words(repo)
    assert "Goal, inherited Show fees everywhere." in page
    assert "Entries in force 1 " in page
    assert "History 1 Round half up. Decision, dropped by a rewrite" in page
