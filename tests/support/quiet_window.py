"""A session that may take the hooks' quiet path, or is denied it, and what it comes to."""

import json
import os
from unittest import mock

import msgspec

from passdown.hooks import quiet_path
from passdown.hosts.claude import events
from passdown.records.record import load_record
from passdown.records.trail import load_trail
from passdown.store import layout
from passdown.store.store import Store
from passdown.system.stamps import disk_time
from support.host_events import Host
from support.repo import Repo

SETTINGS = '[permissions]\ndeny = ["write:.env", "write:db/**"]\n[policy]\nwinddown = "{}"\n'
KEY = layout.session_key("claude", "s1")


def watch_quiet_path(monkeypatch):
    """A list that gains the kind of each event that the quiet path answers."""
    answered, answers = [], quiet_path.answers

    def watched(rules, event):
        if (result := answers(rules, event)) and rules.key == KEY:
            answered.append(event.kind)
        return result

    monkeypatch.setattr(quiet_path, "answers", watched)
    for tick in ("TICK", "COARSE_TICK"):  # a window waits for the disk's own clock instead
        monkeypatch.setattr(f"passdown.system.stamps.{tick}", 0)
    return answered


def make_project(path, policy):
    repo = Repo.create(path)
    repo.write("passdown.toml", SETTINGS.format(policy))
    repo.write(".gitignore", ".env\n")
    repo.write(".env", "A=0\n")
    repo.write("db/schema.sql", "0\n")
    repo.commit()
    repo.seal()
    repo.commit()
    return repo


class Window(Host):
    """A session in a project of its own. Unless `quiet`, it is denied the short cut."""

    def __init__(self, folder, policy="due", quiet=True, repo=None):
        repo = repo or make_project(folder / "project", policy)
        self.transcript = folder / "transcript.jsonl"
        self.transcript.touch()
        super().__init__(repo, transcript_path=str(self.transcript))
        self.store = Store(repo.path)
        self.quiet = quiet
        self.said = []
        self.context_tokens = 20_000
        self.start()

    def send(self, event, **fields):
        if event in ("UserPromptSubmit", "Stop"):
            written = disk_time(self.transcript.parent)
            while disk_time(self.transcript.parent) == written:
                pass
        if not self.quiet:
            self.store.remove(f"{layout.SESSIONS}/{KEY}/{layout.QUIET}")
        result = super().send(event, **fields)
        if event != "SessionStart":
            self.said.append(result.output)
        return result

    def transcribe(self, row):
        with self.transcript.open("a") as file:
            file.write(json.dumps(row) + "\n")

    def answer(self, text, growth=1000):
        self.context_tokens = max(1000, self.context_tokens + growth)
        usage = {"input_tokens": self.context_tokens, "output_tokens": 5}
        message = {"id": f"m{len(self.said)}", "usage": usage, "content": text}
        self.transcribe({"type": "assistant", "message": message})
        return self.stop(text)

    def cut_off(self, text=""):
        """End the turn as the hosts do that report an error or an interruption."""
        parse = events.parse

        def marked(*given):
            event = parse(*given)
            event.cut_off = True
            return event

        with mock.patch.object(events, "parse", marked):
            self.stop(text)

    def script(self, path, text):
        self.shell("python generate.py")
        self.repo.write(path, text)

    def persons_git(self, *args):
        """Dated long ago: in the same second as an agent's command, it could be taken for that."""
        with mock.patch.dict(os.environ, GIT_COMMITTER_DATE="2020-01-01T00:00:00Z"):
            self.repo.git(*args)

    def persons_commit(self):
        self.repo.git("add", "-A")
        self.persons_git("commit", "-q", "--allow-empty", "-m", "Mine")

    def may_go_quiet(self):
        return self.store.path(layout.SESSIONS, KEY, layout.QUIET).exists()

    def outcome(self):
        record = load_record(self.store, KEY)
        trail = load_trail(self.store, record)
        return {
            "said": self.said,
            "turns": [msgspec.structs.replace(turn, time="") for turn in trail.turns],
            "work": self.store.load_files(record.progress.work),
            "gathered": record.progress.gathered,
            "tally": record.tally,
            "marks": (record.limit_met, record.wound_down, bool(record.ended)),
            "denials": [rule for rule, _ in record.denials],
        }
