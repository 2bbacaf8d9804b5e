"""A handoff as a whole: its prose, the contract that it states, and its seal."""

from __future__ import annotations

import re
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from passdown.base.errors import PassdownError
from passdown.contract.fields import UNKNOWN, Contract
from passdown.handoff.foreign.markup import (
    as_headings,
    is_foreign_json,
    json_as_markdown,
    unwrapped,
)
from passdown.handoff.foreign.reading import Reading, interpret
from passdown.handoff.markdown import read_contract, render_contract
from passdown.handoff.run_section import without_run_section
from passdown.handoff.seal import (
    FORMAT,
    JSON_KEY,
    Exact,
    Seal,
    render_seal,
    seal_from_json,
    short_hash,
    split_seal,
)
from passdown.handoff.sections import Section, split_sections
from passdown.system.files import parse_json, pretty_json

PINS = ("toolConfig", "projectState")


def has_conflict_markers(text: str) -> bool:
    """A merge's markers, unless they stand whole inside one code fence as an example."""
    fenced = False
    for mark in re.findall(r"(?m)^(```|<{7}(?= |$)|>{7}(?= \S{2,}))", text):
        if mark == "```":
            fenced = not fenced
        elif not fenced:
            return True
    return False


def looks_like_json(text: str, name: str) -> bool:
    start = text.lstrip()
    return bool(start) and (
        name.lower().endswith(".json") or re.match(r'(\[\s*)?\{\s*["}]', start) is not None
    )


def _take_seal(data: dict[str, Any], name: str) -> Seal | None:
    """Remove a JSON handoff's seal, and what wind-down stamped in. None if the seal is damaged."""
    sealed = data.pop(JSON_KEY)
    version = sealed.pop("format", None) if isinstance(sealed, dict) else None
    seal = seal_from_json(sealed, version, name)
    if seal is None:
        return None
    for key, stamp in seal.stamps.items():
        if data.get(key) == stamp:
            data[key] = {}  # ours, so no pin
    return seal


class Handoff:
    """Markdown is parsed only when something asks for its meaning."""

    def __init__(self, text: str, name: str) -> None:
        self.text = text
        self.name = name
        self.conflicted = has_conflict_markers(text)
        if (inside := unwrapped(text)) is not text and looks_like_json(inside, ""):
            text = inside
        self.is_json = not self.conflicted and looks_like_json(text, name)  # as our contract
        self.is_foreign_json = False
        self.seal: Seal | None = None
        self.seals = 0  # damaged ones too
        self._data: Any = None
        if not self.is_json:
            self.prose, self.seal, self.seals = split_seal(text, name)
            return
        self._data = parse_json(text, name)
        if isinstance(self._data, dict) and JSON_KEY in self._data:
            self.seal = _take_seal(self._data, name)
            self.seals = 1
        if is_foreign_json(self._data):
            self.is_json = False
            self.is_foreign_json = True
            if not isinstance(self._data, dict):
                self._data = {"entries": self._data}
        self.prose = pretty_json(self._data)

    @cached_property
    def sections(self) -> list[Section]:
        """As they are written, knowing only our own headings."""
        return [] if self.is_json or self.is_foreign_json else split_sections(self.prose)

    @cached_property
    def reading(self) -> Reading:
        """The sections by what they mean, however they are marked."""
        if self.is_json:
            return interpret([])
        if self.is_foreign_json:
            return interpret(split_sections(json_as_markdown(self._data)))
        written, text = self.sections, as_headings(without_run_section(self.prose))
        return interpret(written if text == self.prose else split_sections(text))

    @cached_property
    def _read(self) -> Contract:
        read = read_contract(self.reading.sections)
        # Authority rests on our own heading alone, whatever else the text is taken to mean.
        rules = [section for section in self.sections if section.concept == "permissions"]
        return replace(read, permissions=read_contract(rules).permissions) if rules else read

    @cached_property
    def exact(self) -> dict[str, Exact]:
        """The seal's exact values for the fields that nobody has edited since."""
        if self.seal is None or not self.seal.exact:
            return {}
        read = self._read.to_json()
        return {k: v for k, v in self.seal.exact.items() if v.reads_as == _reads_as(read, k)}

    @cached_property
    def contract(self) -> Contract:
        """What the handoff itself states."""
        if self.is_json:
            return Contract.from_json(self._data, self.name)
        if self.seal is None:
            return self._read
        # While the words are as sealed no field has gone, however this release reads them.
        sealed = dict.fromkeys([] if self.edited else self.seal.fields.split(), UNKNOWN)
        exact = {key: value.value for key, value in self.exact.items()}
        return Contract.from_json(sealed | self._read.to_json() | exact)

    @property
    def empty(self) -> bool:
        """Nothing but headings counts as empty."""
        if self.is_json or any(section.items for section in self.sections):
            return False
        return not any(section.concept and section.items for section in self.reading.sections)

    @property
    def digest(self) -> str:
        """Of the words, so that reformatting is no edit."""
        return short_hash(self.prose.split())

    @property
    def edited(self) -> bool:
        return self.seal is not None and self.seal.prose != self.digest

    def sealed_with(self, seal: Seal) -> str:
        """The author's text, untouched, with this seal in place of any other."""
        if self.is_json or self.is_foreign_json:
            data = self._data | seal.stamps | {JSON_KEY: {"format": FORMAT, **seal.to_json()}}
            return pretty_json(data)
        prose = self.prose
        while not prose.endswith("\n\n"):
            prose += "\n"
        return prose + render_seal(seal)


def is_as_sealed(text: str) -> bool:
    """Whether these are the words that were sealed, which settles a file's encoding."""
    try:
        handoff = Handoff(text, "")
    except PassdownError:
        return False
    return handoff.seal is not None and not handoff.edited


def _reads_as(read: dict[str, Any], key: str) -> str:
    # Both come from the Permissions section, so an edit to it outdates both.
    return short_hash(read.get("permissions" if key == "denied" else key))


def as_markdown(contract: Contract, name: str) -> Handoff:
    """The contract as an unsealed Markdown handoff that loses nothing of it."""
    handoff = Handoff(render_contract(contract), name.removesuffix(".json"))
    read, given = handoff._read.to_json(), contract.to_json()
    handoff.exact = {
        key: Exact(_reads_as(read, key), given.get(key))
        for key in given | read
        if key not in read or read[key] != given.get(key)
    }
    return handoff
