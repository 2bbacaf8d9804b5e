"""What the harness adds to a session, and what --jobs saves."""

from __future__ import annotations

from collections.abc import Iterator

from benchmarks.measure import Bench, Command, Row


def _run_seconds(bench: Bench, name: str, tasks: int, work: float, jobs: int) -> float:
    root = bench.project(name, 1000)
    for n in range(tasks):
        add = ["task", "add", f"Task {n}", "--id", f"T{n}", "--check", f"test -f T{n}"]
        bench.run(Command([bench.passdown, *add], root))
    agent = f"sleep {work}; touch $PASSDOWN_TASK"
    return bench.seconds(
        Command([bench.passdown, "run", "--agent-command", agent, f"-j{jobs}"], root)
    )


def measure(bench: Bench) -> Iterator[Row]:
    overhead = _run_seconds(bench, "instant", 20, 0, 1) / 20
    yield Row("harness, added to a session, 1,000 files", overhead, "s", 0.5)
    serial, parallel = (_run_seconds(bench, f"jobs{jobs}", 8, 5, jobs) for jobs in (1, 4))
    yield Row("eight 5-second tasks with --jobs 4", parallel / serial, "x serial", 0.35)
