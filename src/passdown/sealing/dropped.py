"""Keep in the register what a handoff's new text no longer says."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal

from msgspec.structs import replace

from passdown.base.redact import redact
from passdown.base.text import now, one_line
from passdown.contract.entries import Entry, as_dropped, entries_of
from passdown.contract.fields import Contract, texts
from passdown.handoff.document import Handoff
from passdown.handoff.register import Register
from passdown.handoff.seal import Displaced
from passdown.verifier.in_force import dropped_entries


def keep_dropped(
    earlier: Iterable[Handoff], new: Contract, register: Register, scope: str
) -> list[Entry]:
    """Put them in the register, which the caller saves. `scope` is `Project.scope`."""
    stated = {entry.id for entry in entries_of(new)}
    kept = []
    for dropped in dropped_entries(earlier, new, register):
        entry = replace(
            as_dropped(dropped), text=redact(dropped.text)[0], added=now()[:10], handoff=scope
        )
        if entry.id not in stated and not register.get(entry.id):  # redaction changes an id
            register.put(entry)
            kept.append(entry)
    return kept


def displaced_text(lost: Handoff, kept: str, by: Literal["merge", "race"] = "race") -> Displaced:
    """What a seal says of a handoff that it took the place of, so that its step is not lost."""
    step = " ".join(texts(lost.contract.next))
    return Displaced(one_line(redact(step)[0], 300), kept, by)
