"""The trail, told in order: who asked what, what was answered, and what was left unfinished."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from passdown.base.text import age_of, one_line, plural
from passdown.briefing.changes import file_list
from passdown.briefing.room import Page, bullet
from passdown.briefing.turn_lines import SHORT_MESSAGE, answer_line, request_line
from passdown.handoff.foreign.phrases import FORBIDDING
from passdown.hosts.table import TITLES
from passdown.records.checkpoints import Work, work_of
from passdown.records.record import Record, journal_of, records_of
from passdown.records.threads import Presence, Thread, thread_of, threads_here
from passdown.records.trail import Turn
from passdown.records.transcript import salvage
from passdown.records.words import MESSAGE_BYTES, REQUEST_BYTES, kept_words
from passdown.verifier.state import State

_SHORT_REQUEST = 400
_FAILURES_SHOWN = 3
_NOTICE_ROOM = 220
_AFTER_EVERY_TURN = 10**6
_A_RECORD = (
    "Rules that the person gave above still hold. A permission from another session, such as to"
    " push or deploy, does not carry over: ask again."
)
_STILL = {"open": ", still open", "unknown": ", which may still be open"}
_OLDER = " (before the handoff, whose author may not have known of it)"
_FATES = {
    "closed": "Cut off before it answered.",
    "killed": "Cut off before it answered.",
    "open": "It is open in another window, and has not answered yet.",
    "unknown": "It gave no answer: it was cut off, unless it is at work in another window.",
}
_OWNERS = {
    "closed": "Its uncommitted work (yours, do not revert)",
    "killed": "Its uncommitted work (yours, do not revert)",
    "open": "Its uncommitted work (it is still open, so leave these alone)",
    "unknown": "Its uncommitted work (do not revert; leave it alone if that session is still open)",
}


class _Step(NamedTuple):
    place: tuple[int, int]  # the session's number, and the turn's
    turn: Turn


class Story:
    """`own` is the session that is being briefed, which after a compaction has a part in it."""

    def __init__(self, state: State, own: Record, *, compacted: bool) -> None:
        self._state = state
        self._own = own
        self._compacted = compacted
        project = state.project
        self._keeps_words = project.settings.policy.trail
        threads = threads_here(project, own.context.owner) if self._keeps_words else []
        known = {thread.record.key for thread in threads}
        for record in records_of(project):
            # With no words on record, a session may still have left work.
            current = record.kind == "agent" and record.basis == own.basis
            if current and record.key not in known and record.context.owner == own.context.owner:
                threads.append(self._without_trail(record))
        self._work: dict[str, Work] = {}
        self.told_files: set[str] = set()
        for thread in sorted(threads, key=lambda thread: thread.active, reverse=True):
            self._claim_files(thread)
        self.threads = sorted(
            (t for t in threads if t.turns or any(self._work[t.record.key])),
            key=lambda thread: (self._is_own(thread), thread.active),
        )
        self._closings = [list(self._closing_lines(thread)) for thread in self.threads]

    def _without_trail(self, record: Record) -> Thread:
        thread = thread_of(self._state.project, record)._replace(turns=[])
        rows = journal_of(self._state.project.store, record, record.progress.sealed_offset)
        # 0.1.0 kept the last message in the record, and failed commands in the journal.
        failed = {row.target.removeprefix("run "): row.detail for row in rows.failures()}
        if self._keeps_words and (failed or record.progress.message):
            message = kept_words(record.progress.message, MESSAGE_BYTES)
            thread.turns.append(Turn(thread.active, "", "", message, True, failed))
        return thread

    def _claim_files(self, thread: Thread) -> None:
        """A file is the work of the last session that is known to have left it so."""
        work = work_of(self._state.project, thread.record, lambda: self._state.snapshot)
        work = Work(work.certain - self.told_files, work.likely - self.told_files)
        self._work[thread.record.key] = work
        self.told_files |= work.certain | work.likely

    def _is_own(self, thread: Thread) -> bool:
        return thread.record.key == self._own.key

    def _presence(self, thread: Thread) -> Presence:
        """After a compaction, nothing may suggest that the reader's own session ended."""
        presence = thread.presence(self._own)
        return "unknown" if self._compacted and presence != "open" else presence

    def _predates_handoff(self, thread: Thread) -> bool:
        """A pulled handoff, or another window's, is newer than a trail that it does not cover."""
        return thread.active < self._state.written_at

    @property
    def is_newer(self) -> bool:
        """Whether any session went on after the handoff was written."""
        return not all(map(self._predates_handoff, self.threads))

    @property
    def has_words(self) -> bool:
        return any(thread.turns for thread in self.threads)

    @property
    def left_unanswered(self) -> Thread | None:
        """The last session, if its last request has no answer and is not being worked on."""
        for thread in reversed(self.threads):
            if self._is_own(thread) or not thread.unanswered or self._presence(thread) == "open":
                return None
            if thread.unanswered.request:
                return thread
            if len(thread.turns) > 1:
                return None
            # It took over the session before it, and was cut off in its turn.
        return None

    def _opening_line(self, thread: Thread) -> str:
        if self._is_own(thread):
            return "In this session:"
        title = TITLES.get(thread.record.host)
        where = f" in {title}" if title else ""
        still = _STILL.get(thread.presence(self._own), "")
        older = _OLDER if self._predates_handoff(thread) else ""
        return f"A session{where}, {age_of(thread.active)} ago{still}{older}:"

    def _was_cut_short(self, thread: Thread) -> bool:
        """The journal can show that of a turn with no request on record, as 0.1.0 left them."""
        if thread.unanswered:
            return True
        record = thread.record
        rows = journal_of(self._state.project.store, record, record.progress.offset)
        of_old_release = record.scope is None and self._keeps_words
        only_calls = bool(thread.turns) and not thread.trail.saved
        return (of_old_release or only_calls) and bool(rows.effects())

    def _closing_lines(self, thread: Thread) -> Iterator[str]:
        """How the session stands, most important first."""
        own = self._is_own(thread)
        presence = self._presence(thread)
        if thread.unanswered and not own and not self._compacted:
            yield bullet(_FATES[presence])
        work = self._work[thread.record.key]
        if work.certain:
            owner = "Your uncommitted work (do not revert)" if own else _OWNERS[presence]
            yield bullet(f"{owner}: {file_list(self._state, work.certain)}")
        if work.likely:
            files = file_list(self._state, work.likely)
            yield bullet(f"Changed since that turn began, so likely by it (do not revert): {files}")
        failed: dict[str, str] = {}
        for turn in thread.turns:
            failed |= turn.failed
        if self._was_cut_short(thread) and not own:
            found = salvage(thread.record.context.transcript, thread.record.tally.offset)
            failed = {c: how for c, how in (failed | found.commands).items() if how}
            if words := kept_words(found.last_message, 400):
                yield bullet(f'Its last words: "{one_line(words, 400)}"')
        for command, how in list(failed.items())[-_FAILURES_SHOWN:]:
            error = one_line(kept_words(how, 300), 90)
            yield bullet(f"Failed then: `{one_line(kept_words(command, 140))}` ({error})")
        started = [command for turn in thread.turns for command in turn.background]
        for command in list(dict.fromkeys(started))[-_FAILURES_SHOWN:]:
            yield bullet(f"Started in the background, and may still run: {one_line(command, 140)}")

    def _steps(self) -> list[_Step]:
        """Newest first, with a repeated request kept only where it was last made."""
        steps = []
        asked = set()
        for session, thread in reversed(list(enumerate(self.threads))):
            for number, turn in reversed(list(enumerate(thread.turns))):
                if turn.request in asked:
                    turn = Turn(turn.time, turn.branch, "", turn.answer, turn.finished)
                asked.add(turn.request)
                steps.append(_Step((session, number), turn))
        return steps

    def render(self, room: int) -> list[str]:
        if not self.threads:
            return []
        page = _StoryPage(room - _NOTICE_ROOM, [self._opening_line(t) for t in self.threads])
        steps = self._steps()
        requests = [step for step in steps if step.turn.request]
        answers = [step for step in steps if step.turn.answer]
        for step in requests[:1]:
            page.request(step, page.free // 2)
        page.closings(len(self.threads) - 1, self._closings[-1][:3])
        for step in answers[:1]:
            page.answer(step, 2 * SHORT_MESSAGE)
        # A guess at which requests set a rule decides only which are the last to go.
        for step in sorted(requests[1:], key=lambda step: not _may_set_a_rule(step.turn)):
            page.request(step, _SHORT_REQUEST)
        for session in reversed(range(len(self.threads))):
            page.closings(session, self._closings[session])
        for step in answers[1:]:
            page.answer(step, SHORT_MESSAGE)
        for step in requests[:1]:
            page.request(step, REQUEST_BYTES, or_less=True)
        for step in requests[1:]:
            page.request(step, REQUEST_BYTES)
        for number, step in enumerate(answers):
            page.answer(step, _SHORT_REQUEST if number else MESSAGE_BYTES, or_less=not number)
        return [*page.lines, *self._notices(page, requests)]

    def _notices(self, page: Page, requests: list[_Step]) -> Iterator[str]:
        missing = sum(not page.has((*step.place, 0)) for step in requests)
        missing += sum(thread.requests_gone for thread in self.threads)
        if missing:
            yield f"{plural(missing, 'earlier request')} did not fit: if in doubt, ask the person."
        if requests and not all(map(self._is_own, self.threads)):
            yield _A_RECORD


def _may_set_a_rule(turn: Turn) -> bool:
    lasting = r"\b(always|from now on|rule|instead|no longer|don['’]t|do not|never|must)\b"
    return re.search(f"{FORBIDDING}|{lasting}", turn.request, re.IGNORECASE) is not None


class _StoryPage(Page):
    """A session's opening line comes with the first of its other lines."""

    def __init__(self, room: int, openings: list[str]) -> None:
        super().__init__(room)
        self._openings = openings
        self._sizes: dict[tuple[int, ...], int] = {}

    def _add(self, place: tuple[int, ...], line: str) -> bool:
        length = len(line.encode())
        opening = self._openings[place[0]]
        needed = 0 if self.has(place[:1]) else length + len(opening.encode()) + 2
        if length <= self._sizes.get(place, 0) or needed > self.free:
            return False
        if not (self.put(place[:1], opening) and self.put(place, line)):
            return False
        self._sizes[place] = length
        return True

    def _most(self, place: tuple[int, ...], limit: int) -> int:
        """What is free for its words, leaving some for ours and for indenting."""
        return max(20, min(limit, (self.free + self._sizes.get(place, 0)) * 9 // 10 - 30))

    def request(self, step: _Step, limit: int, *, or_less: bool = False) -> None:
        place = (*step.place, 0)
        if not self._add(place, request_line(step.turn.request, limit)) and or_less:
            self._add(place, request_line(step.turn.request, self._most(place, limit)))

    def answer(self, step: _Step, limit: int, *, or_less: bool = False) -> None:
        place = (*step.place, 1)
        line = partial(answer_line, step.turn.answer, finished=step.turn.finished)
        if not self._add(place, line(limit)) and or_less:
            self._add(place, line(self._most(place, limit)))

    def closings(self, session: int, lines: list[str]) -> None:
        for number, line in enumerate(lines):
            self._add((session, _AFTER_EVERY_TURN, number), line)
