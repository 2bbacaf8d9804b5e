"""A handoff without what `passdown run` wrote in it.

A run of 0.1.0 wrote sentences into the author's own status, account and next step. They are
recognised here, and only here, by their exact form.
"""

from __future__ import annotations

import re
from pathlib import Path

from msgspec.structs import replace

from passdown.base.errors import PassdownError
from passdown.base.text import one_line
from passdown.contract.fields import Contract, Prose, item_text, texts
from passdown.handoff.run_section import without_run_section
from passdown.handoff.vocabulary import HEADINGS
from passdown.tasks.files import TaskBook

_FIELDS = {f"## {HEADINGS[field]}": field for field in ("status", "happened", "next")}
_AUTHORS_FOLLOW = " From before the run: "
_STATUS = "(?:open|waiting|stuck|claimed|done)"
_COUNTS = rf"Of the tasks, \d+ {_STATUS}(?:, \d+ {_STATUS})*\."
_NO_STEP = (
    r"Every task is finished\.|No task is ready\. A person should look at"
    rf" \S+ \({_STATUS}\)(?:, \S+ \({_STATUS}\))*(?: and [\d,]+ more)?\."
)
_NEWS = r"The run was interrupted\.|Reopened, since their checks fail now: .*\."
_TASK_IS = rf"Task \S+ \(.*\) is {_STATUS}\."
_ABOUT_THAT_TASK = (
    r"Its last attempt: .*|Its notes: .*|Its work is parked on `\S+`\."
    r"|Unfinished work, not to be reverted: `.*"
)


def authors_prose(prose: str, root: Path) -> str:
    """Markdown, word for word, less the run's section and the sentences of a 0.1.0 run."""
    sentences = _OldSentences(prose, root)
    kept = ""
    for section in re.split(r"(?m)^(?=#{1,6} )", without_run_section(prose)):
        heading, _, body = section.partition("\n")
        if field := _FIELDS.get(heading):
            rest = sentences.remove_from_text(field, body)
            if rest != body and not rest.strip():
                continue
            if rest != body:
                section = f"{heading}\n{rest}"
        kept += section
    return kept


def authors_contract(contract: Contract, root: Path) -> Contract:
    """The contract, less the sentences of a 0.1.0 run."""
    lines = [*texts(contract.status), *texts(contract.happened), *texts(contract.next)]
    sentences = _OldSentences("\n".join(lines), root)
    return replace(
        contract,
        status=sentences.remove_from_field("status", contract.status),
        happened=sentences.remove_from_field("happened", contract.happened),
        next=sentences.remove_from_field("next", contract.next),
    )


class _OldSentences:
    def __init__(self, whole_text: str, root: Path) -> None:
        self._root = root
        # A person may well write "Task F2: ..." too, so it is a run's only beside a run's marks.
        self._run_was_here = _AUTHORS_FOLLOW in whole_text or bool(
            re.search(rf"(?m)^(?:- )?(?:{_COUNTS}|{_TASK_IS}$)", whole_text)
        )

    def remove_from_field(self, field: str, value: Prose) -> Prose:
        if not value:
            return value
        if isinstance(value, str):
            return self.remove_from_text(field, value) or None
        kept = []
        for item in value:
            line = item_text(item)
            rest = self._remove_from_line(field, line)
            if rest == line:
                kept.append(item)
            elif rest:
                kept.append(rest)
        return kept or None

    def remove_from_text(self, field: str, text: str) -> str:
        kept = []
        for line in text.split("\n"):
            rest = self._remove_from_line(field, line)
            if rest or not line:
                kept.append(rest)
        return "\n".join(kept)

    def _remove_from_line(self, field: str, line: str) -> str:
        if field == "happened":
            pattern = f"{_NEWS}|{_TASK_IS}|{_ABOUT_THAT_TASK}"
            if self._run_was_here and re.fullmatch(pattern, line.removeprefix("- ")):
                return ""
            return line
        opening, _, authors = line.partition(_AUTHORS_FOLLOW)
        found = re.match(rf"(?:{_COUNTS if field == 'status' else _NO_STEP})(?: |$)", opening)
        if found:
            return f"{opening[found.end() :]} {authors}".strip()
        if field == "next" and self._names_a_task(opening, followed=bool(authors)):
            return authors
        return line

    def _names_a_task(self, text: str, *, followed: bool) -> bool:
        found = re.fullmatch(r"Task (\S+): (.*)", text)
        if not found or not self._run_was_here:
            return False
        try:
            task = TaskBook(self._root).find(found[1])
        except PassdownError:
            return False
        if task is None:  # dropped since
            return followed
        return found[2] == one_line(task.title)
