"""Turn other ways of marking sections into Markdown headings and labels, for reading only."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from passdown.base.text import without_paste_marks
from passdown.contract.fields import FIELDS, OPTIONAL_KEYS, item_text
from passdown.handoff.foreign.logs import opens_entry
from passdown.handoff.foreign.meanings import date_in, meaning_of, words_of
from passdown.handoff.sections import BULLET

_FENCE = r" {0,3}(`{3,}|~{3,})(.*)"
_SENTENCE_KEYS = ("description", "action", "task", "summary", "message", "content")


def unwrapped(text: str) -> str:
    """The inside of a fence that wraps the whole text, as a pasted reply has."""
    lines = text.strip().split("\n")
    opening = re.fullmatch(r"(?i)(`{3,}|~{3,}) ?(markdown|md|text|txt|json|xml|)\s*", lines[0])
    if not opening or len(lines) < 3 or lines[-1].strip() != opening[1]:
        return text
    inner = [line.strip() for line in lines[1:-1] if line.startswith(opening[1])]
    paired = len(inner) % 2 == 0 and all(line == opening[1] for line in inner[1::2])
    titled = opening[2] or lines[1].startswith("# ")
    return "\n".join(lines[1:-1]) + "\n" if paired and (titled or not inner) else text


def _front_matter_as_labels(text: str) -> str:
    end = re.search(r"\n(?:---|\.\.\.|\+\+\+)[ \t]*(?:\n|$)", text[:20000])
    if not end or not re.match(r"\n*(?:---|\+\+\+)[ \t]*\n[\w-]{1,60} ?[:=]", text):
        return text
    lines = []
    for line in text[: end.start()].lstrip("\n").split("\n")[1:]:
        pair = re.match(r"([\w-]{1,60}) ?[:=](.*)", line)
        value = pair[2].strip().strip("\"'") if pair else ""
        if value == "[]":
            value = "None"
        elif value in ("|", ">", "|-", ">-"):  # the value is on the lines below
            value = ""
        if value != "null":
            lines.append(f"\n{pair[1]}: {value}" if pair else line.strip().lstrip("#"))
    return "\n".join([*lines, "", "##", text[end.end() :]])


def _outside_fences(lines: list[str]) -> Iterator[int]:
    fence = ""
    for number, line in enumerate(lines):
        mark = re.match(_FENCE, line)
        if fence:
            if mark and mark[1].startswith(fence) and not mark[2].strip():
                fence = ""
        elif mark and "`" not in mark[2]:
            fence = mark[1]
        else:
            yield number


def _tags_as_headings(lines: list[str], prose: list[int]) -> None:
    closed = {name for n in prose for name in re.findall(r"</([\w-]{1,40})>\s?$", lines[n][-50:])}
    closed -= {"details", "summary", "div", "p", "table", "tr", "td", "ul", "ol", "li", "a", "b"}
    if not any(meaning_of(name) for name in closed):
        return
    inside = ""  # the tag with a meaning that is open; those within it are mere items
    for number in prose:
        line = lines[number].strip()
        if (tag := re.match(r"<([\w-]{1,40})(?: [^<>]{0,200})?>", line)) and tag[1] in closed:
            line = ("- " if inside else f"\n## <{tag[1]}>\n") + line[tag.end() :].strip()
            if not inside and meaning_of(tag[1]):
                inside = tag[1]
            lines[number] = line
        if (tag := re.search(r"</([\w-]{1,40})>$", line[-50:])) and tag[1] in closed:
            lines[number] = line.removesuffix(tag[0])
            if inside in ("", tag[1]):
                lines[number] += "\n\n##\n"
                inside = ""
        elif inside and not line.startswith("\n") and re.match("#{1,2} ", line):
            lines[number] = "##" + line


def _is_label(line: str) -> bool:
    label = re.match(r"(?:\*\*|__)?([^\W\d][^:：]{1,40})[:：]", line)
    return label is not None and not line[0].islower() and bool(meaning_of(label[1], loose=False))


def _outgrown(lines: list[str], entries: list[int]) -> bool:
    """Whether a log of dated lines went on past the sections that once ended the file."""
    if len(entries) < 5 or "".join(lines[entries[-1] + 1 :]).strip():
        return False
    return any(line.startswith("## ") for line in lines[entries[1] : entries[-2]])


def _without_wrapping(text: str) -> str:
    """Without paste marks or a fence around it all, and with front matter as labels."""
    text = without_paste_marks(text)
    heading = re.match(r"\n*# .*\n+", text)
    top = heading[0] if heading else ""
    return top + _front_matter_as_labels(unwrapped(text[len(top) :]))


def _is_underlined_title(line: str, below: str, plain: bool) -> bool:
    underlined = re.fullmatch(r"([-=~─═])\1{2,}", below.rstrip())
    if not underlined or not re.fullmatch(r"[^\s#>|*+•-][^:]*[^.:]", line):
        return False
    return plain or bool(meaning_of(line, loose=False))


def _mend_title(lines: list[str], number: int, plain: bool) -> None:
    """If the line is a title or label that Markdown would misread, rewrite it in place."""
    line = lines[number].rstrip()
    if len(line) > 120 or not line:
        return
    above = "".join(lines[number - 1 : number])
    below = "".join(lines[number + 1 : number + 2])
    if re.fullmatch(r"[=═]{3,}", line) and not above.strip():
        lines[number] = ""  # the top of a banner
    elif title := re.fullmatch(r"[=─═━-]{2,} ([^=|]*\w[^=|]*) [=─═━-]{2,}", line):
        lines[number] = f"## {title[1]}"
    elif _is_label(line) and re.match(rf"\s+\S|{BULLET}", above):
        lines[number] = f"\n{line}"  # or Markdown takes it for more of the item above
    elif (date := re.fullmatch(r"(?i)(#+ )(date:.*)", line)) and above.startswith(date[1]):
        lines[number] = date[2]  # it dates the heading above, and opens no entry
    elif (title := re.fullmatch(r"(#{2,4})([^\W\d].*)", line)) and meaning_of(title[2]):
        lines[number] = f"{title[1]} {title[2]}"
    elif _is_underlined_title(line, below, plain):
        marks = "#" if below[0] == "=" else "##"
        lines[number] = f"{marks} {line}"
        lines[number + 1] = ""


def _entry_lines(lines: list[str], prose: list[int]) -> list[int]:
    unmarked = [number for number in prose if lines[number][:1] not in "# -\t"]
    return [number for number in unmarked if opens_entry(lines[number], is_heading=False)]


def _entries_as_headings(lines: list[str], entries: list[int]) -> None:
    for number in entries:
        line = lines[number]
        under_title = any(above.startswith("# ") for above in lines[max(number - 3, 0) : number])
        dates_the_title = under_title and "date" in line.lower()
        if not line.startswith("#") and not dates_the_title:
            lines[number] = f"# {line}"


def as_headings(text: str) -> str:
    lines = _without_wrapping(text).split("\n")
    prose = list(_outside_fences(lines))
    entries = _entry_lines(lines, prose)
    plain = not any(lines[number].startswith("## ") for number in prose)
    for number in prose:
        _mend_title(lines, number, plain)
    if (plain and len(entries) > 1) or _outgrown(lines, entries):
        _entries_as_headings(lines, entries)
    _tags_as_headings(lines, prose)
    return "\n".join(lines)


def is_foreign_json(data: object) -> bool:
    """Whether it is another tool's handoff, rather than a contract with keys missing."""
    if isinstance(data, list):
        return bool(data) and all(isinstance(e, dict) and is_foreign_json(e) for e in data)
    if not isinstance(data, dict) or not data:
        return False
    keys = {"".join(words_of(key)): key for key in data}
    fields = {name.lower() for name in FIELDS} & keys.keys()
    if len(fields) > 4 or "toolconfig" in fields or {"projectstate", "artifacts"} <= fields:
        return False
    others = [key for folded, key in keys.items() if folded not in {*fields, *OPTIONAL_KEYS}]
    return not fields or any(meaning_of(key, loose=False) for key in others)


