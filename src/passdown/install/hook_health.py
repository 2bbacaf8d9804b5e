"""Whether one set of a host's hooks is whole, trusted, and answers when it is run."""

from __future__ import annotations

import os
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct

from passdown.base.errors import PassdownError
from passdown.base.text import listing, plural
from passdown.hosts.hook_commands import ON_PATH, named_interpreter, powershell_script
from passdown.hosts.setup import Placed, Trust, setup_of
from passdown.hosts.table import HOSTS, PLUGIN_LEVEL, PROJECT_LEVEL, USER_LEVEL
from passdown.install import hook_trial, hookfile, texts
from passdown.install.file_edits import read_exact
from passdown.install.hook_sets import HookSet
from passdown.install.hook_trial import Command, Outcome
from passdown.store.layout import find_worktree
from passdown.system.git import Git


class Fault(NamedTuple):
    problem: str
    fix: str


class SetHealth(Struct):
    level: str
    file: str
    program: str | None = None  # what the hooks start, if anything
    trusted: str = "unknown"
    trust_detail: str = ""
    version: str = ""  # of the passdown that answered, if every command reached one
    ran: str = "no"  # what happened


class Examination:
    """`checkout` is the project's folder in the checkout that holds a project's hooks."""

    def __init__(self, hooks: HookSet, root: Path, checkout: Path) -> None:
        self._hooks, self._root, self._checkout = hooks, root, checkout
        self._setup = setup_of(hooks.host)
        self._name = str(hooks.file)
        if hooks.level == PROJECT_LEVEL:
            self._name = hooks.file.relative_to(checkout).as_posix()
        self.health = SetHealth(hooks.level, self._name if checkout == root else str(hooks.file))
        self.faults: list[Fault] = []

    @property
    def _again(self) -> str:
        """How to write these hooks afresh."""
        hooks = self._hooks
        if hooks.level == PLUGIN_LEVEL:
            return f"Update passdown and its plugin, or run `{hooks.removal}`."
        if hooks.level == USER_LEVEL:
            return f"Run `passdown init --user --host {hooks.host}`."
        where = "" if self._checkout == self._root else f" in {self._checkout}"
        return f"Run `passdown init --host {hooks.host}`{where}."

    def run(self) -> None:
        if self._setup.plugin:
            self._read_plugin()
        else:
            self._read_table()
        first = hook_trial.as_init_starts(self._hooks.named)
        if first is None:
            self._fault(f"{self._name} names a program that is not passdown.")
        elif self._may_run(first):
            self._try(first)
        self._read_trust()

    def _fault(self, problem: str, fix: str = "") -> None:
        self.faults.append(Fault(problem, fix or self._again))

    def _read_trust(self) -> None:
        try:
            trust = self._hooks.trust(self._root)
        except PassdownError as error:
            trust = Trust("unknown", error.message, error.fix)
        self.health.trusted = trust.state
        self.health.trust_detail = trust.why
        if trust.state == "no":
            self._fault(f"The hooks will not run: {trust.why}.", trust.fix)
        elif trust.fix:
            self.health.trust_detail = f"{trust.why.rstrip('.')}. {trust.fix}"

    def _read_plugin(self) -> None:
        hooks = self._hooks
        text = (read_exact(hooks.file) or "").replace("\r\n", "\n")
        if not texts.is_untouched(text):
            said = f"{self._name} was edited, so there is no telling what it does."
            self._fault(said, f"Move it away. {self._again}")
        elif text != texts.plugin(self._setup, hooks.program, hooks.level):
            self._fault(f"{self._name} is from another release of passdown.")

    def _read_table(self) -> None:
        hooks = self._hooks
        covered = {placed.event for placed in hooks.hooks if not placed.matcher}
        if missing := [event for event in self._setup.events if event not in covered]:
            self._fault(f"{self._name} has no unfiltered hook for {', '.join(missing)}.")
        table = self._setup.hook_table()
        for placed in hooks.hooks:
            wanted = table[placed.event][0]["hooks"][0] if placed.event in table else {}
            if placed.hook.get("onFailure") != wanted.get("onFailure"):
                self._fault(f"In {self._name}, onFailure was changed on {placed.event}.")
        if hooks.level == PLUGIN_LEVEL:
            return
        if fault := hookfile.unloadable(read_exact(hooks.file) or "", self._name):
            self._fault(*fault)

    def _may_run(self, first: tuple[str, ...]) -> bool:
        if first == ON_PATH or self._hooks.level != PROJECT_LEVEL:
            return True
        checkout = self._checkout
        if find_worktree(str(checkout)) and Git(checkout).ask("ls-files", "--", self._name):
            self._fault(f"{self._name} is in git, and names a path of one machine.")
        elif any(hook_trial.may_have_come_with(top, first) for top in (self._root, checkout)):
            self._fault(
                f"The hooks were not run, since {first[0]} may have come with the project.",
                f"If you installed it, run `doctor` with that program. If not: {self._again}",
            )
        else:
            return True
        self.health.program = first[0]
        return False

    def _program(self, first: tuple[str, ...]) -> tuple[str, ...]:
        """The one that the hooks should reach; empty if there is none."""
        if first != ON_PATH and _is_program(first[0]):
            broken = hook_trial.version_of(first, self._root).fault
            if not broken:
                return first
            self._fault(f"{first[0]} {broken.rstrip('.')}.")
        on_path = hook_trial.on_hosts_path()
        return (on_path,) if on_path else ()

    def _try(self, first: tuple[str, ...]) -> None:
        health, program = self.health, self._program(first)
        health.program = program[0] if program else None
        commands = self._plugin_command(program) if self._setup.plugin else self._commands(first)
        outcomes = hook_trial.try_commands(commands, self._root, program)
        failures = _failures(outcomes)
        versions = [each.version for each in outcomes.values() if each.version and not each.fault]
        if failures:
            answered = len(versions) or "none"
            health.ran = f"{plural(len(outcomes), 'command')}; passdown answered {answered}"
        elif outcomes:
            health.version = versions[0]
            health.ran = f"{plural(len(outcomes), 'command')}, reaching passdown {health.version}"
        if program or health.version:
            for failure in failures:
                self._fault(failure)
        elif first == ON_PATH:
            fix = "Put passdown on PATH, for example with `uv tool install`."
            self._fault("passdown is not on PATH, so the hooks do nothing.", fix)
        else:
            gone = "" if _is_program(first[0]) else f"{first[0]} is gone and "
            fix = f"Install passdown to stay, as with `uv tool install`. {self._again}"
            self._fault(f"{gone}passdown is not on PATH, so the hooks do nothing.", fix)

    def _commands(self, first: tuple[str, ...]) -> list[Command]:
        exact, edited = {}, []
        for placed in self._hooks.hooks:
            if _scripts(placed.hook) in map(_scripts, self._spellings(placed, first)):
                exact[placed.event] = self._setup.command_line(placed.hook)
            else:
                edited.append(placed.event)
        if edited:
            said = f"In {self._name}, these are not as passdown writes them, and were not run:"
            self._fault(f"{said} {listing(edited, 8)}.")
        return [Command(*pair) for pair in exact.items()]

    def _spellings(self, placed: Placed, first: tuple[str, ...]) -> list[dict[str, Any]]:
        """Each definition that this release or 0.1.0 could have written for the event."""
        setup, hooks, event = self._setup, self._hooks, placed.event
        if event not in setup.events:
            return []
        call = setup.call(event, first, hooks.level)
        if hooks.level == PLUGIN_LEVEL:
            script = (hooks.file.parent / "hook.sh").as_posix()
            kind = HOSTS[hooks.host].load("events").KINDS[event]
            command = f'sh "{script}" {hooks.host} {event} {kind}'
            return [setup.hook(event, call, False) | {"command": command}]
        call = call._replace(interpreter=named_interpreter(str(placed.hook["command"])))
        return [
            setup.hook(event, call._replace(warns=warns), windows)
            for warns, windows in product({call.warns, False}, (False, True))
        ]

    def _plugin_command(self, program: tuple[str, ...]) -> list[Command]:
        """The command that a JavaScript file starts. Its own code is never run."""
        hooks = self._hooks
        kinds = HOSTS[hooks.host].load("events").KINDS
        event = next(name for name, kind in kinds.items() if kind == "before")
        arguments = self._setup.call(event, ON_PATH, hooks.level).arguments.split()
        return [Command(event, [*program, *arguments])] if program else []


def _is_program(path: str) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)


def _scripts(hook: dict[str, Any]) -> tuple[object, str]:
    """All of a definition that is run. A person may change its timeout."""
    return hook["command"], powershell_script(hook)


def _failures(outcomes: dict[str, Outcome]) -> list[str]:
    events: dict[str, list[str]] = {}
    for event, outcome in outcomes.items():
        if outcome.fault or not outcome.version:
            events.setdefault(outcome.fault or "did nothing", []).append(event)
    return [
        f"The hook for {listing(names, 3)} {fault.rstrip('.')}." for fault, names in events.items()
    ]
