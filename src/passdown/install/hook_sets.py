"""Each copy of our hooks that a host has: the project's, the user's and a plugin's."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from passdown.base.errors import PassdownError
from passdown.hosts.hook_commands import ON_PATH, named_program
from passdown.hosts.settings_files import read_settings
from passdown.hosts.setup import Placed, Setup, Trust, plugin_program, setup_of
from passdown.hosts.table import HOSTS, PLUGIN_LEVEL, PROJECT_LEVEL, USER_LEVEL
from passdown.hosts.values import table_at
from passdown.install import hookfile
from passdown.install.file_edits import read_exact
from passdown.install.layout import hooks_root


class HookSet(NamedTuple):
    host: str
    level: str
    file: Path
    hooks: list[Placed]  # each with its command as the shell gets it; none in a JavaScript file
    program: list[str]  # the command that a JavaScript file starts

    @property
    def named(self) -> str | None:
        """The path that these hooks try before PATH."""
        if self.hooks:
            return named_program(str(self.hooks[0].hook["command"]))
        return None if tuple(self.program) == ON_PATH else self.program[0]

    @property
    def removal(self) -> str:
        """The command that takes them out."""
        bundle = setup_of(self.host).bundle
        if bundle and self.level == PLUGIN_LEVEL:
            return bundle.removal
        return "passdown uninstall --user" if self.level == USER_LEVEL else "passdown uninstall"

    def trust(self, root: Path) -> Trust:
        setup = setup_of(self.host)
        if self.level == PROJECT_LEVEL:
            return setup.trust(hooks_root(self.host, root), self.hooks)
        return setup.trust_everywhere(root, self.level, self.hooks)


def installed_hooks(root: Path, host: str) -> list[HookSet]:
    """The project's come first. A file that cannot be read raises PassdownError."""
    setup = setup_of(host)
    folder = hooks_root(host, root)
    sets = [_read(setup, PROJECT_LEVEL, folder, name) for name in HOSTS[host].hook_files]
    everywhere = hooks_everywhere(host)
    files = {each.file for each in everywhere}  # the home may be the project
    return [each for each in sets if each and each.file not in files] + everywhere


def hooks_everywhere(host: str) -> list[HookSet]:
    """Those that fire in every project. Another's broken settings are no fault of a project."""
    setup = setup_of(host)
    sets = []
    with contextlib.suppress(PassdownError):
        if found := _read(setup, USER_LEVEL, setup.home(), str(setup.home() / setup.user_hooks)):
            sets.append(found)
    with contextlib.suppress(PassdownError):
        sets += _plugins(setup)
    return sets


def _read(setup: Setup, level: str, folder: Path, name: str) -> HookSet | None:
    file = folder / name
    text = read_exact(file)
    hooks = [] if setup.plugin else hookfile.our_hooks(text, name)
    program = plugin_program(text or "") or []
    return HookSet(setup.name, level, file, hooks, program) if hooks or program else None


def _plugins(setup: Setup) -> Iterator[HookSet]:
    if setup.bundle is None:
        return
    for folder in setup.bundle_folders():
        file = folder / setup.bundle.hooks
        table = table_at(read_settings(file), "hooks")
        hooks = []
        for placed in hookfile.all_hooks(table):
            command = str(placed.hook.get("command")).replace(setup.bundle.root, folder.as_posix())
            hooks.append(placed._replace(hook=placed.hook | {"command": command}))
        if hooks:
            yield HookSet(setup.name, PLUGIN_LEVEL, file, hooks, [])
