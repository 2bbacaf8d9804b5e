"""A session's briefing: what has happened since the handoff, the handoff, and what else holds."""

from __future__ import annotations

import re
from typing import Literal

from passdown.base.redact import without_tokens
from passdown.base.text import age_of, one_line
from passdown.briefing import frame, in_force
from passdown.briefing.changes import Changes, file_list
from passdown.briefing.handoff_text import HandoffText
from passdown.briefing.room import LIMIT, Budget, Bullets, Part, bullet, size
from passdown.briefing.story import Story
from passdown.briefing.task_form import compose_for_task
from passdown.briefing.tasks import task_briefing
from passdown.contract.authority import Authority
from passdown.contract.entries import Entry, entries_of
from passdown.contract.fields import texts
from passdown.contract.findings import Finding, verdict_of
from passdown.records.record import Record
from passdown.store.layout import EARLIER
from passdown.verifier.state import State

Occasion = Literal["start", "compaction", "subagent"]

_ALSO = "## Also in force"
_ALWAYS_WHOLE = 5300  # a handoff of this size is given room before anything else
_LEAST_OF_A_HANDOFF = 2500
_NEWER_HOLDS = "Where they differ, the newer part holds: its next step may be done or replaced."
_CONFIRM = "Confirm your task and constraints in a line."


def compose(state: State, record: Record, occasion: Occasion = "start", *, duty: str = "") -> str:
    """`duty` is what to say of writing the next handoff."""
    if record.context.task:
        return compose_for_task(state, record)
    return _Briefing(state, record, occasion).text(duty)


def _is_archived(name: str) -> bool:
    """A seal comes from git, so the name in it must not lead anywhere else."""
    return re.fullmatch(rf"{EARLIER}/[\w.-]+", name) is not None


