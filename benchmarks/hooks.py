"""The hooks that run before every tool call, at every prompt and at the end of every turn."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Bench, Command, Row, add_tasks

_REPEAT = """
import io, sys
from passdown.hooks.fast_path import answer
event = sys.stdin.read()
for n in range(int(sys.argv[1])):
    assert answer("claude", io.BytesIO(event.replace("ROUND", str(n)).encode()))[0] == 0
"""
SHELL = "cd src && grep -rn 'late fee' . | sort > /tmp/fees.txt; git log -3 && pytest -q 2>&1"


def event(bench: Bench, root: Path, name: str, session: str = "s", **fields: object) -> Command:
    payload = {"session_id": session, "cwd": str(root), "hook_event_name": name, **fields}
    return Command([bench.passdown, "hook", "claude"], root, json.dumps(payload))


def tool_calls(bench: Bench, root: Path) -> dict[str, Command]:
    inputs = {
        "Write": {"file_path": "src/new.py", "content": "x" * 2000},
        "Bash": {"command": SHELL},
    }
    return {
        tool: event(bench, root, "PreToolUse", tool_name=tool, tool_input=given)
        for tool, given in inputs.items()
    }


def repeat_in_process(bench: Bench, hook: Command, times: int) -> None:
    """The same work as so many calls of the hook, without starting Python for each."""
    bench.run(hook._replace(argv=[bench.python, "-c", _REPEAT, str(times)]))


def _turns(bench: Bench) -> Iterator[Row]:
    root = bench.project("turns", 1000)
    add_tasks(root, 1000)
    bench.commit(root)
    bench.run(event(bench, root, "SessionStart", source="startup"))
    prompt = event(bench, root, "UserPromptSubmit", prompt="What does page ROUND show?")
    yield Row("prompt hook, 1,000 files and tasks", bench.ratio(prompt), "x python", 4)
    end = event(bench, root, "Stop", last_assistant_message="Page ROUND shows the fee.")
    yield Row("end of a turn that changed nothing", bench.ratio(end), "x python", 4)


def measure(bench: Bench) -> Iterator[Row]:
    for files, earlier_calls in ((100, 0), (20_000, 10_000)):
        root = bench.project(f"hooks{files}", files)
        bench.run(event(bench, root, "SessionStart", source="startup"))
        calls = tool_calls(bench, root)
        for call in calls.values():
            repeat_in_process(bench, call, earlier_calls // 2)
        for tool, what, target in (("Write", "file tool", 1.5), ("Bash", "shell command", 2.2)):
            label = f"pre-tool, {what}, {files:,} files, {earlier_calls:,} calls in"
            yield Row(label, bench.ratio(calls[tool], rounds=100), "x python", target)
            yield Row(label, bench.megabytes(calls[tool]), "MB", 25)
    yield from _turns(bench)
