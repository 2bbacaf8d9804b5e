"""A host's own settings files."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from passdown.base.errors import PassdownError
from passdown.base.jsonc import without_comments
from passdown.base.sizes import MEGABYTE
from passdown.system.files import parse_json, parse_toml, read_text


def parse_settings(text: str, name: str) -> dict[str, Any]:
    """A host's JSON settings, which may hold comments."""
    plain = without_comments(text)
    settings = parse_json(plain, name) if plain.strip() else {}
    if not isinstance(settings, dict):
        raise PassdownError(f"{name} is not a JSON object.", "Repair it.")
    return settings


def read_settings(path: Path) -> dict[str, Any]:
    """Empty if there is no such file."""
    if not path.is_file():
        return {}
    text = read_text(path, 50 * MEGABYTE).text
    if path.suffix == ".toml":
        return parse_toml(text, str(path))
    return parse_settings(text, str(path))


def merged(base: object, more: object) -> Any:
    """Tables are merged, lists are joined, and anything else is replaced."""
    if isinstance(base, dict) and isinstance(more, dict):
        return base | {key: merged(base.get(key), value) for key, value in more.items()}
    if isinstance(base, list) and isinstance(more, list):
        return base + more
    return more
