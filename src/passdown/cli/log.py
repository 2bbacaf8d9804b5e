"""`passdown log`: what has happened on this machine."""

from __future__ import annotations

import contextlib
import json
from difflib import unified_diff
from typing import Any

import click
import msgspec

from passdown.agents.protocol import Usage
from passdown.base.errors import PassdownError
from passdown.base.text import listing, one_line
from passdown.cli import output
from passdown.cli.options import directory, directory_option, json_option, wants_json
from passdown.cli.output import say, say_row, styled
from passdown.harness import feed
from passdown.harness.attempt_log import SessionLog, attempt_name, session_logs
from passdown.harness.replay import originals
from passdown.report.figures import NOT_REPORTED, RESULT_COLOURS, count, dollars, duration, spending
from passdown.report.timeline import result_of, usage_of
from passdown.store.root import project_root
from passdown.store.store import LogEvent, Store

_TASK_EVENTS = ("approve", "drop", "reopen")
_COLUMN_LIMIT = 40


def find_session(store: Store, wanted: str) -> SessionLog:
    """By its id, or the start of it."""
    found = [log for log in session_logs(store) if wanted and log.id.startswith(wanted.lower())]
    if len(found) > 1:
        raise PassdownError(
            f"`{wanted}` could be {listing([log.id for log in found])}.", "Give more of the id."
        )
    if not found:
        raise PassdownError(
            f"There is no session `{one_line(wanted, 80)}` on this machine.",
            "`passdown log` lists those of `passdown run`; `--task ID` picks a task's.",
        )
    return found[0]


def _reading(log: SessionLog) -> Usage | None:
    """A command shows passdown nothing of its turns."""
    return None if log.command or log.outcome is None else log.reading


def _summary(log: SessionLog, replay_of: str | None) -> tuple[str, str, str]:
    """Which session, its result, and what it spent: apart, so that the result can be coloured."""
    what = f"replay of {replay_of}" if replay_of else attempt_name(log.attempt)
    which = f"{log.id}  {log.task} {what}, {log.agent}: "
    if log.outcome is None:
        return which, result_of(log), ""
    spent = spending(log.outcome.usage, log.seconds)
    if reading := _reading(log):
        spent += f"; reading {spending(reading)}"
    return which, result_of(log), f" ({spent})"


def _session_in_brief(log: SessionLog, replay_of: str | None) -> dict[str, Any]:
    reading = _reading(log)
    return {
        "time": log.time,
        "event": "session",
        "summary": "".join(_summary(log, replay_of)),
        "id": log.id,
        "task": log.task,
        "attempt": log.attempt,
        "replay_of": replay_of,
        "agent": log.agent,
        "result": result_of(log),
        **msgspec.structs.asdict(usage_of(log)),
        "seconds": log.seconds,
        "reading": msgspec.structs.asdict(reading) if reading else None,
    }


def session_in_full(log: SessionLog, replay_of: str | None = None) -> dict[str, Any]:
    facts = msgspec.structs.asdict(log)
    del facts["base"], facts["refusals"], facts["worded_refusals"]
    return facts | {"refused": _refused(log)} | _session_in_brief(log, replay_of)


def _refused(log: SessionLog) -> list[str]:
    return [f"{refusal.action} ({refusal.code})" for refusal in log.all_refusals]


def _when(time: str) -> str:
    return time[:19].replace("T", " ")


def _facts(log: SessionLog) -> dict[str, str]:
    usage, reading, outcome = usage_of(log), _reading(log), log.outcome
    about = [outcome.version, outcome.model] if outcome else []
    return {
        "session": log.id,
        "started": f"{_when(log.time)} UTC",
        "task": f"{log.task}, {attempt_name(log.attempt)}",
        "agent": " ".join(filter(None, [log.agent, *about])),
        "commit": log.commit[:12],
        "permissions": log.authority.authority.describe(),
        "ending": outcome.ending if outcome else NOT_REPORTED,
        "result": result_of(log),
        "turns": count(usage.turns),
        "tokens": count(usage.tokens),
        "cost": dollars(usage.cost),
        "time": duration(log.seconds) if outcome else NOT_REPORTED,
        "reading": spending(reading) if reading else "not reported",
    }


def _texts(log: SessionLog) -> dict[str, str]:
    return {
        "Changed": ", ".join(log.changed),
        "Refused by the guard": "\n".join(_refused(log)),
        "Why": log.why or (log.outcome.detail if log.outcome else ""),
        "Final message": log.outcome.message if log.outcome else "",
    }


def _section(title: str, text: str) -> None:
    if text:
        say(styled(f"\n{title}", bold=True))
        output.say_lines((f"  {line}".rstrip(),) for line in text.rstrip().split("\n"))


def _print_session(log: SessionLog, replay_of: str | None) -> None:
    more = {"turn limit": count(log.max_turns), "command": log.command, "replay of": replay_of}
    for label, value in (_facts(log) | more).items():
        if value:
            say_row(label, one_line(value, 2000))
    for title, text in (_texts(log) | {"Prompt": log.prompt}).items():
        _section(title, text)


