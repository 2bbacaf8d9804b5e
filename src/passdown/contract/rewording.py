"""Tell a rule that was reworded from a rule that was changed.

A wrong yes loses a rule silently, while a wrong no only keeps a near-duplicate. So two texts must
reduce to the same terms in the same order; there is no similarity score.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import NamedTuple

_FILLERS = "a an the ever please always must shall should do does is are be"
_SYNONYMS = (
    "not never",
    "edit modify change touch alter",
    "delete remove",
    "in inside within",
    "recompute recalculate",
    "compute calculate",
    "run ran",
    "keep kept",
    "write written",
    "send sent",
    "build built",
)
_PHRASES = (
    (r"\b(?:do|does|must|should|is|are)n'?t\b", "not"),
    (r"\brather than\b", "instead of"),
    (r"^(?:make sure|be sure|remember) to\b", ""),
    (r"^(?:you|we) (?=must|should|never|not|always|do\b)", ""),
    # "Not always" is no prohibition, so there the word must not pass for a filler.
    (r"\b(not|never) always\b", r"\1-always"),
)
_PASSIVE = (
    r"(?P<subject>[^,;:]{1,80}?) (?P<mood>(?:(?:must|should|shall|is|are|not|never|ever|always) )+)"
    r"(?:be )?(?P<verb>[a-z]+ed|run|kept|written|sent|built)\b(?P<rest>.*)"
)
# Words that narrow, point elsewhere or negate, and so are never a mere description of a noun.
_LOADED = """not no non none nor neither without unless except only if when while until but and or
    may might can could optional other others same some most all any each every few many several
    old new first last next previous former latter second third wrong opposite half double
    one two three four five six seven eight nine ten hundred thousand minimum maximum
    in on at of to for from by with before after test staging production local remote"""


class _Term(NamedTuple):
    stem: str
    definite: bool  # directly after "the"
    plain: bool  # an ordinary word that could describe a noun


class _Rule(NamedTuple):
    form: str
    stems: tuple[str, ...]
    terms: tuple[_Term, ...]
    names: tuple[str, ...]  # case matters in these, so they are kept as written


def normal_form(text: str) -> str:
    """Fold case, spacing, emphasis and final punctuation. Ids hash this: it must not change."""
    return _unformatted(text).casefold()


def is_rewording(old: str, new: str) -> bool:
    """Whether `new` says what the rule `old` says, and so may replace it."""
    before, after = _analyse(old), _analyse(new)
    if before.form == after.form:
        return True
    if not before.stems or before.names != after.names:
        return False
    added = len(after.stems) - len(before.stems)
    if added == 0:
        return before.stems == after.stems
    return 0 < added <= 2 and len(before.stems) >= 4 and _only_describes(before, after)


class Wordings:
    """New texts, indexed so that an old one is compared only with those that could reword it."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._by_key: dict[object, list[str]] = {}
        for text in texts:
            for key in _keys(text):
                self._by_key.setdefault(key, []).append(text)

    def of(self, old: str) -> list[str]:
        near = dict.fromkeys(new for key in _keys(old) for new in self._by_key.get(key, ()))
        return [new for new in near if is_rewording(old, new)]


def _keys(text: str) -> tuple[object, object]:
    """A rewording has the same form, or else the same names and last word."""
    rule = _analyse(text)
    return rule.form, (rule.names, rule.stems[-1:])


def _only_describes(before: _Rule, after: _Rule) -> bool:
    """Whether the added words only spell out a definite thing: "the fee", "the late fee".

    Anywhere else, as in "a template" and "an email template", they would narrow the rule.
    """
    rest = iter(after.terms)
    for term in before.terms:
        for skipped, found in enumerate(rest):
            if found.stem == term.stem:
                break
            if not (term.definite and found.plain and (skipped or found.definite)):
                return False
        else:
            return False
    return next(rest, None) is None


def _unformatted(text: str) -> str:
    text = " ".join(unicodedata.normalize("NFC", text).replace("’", "'").split())
    # Only paired marks around words are emphasis: `*.py`, `a * b` and `__init__.py` are not.
    emphasis = (
        r"(?<![^\s(])(\*{1,3}|_{1,2})(?=[\w`])([^*]{1,300}?)(?<![\s/])\1(?=[.,;:!?)]*(?: |$))"
    )
    text = re.sub(rf"`[^`]*`|{emphasis}", lambda match: match[2] or match[0], text)
    text = " ".join(text.replace("`", "").split())
    # Punctuation that stands alone, as in "git add .", is an argument.
    bare = text.rstrip(".!?,;:。！？")
    return text if bare.endswith((" ", "/")) and text[len(bare) :] in (".", "..") else bare.rstrip()


@cache
def _tables() -> tuple[frozenset[str], frozenset[str], dict[str, str]]:
    groups = [group.split() for group in _SYNONYMS]
    synonyms = {stem_of(word): stem_of(group[0]) for group in groups for word in group}
    return frozenset(_FILLERS.split()), frozenset(_LOADED.split()), synonyms


def stem_of(word: str) -> str:
    word = re.sub(r"(?<=..)ie[sd]$", "y", word)
    word = re.sub(r"(?<=...)(?<![siu])s$", "", word)
    root = re.sub(r"(?<=...)(?:(?<!e)ed|ing)$", "", word)
    if root != word:
        root = re.sub(r"(?<=..)([bgmnprt])\1$", r"\1", root)
    # A short word keeps its e, or "note" would be "not".
    if len(root) == 3 and root != word and re.fullmatch(r"[^aeiou][aeiou][^aeiouwxy]", root):
        return root if word[2] == word[3] else root + "e"
    return root[:-1] if len(root) > 4 and root.endswith("e") else root


def _active(text: str) -> str:
    """Turn "the fee must not be rounded" into "not rounded the fee", so that order can count."""
    for pattern, replacement in _PHRASES:
        text = re.sub(pattern, replacement, text)
    match = re.fullmatch(_PASSIVE, text)
    if not match or not re.search(
        r"\b(?:be|is|are) ", text[match.start("mood") : match.end("verb")]
    ):
        return text
    if _tables()[1] & set(match["subject"].split()) & {"not", "no", "only", "if", "when", "unless"}:
        return text
    return f"{match['mood']}{match['verb']} {match['subject']}{match['rest']}"


@lru_cache(maxsize=16384)
def _analyse(text: str) -> _Rule:
    fillers, loaded, synonyms = _tables()
    written = _unformatted(text)
    form = written.casefold()
    code = " ".join(re.findall(r"`([^`]+)`", text)).split()
    # Code, and anything capitalised mid-sentence, is a name: never stemmed, never a filler.
    names = [
        word
        for index, word in enumerate(token.strip(",;:.()") for token in written.split())
        if (word[1:] if index == 0 else word) != (word[1:] if index == 0 else word).lower()
        and (len(word) == 1 or word.lower() not in fillers | {"not", "never"})
    ]
    exact = {word.casefold() for word in code + names}
    words = _active(form).split()
    terms = []
    for index, word in enumerate(words):
        # A final "a" is a label, as in "plan a".
        if word in fillers and word not in exact and index < len(words) - 1:
            continue
        ordinary = word.isascii() and word.isalpha() and word not in exact
        stem = synonyms.get(stem_of(word), stem_of(word)) if ordinary else word
        plain = ordinary and len(word) > 2 and word not in loaded and not word.startswith("un")
        terms.append(_Term(stem, index > 0 and words[index - 1] == "the", plain))
    return _Rule(form, tuple(term.stem for term in terms), tuple(terms), tuple(sorted(names)))
