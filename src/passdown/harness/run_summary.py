"""Keep the handoff current, so that a person can take over at any point."""

from __future__ import annotations

from collections import Counter

from passdown.base.errors import PassdownError
from passdown.base.redact import without_tokens
from passdown.base.sizes import MEGABYTE
from passdown.base.text import listing, one_line
from passdown.handoff.document import Handoff
from passdown.handoff.run_section import JSON_KEY, with_run_section
from passdown.project import Project
from passdown.sealing.draft import Source
from passdown.sealing.winddown import wind_down
from passdown.system.files import leads_astray
from passdown.system.text import EncodingError
from passdown.tasks.files import TaskBook
from passdown.tasks.task import Task
from passdown.verifier.authors_words import authors_contract, authors_prose
from passdown.verifier.handoff_history import HandoffHistory
from passdown.verifier.state import State

INTERRUPTED = "The run was interrupted."


def _progress(book: TaskBook, task: Task | None, work: list[str], news: str) -> list[str]:
    """What the run did. What comes next is left to the task list, which outdates any handoff."""
    counts = Counter(each.status for each in book.tasks)
    tally = ", ".join(f"{count} {status}" for status, count in sorted(counts.items()))
    lines = [f"When this was written: {tally}. `passdown task list` has them as they are now."]
    if news:
        lines.append(news)
    if task:
        lines.append(f"Task {task.id} ({one_line(task.title, 100)}) is {task.status}.")
        last = task.attempts[-1] if task.attempts else None
        if last and last.why:
            lines.append(f"Its last attempt: {last.result}. {one_line(last.why, 200)}")
        if last and last.notes:
            lines.append(f"Its notes: {one_line(last.notes, 500)}")
        if task.parked and not work:
            lines.append(f"Its work is parked on `{task.parked}`.")
    if work:
        files = listing([f"`{one_line(without_tokens(path))}`" for path in work], 12)
        lines.append(f"Unfinished work, not to be reverted: {files}.")
    return lines


def _with_progress(project: Project, old: Handoff | None, progress: list[str]) -> Source:
    """The handoff with the run's section brought up to date, and the author's words as they are."""
    if old is None:
        return with_run_section("", progress)
    if old.is_foreign_json:  # another tool's format has no place for it
        return None
    if old.is_json:
        contract = authors_contract(old.contract, project.root).to_json()
        return contract | {"projectState": {}, JSON_KEY: progress}
    return with_run_section(authors_prose(old.prose, project.root), progress)


def hand_over(project: Project, task: Task | None, work: list[str], news: str = "") -> None:
    progress = _progress(TaskBook(project.root), task, work, news)
    try:
        state = State(project)
        old = None if state.is_anothers_log else state.handoff
        wind_down(project, _with_progress(project, old, progress), by="run")
    except EncodingError:
        raise  # somebody's text, which a copy could garble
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
            wind_down(project, _with_progress(project, history.previous, progress), by="run")
        except BaseException:
            aside.replace(path)
            raise
        aside.unlink(missing_ok=True)
