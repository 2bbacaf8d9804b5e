"""Keep the handoff current, so that a person can take over at any point."""

from __future__ import annotations

from msgspec.structs import replace

from passdown.base.errors import PassdownError
from passdown.base.text import listing, one_line
from passdown.contract.fields import Contract, texts
from passdown.handoff.document import Handoff
from passdown.handoff.foreign.logs import opens_entry
from passdown.handoff.markdown import render_contract
from passdown.project import Project
from passdown.sealing.draft import Source
from passdown.sealing.winddown import wind_down
from passdown.sessions.briefing_tasks import TALLY, next_step, tally
from passdown.system.files import MEGABYTE, leads_astray
from passdown.tasks.files import TaskBook
from passdown.tasks.task import Task
from passdown.verifier.handoff_history import HandoffHistory
from passdown.verifier.state import State

_OURS = ("status", "happened", "next")
_EARLIER = " From before the run: "


def _progress(book: TaskBook, task: Task | None, work: list[str], news: str) -> Contract:
    happened = [news] if news else []
    if task:
        last = task.attempts[-1] if task.attempts else None
        happened.append(f"Task {task.id} ({one_line(task.title, 100)}) is {task.status}.")
        happened += (
            [f"Its last attempt: {last.result}. {one_line(last.why, 200)}"]
            if last and last.why
            else []
        )
        happened += [f"Its notes: {one_line(last.notes, 500)}"] if last and last.notes else []
        happened += [f"Its work is parked on `{task.parked}`."] if task.parked and not work else []
    if work:
        happened.append(
            "Unfinished work, not to be reverted:"
            f" {listing([f'`{one_line(p)}`' for p in work], 12)}."
        )
    return Contract(status=tally(book), happened=[*happened], next=next_step(book, task))


def _with_earlier(old: Contract, progress: Contract) -> Contract:
    """A person's own status and next step are no task's, so they outlast the run."""
    status, step = (" ".join(texts(field)) for field in (old.status, old.next))
    if status.startswith(TALLY):
        status, step = (text.partition(_EARLIER)[2] for text in (status, step))
    return replace(
        progress,
        status=f"{progress.status}{_EARLIER}{status}" if status else progress.status,
        next=f"{progress.next}{_EARLIER}{step}" if step else progress.next,
    )


def _rewritten(old: Handoff | None, progress: Contract) -> Source:
    """Our three sections in place of the old ones. Every other section stays."""
    progress = _with_earlier(old.contract, progress) if old else progress
    if old and old.is_json:
        kept = replace(
            old.contract, status=progress.status, happened=progress.happened, next=progress.next
        )
        return replace(kept, project_state=None).to_json() | {"projectState": {}}
    sections = [s for s in (old.sections if old else []) if s.concept not in _OURS and s.blocks]
    others = [
        f"{'###' if s.inherited else '##'} {s.title}\n\n{s.body}\n"
        for s in sections
        if s.title and not opens_entry(s.title)
    ]
    return "\n".join([render_contract(progress), *others])


def hand_over(project: Project, task: Task | None, work: list[str], news: str = "") -> None:
    progress = _progress(TaskBook(project.root), task, work, news)
    try:
        wind_down(project, _rewritten(State(project).handoff, progress))
    except PassdownError:
        # The agent left something there that cannot be read. Keep it, and start from the last seal.
        path = project.handoff_path
        if not path.exists() or path.is_dir():
            raise
        left = b""
        if not leads_astray(path, project.root) and path.is_file():
            path = path.resolve()
            with path.open("rb") as file:
                left = file.read(MEGABYTE)
        aside = path.rename(path.with_name(f".{path.name}.passdown-tmp"))
        try:
            history = HandoffHistory(project)
            history.archive(left.decode(errors="replace"))
            wind_down(project, _rewritten(history.previous, progress))
        except BaseException:
            aside.replace(path)
            raise
        aside.unlink(missing_ok=True)
