"""Read a handoff's sections by meaning: other people's headings, labels, logs and templates."""

import re
from collections.abc import Iterator
from typing import NamedTuple, cast

from passdown.handoff.foreign.labels import split_labels
from passdown.handoff.foreign.lead_ins import with_lead_ins
from passdown.handoff.foreign.logs import Log, find_log, opens_entry
from passdown.handoff.foreign.meanings import meaning_of
from passdown.handoff.sections import Block, Section, without_bullet
from passdown.handoff.vocabulary import (
    HEADINGS,
    Concept,
    concept_of,
    folded,
    is_placeholder,
    says_none,
)

_OPEN = ("", "status", "happened")  # these may hold parts that mean something else
_APART = ("next", "constraints", "risks", "decisions", "unresolved", "failed")
_FINISHED = r"(?i)[✅✓✔]|\((done|completed?|resolved)\)"
_STRUCK_OUT = r"(?i)\W{0,2}~~[^~]+~~\W*($|(resolved|fixed|solved|done|lifted|answered|no longer)\b)"
_SOLVED = r"^(\[[xX]\]|✅)|(^|[(\[:—–-] ?)\**(RESOLVED|FIXED|SOLVED)\b|\((resolved|fixed|solved)\)"
_SOLUTION = r"(?im)^\W{0,4}(solution|resolution|fixed)\W{0,2}:"


class Reading(NamedTuple):
    sections: list[Section]  # one with no concept could not be placed
    entry: str = ""  # the heading of the newest entry, if the handoff is a log
    older: int = 0  # the entries that were passed over
    unfilled: int = 0  # a template's placeholders

    @property
    def unplaced(self) -> list[str]:
        titles = (s.title for s in self.sections if s.concept is None and s.title and s.blocks)
        return list(dict.fromkeys(titles))


class _Part(NamedTuple):
    section: Section
    meaning: str
    rank: int = 0  # of a next step: only those of the lowest rank are the next step
    age: int = 0  # 1 under "Previous session", -1 under "Update": it counts before rank


def _own_meaning(section: Section, parent: _Part) -> str:
    title, above = section.title, parent.meaning
    strict = concept_of(title)
    if strict == "permissions" and title.startswith("<"):
        return "constraints"  # a tag or key is advice; only our own heading is enforced
    if strict or (above not in _OPEN and section.concept):
        return strict or ""
    if above not in _OPEN:  # "High priority" is part of the next steps; "Blockers" is not
        exact = meaning_of(title, loose=False)
        return exact if exact in _APART and exact != above else ""
    lasting = meaning_of(title) in ("constraints", "goal")
    if lasting and meaning_of(parent.section.title) == "happened":
        return meaning_of(title, loose=False)  # there, "Naming conventions" is finished work
    if meaning := meaning_of(title):
        return meaning
    return "happened" if opens_entry(title) and not above else ""


def _with_heading_text(section: Section, meaning: str) -> Section:
    """In "Next: fix the parser" and "Rejected: a proxy", the heading says something itself."""
    label, _, rest = section.title.replace("：", ":").partition(":")
    if not rest.strip("* ") or meaning_of(label) != meaning or opens_entry(section.title):
        return section
    return section._replace(blocks=[Block("text", rest.strip("* ")), *section.blocks])


def _as_one_item(section: Section) -> Section:
    """A heading with nothing under it is the point itself."""
    return section._replace(blocks=[Block("text", section.title.strip(": "))])


def _age(title: str) -> int:
    if re.match(
        r"(?i)\W{0,9}((previous|earlier|prior|past|old\w*) (session|handoff)|archive)", title
    ):
        return 1
    return -1 if re.match(r"(?i)\W{0,9}(update|addendum)\W{0,4}(\d|$)", title) else 0


def _title_level(sections: list[Section]) -> int | None:
    """The level of the first heading, if it stands above all the others."""
    levels = [section.level for section in sections[1:] if section.title]
    if len(levels) > 1 and levels[0] < min(levels[1:]):
        return levels[0]
    return None


