"""What a provider's error means for the session, and how long to wait."""

from __future__ import annotations

import re
from datetime import UTC, datetime, timedelta, tzinfo
from typing import NamedTuple
from zoneinfo import ZoneInfo

from passdown.agents.protocol import Ending


class _Words(NamedTuple):
    hint: str
    phrase: str = ""

    def has_phrase(self, text: str) -> bool:
        whole = rf"(?i)(?<![\w/])(?:{self.phrase})(?![\w/]|\.\w)"  # and no part of a name
        return bool(self.phrase and re.search(whole, text))

    def found_in(self, error: str) -> bool:
        return self.has_phrase(error) or bool(re.search(self.hint, error, re.IGNORECASE))


_STATUS = r"""(?i)\b(?:status|statusCode|code|HTTP|API Error)["'\\: ]{1,6}([45]\d\d)\b"""
# What an error's words mean. A `phrase` is a provider's wherever it is seen. A `hint` counts only
# in text that is known to be an error of the host or provider: a project may have a quota.py.
_ERRORS = {
    "no credit": _Words(
        phrase=r"insufficient_quota|credit balance is too low|(workspace is|you.re) out of credits"
        r"|quota exceeded\. check your plan|(hit your|reached its) spend (cap|limit)",
        hint=r"credit balance|out of credits"
        r"|spend(ing)?[ _](cap|limit)|credits_depleted|insufficient (credits?|balance|funds)"
        r"|billing_(error|hard_limit)|usage.not.included|with your ChatGPT plan, upgrade"
        # One provider says these very words of a rate limit, and then says that it is one.
        r"|\A(?![\s\S]*(rate-limits|retry in|RESOURCE_EXHAUSTED))"
        r"[\s\S]*quota, please check your plan",
    ),
    "too long": _Words(
        hint=r"prompt is too long|context.(window|length)|exceeds the maximum number of tokens"
    ),
    "try later": _Words(
        phrase=r"(rate|usage)[ -]limit (is |was |has been )?(exceeded|reached|hit|error)"
        r"|rate_limit_(error|exceeded)|RateLimitError|(being|been|are|was|got) rate[ -]limited"
        r"|(hit|reached|exceeded) (your|the|a) ([\w-]+ )?(rate|usage)[ -]limit|hit your \w* ?limit"
        r"|quota (is |was |has been )?(exceeded|exhausted)|exceeded your (current )?quota"
        r"|RESOURCE_EXHAUSTED|exhausted your capacity|too many requests"
        r"|API Error:? (429|5\d\d)|overloaded_error|(api|model|servers?) (is|are) overloaded"
        r"|(temporarily|service) unavailable|bad gateway|experiencing high demand"
        r"|network error|connection (error|reset|refused)|ECONNRE(SET|FUSED)|ETIMEDOUT|ENOTFOUND",
        hint=r"rate.?limit|usage limit|limit reached|quota|overloaded|\b(429|502|503|529)\b"
        r"|high demand|at capacity|internal server error|waiting for network|fetch failed"
        r"|(unable to|cannot|could not) connect|timed out|stream disconnected"
        r"|error sending request|Connection ?(error|reset|refused)",
    ),
    "refused": _Words(
        hint=r"\blog ?in\b|not logged|unauthori[sz]ed|authentication|auth method|api.?key"
        r"|invalid_request|forbidden"
    ),
}
_AGAIN = r"(?i)(?:again|retry|retrying|resets?)"
_SPAN = r"(\d{1,9}(?:\.\d+)?) ?(ms|d|h|m|s)[a-z]*"
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CLOCK = (
    rf"{_AGAIN} (?:at |on )?"
    rf"(?:({'|'.join(_MONTHS)})[a-z]* (\d\d?)[a-z]*,? (?:\d{{4}},? )?(?:at )?)?"
    r"(\d\d?)(?::(\d\d))? ?([ap])m(?: \(([\w/+-]+)\))?"
)


def ending_for(error: str, status: int = 0) -> Ending | None:
    """None for an error that is not known to come from the provider."""
    if not status and (found := re.search(_STATUS, error)):
        status = int(found[1])
    if _ERRORS["no credit"].found_in(error):
        return "unavailable"  # sent as a 429, but no wait cures it
    if status in (408, 429) or status >= 500:
        return "interrupted"
    if _ERRORS["too long"].found_in(error):
        return "crashed"  # a fresh session cures it
    if status >= 400:
        return "unavailable"
    if _ERRORS["try later"].found_in(error):
        return "interrupted"
    return "unavailable" if _ERRORS["refused"].found_in(error) else None


def says_try_later(output: str) -> bool:
    """For a command's output, which may as well be about the user's own code."""
    return _ERRORS["try later"].has_phrase(output)


def says_no_credit(output: str) -> bool:
    """Likewise."""
    return _ERRORS["no credit"].has_phrase(output)


def retry_after(error: str, now: datetime | None = None) -> float:
    """Seconds, from "try again in 2h 5m" or "resets 3pm (Europe/Paris)". Zero if it names none."""
    if found := re.search(rf"{_AGAIN} (?:in|after) ((?:{_SPAN},? ?(?:and )?)+)", error):
        spans = re.findall(_SPAN, found[1].lower())
        return sum(float(count) * _SECONDS[unit] for count, unit in spans)
    if not (found := re.search(_CLOCK, error)):
        return 0
    month, day, hour, minute, half, zone = found.groups()
    now = (now or datetime.now(UTC)).astimezone(_zone(zone))
    try:
        hours = int(hour) % 12
        if half.lower() == "p":
            hours += 12
        then = now.replace(hour=hours, minute=int(minute or 0), second=0, microsecond=0)
        if month:
            then = then.replace(month=_MONTHS.index(month.lower()) + 1, day=int(day))
        if now - then > timedelta(hours=1):  # a time only just past is not tomorrow's
            then = then.replace(year=now.year + 1) if month else then + timedelta(days=1)
    except ValueError:
        return 0
    return max(then.timestamp() - now.timestamp(), 0)


def _zone(name: str | None) -> tzinfo | None:
    try:
        return ZoneInfo(name) if name else None
    except (LookupError, ValueError, OSError):
        return None
