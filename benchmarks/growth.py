"""Time and memory at ten times the tasks, entries and sessions. Linear growth is 10."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from benchmarks.hooks import event, repeat_in_process
from benchmarks.measure import Bench, Command, Row
from benchmarks.sessions import add_tasks, start_hook


def _project(bench: Bench, scale: int) -> Path:
    root = bench.project(f"growth{scale}", 1000)
    add_tasks(root, 1000 * scale)
    kinds = ("constraint", "decision", "risk", "question", "dead-end")
    entries = [
        f"- {kinds[n % 5]}: Keep the fee of page {n} rounded half up\n" for n in range(500 * scale)
    ]
    (root / ".passdown/register.md").write_text("".join(entries))
    bench.commit(root)
    start = event(bench, root, "SessionStart", "old-ROUND", source="startup")
    repeat_in_process(bench, start, 20 * scale)
    return root


def measure(bench: Bench) -> Iterator[Row]:
    roots = [_project(bench, 1), _project(bench, 10)]
    commands = {"session start": [start_hook(bench, root) for root in roots]}
    for words in ("task list", "winddown", "status", "report"):
        commands[words] = [Command([bench.passdown, *words.split()], root) for root in roots]
    for what, (small, large) in commands.items():
        yield Row(f"{what}, ten times the size: time", bench.ratio(large, small, 7), "x", 10)
        memory = bench.megabytes(large) / bench.megabytes(small)
        yield Row(f"{what}, ten times the size: memory", memory, "x", 10)
