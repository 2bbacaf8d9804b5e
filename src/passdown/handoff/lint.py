"""Advice on how a handoff is written."""

from __future__ import annotations

import re
from collections import Counter

from passdown.base.redact import Secret, find_secrets
from passdown.base.text import listing, one_line, word_count
from passdown.contract.fields import texts
from passdown.contract.findings import Finding, warning
from passdown.contract.permissions import stated_permissions
from passdown.handoff.document import Handoff
from passdown.handoff.run_section import HEADING as RUN_HEADING
from passdown.handoff.run_section import without_run_section
from passdown.handoff.vocabulary import folded

WORD_LIMIT = 400
_CHANGE = (
    r"(?im)^(?:[^\w\n]|\d){0,40}(added|fixed|removed|changed|updated|implemented|refactored|renamed|created"
    r"|deleted|bumped|merged|wrote|moved)\b|^[^\w\n]{0,40}\d{4}-\d\d-\d\d"
)


def log_evidence(handoff: Handoff) -> str:
    """What shows the handoff to be a log; blank if nothing does."""
    own = [section for section in handoff.sections if section.title and not section.inherited]
    once = [folded(s.title) for s in own if s.concept in ("status", "happened", "next")]
    for title, count in Counter(once).items():
        if count > 1:
            return f'{count} sections headed "{title}"'
    if older := handoff.reading.older:
        return f'{older + 1} log entries, the newest "{one_line(handoff.reading.entry, 60)}"'
    return ""


def appended_to(old: Handoff, new: Handoff) -> str:
    """The start of the text that was added after the whole of `old`; blank if `new` is not that."""
    before = old.prose.split()
    words = without_run_section(new.prose).split()
    if RUN_HEADING in old.prose:  # the run's section is last, so a person can only write below it
        return ""
    if old.is_json or old.empty or len(words) <= len(before) or words[: len(before)] != before:
        return ""
    if _only_completes(old, new):
        return ""
    added = words[len(before) :]
    return one_line(" ".join(added[:20]), 60)


def _only_completes(old: Handoff, new: Handoff) -> bool:
    """Whether all that was added is items under the last heading, or sections that it lacked."""
    known = [section for section in old.sections if section.blocks or section.title]
    sections = [section for section in new.sections if section.blocks or section.title]
    if not known or len(sections) < len(known):
        return False
    had = {section.concept for section in known}
    if any(not section.concept or section.concept in had for section in sections[len(known) :]):
        return False
    last_kept = sections[len(known) - 1]
    if last_kept.concept in (None, "happened"):
        return last_kept == known[-1]
    more = last_kept.blocks[len(known[-1].blocks) :]
    return all(block.kind == "item" for block in more)


def lint(handoff: Handoff) -> list[Finding]:
    contract = handoff.contract
    findings = []

    def warn(code: str, expected: str, found: str, fix: str) -> None:
        findings.append(warning(code, handoff.name, expected, found, fix))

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
    return listing(list(places), 50)


def _count_wishes(lines: list[str]) -> int:
    text = "\n".join(lines)
    bullets = len(re.findall(r"(?m)^(?:[-*+•]|\d+[.)])\s", text))
    asides = len(re.findall(r"(?i)\b(?:also|maybe|if (?:there is )?time|plus)\b", text))
    return max(len(lines), bullets, asides + 1)
