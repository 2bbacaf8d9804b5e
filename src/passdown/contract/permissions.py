"""Read the authority that a handoff's own words give up."""

from __future__ import annotations

import re
from typing import NamedTuple

from passdown.contract.authority import EVERYTHING, Authority, is_rule
from passdown.contract.fields import Contract, ToolConfig, texts

_READ_ONLY = ("read-only", "read only", "readonly", "read_only")
_READ_WRITE = ("read-write", "read write", "read/write", "all")
_LABEL = r"(?i)(?:(deny|denied|never|no|not allowed)|allow|allowed|only|mode)\b\W*?[:\s]\s*"


class Stated(NamedTuple):
    authority: Authority
    advice: list[str]  # wording that is passed on, and not enforced


def stated_permissions(contract: Contract) -> Stated:
    """Saying nothing, or only advice, gives up nothing."""
    allow: list[str] = []
    deny: list[str] = []
    advice: list[str] = []
    limited = contract.permissions == []
    tools = contract.tool_config
    read_only = isinstance(tools, ToolConfig) and tools.mode.lower() in _READ_ONLY
    for text in texts(contract.permissions):
        denies, rules = parse_line(text)
        if not rules:
            advice.append(text)
        elif denies:
            deny += rules
        else:
            limited = True
            read_only = read_only or "read-only" in rules
            allow += [rule for rule in rules if is_rule(rule)]
    for text in contract.denied or []:
        rules = _rules(text)
        deny += rules
        if not rules:
            advice.append(f"Never: {text}")
    if read_only:
        limited, allow = True, []
    return Stated(Authority([allow] if limited else [], filter(is_rule, deny)), advice)


def parse_line(text: str) -> tuple[bool, list[str]]:
    """Whether a line under Permissions denies, and the rules in it: none if it is other wording."""
    # Only a bold label loses its stars: those of `write:**/*.lock` are a glob.
    text = re.sub(r"^\*\*([A-Za-z -]+)(:?)\*\*", r"\1\2", text).lstrip("*")
    label = re.match(_LABEL, text)
    return bool(label and label[1]), _rules(text[label.end() :] if label else text)


def _rules(text: str) -> list[str]:
    text = text.strip()
    if re.fullmatch(r"(?:`[^`]+`(?:[\s,;.]|and\b)*)+", text):
        words = re.findall(r"`([^`]+)`", text)
    else:
        words = re.split(r",\s+", re.sub(r"(?<=[\w*])\.$", "", text))
    rules: list[str] = []
    for word in words:
        kind, colon, pattern = word.partition(":")
        rule = kind.lower() + colon + pattern
        if rule.strip("*") in _READ_ONLY:
            rules.append("read-only")
        elif rule in _READ_WRITE:
            rules += EVERYTHING
        elif is_rule(rule) or kind.lower() == "read":
            rules.append(rule)
        else:
            return []
    return rules
