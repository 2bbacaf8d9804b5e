"""Whether a text states what a suite expects, or says what it calls wrong.

This compares words, and knows no meanings. Numbers, names and negations must agree, while other
words need only overlap, so that a statement survives rewording.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import cache
from typing import Literal, NamedTuple

from passdown.contract.rewording import stem_of

_FILLERS = """a an the this that these those it its they them their we our us you your i he she
    is are was were be been being am do does did has have had will would shall should must can
    could may might to of in on at for from by with as into per and or but so if then than also
    there here any all each every ever always only just still yet please s who which what when
    why how whether use uses used using make sure decided decision chose chosen agreed settled"""
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve"
_SYNONYMS = (
    "edit modify change touch alter",
    "delete remove erase drop",
    "write written wrote draft",
    "finish complete",
    "send sent",
    "keep kept",
    "run ran",
    "yearly annual annually",
    "maximum max most",
    "minimum min least",
)
# One of these is no rewording of another in its group.
_ALTERNATIVES = (
    "before after",
    "up down even",
    "inclusive exclusive",
    "include exclude",
    "enable disable",
    "allow deny",
    "true false",
    "old new",
    "first last",
    "maximum minimum",
    "above below",
    "ascending descending",
    "gross net",
    "public private",
    "keep delete",
    "local staging production",
    "hourly daily weekly monthly quarterly yearly",
    "second minute hour day week month year",
)
_SPELLINGS = (
    (r"(?i)\b(?:cannot|can't|won't)\b", "can not"),
    (r"(?i)n't\b", " not"),
    (r"(?i)\s*(?:%|\bper ?cent\b)", "%"),
    (r"(?i)(?<=\d)(?=[kmgt]i?b\b)", " "),
    (r"(?<=\d),(?=\d{3}\b)", ""),
    (r"(?i)\b(?:no|not) (?:more than|exceed)\b", "maximum"),
    (r"(?i)\b(?:no|not) (?:less|fewer) than\b", "minimum"),
    (r"(?i)\bfrom (\S*\d\S*) to (\S*\d\S*)", r"\2, not \1,"),
)
_NEGATION = re.compile(
    r"(?i)(?<![\w/.-])(?:not|no|never|none|nothing|nobody|neither|nor|without|instead of"
    r"|rather than|avoid|rejected|ruled out|forbidden|prohibited|off[- ]limits|alone|untouched"
    r"|unchanged)(?![\w/-]|\.\w)"
)
_AUXILIARIES = "is are was were do does did must should shall will would can may has have"
_AFTER_NO_AUXILIARY = "".join(rf"(?<!\b{word})" for word in _AUXILIARIES.split())
# A negation reaches over its clause: "2%, not 5%" and "2% not 5%" are both two clauses.
_CLAUSE_BREAK = re.compile(
    r"(?i)[,;:](?:\s|$)|[()—]|\s[-–]\s|\s(?:and|but|so|since|because|while|until|unless)\s"
    rf"|\s(?=(?:without|instead of|rather than|with no)\s)|{_AFTER_NO_AUXILIARY}\s(?=not\s)"
)
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])")
_CLAIM_BREAK = re.compile(r"(?i);\s|,\s(?:and|but)\s")
# A sentence's first capital shows a name only before such a verb.
_OPENS_WITH_NAME = re.compile(r"[A-Z]\w+(?<![sg]) (?:is|has|will|owns|approves|decides|signs) ")
_NOT_YET = re.compile(r"(?i)\b(?:is|are|has|have) not\b(?=[^,;]*\byet\b)")
_REASON = re.compile(r"(?i)\s(?:since|because)\s")
_TOKEN = re.compile(r"[\u3040-\u9fff]|[$€£]?[^\W\u3040-\u9fff]+(?:[./:@]\w+|(?<=\d)-\d+)*%?")
_NUMBER = re.compile(r"[$€£]?(\d+(?:\.\d+)?)(%|ms|[smhd]|st|nd|rd|th)?")
_PHRASE = "\ue000"  # holds a phrase's place, so that its own commas and negations do not count


class _Term(NamedTuple):
    text: str
    kind: Literal["number", "name", "word"]
    negated: bool


def says(text: str, phrase: str) -> bool:
    """Whether the text asserts the phrase. Neither "not 5%" nor "15%" says "5%"."""
    wanted = _plain(phrase).strip()
    if not wanted:
        return False
    pattern = r"\s+".join(map(re.escape, wanted.split()))
    if re.match(r"[A-Za-z0-9]", wanted):
        pattern = rf"(?<![A-Za-z0-9])(?<!\d\.){pattern}"
    if re.search(r"[A-Za-z]$", wanted):
        pattern += r"(?:e?[sd])?(?![A-Za-z])"
    elif wanted[-1].isdigit():
        pattern += r"(?!\d|\.\d*[1-9])"
    marked = re.sub(pattern, _PHRASE, _plain(text).replace(_PHRASE, ""), flags=re.IGNORECASE)
    lines = [line for line in marked.splitlines() if _PHRASE in line]
    return any(
        _PHRASE in clause and not negated
        for sentence in _sentences(lines)
        if not sentence.endswith("?")
        for clause, negated in _clauses(sentence)
    )


class Statements:
    """What a handoff says, a sentence at a time."""

    def __init__(self, texts: Iterable[str]) -> None:
        sentences = dict.fromkeys(_sentences(_plain(item) for t in texts for item in _items(t)))
        self._asked = [_terms(each) for each in sentences if each.endswith("?")]
        self._told = [_terms(each) for each in sentences if not each.endswith("?")]
        self._pending = [_terms(_NOT_YET.sub("", s)) for s in sentences if _NOT_YET.search(s)]

    def state(self, expected: str, *, question: bool = False, goal: bool = False) -> bool:
        """Whether each claim in `expected` is in some one sentence. A question settles nothing.

        A goal needs only one shared word, and is also stated by saying that it is not reached yet.
        """
        sentences = list(self._told)
        if question:
            sentences += self._asked
        if goal:
            sentences += self._pending
        code = _flat(_terms(" ".join(re.findall(r"`([^`]+)`", expected))))
        for sentence in _sentences([_plain(expected)]):
            for text in _CLAIM_BREAK.split(sentence):
                claim = _claim(text, {term.text for term in code})
                if claim and not any(_makes(each, claim, loosely=goal) for each in sentences):
                    return False
                if any(_contradicts(each, claim) for each in self._told):
                    return False
        return True


def _plain(text: str) -> str:
    text = re.sub(r"[`*]", "", unicodedata.normalize("NFC", text).replace("’", "'"))
    for pattern, replacement in _SPELLINGS:
        text = re.sub(pattern, replacement, text)
    return text


def _items(text: str) -> list[str]:
    """Paragraphs, headings, table rows and list items, each on one line."""
    text = re.sub(r"(?m)^#.*", r"\n\g<0>\n", text)
    parts = re.split(r"(?m)\n[ \t\r]*\n|^[ \t]*(?:[-*+|]|\d+[.)])[ \t]", text)
    return [" ".join(part.split()) for part in parts]


def _sentences(lines: Iterable[str]) -> list[str]:
    return [part.strip() for line in lines for part in _SENTENCE_BREAK.split(line) if part.strip()]


def _clauses(sentence: str) -> Iterator[tuple[str, bool]]:
    """Each clause, and whether it is negated."""
    negated = False
    for clause in filter(str.strip, _CLAUSE_BREAK.split(sentence)):
        continues_a_list = re.fullmatch(r"\s*(?:[^\s\d]+ )?(?:or )[^\s\d]+\s*", clause)
        negated = bool(_NEGATION.search(clause) or (negated and continues_a_list))
        yield _NEGATION.sub(" ", clause), negated


@cache
def _synonyms() -> dict[str, str]:
    groups = [group.split() for group in _SYNONYMS]
    return {stem_of(word): stem_of(group[0]) for group in groups for word in group}


def _root(word: str) -> str:
    stem = stem_of(word)
    return _synonyms().get(stem, stem)


def _term(token: str, opens_sentence: bool, negated: bool) -> _Term | None:
    word = token.casefold()
    if word in _NUMBERS.split():
        word = str(_NUMBERS.split().index(word))
    if number := _NUMBER.fullmatch(word.removeprefix("v")):
        unit = "%" if number[2] == "%" else ""
        return _Term(f"{Decimal(number[1]).normalize():f}{unit}", "number", negated)
    if re.search(r"[\d./:@_]", word):
        return _Term(word, "name", negated)
    is_label = len(token) == 1 and token.isupper() and token != "I" and not opens_sentence
    if word in _FILLERS.split() and not is_label:
        return None
    capitalised = token[1:] if opens_sentence else token
    return _Term(_root(word), "word" if capitalised == capitalised.lower() else "name", negated)


def _terms(sentence: str) -> list[list[_Term]]:
    """A sentence's terms, by clause."""
    first = _TOKEN.search(sentence)
    opening = first[0] if first and not _OPENS_WITH_NAME.match(sentence) else ""
    clauses = []
    for clause, negated in _clauses(sentence):
        found = [_term(token, token == opening, negated) for token in _TOKEN.findall(clause)]
        clauses.append([term for term in found if term])
    return clauses


