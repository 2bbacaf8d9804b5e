"""`passdown task`: the work that the harness goes through."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import click
import msgspec

from passdown.base.text import listing, one_line, plural
from passdown.cli import output
from passdown.cli.options import directory, directory_option, json_option
from passdown.cli.output import say, styled, talk
from passdown.project import Project, project_root
from passdown.tasks.files import TaskBook
from passdown.tasks.task import Task

STATUS_COLOURS = {"done": "green", "claimed": "cyan", "waiting": "yellow", "stuck": "red"}
id_argument = click.argument("task_id", metavar="ID")


def task_json(task: Task) -> dict[str, Any]:
    return msgspec.structs.asdict(task)


def task_line(task: Task, width: int = 0, aside: str = "") -> tuple[str, ...]:
    status = styled(f"{task.status:<8}", STATUS_COLOURS.get(task.status))
    return (
        f"{task.id:<{width}}  ",
        status,
        one_line(task.title, 90),
        styled(aside, dim=True) if aside else "",
    )


def _report(task: Task, said: str = "") -> None:
    if not output.as_json(task_json(task)):
        say(*task_line(task))
    if said:
        talk(said)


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

    project = Project(directory())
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

    project = Project(directory())
    book = TaskBook(project.root)
    old = book.get(task_id)
    changes = {name: value for name, value in fields.items() if value not in (None, ())}
    if not_after or "after" in changes:
        kept = [name for name in old.after if name not in not_after and book.find(name)]
        changes["after"] = [*kept, *fields["after"]]
    changes["protect"] = [
        g for g in dict.fromkeys([*old.protect, *fields["protect"]]) if g not in unprotect
    ]
    _report(edit_task(project, task_id, **changes))


@task.command("list")
@directory_option
@json_option
def list_() -> None:
    """List the tasks, in their order."""
    book = TaskBook(project_root(directory()))
    if output.as_json([task_json(each) for each in book.tasks]):
        return
    width = max((len(each.id) for each in book.tasks), default=0)
    output.say_lines(task_line(each, width, _aside(book, each)) for each in book.tasks)
    if not book.tasks:
        talk("There are no tasks. Add one with `passdown task add TITLE --check CMD`.")


def _aside(book: TaskBook, each: Task) -> str:
    asides = []
    if not each.finished and (blockers := book.blockers(each)):
        asides.append(f"after {listing(blockers, 3)}")
    if each.status == "waiting":
        asides.append(f"on {each.waits_for}")
    if not each.check:
        asides.append("no check")
    if each.review:
        asides.append(f"review {listing(each.review, 3)}")
    return f"  ({'; '.join(asides)})" if asides else ""


@task.command()
@id_argument
@directory_option
@json_option
def show(task_id: str) -> None:
    """Show a task, its evidence and its attempts."""
    shown = TaskBook(project_root(directory())).get(task_id)
    if output.as_json(task_json(shown)):
        return
    say(*task_line(shown))
    proofs = (("failed at", shown.failed_before), ("passed at", shown.evidence))
    for label, value in (
        ("title", shown.title if len(shown.title) > 90 else ""),
        ("details", shown.details),
        ("check", shown.check or "none"),
        ("after", ", ".join(shown.after)),
        ("protects", ", ".join(shown.protect)),
        ("waits for", shown.waits_for),
        ("parked on", shown.parked),
        ("to review", ", ".join(shown.review)),
        *((label, f"{proof.time}, {proof.revision}") for label, proof in proofs if proof),
    ):
        if value:
            say(styled(f"  {label:<11}", dim=True), value.replace("\n", "\n" + " " * 13))
    for number, attempt in enumerate(shown.attempts, 1):
        session = (
            f"  session {attempt.session}, {plural(attempt.turns, 'turn')}"
            if attempt.session
            else ""
        )
        say(styled(f"\nAttempt {number}: {attempt.result}", bold=True), styled(session, dim=True))
        for line in f"{attempt.why}\n{attempt.notes}".strip().splitlines():
            say("  ", line)


@task.command()
@id_argument
@directory_option
@json_option
def retry(task_id: str) -> None:
    """Open a task again, with fresh attempts and its parked work."""
    from passdown.harness.task_actions import retry_task

    opened, back = retry_task(Project(directory()), task_id)
    later = "Its parked work comes back at its next attempt." if opened.parked else ""
    _report(opened, f"Its work is back in the tree: {listing(back)}." if back else later)


@task.command()
@id_argument
@directory_option
@json_option
def drop(task_id: str) -> None:
    """Delete a task."""
    from passdown.harness.task_actions import drop_task

    dropped = drop_task(Project(directory()), task_id)
    if not output.as_json(task_json(dropped)):
        say(
            f"Dropped {dropped.id}.",
            f" Its work stays on {dropped.parked}." if dropped.parked else "",
        )


@task.command()
@id_argument
@directory_option
@json_option
def approve(task_id: str) -> None:
    """Approve a proposed task, or a task's work. For a person only."""
    from passdown.harness.task_actions import approve_task

    project = Project(directory())
    _report(*approve_task(project, task_id, project.settings.run.check_timeout))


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
    project = Project(directory())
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
