"""`passdown continue`, from transcripts in a scratch home. tests/hosts has the real programs."""

import json
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from support.host_events import Host
from support.repo import PASSDOWN, Repo, handoff
from support.shell import script

from passdown.base.text import timestamp
from passdown.records.words import OPENING

SWEEP = "Delete the expired ones"
IN_HAND = "it is the work in hand"
needs_pty = pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")


class Transcript:
    """Its clock starts `ago` seconds back, and each row takes a second."""

    def __init__(self, file, ago):
        self.file = file
        self.clock = time.time() - ago
        file.parent.mkdir(parents=True, exist_ok=True)

    def add(self, row):
        self.clock += 1
        with self.file.open("a", encoding="utf-8") as file:
            file.write(json.dumps({"timestamp": timestamp(self.clock), **row}) + "\n")
        os.utime(self.file, (self.clock, self.clock))
        return self


class Claude(Transcript):
    def __init__(self, repo, name="s1", ago=600, folder=None):
        self.repo = repo
        self.always = {"cwd": str(folder or repo.path), "gitBranch": "main"}
        slug = re.sub("[^A-Za-z0-9]", "-", self.always["cwd"])
        super().__init__(Path.home() / ".claude/projects" / slug / f"{name}.jsonl", ago)

    def ask(self, content, **more):
        return self.add({"type": "user", "message": {"content": content}, **self.always, **more})

    def say(self, text, **more):
        message = {"content": [{"type": "text", "text": text}], "stop_reason": "end_turn"}
        return self.add({"type": "assistant", "message": message, **self.always, **more})

    def call(self, tool, error="", **given):
        block = {"type": "tool_use", "id": "t", "name": tool, "input": given}
        self.add({"type": "assistant", "message": {"content": [block]}})
        result = {"type": "tool_result", "tool_use_id": "t", "content": error, "is_error": error}
        return self.ask([result])

    def touch(self, path):
        self.repo.write(path, "half\n")
        os.utime(self.repo.path / path, (self.clock + 1, self.clock + 1))
        return self

    def write(self, path):
        return self.touch(path).call("Write", file_path=str(self.repo.path / path))

    def meet_limit(self):
        return self.say("You have hit your limit.", isApiErrorMessage=True)


class Codex(Transcript):
    def __init__(self, repo, ago=300, **about):
        super().__init__(Path.home() / f".codex/sessions/2026/01/01/rollout-{ago}.jsonl", ago)
        about = {"id": f"c{ago}", "cwd": str(repo.path), **about}
        self.add({"type": "session_meta", "payload": about})

    def event(self, **payload):
        return self.add({"type": "event_msg", "payload": payload})

    def item(self, kind, text):
        return self.event(type="item_completed", item={"type": kind, "content": [{"text": text}]})

    def turn(self, request, answer):
        return self.item("UserMessage", request).item("AgentMessage", answer).end()

    def end(self, error=None):
        return self.event(type="task_complete", error=error)


def briefing(repo):
    return repo.run("continue", "--print").stdout


def requests_in(told):
    return re.findall(r'The person asked: "(.*)"', told)


def stored(repo):
    files = (repo.path / ".git/passdown").rglob("*")
    return "".join(file.read_text(errors="replace") for file in files if file.is_file())


@pytest.fixture
def cut_off(repo):
    return Claude(repo).ask(SWEEP).write("billing/sweep.py").meet_limit()


def test_a_session_that_no_hook_saw_is_told_and_the_tree_is_left_alone(repo):
    repo.write("mine.txt", "the person's own\n")
    claude = Claude(repo).ask("Never touch the mail").say("Understood.").ask(SWEEP)
    claude.call("Bash", "Exit code 1", command="make lint").call("Bash", command="make lint")
    claude.touch("made.txt").call("Bash", "Exit code 2", command="make test")
    claude.write("billing/sweep.py").meet_limit()
    before = repo.git("status", "--short", "--ignored")
    result = repo.run("continue", "--print")
    told = result.stdout
    assert requests_in(told) == ["Never touch the mail", SWEEP]
    assert 'The agent said: "Understood."' in told
    assert IN_HAND in told
    assert "(yours, do not revert): billing/sweep.py (+1), made.txt (+1)\n" in told
    assert "from before (do not revert): mine.txt" in told
    assert re.findall("Failed then: (.*)", told) == ["`make test` (exit 2)"]
    assert "your limit" not in told
    assert "SESSION.md" not in told
    assert "Claude Code, 9 minutes ago, cut off by an error." in result.stderr
    assert repo.git("status", "--short", "--ignored") == before
    assert briefing(repo) == told
    assert SWEEP not in repo.run("log").output + repo.run("status").output
    repo.run("prune", "--trail")
    assert SWEEP not in stored(repo)


