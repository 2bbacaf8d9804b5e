"""Reading a host's JSON and settings, in which anything may be missing or of another type."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from passdown.base.errors import PassdownError
from passdown.base.jsonc import without_comments
from passdown.system.files import MEGABYTE, parse_json, parse_toml, read_text


def decode(line: str | bytes) -> object:
    """None for what is not JSON."""
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


def storable(text: str) -> str:
    """JavaScript cuts strings between the halves of a character, and half cannot be stored."""
    return text.encode(errors="replace").decode()


def at(value: object, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def table_at(value: object, *keys: str) -> dict[str, Any]:
    found = at(value, *keys)
    return found if isinstance(found, dict) else {}


def list_at(value: object, *keys: str) -> list[object]:
    found = at(value, *keys)
    return found if isinstance(found, list) else []


def number_at(value: object, *keys: str) -> float:
    """Zero if anything but a sane count or amount is there."""
    found = at(value, *keys)
    return found if isinstance(found, int | float) and 0 < found <= 1e12 else 0


def total(value: object, *names: str) -> int:
    return int(sum(number_at(value, name) for name in names))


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
