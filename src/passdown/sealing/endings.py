"""`## No longer true`: a handoff ends an agent's entries, each by its id and with a reason."""

from __future__ import annotations

import re
from collections.abc import Iterable

from passdown.base.text import one_line
from passdown.contract.entries import Entry
from passdown.contract.findings import Finding, warning
from passdown.contract.rewording import normal_form
from passdown.handoff.document import Handoff
from passdown.handoff.register import Register
from passdown.handoff.vocabulary import says_none

_ID = r"(?i)[`\[*(]*\b([cdrqx]-[0-9a-f]{4,8})\b[`\]*)]*"


def _meant(item: str, entries: list[Entry]) -> list[Entry]:
    """By id. An author who has none to hand may quote an entry whole."""
    if ids := tuple(found.lower() for found in re.findall(_ID, item)):
        return [entry for entry in entries if entry.id.startswith(ids)]
    quoted = re.match(r'["“](.+?)["”]', item)
    said = normal_form(quoted[1]) if quoted else None
    return [entry for entry in entries if normal_form(entry.text) == said]


def end_entries(
    draft: Handoff, known: Iterable[Entry], register: Register, scope: str
) -> tuple[list[Entry], list[Finding]]:
    """Retire them in the register, which the caller saves. Also says what could not be ended."""
    items = [item for s in draft.sections if s.concept == "ended" for item in s.items]
    if not items:
        return [], []
    entries = list({entry.id: entry for entry in (*known, *register.entries)}.values())
    ended = []
    warnings = []

    def warn(subject: str, found: str, fix: str) -> None:
        expected = "the id of an agent's entry"
        warnings.append(warning("entry_not_ended", subject, expected, found, fix))

    for item in items:
        meant = _meant(item, entries)
        if not meant and not says_none(item):
            fix = "It ends nothing. `passdown status --entries` lists the ids."
            warn("No longer true", f'"{one_line(item, 80)}"', fix)
        reason = one_line(re.sub(_ID, "", item).strip(" :,—–-"), 300) or "no longer true"
        for entry in meant:
            if entry.retired:
                continue
            if entry.is_persons:
                fix = f"It stays in force. A person ends it with `passdown retire {entry.id}`."
                warn(entry.id, f'the person\'s "{one_line(entry.text, 80)}"', fix)
                continue
            ended.append(register.retire(entry, reason, scope))
    return ended, warnings