def test_only_the_persons_own_words_are_requests_and_secrets_are_removed(repo):
    token = "ghp_" + "a1B2c3D4e5" * 3 + "a1B2c3"
    claude = Claude(repo).ask(f"<system-reminder>Injected</system-reminder>Use {token}")
    claude.ask("Injected", isMeta=True).ask("Injected", isSidechain=True)
    claude.ask("Injected", isCompactSummary=True).ask("Injected", origin={"kind": "peer"})
    claude.ask("<command-message>fix</command-message><command-name>/fix</command-name>")
    claude.add({"attachment": {"commandMode": "prompt", "prompt": "And the docs"}})
    claude.ask("[Request interrupted by user]").ask("<command-name>/exit</command-name>")
    claude.ask("<local-command-stdout>Injected</local-command-stdout>")
    told = briefing(repo)
    assert requests_in(told) == ["Use [redacted]", "/fix", "And the docs"]
    assert token not in stored(repo)


def test_changing_agent_and_back_neither_doubles_nor_loses(repo, cut_off):
    briefing(repo)
    codex = Codex(repo).item("UserMessage", f"{OPENING} If you have not").end({"message": "429"})
    assert IN_HAND in briefing(repo)
    codex.turn("Also log it", "Logged.")
    cut_off.clock = codex.clock
    cut_off.ask("Now the docs").say("Written.")
    for _ in range(2):
        told = briefing(repo)
        assert sorted(requests_in(told)) == ["Also log it", SWEEP, "Now the docs"]
        assert told.count("billing/sweep.py") == 1
        assert IN_HAND not in told


def test_a_new_session_that_met_the_limit_at_once_does_not_hide_the_work(repo, cut_off):
    Claude(repo, "old", ago=9000).ask("Last week's work").say("Done.")
    Claude(repo, "again", ago=60).ask("go on").meet_limit()
    Claude(repo, "idle", ago=30).ask("<command-name>/usage</command-name>")
    assert requests_in(briefing(repo)) == [SWEEP, "go on"]


def test_no_other_projects_transcript_is_used(repo, tmp_path):
    (tmp_path / "project.billing").mkdir()  # its folder has the name of the subfolder's
    inner = Repo.create(repo.path / "vendor/inner")
    Claude(repo, folder=repo.path / "billing").ask(SWEEP).say("Done.")
    for folder in (tmp_path / "project.billing", inner.path, repo.path / "deleted-worktree"):
        Claude(repo, "other", ago=60, folder=folder).ask("Not ours").say("Done.")
    Codex(inner, ago=50).turn("Not ours", "Done.")
    Codex(repo, ago=40, source={"subagent": "review"}).turn("Not the person's", "Done.")
    assert requests_in(briefing(repo)) == [SWEEP]


def test_work_goes_to_a_branch_made_from_its_own_and_to_no_other(repo, cut_off):
    repo.git("checkout", "-q", "-b", "wip")
    assert requests_in(briefing(repo)) == [SWEEP]
    repo.git("checkout", "-q", "-b", "unrelated")
    assert requests_in(briefing(repo)) == []


def test_what_hooks_recorded_is_not_read_again_nor_is_our_prompt_a_request(sealed):
    host = Host(sealed)
    host.start()
    host.turn(f"{OPENING} If you have not", "Going on.")
    host.prompt(SWEEP)
    Claude(sealed, host.session, ago=0).ask("As the transcript has it")
    assert requests_in(briefing(sealed)) == [SWEEP]


def test_a_wind_down_ends_what_was_read(repo, cut_off):
    briefing(repo)
    repo.seal(handoff())
    assert requests_in(briefing(repo)) == []
    assert SWEEP not in stored(repo)


def test_with_the_trail_off_no_transcript_is_read(repo, cut_off):
    repo.write("passdown.toml", "[policy]\ntrail = false\n")
    result = repo.run("continue", "--print")
    assert "no transcript was read" in result.stderr
    assert SWEEP not in result.output + stored(repo)


