"""What a provider's error means for the session, and how long to wait."""

from __future__ import annotations

import re
from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

from passdown.agents.protocol import Ending, is_passing_trouble

_STATUS = r"""(?i)\b(?:status|statusCode|code|HTTP|API Error)["'\\: ]{1,6}([45]\d\d)\b"""
_TOO_LONG = r"(?i)prompt is too long|context.(window|length)|exceeds the maximum number of tokens"
_NO_CREDIT = r"(?i)insufficient_quota|credit balance"
_REFUSED = (
    r"(?i)\blog ?in\b|not logged|unauthori[sz]ed|authentication|auth method|api.?key"
    r"|invalid_request|forbidden"
)
_PASSING = (
    r"(?i)hit your \w* ?limit|limit reached|high demand|at capacity|internal server error"
    r"|waiting for network|(unable to|cannot|could not) connect|fetch failed|timed out"
    r"|stream disconnected|error sending request|ConnectionRefused|exhausted your capacity"
)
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
    if re.search(_NO_CREDIT, error):
        return "unavailable"  # sent as a 429, but no wait cures it
    if status in (408, 429) or status >= 500:
        return "interrupted"
    if re.search(_TOO_LONG, error):
        return "crashed"  # a fresh session cures it
    if status >= 400:
        return "unavailable"
    if is_passing_trouble(error) or re.search(_PASSING, error):
        return "interrupted"
    return "unavailable" if re.search(_REFUSED, error) else None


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
        hours = int(hour) % 12 + 12 * (half.lower() == "p")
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
