"""Real agent programs, each with a scratch home, a dummy key and a scripted model.

    with HOSTS["codex"](project, scratch) as host:
        host.init()
        host.run("Go on", [host.write("a.txt", "text"), host.say("Done.")])
        host.model.turns  # what the model was sent

To have something else launch the program, give it `host.env`, whose PATH holds the program, and
start the script with `host.model.play(steps)`.
"""

import contextlib
import importlib
import json
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from hosts import programs
from support.model_server import ModelServer, Step

TIMEOUT = 240
KEY = "dummy-key-for-a-scripted-model"


def require_isolation():
    others = [name for _, name in socket.if_nameindex() if name != "lo"]
    if others:
        raise RuntimeError(f"No agent is started where {others} is visible. Use `make test-hosts`.")


def wait_until(condition, describe=lambda: "It never happened."):
    deadline = time.monotonic() + TIMEOUT / 4
    while not condition():
        assert time.monotonic() < deadline, describe()
        time.sleep(0.1)


class Host:
    name = ""  # as `passdown init --host` spells it, and the program's name

    def __init__(self, project, scratch):
        require_isolation()
        self.project = Path(project)
        self.home = Path(scratch) / "home"
        self.model = ModelServer()
        self._started = []
        self.save(".gitconfig", "[user]\nname = test\nemail = test@example.invalid\n")
        (Path(scratch) / "tmp").mkdir(exist_ok=True)
        self.env = {
            "PATH": self._path(Path(scratch) / "bin"),
            "HOME": str(self.home),
            "TMPDIR": str(Path(scratch) / "tmp"),
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
            "GIT_CONFIG_NOSYSTEM": "1",
            "DO_NOT_TRACK": "1",
            **self.configure(),
        }

    def _path(self, links):
        """The pinned program comes first, so that no other copy of it is ever started."""
        pinned = programs.bin_folder(type(self).__name__.lower())
        assert (pinned / self.name).exists(), f"{pinned} is not installed. Use `make test-hosts`."
        links.mkdir(exist_ok=True)
        for tool in ("node", "git"):
            if not (links / tool).exists():
                (links / tool).symlink_to(shutil.which(tool))
        return f"{pinned}:{Path(sys.executable).parent}:{links}:/usr/bin:/bin"

    def save(self, name, content):
        """Write a file in the scratch home."""
        file = self.home / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content if isinstance(content, str) else json.dumps(content))

    def passdown(self, *args):
        """Run a command as the person would, in their own terminal."""
        done = self._finish(self.start(["passdown", *args]))
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def init(self, *options):
        return self.passdown("init", "--host", self.name, *options)

    def use_released_policy(self):
        """As in a project that 0.1.0 set up: any named file stops, and the first edit asks."""
        (self.project / "passdown.toml").write_text("")

    def start(self, command):
        require_isolation()
        process = subprocess.Popen(
            command,
            cwd=self.project,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self._started.append(process)
        return process

    def run(self, prompt, script, resume=False):
        """One headless launch, to its end. Returns the requests that offered tools."""
        self.model.play(script)
        self.last = self._finish(self.start(self.command(prompt, resume)))
        assert self.last.returncode == 0, self.last.stdout + self.last.stderr
        return self.model.turns

    def kill(self):
        """End what is running as a crash would: no hook fires."""
        for process in self._started:
            if process.poll() is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()

    def _finish(self, process):
        out, err = process.communicate(timeout=TIMEOUT)
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self.model.close()
        self.save("requests.json", [request.body for request in self.model.requests])  # to debug

    def say(self, text):
        return Step(text)

    def _absolute(self, path):
        return str(self.project / path)


class Claude(Host):
    name = "claude"

    def configure(self):
        self.save(
            ".claude.json",
            {
                "hasCompletedOnboarding": True,
                "customApiKeyResponses": {"approved": [KEY[-20:]]},
                "projects": {str(self.project): {"hasTrustDialogAccepted": True}},
            },
        )
        return {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "DISABLE_AUTOUPDATER": "1",
        }

    def command(self, prompt, resume=False):
        allow = ["--permission-mode", "acceptEdits", "--allowedTools", "Bash"]
        return ["claude", "-p", prompt, *allow, *(["--continue"] if resume else [])]

    def write(self, path, text):
        return Step(tool="Write", input={"file_path": self._absolute(path), "content": text})

    def read(self, path):
        return Step(tool="Read", input={"file_path": self._absolute(path)})

    def shell(self, command):
        return Step(tool="Bash", input={"command": command})


class Codex(Host):
    """With its default model, which calls tools from JavaScript."""

    name = "codex"

    def configure(self):
        self.save(
            ".codex/config.toml",
            f"""model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
[model_providers.scripted]
name = "scripted"
base_url = "{self.model.url}/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"
[projects.{json.dumps(str(self.project))}]
trust_level = "trusted"
""",
        )
        return {"SCRIPTED_KEY": KEY}

    def command(self, prompt, resume=False):
        unasked = ["--dangerously-bypass-hook-trust", "--dangerously-bypass-approvals-and-sandbox"]
        return ["codex", "exec", *(["resume", "--last"] if resume else []), *unasked, prompt]

    def write(self, path, text):
        lines = "".join(f"+{line}\n" for line in text.splitlines())
        return self._call(
            "apply_patch", f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch"
        )

    def read(self, path):
        return self.shell(f"cat {shlex.quote(path)}")

    def shell(self, command):
        return self._call("exec_command", {"cmd": command, "login": False})

    def _call(self, tool, argument):
        return Step(tool="exec", input=f"text(await tools.{tool}({json.dumps(argument)}))")


class Gemini(Host):
    name = "gemini"

    def configure(self):
        self.save(
            ".gemini/settings.json",
            {
                "security": {"auth": {"selectedType": "gemini-api-key"}},
                "model": {"name": "gemini-2.5-flash"},
                "privacy": {"usageStatisticsEnabled": False},
                "telemetry": {"enabled": False},
                "general": {"enableAutoUpdate": False},
            },
        )
        return {
            "GEMINI_API_KEY": KEY,
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_CLI_NO_RELAUNCH": "true",
        }

    def command(self, prompt, resume=False):
        again = ["--resume", "latest"] if resume else []
        return ["gemini", "--approval-mode", "yolo", *again, "-p", prompt]

    def write(self, path, text):
        return Step(tool="write_file", input={"file_path": path, "content": text})

    def read(self, path):
        return Step(tool="read_file", input={"file_path": path})

    def shell(self, command):
        return Step(tool="run_shell_command", input={"command": command})


class OpenCode(Host):
    name = "opencode"
    path_key, shell_tool, options = "filePath", "bash", ()

    def configure(self):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.model.url}/v1", "apiKey": KEY},
            "models": {"model": {"limit": {"context": 100_000, "output": 4_000}}},
        }
        self.save(
            ".config/opencode/opencode.json",
            {
                "model": "scripted/model",
                "autoupdate": False,
                "share": "disabled",
                "enabled_providers": ["scripted"],
                "provider": {"scripted": provider},
            },
        )
        off = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "CLAUDE_CODE")
        return {f"OPENCODE_DISABLE_{name}": "1" for name in off} | {"npm_config_offline": "true"}

    def command(self, prompt, resume=False):
        return ["opencode", "run", *self.options, *(["--continue"] if resume else []), prompt]

    def write(self, path, text):
        return Step(tool="write", input={self.path_key: self._absolute(path), "content": text})

    def read(self, path):
        return Step(tool="read", input={self.path_key: self._absolute(path)})

    def shell(self, command):
        return Step(tool=self.shell_tool, input={"command": command, "description": "A command"})


class OpenCode2(OpenCode):
    path_key, shell_tool, options = "path", "shell", ("--standalone",)


HOSTS = {host.__name__.lower(): host for host in (Claude, Codex, Gemini, OpenCode, OpenCode2)}
BY_DEFAULT = list(HOSTS)
# These have files of their own, which need `Host` from above.
for _name in ("copilot", "pi", "qwen"):
    HOSTS[_name] = getattr(importlib.import_module(f"hosts.{_name}"), _name.title())


def on(*names):
    """Run a test with each of these programs as its `host` fixture.

    With no names, it is those of this file. To keep CI short, the others run only where named:
    `on(*HOSTS)` is all of them.
    """
    return pytest.mark.parametrize("host", names or BY_DEFAULT, indirect=True)