def print_comparison(
    first: SessionLog, second: SessionLog, headings: tuple[str, str] | None = None
) -> None:
    left, right = _facts(first), _facts(second)
    width = min(max(map(len, left.values())), _COLUMN_LIMIT)
    if headings:
        say(styled(f"{'':<13}{headings[0]:<{width}}  {headings[1]}", bold=True))
    for label, value in left.items():
        other = styled(right[label], bold=right[label] != value)
        say_row(label, f"{value:<{width}}  ", other)
    names, theirs = headings or (first.id, second.id), _texts(second)
    for title, text in _texts(first).items():
        if text == theirs[title]:
            _section(f"{title} (both)", text)
        else:
            _section(f"{title} ({names[0]})", text)
            _section(f"{title} ({names[1]})", theirs[title])
    diff = unified_diff(first.prompt.split("\n"), second.prompt.split("\n"), lineterm="", n=0)
    lines = [line for line in list(diff)[2:] if not line.startswith("@@")]
    _section(f"Prompt (- {names[0]}, + {names[1]})", "\n".join(lines) or "The same.")


def _is_listed(event: LogEvent, task: str) -> bool:
    if not task:
        return event.event not in ("replay", "branch")  # their sessions stand for them
    return event.event in _TASK_EVENTS and _task_of(event).lower() == task


def _task_of(event: LogEvent) -> str:
    if "task" in event.detail:
        return str(event.detail["task"])
    return event.summary.split(" ")[0].rstrip(":")  # 0.1.0 kept it nowhere else


def _list(store: Store, task: str, limit: int) -> None:
    events = store.events()
    replayed = originals(events)
    sessions = [log for log in session_logs(store) if task in ("", log.task.lower())]
    rows: list[LogEvent | SessionLog] = [*(e for e in events if _is_listed(e, task)), *sessions]
    rows = sorted(rows, key=lambda row: row.time)[-limit:]
    if output.as_json(
        [r if isinstance(r, LogEvent) else _session_in_brief(r, replayed.get(r.id)) for r in rows]
    ):
        return
    for row in rows:
        if isinstance(row, LogEvent):
            kind, said = row.event, [one_line(row.summary, 110)]
        else:
            which, result, spent = _summary(row, replayed.get(row.id))
            kind, said = "session", [which, styled(result, RESULT_COLOURS.get(result)), spent]
        say(styled(_when(row.time), dim=True), "  ", styled(f"{kind:<9}", bold=True), *said)
    if not rows:
        where = "to that task here" if task else "here"
        output.talk(f"Nothing has happened {where} yet.")


def _follow(store: Store, task: str, limit: int) -> None:
    def waiting() -> None:
        output.talk("No run is at work here. Waiting for one; Ctrl-C ends the wait.")

    with contextlib.suppress(KeyboardInterrupt):
        for number, rows in enumerate(feed.follow(store, waiting)):
            wanted = [row for row in rows if not task or row.task.lower() in (task, "")]
            if number == 0:  # what had happened before
                wanted = wanted[-limit:]
            for row in wanted:
                _print_happening(row)


def _print_happening(row: feed.Happening) -> None:
    if wants_json():
        click.echo(json.dumps(msgspec.to_builtins(row)))
        return
    status = f"{row.status}:" if row.status and row.summary else row.status
    said = " ".join(filter(None, [row.task, status, one_line(row.summary, 200)]))
    say(styled(_when(row.time), dim=True), "  ", styled(f"{row.event:<9}", bold=True), said)


@click.command()
@click.argument("ids", metavar="[ID [ID]]", nargs=-1)
@click.option("--task", metavar="ID", default="", help="Only what happened to this task.")
@click.option("--limit", "-n", type=click.IntRange(1), default=30, help="How many events to show.")
@click.option("--follow", "-f", is_flag=True, help="Watch a run and its tool calls, to its end.")
@directory_option
@json_option
def log(ids: tuple[str, ...], task: str, limit: int, follow: bool) -> None:
    """List events and a run's sessions, or show or compare some.

    The list is oldest first, in UTC. `reading` is what a session spent before its first side
    effect: the cost of starting fresh.

    \b
    Examples:
      passdown log -n 5
      passdown log --task F2
      passdown log --follow
      passdown log 3f9a12c4            one session, with its prompt
      passdown log 3f9a12c4 b07e55d1   two, side by side
    """
    if len(ids) > 2 or (ids and task):
        raise click.UsageError("Give one session's id, two ids, or --task.")
    if ids and follow:
        raise click.UsageError("--follow watches the whole run, or one --task. Give no id.")
    store = Store(project_root(directory()))
    if follow:
        _follow(store, task.lower(), limit)
        return
    if not ids:
        _list(store, task.lower(), limit)
        return
    found, replayed = [find_session(store, each) for each in ids], originals(store.events())
    if output.as_json([session_in_full(each, replayed.get(each.id)) for each in found]):
        return
    if len(found) == 1:
        _print_session(found[0], replayed.get(found[0].id))
    else:
        print_comparison(found[0], found[1])