def test_a_folder_without_git_gains_no_file(tmp_path):
    folder = Repo.create(tmp_path / "plain", git=False)
    Claude(folder).ask(SWEEP).write("sweep.py").meet_limit()
    before = sorted(folder.path.rglob("*"))
    told = briefing(folder)
    assert requests_in(told) == [SWEEP]
    assert "(yours, do not revert): sweep.py\n" in told
    assert sorted(folder.path.rglob("*")) == before


def test_damage_is_skipped_and_of_a_huge_transcript_the_end_is_read(repo):
    claude = Claude(repo).ask("Too early").say("Done.")
    with claude.file.open("ab") as file:
        file.write((b"\xff{" * 500_000 + b"\n") * 53 + b'[]\n{"type":"user","message":7}\n')
    claude.ask(f"{SWEEP} \ud83d", timestamp="never").call("Write", file_path="\0")
    with claude.file.open("ab") as file:
        file.write(b'{"type":"user","mess')
    database = Path.home() / ".local/share/opencode/opencode.db"
    database.parent.mkdir(parents=True)
    database.write_text("not a database")
    result = repo.run("continue", "--print")
    assert requests_in(result.stdout) == [f"{SWEEP} ?"]
    assert "Only the last 50 MB" in result.stderr


@pytest.mark.parametrize("variable", ["PASSDOWN_SESSION", "CLAUDECODE"])
def test_an_agent_is_refused(repo, cut_off, monkeypatch, variable):
    assert "for a person only" in Host(repo).shell("passdown continue --print")
    monkeypatch.setenv(variable, "1")
    assert "Only a person" in repo.run("continue", "--print", code=1).stderr


@pytest.fixture
def agents(tmp_path, monkeypatch):
    """Two programs that say how they were started."""
    folder = tmp_path / "bin"
    for name in ("claude", "codex"):
        body = f'echo "{name} $*" > ../started; cat ../tmp/passdown-*/*.md > ../file; exit 7'
        script(folder / name, body)
    for tool in ("git", "cat"):
        (folder / tool).symlink_to(shutil.which(tool))
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.setenv("PATH", str(folder))
    return tmp_path


def at_terminal(repo, *arguments, typed=b""):
    ours, theirs = os.openpty()
    os.write(ours, typed)
    try:
        command = [*PASSDOWN, "continue", *arguments]
        return subprocess.run(
            command, cwd=repo.path, stdin=theirs, stdout=theirs, stderr=subprocess.PIPE, text=True
        )
    finally:
        os.close(ours)
        os.close(theirs)


@needs_pty
def test_it_leaves_the_agent_that_was_cut_off_and_keeps_words_off_the_command_line(
    repo, cut_off, agents
):
    done = at_terminal(repo)
    assert done.returncode == 7
    assert "Chose Codex" in done.stderr
    assert "leaving out claude, whose last turn was cut off" in done.stderr
    started = (agents / "started").read_text()
    assert started.startswith(f"codex {OPENING}")
    assert SWEEP not in started
    assert requests_in((agents / "file").read_text()) == [SWEEP]
    assert list((agents / "tmp").iterdir()) == []


@needs_pty
def test_the_briefing_is_attached_only_where_no_hook_will_give_it(repo, cut_off, agents):
    def is_attached():
        assert at_terminal(repo, "claude").returncode == 7
        return ' @"' in (agents / "started").read_text()

    repo.run("init", "--user", "--host", "claude")
    assert is_attached()  # the user's hooks do nothing in this project
    repo.write("passdown.toml", "")
    assert not is_attached()


@needs_pty
def test_a_stop_is_put_to_the_person_before_any_agent_starts(stale, agents):
    assert "passdown accept" in stale.run("continue", "--print", code=3).stderr
    refused = at_terminal(stale, "claude", typed=b"n\n")
    assert refused.returncode == 3
    assert "templates/reminder.txt" in refused.stderr
    assert not (agents / "started").exists()
    assert at_terminal(stale, "claude", typed=b"y\n").returncode == 7
    assert "Verdict: changed" in (agents / "file").read_text()
    assert stale.git("status", "--short") == ""


@needs_pty
def test_what_is_missing_is_named(repo, agents):
    assert "name one that is: claude, codex" in repo.run("continue", "gemini", code=2).stderr
    assert "nothing to continue" in repo.run("continue", code=1).stderr
    Claude(repo).ask(SWEEP).say("Done.")
    said = repo.run("continue", code=2).stderr
    assert "Chose Claude Code: it was the last to be used here" in said
    assert "needs a terminal" in said
