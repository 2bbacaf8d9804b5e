"""The body of a pull request for the tasks' work, in Markdown."""

from __future__ import annotations

import re

from passdown.base.text import listing, one_line, plural, printable
from passdown.handoff.register import Register
from passdown.harness.review.attention import (
    awaits_review,
    is_held,
    last_message,
    lost_tests,
    need_of,
)
from passdown.harness.review.work import Work, work_of
from passdown.project import Project
from passdown.report.figures import tally
from passdown.report.scrub import Scrubber
from passdown.system.branches import branch_refs, default_branch
from passdown.tasks.task import Task
from passdown.tasks.wording import proof_in_words

_BODY_LIMIT = 60_000  # GitHub takes 65,536 characters
_HELD_SHOWN = 20


def _unmerged(project: Project) -> set[str]:
    """This branch's commits that the default branch lacks; on that one, those not yet pushed."""
    git = project.git
    if git is None:
        return set()
    default = default_branch(git) or ""
    base = "@{upstream}" if default == git.branch() else branch_refs(git).get(default)
    if base is None:
        return set()
    return set((git.ask("rev-list", f"{base}..HEAD") or "").split())


def _in_the_request(project: Project, finished: list[Task], work: dict[str, Work]) -> list[Task]:
    """Accepting a task does not take it out of its branch's pull request."""
    unmerged = _unmerged(project)
    ahead = [task for task in finished if any(c.id in unmerged for c in work[task.id].commits)]
    return ahead or list(filter(awaits_review, finished))


class _Markdown:
    """Others' words as text that renders as itself, and notifies nobody."""

    def __init__(self, project: Project) -> None:
        self._scrubber = Scrubber(project.root)

    def line(self, text: str) -> str:
        pieces = re.split(r"(?<!`)(`[^`]+`)(?!`)", one_line(self._scrubber.text(text), 1100))
        for index in range(0, len(pieces), 2):
            escaped = re.sub(r"[\\`*\[\]<&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", pieces[index])
            pieces[index] = re.sub(r"[@#](?=\w)", "\\g<0>&#8203;", escaped)
        return "".join(pieces)

    def block(self, text: str) -> str:
        text = printable(self._scrubber.text(text))
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
        return f"{fence}text\n{text}\n{fence}"


def _section(markdown: _Markdown, task: Task, work: Work) -> str:
    accepted = ", accepted by a person" if task.approved else ""
    lines = [
        f"### {markdown.line(task.title)}",
        "",
        f"- `{task.id}` is **{task.status}**{accepted} ({work})",
        f"- {markdown.line(proof_in_words(task))}",
        *(f"- **Flag:** {markdown.line(flag)}" for flag in task.flags),
    ]
    if message := last_message(task):
        lines += ["", "The agent's message:", "", markdown.block(message)]
    return "\n".join(lines)


def pull_request_body(project: Project, tasks: list[Task]) -> str:
    """Blank if no work is new."""
    finished = [task for task in tasks if task.finished]
    work = work_of(project, finished)
    chosen = _in_the_request(project, finished, work)
    if not chosen:
        return ""
    markdown = _Markdown(project)
    parts = [f"{plural(len(chosen), 'task')}: {tally(chosen)}."]
    if any(task.status == "claimed" for task in chosen):
        parts[0] += " Nothing proves a claimed one."
    for task in chosen:
        if lost := markdown.line(listing(lost_tests(task), 5)):
            parts.append(f"**Warning:** `{task.id}` removes or skips old tests: {lost}.")
    ending = []
    if held := list(filter(is_held, tasks)):
        entries = Register(project.root).in_force
        rows = [
            f"- `{task.id}` is {task.status}: {markdown.line(task.title)}."
            f" {markdown.line(one_line(need_of(task, entries).why, 300))}"
            for task in held[:_HELD_SHOWN]
        ]
        ending = [f"### Not included: {plural(len(held), 'unfinished task')}", "\n".join(rows)]
    room = _BODY_LIMIT - sum(map(len, parts + ending))
    for number, task in enumerate(chosen):
        section = _section(markdown, task, work[task.id])
        room -= len(section) + 2
        if room < 0:
            parts.append(f"There is no room here for {plural(len(chosen) - number, 'more task')}.")
            break
        parts.append(section)
    return "\n\n".join(parts + ending)
