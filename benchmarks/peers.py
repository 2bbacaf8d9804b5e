"""Two peers from npm. They run only where there is no network but loopback."""

from __future__ import annotations

import shutil
import socket
import subprocess
from collections.abc import Iterator

from benchmarks.hooks import tool_calls
from benchmarks.measure import CHECKOUT, Bench, Command, Row

PACKAGES = ("cc-safety-net@2.4.5", "backlog.md@1.52.0")
_PREFIX = CHECKOUT / ".cache" / "peers"
_TASK = """\
---
id: TASK-{n}
title: Show the fee on page {n}
status: {status}
assignee: []
created_date: '2026-01-01 00:00'
labels: []
dependencies: []
---
"""


def install() -> None:
    if shutil.which("npm"):
        quiet = ["--no-audit", "--no-fund", "--no-package-lock", "--ignore-scripts", "--silent"]
        subprocess.run(["npm", "install", "--prefix", _PREFIX, *quiet, *PACKAGES], check=True)


def measure(bench: Bench) -> Iterator[Row]:
    node, programs = shutil.which("node"), _PREFIX / "node_modules/.bin"
    if not node or not programs.is_dir() or [name for _, name in socket.if_nameindex()] != ["lo"]:
        print("The peers are skipped: they need npm, and a network namespace to run in.")
        return
    root = bench.project("peers", 1000)
    for tool, call in tool_calls(bench, root).items():
        hook = call._replace(argv=[node, str(programs / "cc-safety-net"), "hook", "--claude-code"])
        yield Row(f"peer: cc-safety-net, pre-tool hook, {tool}", bench.ratio(hook), "x python")

    backlog = [node, str(programs / "backlog")]
    bench.run(
        Command([*backlog, "init", "bench", "--defaults", "--integration-mode", "none"], root)
    )
    bench.run(Command([*backlog, "config", "set", "remoteOperations", "false"], root))
    for n in range(1, 1001):
        text = _TASK.format(n=n, status="Done" if n <= 500 else "To Do")
        (root / f"backlog/tasks/task-{n} - Show-the-fee-on-page-{n}.md").write_text(text)
    bench.commit(root)
    listing = Command([*backlog, "task", "list", "--plain"], root)
    if bench.run(listing).stdout.count("Show the fee") != 1000:
        raise SystemExit(
            "backlog.md did not list all 1,000 tasks, so the comparison would be unfair."
        )
    yield Row(
        "peer: backlog.md, task list, 1,000 tasks", bench.ratio(listing, rounds=9), "x python"
    )
