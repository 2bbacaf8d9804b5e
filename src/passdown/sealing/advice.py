"""What only a comparison with the last handoff can tell its author."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator

from passdown.base.text import one_line, plural
from passdown.contract.entries import entries_of
from passdown.contract.fields import texts
from passdown.contract.findings import Finding, warning
from passdown.handoff.artifacts import file_names_in
from passdown.handoff.document import Handoff
from passdown.verifier.state import State

_HANDS_OFF = r"(?i)\b(?:do not|don['’]t|never|must not) (?:touch|edit|modify|change) (\S+)"


def advice_on_rewrite(state: State, draft: Handoff) -> Iterator[Finding]:
    before = next(iter(state.history.sealed_before), None)
    if before:
        yield from _growth(state, before, draft)
    known = {entry.id for entry in entries_of(before.contract)} if before else set()
    for entry in entries_of(draft.contract):
        if entry.kind == "constraint" and entry.id not in known:
            yield from _could_be_enforced(state, entry.id, entry.text)


def _growth(state: State, before: Handoff, draft: Handoff) -> Iterator[Finding]:
    step = texts(draft.contract.next)
    if step and step == texts(before.contract.next) and (commits := state.since_seal.commits):
        found = f"the same one as {plural(len(commits), 'commit')} ago"
        fix = "If it is done, say what comes next."
        yield warning("next_step_unchanged", draft.name, "a new next step", found, fix)
    old = " ".join(before.prose.split())
    new = " ".join(draft.prose.split())
    if old in new and not new.startswith(old) and not draft.reading.older:
        found = "the whole previous handoff, below newer text"
        fix = "Rewrite it as one snapshot of today."
        yield warning("appended_log", draft.name, "one handoff", found, fix)


def _could_be_enforced(state: State, entry_id: str, text: str) -> Iterator[Finding]:
    found = re.search(_HANDS_OFF, text)
    for name in file_names_in(found[1]) if found else ():
        rule = f"write:{name}"
        enforced = state.register.get(entry_id) or not state.authority.holds(rule)
        if name in state.snapshot.files and not enforced:
            command = shlex.join(["passdown", "note", "constraint", text, "--deny", rule])
            fix = f"To have the guard refuse such a write: {command}"
            said = f'"{one_line(text, 80)}", which is only briefed'
            yield Finding("rule_not_enforced", entry_id, "a rule that the guard knows", said, fix)
