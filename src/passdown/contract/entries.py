"""Standing knowledge: constraints, decisions, risks, questions and dead ends."""

import hashlib
import re
from collections.abc import Iterable
from typing import Final, Literal, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from passdown.base.text import one_line
from passdown.contract.fields import Contract, texts
from passdown.contract.rewording import normal_form

Kind: TypeAlias = Literal["constraint", "decision", "risk", "question", "dead-end"]
Origin: TypeAlias = Literal["agent", "person", "settings"]

_ID_PREFIXES: Final[dict[Kind, str]] = {
    "constraint": "c",
    "decision": "d",
    "risk": "r",
    "question": "q",
    "dead-end": "x",
}
KINDS: Final = tuple(_ID_PREFIXES)
_RISK_LABEL = r"(?i)[*_]*risks?[*_]*:[*_]*\s*"


class Entry(Struct, frozen=True):
    """One thing that stays in force until someone retires it."""

    kind: Kind
    text: str
    origin: Origin = "agent"
    added: str = ""
    path: str = ""  # a glob: the entry concerns these files
    task: str = ""  # a dead end or question belongs to this task
    retired: str = ""  # the reason, once it is no longer in force
    handoff: str = ""  # it belongs to this handoff alone, one of several in the project
    history: bool = False  # a rewrite dropped it, and it is of a kind that may be superseded
    deny: tuple[str, ...] = ()  # rules that the guard enforces while it is in force

    @property
    def id(self) -> str:
        """Derived from the text, so that branches never hand out one id for two entries."""
        text = normal_form(self.text) or self.text
        digest = hashlib.sha256(f"{text}\0{self.path}".encode(errors="replace")).hexdigest()
        return f"{_ID_PREFIXES[self.kind]}-{digest[:8]}"

    @property
    def is_persons(self) -> bool:
        """Whether only a person may end it. To lift a rule is to widen authority."""
        return self.origin != "agent" or bool(self.deny)


def as_dropped(entry: Entry) -> Entry:
    """A constraint outlasts the rewrite that drops it. The other kinds become history."""
    return replace(entry, history=entry.kind != "constraint")


def denials_of(entries: Iterable[Entry]) -> list[tuple[str, str]]:
    """Each rule that an entry denies, with the entry as a refusal quotes it."""
    return [(rule, f'"{one_line(e.text, 500)}" [{e.id}]') for e in entries for rule in e.deny]


def parse_kind(word: str) -> Kind | None:
    """The kind that a word names, however it is capitalised, hyphenated or pluralised."""
    folded = re.sub(r"[\s_-]", "", word.lower()).removesuffix("s")
    aliases: dict[str, Kind] = {"rule": "constraint", "failed": "dead-end"}
    aliases["openquestion"] = "question"
    return (aliases | {kind.replace("-", ""): kind for kind in KINDS}).get(folded)


def entries_of(contract: Contract) -> list[Entry]:
    """The entries that a handoff states. Risks stand among its constraints, labelled "Risk:"."""
    entries = []
    for text in texts(contract.constraints):
        label = re.match(_RISK_LABEL, text)
        entries.append(Entry("risk", text[label.end() :]) if label else Entry("constraint", text))
    entries += [Entry("decision", text) for text in texts(contract.decisions)]
    entries += [Entry("question", text) for text in texts(contract.unresolved)]
    entries += [Entry("dead-end", " ".join(text.split())) for text in texts(contract.failed)]
    return [entry for entry in entries if entry.text]


def as_risk(text: str) -> str:
    return text if re.match(_RISK_LABEL, text) else f"Risk: {text}"
