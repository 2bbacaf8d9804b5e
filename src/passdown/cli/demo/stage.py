"""The demo's project, and the scripted sessions that are fed to its hooks."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from passdown.base.errors import Refused
from passdown.cli.output import say, styled
from passdown.hosts.events import text_at
from passdown.hosts.table import AGENT_VARIABLES, HOSTS
from passdown.system.git import Git, clean_environment

_PASSDOWN = (sys.executable, "-m", "passdown")
_HOST = next(iter(HOSTS.values()))  # the events below are spelt as the table's first host does


def _environment() -> dict[str, str]:
    """Without the user's git settings, or the marks of a real session that runs the demo."""
    marks = ("PASSDOWN_", *AGENT_VARIABLES, *(f"{host.upper()}_" for host in HOSTS))
    env = {name: value for name, value in clean_environment().items() if not name.startswith(marks)}
    env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    # So that the commands on show can name this Python without its folder.
    env["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])
    for role in ("AUTHOR", "COMMITTER"):
        env |= {f"GIT_{role}_NAME": "demo", f"GIT_{role}_EMAIL": "demo@example.invalid"}
    return env


class Stage:
    def __init__(self, root: Path) -> None:
        self.root = root
        root.mkdir()
        self.env = _environment()
        self.git = Git(root, self.env) if shutil.which("git") else None
        if self.git:
            self.git.run("init", "-q")
            self.git.run("symbolic-ref", "HEAD", "refs/heads/main")

    def write(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            (self.root / name).parent.mkdir(exist_ok=True)
            (self.root / name).write_text(text, encoding="utf-8")

    def commit(self, message: str) -> None:
        if self.git:
            self.git.run("add", "-A")
            self.git.run("commit", "-qm", message)

    def teammate_commits(self, message: str, files: dict[str, str]) -> None:
        assert self.git is not None
        self.write(files)
        self.git.run("commit", "--author=Sam <sam@example.invalid>", "-qm", message, "--", *files)

    def passdown(self, *args: str, expect: int = 0, quiet: bool = False) -> None:
        if not quiet:
            say(styled(f"$ passdown {shlex.join(args)}", bold=True))
        sink = subprocess.DEVNULL if quiet else None
        done = subprocess.run([*_PASSDOWN, *args], cwd=self.root, env=self.env, stdout=sink)
        if done.returncode != expect:
            raise Refused(
                f"The demo's `{args[0]}` exited {done.returncode}, not {expect}.",
                "Its output is above.",
            )


class ScriptedSession:
    """Sends `passdown hook` the events that an agent program would."""

    def __init__(self, stage: Stage, name: str) -> None:
        self._stage = stage
        self._name = name
        self.briefing = text_at(self._send("start"), "hookSpecificOutput", "additionalContext")

    def _send(self, kind: str, **fields: object) -> object:
        name = next(name for name, ours in _HOST.load("events").KINDS.items() if ours == kind)
        root = self._stage.root
        event = {"hook_event_name": name, "session_id": self._name, "cwd": str(root), **fields}
        done = subprocess.run(
            [*_PASSDOWN, "hook", _HOST.name],
            input=json.dumps(event),
            cwd=root,
            env=self._stage.env,
            capture_output=True,
            encoding="utf-8",
        )
        if done.returncode:
            raise Refused(f"The demo's hook exited {done.returncode}.", done.stderr.strip())
        return json.loads(done.stdout or "{}")

    def ask(self, request: str) -> None:
        say(styled("  person  ", dim=True), request)
        self._send("prompt", prompt=request)

    def edit(self, name: str, text: str) -> None:
        say(styled("  agent   ", dim=True), f"(edits {name})")
        call = {"tool_name": "Write", "tool_input": {"file_path": name}}
        self._send("before", **call)
        self._stage.write({name: text})
        self._send("after", **call)

    def answer(self, message: str) -> None:
        say(styled("  agent   ", dim=True), message)
        self._send("turn", last_assistant_message=message)

    def close(self) -> None:
        self._send("end")
