"""What a command reads from standard input, which may be a terminal, a pipe, or closed."""

from __future__ import annotations

import sys

import click

from passdown.base.errors import PassdownError
from passdown.base.sizes import MEGABYTE
from passdown.cli.output import talk
from passdown.system.files import within_limit
from passdown.system.text import decode


def is_at_terminal() -> bool:
    return all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout))


def agrees(question: str) -> bool:
    """Ctrl-C and the end of input mean no."""
    if sys.stdin is None:
        return False
    try:
        return click.confirm(question, err=True)
    except click.Abort:
        talk()
        return False


def read_input(name: str) -> str:
    """All of it. `name` is what an error calls it."""
    if sys.stdin is None:
        raise PassdownError("Standard input is closed.", "Pipe the text in, or name a file.")
    data = within_limit(sys.stdin.buffer.read(MEGABYTE + 1), name, MEGABYTE)
    return decode(data, name).text
