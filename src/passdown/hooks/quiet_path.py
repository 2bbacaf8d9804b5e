"""Answer a prompt, or the end of a turn, when nothing has moved since the session was up to date.

All that is left to do then is `quiet_trail`'s. Whatever is out of the ordinary goes to `lifecycle`,
which would come to the same result in every case.
"""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from passdown.records.quiet import Quiet, files_stamp, stamp_of
from passdown.records.session_rules import SessionRules, read_stored
from passdown.store.layout import CHECKOUTS, JOURNAL, QUIET, QUIET_STATUS, TRAIL_CALLS

if TYPE_CHECKING:
    from passdown.hosts.events import HookEvent


def answers(rules: SessionRules, event: HookEvent) -> bool:
    """Whether it has done all that the event calls for. If not, it has changed nothing."""
    if event.subagent or event.actions or event.background or event.cut_off:
        return False
    if event.source == "compact" or os.path.exists(rules.path(CHECKOUTS)):
        return False
    try:
        quiet: Quiet = read_stored(rules.path(QUIET))
        if not _still_holds(rules, quiet):
            return False
        if event.kind == "prompt":
            return _answers_prompt(rules, quiet, event.text)
        from passdown.hooks.quiet_trail import keep_answer

        return keep_answer(rules, quiet, event.text)
    except Exception:  # `lifecycle` knows what to do about damage
        return False


def _still_holds(rules: SessionRules, quiet: Quiet) -> bool:
    journal = rules.path(JOURNAL)
    if quiet["journal"] != (os.path.getsize(journal) if os.path.exists(journal) else 0):
        return False
    if os.path.exists(rules.path(TRAIL_CALLS)):
        return False
    return stamp_of(quiet["landmarks"]) == quiet["landmarks_stamp"]


def _answers_prompt(rules: SessionRules, quiet: Quiet, prompt: str) -> bool:
    from passdown.system.git import Git

    status_now = Git(rules.root).start_status()
    # All up to `status_now()`, these imports too, is done while git is at work.
    from passdown.hooks.prompts import is_for_passdown
    from passdown.hooks.quiet_trail import keep_request
    from passdown.records.words import kept_request

    request = "" if is_for_passdown(prompt) else kept_request(prompt)
    with open(rules.path(QUIET_STATUS), "rb") as file:
        status = file.read()
    files = files_stamp(rules.root, status, quiet["denied"])
    if status_now() != status or files != quiet["files_stamp"] or not request:
        return False
    os.utime(quiet["files"])  # in use again, so pruned last
    return keep_request(rules, quiet, request)
