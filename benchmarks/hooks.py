"""The hooks that run before every tool call, at every prompt and at the end of every turn."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.measure import Bench, Command, Row, add_tasks

_REPEAT = """
import io, sys
from passdown.hooks.fast_path import answer
event = sys.stdin.read()
for n in range(int(sys.argv[1])):
    assert answer("claude", io.BytesIO(event.replace("ROUND", str(n)).encode()))[0] == 0
"""
EDITED = "src/package0/module7.py"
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


class Conversation:
    """A session whose transcript grows as Claude Code's does."""

    def __init__(self, bench: Bench, root: Path, name: str = "s") -> None:
        self._bench = bench
        self._root = root
        self._transcript = bench.folder / f"{root.name}-{name}.jsonl"
        self._transcript.touch()
        send = partial(event, bench, root, session=name, transcript_path=str(self._transcript))
        bench.run(send("SessionStart", source="startup"))
        self.prompt = send("UserPromptSubmit", prompt="What does page ROUND show?")
        self.end = send("Stop", last_assistant_message="Page ROUND shows the fee.")
        self._write = send("PreToolUse", tool_name="Write", tool_input={"file_path": EDITED})

    def ask(self, round_: int) -> None:
        """A turn, up to its end."""
        self._bench.run(self.prompt.next(round_))
        usage = {"input_tokens": 20_000 + 100 * round_, "output_tokens": 100}
        message = {"id": f"m{round_}", "usage": usage, "content": "The fee. " * 500}
        with self._transcript.open("a") as file:
            print(json.dumps({"type": "assistant", "message": message}), file=file)

    def edit(self, round_: int) -> None:
        (self._root / EDITED).write_text(f"VALUE = {round_} + 1\n")
        time.sleep(0.05)  # nobody is quicker, and a file that was just written is read again

    def work(self, round_: int) -> None:
        """A turn in which the agent edits a file, up to its end."""
        self.ask(round_)
        self._bench.run(self._write)
        self.edit(round_)

    def work_to_end(self, round_: int) -> None:
        self.work(round_ + 1000)
        self._bench.run(self.end.next(round_))


def _turns(bench: Bench) -> Iterator[Row]:
    root = bench.project("turns", 1000, winddown="due")
    add_tasks(root, 1000)
    bench.commit(root)
    for label, hook, before, target in (
        ("prompt hook, 1,000 files and tasks", "prompt", "", 4),
        ("prompt hook, after a turn that edited a file", "prompt", "work_to_end", 4),
        ("prompt hook, after the person edited a file", "prompt", "edit", 4),
        ("end of a turn that changed nothing", "end", "ask", 4),
        ("end of a turn that edited a file", "end", "work", None),
    ):
        bench.run(Command([bench.passdown, "prune", "--trail"], root))
        talk = Conversation(bench, root, f"{hook}-{before}")
        command = getattr(talk, hook)._replace(before=getattr(talk, before, None))
        yield Row(label, bench.ratio(command), "x python", target)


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
    bundled = calls["Write"]._replace(argv=[bench.bundled_launcher, "hook", "claude"])
    label = "pre-tool, file tool, installed by the pip of this Python"
    yield Row(label, bench.ratio(bundled, rounds=100), "x python", 1.5)
    yield from _turns(bench)