def _json_line(value: Any) -> str:
    if isinstance(value, dict):
        lead = next((key for key in _SENTENCE_KEYS if isinstance(value.get(key), str)), None)
        if lead and not {"text", "name", "title", "decision", "path"} & value.keys():
            value = {"text" if key == lead else key: item for key, item in value.items()}
        return item_text(value)
    return "; ".join(map(_json_line, value)) if isinstance(value, list) else item_text(str(value))


def json_as_markdown(data: dict[str, Any], level: int = 2) -> str:
    """A key is a heading, and a list of objects that each hold a next step or status is a log."""
    parts = []
    loose = []
    for key, value in data.items():
        title = f"{'#' * level} <{item_text(key)}>"
        meaning = meaning_of(key, loose=False)
        if value is None or value == "":
            continue
        if isinstance(value, str | int | float) and not words_of(str(value)):
            meaning = ""  # `"task": 3` is a count
        if isinstance(value, dict) and meaning in ("", "status") and level < 5:
            parts += [title, json_as_markdown(value, level + 1)]
        elif level < 5 and meaning in ("", "happened") and _is_log(value):
            for number, entry in enumerate(value, 1):
                dates = (v[:30] for v in entry.values() if isinstance(v, str) and date_in(v[:12]))
                parts.append(f"{'#' * level} {item_text(next(dates, f'Session {number}'))}")
                parts.append(json_as_markdown(entry, level + 1))
        elif meaning or isinstance(value, list | dict):
            items = value if isinstance(value, list) else [value]
            parts += [title, "\n".join(f"- {_json_line(item)}" for item in items) or "None"]
        else:
            loose.append(f"- {item_text(key)} = {_json_line(value)}")
    return "\n\n".join([*loose, *parts])


def _is_log(value: object) -> bool:
    if not isinstance(value, list) or not all(isinstance(entry, dict) for entry in value):
        return False
    return any(meaning_of(key, loose=False) == "next" for entry in value for key in entry)
