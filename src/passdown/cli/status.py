"""`passdown status`: the project at a glance."""

from __future__ import annotations

from collections import Counter

import click

from passdown.base.errors import PassdownError
from passdown.base.text import age_of, one_line, plural
from passdown.briefing.tasks import next_step
from passdown.cli import output
from passdown.cli.options import directory, directory_option, handoff_option, json_option
from passdown.cli.output import say, say_row, styled
from passdown.cli.status_line import print_line
from passdown.cli.task_display import flags_in_brief, task_line
from passdown.contract.entries import Entry
from passdown.contract.fields import texts
from passdown.harness.review.attention import is_held, to_review
from passdown.project import Project
from passdown.records.threads import threads_here
from passdown.report.figures import by_status, dollars, entry_json, tally, to_the_minute
from passdown.report.timeline import SessionRow, Timeline
from passdown.sessions.session import Report
from passdown.tasks.files import TaskBook
from passdown.tasks.task import Task
from passdown.verifier.state import State
from passdown.verifier.verify import verify

_FINDINGS_SHOWN = 10
_TASKS_SHOWN = 8
_QUESTIONS_SHOWN = 8
_AGENTS = {"command": "the agent command", "": "an agent"}
# How a session on a task came out. The last ones are those of a session that was not judged.
_RESULTS = {
    "passed": "its work passed",
    "failed": "its work did not pass",
    "could not run": "the check could not run",
    "violation": "it broke a rule",
    "conflict": "its work could not be merged",
    "question": "it asked a question",
    "review": "its work was held for review",
    "interrupted": "it was interrupted",
    "timed out": "time ran out",
    "finished": "it finished",
    "turn limit": "it reached its turn limit",
    "cost limit": "it reached its cost limit",
    "crashed": "it crashed",
    "unavailable": "it could not start",
    "unfinished": "it has not finished",
}


def _task_rows(tasks: list[Task], ready: list[Task]) -> None:
    """Those that need a person, and the one that a run would take next."""
    say_row("tasks", tally(tasks))
    unreviewed = to_review(task for task in tasks if task.finished)
    doubtful = [task for task in unreviewed if task.flags or task.status == "claimed"]
    held = list(filter(is_held, tasks))
    shown = [*doubtful[:_TASKS_SHOWN], *held[:_TASKS_SHOWN], *ready[:1]]
    width = max((len(task.id) for task in shown), default=0)
    for task in shown:
        aside = {"open": "next", "waiting": f"on {task.waits_for}"}.get(task.status)
        say("  ", *task_line(task, width, aside or flags_in_brief(task)))
    if rest := held[_TASKS_SHOWN:]:
        say(f"  `passdown task list` has {len(rest):,} more, stuck or waiting.")
    if unreviewed:
        say_row("to review", f"{tally(unreviewed)}: `passdown review`")


def _spent(timeline: Timeline) -> str:
    """Each total says how many sessions it covers, unless that is all of them."""
    parts = []
    for name, (amount, known) in timeline.totals.items():
        if known:
            figure = dollars(amount) if name == "cost" else plural(int(amount), name[:-1])
            if known < len(timeline.sessions):
                figure += f" (known for {plural(known, 'session')})"
            parts.append(figure)
    return ", ".join(parts)


def _session_in_words(session: SessionRow) -> str:
    if not session.task:
        return f"{session.agent}: {session.result}"
    agent = _AGENTS.get(session.agent, session.agent)
    result = _RESULTS.get(session.result, session.result)
    return f"{agent} worked unattended on task `{session.task}`, and {result}"


def _timeline_rows(timeline: Timeline) -> None:
    if timeline.sessions:
        last = timeline.sessions[0]
        say_row(
            "sessions", "; ".join(filter(None, [f"{len(timeline.sessions):,}", _spent(timeline)]))
        )
        when = f"{to_the_minute(last.time)} UTC"
        say_row("last session", one_line(f"{when}, {_session_in_words(last)}"))
    if timeline.incidents:
        counts = timeline.incident_counts
        say_row("held back", ", ".join(plural(n, kind) for kind, n in counts.items() if n))
    for problem in timeline.problems:
        say_row("store", styled(problem, "red"))


def _requests_in_trail(project: Project) -> int | None:
    """Only their number: the words are for a briefing alone."""
    try:
        threads = threads_here(project)
    except (PassdownError, OSError):  # the timeline says what is wrong with the store
        return None
    kept = sum(bool(turn.request) for thread in threads for turn in thread.turns)
    return kept + sum(thread.requests_gone for thread in threads)


def _lag(state: State, requests: int | None) -> list[str]:
    """All that the handoff does not know of."""
    since = state.since
    parts = []
    if since.commits:
        over = "over " if since.capped else ""
        parts.append(over + plural(len(since.commits), "commit"))
    if since.changes:
        parts.append(plural(len(since.changes), "changed file"))
    if since and not parts:
        parts.append("changes that git cannot list")
    if requests:
        parts.append(f"{plural(requests, 'request')} in the trail")
    return parts


