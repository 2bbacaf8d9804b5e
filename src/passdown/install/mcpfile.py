"""Our server among the user's own, in the text of a host's MCP settings."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any

from passdown.base import jsonc
from passdown.base.errors import PassdownError
from passdown.hosts.mcp_calls import SERVER
from passdown.hosts.setup import McpFile, Setup
from passdown.install import hookfile, texts
from passdown.install.hookfile import Vacant
from passdown.system.files import parse_json, parse_toml

_MARKERS = ("# passdown:begin", "# passdown:end")
_OURS = r"(?:.*/)?passdown(?:\.exe)? mcp|.* -P -m passdown mcp"


def _parse(text: str | None, file: McpFile) -> dict[str, Any]:
    text = (text or "").removeprefix("\ufeff")
    if file.name.endswith(".toml"):
        settings = parse_toml(text, file.name)
    else:
        settings = parse_json(jsonc.without_comments(text), file.name) if text.strip() else {}
    if not isinstance(settings, dict) or not isinstance(settings.get(file.key, {}), dict):
        raise PassdownError(
            f'{file.name} must be an object, and so must its "{file.key}".',
            "Correct it and try again.",
        )
    return settings


def servers(text: str | None, file: McpFile) -> dict[str, Any]:
    return dict(_parse(text, file).get(file.key, {}))


def command_of(server: object) -> list[str]:
    """Empty for a server that is not started as a program."""
    if not isinstance(server, dict):
        return []
    command, args = server.get("command"), server.get("args", [])
    if isinstance(command, str) and isinstance(args, list):
        command = [command, *args]
    if isinstance(command, list) and all(isinstance(word, str) for word in command):
        return command
    return []


def _is_ours(server: object, file: McpFile) -> bool:
    """As `init` wrote it: an entry that a person has added to is theirs."""
    if not isinstance(server, dict):
        return False
    for key, value in server.items():
        if key not in ("type", "command", "args") and (key, value) not in file.extras:
            return False
    return bool(re.fullmatch(_OURS, " ".join(command_of(server))))


def add(text: str | None, setup: Setup, program: Sequence[str], vacant: Vacant) -> str | None:
    """None if the name is taken by an entry of the user's own."""
    file = setup.mcp
    command = [*program, "mcp"]
    present = servers(text, file).get(SERVER)
    if present is not None and remove(text, file, vacant) == text:
        return None
    if command_of(present) == command:
        return text
    entry = setup.mcp_entry(command)
    if file.name.endswith(".toml"):
        rows = "".join(f"{k} = {json.dumps(v, ensure_ascii=False)}\n" for k, v in entry.items())
        text = texts.with_block(text, _MARKERS, f"[{file.key}.{SERVER}]\n{rows}")
        _parse(text, file)  # an inline table of servers cannot be added to
        return text
    text = hookfile.as_object(remove(text, file, vacant), vacant)
    if file.key not in _parse(text, file):
        return jsonc.append(text, (), {SERVER: entry}, file.key)
    hookfile.note_vacant(text, (file.key,), vacant)
    return jsonc.append(text, (file.key,), entry, SERVER)


def remove(text: str | None, file: McpFile, vacant: Vacant) -> str | None:
    """The text without our server, or None if the file held nothing else."""
    if text is None or SERVER not in text:
        return text
    server = servers(text, file).get(SERVER)
    if not _is_ours(server, file):
        return text
    if file.name.endswith(".toml"):
        # Whatever else has come to stand between the markers is not ours to delete.
        marked = parse_toml(texts.block(text, _MARKERS) or "", file.name)
        if marked != {file.key: {SERVER: server}}:
            return text
        return texts.without_block(text, _MARKERS) or None
    return hookfile.unless_empty(hookfile.remove_member(text, (file.key, SERVER), vacant), vacant)
