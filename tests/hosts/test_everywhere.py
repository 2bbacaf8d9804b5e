"""The plugin, and `init --user`, in the real programs."""

import json
import re
import shutil

import pytest
from hosts import programs
from hosts.rig import HOSTS, on
from support.repo import Repo

from passdown.hosts.codex.setup import event_key, trusted_hash

pytestmark = pytest.mark.hosts

BRIEFING = "# passdown briefing"
ASKED = "Before you stop, write the handoff"
MARKET = ["plugin", "marketplace", "add", str(programs.CHECKOUT)]
EXTENSION = str(programs.CHECKOUT / "plugins" / "gemini")
INSTALL = {
    "claude": [MARKET, ["plugin", "install", "passdown@passdown"]],
    "codex": [MARKET, ["plugin", "add", "passdown@passdown"]],
    "copilot": [MARKET, ["plugin", "install", "passdown@passdown"]],
    "gemini": [["extensions", "install", EXTENSION, "--consent"]],
}


@pytest.fixture
def host(request, sealed, tmp_path):
    """With no hooks in the project."""
    with HOSTS[request.param](sealed.path, tmp_path / "host") as host:
        yield host


def install_plugin(host):
    for arguments in INSTALL[host.name]:
        process = host.start([host.name, *arguments])
        said = process.communicate(timeout=120)
        assert process.returncode == 0, said


def check_briefed_and_guarded_once(host, project):
    """A denied write, an allowed one, and the request for a handoff that it brings."""
    project.write("passdown.toml", "")
    project.commit()
    steps = [host.write("passdown.toml", "x"), host.write("new.txt", "new\n")]
    turns = host.run("Go on", [*steps, host.say("Done."), host.say("Not now.")])
    assert turns[0].text.count(BRIEFING) == 1
    assert turns[-1].text.count(ASKED) == (2 if host.name == "claude" else 1)  # it quotes it too
    assert (project.read("passdown.toml"), project.read("new.txt")) == ("", "new\n")
    return turns


def doctors_report(host):
    """Whatever its exit code, since the rig grants trust by flags that `doctor` cannot see."""
    return json.loads(host.start(["passdown", "doctor", "--json"]).communicate(timeout=120)[0])


def copies_that_fired(project):
    rows = project.read(".git/passdown/hook-arrivals").splitlines()
    return {row.split()[1].partition("/")[2] for row in rows}


def check_no_trace(host, tmp_path):
    other = Repo.create(tmp_path / "other")
    host.project, project = other.path, host.project
    turns = host.run("Go on", [host.write("new.txt", "new\n"), host.say("Done.")])
    host.project = project
    assert len(turns) == 2
    assert BRIEFING not in turns[-1].text
    assert other.git("status", "--porcelain", "--ignored") == "?? new.txt"
    assert not (other.path / ".git" / "passdown").exists()


@on(*INSTALL)
def test_the_plugin_acts_once_beside_other_hooks_and_only_where_passdown_is_used(
    host, sealed, tmp_path
):
    install_plugin(host)
    host.init("--user")
    check_no_trace(host, tmp_path)
    host.init()
    check_briefed_and_guarded_once(host, sealed)
    assert copies_that_fired(sealed) == {"plugin", "user", "project"}
    left = json.loads(host.passdown("uninstall", "--json"))["left"]
    assert ["uninstall --user" in line for line in left] == [True, False]


@on(*INSTALL)
def test_the_plugin_alone_serves_a_project_once_passdown_is_installed(host, sealed):
    install_plugin(host)
    path = host.env["PATH"]
    bare = [folder for folder in path.split(":") if not shutil.which("passdown", path=folder)]
    host.env["PATH"] = ":".join(bare)
    assert "uv tool install" in host.run("Go on", [host.say("Done.")])[0].text
    host.env["PATH"] = path
    turns = check_briefed_and_guarded_once(host, sealed)
    health = {each["host"]: each for each in doctors_report(host)["hosts"]}[host.name]
    assert [(each["level"], bool(each["version"])) for each in health["sets"]] == [("plugin", True)]
    if host.name != "gemini":  # where it is a command, which the model is not told of
        assert re.search("passdown:winddown|<name>winddown", turns[0].text)


@on("codex")
def test_the_one_copy_that_is_approved_acts(host, sealed):
    install_plugin(host)
    host.init()
    host.init("--user")
    file = host.home / ".codex" / "hooks.json"
    with (host.home / ".codex" / "config.toml").open("a") as config:
        for event, (group,) in json.loads(file.read_text())["hooks"].items():
            key = event_key(event)
            config.write(f'\n[hooks.state."{file}:{key}:0:0"]\n')
            config.write(f'trusted_hash = "{trusted_hash(key, group["hooks"][0])}"\n')
    unasked = "--dangerously-bypass-approvals-and-sandbox"
    host.command = lambda prompt, resume: ["codex", "exec", unasked, prompt]
    check_briefed_and_guarded_once(host, sealed)
    assert copies_that_fired(sealed) == {"user"}


@on("gemini", "opencode", "pi", "qwen")
def test_the_users_hooks_serve_a_linked_worktree_until_they_are_uninstalled(host, sealed, tmp_path):
    def home():
        return {path: path.is_file() and path.read_bytes() for path in host.home.rglob("*")}

    before = home()
    host.init("--user")
    host.passdown("uninstall", "--user")
    assert home() == before

    host.init("--user")
    sealed.git("worktree", "add", "-q", str(tmp_path / "linked"))
    host.project = tmp_path / "linked"
    check_briefed_and_guarded_once(host, Repo(host.project))
    if host.name not in INSTALL:
        check_no_trace(host, tmp_path)
