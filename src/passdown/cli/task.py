"""`passdown task`: the work that the harness goes through."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from passdown.base.errors import PassdownError
from passdown.base.text import listing, plural
from passdown.cli import output
from passdown.cli.options import directory, directory_option, json_option, wants_json
from passdown.cli.output import say, styled, talk
from passdown.cli.task_display import (
    diff_lines,
    flag_lines,
    flags_in_brief,
    say_facts,
    task_json,
    task_line,
    work_json,
)
from passdown.harness.review.attention import awaits_review, lost_tests
from passdown.store.root import project_root
from passdown.tasks.branches import elsewhere
from passdown.tasks.files import TaskBook
from passdown.tasks.task import PERSON, Task
from passdown.tasks.wording import proof_in_words

if TYPE_CHECKING:
    from passdown.project import Project

id_argument = click.argument("task_id", metavar="ID")


def _report(task: Task, said: str = "") -> None:
    if not output.as_json(task_json(task)):
        say(*task_line(task))
    if said:
        talk(said)


def _warn(project: Project, task: Task) -> None:
    from passdown.harness.task_actions import warnings_for

    for warning in warnings_for(project, task):
        talk(styled("warning: ", "yellow"), warning)


def _find(project: Project, task_id: str) -> Task:
    book = TaskBook(project.root)
    if book.find(task_id) is None and (hint := elsewhere(book, task_id)):
        raise PassdownError(f"There is no task `{task_id}` on this branch.", hint)
    return book.get(task_id)


def _project() -> Project:
    from passdown.project import Project  # like the harness, only for the commands that need it

    return Project(directory())


def _for_reading() -> Project:
    """Broken settings do not keep anyone from reading the tasks."""
    from passdown.project import Project
    from passdown.settings import Settings

    try:
        return Project(directory())
    except PassdownError:
        return Project(directory(), settings=Settings())


@click.group()
@directory_option
def task() -> None:
    """Add, list and look after tasks.

    A task is open, waiting (on a person), stuck, claimed (finished, but nothing proves it) or done.

    \b
    Examples:
      passdown task add "Show the fee" --check "pytest -q tests/test_fee.py" --protect "tests/**"
      passdown task list
    """


def _fields(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option(
            "--long/--no-long", default=None, help="Let attempts continue one conversation."
        ),
        click.option("--turns", type=click.IntRange(0), help="Its own turn budget for a session."),
        click.option("--details", metavar="TEXT", help="More for the briefing. Never executed."),
        click.option(
            "--protect", metavar="GLOB", multiple=True, help="Files that it may not change."
        ),
        click.option("--after", metavar="ID", multiple=True, help="A task that must finish first."),
        click.option("--check", metavar="CMD", help="Fails before the work, and passes after it."),
    ):
        command = option(command)
    return directory_option(json_option(command))


@task.command()
@click.argument("title")
@click.option("--id", "task_id", default="", help="Its id; by default a random one.")
@_fields
def add(title: str, task_id: str, **fields: Any) -> None:
    """Add a task at the end of the order."""
    from passdown.harness.task_actions import add_task
    from passdown.records.caller import caller

    project = _project()
    given = {name: value for name, value in fields.items() if value is not None}
    added = add_task(
        project, title, task_id, proposed=caller(project, "task add") == "agent", **given
    )
    unchecked = "" if added.check else "It has no --check, so it can only be claimed, never done."
    _report(
        added,
        f"It waits for a person: `passdown task approve {added.id}`."
        if added.waits_for
        else unchecked,
    )
    _warn(project, added)


@task.command()
@id_argument
@click.option("--title", metavar="TEXT")
@click.option("--order", type=int, help="Its place; lower goes first.")
@click.option("--not-after", metavar="ID", multiple=True, help="Remove a dependency.")
@click.option("--unprotect", metavar="GLOB", multiple=True, help="Remove a protected glob.")
@_fields
def edit(
    task_id: str, not_after: tuple[str, ...], unprotect: tuple[str, ...], **fields: Any
) -> None:
    """Change a task. --after and --protect add to what it has."""
    from passdown.harness.task_actions import edit_task

    project = _project()
    book = TaskBook(project.root)
    old = book.get(task_id)
    changes = {name: value for name, value in fields.items() if value not in (None, ())}
    if not_after or "after" in changes:
        kept = [name for name in old.after if name not in not_after and book.find(name)]
        changes["after"] = [*kept, *fields["after"]]
    changes["protect"] = [
        g for g in dict.fromkeys([*old.protect, *fields["protect"]]) if g not in unprotect
    ]
    edited = edit_task(project, task_id, **changes)
    _report(edited)
    _warn(project, edited)


@task.command("list")
@directory_option
@json_option
def list_() -> None:
    """List the tasks, in their order."""
    book = TaskBook(project_root(directory()))
    if wants_json():
        output.print_json([task_json(each) for each in book.tasks])
        return
    width = max((len(each.id) for each in book.tasks), default=0)
    output.say_lines(task_line(each, width, _aside(book, each)) for each in book.tasks)
    if hint := elsewhere(book):
        talk(hint)
    elif not book.tasks:
        talk("There are no tasks. Add one with `passdown task add TITLE --check CMD`.")


def _aside(book: TaskBook, each: Task) -> str:
    asides = []
    if not each.finished and (blockers := book.blockers(each)):
        asides.append(f"after {listing(blockers, 3)}")
    if each.status == "waiting":
        asides.append(f"on {each.waits_for}")
    if not each.check:
        asides.append("no check")
    if awaits_review(each) and each.finished:
        asides.append(f"to review: {flags_in_brief(each)}" if each.flags else "to review")
    return "; ".join(asides)


@task.command()
@id_argument
@directory_option
@json_option
def show(task_id: str) -> None:
    """Show a task, its proof and flags, and its attempts."""
    from passdown.harness.review.work import work_of

    project = _for_reading()
    shown = _find(project, task_id)
    if output.as_json(task_json(shown)):
        return
    say(*task_line(shown, aside="accepted by a person" if shown.approved else ""))
    output.say_lines([line] for line in flag_lines(shown))
    work = work_of(project, [shown])[shown.id]
    seen = (("failed", shown.failed_before), ("passed", shown.evidence))
    say_facts(
        [
            ("title", shown.title if len(shown.title) > 90 else ""),
            ("details", shown.details),
            ("check", shown.check or "none"),
            ("after", ", ".join(shown.after)),
            ("protects", ", ".join(shown.protect)),
            ("waits for", shown.waits_for),
            ("parked on", str(work) if work.parked else shown.parked),
            ("commit", str(work) if work.commits and not work.parked else ""),
            ("proof", proof_in_words(shown)),
            ("lost", listing(lost_tests(shown), 50)),
            *((label, evidence.time) for label, evidence in seen if evidence),
        ]
    )
    if shown.pilot_notes:
        say(styled("\nNotes from the pilot", bold=True))
        for line in shown.pilot_notes.splitlines():
            say("  ", line)
    for number, attempt in shown.numbered_attempts():
        session = (
            f"  session {attempt.session}, {plural(attempt.turns, 'turn')}"
            if attempt.session
            else ""
        )
        result = "rejected" if attempt.agent == PERSON else attempt.result
        say(styled(f"\nAttempt {number}: {result}", bold=True), styled(session, dim=True))
        said = "\n".join(filter(None, [*attempt.side_effects, attempt.why, attempt.notes]))
        for line in said.strip().splitlines():
            say("  ", line)


@task.command()
@id_argument
@directory_option
@json_option
def diff(task_id: str) -> None:
    """Show a task's work: its commits, or what is parked."""
    from passdown.harness.review.work import diff_of, work_of

    project = _for_reading()
    shown = _find(project, task_id)
    work = work_of(project, [shown])[shown.id]
    patch = diff_of(project, work)
    reply = {"id": shown.id, "parked": work.parked, **work_json(work), "diff": patch}
    if output.as_json(reply, with_tokens=True):
        return
    if patch:
        talk(*task_line(shown, aside=str(work)))
        output.say_lines([line] for line in diff_lines(patch))
    else:
        hint = elsewhere(TaskBook(project.root), shown.id)
        said = f"Task {shown.id} is {shown.status}, with no work committed or parked here. {hint}"
        talk(said.rstrip())


