"""Values that follow a telling name, as in `password: ...`. Most of them are prose or code."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from passdown.base.secrets import values
from passdown.base.secrets.values import Span

_HINTS = ("pass", "pw", "secret", "token", "key", "credential", "sig", "auth")
_PATTERN = r"""(?ix)
    (?P<word> pass(?:word|wort|wd|phrase|code)? | pwd? | secret | token | key | credential
        | (?<=[?&])sig | (?<=[?&-])signature | (?<=_)auth )
    (?:[_-](?:base|prod|production|staging|dev|test|live|value|\d))?
    (?P<joint> (?:\\?["'`]\]?|\*\*)?[ \t]{0,20}(?::=|=>|=(?!=)|:(?!:)|：|\|)(?:\*\*)?[ \t]{0,20}
        | > | [`*]{0,2}\ (?:is|was|to)(?:\ now)?:?[ ]
        | (?P<aside>\ (?:for|of|on)(?:\ [\w.@'-]{1,40}+){1,4}?)(?:\ is|:)\ | \ + )
    (?: (?P<quote>\\?["'`])(?P<quoted>[^\n]{1,300}?)(?<!\\)(?P=quote)
        | ["'`]?(?P<bare>(?:(?![&;,]\w+=|</|\\[n"])[^\s"'`]){4,}+) )"""
# What comes before "pass" or "pwd" when it is no password.
_OTHER_PASS = r"""(?ix) (?:^|[_-]) (?:first|second|third|last|next|one|two|single|multi|low|high
    |band|all|tests?|unit|must|should|did|is|num|n|render|forward|backward|proxy|old|by|com|sur)
    [_-]?$"""
_SECRET_KEY = r"""(?ix) (?:api|app|access|secret|private|auth|account|signing|encryption|master
    |service|admin|license|subscription|client|role|shared)[ _-]?$"""
_PUBLIC = r"""(?ix) (?:public|pub|publishable|anon|site|cache|idempotency|primary|foreign|partition
    |sort|object|page|next|continuation|sync|host|gpg)[ _-]?$"""
_CLAUSE_END = r"[.,;)]?[ \t]*(?:[\r\n|]|$)|[.,;] | (?:and|then|so|but|if) "
_RESCANNED = 60

_Grade = Literal["certain", "doubtful"] | None


class _Named(NamedTuple):
    before: str  # the text that leads up to the telling word
    prefix: str  # the part of that which belongs to the name, such as "DB_"
    word: str
    joint: str  # between the name and the value
    quote: str
    value: str
    after: str

    @property
    def is_variable(self) -> bool:
        """Written as environment variables are."""
        return (self.prefix + self.word).isupper()

    @property
    def is_option(self) -> bool:
        return self.prefix.startswith("-")

    @property
    def is_literal(self) -> bool:
        return self.quote not in ("", "`")

    @property
    def is_stated(self) -> bool:
        """Whether the value is given as the name's, and does not merely come next."""
        return not self.joint.isspace() or self.is_option

    @property
    def is_setting(self) -> bool:
        """Whether the syntax is one in which a bare value is text, and not a name in code."""
        if self.joint == ">":
            return self.after.startswith("</")
        if self.joint != "=" or self.after.startswith((")", ",")):
            return False
        in_query = self.before.removesuffix(self.prefix).endswith(("?", "&", ";"))
        return self.is_variable or self.is_option or in_query

    @property
    def is_last(self) -> bool:
        return re.match(_CLAUSE_END, self.after) is not None


def find(text: str, lowered: str) -> Iterator[Span]:
    lowered = re.sub(r"pass(?:ing|es|ed|down)|author|design|assign", "", lowered)
    if not any(hint in lowered for hint in _HINTS):
        return
    pattern = re.compile(_PATTERN)
    position = 0
    while match := pattern.search(text, position):
        named = _read(match)
        start = match.start("quoted" if named.quote else "bare")
        is_password = named.word.lower().startswith("p")
        grade = None
        if len(named.value) >= 4 and not values.is_placeholder(named.value):
            grade = _grade_password(named) if is_password else _grade_key(named)
        if grade and match["aside"]:  # as in "the key for the demo is ..."
            grade = "doubtful"
        if grade:
            kind = "password" if is_password else "key or token"
            yield Span(start, start + len(named.value), kind, grade == "certain")
        # A short value that is no secret may be the next name.
        is_short = match.end() - start <= _RESCANNED
        position = start if is_short and grade != "certain" else match.end()


def _read(match: re.Match[str]) -> _Named:
    text = match.string
    before = text[max(0, match.start() - 40) : match.start()]
    prefix = re.split(r"[^A-Za-z0-9_-]", before)[-1]
    if match["quote"]:
        value = match["quoted"]
        end = match.end()
    else:
        value = match["bare"].rstrip(".,;:]}\\|")
        if not value.startswith("("):
            value = value.rstrip(").,;")
        end = match.start("bare") + len(value)
    quote = match["quote"] or ""
    return _Named(before, prefix, match["word"], match["joint"], quote, value, text[end : end + 20])


def _grade_password(named: _Named) -> _Grade:
    value = named.value
    if not named.is_stated:
        return "doubtful" if re.fullmatch(values.UUID, value) else None
    if value.startswith("-"):
        return None
    if named.word.lower() in ("pass", "pw", "pwd"):
        if re.search(_OTHER_PASS, named.prefix):
            return None
        if not named.prefix and not values.could_be_password(value):
            return None
    if " " in value:
        return _grade_phrase(named)
    if values.is_generated(value) and not values.is_path(value):
        return "certain"
    if values.is_reference(value):
        return "doubtful" if values.is_dotted_password(value) else None
    if values.is_strong_password(value) and not values.is_technical(value):
        return "certain"
    if value.isalpha() and values.is_description(value):
        return "doubtful" if named.is_setting else None
    if named.is_setting:
        return "certain" if len(value) >= 6 else "doubtful"
    if values.could_be_password(value):
        is_given = bool(named.quote) or named.is_variable or named.is_option
        is_given = is_given or (named.joint == "=" and not named.after.startswith((")", ",")))
        return "certain" if is_given else "doubtful"
    return _grade_plain_word(named)


def _grade_plain_word(named: _Named) -> _Grade:
    value = named.value
    if values.is_technical(value) and not (value.isdigit() and len(value) >= 6):
        return None
    if re.search(r"(?i)pass(?:word|wd)|pwd|_", value) or values.is_description(value):
        return None
    if named.is_option and named.after.startswith(" -") and len(value) >= 6:
        return "certain"
    if re.fullmatch(r"\d+|[A-Z][a-z]{4,}!+", value) or values.could_be_generated(value):
        return "doubtful"
    if "|" in named.joint and not (value.islower() and len(value) >= 8 and named.is_last):
        return None  # the next cell is as often a description
    if named.is_literal or named.is_variable or named.is_option:
        return "doubtful"
    is_word = value.isalnum() and value.isascii() and len(value) >= 6
    return "doubtful" if is_word and named.is_last and "to" not in named.joint else None


def _grade_phrase(named: _Named) -> _Grade:
    """Quoted words are more often a label or an error message than a password."""
    if named.is_setting and named.is_variable:
        return "certain"
    if named.quote != "`" and values.could_be_password(named.value.partition(" ")[0]):
        return "certain"
    is_sentence = re.match(r"[A-Z][a-z]* ", named.value) is not None
    if "phrase" in named.word.lower() or (named.quote != "`" and not is_sentence):
        return "doubtful"
    return None


def _grade_key(named: _Named) -> _Grade:
    value = named.value
    if " " in value or value.startswith(("-", "0x")) or re.search(_PUBLIC, named.before):
        return None
    is_telling = named.word.lower() != "key" or re.search(_SECRET_KEY, named.before) is not None
    if values.is_generated(value) and not values.is_path(value):
        is_argument = named.joint == " " and named.prefix.endswith("_")  # `config set a_key VALUE`
        if not (named.is_stated or is_argument):
            return None  # left to the rules for what is near a name
        return "certain" if is_telling or named.is_variable else "doubtful"
    if named.is_stated and (is_telling or named.is_variable) and values.could_be_generated(value):
        return "doubtful"
    if not is_telling or not named.is_stated:
        return None
    return _grade_chosen_key(named)


def _grade_chosen_key(named: _Named) -> _Grade:
    value = named.value
    if values.is_reference(value):
        return "doubtful" if named.is_setting and values.is_dotted_password(value) else None
    if named.is_setting and named.is_variable and len(value) >= 6 and value.isalnum():
        return None if values.is_description(value) else "doubtful"
    if re.fullmatch(values.UUID, value):
        return "certain" if named.is_setting else "doubtful"
    if len(value) < 8 or values.is_technical(value):
        return None
    if values.is_strong_password(value):
        return "certain" if named.is_setting else "doubtful"
    if named.is_variable and not values.is_description(value):
        ends_line = named.is_last and "|" not in named.joint
        is_set = named.is_setting or ends_line or values.could_be_password(value)
        return "doubtful" if is_set else None
    is_given = named.is_literal or named.is_setting or named.is_option
    if is_given and (values.could_be_password(value) or named.word.lower() == "secret"):
        return "doubtful"
    # Names have a digit or two, as in `auth0Token`; made-up keys have more.
    digits = sum(character.isdigit() for character in value[:100])
    return "doubtful" if value.isalnum() and digits >= 3 else None
