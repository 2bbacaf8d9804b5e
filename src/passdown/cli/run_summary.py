"""What a run says when it ends."""

from __future__ import annotations

from passdown.base.text import listing, one_line, plural
from passdown.cli.merge_step import merge_step
from passdown.cli.output import say, styled, talk
from passdown.cli.task_display import (
    STATUS_COLOURS,
    flag_lines,
    say_need,
    task_line,
)
from passdown.handoff.register import Register
from passdown.harness.review.attention import (
    Need,
    gist,
    is_held,
    last_attempt,
    lost_tests,
    need_of,
    to_review,
)
from passdown.harness.review.work import Work, work_of
from passdown.harness.run import Reason, Summary, Update
from passdown.project import Project
from passdown.report.figures import spending, tally
from passdown.tasks.files import TaskBook
from passdown.tasks.task import Task
from passdown.tasks.wording import proof_in_words

_PLAIN_SHOWN = 30  # of the done tasks with no flag, and of side effects


def _need_of_open(book: TaskBook, task: Task, reason: Reason) -> Need:
    if reason == "blocked" and (blockers := book.blockers(task)):
        return Need(f"It comes after {listing(blockers)}.", f"passdown task show {blockers[0]}")
    if reason == "check could not run":
        return Need(
            f"Its check could not run: `{one_line(task.check)}`",
            f"passdown task edit {task.id} --check CMD",
        )
    return Need(last_attempt(task), f"passdown run --task {task.id}")


def _say_finished(heading: str, colour: str, tasks: list[Task], work: dict[str, Work]) -> None:
    if not tasks:
        return
    say(styled(f"\n{heading}", colour, bold=True))
    width = max(len(task.id) for task in tasks)
    plain = 0
    for task in tasks:
        if task.status == "done" and not task.flags:
            plain += 1
            if plain > _PLAIN_SHOWN:
                continue
        say(*task_line(task, width, str(work[task.id])))
        if task.status == "claimed" and not lost_tests(task):
            say("  ", proof_in_words(task))
        for line in flag_lines(task):
            say(line)
    if plain > _PLAIN_SHOWN:
        say(f"And {plain - _PLAIN_SHOWN:,} more, with no flag.")


def _say_unfinished(project: Project, summary: Summary) -> None:
    unfinished = [task for task in summary.tasks if not task.finished]
    if not unfinished:
        return
    say(styled("\nNot finished:", bold=True))
    book, entries = TaskBook(project.root), Register(project.root).in_force
    untried = []
    for task in unfinished:
        reason = summary.reasons[task.id]
        if is_held(task):
            say_need(task, need_of(task, entries))
        elif reason == "not reached" and not task.attempts:
            untried.append(task.id)  # the halt's own message says what to do
        else:
            say_need(task, _need_of_open(book, task, reason))
    if untried:
        say(f"Still open when the run ended: {listing(untried, 30)}.")


def _say_side_effects(updates: list[Update]) -> None:
    """Again, since a night's events have scrolled away, and no task's diff shows these."""
    lines = list(dict.fromkeys(f"{update.task}: {gist(update.text)}" for update in updates))
    if not lines:
        return
    say(styled("\nAlso during the sessions:", "yellow", bold=True))
    for line in lines[:_PLAIN_SHOWN]:
        say(line)
    if len(lines) > _PLAIN_SHOWN:
        say(f"And {len(lines) - _PLAIN_SHOWN:,} more, among the warnings above.")


def print_pilot_summary(project: Project, summary: Summary) -> None:
    unfinished = [task for task in summary.tasks if not task.finished]
    noted = [task for task in unfinished if task.pilot_notes]
    say(styled("\nThis was a read-only pilot: no work was done, and no attempt spent.", bold=True))
    say(f"{plural(summary.sessions, 'session')}, {spending(summary.usage, summary.seconds)}.")
    if noted:
        say(f"Notes are kept for {listing([task.id for task in noted], 30)}.")
    if unread := [t.id for t in unfinished if t.status == "open" and not t.pilot_notes]:
        say(f"No notes yet for {listing(unread, 30)}. The same command tries only those.")
    if held := list(filter(is_held, unfinished)):
        say(styled("\nWaiting for you:", bold=True))
        entries = Register(project.root).in_force
        for task in held:
            say_need(task, need_of(task, entries))
    _say_side_effects(summary.side_effects)
    if summary.halted:
        talk(styled(f"\n{summary.halted}", "yellow"))
    if noted:
        say(f"\nTo read the notes: `passdown task show {noted[0].id}`")
        say("To have the work done from them, run with a release, or without --gate.")


def print_summary(project: Project, summary: Summary) -> None:
    finished = to_review(task for task in summary.tasks if task.finished)
    work = work_of(project, finished)
    lost = list(filter(lost_tests, finished))
    _say_finished("Old tests are now skipped or gone:", "red", lost, work)
    say()
    say(styled(f"{plural(len(summary.tasks), 'task')}: {tally(summary.tasks)}.", bold=True))
    say(f"{plural(summary.sessions, 'session')}, {spending(summary.usage, summary.seconds)}.")
    if summary.reopened:
        say(f"Reopened, since their checks fail now: {listing(summary.reopened, 30)}.")
    for status, heading in (("claimed", "Claimed, and not proved:"), ("done", "Done, and proved:")):
        group = [task for task in finished if task.status == status and not lost_tests(task)]
        _say_finished(heading, STATUS_COLOURS[status], group, work)
    _say_unfinished(project, summary)
    _say_side_effects(summary.side_effects)
    if summary.halted:
        talk(styled(f"\n{summary.halted}", "yellow"))
    if finished:
        say(f"\nTo accept or reject the work of {plural(len(finished), 'task')}: `passdown review`")
        if step := merge_step(project):
            say(step)
