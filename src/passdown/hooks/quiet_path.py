"""Answer a prompt, or the end of a turn, when nothing has moved since the session was up to date.

All that is left to do then is to keep the words and count the tokens. That is done on the stored
JSON as it is, since loading the typed records would take longer than all the rest. Whatever is
out of the ordinary goes to `lifecycle`, which would come to the same result in every case.
"""

from __future__ import annotations

import contextlib
import json
import os
from typing import TYPE_CHECKING, Any

from passdown.base.text import now, shortened
from passdown.briefing.turn_lines import told_size
from passdown.records import words
from passdown.records.quiet import Leeway, Quiet, files_stamp, stamp_of
from passdown.records.session_rules import FORMAT, SessionRules, read_stored
from passdown.store.layout import (
    CHECKOUTS,
    JOURNAL,
    LOCK,
    QUIET,
    QUIET_STATUS,
    RECORD,
    TRAIL,
    TRAIL_CALLS,
)
from passdown.system.atomic import write_atomic
from passdown.system.locks import locked

if TYPE_CHECKING:
    from passdown.hosts.events import HookEvent

_LOCK_SECONDS = 10
_TRAIL_BYTES = words.SESSION_BYTES - 1000  # nearer to its bound, turns may have to be dropped
_FIELDS_THAT_SAY_NOTHING = {"time", "branch", "finished", "lists_running"}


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
            return _keep_request(rules, quiet, event.text)
        return _keep_answer(rules, quiet, event.text)
    except Exception:  # `lifecycle` knows what to do about damage
        return False


def _still_holds(rules: SessionRules, quiet: Quiet) -> bool:
    journal = rules.path(JOURNAL)
    if quiet["journal"] != (os.path.getsize(journal) if os.path.exists(journal) else 0):
        return False
    if os.path.exists(rules.path(TRAIL_CALLS)):
        return False
    return stamp_of(quiet["landmarks"]) == quiet["landmarks_stamp"]


def _keep_request(rules: SessionRules, quiet: Quiet, prompt: str) -> bool:
    from passdown.system.git import Git

    status_now = Git(rules.root).start_status()
    from passdown.hooks.prompts import is_for_passdown

    request = "" if is_for_passdown(prompt) else words.kept_request(prompt)
    with open(rules.path(QUIET_STATUS), "rb") as file:
        status = file.read()
    files = files_stamp(rules.root, status, quiet["denied"])  # while git is at work
    if status_now() != status or files != quiet["files_stamp"] or not request:
        return False
    os.utime(quiet["files"])  # in use again, so pruned last
    with locked(os.path.join(rules.store, LOCK), _LOCK_SECONDS):
        trail = read_stored(rules.path(TRAIL))
        for turn in trail["turns"]:
            if (turn.get("request"), turn["branch"]) == (request, quiet["branch"]):
                del turn["request"]  # a repeated one is kept once
        trail["turns"].append({"time": now(), "branch": quiet["branch"], "request": request})
        return _save(rules, quiet, trail, told_size(request=request))


def _keep_answer(rules: SessionRules, quiet: Quiet, message: str) -> bool:
    leeway, tally = quiet["leeway"], quiet["tally"]
    answer = words.kept_words(message, words.MESSAGE_BYTES)
    size = told_size(answer=answer)
    if leeway is None or not answer or size > leeway["words"]:
        return False
    commands: dict[str, str] = {}
    if transcript := quiet["transcript"]:
        from passdown.records.transcript import count_on, salvage

        commands = salvage(transcript, tally["offset"]).commands
        tally = count_on(transcript, tally)
    if any(commands.values()) or not _is_within(leeway, tally):
        return False
    with locked(os.path.join(rules.store, LOCK), _LOCK_SECONDS):
        trail = read_stored(rules.path(TRAIL))
        turns = trail["turns"]
        if turns[-1]["branch"] != quiet["branch"]:
            return False
        if any(turn.get("lists_running") or (commands and "failed" in turn) for turn in turns):
            return False  # the end of this turn may be news of those commands
        if turns[-1].get("finished") and turns[-1].get("answer") != answer:
            turns.append({"time": now(), "branch": quiet["branch"]})  # the host began this one
        turns[-1] |= {"answer": answer, "finished": True}
        return _save(rules, quiet, trail, size, tally)


def _is_within(leeway: Leeway, tally: dict[str, Any]) -> bool:
    fits: bool = leeway["least_context"] <= tally["context"] < leeway["most_context"]
    return fits and tally["limit_used"] < leeway["limit_percent"]


def _save(
    rules: SessionRules,
    quiet: Quiet,
    trail: dict[str, Any],
    size: int,
    tally: dict[str, Any] | None = None,
) -> bool:
    """Hold the lock. A kill halfway leaves no `quiet`, and so none that is out of date."""
    for turn in trail["turns"][:-2]:
        if "answer" in turn:
            turn["answer"] = shortened(turn["answer"], words.OLDER_MESSAGE_BYTES)
    trail["turns"] = [turn for turn in trail["turns"] if turn.keys() - _FIELDS_THAT_SAY_NOTHING]
    trail["saved"] = now()
    stored_trail = _encoded(trail)
    if len(stored_trail) > _TRAIL_BYTES or read_stored(rules.path(QUIET)) != quiet:
        return False
    os.unlink(rules.path(QUIET))
    write_atomic(rules.path(TRAIL), stored_trail, durable=False)
    if leeway := quiet["leeway"]:
        leeway["words"] -= size
    with contextlib.suppress(OSError):  # the words are kept, and the next count catches up
        if tally and tally != quiet["tally"]:
            quiet["tally"] = tally
            record = read_stored(rules.path(RECORD)) | {"tally": tally}
            write_atomic(rules.path(RECORD), _encoded(record), durable=False)
        write_atomic(rules.path(QUIET), _encoded(quiet), durable=False)
    return True


def _encoded(data: object) -> bytes:
    stored = {"format": FORMAT, "data": data}
    return json.dumps(stored, ensure_ascii=False, separators=(",", ":")).encode()
