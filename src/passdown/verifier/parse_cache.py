"""Remember how a handoff's text parsed. Loading the parser would be most of a session's start."""

import os

from msgspec import Struct

from passdown.base.redact import redact
from passdown.base.version import __version__
from passdown.contract.fields import Contract
from passdown.handoff import document
from passdown.handoff.document import Handoff
from passdown.handoff.foreign.reading import Reading
from passdown.handoff.seal import short_hash
from passdown.handoff.sections import Section
from passdown.store.layout import READINGS
from passdown.store.store import Store


class _Parsed(Struct):
    sections: list[Section]
    reading: Reading
    contract: Contract


def _name(handoff: Handoff) -> str:
    # Another installation may read the same text better.
    installed = (__version__, os.stat(document.__file__).st_mtime_ns)
    return f"{READINGS}/{short_hash([installed, handoff.text])}.json"


def recall_reading(store: Store, handoff: Handoff) -> Handoff:
    if not handoff.is_json and (parsed := store.read(_name(handoff), _Parsed)):
        handoff.sections, handoff.reading = parsed.sections, parsed.reading
        handoff.contract = parsed.contract
    return handoff


def keep_reading(store: Store, handoff: Handoff) -> None:
    name = _name(handoff)
    if not handoff.is_json and not (store.folder / name).exists() and not redact(handoff.text)[1]:
        store.write(name, _Parsed(handoff.sections, handoff.reading, handoff.contract))
