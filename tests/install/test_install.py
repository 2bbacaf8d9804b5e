import json
import os
import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.repo import READY, STALE, Repo, handoff
from support.shell import script

from passdown.hosts.hook_commands import named_program
from passdown.hosts.setup import HOOK_SECONDS, setup_of
from passdown.hosts.table import HOSTS
from passdown.install import hookfile
from passdown.install.program import installed_program

ALL = [word for host in HOSTS for word in ("--host", host)]
EVENTS = {host: setup_of(host).events for host in HOSTS if setup_of(host).events}
LOCAL, SHARED = ".claude/settings.local.json", ".claude/settings.json"
CODEX, GEMINI = ".codex/hooks.json", ".gemini/settings.json"
PLUGIN, SKILL = ".opencode/plugins/passdown.js", ".claude/skills/winddown/SKILL.md"
THEIRS = {"hooks": [{"type": "command", "command": "make lint"}]}
posix = pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell and symlinks")


@pytest.fixture(autouse=True)
def bin_folder(tmp_path, monkeypatch):
    """A PATH with git alone, whatever hosts this machine has."""
    folder, git = tmp_path / "bin", shutil.which("git")
    folder.mkdir()
    shells = {name: shutil.which(name) for name in ("git", "sh", "bash")}
    if os.name == "nt":
        monkeypatch.setenv("PATH", f"{folder};{Path(git).parent}")
        return folder
    for name, target in shells.items():
        (folder / name).symlink_to(target)
    monkeypatch.setenv("PATH", str(folder))
    return folder


@pytest.mark.parametrize("host", ["opencode", "pi"])
def test_a_plugin_waits_for_its_hook_as_long_as_other_hosts_do(host):
    source = setup_of(host).plugin_source(["passdown"])
    assert f"const TIMEOUT_MS = {HOOK_SECONDS * 1000:_};" in source


def contents(repo):
    """Every file and folder that is the user's to see, and git's exclude file."""
    found = {p.relative_to(repo.path).as_posix(): p for p in repo.path.rglob("*")}
    return {
        name: path.read_bytes() if path.is_file() else None
        for name, path in found.items()
        if name == ".git/info/exclude"
        or not name.startswith((".git/", ".passdown", "passdown.toml"))
    }


def doctor(repo, host, code):
    report = repo.json("doctor", code=code)
    health = next(each for each in report["hosts"] if each["host"] == host)
    return health, " ".join(f"{p['problem']} {p['fix']}" for p in report["problems"])


@pytest.mark.parametrize("git", [True, False])
@pytest.mark.parametrize("flags", [[], ["--shared"], ["--agents-md"]])
def test_init_is_idempotent_and_uninstall_restores(tmp_path, scratch_home, git, flags):
    repo = Repo.create(tmp_path / "my [project]", git=git)
    (repo.path / ".gemini").mkdir()
    before, home = contents(repo), list(scratch_home.rglob("*"))
    repo.run("init", *ALL, *flags)
    installed = contents(repo)
    assert {CODEX, GEMINI, PLUGIN, SKILL} <= set(installed)
    assert (
        "passdown winddown" in tomllib.loads(repo.read(".gemini/commands/winddown.toml"))["prompt"]
    )
    assert repo.json("init", *ALL, *flags)["files"] == {}
    assert contents(repo) == installed
    repo.run("uninstall")
    assert contents(repo) == before
    assert (repo.path / "passdown.toml").exists()
    assert list(scratch_home.rglob("*")) == home


@posix
def test_hosts_are_found_on_path_or_by_folder(repo, bin_folder):
    assert repo.json("init")["hosts"] == []
    assert not (repo.path / "AGENTS.md").exists()
    script(bin_folder / "codex", "")
    (repo.path / ".gemini").mkdir()
    assert [host["host"] for host in repo.json("init")["hosts"]] == ["codex", "gemini"]
    assert "/hooks" in repo.run("init").stdout


@pytest.mark.parametrize("folder", [".", "sub [1]"])
def test_personal_files_stay_out_of_git(repo, folder):
    repo.write(f"{folder}/passdown.toml", "")
    repo.commit()
    project = Repo(repo.path / folder)
    project.run("init", *ALL)
    assert repo.git("status", "--porcelain") == ""
    assert all(installed_program()[0] in project.read(n) for n in (LOCAL, CODEX, GEMINI, PLUGIN))


