"""Count an interactive session's turns and tokens from its host's transcript.

Each count goes on from the last, so a long transcript is read once.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import Annotated, TypeAlias

import msgspec
from msgspec import Meta, Struct

from passdown.system.files import MEGABYTE

_LONGEST_ROW = 8 * MEGABYTE
_Count: TypeAlias = Annotated[int, Meta(ge=0, le=10**12)] | None


class TokenCount(Struct, frozen=True, omit_defaults=True):
    turns: int = 0  # answers of the model
    tokens: int = 0
    offset: int = 0  # the transcript up to here is counted
    last: tuple[str, int] = ("", 0)  # the newest answer's id and tokens


class _Used(Struct):
    input_tokens: _Count = None
    output_tokens: _Count = None
    cache_read_input_tokens: _Count = None  # Claude Code leaves these two out of the input
    cache_creation_input_tokens: _Count = None
    total: _Count = None  # Gemini CLI's


class _Answer(Struct):
    id: str = ""
    usage: _Used | None = None


class _Row(Struct):
    type: str
    id: str = ""
    message: _Answer = msgspec.field(default_factory=_Answer)  # Claude Code
    payload: _Answer = msgspec.field(default_factory=_Answer)  # Codex
    tokens: _Used | None = None  # Gemini CLI


def _answer(line: bytes) -> tuple[str, int]:
    """Its id, if it has one, and its tokens: none if the line is anything else."""
    try:
        row = msgspec.json.decode(line, type=_Row)
    except (msgspec.DecodeError, ValueError, RecursionError):
        return "", 0
    answer = {
        "assistant": row.message,
        "token_usage_record": _Answer("", row.payload.usage),
        "gemini": _Answer(row.id, row.tokens),
    }.get(row.type)
    if answer is None or answer.usage is None:
        return "", 0
    return answer.id[:200], sum(filter(None, msgspec.structs.astuple(answer.usage)))


def _lines(path: str, offset: int) -> Iterator[bytes]:
    """Stops before a line that is still being written."""
    if not os.path.isfile(path):  # a pipe would never open
        return
    with contextlib.suppress(OSError), open(path, "rb") as file:
        file.seek(offset)
        while (line := file.readline(_LONGEST_ROW)).endswith(b"\n") or len(line) == _LONGEST_ROW:
            yield line


def tallied(path: str, so_far: TokenCount) -> TokenCount:
    turns, tokens, offset, last = msgspec.structs.astuple(so_far)
    for line in _lines(path, offset):
        offset += len(line)
        name, used = _answer(line) if b"tokens" in line else ("", 0)
        if used:
            # An answer is written again for each of its blocks, and when it is updated.
            again = bool(name) and name == last[0]
            turns += not again
            tokens += used - (last[1] if again else 0)
            last = name, used
    return TokenCount(turns, tokens, offset, last)