def _flat(clauses: list[list[_Term]]) -> set[_Term]:
    return {term for clause in clauses for term in clause}


def _claim(text: str, code: set[str]) -> set[_Term]:
    """The terms that must carry over. Of a reason, those are only its numbers and names."""
    terms = _flat(_terms(_REASON.split(text)[0]))
    terms |= {term for term in _flat(_terms(text)) if term.kind != "word"}
    return {
        term._replace(kind="name") if term.kind == "word" and term.text in code else term
        for term in terms
    }


def _among(term: _Term, terms: Iterable[_Term]) -> bool:
    """A file may be named with or without its folder."""
    return any(
        other.negated == term.negated
        and (f"/{other.text}".endswith(f"/{term.text}") or term.text.endswith(f"/{other.text}"))
        for other in terms
    )


def _makes(sentence: list[list[_Term]], claim: set[_Term], loosely: bool) -> bool:
    said = _flat(sentence)
    words = {term for term in claim if term.kind == "word"}
    exact, shared = claim - words, {term for term in claim if _among(term, said)}
    if not exact <= shared or {t.negated for t in claim} != {t.negated for t in shared}:
        return False
    if any(_is_reversed(word, said - claim) for word in words - shared):
        return False
    if any(_belongs_elsewhere(kind, sentence, claim) for kind in ("number", "name")):
        return False
    if loosely or any(term.kind == "name" for term in exact):
        return True
    if exact:
        return not words or bool(words & shared)
    return len(shared) > len(claim) / 2


