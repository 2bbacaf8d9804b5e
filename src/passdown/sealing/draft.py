"""The text that a wind-down will seal: validated, and free of secrets."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeAlias

from passdown.base.errors import PassdownError, Refused
from passdown.base.redact import MASK, redact
from passdown.base.sizes import MEGABYTE
from passdown.base.text import listing
from passdown.contract.fields import FIELDS, UNKNOWN, Contract
from passdown.contract.findings import Finding
from passdown.handoff.document import PINS, Handoff, as_markdown
from passdown.handoff.lint import appended_to, lint
from passdown.handoff.vocabulary import HEADINGS
from passdown.sealing.secrets import report_removal
from passdown.system.files import parse_json, pretty_json, within_limit
from passdown.verifier.state import State

Source: TypeAlias = str | Contract | Mapping[str, Any] | None
_SECTIONS = ", ".join(
    f'"{HEADINGS[name]}"' for name in ("status", "happened", "next", "constraints")
)


def _redact_value(value: Any, kinds: list[str]) -> Any:
    if isinstance(value, list):
        return [_redact_value(item, kinds) for item in value]
    if isinstance(value, dict):
        return {key: _redact_pair(key, item, kinds) for key, item in value.items()}
    if not isinstance(value, str):
        return value
    text, found = redact(value)
    kinds += found
    return text


def _redact_pair(key: str, value: Any, kinds: list[str]) -> Any:
    """A value may be a secret only because of its key."""
    value = _redact_value(value, kinds)
    if not isinstance(value, str) or " " in value:
        return value
    found = redact(f'"{key}": "{value}"')[1]
    kinds += found
    return MASK if found else value


def draft_of(state: State, source: Source) -> tuple[Handoff, list[Finding]]:
    """The text to seal, valid and free of secrets."""
    name, given = state.project.handoff_name, state.history.current
    if isinstance(source, Contract):
        source = pretty_json(source.to_json())
    elif isinstance(source, Mapping):
        source = pretty_json(dict(source))
    if source is not None:
        within_limit(source.encode(errors="replace"), "The new handoff", MEGABYTE)
        given = Handoff(source.replace("\r\n", "\n"), "The new handoff")
    if given is None:
        raise PassdownError(
            f"There is no {name} to seal.", f"Write it with the sections {_SECTIONS}."
        )
    _validate(state, given)
    draft, secrets = without_secrets(given, name, as_json=given.is_json and source is None)
    if given.edited:  # new words, so the pins that came with the old ones are spent
        draft.exact = {key: value for key, value in draft.exact.items() if key not in PINS}
    return draft, lint(draft) + report_removal(state.project.store, given, secrets)


def without_secrets(given: Handoff, name: str, *, as_json: bool) -> tuple[Handoff, list[str]]:
    """The handoff in the form that its file takes, and the kinds of secret taken out."""
    secrets: list[str] = []
    if given.is_foreign_json:
        kept = _redact_value(parse_json(given.prose, name), secrets)
        return Handoff(pretty_json(kept), name), secrets
    named_json = name.lower().endswith(".json")
    if not given.is_json and not named_json:
        prose, secrets = redact(given.prose)
        draft = Handoff(prose, name)
        draft.exact = {} if secrets else given.exact
        return draft, secrets
    data = _redact_value(given.contract.to_json(), secrets)
    if as_json or named_json:
        blank: dict[str, Any] = {field: {} if field in PINS else UNKNOWN for field in FIELDS}
        return Handoff(pretty_json(blank | data), name), secrets
    return as_markdown(Contract.from_json(data), name), secrets


def _validate(state: State, given: Handoff) -> None:
    if given.conflicted:
        raise Refused(
            f"{given.name} holds merge conflict markers.", "Resolve them, then wind down again."
        )
    if given.empty:
        raise Refused(f"{given.name} is empty.", f"Write the sections {_SECTIONS}.")
    offered = given.is_foreign_json and given is not state.history.current
    if (given.is_json or offered) and (missing := given.contract.missing()):
        raise Refused(
            f"{given.name} lacks {listing(missing)} (missing_context).",
            'Give each a value, or "unknown"; an empty list means none.',
        )
    for old in state.history.just_before:
        if old is not given and (added := appended_to(old, given)):
            raise Refused(
                f"{given.name} is an appended log: the whole previous handoff, with"
                f' "{added}" added after it.',
                "Replace the whole file with one snapshot of where things stand."
                " The rules that you leave out are kept in the register."
                " Or a person runs `passdown import` on it, which takes the newest entry.",
            )
