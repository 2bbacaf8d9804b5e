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
from passdown.system.files import parse_toml, write_atomic


class Offer(Struct):
    name: str
    file: str
    command: list[str]  # empty if there is an obstacle
    env: list[str]  # names only
    obstacle: str = ""


def find_offers(root: Path, settings: Settings) -> list[Offer]:
    offers: list[Offer] = []
    names = {SERVER, *settings.tools}
    commands = [[], *(tool.mcp for tool in settings.tools.values())]
    for host in HOSTS:
        file = setup_of(host).mcp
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
            offers.append(_offer(name, file.name, command, server))
    return offers


def _our_spelling(word: str, file: McpFile) -> str:
    return re.sub(file.variable, r"${\1}", word) if file.variable else word


def _offer(name: str, file: str, command: list[str], server: dict[str, Any]) -> Offer:
    line = " ".join(command)
    if find_secrets(re.sub(r"\$\{\w+\}", "", line)) or "\0" in line:
        return Offer(name, file, [], [], "its command may hold a secret; use ${NAME} there")
    if server.get("cwd") not in (None, ".", "./"):
        return Offer(name, file, [], [], "it runs in another folder; declare it by hand")
    given = [server.get(key) for key in ("env", "environment", "env_vars")]
    env = [v for each in given if isinstance(each, dict | list) for v in each]
    return Offer(name, file, command, [v for v in env if re.fullmatch(r"\w+", str(v))])


def declare(root: Path, offers: list[Offer]) -> None:
    """Append them to the settings, whose own text stays as it is."""
    import tomlkit

    tables = {
        offer.name: {"mcp": offer.command} | ({"env": offer.env} if offer.env else {})
        for offer in offers
        if not offer.obstacle
    }
    if not tables:
        return
    text = read_exact(root / SETTINGS) or ""
    addition = ("\n" if text.endswith("\n") else "\n\n") + tomlkit.dumps({"tools": tables})
    text += addition.replace("\n", newline_of(text))
    parse_toml(text.removeprefix("\ufeff"), f"{SETTINGS}, with the servers added,")
    write_atomic(root / SETTINGS, text.encode(errors="surrogateescape"))
