"""Render a template as one page that runs nothing and fetches nothing.

Templates extend `frame.html` and take their parts from `parts.html`. Every value is escaped. The
policy admits only `style.css`, so a `style` attribute has no effect: use a class.
"""

from __future__ import annotations

import base64
import hashlib
import re
from collections.abc import Callable, Sequence
from importlib.resources import files
from typing import Any, TypeVar

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from passdown.base.text import plural, printable
from passdown.report.figures import dollars, to_the_minute

T = TypeVar("T")
ROWS = 200  # of any one list


def cut(rows: Sequence[T], view: Callable[[T], object] = lambda row: row) -> dict[str, Any]:
    """A list as the `folded` macro takes it."""
    return {"rows": [view(row) for row in rows[:ROWS]], "total": len(rows)}


def _shown(value: object) -> object:
    """Text keeps its type, so that markup is not escaped twice."""
    return type(value)(printable(value)) if isinstance(value, str) else value


def _prose(text: str) -> Markup:
    """Text, with what stands between backticks set as code."""
    pieces = re.split(r"`([^`\n]+)`", text)
    return Markup().join(
        Markup("<code>{}</code>").format(piece) if index % 2 else piece
        for index, piece in enumerate(pieces)
    )


def _number(value: float) -> str:
    return f"{value:,.1f}".removesuffix(".0") if value < 100 else f"{value:,.0f}"


def render(template: str, **values: object) -> bytes:
    environment = Environment(
        loader=PackageLoader("passdown.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(prose=_prose, number=_number, plural=plural, percent="{:.0%}".format)
    environment.filters.update(dollars=dollars, when=to_the_minute)
    style = (files("passdown.report") / "templates" / "style.css").read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    page = environment.get_template(template)
    return page.render(values, style=Markup(style), style_digest=digest).encode()
