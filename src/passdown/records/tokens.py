"""Count an interactive session's turns and tokens from its host's transcript.

Each count goes on from the last, so a long transcript is read once.
"""

from msgspec import Struct
from msgspec.structs import replace

from passdown.hosts.transcript import Fact, JsonLines
from passdown.hosts.values import storable
from passdown.records.transcript import facts


class TokenCount(Struct, frozen=True, omit_defaults=True):
    turns: int = 0  # answers of the model
    tokens: int = 0
    offset: int = 0  # the transcript up to here is counted
    last: tuple[str, int] = ("", 0)  # the newest answer's id and tokens
    context: int = 0  # tokens in use now: the newest answer's input, cached ones included
    first_context: int = 0
    limit_used: float = 0  # percent of the usage limit, where the host says


def tallied(path: str, so_far: TokenCount) -> TokenCount:
    count = so_far
    lines = JsonLines(path, so_far.offset)
    for fact in facts(lines, holding=b"oken"):  # "token" or "Token"
        if fact.tokens:
            count = _with_answer(count, fact)
        if fact.limit_used is not None:
            count = replace(count, limit_used=fact.limit_used)
    return replace(count, offset=lines.offset)


def _with_answer(count: TokenCount, fact: Fact) -> TokenCount:
    answer = storable(fact.answer[:200])
    last_answer, last_tokens = count.last
    if answer and answer == last_answer:
        # An answer is written again for each of its blocks, and when it is updated.
        count = replace(count, turns=count.turns - 1, tokens=count.tokens - last_tokens)
    return replace(
        count,
        turns=count.turns + 1,
        tokens=count.tokens + fact.tokens,
        last=(answer, fact.tokens),
        context=fact.context or count.context,
        first_context=count.first_context or fact.context,
    )
