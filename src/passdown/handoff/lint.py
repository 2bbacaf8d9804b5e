"""Advice on how a handoff is written."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable

from passdown.base.redact import Secret, find_secrets
from passdown.base.text import listing, one_line, word_count
from passdown.contract.fields import texts
from passdown.contract.findings import Finding
from passdown.contract.permissions import stated_permissions
from passdown.handoff.document import Handoff
from passdown.handoff.foreign.logs import opens_entry
from passdown.handoff.vocabulary import folded

WORD_LIMIT = 400
_ADDITION = r"(?i)\W*(update|addendum)\b"
_CHANGE = (
    r"(?im)^(?:[^\w\n]|\d){0,40}(added|fixed|removed|changed|updated|implemented|refactored|renamed|created"
    r"|deleted|bumped|merged|wrote|moved)\b|^[^\w\n]{0,40}\d{4}-\d\d-\d\d"
)


def log_evidence(handoff: Handoff, earlier: Iterable[Handoff] = ()) -> str:
    """What shows the handoff to be an appended log; blank if nothing does."""
    titled = [section for section in handoff.sections if section.title]
    once = [
        folded(s.title)
        for s in titled
        if s.concept in ("status", "happened", "next") and not s.inherited
    ]
    for title, count in Counter(once).items():
        if count > 1:
            return f'{count} sections headed "{title}"'
    entries = [s.title for s in titled if opens_entry(s.title) and not s.inherited]
    if len(entries) > 1 and handoff.reading.older:  # two dated headings need not be entries
        return f'{len(entries)} log entries, such as "{one_line(entries[-1], 60)}"'
    words = " ".join(handoff.prose.split())
    # Beside the whole previous handoff, a heading that announces an addition is evidence enough.
    additions = [s.title for s in titled if opens_entry(s.title) or re.match(_ADDITION, s.title)]
    for old in earlier:
        before = " ".join(old.prose.split())
        added = [title for title in additions if title not in old.prose]
        if added and not old.empty and before in words and not words.startswith(f"# {added[0]}"):
            return f'the whole previous handoff, and "{one_line(added[0], 60)}" added to it'
    return ""


def lint(handoff: Handoff) -> list[Finding]:
    contract = handoff.contract
    findings = []

    def warn(code: str, expected: str, found: str, fix: str) -> None:
        findings.append(Finding(code, handoff.name, expected, found, fix, "warning"))

    if not handoff.is_json and (words := word_count(handoff.prose)) > WORD_LIMIT:
        fix = "Cut it down: the rules that a rewrite drops are kept in the register."
        warn("too_long", f"at most {WORD_LIMIT} words", f"{words:,} words", fix)
    if evidence := log_evidence(handoff):
        fix = f"Rewrite it as one snapshot of today, or run `passdown import {handoff.name}`."
        warn("appended_log", "one handoff", evidence, fix)
    for field in (contract.next, contract.goal):
        if (wishes := _count_wishes(texts(field))) > 2:
            fix = "Keep the one that comes first, and make tasks of the others."
            warn("wish_list", "one goal, or two that belong together", f"{wishes} goals", fix)
            break
    status = re.sub(r"(?<=[.;])\s+", "\n", "\n".join(texts(contract.status)))
    if (changes := len(re.findall(_CHANGE, status))) > 2:
        fix = 'Say where the project stands, and move these under "What happened this session".'
        warn("changelog_status", "a snapshot as the status", f"a list of {changes} changes", fix)
    if not handoff.is_json and not texts(contract.next) and not texts(contract.goal):
        warn("no_next_step", 'a "Next session should" section', "none", "Add the one next step.")
    for advice in stated_permissions(contract).advice:
        fix = "It is passed on as advice, not enforced. Write a rule, such as `deny run:git push*`."
        warn("permission_not_enforced", "a rule under Permissions", f'"{one_line(advice)}"', fix)
    # A seal holds hashes beside names such as api_key.py.
    if secrets := find_secrets(handoff.prose if handoff.seals else handoff.text):
        fix = "It was left as written. If it is real, take it out before you commit, and revoke it."
        warn("secret_suspected", "no secrets", f"what may be one: {secrets_by_line(secrets)}", fix)
    return findings


def secrets_by_line(secrets: list[Secret]) -> str:
    places = dict.fromkeys(f"line {secret.line} ({secret.kind})" for secret in secrets)
    return listing(list(places), 50) if places else ""


def _count_wishes(lines: list[str]) -> int:
    text = "\n".join(lines)
    bullets = len(re.findall(r"(?m)^(?:[-*+•]|\d+[.)])\s", text))
    asides = len(re.findall(r"(?i)\b(?:also|maybe|if (?:there is )?time|plus)\b", text))
    return max(len(lines), bullets, asides + 1)
