"""Each limit of docs/limits.md, from both sides, under a cap on memory and CPU time."""

import json
import os

import pytest
from support.child import LINUX, MB, Child
from support.host_events import Host
from support.repo import READY, handoff
from support.scripted_agents import SOLVES, Script, add, statuses

pytestmark = LINUX
REGISTER, TASK = ".passdown/register.md", ".passdown/tasks/A.json"
TASK_TEXT = '{"format": 1, "id": "A", "title": "Make A", "status": "open"}'
SUITE = """[[task]]
id = "T1"
workspace = "billing"
start = "Begin."
resume = "Go on."
check = "true"
expect = {goal = "Fees"}
"""
EVAL = ("eval", "suite.toml", "--agent-command", "true", "--no-inject")
# The file, a command that reads it, its limit in MB, and a text that blanks may follow.
FILES = {
    "handoff": ("SESSION.md", ("check",), 1, handoff()),
    "source": ("new.md", ("winddown", "--from", "new.md"), 1, handoff()),
    "register": (REGISTER, ("standup",), 20, "- Never round twice.\n"),
    "settings": ("passdown.toml", ("standup",), 1, 'goal = "Fees"\n'),
    "task": (TASK, ("task", "list"), 4, TASK_TEXT),
    "list": ("TODO.md", ("import", "TODO.md"), 16, "- [ ] Round the fee\n"),
    "suite": ("suite.toml", EVAL, 5, SUITE),
}
EACH_FILE = pytest.mark.parametrize(("name", "command", "limit", "text"), FILES.values(), ids=FILES)


@pytest.fixture
def capped(repo):
    (repo.path / ".passdown/tasks").mkdir(parents=True)
    return Child(repo)


def refusal(repo, *command, **options):
    said = repo.run(*command, code=2, **options).stderr
    assert len(said) < 1000
    return said


@EACH_FILE
def test_the_size_of_a_file(capped, name, command, limit, text):
    capped.write(name, text.ljust(limit * MB + 1))
    assert f"limit of {limit} MB" in refusal(capped, *command)
    os.truncate(capped.path / name, 4096 * MB)
    assert "larger than the limit" in refusal(capped, *command)
    capped.write(name, text.ljust(limit * MB - 2000))  # room for a seal
    capped.run(*command, code=int(command == EVAL))  # an agent that does nothing earns no release


@EACH_FILE
@pytest.mark.parametrize("make", [os.mkfifo, lambda p: os.symlink("/dev/zero", p)], ids=["p", "c"])
def test_a_pipe_or_device_in_place_of_a_file(capped, name, command, limit, text, make):
    make(capped.path / name)
    assert os.path.basename(name) in refusal(capped, *command)


def test_a_new_handoff_may_come_from_a_pipe_that_ends(capped):
    capped.run("winddown", "--from", "/dev/stdin", stdin=handoff())
    with open("/dev/zero", "rb") as endless:
        assert "limit of 1 MB" in refusal(capped, "winddown", "--from", "-", stdin=endless)
    assert capped.outcome() == READY


def nested(depth):
    return "[" * depth + "]" * depth


@pytest.mark.parametrize("depth", [70, 200_000])
@pytest.mark.parametrize(
    ("name", "command", "text"),
    [
        ("SESSION.md", ("winddown",), '{"goal": %s}'),
        ("passdown.toml", ("standup",), "read = %s"),
        (TASK, ("task", "list"), TASK_TEXT[:-1] + ', "after": %s}'),
        ("prd.json", ("import", "prd.json"), '{"userStories": %s}'),
        ("suite.toml", EVAL, "release = %s"),
    ],
    ids=["handoff", "settings", "task", "list", "suite"],
)
def test_nesting(capped, name, command, text, depth):
    capped.write(name, text % nested(depth))
    assert "more than 64 levels" in refusal(capped, *command)