def _handoff_rows(state: State, lag: list[str]) -> None:
    facts = [state.project.handoff_name]
    written = state.history.ever_written
    if state.written_at:
        facts.append(f"{age_of(state.written_at)} old")
    if state.seal:
        facts.append(f"sealed {to_the_minute(state.seal.time)} UTC")
    else:
        facts.append("not sealed" if written else "not written yet")
    say_row("handoff", ", ".join(facts))
    if lag:
        say_row("behind by" if written else "so far", styled(", ".join(lag), "warning"))


def _verdict_row(report: Report, *, behind: bool) -> None:
    meaning = ""
    if behind and report.verdict != "stop":
        meaning = ": the next session can go on, and its briefing adds what the handoff lacks"
    say_row("verdict", output.verdict_label(report.verdict, report.cause), meaning)


def _aim_rows(state: State, step: str, *, doubtful: bool) -> None:
    goal, source = state.goal_and_source
    if state.inherits_goal:
        when = f" of {state.goal_on}" if state.goal_on else ""
        say_row("goal", one_line(goal, 100), f" (inherited from a handoff{when})")
    elif source != "the next step":
        say_row("goal", one_line(goal, 100))
    if step:
        say_row("next", one_line(step, 100), " (may be done or replaced since)" if doubtful else "")


def _counted(entries: list[Entry]) -> str:
    counts = Counter(entry.kind.replace("-", " ") for entry in entries)
    return ", ".join(plural(count, kind) for kind, count in counts.items())


def _entry_rows(entries: list[Entry], *, every: bool) -> None:
    current = [entry for entry in entries if not entry.history]
    say_row("in force", _counted(current) or "nothing")
    if every:
        output.entries(current)
    else:
        questions = [entry for entry in current if entry.kind == "question"]
        output.entries(questions[:_QUESTIONS_SHOWN])
        if rest := questions[_QUESTIONS_SHOWN:]:
            say(f"  `passdown status --entries` has {plural(len(rest), 'more question')}.")
    if past := [entry for entry in entries if entry.history]:
        say_row("history", _counted(past))
        if every:
            output.entries(past)


@click.command()
@click.option("--entries", is_flag=True, help="List every entry, history too, with its id.")
@click.option("--line", is_flag=True, help="Print one quick line, for a host's status line.")
@handoff_option
@directory_option
@json_option
def status(entries: bool, line: bool, handoff: str | None) -> None:
    """Show where the handoff, rules and tasks stand.

    \b
    Examples:
      passdown status
      passdown status --entries
    """
    if line:
        print_line(str(directory()))
        return
    state = State(Project(directory(), handoff))
    report = Report(verify(state), state)
    book = TaskBook(state.project.root)
    step = "\n".join(texts(state.stated.next))
    try:
        tasks, ready, unreadable = book.tasks, book.ready(), ""
        step = step or next_step(book)
    except PassdownError as error:  # the rest is still worth seeing
        tasks, ready, unreadable = [], [], str(error)
    timeline = Timeline(state.project.store, tasks)
    requests = _requests_in_trail(state.project)
    lag = _lag(state, requests)
    behind = bool(lag) and state.history.ever_written
    facts = {
        "handoff": state.project.handoff_name,
        "sealed": state.seal.time if state.seal else None,
        "written": state.written_at or None,
        "behind": behind,
        "requests": requests,
        "goal": state.goal,
        "goal_inherited": state.inherits_goal,
        "next": step,
        "permissions": state.authority.describe(),
        "entries": [entry_json(entry) for entry in state.entries],
        "tasks": None if unreadable else by_status(tasks),
        "to_review": [task.id for task in to_review(tasks)],
        "next_task": ready[0].id if ready else None,
        **timeline.to_json(),
    }
    if output.as_json(report.to_json() | facts):
        return
    _handoff_rows(state, lag)
    _verdict_row(report, behind=behind)
    _aim_rows(state, step, doubtful=bool(lag and texts(state.stated.next)))
    is_held = report.verdict == "stop" and state.project.settings.policy.enforce
    while_stopped = "read-only while stopped; after that, " if is_held else ""
    say_row("permissions", while_stopped, state.authority.describe())
    _entry_rows(state.entries, every=entries)
    if unreadable:
        say_row("tasks", styled(unreadable, "red"))
    elif tasks:
        _task_rows(tasks, ready)
    _timeline_rows(timeline)
    output.findings(report.findings[:_FINDINGS_SHOWN])
    if rest := report.findings[_FINDINGS_SHOWN:]:
        say(f"`passdown check` lists {plural(len(rest), 'more finding')}.")
