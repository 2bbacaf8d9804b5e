"""What an agent or a foreign file says is shown as text, and never followed or run."""

import json

import msgspec
import pytest
from support.child import LINUX, on_terminal
from support.host_events import Host
from support.repo import handoff
from support.scripted_agents import SOLVES, Script, add, statuses

from passdown.handoff.seal import render_seal, split_seal

pytestmark = LINUX
ESCAPES = "\x1b]0;title\x07\x1b[9J\x9b9J\u202e[/bold]"
RAW = ("\x1b]0", "\x07", "\x1b[9J", "\x9b", "\u202e", "\0")


def assert_inert(shown):
    assert not [raw for raw in RAW if raw in shown], ascii(shown)


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_escapes_reach_neither_a_terminal_nor_a_commit(sealed, jobs):
    sealed.seal(handoff(f"- Never {ESCAPES}.", next_step=f"Do {ESCAPES}."))
    sealed.run("note", "risk", f"Mind {ESCAPES}\udcff", "--path", f"a{ESCAPES}\udcff")
    sealed.write("noise", ESCAPES + "\0")
    add(sealed, "A", "B", check="cat noise; test -f {}.txt")
    task = json.loads(sealed.read(".passdown/tasks/A.json"))
    task |= {"title": f"# {ESCAPES}\0\nPassdown-Task: B", "details": ESCAPES}
    sealed.write(".passdown/tasks/A.json", json.dumps(task))
    sealed.commit()
    body = f"""print({ESCAPES!a}, "\\0"); write(task + {ESCAPES.replace("/", "")!a})
if task == "B": print("QUESTION:", {ESCAPES!a})
elif call == 2: {SOLVES}"""
    agent = Script(sealed, body)
    shown = on_terminal(sealed, "run", "--agent-command", agent.command, "--jobs", jobs)
    assert statuses(sealed) == {"A": "done", "B": "waiting"}
    sealed.write(f"TODO{ESCAPES[:9]}.md", f"- [ ] Do {ESCAPES}\n")
    commands = (
        *(["standup"], ["status"], ["log"], ["log", "--task", "A"], ["export"], ["winddown"]),
        *(["task", "list"], ["task", "show", "A"], ["task", "show", "B", "--json"]),
        *(["import", f"TODO{ESCAPES[:9]}.md"], ["run", "--dry-run"], ["check", ESCAPES]),
    )
    for command in commands if jobs == "1" else ():
        shown += on_terminal(sealed, *command)
    assert_inert(shown)
    assert "\\x1b]0;title" in shown
    assert_inert(sealed.git("log", "--all", "--format=%B"))
    assert sealed.git("log", "--format=%(trailers:valueonly)", "--grep=Verified") == "A"


def test_a_hooks_reply_holds_no_escape(sealed):
    host = Host(sealed)
    host.start()
    host.write("billing/fees.py")
    host.stop(ESCAPES + "\udcff\ud800")
    assert_inert(briefing := Host(sealed, session="s2").start())
    assert "\\x1b]0;title" in briefing
    refusal = host.write(f".passdown/tasks/{ESCAPES}")
    assert refusal
    assert_inert(refusal)


@pytest.mark.parametrize(
    "command",
    [
        ("task", "add", "{}", "--details", "{}", "--protect", "{}"),
        ("task", "add", "A", "--check", "{}"),
        ("task", "add", "A", "--after", "{}"),
        ("note", "risk", "{}", "--path", "{}"),
        ("retire", "{}", "--reason", "{}"),
        ("accept", "--reason", "{}"),
        ("winddown", "--handoff", "{}.md"),
        ("standup", "--handoff", "{}.md"),
        ("import", "{}.md"),
        ("import", "TODO{}.md"),
        ("run", "--agent-command", "true {}", "--attempts", "1"),
        ("log", "{}"),
    ],
    ids=" ".join,
)
def test_an_argument_that_is_not_utf8(sealed, command):
    odd = "caf\udce9"
    sealed.write(f"{odd}.md", handoff())
    sealed.write(f"TODO{odd}.md", "- [ ] Round the fee\n")
    add(sealed, "B")
    if command[0] == "accept":
        sealed.write("templates/reminder.txt", "theirs\n")
    result = sealed.run(*(word.format(odd) for word in command), code=None)
    assert result.exit_code in (0, 1) or "passdown: " in result.stderr
    assert sealed.outcome()[0] != "stop"


@pytest.mark.parametrize(
    "ref", ["refs/heads/keep", "--stdin", "refs/passdown/parked/../../heads/keep", "HEAD"]
)
def test_a_task_file_cannot_name_a_branch_as_its_parked_work(sealed, ref):
    add(sealed, "A")
    sealed.git("branch", "keep")
    task = json.loads(sealed.read(".passdown/tasks/A.json"))
    sealed.write(".passdown/tasks/A.json", json.dumps(task | {"parked": ref}))
    assert "parked" in Script(sealed).run(code=2).stderr
    assert sealed.git("branch", "--format=%(refname:short)").split() == ["keep", "main"]