@pytest.mark.parametrize("commit", [True, False])
def test_a_file_that_git_sees_gets_no_machine_path(repo, commit):
    repo.write(GEMINI, '{"theme": "dark"}')
    if commit:
        repo.commit()
    assert "not on PATH" in repo.run("init", "--host", "gemini").stdout
    assert installed_program()[0] not in repo.read(GEMINI)
    assert GEMINI in repo.git("status", "--porcelain", "-uall")


def to_commit(repo, *flags):
    said = re.search(r"(?m)^Commit (.*), so that", repo.run("init", *flags).stderr)
    return said[1].split(", ") if said else []


@pytest.mark.parametrize("folder", [".", "sub"])
@pytest.mark.parametrize("flags", [[], ["--shared", "--mcp"], ["--agents-md"], ["--team"]])
def test_init_names_all_that_is_left_to_commit(sealed, folder, flags):
    if folder != ".":
        sealed.write(f"{folder}/passdown.toml", "")
    project = Repo(sealed.path / folder)
    project.run("init", *ALL)
    named = to_commit(project, *ALL, *flags)
    assert "passdown.toml" in named
    project.git("add", "--", *named)
    project.git("commit", "-q", "-m", "Set up passdown")
    assert sealed.git("status", "--porcelain") == ""
    assert to_commit(project, *ALL, *flags) == []


def test_init_asks_for_no_commit_of_what_git_is_not_to_have(repo, tmp_path):
    repo.write(GEMINI, '{"theme": "dark"}')
    assert to_commit(repo, "--host", "gemini") == ["passdown.toml"]
    repo.write(".gitignore", "passdown.toml\n")
    assert to_commit(repo, "--host", "gemini") == []
    assert to_commit(Repo.create(tmp_path / "plain", git=False), "--host", "gemini") == []


def test_switching_leaves_one_set(repo):
    repo.run("init", *ALL)
    personal = contents(repo)
    repo.run("init", *ALL, "--shared")
    assert not (repo.path / LOCAL).exists()
    for name in (SHARED, CODEX, GEMINI, PLUGIN):
        assert name in repo.git("status", "--porcelain", "-uall")
        assert installed_program()[0] not in repo.read(name)
    assert json.loads(repo.read(CODEX)) == {"hooks": setup_of("codex").hook_table()}
    repo.run("init", *ALL)
    assert contents(repo) == personal


@pytest.mark.parametrize("host", HOSTS)
def test_each_hosts_mcp_entry_is_known_again_as_ours(repo, host):
    before = contents(repo)
    repo.run("init", "--host", host, "--mcp")
    (installed,) = repo.json("init", "--host", host, "--shared")["hosts"]
    assert installed["mcp"] == setup_of(host).mcp.name
    assert installed_program()[0] not in repo.read(installed["mcp"])
    repo.run("uninstall")
    assert contents(repo) == before


def test_a_teammates_init_keeps_the_committed_hooks(repo):
    repo.run("init", *ALL, "--shared")
    repo.commit()
    clone = repo.clone("teammate", "-c", "core.autocrlf=true")
    assert clone.json("init", *ALL)["files"] == {}


@pytest.mark.parametrize(("leaves", "stays"), [(".", "sub"), ("sub", ".")])
def test_uninstalling_one_project_keeps_anothers_merge_driver(repo, leaves, stays):
    def driver_for(folder):
        return repo.git("check-attr", "merge", f"{folder}/SESSION.md").rpartition(" ")[2]

    repo.write("sub/passdown.toml", "")
    for folder in (leaves, stays):
        Repo(repo.path / folder).run("init")
    Repo(repo.path / leaves).run("uninstall")
    assert (driver_for(leaves), driver_for(stays)) == ("unspecified", "passdown")
    assert "merge-driver" in repo.git("config", "merge.passdown.driver")
    Repo(repo.path / stays).run("uninstall")
    assert "merge.passdown" not in repo.git("config", "--list")


def test_uninstalling_in_one_worktree_keeps_the_others_files_hidden(repo):
    repo.git("worktree", "add", "-q", "../other")
    other = Repo(repo.path.parent / "other")
    for each in (repo, other):
        each.run("init", "--host", "codex")
    other.run("uninstall")
    assert repo.git("status", "--porcelain") == "?? passdown.toml"


