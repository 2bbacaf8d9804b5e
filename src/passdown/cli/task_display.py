"""A task and its work, as the commands show them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cache
from typing import TYPE_CHECKING, Any

import msgspec

from passdown.base.text import one_line, plural
from passdown.cli.output import Styled, say, styled, verbatim
from passdown.harness.review.attention import Need, awaits_review, lost_tests
from passdown.tasks.task import Task

if TYPE_CHECKING:
    from passdown.harness.review.work import Work

STATUS_COLOURS = {"done": "green", "claimed": "cyan", "waiting": "yellow", "stuck": "red"}
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def task_json(task: Task) -> dict[str, Any]:
    return msgspec.structs.asdict(task)


def work_json(work: Work) -> dict[str, Any]:
    commits = [commit.id for commit in work.commits]
    return {
        "commit": commits[0] if commits else None,
        "commits": commits,
        "files": work.files,
        "size": {"files": len(work.files), "added": work.added, "removed": work.removed},
    }


@cache
def _status_cell(status: str) -> Styled:
    return styled(f"{status:<8}", STATUS_COLOURS.get(status))


def task_line(task: Task, width: int = 0, aside: str = "") -> tuple[str, ...]:
    return (
        f"{task.id:<{width}}  ",
        _status_cell(task.status),
        one_line(task.title, 90),
        styled(f"  ({aside})", dim=True) if aside else "",
    )


def flags_in_brief(task: Task) -> str:
    """The gravest, until a person has accepted the work."""
    if not task.flags or not awaits_review(task):
        return ""
    more = f" And {plural(len(task.flags) - 1, 'more flag')}." if task.flags[1:] else ""
    return one_line(task.flags[0], 120) + more


def flag_lines(task: Task) -> list[Styled]:
    colour = "red" if lost_tests(task) else "yellow"
    return [styled(f"  ! {one_line(flag, 1000)}", colour) for flag in task.flags]


def diff_lines(diff: str) -> list[Styled]:
    lines = diff.removesuffix("\n").replace("\r\n", "\n").split("\n")
    return [verbatim(line, _DIFF_COLOURS.get(line[:1])) for line in lines]


def say_facts(facts: Iterable[tuple[str, str]], out: Callable[..., None] = say) -> None:
    """Pairs of a label and a value; those with no value are left out."""
    for label, value in facts:
        if value:
            out(styled(f"  {label:<11}", dim=True), value.replace("\n", "\n" + " " * 13))


def say_need(task: Task, need: Need) -> None:
    say(*task_line(task))
    say("  ", need.why)
    say("  ", styled("next: ", dim=True), need.command)