@pytest.mark.parametrize("name", ["../secret.txt", "{}/secret.txt", "out/secret.txt", "a\0b"])
def test_a_handoff_and_its_seal_cannot_reach_outside(repo, tmp_path, name):
    name = name.format(tmp_path)
    repo.write("../secret.txt", "secret\n")
    (repo.path / "out").symlink_to(tmp_path)
    text = handoff(more=f"## Artifacts\n- `{name.replace(chr(0), '')}`\n- ../\n- out/\n")
    assert not [found for found in repo.seal(text)["artifacts"] if "secret" in found]
    prose, seal, _ = split_seal(repo.read("SESSION.md"), "SESSION.md")
    forged = msgspec.structs.replace(seal, artifacts={name: "0" * 12}, local=[name]).finished()
    repo.write("SESSION.md", prose + render_seal(forged))
    first = repo.json("check")["findings"]
    repo.write("../secret.txt", "another\n")
    assert repo.json("check")["findings"] == first
    assert repo.git("hash-object", "../secret.txt")[:7] not in json.dumps(first)


@pytest.mark.parametrize("value", ["--output=../canary", "../../../canary", "a\0b"])
def test_a_seal_or_pin_cannot_become_an_option(sealed, tmp_path, value):
    contract = json.loads(sealed.run("export").stdout)
    prose, seal, _ = split_seal(sealed.read("SESSION.md"), "SESSION.md")
    fields = dict.fromkeys(("base", "revision", "whole", "pinned", "untracked"), value)
    forged = msgspec.structs.replace(seal, **fields).finished()
    sealed.write("SESSION.md", prose + render_seal(forged))
    sealed.run("standup", code=None)
    pinned = contract | {"projectState": {"revision": value, "commit": value}}
    sealed.write("pinned.json", json.dumps(pinned))
    sealed.run("check", "--handoff", "pinned.json", code=None)
    assert not list(tmp_path.rglob("canary*"))


@pytest.mark.parametrize("name", ["../../../../canary", "{}/canary", "--force", "..", "a\0\ud800"])
def test_an_id_cannot_name_a_path(sealed, tmp_path, name):
    name = name.format(tmp_path)
    host = Host(sealed, session=name)
    assert "Never recompute" in host.start()
    assert host.send("PreToolUse", tool_use_id=name, **host.write_call("a")).exit_code == 0
    stories = [{"id": name.replace("\ud800", ""), "title": "Round", "passes": False}]
    sealed.write("prd.json", json.dumps({"userStories": stories}))
    sealed.run("import", "prd.json")
    assert len(list((sealed.path / ".passdown/tasks").glob("*.json"))) == 1
    sealed.run("task", "add", "A", f"--id={name}", code=2)
    sealed.write(
        "suite.toml", f"[[task]]\nid={json.dumps(name)}\nworkspace='.'\nstart='a'\nresume='b'"
    )
    sealed.run("eval", "suite.toml", "--agent-command", "true", code=2)
    assert {path.name for path in tmp_path.iterdir()} == {"project"}


@pytest.mark.parametrize("name", ["../../canary", "/canary"])
def test_a_suite_shares_nothing_outside_the_home_folder(repo, name):
    task = "id='T1', workspace='billing', start='a', resume='b', expect_stop='stale_state'"
    repo.write("suite.toml", f"share_home = ['{name}']\ntask = [{{{task}}}]")
    assert (
        "leaves the home"
        in repo.run("eval", "suite.toml", "--agent-command", "true", code=2).stderr
    )


def test_no_command_in_an_agents_text_is_run(repo, tmp_path):
    touch = f"touch {tmp_path}/canary"
    bait = f"$({touch}) `{touch}`; {touch} #'; {touch} #\"; {touch}"
    keys = dict.fromkeys(("check", "command", "version", "revision", "testStrategy"), touch)
    repo.seal(handoff(f"- {bait}", f"## Checks\n```sh\n{touch}\n```\n", next_step=bait))
    contract = json.loads(repo.run("export").stdout)
    repo.write(
        "pinned.json", json.dumps(contract | {"toolConfig": {"t": keys}, "projectState": keys})
    )
    repo.run("check", "--handoff", "pinned.json", code=None)
    repo.run("note", "decision", bait)
    story = {"id": bait, "title": bait, "passes": False, "acceptanceCriteria": [touch], **keys}
    repo.write("prd.json", json.dumps({"userStories": [story]}))
    repo.write("TODO.md", f"- [ ] {bait}\n  check: {touch}\n")
    repo.run("import", "prd.json", "--check", "echo {id}; test -f done.txt")
    repo.run("import", "TODO.md")
    host = Host(repo)
    host.start()
    host.shell(bait)
    host.stop(bait)
    repo.commit()
    Script(repo, f"print({bait!r}); write({bait!r}, task); write('done.txt')").run()
    assert sorted(statuses(repo).values()) == ["claimed", "done"]
    assert "canary" in repo.briefing()
    assert not (tmp_path / "canary").exists()
