"""Libraries that only an optional extra installs."""

from __future__ import annotations

from importlib import import_module
from types import ModuleType

from passdown.contract.errors import PassdownError


def install_step(extra: str) -> str:
    return f'In your clone of passdown, run: pip install ".[{extra}]"'


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise PassdownError(
            f"This needs passdown's `{extra}` extra: {error}.", install_step(extra)
        ) from None