@pytest.mark.parametrize(
    "saved",
    [
        b"",
        b"{}",
        b'{ "hooks": { } }',
        b'{"hooks":{"BeforeTool":[]},"n":1.50}',
        b'\xef\xbb\xbf{\r\n\t"name": "caf\\u00e9 \xc3\xa9",\n\t"list": [1,2]\r\n}',
        b'// mine\n{\n    "url": "a//b" // why\n    /* more */\n}\n',
        b"{\n  // nothing yet\n}\n",
        b"{ /* nothing yet */ }",
    ],
)
def test_settings_come_back_byte_for_byte(repo, saved):
    repo.write(GEMINI, saved)
    repo.run("init", "--host", "gemini")
    assert len(hookfile.our_hooks(repo.read(GEMINI), GEMINI)) == len(EVENTS["gemini"])
    repo.run("init", "--host", "gemini", "--shared")
    repo.run("uninstall")
    assert (repo.path / GEMINI).read_bytes() == saved


@given(
    st.dictionaries(st.text(max_size=4), st.text(max_size=8) | st.lists(st.integers()), max_size=3),
    st.none()
    | st.dictionaries(
        st.sampled_from(["Stop", "PreToolUse", "Other"]), st.lists(st.just(THEIRS), max_size=2)
    ),
    st.sampled_from([None, 0, 2, 4, "\t"]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_removal_undoes_any_series_of_installs(settings, hooks, indent, newline):
    settings = settings if hooks is None else {"hooks": hooks, **settings}
    text = original = json.dumps(settings, indent=indent).replace("\n", newline)
    vacant = {}
    for program in (["/a b/passdown"], ["passdown"]):
        table = setup_of("claude").hook_table(program)
        text = hookfile.add(text, LOCAL, table, vacant)
        merged = {e: (hooks or {}).get(e, []) + table.get(e, []) for e in {*table, *(hooks or {})}}
        assert json.loads(text) == settings | {"hooks": merged}
    assert hookfile.remove(text, LOCAL, vacant) == original


def test_added_lines_follow_the_files_style(repo):
    repo.write(LOCAL, b'{\r\n\t"env": {"KEY": "hunter2"}\r\n}\r\n')
    repo.run("init", "--host", "claude")
    data = (repo.path / LOCAL).read_bytes()
    assert data.count(b"\n") == data.count(b"\r\n") and b'\r\n\t\t"Stop"' in data


@pytest.mark.parametrize(
    ("stale", "heading", "stops"),
    [("declared", "Artifacts", True), ("declared", "Notes", False), ("artifacts", "Notes", True)],
)
def test_an_edit_of_ours_that_will_cause_a_stop_says_so(repo, stale, heading, stops):
    repo.write("passdown.toml", f'[policy]\nstale = "{stale}"\n')
    repo.write("AGENTS.md", "Be brief.\n")
    repo.commit()
    for command in (["init", "--host", "claude", "--agents-md"], ["uninstall"]):
        repo.seal(handoff(more=f"## {heading}\n- `AGENTS.md`\n"))
        assert ("passdown accept" in repo.run(*command).stderr) == stops
        assert (repo.outcome() == STALE) == stops
        repo.run("accept", code=None)


def test_later_edits_survive_without_a_store_or_settings(repo):
    repo.write("AGENTS.md", "Be brief.")
    repo.run("init", "--host", "claude", "--agents-md")
    settings = json.loads(repo.read(LOCAL)) | {"model": "mine"}
    settings["hooks"]["Stop"].append(THEIRS)
    settings["hooks"]["PreToolUse"][0]["hooks"] += THEIRS["hooks"]
    repo.write(LOCAL, json.dumps(settings, indent=2))
    repo.write(SKILL, "My words.\n" + repo.read(SKILL))
    repo.write("AGENTS.md", repo.read("AGENTS.md") + "Be kind.\n")
    assert repo.json("init", "--host", "claude", "--agents-md")["files"] == {}
    repo.write("passdown.toml", "= broken")
    shutil.rmtree(repo.path / ".git" / "passdown", ignore_errors=True)
    repo.run("uninstall")
    hooks = {"PreToolUse": [THEIRS], "Stop": [THEIRS]}
    assert json.loads(repo.read(LOCAL)) == {"hooks": hooks, "model": "mine"}
    assert repo.read(SKILL).startswith("My words.")
    assert repo.read("AGENTS.md") == "Be brief.\nBe kind.\n"


@pytest.mark.parametrize(
    "saved",
    [
        b"{",
        b"[]",
        b'{"hooks": 1}',
        b'{"hooks": {"AfterTool": {}}}',
        b"\xff\x00\x00\x00",
        "{}".encode("utf-16"),
    ],
)
def test_a_bad_file_is_refused_before_any_change(repo, saved):
    repo.write(GEMINI, saved)
    before = contents(repo)
    assert "settings.json" in repo.run("init", *ALL, code=2).stderr
    assert contents(repo) == before and not (repo.path / "passdown.toml").exists()


def test_uninstall_goes_on_past_a_broken_file(repo):
    repo.run("init", "--host", "claude", "--host", "codex")
    repo.write(LOCAL, repo.read(LOCAL) + "}")
    assert "not valid JSON" in repo.run("uninstall", code=1).stdout
    assert not (repo.path / CODEX).exists()


def test_only_a_person_uninstalls(repo, monkeypatch):
    repo.run("init", "--host", "claude")
    monkeypatch.setenv("PASSDOWN_SESSION", "claude-1")
    repo.run("uninstall", code=1)
    assert (repo.path / LOCAL).exists()


@posix
def test_the_home_is_never_written(repo, scratch_home):
    (scratch_home / ".codex").mkdir()
    (repo.path / ".codex").symlink_to(scratch_home / ".codex")
    for place in (repo, Repo(scratch_home)):
        place.run("init", "--host", "codex", code=2)
    assert list((scratch_home / ".codex").iterdir()) == []


def test_personal_hooks_do_not_disturb_a_seal(sealed):
    for command in (["init", *ALL], ["uninstall"]):
        sealed.run(*command)
        assert sealed.outcome("--strict", command="check") == READY


def fire(table, event):
    command = table[event][0]["hooks"][0]["command"]
    return subprocess.run(["sh", "-c", command], input="{}", capture_output=True, text=True)


@posix
@pytest.mark.parametrize("host", list(EVENTS))
@pytest.mark.parametrize("status", [0, 1, 2])
def test_only_the_gate_can_fail(tmp_path, bin_folder, host, status):
    body = f'read -r event; echo "$event $*"; echo why >&2; exit {status}'
    program = tmp_path / "it's a $dir; `x`" / "passdown"
    script(program, body)
    script(bin_folder / "passdown", "echo the fallback ran too")
    table = setup_of(host).hook_table([str(program)])
    for event in EVENTS[host]:
        done, hook = fire(table, event), table[event][0]["hooks"][0]
        assert done.stdout == f"{{}} hook {host} --event {event}\n"
        assert named_program(hook["command"]) == str(program)
        gate, host_blocks = event in ("PreToolUse", "BeforeTool"), host in ("claude", "codex")
        assert (hook.get("onFailure") == "block") == (gate and host_blocks)
        assert done.returncode == ((status if host_blocks else 2) if gate and status else 0)
        assert ("passdown doctor" in done.stderr) == (gate and not host_blocks and status == 1)


@posix
@pytest.mark.parametrize("host", list(EVENTS))
@pytest.mark.parametrize("lost", ["nothing named", "program", "interpreter", "far interpreter"])
def test_a_lost_program_falls_back_to_path_or_says_so(tmp_path, bin_folder, host, lost):
    left = tmp_path / "venv" / "passdown"
    script(left, "'''exec' '/go ne/python' \"$0\" \"$@\"")
    if lost == "interpreter":
        left.write_text("#!/gone/python3\n")
    named = {"nothing named": ["passdown"], "program": ["/gone/python", "-P", "-m", "passdown"]}
    table = setup_of(host).hook_table(named.get(lost, [str(left)]))
    assert len(hookfile.our_hooks(json.dumps({"hooks": table}), CODEX)) == len(table)
    for event in EVENTS[host]:
        done = fire(table, event)
        assert (done.returncode, done.stderr) == (0, "")
        if lost != "nothing named" and event in ("SessionStart", "UserPromptSubmit", "BeforeAgent"):
            assert "nothing is briefed or guarded" in json.loads(done.stdout)["systemMessage"]
        else:
            assert done.stdout == ""
    script(bin_folder / "passdown", 'echo "$*"')
    assert all(fire(table, e).stdout == f"hook {host} --event {e}\n" for e in EVENTS[host])


def test_windows_commands_are_recognised():
    program = "C:/Users/O'Neil/passdown.exe"
    text = json.dumps({"hooks": setup_of("gemini").hook_table([program], windows=True)})
    named = [named_program(p.hook["command"]) for p in hookfile.our_hooks(text, GEMINI)]
    assert named == [program] * len(EVENTS["gemini"])


def test_doctor_reports_firing_and_each_fault(repo):
    repo.run("init", "--host", "claude")
    assert doctor(repo, "claude", 0)[0]["last_fired"] is None
    repo.write(".git/passdown/fired/claude", "")
    os.utime(repo.path / ".git/passdown/fired/claude", (86400, 86400))
    assert "1970-01-02T00:00:00Z" in repo.run("doctor").stdout
    settings = json.loads(repo.read(LOCAL).replace(installed_program()[0], "/gone/passdown"))
    del settings["hooks"]["Stop"]
    repo.write(LOCAL, json.dumps(settings | {"disableAllHooks": True}))
    repo.write("passdown.toml", "= broken")
    health, said = doctor(repo, "claude", 1)
    assert (health["program"], health["trusted"]) == (None, "no")
    for words in ("/gone/passdown", "for Stop", "disableAllHooks", "not valid TOML"):
        assert words in said


def test_doctor_reports_a_broken_store_and_index(repo):
    repo.write(".git/passdown", "")
    repo.write(".git/index", "damaged")
    assert [p["subject"] for p in repo.json("doctor", code=1)["problems"]] == ["git", "store"]


# What Codex 0.177.3 reports for the shared hooks. If these change, every user's trust is void.
CODEX_HASHES = {
    "session_start": "7f76113aadec2a85f23e7e9b09d29f86195456b7914b9e9487f3ff9fe1c2e046",
    "user_prompt_submit": "33ba245db7dc06e17cadf872a3e18577fe9de20a2a1bfa71a737d18dea2d7a56",
    "pre_tool_use": "1f409548188af4bee8ce8c53b979d6e45a1bca69aae8a642e026f6b0c540d9ab",
    "post_tool_use": "f8c76160d9fb83efe4f336904c915d0d612b621a4adf8d2a0a9c2ba080f2fed4",
    "subagent_start": "edd2eae2510da74870b0df427b268938216e48971ec0ea40d1dd8ff56c7e8d19",
    "stop": "f58739eb2cdca2d9edfb9f59c0dcceb37ef6eb4f539d7f12c7dfbd9c23f9e523",
    "session_end": "6829d0bdf18fd5f46dc6edee6f40d5b6fecc0d3811e02a5b46eadd13da785c09",
}


@posix
def test_doctor_reads_codexs_trust(repo, scratch_home, bin_folder):
    script(bin_folder / "passdown", """echo '{"passdown": "1.0", "fault": ""}'""")
    repo.run("init", "--host", "codex", "--shared")
    assert "does not trust this project" in doctor(repo, "codex", 1)[1]
    home, root = Repo(scratch_home), repo.path.resolve()
    config = f'[projects."{root}"]\ntrust_level = "trusted"\n'
    home.write(".codex/config.toml", config)
    assert "not been approved" in doctor(repo, "codex", 1)[1]
    for event, digest in CODEX_HASHES.items():
        config += f'[hooks.state."{root}/{CODEX}:{event}:0:0"]\ntrusted_hash = "sha256:{digest}"\n'
    for text, code, trusted in (
        (config, 0, "yes"),
        (config + "enabled = false\n", 1, "no"),
        (config.replace("sha256:7", "sha256:8"), 0, "unknown"),
        ("= broken", 0, "unknown"),
    ):
        home.write(".codex/config.toml", text)
        assert doctor(repo, "codex", code)[0]["trusted"] == trusted


def test_doctor_reads_geminis_trust(repo, scratch_home):
    repo.run("init", "--host", "gemini")
    root = repo.path.resolve()
    for rules, code, trusted in (
        ({}, 1, "no"),
        ({str(root): "TRUST_FOLDER"}, 0, "yes"),
        ({str(root.parent / "x"): "TRUST_PARENT"}, 0, "yes"),
        ({str(root.parent): "TRUST_FOLDER", str(root): "DO_NOT_TRUST"}, 1, "no"),
    ):
        Repo(scratch_home).write(".gemini/trustedFolders.json", json.dumps(rules))
        assert doctor(repo, "gemini", code)[0]["trusted"] == trusted


def test_doctor_knows_that_codex_reads_the_main_checkout(repo):
    repo.git("worktree", "add", "-q", "../other")
    other = Repo(repo.path.parent / "other")
    assert "Run init there too" in other.run("init", "--host", "codex").stdout
    assert "main checkout" in doctor(other, "codex", 1)[1]
    repo.run("init", "--host", "codex")
    assert doctor(other, "codex", None)[0]["installed"]


def test_a_bom_that_the_host_rejects_is_kept_and_reported(repo):
    repo.write(CODEX, "\ufeff{}")
    assert "BOM" in repo.run("init", "--host", "codex").stdout
    assert "BOM" in doctor(repo, "codex", 1)[1]
