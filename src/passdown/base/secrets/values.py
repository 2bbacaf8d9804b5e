"""What a value looks like: generated, chosen as a password, or no secret at all."""

from __future__ import annotations

import re
from typing import NamedTuple

UUID = r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_JUDGED = 200  # characters: enough to tell, however long the value is

_PLACEHOLDER = r"""(?ix) \$[{(] | \$[a-z_]+$ | \$(?-i:[A-Z_][A-Z0-9_]*)\b | %[{(] | %\w+%$ | %s$
    | [<{\[] | \([a-z]+\)?$ | \*\* | .*(?:xxxx|\.\.\.|…|\*\*\*|•••|\[redacted)
    | (?:your|my|some|example|dummy|fake|sample|test|placeholder|insert|replace)[_-][a-z_-]*$
    | (?:change[_-]?(?:me|it|this)|example|placeholder|redacted|password|passwd|pass|pwd|secret
        |token|none|null|nil|true|false|str|string|bytes|undefined|hidden|todo|unset|env|test
        |dummy|fake|postgres|root|admin|guest)$"""
_REFERENCE = r"""(?x) [A-Za-z_][\w.:]*(?:\((?:$|[^\d])|\(\d+\)?$|\[)
    | [A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+$
    | [A-Za-z_$]\w*(?:(?:\??\.|->|::)[A-Za-z_]\w*)+(?::\d+)?!?$
    | (?:~|\.{1,2})?/[\w.-]*(?:/[\w.{}-]*)*$ | [A-Za-z]:\\ | [a-z+]+:// | arn:
    | [\w./-]+\.[a-z]{2,4}(?::\d+)?$ | [a-z._-][a-z0-9._-]*(?:/[\w.-]+)+$ | [\w.+-]+@[\w-]+\.\w"""
_TECHNICAL = r"""(?ix) [~<>$\#]?v?\d[\d.,/:x-]*(?:%|[a-z]{1,7}(?:/\w+)?)?(?:-[a-z-]+)?$
    | (?:argon|[bs]crypt|pbkdf|sha-?\d|md5|aes|rsa|[hrep]s(?:256|384|512)|ed25519|x\.?509|base\d\d
        |utf-?\d|oauth|auth0|ntlm|fido|u2f|2fa|tls|erc-?\d|k8s|i18n|e2e|n?varchar|u?int\d|iso-?\d
        |rfc-?\d|cve-|ipv\d|http|1password|min-?\d|max-?\d|python\d|log4)
    | (?-i:[A-Z]{2,10})-\d+$"""
_DESCRIPTION = r"""(?ix) [a-z-]*(?:ed|ing|ly|ble|ive|al|ory|ent|ant|ous|less|ful|ion|where)$
    | (?:empty|blank|wrong|right|(?:in)?correct|(?:in)?valid|weak|strong|short|long|same|unknown
        |plain-?text|clear-?text|text|hash|(?:in)?secure|random|default|temporary|(?:un)?necessary
        |public|private|obsolete|broken|gone|done|fine|okay|stale|reset|sent|shown|given|ready
        |works|fails|field|input|value|boolean|number|below|above|here|there|vault|keychain
        |flag|option|argument|switch|from|with|when|instead|must|should|will|does|that|prompts?
        |never|always|only|also|case-\w+)$"""


class Span(NamedTuple):
    start: int
    end: int
    kind: str
    certain: bool


def is_placeholder(value: str) -> bool:
    """Such as `$TOKEN`, `<your key>`, `sk-...` or a well-known default."""
    return re.match(_PLACEHOLDER, value[:_JUDGED]) is not None


def is_reference(value: str) -> bool:
    """Code, a path or an address: it says where the secret is."""
    return re.match(_REFERENCE, value[:_JUDGED]) is not None


def is_technical(value: str) -> bool:
    """A measure, a version, or the name of an algorithm, type or ticket."""
    return re.match(_TECHNICAL, value[:_JUDGED]) is not None


def is_description(value: str) -> bool:
    """A word that says something of a secret, such as "hashed" or "wrong"."""
    return re.match(_DESCRIPTION, value[:_JUDGED]) is not None


def is_hex(value: str) -> bool:
    return re.fullmatch(r"[0-9a-f]+|[0-9A-F]+", value) is not None


def is_generated(value: str, shortest: int = 16) -> bool:
    """Whether a machine drew it: names fall into words, and random text into scraps."""
    value = value[:_JUDGED]
    if len(value) < shortest or not re.fullmatch(r"[A-Za-z0-9_+/=~.%:|-]+", value):
        return False
    runs = re.findall(r"[A-Za-z0-9]+", value)
    longest = max(runs, key=len, default="")
    if len(longest) < min(shortest, 12):
        return False
    if is_hex(longest) and len(longest) >= shortest:
        return not longest.isdigit() and not longest.isalpha()
    letters = "".join(runs)
    scraps = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", value)
    in_words = sum(len(scrap) for scrap in scraps if _is_word(scrap))
    return len(letters) / len(scraps) < 3.6 and in_words < 0.55 * len(letters)


def could_be_generated(value: str) -> bool:
    """A looser test, for a place where a secret is expected: by chance some do look like words."""
    value = value[:_JUDGED]
    if len(value) < 16 or not re.fullmatch(r"[A-Za-z0-9_+/=-]+", value) or is_path(value):
        return False
    turns = re.findall(r"[a-z](?=[A-Z])|[A-Za-z](?=\d)|\d(?=[A-Za-z])", value)
    has_long_run = re.search(r"[a-z0-9]{16}", value) is not None
    return len(turns) >= len(value) / 5 or (has_long_run and mixes_letters_and_digits(value))


def is_path(value: str) -> bool:
    """Base64 has slashes too, but no run of lower-case folders and no file ending."""
    return re.search(r"^[~.]*/?[a-z_.-]{2,}/[a-z0-9_.-]+/|://|\.[a-z]{2,4}$", value) is not None


def is_dotted_password(value: str) -> bool:
    """Such as `Pa55.word`, which could be an attribute in code too."""
    return re.fullmatch(r"[A-Z]\w*\.\w+", value) is not None and mixes_letters_and_digits(value)


def _is_word(scrap: str) -> bool:
    if len(scrap) < 3 or not re.search(r"(?i)[aeiouy]", scrap):
        return False
    return not scrap.isupper() and not re.search(r"(?i)[^aeiouy]{4}", scrap)


def mixes_letters_and_digits(value: str) -> bool:
    return bool(re.search(r"[^\W\d_]", value) and re.search(r"\d", value))


def is_strong_password(value: str) -> bool:
    """Letters, digits and a sign that names and prose do not use, as password rules demand."""
    if not 6 <= len(value) <= 64 or not mixes_letters_and_digits(value):
        return False
    return re.search(r"[!@#$%^&*]", value) is not None and value.isascii() and " " not in value


def could_be_password(value: str) -> bool:
    """Anything but a plain word, a name in code or a technical term."""
    if not 5 <= len(value) <= 64 or is_reference(value) or is_technical(value):
        return False
    if re.fullmatch(r"[a-z]+(?:_[a-z]+\d?)+|(?i:[a-z]*(?:password|pwd|pass))\d?", value):
        return False
    return mixes_letters_and_digits(value) or re.search(r"\w[!@#$%^&*]+\w", value) is not None