def _rank(section: Section, own: str, parent: _Part, is_title: bool) -> int:
    if not own:
        rank = parent.rank
    elif folded(section.title) == folded(HEADINGS["next"]):
        rank = 0
    elif own == "next":
        rank = 1
    else:
        rank = 2
    if is_title and rank == 1 and all(block.kind != "item" for block in section.blocks):
        return 2  # prose under the title "Next session" may be a mere preamble
    return rank


def _with_what_the_heading_says(
    section: Section, own: str, meaning: str, *, is_title: bool, is_leaf: bool
) -> Section:
    section = section._replace(inherited=bool(meaning) and not own)
    if own and (own == "next" or not is_title):
        return _with_heading_text(section, own)
    if section.inherited and is_leaf and not section.blocks:
        return _as_one_item(section)._replace(inherited=False)
    if meaning == "happened" and section.blocks and not section.concept:
        return section._replace(blocks=[Block("item", section.title), *section.blocks])
    return section


def _by_heading(sections: list[Section]) -> Iterator[_Part]:
    """Each section with its heading's meaning, or else that of the heading above it."""
    title_level = _title_level(sections)
    parents: list[_Part] = []
    for index, section in enumerate(sections):
        parents = [p for p in parents if 0 < p.section.level < section.level]
        parent = parents[-1] if parents and section.title else _Part(section, "")
        own = _own_meaning(section, parent)
        is_top = not parents and section.level == title_level
        is_title = is_top and (section.level == 1 or not own)
        if is_title and not concept_of(section.title) and own not in ("next", "status"):
            own = ""
        meaning = own or parent.meaning
        is_leaf = index + 1 == len(sections) or sections[index + 1].level <= section.level
        part = _Part(
            _with_what_the_heading_says(section, own, meaning, is_title=is_title, is_leaf=is_leaf),
            meaning,
            _rank(section, own, parent, is_title),
            _age(section.title) or parent.age,
        )
        if not is_title:
            parents.append(part)
        yield part


def _by_label(part: _Part, headed: set[str], in_our_form: bool) -> list[_Part]:
    section = part.section
    if part.meaning not in _OPEN:
        return [part]
    has_solution = re.search(_SOLUTION, section.body) is not None

    def wanted(meaning: str) -> bool:
        # Under our own headings a label counts only where no heading does its job.
        spoken_for = section.concept is not None and meaning in headed
        told_there = meaning == "failed" and section.concept == "happened"
        redundant = meaning == part.meaning and (meaning == "status" or section.concept is not None)
        # "Tasks: 3 open" in the status of our own form is status, and must not become the goal.
        stays = in_our_form and section.concept is not None and meaning not in _APART
        solved = meaning == "risks" and has_solution
        return not (stays or redundant or spoken_for or told_there or solved)

    rest, *labelled = split_labels(section.blocks, wanted)
    parts = [part._replace(section=section._replace(blocks=rest.blocks))]
    for title, meaning, blocks in labelled:
        if re.search(_FINISHED, section.title):
            rank = 3
        elif meaning == "backlog":
            rank = 2
        else:
            rank = 1
        parts.append(_Part(Section(title, None, blocks), meaning, rank, part.age))
    return parts


def _still_standing(parts: list[_Part], log: Log) -> list[_Part]:
    """The newest entry, the sections outside the log, and any rule that an older entry set."""
    older = {index for entry in log.older for index in entry}
    head = parts[log.newest[0]]
    if not head.meaning:
        head = head._replace(meaning="happened")
    if not head.section.blocks and len(log.newest) == 1:  # an entry of one line
        head = head._replace(section=_as_one_item(head.section))
    parts[log.newest[0]] = head
    lasting = {"constraints", "permissions"}
    if not any(part.meaning == "goal" for n, part in enumerate(parts) if n not in older):
        lasting.add("goal")
    return [part for n, part in enumerate(parts) if n not in older or part.meaning in lasting]


