"""Doubtful secrets in running text: random strings, and odd words near talk of a password."""

from __future__ import annotations

import re
from collections.abc import Iterator

from passdown.base.secrets import values
from passdown.base.secrets.values import Span

_REACH = 70  # characters
_LONG_RUN = r"(?<![\w+/-])[A-Za-z0-9_+/-]{20,}+={0,2}"
_KEY_TALK = r"(?i)key|token|secret|passw|credential|\bcreds\b|auth(?!or)|\bpat\b|\bdsn\b|webhook"
_HASH_TALK = r"""(?ix) commit | \bsha | \bmd5 | hash | digest | checksum | revert | \brev | merge
    | \bhead\b | fingerprint | etag | integrity | \bid\b | _id\b | public | base64, | \bh1:
    | ssh-(?:rsa|ed25519) | ecdsa-"""
# Providers' ids for requests and objects, which open nothing.
_OBJECT_ID = (
    r"(?:toolu|srvtoolu|msg|req|resp|call|chatcmpl|ses|run|cus|sub|pi|price|prod|evt|pk)[_-]"
)
_LOGIN_HINTS = (
    "pass",
    "pw",
    "cred",
    "log",
    "sign",
    "@",
    "contraseña",
    "пароль",
    "密码",
    "パスワード",
    "비밀번호",
)
_LOGIN_TALK = r"""(?ix) (?: passw(?:or[dt]|d) | passphrase | \bpwd?\b | \bpass\b(?!:) | \bcreds\b
    | credentials | \b(?:log|sign)(?:ged|ed)?[ -]?in\b | mot\ de\ passe | contraseña | пароль
    | 密码 | パスワード | 비밀번호 | @[a-z0-9-]{1,40}\.[a-z.]{2,20}(?=\ ?[:/]) )"""
_LOGIN_PAIR = r"""(?ix) \b(?:creds|credentials|login|account)(?:\ is|\ are|:)?\ [`"']?
    [\w.+@-]{2,80}+ (?::|\ /\ ) (?P<secret>[^\s"'`]{6,64}+)"""
# A word, a number and a sign, in either order: a password in any language's sentence.
_BY_THE_RULES = r"(?<![\w/.-])[A-Z][a-z]{3,30}+(?:\d{2,8}+[!@#$%]|[!@$]\d{2,8}+)(?![\w.]\w)"
# A version, a line or a ticket.
_NUMBERED = r"@v?\d+\.|^[a-z-]+@v?\d+$|(?:\.\w+|^[a-z]+|^[A-Z]+|Issue|Ticket|Build)#L?\d+$"


def find(text: str, lowered: str) -> Iterator[Span]:
    yield from _random_strings(text)
    for match in re.finditer(_BY_THE_RULES, text):
        yield Span(*match.span(), "password", False)
    if any(hint in lowered for hint in _LOGIN_HINTS):
        yield from _passwords(text)
        yield from _logins(text)


def _random_strings(text: str) -> Iterator[Span]:
    for match in re.finditer(_LONG_RUN, text, re.ASCII):
        value = match[0]
        if not values.is_generated(value, 20):
            continue
        before = text[max(0, match.start() - _REACH) : match.start()].rpartition("\n")[2]
        after = text[match.end() : match.end() + _REACH].partition("\n")[0]
        is_path = re.search(r"(?:^|/)[a-z_-]{3,}/", value) or re.match(r"\.\w", after)
        if is_path or re.match(_OBJECT_ID, value) or re.match(r"sha\d+-|0x", value):
            continue
        if re.search(_HASH_TALK, before[-30:]) or re.search(values.UUID, value):
            continue
        is_mixed = value not in (value.lower(), value.upper())
        # Hashes are everywhere, so one needs a reason to be doubted. A commit's needs more.
        talk = before[-30:] if len(value) == 40 else f"{before} {after[:30]}"
        if (is_mixed and len(value) >= 24) or re.search(_KEY_TALK, talk):
            yield Span(*match.span(), "random string", False)


def _passwords(text: str) -> Iterator[Span]:
    word = re.compile(r"[A-Za-z0-9!@#$%^&*_+?.-]{6,}+")
    scanned = 0
    for talk in re.finditer(_LOGIN_TALK, text):
        reach = len(text[talk.end() : talk.end() + _REACH].partition("\n")[0])
        end = talk.end() + reach
        for match in word.finditer(text, max(scanned, talk.end()), end + 64):
            if match.start() >= end:
                break
            scanned = match.end()
            value = match[0].rstrip(".?").strip("*")
            if _looks_chosen(value):
                start = match.start() + match[0].index(value)
                yield Span(start, start + len(value), "password", False)


def _logins(text: str) -> Iterator[Span]:
    for match in re.finditer(_LOGIN_PAIR, text):
        value = match["secret"].rstrip(".,;)")
        is_place = values.is_reference(value) and not values.is_dotted_password(value)
        if is_place or values.is_placeholder(value) or values.is_description(value):
            continue
        if len(value) >= 6 and "/" not in value:
            start = match.start("secret")
            yield Span(start, start + len(value), "password", False)


def _looks_chosen(value: str) -> bool:
    """As people make passwords: with digits and a sign, or a word and then a number."""
    if values.is_placeholder(value) or not values.could_be_password(value):
        return False
    if values.is_strong_password(value) or re.search(r"[a-z][!$@][a-z]", value):
        return re.search(_NUMBERED, value) is None
    if values.is_hex(value):
        return False
    if re.fullmatch(r"[A-Za-z][a-z]{3,}(?:[_-]?[A-Z][a-z]+)*[_-]?\d+[a-z]?", value):
        return not re.fullmatch(r"[a-z]+[_-]\d+", value)
    has_digits_for_letters = re.search(r"[a-z]\d+[a-z]", value) is not None
    return value.isalnum() and has_digits_for_letters and not value.islower()
