"""Reading a host's JSON, in which anything may be missing or of another type."""

from __future__ import annotations

import json
from typing import Any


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
