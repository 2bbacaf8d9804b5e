"""Add and remove members in JSON text, leaving every other character where it is."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

Keys = Sequence[str | int]
_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*"|//[^\r\n]*|/\*.*?\*/|\A\ufeff', re.DOTALL)
_SEPARATORS = re.compile(r"[\s,:]*")


class _Member(NamedTuple):
    key: str | int
    start: int  # of its key, if it has one
    value: int
    end: int


def without_comments(text: str) -> str:
    """The text with comments and a BOM blanked, so that positions in it still hold."""
    return _STRING_OR_COMMENT.sub(
        lambda found: found[0] if found[0][0] == '"' else re.sub(r"[^\r\n]", " ", found[0]), text
    )


def newline_of(text: str) -> str:
    return "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"


def _skip(plain: str, position: int) -> int:
    found = _SEPARATORS.match(plain, position)
    return found.end() if found else position


def _container(plain: str, keys: Keys) -> tuple[int, list[_Member], int]:
    """The positions of the two brackets at `keys`, and the members between them."""
    opening = _skip(plain, 0)
    if keys:
        siblings = _container(plain, keys[:-1])[1]
        opening = {member.key: member.value for member in siblings}[keys[-1]]
    decoder, members = json.JSONDecoder(), list[_Member]()
    position = opening + 1
    while plain[start := _skip(plain, position)] not in "]}":
        key, value = len(members), start
        if plain[opening] == "{":
            key, after = decoder.raw_decode(plain, start)
            value = _skip(plain, after)
        position = decoder.raw_decode(plain, value)[1]
        members.append(_Member(key, start, value, position))
    return opening, members, start


def inside(text: str, keys: Keys) -> str:
    opening, _, closing = _container(without_comments(text), keys)
    return text[opening + 1 : closing]


def with_inside(text: str, keys: Keys, content: str) -> str:
    opening, _, closing = _container(without_comments(text), keys)
    return text[: opening + 1] + content + text[closing:]


def append(text: str, keys: Keys, value: object, name: str | None = None) -> str:
    """Add a last member to the array, or by `name` to the object, in the file's own style."""
    plain = without_comments(text)
    opening, members, closing = _container(plain, keys)
    indented = re.search(r"\n([ \t]+)\S", plain)
    step, newline = indented[1] if indented else "  ", newline_of(text)
    label = f"{json.dumps(name)}: " if name else ""
    cut = len(text[:closing].rstrip())
    if members and "\n" not in text[opening:closing]:
        addition = " " + label + json.dumps(value)
    else:
        margin = newline + step * (len(keys) + 1)
        addition = margin + label + json.dumps(value, indent=step).replace("\n", margin)
        if cut == opening + 1 and "\n" not in text[cut:closing]:
            addition += newline + step * len(keys)
    if not members:
        return text[:cut] + addition + text[cut:]
    comma = members[-1].end
    return text[:comma] + "," + text[comma:cut] + addition + text[cut:]


def remove(text: str, keys: Keys) -> str:
    """Take out a member, with its comma and the space before it: the inverse of `append`."""
    plain = without_comments(text)
    members = _container(plain, keys[:-1])[1]
    index = {member.key: index for index, member in enumerate(members)}[keys[-1]]
    member = members[index]
    before, after = text[: member.start].rstrip(), text[member.end :]
    if not without_comments(before + "x").endswith("x") and after.lstrip(",")[:1] not in "\r\n":
        before = text[: member.start]  # or a line comment would swallow what follows
    if index:
        comma = plain.index(",", members[index - 1].end)
        return before[:comma] + before[comma + 1 :] + after
    if len(members) > 1:
        comma = plain.index(",", member.end) - member.end
        return before + after[:comma] + after[comma + 1 :]
    return before + after
