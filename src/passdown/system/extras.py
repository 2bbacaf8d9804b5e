"""Libraries that only an optional extra installs."""

from __future__ import annotations

import os
import sys
from importlib import import_module
from types import ModuleType

from passdown.base.errors import PassdownError

_TOOL_INSTALLERS = {
    "uv-receipt.toml": "uv tool install --reinstall",
    "pipx_metadata.json": "pipx install --force",
}


def install_step(extra: str) -> str:
    """With the installer that made this environment: another one would fill another."""
    installer, kept = "pip install", ""
    for receipt, command in _TOOL_INSTALLERS.items():
        if os.path.exists(os.path.join(sys.prefix, receipt)):
            installer, kept = command, " (name the extras that you have already, too)"
    return f'In your clone of passdown, run: {installer} ".[{extra}]"{kept}'


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise PassdownError(
            f"This needs passdown's `{extra}` extra: {error}.", install_step(extra)
        ) from None