def _is_blank(block: Block, meaning: str) -> bool:
    lines = [without_bullet(line) for line in block.source.split("\n", 20)]
    if meaning in ("goal", "status") and block.kind == "item":
        lines = [re.sub(r"^[^:]{1,40}:\W{0,2}$", "...", line) for line in lines]  # "- Goal:"
    return meaning != "permissions" and block.kind != "code" and all(map(is_placeholder, lines))


def _tidied(part: _Part) -> Iterator[_Part]:
    """Ticked boxes are no next step, and "None. All is well." is no risk."""
    section, meaning = part.section, part.meaning
    if meaning in ("next", "backlog") and part.rank:
        ticked = r"\[[xX]\]|✅|~~"
        done = [b for b in section.blocks if re.match(ticked, b.text) and "[ ]" not in b.source]
        known = set(done)
        todo = [b for b in section.blocks if b not in known and not says_none(b.text)]
        if done:
            yield _Part(section._replace(blocks=done), "happened")
        section = section._replace(blocks=todo)
    elif meaning in ("risks", "unresolved") and len(section.blocks) == 1:
        is_none = re.match(r"(?i)none( \w+)?(\.|\s[—–-])\s.{0,60}$", section.blocks[0].text)
        if is_none:
            section = section._replace(blocks=[Block("text", "None")])
    yield part._replace(section=section)


def _is_over(block: Block, concept: Concept | None) -> bool:
    """A rule is over only if it is struck out: "✅ Use cents" and "~~npm~~ pnpm" still hold."""
    if concept not in ("constraints", "decisions", "risks", "unresolved"):
        return False
    text = re.sub(r"(?i)^\W{0,2}risk\W{0,2}:\W{0,2} ", "", block.text[:2000])
    if re.match(_STRUCK_OUT, text):
        return True
    return concept in ("risks", "unresolved") and re.search(_SOLVED, text) is not None


def _without_what_is_over(section: Section) -> list[Section]:
    """It becomes something that happened, so that no rewrite makes a lasting entry of it."""
    over = [block for block in section.blocks if _is_over(block, section.concept)]
    if not over:
        return [section]
    known = set(over)
    standing = [block for block in section.blocks if block not in known]
    return [
        section._replace(blocks=standing or [Block("text", "None")]),
        section._replace(concept="happened", blocks=over),
    ]


def interpret(sections: list[Section]) -> Reading:
    parts = list(_by_heading(sections))
    log = find_log(sections)
    if log:
        parts = _still_standing(parts, log)
    headed = {part.meaning for part in parts if part.section.blocks}
    in_our_form = any(part.meaning == "next" and part.rank == 0 for part in parts)
    filled: list[_Part] = []
    unfilled = 0
    for part in (piece for whole in parts for piece in _by_label(whole, headed, in_our_form)):
        blocks = [block for block in part.section.blocks if not _is_blank(block, part.meaning)]
        unfilled += len(part.section.blocks) - len(blocks)
        filled += _tidied(part._replace(section=part.section._replace(blocks=blocks)))
    steps = [p for p in filled if p.meaning in ("next", "backlog") and p.section.blocks]
    if unfilled and any(not part.section.items for part in steps):
        # Beside a step that was left empty, any other is the template's own advice.
        steps = [part for part in steps if part.rank == 0]
    best = min(((part.age, part.rank) for part in steps), default=None)
    read = []
    for section, meaning, rank, age in filled:
        if meaning in ("next", "backlog"):
            meaning = "next" if (age, rank) == best else ""
        title = section.title.removeprefix("<").removesuffix(">")
        section = section._replace(title=title, concept=cast(Concept, meaning) or None)
        read += _without_what_is_over(with_lead_ins(section))
    if log is None:
        return Reading(read, unfilled=unfilled)
    return Reading(read, sections[log.newest[0]].title, len(log.older), unfilled)
