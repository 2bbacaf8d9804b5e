"""Recognise a person's whole prompt as a command to passdown."""

from __future__ import annotations

import re

_QUOTES = r"[\s`\"']*"
_ACCEPT = rf"(?i){_QUOTES}passdown\s+accept(?:\s+--reason[\s=]+(.*?))?[\s`\"'.!]*"
_WINDDOWN = rf"(?i){_QUOTES}(?:passdown\s+|[/$](?:passdown:)?)wind[ -]?down[\s`\"'.!]*"
_REMEMBER = r'(?i)(")?remember[:：][ \t]*(\S[^\n]*)(?(1)")'


def reason_to_accept(prompt: str) -> str:
    """Blank unless the prompt is an acceptance."""
    found = re.fullmatch(_ACCEPT, prompt[:1000])
    return (found[1] or "accepted in the chat") if found else ""


def asks_to_wind_down(prompt: str) -> bool:
    return re.fullmatch(_WINDDOWN, prompt[:1000]) is not None


def rule_to_remember(prompt: str) -> str:
    found = re.fullmatch(_REMEMBER, prompt.strip())
    return found[2] if found else ""


def is_for_passdown(prompt: str) -> bool:
    return bool(reason_to_accept(prompt) or asks_to_wind_down(prompt) or rule_to_remember(prompt))
