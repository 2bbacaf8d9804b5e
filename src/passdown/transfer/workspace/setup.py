"""Prepare one session's copy of a workspace, so that it does not lead back to the real one."""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path

from passdown.base.errors import PassdownError
from passdown.base.sizes import MEGABYTE
from passdown.harness.jobs.setup import OWN_ENVIRONMENT
from passdown.harness.tree.worktrees import CHECKOUT_VARIABLE
from passdown.tasks.checks import Checker
from passdown.tasks.runners import python_path
from passdown.transfer.scratch import Scratch, read_tree
from passdown.transfer.suite import Suite


class SetupError(PassdownError):
    """`setup` ran, and failed."""


def set_up(place: Scratch, command: str, checkout: Path, checker: Checker) -> None:
    """Run `setup`, once. What it makes stays in this copy, and what it changes is undone."""
    if not command or place.is_set_up:
        return
    before = read_tree(place.root)
    env = {**checker.env, **OWN_ENVIRONMENT, CHECKOUT_VARIABLE: str(checkout)}
    ran = checker._replace(env=env).run(command)
    if ran.result != "passed":
        raise SetupError(
            f"`setup` did not prepare a fresh copy of the project: {ran}",
            "Correct it, in passdown.toml or in the suite.",
        )
    folders = [place.root, *(place.root / n for n, f in before.items() if f.kind == "folder")]
    present = [path for folder in folders for path in folder.glob("*")]
    names = [path.relative_to(place.root).as_posix() for path in present]
    made = [name for name in names if name not in before and name != ".git"]
    for name in made:
        _copy_if_linked(place.root / name, checkout, place.root)
    place.disown(made)
    after = read_tree(place.root)
    place.overwrite({name: file for name, file in before.items() if after.get(name) != file})


def _copy_if_linked(path: Path, checkout: Path, root: Path) -> None:
    """A shared .venv names the checkout in its scripts and editable installs. A copy does not."""
    target = path.resolve()
    if not (target.is_dir() and checkout in target.parents) or target.is_relative_to(root):
        return

    def copy(source: str, destination: str) -> None:
        shutil.copy2(source, destination)
        if os.path.getsize(source) > MEGABYTE:
            return
        data = Path(source).read_bytes()
        if os.fsencode(checkout) in data and b"\0" not in data:
            Path(destination).write_bytes(os.fsencode(_moved(os.fsdecode(data), checkout, root)))

    path.unlink()
    compiled = shutil.ignore_patterns("__pycache__")
    shutil.copytree(target, path, symlinks=True, ignore=compiled, copy_function=copy)


def _moved(text: str, checkout: Path, root: Path) -> str:
    return re.sub(rf"{re.escape(str(checkout))}(?![\w.-])", lambda _: str(root), text)


def own_imports(suite: Suite, root: Path) -> dict[str, str]:
    """The variable that has Python import this copy's code, and not what is installed."""
    if not suite.python_path:
        return {}
    return python_path([root / name for name in suite.python_path], {})


def session_variables(suite: Suite, root: Path, checkout: Path | None) -> dict[str, str]:
    """With a `checkout` to hide, each variable that names it names this copy instead."""
    env = own_imports(suite, root)
    if checkout is None:
        return env
    for name, value in {**os.environ, **env}.items():
        # The copy may itself be inside the checkout.
        parts = [_moved(part, checkout, root) for part in value.split(str(root))]
        if (moved := str(root).join(parts)) != value:
            env[name] = moved
    return env | {"OLDPWD": str(root)}
