"""Time whole processes, turn about, so that the machine's noise falls on all alike."""

from __future__ import annotations

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

CHECKOUT = Path(__file__).parent.parent
PIP = "pip==26.3.1"  # it writes the launcher, and that of an old one imports `re`
# A child's peak memory starts from its parent's, so a small process has to be the parent.
_PEAK = (
    "import os, sys; pid = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ);"
    " print(os.wait4(pid, 0)[2].ru_maxrss, file=sys.stderr)"
)


class Command(NamedTuple):
    argv: Sequence[str]
    cwd: Path
    stdin: str = ""
    code: int = 0
    before: Callable[[int], None] | None = None  # prepares each round of timing, and is not timed

    def next(self, round_: int) -> Command:
        """The command for one round of timing, with ROUND in its input made the round's number."""
        if self.before:
            self.before(round_)
        return self._replace(stdin=self.stdin.replace("ROUND", str(round_)))


class Row(NamedTuple):
    what: str
    value: float
    unit: str
    target: float | None = None


def add_tasks(root: Path, count: int) -> None:
    """Half are done, with an attempt and evidence, as in a project that is under way."""
    (root / ".passdown/tasks").mkdir(parents=True, exist_ok=True)
    time = "2026-01-01T00:00:00.000Z"
    for n in range(count):
        task = {"format": 1, "id": f"T{n}", "title": f"Show the fee on page {n}", "status": "open"}
        task |= {"order": n + 1, "check": f"pytest -k T{n}", "after": [f"T{n - 1}"] if n else []}
        if n < count // 2:
            proof = {"command": task["check"], "revision": "tree-sha256:" + "0" * 32, "time": time}
            attempt = {"time": time, "result": "passed", "notes": "Added the fee line. " * 10}
            task |= {"status": "done", "evidence": proof, "attempts": [attempt]}
        (root / f".passdown/tasks/T{n}.json").write_text(json.dumps(task, indent=2))


class Bench:
    """A scratch folder with passdown installed as a user has it, and a cleared environment."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        venv = folder / "venv"
        self.python, self.passdown = str(venv / "bin/python"), str(venv / "bin/passdown")
        self.bundled_launcher = f"{self.passdown}-bundled"  # from the pip that came with Python
        self.git = shutil.which("git") or "git"
        path = os.pathsep.join([str(venv / "bin"), os.path.dirname(self.git), os.defpath])
        self.env = {"HOME": str(folder), "PATH": path, "LANG": "C.UTF-8"}
        self.baseline = Command([self.python, "-c", "pass"], folder)

    def install(self) -> None:
        subprocess.run(
            [sys.executable, "-m", "venv", "--without-pip", self.folder / "venv"], check=True
        )
        pip = [sys.executable, "-m", "pip", "-q", "--disable-pip-version-check"]
        install = [*pip, "--python", self.python, "install"]
        subprocess.run([*install, "-c", CHECKOUT / "constraints.txt", CHECKOUT], check=True)
        os.rename(self.passdown, self.bundled_launcher)
        subprocess.run([*pip, "install", "--target", self.folder / "pip", PIP], check=True)
        subprocess.run(
            [*install, "--force-reinstall", "--no-deps", CHECKOUT],
            env=os.environ | {"PYTHONPATH": str(self.folder / "pip")},
            check=True,
        )
        (self.folder / ".gitconfig").write_text(
            "[user]\nname = bench\nemail = bench@example.invalid\n"
        )

    def run(self, command: Command) -> subprocess.CompletedProcess[str]:
        done = subprocess.run(
            command.argv,
            cwd=command.cwd,
            input=command.stdin,
            env=self.env,
            capture_output=True,
            text=True,
        )
        if done.returncode != command.code or "passdown failed" in done.stdout:
            raise SystemExit(
                f"{command.argv} exited {done.returncode}:\n{done.stdout}{done.stderr}"
            )
        return done

    def seconds(self, command: Command) -> float:
        started = time.perf_counter()
        self.run(command)
        return time.perf_counter() - started

    def ratio(self, command: Command, against: Command | None = None, rounds: int = 40) -> float:
        pair = (command, against or self.baseline)
        times = [[self.seconds(each.next(n)) for each in pair] for n in range(rounds + 1)][1:]
        ours, theirs = (statistics.median(column) for column in zip(*times, strict=True))
        return ours / theirs

    def megabytes(self, command: Command) -> float:
        argv = [self.python, "-S", "-c", _PEAK, *command.argv]
        peak = int(self.run(command._replace(argv=argv, code=0)).stderr.split()[-1])
        return peak / (1024**2 if sys.platform == "darwin" else 1024)

    def project(self, name: str, files: int, winddown: str = "session") -> Path:
        """A committed repository with a sealed handoff."""
        root = self.folder / name
        for n in range(files):
            file = root / f"src/package{n // 100}/module{n}.py"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(f"VALUE = {n}\n")
        (root / "passdown.toml").write_text(
            '[permissions]\ndeny = ["write:migrations/**", "run:git push*"]\n'
            f'[policy]\nwinddown = "{winddown}"\n'
        )
        (root / "SESSION.md").write_text(
            "## Current status\nHalf done.\n## What happened this session\n- Began `module0.py`.\n"
            "## Next session should\nFinish it.\n## Constraints and risks\n- Keep the API.\n"
        )
        self.run(Command([self.git, "init", "-q"], root))
        self.commit(root)
        self.run(Command([self.passdown, "winddown"], root))
        self.commit(root)
        return root

    def commit(self, root: Path) -> None:
        time.sleep(1.1)  # git rereads every file that is as new as its index
        for arguments in (["add", "-A"], ["-c", "gc.auto=0", "commit", "-qm", "Save"]):
            self.run(Command([self.git, *arguments], root))