@pytest.mark.parametrize(
    "text", ["a" + ".a" * 400_000 + " = 1", "[a" + ".a" * 400_000 + "]"], ids=len
)
def test_nesting_by_dotted_keys(capped, text):
    capped.write("passdown.toml", text)
    assert "more than 64 levels" in refusal(capped, "standup")


def test_nesting_just_under_the_limit_is_kept(sealed):
    contract = json.loads(sealed.run("export").stdout) | {"mine": json.loads(nested(62))}
    Child(sealed).run("winddown", "--from", "-", stdin=json.dumps(contract))
    assert json.loads(sealed.run("export").stdout)["mine"] == contract["mine"]


@pytest.mark.parametrize("unit", ["> ", "- ", "[", "`a", "*a", "<!--", "a/", "x", "\\"])
def test_a_megabyte_of_one_markdown_mark(capped, unit):
    capped.seal(handoff(more="## Notes\n" + unit * (1_000_000 // len(unit)) + "\n"))
    assert "Never recompute the fee" in capped.briefing()


def test_the_lines_of_a_handoff(capped):
    capped.write("SESSION.md", handoff(more="- x\n" * 40_000))
    assert "40,000 lines" in refusal(capped, "winddown")
    capped.seal(handoff(more="## Notes\n```\n" + "x\n" * 39_950 + "```\n"))
    assert len(capped.briefing().encode()) <= 9000


def test_a_rewrite_of_thousands_of_rules(capped):
    for verb in ("touch table", "drop view"):
        sealed = capped.seal(handoff("".join(f"- Never {verb} {n}.\n" for n in range(5000))))
    assert len(sealed["moved"]) == 5000


def test_a_handoff_is_not_sealed_past_what_can_be_read(capped):
    capped.write("SESSION.md", text := handoff().ljust(MB - 2, "x") + "\n")
    assert "limit of 1 MB" in refusal(capped, "winddown")
    assert capped.read("SESSION.md") == text


def test_a_register_is_not_written_past_what_can_be_read(capped):
    capped.write(REGISTER, "- Never round twice.\n\n".ljust(20 * MB - 9) + "\n")
    assert "limit of 20 MB" in refusal(capped, "note", "risk", "The PDF has no test.")
    assert "Never round twice" in capped.briefing()


def test_a_register_of_very_many_lines(capped):
    capped.write(REGISTER, "- x\n" * (5 * MB - 1))
    assert "100,000 lines" in refusal(capped, "standup")
    capped.write(REGISTER, "".join(f"- Never touch table {n}.\n" for n in range(99_900)))
    assert len(capped.briefing().encode()) <= 9000


def test_a_task_is_not_written_past_what_can_be_read(capped):
    capped.write(TASK, TASK_TEXT[:-1] + ', "details": "%s"}' % ("x" * (4 * MB - 85)))
    assert "limit of 4 MB" in refusal(capped, "task", "retry", "A")
    assert statuses(capped) == {"A": "open"}


def test_a_huge_handoff_in_history_is_not_loaded(sealed):
    os.truncate(sealed.path / "SESSION.md", 250 * MB)
    sealed.git("-c", "core.compression=1", "commit", "-qam", "A slip")
    Child(sealed).seal()


def test_the_tasks_of_a_list(capped):
    capped.write("TODO.md", "- [ ] x\n" * (2 * MB - 1))
    assert "limit" in refusal(capped, "import", "TODO.md")
    boxes = [f"- [ ] Task {n}\n" for n in range(20_001)]
    capped.write("TODO.md", "".join(boxes))
    assert "20,000" in refusal(capped, "import", "TODO.md")
    capped.write("TODO.md", "".join(boxes[1:]))
    assert "20,000" in capped.run("import", "TODO.md", "--dry-run").output


def test_a_suite_of_very_many_tasks(capped):
    tasks = [SUITE.replace("T1", f"T{n}") for n in (*range(30_000), 29_999)]
    capped.write("suite.toml", "".join(tasks))
    assert "T29999: its `id` is used twice" in refusal(capped, *EVAL)


def test_a_note_and_a_tasks_details(capped):
    assert "10,000" in refusal(capped, "note", "risk", "x" * 10_001)
    assert "100,000" in refusal(capped, "task", "add", "A", "--details", "x" * 100_001)
    capped.run("note", "risk", "x" * 10_000)
    capped.run("task", "add", "A", "--details", "x" * 100_000)


def test_a_hook_event(sealed):
    capped = Child(sealed)
    host = Host(capped)
    host.start()

    def write(content):
        return host.send("PreToolUse", tool_name="Write", tool_input={"file_path": "a", **content})

    assert write({"content": "x" * (64 * MB - 1000)}).exit_code == 0
    for content in ("x" * 64 * MB, "x" * 64 * MB + "\N{PILE OF POO}"):
        assert "larger than 64 MB" in write({"content": content}).stderr
    deep = '{"hook_event_name": "PreToolUse", "tool_input": ' + nested(1_000_000) + "}"
    assert "Refused" in refusal(capped, "hook", "claude", stdin=deep)
    with open("/dev/zero", "rb") as endless:
        assert "larger than 64 MB" in refusal(capped, "hook", "claude", stdin=endless)


@pytest.mark.parametrize("path", ["pipe", "/dev/zero"])
@pytest.mark.parametrize("name", ["claude", "gemini"])
def test_a_transcript_that_never_ends(sealed, tmp_path, path, name):
    os.mkfifo(tmp_path / "pipe")
    host, transcript = Host(Child(sealed), name), {"transcript_path": str(tmp_path / path)}
    assert "Never recompute" in host.start("resume", **transcript)
    host.prompt("Go on.", **transcript)
    assert host.write("billing/fees.py") == ""
    assert "billing/fees.py" in Host(host.repo, name, "next").start()


def test_a_flood_from_an_agent_and_from_a_check_is_cut(capped):
    flood = "head -c 700000000 /dev/zero | tr '\\0' x"
    add(capped, "A", check=f"test -f A.txt || ({flood}; echo why; false)")
    floods = f'write("x"); subprocess.run({flood!r}, shell=True); print("end")'
    Script(capped, f"if call == 1: {floods}\nelse: {SOLVES}").run()
    first = capped.json("task", "show", "A")["attempts"][0]
    assert first["notes"] == "[cut] " + "x" * 3997 + "end"
    assert first["why"].endswith("[cut] " + "x" * 1197 + "why")


def test_output_just_under_the_limit_is_whole(capped):
    add(capped, "A", check="printf %01200d 1; false")
    Script(capped, 'write("x"); print("x" * 4000)').run("--attempts", "1", code=1)
    first = capped.json("task", "show", "A")["attempts"][0]
    assert first["notes"] == "x" * 4000
    assert first["why"].endswith("failed:\n" + "1".zfill(1200))


def test_output_that_never_ends_is_timed_out(capped):
    add(capped, "A", check="yes")
    limits = ("--timeout", "0.5", "--check-timeout", "0.5", "--attempts", "1")
    capped.run("run", "--agent-command", "touch x; yes", *limits, code=1)
    assert capped.json("task", "show", "A")["attempts"][0]["result"] == "timed out"


@pytest.mark.parametrize("act", ["os.truncate(name, 4 << 30)", "os.remove(name); os.mkfifo(name)"])
@pytest.mark.parametrize("name", ["SESSION.md", REGISTER, "passdown.toml"])
def test_an_agent_that_leaves_one_of_our_files_past_its_limit(sealed, name, act):
    sealed.write("passdown.toml", 'goal = "Fees"\n')
    sealed.run("note", "constraint", "Never round twice.")
    add(sealed, "A")
    sealed.commit()
    Script(Child(sealed), f"{SOLVES}\nname = {name!r}\nif call == 1: {act}").run()
    briefing = sealed.briefing()
    assert all(kept in briefing for kept in ("Never recompute", "Never round twice", "Fees"))
