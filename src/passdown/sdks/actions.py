"""What a tool does, declared by the application, so that the guard can judge each call."""

from __future__ import annotations

import os
import shlex
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from passdown.contract.action import Action

Arguments: TypeAlias = Mapping[str, Any]
Does: TypeAlias = Action | Callable[[Arguments], Action | Sequence[Action]]


def reads() -> Does:
    """The tool changes nothing, so it is always allowed."""
    return Action.read()


def network() -> Does:
    """The tool uses the network, and changes no file."""
    return Action.network()


def writes(argument: str, *, cwd: str | os.PathLike[str] = "") -> Does:
    """The tool writes the path, or each of the paths, in this argument."""

    def actions(arguments: Arguments) -> list[Action]:
        value = arguments[argument]
        paths = value if isinstance(value, list | tuple) else [value]
        return [Action.write(os.fsdecode(path), os.fspath(cwd)) for path in paths]

    return actions


def runs(argument: str, *, cwd: str | os.PathLike[str] = "") -> Does:
    """The tool runs this argument: a shell command, or a program and its arguments in a list."""

    def action(arguments: Arguments) -> Action:
        value = arguments[argument]
        command = value if isinstance(value, str) else shlex.join(map(os.fsdecode, value))
        return Action.run(command, os.fspath(cwd))

    return action


def actions_of(does: Does, arguments: Arguments, folder: str) -> list[Action]:
    """The actions of one call, with relative paths taken from `folder`."""
    found = does if isinstance(does, Action) else does(arguments)
    actions = [found] if isinstance(found, Action) else found
    return [Action(each.kind, each.target, os.path.join(folder, each.cwd)) for each in actions]