class _Briefing:
    def __init__(self, state: State, record: Record, occasion: Occasion) -> None:
        self.state = state
        self.record = record
        self.occasion = occasion
        self.story = None
        if occasion != "subagent":  # it has its own task, and the person's words are not for it
            self.story = Story(state, record, compacted=occasion == "compaction")
        self.changes = Changes(state, self.story.told_files if self.story else ())
        self.handoff = HandoffText(state)
        self.stated = {entry.id for entry in entries_of(state.stated)}
        self.work = task_briefing(state.project, "")
        self.findings = frame.findings_list(self._findings())
        self.since = Part(self._since_heading(), self._since_lines)
        self.displaced = self._displaced()
        self.facts = Bullets(_ALSO, "lines of the settings", self._facts())
        task_lines = [*self.work.task, *self.work.notes]
        self.tasks = Bullets("Tasks:", "lines of the task", task_lines, 1200)

    def _outlook(self) -> str:
        state = self.state
        if self.occasion == "compaction":
            return (
                "Your context was compacted. Your task is still the person's current request;"
                " the handoff is older, and is background."
            )
        sentences = [self._standing()]
        if self.story and self.story.left_unanswered:
            sentences.append("The last request below has no answer, so it is the work in hand.")
        if state.handoff and state.handoff.reading.unfilled and not texts(state.stated.next):
            sentences.append("Its template is not filled in, so it sets no task.")
        return " ".join(sentences)

    def _standing(self) -> str:
        """How the handoff stands to the project. "Matches" is said only when all of it does."""
        state = self.state
        if not state.history.ever_written:
            return "No handoff has been written yet."
        if state.seal and state.handoff and not state.handoff.seal and not state.unsealed_commit:
            return (
                "The handoff was rewritten and never sealed, so it may already cover some of what"
                " is told as newer."
            )
        if self.story and self.story.has_words and not self.story.is_newer and not state.since:
            return "The handoff may not cover the other work that is told below."
        if self.story and self.story.has_words and self.story.is_newer:
            return f"Work went on after the handoff was written. {_NEWER_HOLDS}"
        if state.since or (self.story and self.story.threads):
            return f"The project has changed since the handoff was written. {_NEWER_HOLDS}"
        if verdict_of(self.record.findings) == "changed":
            return "Something has moved since the handoff; it does not stop the work."
        if state.handoff is None or state.handoff.seal is None or state.seal is None:
            return "Nothing shows the handoff to be out of date."
        if state.seal.displaced:
            return "The files are as the handoff found them, but it took another's place."
        return "The handoff matches the project."

    def _findings(self) -> list[Finding]:
        """Those that no other part tells."""
        told = {"handoff_behind", "more_files", "project_moved", "not_sealed"}
        if self.state.written_at:
            told.add("never_sealed")
        findings = [f for f in self.record.findings if f.cause or not f.is_about_a_file]
        if self.occasion != "start":
            return [finding for finding in findings if finding.cause]
        return [finding for finding in findings if finding.cause or finding.code not in told]

    def _since_heading(self) -> str:
        state = self.state
        facts = []
        if state.written_at:
            facts.append(f"{age_of(state.written_at)} old")
        if state.project.git:
            facts.append(f"branch {one_line(state.project.branch, 60)}")
        title = "Since the handoff" if state.history.ever_written else "So far"
        return f"## {title} ({'; '.join(facts)})" if facts else f"## {title}"

    def _since_lines(self, room: int) -> list[str]:
        """The person's words get most of the room, and the commits what is left."""
        least = self.changes.render(min(room, max(450, room // 4)))
        story = self.story.render(room - size(least)) if self.story else []
        lines = [*self.changes.render(room - size(story)), *story]
        return lines if size(lines) <= room else self.changes.render(room)

    def _displaced(self) -> Part:
        lines = []
        for lost in self.state.seal.displaced if self.state.seal else ():
            whose = "The other side of a merge" if lost.by == "merge" else "Another session"
            copy = self.state.project.store.path(lost.kept)
            where = ""
            if _is_archived(lost.kept) and copy.is_file():
                root = self.state.project.root
                where = (
                    f" Its text is in {copy.relative_to(root) if root in copy.parents else copy}."
                )
            step = f'Its next step was: "{lost.next}"' if lost.next else "It had no next step."
            lines.append(bullet(f"{whose} wrote a handoff that this one replaced. {step}{where}"))
        return Part("## Another thread of work", lambda room: lines if size(lines) <= room else [])

    def _facts(self) -> list[str]:
        state = self.state
        settings = state.project.settings
        lines = in_force.ended_lines(state)
        if self.record.blocked or self.record.authority.authority != Authority():
            lines.append(f"Permissions: {in_force.permissions_line(self.record)}")
        if settings.read:
            lines.append(f"Read first: {', '.join(settings.read)}")
        if settings.checks:
            lines.append(f"Checks: {', '.join(f'`{check}`' for check in settings.checks)}")
        lines += in_force.goal_lines(state)
        told = self.story.told_files if self.story else ()
        if older := state.since.uncommitted.difference(state.since.changes, told):
            lines.append(f"Uncommitted work from before (do not revert): {file_list(state, older)}")
        return lines

    def _is_lacking(self, entry: Entry) -> bool:
        """Whether the handoff's text leaves it, or its enforcement, unsaid."""
        return entry.id not in self.stated or bool(entry.deny)

    def _closing(self, duty: str) -> str:
        if self.occasion == "subagent":
            return (
                "This is background. Do the task that you were given, and leave the handoff alone."
            )
        sentences = [] if self.occasion == "compaction" else [_CONFIRM]
        if self.record.context.attended:
            sentences.append("The person's own request comes first.")
        else:
            sentences.append("This run's own request comes first.")
        if duty and not self.record.stopped:
            sentences.append(duty)
        return " ".join(sentences)

    def _constraints(self) -> list[Entry]:
        """Those that the handoff, as far as it is shown, does not say."""
        constraints = [entry for entry in self.state.entries if entry.kind == "constraint"]
        return [e for e in constraints if self._is_lacking(e) or not self.handoff.says(e.text)]

    def _other_lists(self, topic: str) -> list[Bullets]:
        entries = [e for e in self.state.entries if self._is_lacking(e) and not e.history]
        loose = [entry for entry in entries if entry.task in ("", self.work.id)]
        return [
            in_force.entry_list("Decisions (settled):", "decision", entries),
            in_force.entry_list("Dead ends (do not retry):", "dead-end", loose),
            in_force.entry_list("Open questions (ask, do not assume):", "question", entries),
            in_force.entry_list("Risks:", "risk", in_force.by_relevance(loose, topic)),
            self.tasks,
            Bullets("Done and verified by passdown (do not redo):", "done tasks", self.work.done),
            Bullets("Claimed, and not verified:", "claimed tasks", self.work.claimed),
            in_force.background(self.state),
        ]

    def _fit_the_present(self, budget: Budget) -> None:
        """Today's text and what has happened since, before anything that a rewrite dropped."""
        has_words = self.story is not None and self.story.has_words
        short = self.handoff.whole_size <= _ALWAYS_WHOLE
        with budget.holding_back(self.handoff.whole_size if short else _LEAST_OF_A_HANDOFF):
            budget.grant(self.findings, 900 if self.record.stopped else 600)
            budget.grant(self.since, 1700 if has_words else 700)
            budget.grant(self.facts, 700)
            budget.grant(self.displaced, 900)
            budget.grant(self.tasks, 400)
        persons = [e for e in self._constraints() if e.origin != "agent"]
        for_persons = min(1200, size(map(in_force.entry_line, persons)) * 5 // 4)
        with budget.holding_back(0 if short else for_persons):
            if self.handoff.whole_size > budget.free:
                with budget.holding_back(_LEAST_OF_A_HANDOFF):
                    budget.grant(self.since, 3200 if has_words else 1300)
            budget.grant(self.handoff)
        with budget.holding_back(for_persons):
            budget.grant(self.since, 3800)

    def text(self, duty: str) -> str:
        state = self.state
        opening = frame.head(self.record, self._outlook())
        closing = self._closing(duty)
        budget = Budget(LIMIT - frame.NOTICES - size([*opening, "", _ALSO, "", closing]))
        self._fit_the_present(budget)

        rules = self._constraints()
        constraints = in_force.entry_list("Constraints:", "constraint", rules)
        topic = " ".join([*texts(state.stated.next), *self.work.task])
        others = self._other_lists(topic)
        past = in_force.history(state.entries, topic, "From earlier handoffs (may be superseded):")
        budget.grant(constraints, max(budget.free - 1200, 1200))
        for other in others:
            budget.grant(other, 300)
        for part in (constraints, self.since, self.findings, self.facts, *others):
            budget.grant(part)
        budget.grant(past, in_force.HISTORY_BYTES)

        lists = [constraints, *others, past]
        also = [*self.facts.lines, *(line for part in lists for line in part.text)]
        body = [*self.findings.text, *self.since.text, *self.displaced.text, *self.handoff.text]
        if also:
            body += ["", _ALSO, *(also if self.facts.lines else also[1:])]
        missing = frame.cut_constraints(rules, constraints)
        counted = [self.findings, self.facts, *lists]
        return without_tokens(frame.assemble(state, opening, body, counted, missing, closing))
