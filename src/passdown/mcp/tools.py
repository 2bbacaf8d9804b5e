"""What each tool does. A method's docstring is its description for the model."""

from __future__ import annotations

from pathlib import Path

from passdown.base.errors import Refused, Stopped
from passdown.base.text import listing, one_line, plural, printable
from passdown.contract.entries import Kind
from passdown.contract.findings import stops
from passdown.guard.decide import decide
from passdown.hosts.mcp_calls import ServedCall
from passdown.mcp.caller import Caller
from passdown.records.record import MCP
from passdown.sealing import entries
from passdown.sealing.winddown import wind_down
from passdown.sessions.session import Session
from passdown.tasks.files import TaskBook
from passdown.tasks.task import Task
from passdown.verifier.verify import verify

TASKS_LISTED = 100


class Tools:
    def __init__(self, root: Path) -> None:
        self.caller = Caller(root)
        self._wound_down = False

    def standup(self) -> str:
        """Verify the last session's handoff and get your briefing. Call it before any work.
        If the verdict is stop, change nothing and tell the person."""
        session = self.caller.known(ServedCall("standup"))
        wound_down, self._wound_down = self._wound_down, False
        if session is None:
            return self.caller.stand_up().briefing
        record = session.record
        if record.host != MCP or record.stopped:
            return session.briefing
        if wound_down:
            return self.caller.stand_up(record).briefing
        # Without hooks nothing tells the agent's work from another's, so this cannot be a stop.
        since = [finding.in_brief for finding in stops(verify(session.state))]
        if not since:
            return session.briefing
        return (
            f"Since this session stood up: {listing(since)}. If any of that is not your own work,"
            f" change nothing and tell the person.\n\n{session.briefing}"
        )

    def winddown(self, handoff: str = "") -> str:
        """Seal the handoff for the next session, once you have changed anything. `handoff` is its
        whole new text, in Markdown. Leave it out to seal the file as you have rewritten it."""
        session = self._allowed(ServedCall("winddown"))
        sealed = wind_down(session.project, handoff or None, session.record)
        self._wound_down = True
        lines = [f"Sealed {sealed.handoff}. Permissions: {sealed.permissions}."]
        lines += [f"Dropped, and kept in the register: {e.text} [{e.id}]" for e in sealed.moved]
        lines += [f"Ended: {e.text} [{e.id}]" for e in sealed.ended]
        lines += [f'Reworded: "{old}" now reads "{new}"' for old, new in sealed.reworded]
        lines += [f"{finding}. {finding.fix}" for finding in sealed.findings]
        return printable("\n".join(lines))

    def note(self, kind: Kind, text: str, path: str = "") -> str:
        """Record, in a sentence or two, something that later sessions must know. It stays in
        force until it is retired. `path` is a glob of the files that it concerns."""
        session = self._allowed(ServedCall("note"))
        entry = entries.note(
            session.project, kind, text, "agent", path, session.record.context.task
        )
        return f"Noted {entry.kind} {entry.id}: {entry.text}"

    def tasks(self, id: str = "") -> str:
        """List the unfinished tasks in order, or with `id` show one, its check and its attempts."""
        self.caller.known(ServedCall("tasks"))  # takes up the hook's mark of this call
        book = TaskBook(self.caller.root)
        if id:
            return _task_in_full(book, book.get(id))
        left = [task for task in book.tasks if task.status != "done"]
        lines = [_task_line(book, task) for task in left[:TASKS_LISTED]]
        if more := left[TASKS_LISTED:]:
            lines.append(f"{plural(len(more), 'more task')} not shown.")
        return "\n".join([*lines, f"{len(book.tasks) - len(left)} of {len(book.tasks)} done."])

    def _allowed(self, call: ServedCall) -> Session:
        """The session, if the guard lets it make this call. There may be no hook to have asked."""
        session = self.caller.known(call) or self.caller.stand_up()
        gate = session.gate
        decision = decide(gate.rules, call)
        if decision.allowed or not gate.enforce:
            return session
        if decision.code == "stopped":
            raise Stopped(
                f"This session is stopped ({gate.rules.stop}), so nothing was written.",
                "Tell the person, and ask them to run `passdown accept` if it is fine.",
            )
        raise Refused(decision.reason)


def _task_line(book: TaskBook, task: Task) -> str:
    blockers = book.blockers(task)
    after = f" (after {listing(blockers)})" if blockers else ""
    return f"{task.id} [{task.status}] {one_line(task.title)}{after}"


def _task_in_full(book: TaskBook, task: Task) -> str:
    lines = [_task_line(book, task), task.details[:4000], f"Check: {task.check or 'none'}"]
    if task.protect:
        lines.append(f"Protected: {listing(task.protect)}")
    for attempt in task.attempts[-3:]:
        lines.append(
            f"Attempt, {attempt.result}: {one_line(f'{attempt.why} {attempt.notes}', 1500)}"
        )
    return printable("\n".join(filter(None, lines)))