@task.command()
@id_argument
@click.option("--reason", metavar="TEXT", required=True, help="The next session is told this.")
@directory_option
@json_option
def reject(task_id: str, reason: str) -> None:
    """Take a task's work out with a new commit, and open it again. For a person only."""
    from passdown.harness.review import decide

    project = _project()
    rejection = decide.reject(project, _find(project, task_id).id, reason)
    _report(rejection.task, "\n".join(rejection.said))


@task.command()
@id_argument
@directory_option
@json_option
def retry(task_id: str) -> None:
    """Open a task again, with fresh attempts and its parked work."""
    from passdown.harness.review.work import committed_work
    from passdown.harness.task_actions import retry_task

    project = _project()
    opened, back = retry_task(project, task_id)
    later = "Its parked work comes back at its next attempt." if opened.parked else ""
    _report(opened, f"Its work is back in the tree: {listing(back)}." if back else later)
    if committed_work(project, [opened]):
        talk(
            "Its committed work stays in. To take that out:"
            f" `passdown task reject {opened.id} --reason TEXT`."
        )


@task.command()
@id_argument
@directory_option
@json_option
def drop(task_id: str) -> None:
    """Delete a task."""
    from passdown.harness.task_actions import drop_task

    dropped = drop_task(_project(), task_id)
    if not output.as_json(task_json(dropped)):
        say(
            f"Dropped {dropped.id}.",
            f" Its work stays on {dropped.parked}." if dropped.parked else "",
        )


