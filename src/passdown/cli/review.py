"""`passdown review`: the morning after a run."""

from __future__ import annotations

import os

import click

from passdown.base.errors import PassdownError, Refused
from passdown.base.text import listing, plural
from passdown.cli import output
from passdown.cli.merge_step import merge_step
from passdown.cli.options import directory, directory_option, json_option, wants_json
from passdown.cli.output import say, styled, talk
from passdown.cli.task_display import (
    diff_lines,
    flag_lines,
    say_facts,
    say_need,
    task_json,
    task_line,
    work_json,
)
from passdown.cli.terminal import is_at_terminal
from passdown.handoff.register import Register
from passdown.harness.review import decide
from passdown.harness.review.attention import (
    awaits_review,
    is_held,
    last_message,
    need_of,
    side_effects,
    to_review,
)
from passdown.harness.review.work import Work, diff_of, work_of
from passdown.project import Project
from passdown.report.figures import tally
from passdown.store.layout import SESSION_VARIABLE
from passdown.tasks.branches import elsewhere
from passdown.tasks.files import TaskBook
from passdown.tasks.task import Task
from passdown.tasks.wording import proof_in_words

_CHOICES = {"a": "accept", "y": "accept", "r": "reject", "n": "reject", "d": "diff", "s": "skip"}
_CHOICES |= {"yes": "accept", "no": "reject", "q": "quit"}


def _show(task: Task, work: Work) -> None:
    say()
    say(*task_line(task))
    output.say_lines([line] for line in flag_lines(task))
    say_facts(
        [
            ("parked" if work.parked else "commit", str(work)),
            ("files", listing(work.files)),
            ("proof", proof_in_words(task)),
            ("warnings", "\n".join(side_effects(task))),
            ("message", last_message(task)),
        ]
    )


def _ask(question: str) -> str:
    """Ctrl-C and the end of input raise `click.Abort`."""
    answer: str = click.prompt(question, default="", show_default=False, prompt_suffix=" ")
    return answer.strip()


def _decide(project: Project, task: Task, work: Work) -> str:
    """Ask until the person has settled it. Returns what they chose."""
    while True:
        typed = _ask(f"{task.id}: [a]ccept, [r]eject, [d]iff, [s]kip or [q]uit?").lower()
        choice = _CHOICES.get(typed, typed)
        try:
            if choice == "diff":
                diff = diff_of(project, work) or "No commit on this branch holds its work."
                output.page(diff_lines(diff))
            elif choice == "accept":
                accepted, said = decide.accept(project, task.id)
                say(f"Accepted {task.id}, which is {accepted.status}. {said}".rstrip())
                return choice
            elif choice == "reject" and (reason := _ask("Why? The next session is told:")):
                rejection = decide.reject(project, task.id, reason)
                say(f"{task.id} is {rejection.task.status}. ", " ".join(rejection.said))
                return choice
            elif choice in ("skip", "quit"):
                return choice
        except PassdownError as error:
            output.failure(error)


def _go_through(project: Project, tasks: list[Task], work: dict[str, Work]) -> None:
    chosen: dict[str, list[str]] = {"accept": [], "reject": [], "skip": []}
    try:
        for task in tasks:
            _show(task, work[task.id])
            choice = _decide(project, task, work[task.id])
            if choice == "quit":
                break
            chosen[choice].append(task.id)
    except click.Abort:
        say()
    accepted, rejected = chosen["accept"], chosen["reject"]
    left = len(tasks) - len(accepted) - len(rejected)
    say(styled(f"\n{len(accepted)} accepted, {len(rejected)} rejected, {left} left.", bold=True))
    if refusal := decide.commit_accepted(project, accepted):
        talk(f"What you accepted is saved, but not committed: {refusal}")
    if rejected:
        say(f"`passdown run` does {listing(rejected)} again.")


def _can_decide(project: Project) -> bool:
    if os.environ.get(SESSION_VARIABLE) or not is_at_terminal():
        return False
    try:
        with decide.at_rest(project):
            return True
    except Refused as refusal:
        talk(styled(f"This only lists them. {refusal}", "yellow"))
        return False


def _print_pull_request(project: Project, book: TaskBook) -> None:
    from passdown.report.pull_request import pull_request_body

    body = pull_request_body(project, book.tasks)
    if output.as_json({"body": body}):
        return
    if body:
        say(body)
    else:
        talk(f"No task's work is new on this branch. {elsewhere(book)}".rstrip())


def _as_json(task: Task, work: Work) -> dict[str, object]:
    words = {"message": last_message(task), "proof_text": proof_in_words(task)}
    return task_json(task) | work_json(work) | words


@click.command()
@click.option("--pr", is_flag=True, help="Print the body of a pull request, in Markdown.")
@directory_option
@json_option
def review(pr: bool) -> None:
    """Accept or reject the work of a run, task by task.

    It asks only on a terminal. Without one, or with --json or --pr, it changes nothing.

    Your decisions are committed as task files. --pr covers the finished tasks that the default
    branch lacks, in at most 60,000 characters, with secrets redacted by pattern. --json has
    `tasks`, each with its commits, files, size, message and proof_text, and `held`, the stuck and
    waiting ones.

    \b
    Examples:
      passdown review
      passdown review --pr | gh pr create --title "Late fees" --body-file -
    """
    project = Project(directory())
    book = TaskBook(project.root)
    if pr:
        _print_pull_request(project, book)
        return
    tasks = to_review(book.tasks)
    work = work_of(project, tasks)
    entries = Register(project.root).in_force
    held = [(t, need_of(t, entries)) for t in book.tasks if is_held(t) and not awaits_review(t)]
    if not tasks:
        talk(f"No work waits for review on this branch. {elsewhere(book)}".rstrip())
    if wants_json():
        needs = [{"id": task.id, "status": task.status, **need._asdict()} for task, need in held]
        output.print_json({"tasks": [_as_json(t, work[t.id]) for t in tasks], "held": needs})
        return
    if tasks:
        say(styled(f"{plural(len(tasks), 'task')} to review: {tally(tasks)}.", bold=True))
        if _can_decide(project):
            _go_through(project, tasks, work)
        else:
            for task in tasks:
                _show(task, work[task.id])
            talk(
                "\nRead one with `passdown task diff ID`. A person accepts it with `passdown task"
                " approve ID`, or runs `passdown task reject ID --reason TEXT`."
            )
    if held:
        say(styled("\nThese cannot go on without you:", bold=True))
    for task, need in held:
        say_need(task, need)
    if any(task.finished for task in book.tasks) and (step := merge_step(project)):
        say(f"\n{step}")
