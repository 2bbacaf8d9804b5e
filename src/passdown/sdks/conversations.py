"""Tie a framework's or provider's conversation ids to our session, and to their owner."""

from __future__ import annotations

import os
from collections.abc import Sequence
from hashlib import sha256

from msgspec import Struct

from passdown.base.errors import Refused
from passdown.base.text import one_line
from passdown.store.layout import CONVERSATIONS
from passdown.store.store import Store


class Tie(Struct, frozen=True):
    owner: str
    session: str


def _digest(text: str) -> str:
    """Ids and owners may be secret or personal, so neither is stored as it is."""
    return sha256(text.encode(errors="backslashreplace")).hexdigest()[:32]


def _file(conversation: str) -> str:
    return f"{CONVERSATIONS}/{_digest(conversation)}.json"


class Conversations:
    def __init__(self, store: Store, owner: str) -> None:
        self._store, self._owner = store, _digest(owner)

    def claim(self, ids: Sequence[str], resumed: Sequence[str] = (), session: str = "") -> str:
        """Verify the ids and tie them to one session, whose id is returned.

        Those in `resumed` have a history, so they must have been tied here before.
        """
        session = session or os.urandom(8).hex()
        if not ids and not resumed:
            return session
        with self._store.lock():
            ties = {each: self._store.read(_file(each), Tie) for each in (*resumed, *ids)}
            for conversation, tie in ties.items():
                name = f"The conversation {one_line(conversation, 80)}"
                if tie is None and conversation in resumed:
                    raise Refused(
                        f"{name} did not begin in this project.",
                        "Start a new one, or vouch for it with the adapter's `adopt(id)`.",
                    )
                if tie is not None and tie.owner != self._owner:
                    raise Refused(f"{name} belongs to another owner.", "Start a new one.")
            session = next((tie.session for tie in ties.values() if tie), session)
            for conversation in ties:
                self._store.write(_file(conversation), Tie(self._owner, session))
        return session
