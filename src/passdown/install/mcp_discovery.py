"""The stdio servers in a project's MCP settings, which `init` offers to watch. None is run."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from msgspec import Struct

from passdown.base.errors import PassdownError
from passdown.base.jsonc import newline_of
from passdown.base.redact import find_secrets
from passdown.hosts.mcp_calls import SERVER
from passdown.hosts.setup import McpFile, setup_of
from passdown.hosts.table import HOSTS
from passdown.install import mcpfile
from passdown.install.file_edits import read_exact
from passdown.settings import Settings
from passdown.store.layout import SETTINGS
from passdown.system.atomic import write_atomic
from passdown.system.files import parse_toml


class Offer(Struct):
    name: str
    file: str
    command: list[str]  # empty if there is an obstacle
    env: list[str]  # names only, as they are in the person's environment
    obstacle: str = ""
    passed: list[str] = []  # the same, as the settings give them


def find_offers(root: Path, settings: Settings) -> list[Offer]:
    offers: list[Offer] = []
    names = {SERVER, *settings.tools}
    commands = [[], *(tool.mcp for tool in settings.tools.values())]
    for file in dict.fromkeys(setup_of(host).mcp for host in HOSTS):
        try:
            servers = mcpfile.servers(read_exact(root / file.name), file)
        except PassdownError as error:
            offers.append(Offer("its servers", file.name, [], [], error.message.rstrip(".")))
            continue
        for name, server in servers.items():
            command = [_our_spelling(word, file) for word in mcpfile.command_of(server)]
            if name in names or command in commands or server.get("enabled") is False:
                continue
            names.add(name)
            commands.append(command)
            offers.append(_offer(name, file, command, server))
    return offers


def _our_spelling(word: str, file: McpFile) -> str:
    return re.sub(file.variable, r"${\1}", word) if file.variable else word


def _offer(name: str, file: McpFile, command: list[str], server: dict[str, Any]) -> Offer:
    line = " ".join(command)
    if find_secrets(re.sub(r"\$\{\w+\}", "", line)) or "\0" in line:
        return Offer(name, file.name, [], [], "its command may hold a secret; use ${NAME} there")
    if server.get("cwd") not in (None, ".", "./"):
        return Offer(name, file.name, [], [], "it runs in another folder; declare it by hand")
    variables = _variables(server, file)
    passed = [key if key == ours else f"{key}=${{{ours}}}" for key, ours in variables.items()]
    return Offer(name, file.name, command, list(variables.values()), passed=passed)


def _variables(server: dict[str, Any], file: McpFile) -> dict[str, str]:
    """The server's name for each, to the person's."""
    variables = {}
    for key in ("env", "environment", "env_vars"):
        given = server.get(key)
        if not isinstance(given, dict | list):
            continue
        for name in map(str, given):
            value = str(given[name]) if isinstance(given, dict) else ""
            other = re.fullmatch(r"\$\{(\w+)(?::-[^}]*)?\}", _our_spelling(value, file))
            if re.fullmatch(r"\w+", name):
                variables[name] = other[1] if other else name
    return variables


def declare(root: Path, offers: list[Offer]) -> None:
    """Append them to the settings, whose own text stays as it is."""
    import tomlkit

    tables = {}
    for offer in offers:
        if offer.obstacle:
            continue
        tables[offer.name] = {"mcp": offer.command}
        if offer.passed:
            tables[offer.name]["env"] = offer.passed
    if not tables:
        return
    text = read_exact(root / SETTINGS) or ""
    addition = ("\n" if text.endswith("\n") else "\n\n") + tomlkit.dumps({"tools": tables})
    text += addition.replace("\n", newline_of(text))
    parse_toml(text.removeprefix("\ufeff"), f"{SETTINGS}, with the servers added,")
    write_atomic(root / SETTINGS, text.encode(errors="surrogateescape"))
