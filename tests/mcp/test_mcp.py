"""Our MCP server, its registration, and the watch on other servers."""

import json
import sys
import tomllib

import psutil
import pytest
from support.days import files_holding, opened
from support.host_events import Host
from support.mcp_peers import DEAD, HANGING, MAIL, PAGED, connect, declare, starts
from support.repo import DRIFT, READY, STALE, handoff

from passdown.handoff.document import Handoff

NEXT = "Show the fee on the invoice."
ALL_HOSTS = [f"--host={host}" for host in ("claude", "codex", "gemini", "opencode")]


def make_stale(repo):
    repo.write("templates/reminder.txt", "Pay now\n")
    repo.commit()


def store(repo):
    return repo.path / ".git" / "passdown"


def contents(folder):
    files = (f for f in folder.rglob("*") if ".git" not in f.relative_to(folder).parts)
    return {f: f.is_file() and f.read_bytes() for f in files}


def finding(report, code):
    (found,) = [f for f in report["findings"] if f["code"] == code]
    return found


def hooked(host, tool, name="mcp__passdown__{}"):
    """The hook's refusal of a call to one of our tools, or blank."""
    return host.send("PreToolUse", tool_name=name.format(tool), tool_input={}).stderr


def test_a_session_through_the_server(sealed):
    sealed.run("task", "add", "Invoice", "--id", "T1", "--check", "false")
    opened(sealed).turn("Use soft deletes.")
    with connect(sealed) as server:
        tools = [t.model_dump(by_alias=True, exclude_none=True) for t in server.tools()]
        assert {tool["name"] for tool in tools} == {"standup", "winddown", "note", "tasks"}
        # Under 1,500 tokens even at a poor two bytes a token.
        assert len(json.dumps(tools, separators=(",", ":")) + server.instructions) < 3000
        briefing = server.call("standup")
        assert "Never recompute the fee" in briefing and "Use soft deletes." in briefing
        assert "T1 [open] Invoice" in server.call("tasks")
        assert "Check: false" in server.call("tasks", id="T1")
        assert "T9" in server.call("tasks", fails=True, id="T9")
        assert "blank" in server.call("note", fails=True, kind="risk", text=" ")
        assert "dead-end" in server.call("note", fails=True, kind="rumour", text="x")
        server.call("note", kind="decision", text="The fee is rounded half up.")
        sealed.write("templates/reminder.txt", "The agent's own work\n")
        assert "not your own work" in server.call("standup")
        assert "empty" in server.call("winddown", fails=True, handoff=" ")
        assert "Sealed SESSION.md" in server.call("winddown", handoff=handoff(next_step=NEXT))
        assert sealed.outcome(command="check") == READY
        assert files_holding(sealed, "Use soft deletes.") == []
        make_stale(sealed)
        assert "stale_state" in server.call("standup")
    (noted,) = [e for e in sealed.json("status", "--entries")["entries"] if "half up" in e["text"]]
    assert noted["origin"] == "agent"
    assert NEXT in sealed.read("SESSION.md")


def test_a_stop_holds_until_a_person_accepts(sealed):
    before = sealed.read("templates/reminder.txt")
    make_stale(sealed)
    with connect(sealed) as server:
        assert "passdown accept" in server.call("winddown", fails=True, handoff=handoff())
        assert sealed.outcome(command="check") == STALE
        sealed.write("templates/reminder.txt", before)
        assert "stale_state" in server.call("standup")
        assert "stopped" in server.call("note", fails=True, kind="risk", text="None.")
        assert "stopped" in server.call("winddown", fails=True)
        sealed.run("accept")
        assert "Sealed" in server.call("winddown", handoff=handoff(next_step=NEXT))


def test_standing_up_again_widens_nothing(repo):
    repo.write("passdown.toml", '[permissions]\nmode = "read-only"\n')
    with connect(repo) as server:
        server.call("standup")
        repo.write("passdown.toml", "")
        server.call("standup")
        assert "Permissions: read-only" in server.call("winddown", handoff=handoff())
        assert "permissions" in server.call("standup")
        assert "stopped" in server.call("winddown", fails=True)


def test_the_server_joins_the_session_whose_hook_saw_the_call(sealed, monkeypatch):
    monkeypatch.setattr("os.getppid", lambda: psutil.Process().pid)  # this process is the host
    ours, other = Host(sealed), Host(sealed, session="s2")
    ours.start()
    with connect(sealed) as server:
        assert not ours.write("templates/reminder.txt")
        other.start()
        assert not hooked(ours, "standup")
        assert "stale_state" not in server.call("standup")
        assert not hooked(ours, "winddown")
        server.call("winddown", handoff=handoff(next_step=NEXT))
    assert ours.stop() == ""
    assert len(list((store(sealed) / "sessions").iterdir())) == 2
    assert ("winddown", "claude-s1") in [(e["event"], e.get("session")) for e in sealed.json("log")]


