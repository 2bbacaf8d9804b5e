"""When a handoff is due, under `winddown = "due"`, and what a briefing says of writing one."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from msgspec.structs import replace

from passdown.base.text import listing, one_line, plural
from passdown.briefing.turn_lines import told_size
from passdown.handoff.instructions import rewrite_request, what_is_in_force
from passdown.project import Project
from passdown.records.quiet import Leeway
from passdown.records.record import Gathered, Record
from passdown.records.threads import threads_here, threads_known_to
from passdown.records.trail import Turn
from passdown.records.words import SESSION_BYTES
from passdown.sessions.trail import record_handoff_asked
from passdown.store import journal
from passdown.system.commits import Commit, commits_after

if TYPE_CHECKING:
    from passdown.verifier.state import State

MOST_FILES = 5
MOST_LINES = 150
TRAIL_BYTES = 3000
CONTEXT_TOKENS = 100_000
LIMIT_PERCENT = 90
_OPENING_TOKENS = 30_000  # of a first answer's context, at most this much is the host's own


def _with_commits(gathered: Gathered, state: State, commits: list[Commit]) -> Gathered:
    git = state.project.git
    me = git.own_email() if git and commits else ""
    edits = [edit for commit in commits if commit.email == me for edit in commit.edits.values()]
    own = set(state.project.own_files([edit.path for edit in edits]))
    edits = [edit for edit in edits if edit.path not in own]
    files = sorted({*gathered.files, *(edit.path for edit in edits)})
    lines = gathered.lines + sum(edit.lines for edit in edits)
    return replace(gathered, files=files[: 10 * MOST_FILES], lines=lines)


def gather(state: State, record: Record, rows: journal.Rows) -> None:
    """Add to the record what a turn with these journal rows committed and pushed."""
    progress = record.progress
    git = state.project.git
    if git is None or not rows.of_kind(journal.EFFECT):
        return
    head = git.commit_id() or ""
    if progress.head and head != progress.head:
        # A switch or a pull also moves HEAD, but to commits that are older or someone else's.
        began = int(rows[0].time)
        commits = [c for c in commits_after(git, progress.head) or [] if c.time >= began]
        if commits and state.written_at:
            news = {commit.id for commit in state.since.commits}
            commits = [commit for commit in commits if commit.id in news]
        progress.gathered = _with_commits(progress.gathered, state, commits)
    progress.head = head
    if rows.of_kind(journal.PUSHED) and _is_ahead_of_handoff(state, git.own_email()):
        progress.gathered = replace(progress.gathered, pushed=True)


def _is_ahead_of_handoff(state: State, author: str) -> bool:
    """A push of the handoff itself, even on top of a teammate's commits, needs no other."""
    return not state.written_at or any(commit.email == author for commit in state.since.commits)


def start_afresh(project: Project, record: Record) -> None:
    """A handoff has been asked for, so the next request waits until as much has gathered again."""
    record.progress.asked = time.time()
    record.progress.gathered = Gathered(context=record.tally.context)
    record.limit_met = record.tally.limit_used >= LIMIT_PERCENT
    record_handoff_asked(project, record)


def _commits_reason(gathered: Gathered) -> str:
    if len(gathered.files) > MOST_FILES or gathered.lines > MOST_LINES:
        return (
            f"commits have changed {plural(gathered.lines, 'line')} in {listing(gathered.files, 3)}"
        )
    if gathered.pushed:
        return "this session has pushed, and other clones see only the handoff"
    return ""


def why_due(state: State, record: Record, *, changed_files: bool) -> str:
    """Blank if none is due."""
    if changed_files and not state.history.ever_written and not record.progress.asked:
        return "this project has no handoff yet"
    return why_overdue(state.project, record, changed_files=changed_files)


