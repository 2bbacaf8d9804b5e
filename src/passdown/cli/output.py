"""Results go to stdout and talk to stderr. Whatever is printed is inert, and holds no token."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import click

from passdown.base.errors import PassdownError
from passdown.base.redact import without_tokens
from passdown.base.text import printable
from passdown.cli.options import wants_json

if TYPE_CHECKING:
    from passdown.contract.entries import Entry
    from passdown.contract.findings import Finding

COLOURS = {
    "ready": "green",
    "changed": "yellow",
    "warning": "yellow",
    "stop": "red",
    "note": "blue",
}


class Styled(str):
    """Text that is already printable, and may hold our own colour codes."""


def styled(text: str, colour: str | None = None, **style: Any) -> Styled:
    return verbatim(without_tokens(text), colour, **style)


def verbatim(text: str, colour: str | None = None, **style: Any) -> Styled:
    """Tokens and all: a diff must show what would be accepted."""
    return Styled(_template(colour, **style).format(printable(text)))


@cache
def _template(colour: str | None, **style: Any) -> str:
    return click.style("{}", fg=COLOURS.get(colour or "", colour), **style)


def as_wished(text: str) -> str:
    """Plain if the environment asks for that. click sees to streams that are no terminal."""
    plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return click.unstyle(text) if plain else text


def page(lines: Iterable[Styled]) -> None:
    click.echo_via_pager(as_wished("\n".join(lines)))


def say(*parts: str, err: bool = False) -> None:
    """Print one line."""
    click.echo(as_wished(_joined(parts)), err=err)


def say_row(label: str, *parts: str) -> None:
    say(styled(f"{label:<13}", dim=True), *parts)


def say_lines(lines: Iterable[Iterable[str]]) -> None:
    click.echo(as_wished("".join(_joined(parts) + "\n" for parts in lines)), nl=False)


def say_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = [[styled(title, dim=True) for title in header], *rows]
    sizes = [[len(click.unstyle(_joined([cell]))) for cell in row] for row in table]
    widths = [max(column) for column in zip(*sizes, strict=True)]
    for row, used in zip(table, sizes, strict=True):
        parts = []
        for cell, size, width in zip(row, used, widths, strict=True):
            parts += [cell, " " * (width - size + 2)]
        say(*parts[:-1])


def _joined(parts: Iterable[str]) -> str:
    return "".join(
        part if isinstance(part, Styled) else printable(without_tokens(part)) for part in parts
    )


def talk(*parts: str) -> None:
    say(*parts, err=True)


def print_json(value: object, *, with_tokens: bool = False) -> None:
    import json

    import msgspec

    plain = msgspec.to_builtins(value)
    click.echo(json.dumps(plain if with_tokens else _masked(plain), indent=2))


def _masked(value: object) -> object:
    if isinstance(value, dict):
        return {_masked(key): _masked(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_masked(item) for item in value]
    return without_tokens(value) if isinstance(value, str) else value


def as_json(value: object, *, with_tokens: bool = False) -> bool:
    """Print the value if `--json` was given. Returns whether it was."""
    if wants_json():
        print_json(value, with_tokens=with_tokens)
    return wants_json()


def entry_line(entry: Entry) -> tuple[str, ...]:
    where = f" (in {entry.path})" if entry.path else ""
    if entry.deny:
        where += f" (denies {', '.join(entry.deny)})"
    if entry.history:
        where += f" (history, {entry.added})"
    return styled(entry.id, dim=True), f"  {entry.kind}: {entry.text}{where}"


def entries(listed: Iterable[Entry]) -> None:
    for entry in listed:
        say("  ", *entry_line(entry))


def findings(found: Iterable[Finding], *, err: bool = False) -> None:
    for finding in found:
        label = styled(f"{finding.level:>8}", finding.level, bold=finding.level == "stop")
        say(label, "  ", str(finding), err=err)
        if finding.level != "changed":
            say(" " * 10, styled(finding.fix, dim=True), err=err)


def verdict_label(verdict: str, cause: str | None) -> Styled:
    return styled(f"{verdict} ({cause})" if cause else verdict, verdict, bold=True)


def failure(error: PassdownError) -> None:
    as_json({"error": error.message, "fix": error.fix})
    talk(styled("passdown: ", "red", bold=True), error.message)
    if error.fix:
        talk(error.fix)