@task.command()
@id_argument
@click.argument("more", metavar="[ID]...", nargs=-1)
@directory_option
@json_option
def approve(task_id: str, more: tuple[str, ...]) -> None:
    """Approve proposed tasks, or tasks' work. For a person only.

    With several ids, --json prints a list.
    """
    from passdown.harness.task_actions import approve_task

    project = _project()
    names = dict.fromkeys(_find(project, name).id for name in (task_id, *more))
    approved = []
    for name in names:
        each, said = approve_task(project, name, project.settings.run.check_timeout)
        approved.append(task_json(each))
        if not wants_json():
            say(*task_line(each))
        if said:
            talk(said)
    output.as_json(approved if more else approved[0])


@task.command()
@click.argument("task_id", metavar="[ID]", required=False)
@directory_option
@json_option
def verify(task_id: str | None) -> None:
    """Check the done tasks again, and reopen any that fail.

    Given a task that is not done, run its check: before work done by hand to see it fail, and
    after it to make the task done.
    """
    from passdown.harness.proof.by_hand import prove, recheck
    from passdown.records.caller import require_person
    from passdown.tasks.checks import Checker

    require_person("task verify")
    project = _project()
    checker = Checker(project.root, project.settings.run.check_timeout)
    book = TaskBook(project.root)
    chosen = (
        [book.get(task_id)] if task_id else [each for each in book.tasks if each.status == "done"]
    )
    doubts: list[str] = []
    for each in chosen:
        if each.status == "done":
            recheck(
                project,
                checker,
                lambda update: doubts.append(f"{update.task}: {update.text}"),
                each,
            )
        else:
            talk(f"{each.id}: {prove(project, checker, each)}")
    for doubt in doubts:
        talk(doubt)
    if not output.as_json([task_json(each) for each in chosen]):
        output.say_lines(task_line(each) for each in chosen)
    if not chosen:
        talk("No task is done yet, so there is nothing to check again.")
    sys.exit(int(bool(doubts) or not all(each.finished for each in chosen)))
