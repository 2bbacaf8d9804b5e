"""A host's own plan files. Writing one changes no work, so the guard takes it for reading."""

from __future__ import annotations

import os

from passdown.contract.action import Action


def excuse_plans(actions: list[Action], folders: list[str]) -> list[Action]:
    """The actions, with each write of a Markdown file in one of the folders made harmless."""
    real_folders = []
    for folder in folders:
        parent, name = os.path.split(os.path.expanduser(folder))
        real_folders.append(os.path.join(os.path.realpath(parent), name))  # itself no link
    return [Action.read() if _is_plan(each, real_folders) else each for each in actions]


def _is_plan(action: Action, folders: list[str]) -> bool:
    if action.kind != "write" or "\0" in action.target:
        return False
    # Where it leads, since a link in the folder may point into the project.
    path = os.path.realpath(os.path.join(action.cwd, os.path.expanduser(action.target)))
    return path.endswith(".md") and os.path.dirname(path) in folders