def why_overdue(project: Project, record: Record, *, changed_files: bool) -> str:
    """The reasons that can be told without reading the handoff."""
    progress = record.progress
    if reason := _commits_reason(progress.gathered):
        return reason
    turns = _turns_known_to(project, record)
    if _size_since_asked(turns) > TRAIL_BYTES:
        return "more has been said since the last one than a briefing can hold"
    if record.keeps_trail and not (turns or changed_files):  # there is nothing to hand over
        return ""
    tally = record.tally
    start = progress.gathered.context or min(tally.first_context, _OPENING_TOKENS)
    if tally.context - start >= CONTEXT_TOKENS:
        return "the context has grown long"
    if tally.limit_used >= LIMIT_PERCENT and not record.limit_met:
        return "the usage limit is near"
    return ""


def _turns_known_to(project: Project, record: Record) -> list[Turn]:
    threads = threads_known_to(project, record) if record.keeps_trail else []
    return [turn for thread in threads for turn in thread.turns]


def _size_since_asked(turns: list[Turn]) -> int:
    asked_at = max((n for n, turn in enumerate(turns) if turn.handoff_asked), default=-1)
    since = turns[asked_at + 1 :]
    return sum(told_size(t.request, t.answer, finished=t.finished) for t in since)


def _least_trail_room(project: Project, record: Record) -> int:
    """An open window that the session was briefed on counts too, since it may close at any time."""
    room = TRAIL_BYTES
    for thread in threads_here(project, record.context.owner):
        key = thread.record.key
        if key == record.key or record.briefed_on.get(key, "") >= thread.active:
            room -= _size_since_asked(thread.turns)
    return room


def leeway(state: State, record: Record) -> Leeway | None:
    """How far talk alone may go before a handoff could be due. None if one may be due already."""
    progress = record.progress
    policy = record.settings.policy.winddown
    has_unasked_work = progress.work not in ("", progress.asked_about)
    if record.limit_met or (policy == "session" and has_unasked_work):
        return None
    words = SESSION_BYTES
    if policy == "due":
        if why_due(state, record, changed_files=bool(progress.work)):
            return None
        words = _least_trail_room(state.project, record)
    return Leeway(
        words=words,
        least_context=progress.gathered.context,
        most_context=progress.gathered.context + CONTEXT_TOKENS,
        limit_percent=LIMIT_PERCENT,
    )


def guide(state: State) -> str:
    """All that an agent needs in order to write the next handoff."""
    text = rewrite_request(one_line(state.name_to_write, 200))
    if state.is_anothers_log:
        log = one_line(state.project.handoff_name, 200)
        text = f"{log} is another tool's log: leave it as it is, and name it in yours. {text}"
    return f"{text}\n{what_is_in_force(state.entries)}"


def duty(state: State, record: Record) -> str:
    """The briefing's last words."""
    policy = record.settings.policy.winddown
    name = one_line(state.name_to_write, 80)
    if not record.context.attended:
        return ""
    if not record.context.hooked:
        if policy == "never":
            return ""
        return (
            f"If you change anything, end by rewriting {name} and running `passdown winddown`;"
            " `passdown winddown --guide` says how."
        )
    if record.context.headless and policy == "due":
        return _duty_before_answering(state, record, name)
    sentences = [
        "When they say that they are finishing, use the winddown skill (with no such skill,"
        f" `passdown winddown --guide` prints it); otherwise leave {name} alone unless passdown"
        " asks."
    ]
    if record.keeps_trail:
        sentences.append("What is said here reaches the next session, so a plan needs no note.")
    sentences.append(
        "`passdown note constraint TEXT` keeps a lasting rule, and"
        " `passdown retire ID --reason TEXT` ends an entry."
    )
    return " ".join(sentences)


def _duty_before_answering(state: State, record: Record, name: str) -> str:
    """Nothing interrupts a headless run at its end, so it is told now."""
    if not state.history.ever_written:
        when = "If you change any file, write the project's first handoff before you answer."
    elif why_due(state, record, changed_files=False) or _commits_reason(
        _with_commits(Gathered(), state, state.since.commits)
    ):
        when = "A handoff is due: write it after your work, and before you answer."
    else:
        return ""
    return f"{when} passdown seals it. {rewrite_request(name)}"
