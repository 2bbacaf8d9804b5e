"""What a run shows while it works."""

from __future__ import annotations

import os
import select
import sys
import threading
import time
from typing import TYPE_CHECKING, NamedTuple, Self

from passdown.agents.protocol import Usage
from passdown.base.text import one_line
from passdown.cli.output import Styled, as_wished, styled, talk
from passdown.cli.task_display import (
    STATUS_COLOURS,
    diff_lines,
    flag_lines,
    say_facts,
)
from passdown.harness.attempt_log import attempt_name
from passdown.harness.review.attention import (
    gist,
    last_message,
)
from passdown.harness.run import Update
from passdown.report.figures import RESULT_COLOURS, count, dollars, duration, spending
from passdown.tasks.task import Task

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.live import Live


class _Row(NamedTuple):
    attempt: int
    title: str
    started: float
    usage: Usage = Usage()
    paused: bool = False


class Display:
    """On a terminal, a row for each running task under the events; otherwise the events alone."""

    def __init__(self, cancel: threading.Event | None = None) -> None:
        """`cancel` ends the wait for an answer to a review."""
        self._cancel = cancel or threading.Event()
        self.deadline: float | None = None  # so does this moment, by `time.monotonic()`
        self._lock = threading.Lock()
        self._rows: dict[str, _Row] = {}
        self._live: Live | None = None
        self._held: list[Styled] | None = None  # events that came while a person was being asked

    def __enter__(self) -> Self:
        self._start()
        return self

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._stop()

    def _start(self) -> None:
        if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
            return
        from rich.console import Console
        from rich.live import Live

        self._live = Live(
            console=Console(stderr=True),
            get_renderable=self._table,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._live.start()

    def _stop(self) -> None:
        if self._live:
            self._live.stop()
            self._live = None

    def _table(self) -> RenderableType:
        """Takes no lock of ours: rich calls it while holding its own."""
        from rich.console import Group
        from rich.table import Table
        from rich.text import Text

        rows = self._rows.copy()
        if not rows:
            return Group()
        table = Table(box=None, pad_edge=False, header_style="dim", expand=True)
        table.add_column("task", no_wrap=True, style="bold", max_width=24)
        for heading in ("attempt", "turns", "tokens", "cost", "time"):
            table.add_column(heading, justify="right", no_wrap=True)
        table.add_column(no_wrap=True, ratio=1)
        for task, row in rows.items():
            usage, elapsed = row.usage, duration(time.monotonic() - row.started)
            figures = (count(usage.turns), count(usage.tokens), dollars(usage.cost), elapsed)
            title = f"(paused) {row.title}" if row.paused else row.title
            table.add_row(*map(Text, (task, str(row.attempt or "pilot"), *figures, title)))
        return table

    def _print(self, line: Styled) -> None:
        if self._held is not None:
            self._held.append(line)
        elif self._live:
            from rich.text import Text

            self._live.console.print(Text.from_ansi(as_wished(line)), soft_wrap=True)
        else:
            talk(line)

    def update(self, update: Update) -> None:
        with self._lock:
            row = self._rows.get(update.task)
            if update.kind == "began":
                title = one_line(update.text)
                self._rows[update.task] = _Row(update.attempt, title, time.monotonic())
            elif row and update.kind == "usage":
                self._rows[update.task] = row._replace(usage=update.usage, paused=False)
            elif row and update.kind == "paused":
                self._rows[update.task] = row._replace(paused=True)
            elif row and update.kind in ("ended", "closed"):
                del self._rows[update.task]
            if update.kind != "usage" and not (self._live and update.kind == "began"):
                self._print(_event_line(update, time.monotonic() - row.started if row else None))

    def review(self, task: Task, diff: str) -> bool | str | None:
        """True commits the work, False or a reason sends it back, None leaves it waiting."""
        with self._lock:
            self._stop()
            self._held = []
        try:
            _show_work(task, diff)
            return self._decision(task)
        finally:
            with self._lock:
                held, self._held = self._held, None
                for line in held or ():
                    self._print(line)
                self._start()

    def _decision(self, task: Task) -> bool | str | None:
        while (answer := self._ask(f"Commit {task.id}? [y/n] ")) is not None:
            if answer.lower() in ("y", "yes"):
                return True
            if answer.lower() in ("n", "no"):
                return self._ask("Why not? The next attempt is told (optional): ") or False
        return None

    def _is_over(self) -> bool:
        late = self.deadline is not None and time.monotonic() >= self.deadline
        return late or self._cancel.is_set()

    def _ask(self, question: str) -> str | None:
        """None at the end of input, or once the run is cancelled or out of time."""
        print(question, end="", file=sys.stderr, flush=True)
        try:
            typed = sys.stdin is not None and sys.stdin.isatty()
            while typed and not self._is_over() and not _key_waits():
                pass
            line = "" if sys.stdin is None or self._is_over() else sys.stdin.readline()
        except (OSError, ValueError):  # closed, as under nohup, or not text
            typed, line = False, ""
        if not (typed and line):
            talk()
        return line.strip() if line else None


def _key_waits() -> bool:
    """Whether the terminal has input, after a moment's wait for it."""
    if sys.platform == "win32":
        import msvcrt

        time.sleep(0.1)
        return msvcrt.kbhit()
    return bool(select.select([sys.stdin], [], [], 0.1)[0])


def _event_line(update: Update, seconds: float | None) -> Styled:
    text = gist(update.text)
    parts = [styled(update.task, bold=True)] if update.task else []
    if update.kind == "began":
        parts.append(styled(f"{attempt_name(update.attempt)} began:", dim=True))
    elif update.kind == "ended":
        parts.append(styled(attempt_name(update.attempt)))
        parts.append(styled(update.status, RESULT_COLOURS.get(update.status, "yellow")))
        parts.append(styled(f"({spending(update.usage, seconds)})", dim=True))
    elif update.kind == "closed":
        parts.append(styled(f"{update.status}:", STATUS_COLOURS.get(update.status), bold=True))
    elif update.kind != "info":
        parts.append(styled(f"{update.kind}:", "yellow"))
    return Styled(" ".join([*parts, text]).rstrip())


def _show_work(task: Task, diff: str) -> None:
    talk(styled(f"\nReview {task.id}: {one_line(task.title)}", bold=True))
    for line in diff_lines(diff or "It changed no file."):
        talk(line)
    say_facts([("message", last_message(task))], talk)
    for line in flag_lines(task):
        talk(line)