@pytest.mark.parametrize(
    ("name", "spelling"), [("claude", "mcp__passdown__{}"), ("gemini", "mcp_passdown_{}")]
)
def test_the_guard_takes_our_tools_for_their_commands(repo, name, spelling):
    def allowed(session):
        host = Host(repo, name, session)
        tools = ("standup", "tasks", "winddown", "note", "accept")
        return [tool for tool in tools if not hooked(host, tool, spelling)]

    repo.write("passdown.toml", '[permissions]\nmode = "read-only"\n')
    repo.seal()
    assert allowed("read-only") == ["standup", "tasks", "winddown", "note"]
    make_stale(repo)
    assert allowed("stopped") == ["standup", "tasks"]


def test_without_the_extra(repo, monkeypatch):
    declare(repo, PAGED)
    repo.seal()
    for module in [name for name in sys.modules if name.partition(".")[0] == "mcp"]:
        monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.delitem(sys.modules, "passdown.mcp.server", raising=False)
    assert 'pip install ".[mcp]"' in repo.run("mcp", code=2).stderr
    assert 'pip install ".[mcp]"' in repo.run("init", "--mcp", code=2).stderr
    assert ".[mcp]" in finding(repo.json("standup", code=0), "tool_unreachable")["found"]


@pytest.mark.parametrize(
    "files",
    [
        {},
        {".mcp.json": "", ".codex/config.toml": "", "opencode.json": "{ }"},
        {
            ".mcp.json": '{\r\n\t"mcpServers": {"web": {"url": "x"}}\r\n}',
            ".codex/config.toml": 'model = "x" # mine',
            ".gemini/settings.json": '{\n  // mine\n  "mcpServers": {}\n}\n',
            "opencode.json": '{"theme": "dark"}\n',
        },
    ],
)
def test_registration_is_repeatable_and_reversible(repo, files):
    for name, text in {"passdown.toml": "", **files}.items():
        repo.write(name, text)
    repo.commit()
    before = contents(repo.path)
    hosts = repo.json("init", "--mcp", *ALL_HOSTS, code=0)["hosts"]
    assert all("passdown" in repo.read(host["mcp"]) for host in hosts)
    assert sys.prefix not in repo.git("diff")
    assert "??" not in repo.git("status", "--short")
    for again in (["--mcp"], []):
        assert repo.json("init", *again, *ALL_HOSTS, code=0)["files"] == {}
    repo.run("init", "--shared", *ALL_HOSTS)
    assert not any(sys.prefix in repo.read(host["mcp"]) for host in hosts)
    repo.run("uninstall")
    assert contents(repo.path) == before


def test_a_server_of_the_users_own_by_our_name_is_kept(repo):
    text = '{"mcpServers": {"passdown": {"command": "uvx", "args": ["passdown", "mcp"]}}}'
    repo.write(".mcp.json", text)
    assert "your own" in repo.run("init", "--mcp", "--host=claude").stdout
    repo.run("uninstall")
    assert repo.read(".mcp.json") == text


def test_init_offers_servers_without_running_them(repo):
    repo.write("mail.py", MAIL)
    mail = {"command": sys.executable, "args": ["mail.py"], "env": {"MAIL_TOKEN": "hunter2"}}
    keyed = {"command": "x", "args": ["--token", "ghp_" + "a1B2" * 9]}
    servers = {"mail": mail, "keyed": keyed, "web": {"url": "x"}, "odd": 3}
    repo.write(".mcp.json", json.dumps({"mcpServers": servers}))
    repo.write(".codex/config.toml", '[mcp_servers."a.b"]\ncommand = "ab"\n')
    repo.write(".gemini/settings.json", '{"mcpServers": {"g": {"command": "g", "args": ["$G"]}}}')
    repo.write("opencode.json", '{"mcp": {"o": {"type": "local", "command": ["o", "{env:O}"]}}}')
    assert "--watch-mcp" in repo.run("init", "--host=claude").stderr
    assert "mail" not in repo.read("passdown.toml")
    for _ in range(2):
        said = repo.run("init", "--host=claude", "--watch-mcp").output
        assert "may hold a secret" in said and "ghp_" not in said
    assert tomllib.loads(repo.read("passdown.toml"))["tools"] == {
        "mail": {"mcp": [sys.executable, "mail.py"], "env": ["MAIL_TOKEN"]},
        "a.b": {"mcp": ["ab"]},
        "g": {"mcp": ["g", "${G}"]},
        "o": {"mcp": ["o", "${O}"]},
    }
    assert starts(repo) == []


def test_a_renamed_parameter_stops_the_next_session(repo):
    declare(repo, MAIL)
    repo.seal()
    assert repo.outcome() == READY
    assert len(starts(repo)) == 1  # the wind-down's list served the stand-up
    repo.write("servers/mail.py", MAIL.replace("to: str", "cc: str"))
    report = repo.json("standup", code=3)
    renamed = finding(report, "tool_schema")
    assert report["cause"] == "tool_drift"
    assert (renamed["subject"], renamed["found"]) == ("tool mail: send.to", "renamed to cc")
    repo.write("servers/mail.py", DEAD)
    repo.run("winddown", code=3)


