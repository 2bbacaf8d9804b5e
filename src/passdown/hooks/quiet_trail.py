"""Keep a quiet turn's words and count its tokens.

That is done on the stored JSON as it is, since loading the typed records would take longer than
all the rest. Each function says whether it did so. If not, it has changed nothing.
"""

from __future__ import annotations

import contextlib
import json
import os
from typing import Any

from passdown.base.text import now, shortened
from passdown.briefing.turn_lines import told_size
from passdown.records import words
from passdown.records.quiet import Leeway, Quiet
from passdown.records.session_rules import FORMAT, SessionRules, read_stored
from passdown.store.layout import LOCK, QUIET, RECORD, TRAIL
from passdown.system.atomic import write_atomic
from passdown.system.locks import locked

_LOCK_SECONDS = 10
_TRAIL_BYTES = words.SESSION_BYTES - 1000  # nearer to its bound, turns may have to be dropped
_FIELDS_THAT_SAY_NOTHING = {"time", "branch", "finished", "lists_running"}


def keep_request(rules: SessionRules, quiet: Quiet, request: str) -> bool:
    with locked(os.path.join(rules.store, LOCK), _LOCK_SECONDS):
        trail = read_stored(rules.path(TRAIL))
        for turn in trail["turns"]:
            if (turn.get("request"), turn["branch"]) == (request, quiet["branch"]):
                del turn["request"]  # a repeated one is kept once
        trail["turns"].append({"time": now(), "branch": quiet["branch"], "request": request})
        return _save(rules, quiet, trail, told_size(request=request))


def keep_answer(rules: SessionRules, quiet: Quiet, message: str) -> bool:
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
