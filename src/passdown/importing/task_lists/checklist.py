"""Markdown checklists, spec-kit's among them: a task for each top-level box."""

from __future__ import annotations

import re
import textwrap
from typing import NamedTuple

from passdown.base.text import listing, one_line, plural, without_paste_marks
from passdown.importing.task_lists.items import Item, State, TaskList
from passdown.system.files import within_lines

CHECKLIST, SPEC_KIT = "Markdown checklist", "spec-kit"
MAX_LINES = 100_000
_MARK = r"(?P<mark> {0,2}[xX✓✔✅~/>!?-]?\ufe0f? {0,2})"
_BOX = rf"(?:\[{_MARK}\]\*?(?=\s|$|[^\W\d])|(?P<sign>[☐☑☒]))"
_TICKS = "xX✓✔✅☑☒"
_BOX_LINE = rf"[ \t>]*+(?:[-*+]|\d{{1,9}}[.)])[ \t]+{_BOX}"
# What a word processor or a hurried hand makes of `- [ ]`.
_LOOSE_BULLET = rf"(?m)^([ \t]*+)(?:[•◦▪‣●○·–—][ \t]*+|[-*+]?(?={_BOX}))"
# A line that opens HTML would hide the list below it from the parser.
_TAG_LINE = r"(?m)^</?[A-Za-z][^\n]*>[ \t]*$"
_SPEC_ID = r"T\d{2,6}[a-z]?(?:\.\d+)?"
_LEADING_ID = rf"[*_`\[]{{0,3}}(?P<id>{_SPEC_ID}|TXXX)(?![^\W_])[:.]?[*_`\]]{{0,3}}[:.]?(?:\s+|$)"


class Checklist(NamedTuple):
    found: TaskList
    headings: list[str]
    share: float  # of the lines that are not headings, those that belong to a task


def _without_comments(text: str) -> str:
    """A comment mark inside a code span is text."""
    if "-->" not in text:
        return text
    pieces = re.split(r"(`[^`\n]*`)|<!--(?:(?!<!--).)*?-->", text, flags=re.DOTALL)
    return "".join(filter(None, pieces))


def _dependencies(text: str) -> list[str]:
    clauses = re.findall(r"(?i)\b(?:depends on|blocked by|\(after)\b([^)\n;]{0,400})", text)
    span = rf"\b({_SPEC_ID})(?:\s?(?:[-–]|\.\.|to|through)\s?(T\d{{2,6}}))?\b"
    after = []
    for first, last in re.findall(span, " ; ".join(clauses)):
        after += _ids_between(first, last)
    return after


def _ids_between(first: str, last: str) -> list[str]:
    """All of T001 to T004; only the ends of what is no such range."""
    if not last:
        return [first]
    if first[1:].isdigit():
        numbers = range(int(first[1:]), int(last[1:]) + 1)
        if 0 < len(numbers) <= 200:
            return [f"T{number:0{len(first) - 1}}" for number in numbers]
    return [first, last]


def _item(box: re.Match[str], below: list[str], section: str) -> Item:
    text = _without_comments(box.string[box.end() :]).strip()
    state: State = "open"
    if set(box["mark"] or box["sign"] or "") & set(_TICKS):
        state = "finished"
    elif re.fullmatch(r"~~[^~]+~~.*", text, re.DOTALL):
        state = "shelved"
    steps = textwrap.dedent(_without_comments("\n".join(map(str.rstrip, below)))).strip()
    steps = re.sub(r"(?m)^([ \t]*+)[*+](?= )", r"\1-", steps)
    title, id_ = text, ""
    if lead := re.match(_LEADING_ID, text):
        title, id_ = text[lead.end() :], lead["id"]
    elif key := re.match(r"\**([A-Z]{1,8}-\d{1,6})\**:", text):
        id_ = key[1]
    return Item(
        title=" ".join(title.split()),
        id=id_,
        state=state,
        details="\n".join(filter(None, [section and f"Under: {section}", steps])),
        after=_dependencies(f"{text}\n{steps}"),
        context=f"{section}\n{re.sub(_BOX, '', steps)}",
    )


def _reopen_for_open_steps(item: Item, notes: list[str]) -> None:
    """A tick does not finish the open boxes below it, but for optional ones: `[ ]*`."""
    steps = re.findall(r"(?m)^[ \t]*+(?:-|\d{1,9}[.)]) +\[ ?\] +(?!~~)(.+)", item.details)
    if item.state == "finished" and steps:
        item.state = "open"
        title, left = one_line(item.title, 60), listing([one_line(s, 60) for s in steps], 3)
        notes.append(f"“{title}” is ticked, but is taken as open for its open steps: {left}.")


def read_checklist(text: str) -> Checklist:
    from markdown_it import MarkdownIt

    within_lines(text, "The list", MAX_LINES)
    text = re.sub(_LOOSE_BULLET, r"\1- ", without_paste_marks(text))
    lines = re.sub(_TAG_LINE, "", textwrap.dedent(text)).split("\n")
    parser = MarkdownIt("commonmark").disable(["inline", "reference", "code"])
    tokens = parser.parse("\n".join(lines))
    found, headings = TaskList(CHECKLIST), []
    section, taken_to, in_tasks, hidden = "", 0, 0, 0
    for index, token in enumerate(tokens):
        if not token.map or token.map[0] < taken_to:
            continue
        start, end = token.map
        if token.type == "heading_open":
            headings.append(tokens[index + 1].content)
            # The first heading of the top rank is the file's title, which says nothing of a task.
            section = "" if token.tag == "h1" and len(headings) == 1 else headings[-1]
        elif token.type in ("fence", "html_block"):
            hidden += sum(bool(re.match(_BOX_LINE, line)) for line in lines[start:end])
        elif token.type == "list_item_open":
            first = tokens[min(index + 2, len(tokens) - 1)]
            box = re.match(_BOX, first.content) if first.type == "inline" else None
            if not box or not first.map or first.map[0] >= end:
                continue
            item, taken_to = _item(box, lines[first.map[1] : end], section), end
            in_tasks += sum(bool(line.strip()) for line in lines[start:end])
            if item.id == "TXXX" or not item.title:
                found.skipped.append(f"line {start + 1}: a placeholder")
            else:
                _reopen_for_open_steps(item, found.notes)
                found.items.append(item)
    if hidden:
        found.skipped.append(f"{plural(hidden, 'box', 'boxes')} in code fences or comments")
    if 2 * sum(bool(re.fullmatch(_SPEC_ID, item.id)) for item in found.items) > len(found.items):
        found.format = SPEC_KIT
    body = sum(bool(line.strip()) for line in lines) - len(headings)
    return Checklist(found, headings, in_tasks / max(body, 1))
