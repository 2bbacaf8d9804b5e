"""What a tool call amounts to, when an agent describes it in the Agent Client Protocol."""

from __future__ import annotations

import os
import shlex

from passdown.contract.action import Action
from passdown.hosts.events import patch_actions, text_at
from passdown.hosts.values import at, list_at

_READING = ("read", "search", "think", "switch_mode")
_WRITING = ("edit", "delete", "move")
_PATH_KEYS = ("path", "file_path", "filePath", "filepath", "source", "destination")
_FOLDER_KEYS = ("cwd", "directory", "workdir", "dir_path")


def _paths(call: object) -> list[str]:
    """Agents differ in where they name a file, so every place is read."""
    places = [*list_at(call, "locations"), *list_at(call, "content")]
    found = [text_at(place, "path") for place in places]
    found += [text_at(call, "rawInput", key) for key in _PATH_KEYS]
    return list(dict.fromkeys(filter(None, found)))


def _command(call: object) -> str:
    given = at(call, "rawInput", "command") or at(call, "rawInput", "cmd")
    if isinstance(given, list):
        return shlex.join(map(str, given))
    if isinstance(given, str):
        return given
    # Beside other arguments, a title is a description and not the command.
    return "" if at(call, "rawInput") else text_at(call, "title")


def actions_of(call: object, cwd: str) -> list[Action]:
    """One that does not say what it touches is a named tool, which a read-only session refuses."""
    kind, paths = text_at(call, "kind"), _paths(call)
    if kind in _READING:
        return [Action.read(path, cwd) for path in paths or [""]]
    if kind == "fetch":
        return [Action.network(text_at(call, "rawInput", "url"))]
    if kind == "execute" and (command := _command(call)):
        folders = (text_at(call, "rawInput", key) for key in _FOLDER_KEYS)
        return [Action.run(command, os.path.join(cwd, next(filter(None, folders), "")))]
    if kind in _WRITING:
        writes = [Action.write(path, cwd) for path in paths]
        if patch := text_at(call, "rawInput") or text_at(call, "rawInput", "patchText"):
            writes += [action for action in patch_actions(patch, cwd) if action.kind == "write"]
        if writes:
            return writes
    return [Action.tool(text_at(call, "name") or text_at(call, "title") or "unnamed")]