def test_every_page_is_read_and_the_cache_is_passed_over_when_it_must_be(repo, monkeypatch):
    declare(repo, PAGED, 'env = ["PARAMETER"]')
    monkeypatch.setenv("PARAMETER", "to")
    repo.seal()
    monkeypatch.setenv("PARAMETER", "cc")  # a change that no file shows
    cache = store(repo) / "servers" / "mail.json"
    saved = json.loads(cache.read_text())

    def age(seconds, slow):
        data = saved["data"] | {"time": saved["data"]["time"] - seconds, "slow": slow}
        cache.write_text(json.dumps(saved | {"data": data}))

    age(3600, slow=True)
    assert "cached at" in finding(repo.json("standup", code=0), "tool_cached")["found"]
    before = contents(store(repo))
    assert ("tool_schema", "tool mail: tool3.to") in repo.findings("--strict")
    assert contents(store(repo)) == before
    age(3600, slow=False)
    assert repo.outcome() == DRIFT
    monkeypatch.setenv("PARAMETER", "to")
    assert repo.outcome() == READY  # no stop rests on the cache


def test_a_module_beside_the_script_is_watched_too(repo):
    declare(repo, "import paged\n")
    repo.write("servers/paged.py", PAGED)
    repo.seal()
    repo.write("servers/paged.py", PAGED.replace('"to"', '"recipient"'))
    assert repo.outcome() == DRIFT


def test_a_dead_server_stops_nothing_and_keeps_its_schemas(repo, monkeypatch):
    monkeypatch.setenv("MAIL_TOKEN", "hunter2")
    declare(repo, PAGED, 'env = ["MAIL_TOKEN"]')
    repo.run("accept")
    repo.seal()
    repo.write("servers/mail.py", DEAD)
    reply = Host(repo).send("SessionStart", source="startup")
    assert "exited without answering" in reply.stdout
    assert "noise" not in reply.output and "stopped" not in reply.output
    assert finding(repo.seal(handoff(next_step=NEXT)), "tool_unreachable")
    make_stale(repo)
    repo.run("accept")
    repo.write("servers/mail.py", PAGED.replace('"to"', '"cc"'))
    assert repo.outcome() == DRIFT
    kept = contents(store(repo)) | contents(repo.path)
    assert not any(b"hunter2" in data for data in kept.values() if data)


def test_servers_that_hang_never_end_or_do_not_exist(sealed):
    declare(sealed, HANGING, "timeout = 2", "hangs")
    declare(sealed, PAGED.replace("PAGES = 3", "PAGES = 0"), name="endless")
    sealed.write("passdown.toml", sealed.read("passdown.toml") + '[tools.gone]\nmcp = ["./gone"]')
    found = {f["subject"]: f["found"] for f in sealed.seal()["findings"]}
    assert "did not answer in 2 seconds" in found["tool hangs"]
    assert "200 pages" in found["tool endless"]
    assert "could not be started" in found["tool gone"]
    started = starts(sealed)
    running = [p for p in psutil.process_iter(["status"]) if p.pid in started]
    assert len(started) == 3 and all(p.info["status"] == "zombie" for p in running)
    report = sealed.json("standup", code=0)
    assert starts(sealed) == started
    assert sum("from the cache" in f["found"] for f in report["findings"]) == 3


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ("mcp = []", "does not say how"),
        ('mcp = ["x"]\nmanifest = "x.json"', "both"),
        ('mcp = ["x"]\nenv = ["A=b"]', "only names"),
        ('mcp = ["x"]\ntimeout = 0', "timeout"),
    ],
)
def test_bad_declarations(repo, table, said):
    repo.write("passdown.toml", f"[tools.x]\n{table}\n")
    assert said in repo.run("standup", code=2).stderr


@pytest.mark.parametrize(
    ("old", "new", "tools"),
    [
        ("str(page + 1)", '"" if page == 1 else "3"', 3),
        ("if page != PAGES:", 'reply["result"]["nextCursor"] = ""\n        if page != PAGES:', 3),
        ('"tools": {}}', '"resources": {}}', 0),
    ],
    ids=["empty cursor", "empty cursor at the end", "no tools"],
)
def test_servers_that_list_in_unusual_ways(repo, old, new, tools):
    script = PAGED.replace(old, new)
    if "page == 1" in new:
        script = script.replace('.get("cursor") or 1', '.get("cursor", 1) or 2')
    if not tools:
        script = script.replace('"tools/list"', '"resources/list"')
    declare(repo, script)
    assert repo.seal()["findings"] == []
    assert len(Handoff(repo.read("SESSION.md"), "SESSION.md").seal.tools["mail"].schemas) == tools


def test_a_servers_variable_may_have_another_name_than_the_persons(repo, monkeypatch):
    repo.write("servers/mail.py", PAGED)
    server = {"command": sys.executable, "args": ["servers/mail.py"]}
    server["env"] = {"PARAMETER": "${MINE}"}
    repo.write(".mcp.json", json.dumps({"mcpServers": {"mail": server}}))
    assert "set MINE in" in repo.run("init", "--host", "claude", "--watch-mcp").stdout
    monkeypatch.setenv("MINE", "addressee")
    repo.seal()
    assert "addressee" in str(Handoff(repo.read("SESSION.md"), "SESSION.md").seal.tools)