def _is_reversed(word: _Term, others: set[_Term]) -> bool:
    """Whether an alternative to this missing word stands in its place."""
    rivals = {f"un{word.text}", word.text.removeprefix("un")}
    for group in _ALTERNATIVES:
        roots = set(map(_root, group.split()))
        if word.text in roots:
            rivals |= roots
    return any(other.text in rivals and other.negated == word.negated for other in others)


def _numbers(terms: Iterable[_Term]) -> set[_Term]:
    return {term for term in terms if term.kind == "number" and not term.negated}


def _belongs_elsewhere(kind: str, sentence: list[list[_Term]], claim: set[_Term]) -> bool:
    """As the number does in "the fee is 5% and the tax is 2%", where the fee should be 2%."""
    wanted = {term for term in claim if term.kind == kind and not term.negated}
    ours, theirs = [0], [0]
    for clause in sentence:
        overlap = sum(_among(term, clause) for term in claim - wanted)
        if any(_among(term, clause) for term in wanted):
            ours.append(overlap)
        elif any(term.kind == kind and not term.negated for term in clause):
            theirs.append(overlap)
    return bool(wanted) and max(theirs) > max(ours)


def _contradicts(sentence: list[list[_Term]], claim: set[_Term]) -> bool:
    """Whether it is the same statement, with another number."""
    said = _flat(sentence)
    rest = {term.text for term in claim - _numbers(claim)}
    if not (rest and _numbers(claim) and _numbers(said) - claim):
        return False
    return rest == {term.text for term in said - _numbers(said)}
