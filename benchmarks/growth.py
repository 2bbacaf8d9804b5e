"""Time and memory at ten times the usual size of what piles up. Linear growth is 10."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from benchmarks.hooks import event, repeat_in_process
from benchmarks.measure import Bench, Command, Row, add_tasks
from benchmarks.sessions import start_hook

_COMPARE_REPORTS = """
from pathlib import Path
from passdown.tasks import junit
before, after = (junit.read_reports([Path(name)], Path.cwd()) for name in ("0.xml", "1.xml"))
assert junit.lost(before, after) and junit.newly_failing(before, after)
"""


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


def _start_after_trail(bench: Bench, scale: int) -> Command:
    root = bench.project(f"trail{scale}", 10)
    for n in range(3 * scale):
        request = f"Show the fee on page ROUND of part {n}. " * 10
        prompt = event(bench, root, "UserPromptSubmit", f"old-{n}", prompt=request)
        repeat_in_process(bench, prompt, 5)
    return start_hook(bench, root)


def _proof(bench: Bench, scale: int) -> Command:
    """Of every ten tests, the second run fails one, skips one and has moved one."""
    folder = bench.folder / f"proof{scale}"
    folder.mkdir()
    for run, outcomes in enumerate(({}, {0: "<failure/>", 1: "<skipped/>"})):
        cases = []
        for n in range(2000 * scale):
            group = "moved" if run and n % 10 == 2 else f"module{n // 20}"
            outcome = outcomes.get(n % 10, "")
            cases.append(f'<testcase classname="{group}" name="test_{n}">{outcome}</testcase>')
        (folder / f"{run}.xml").write_text(f"<testsuite>{''.join(cases)}</testsuite>")
    return Command([bench.python, "-c", _COMPARE_REPORTS], folder)


def _review(bench: Bench, scale: int) -> Command:
    """Each finished task has a commit."""
    finished = 20 * scale
    root = bench.project(f"review{scale}", finished)
    add_tasks(root, 2 * finished)
    for n in range(finished):
        (root / f"src/package{n // 100}/module{n}.py").write_text("VALUE = 'fee'\n")
        message = f"Show the fee\n\nPassdown-Task: T{n}"
        bench.run(Command([bench.git, "-c", "gc.auto=0", "commit", "-qam", message], root))
    bench.commit(root)
    return Command([bench.passdown, "review"], root)


def measure(bench: Bench) -> Iterator[Row]:
    roots = [_project(bench, 1), _project(bench, 10)]
    commands = {"session start": [start_hook(bench, root) for root in roots]}
    for words in ("task list", "winddown", "status", "report"):
        commands[words] = [Command([bench.passdown, *words.split()], root) for root in roots]
    for what, prepare in (("trail", _start_after_trail), ("proof", _proof), ("review", _review)):
        commands[what] = [prepare(bench, 1), prepare(bench, 10)]
    for what, (small, large) in commands.items():
        yield Row(f"{what}, ten times the size: time", bench.ratio(large, small, 7), "x", 10)
        memory = bench.megabytes(large) / bench.megabytes(small)
        yield Row(f"{what}, ten times the size: memory", memory, "x", 10)
