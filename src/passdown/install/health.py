"""What `doctor` finds. It changes nothing, and runs none of the project's commands."""

from __future__ import annotations

import os
import shutil
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from passdown.base.errors import PassdownError
from passdown.hosts.hook_commands import ON_PATH, named_program
from passdown.hosts.setup import Placed, Setup, Trust, plugin_program, setup_of
from passdown.hosts.table import HOSTS
from passdown.install import hookfile, texts
from passdown.install.file_edits import read_exact
from passdown.install.layout import find_hosts, hooks_root
from passdown.install.outdated import Advice, find_outdated
from passdown.records.record import recent_records
from passdown.settings import load_settings
from passdown.store.layout import SETTINGS, find_worktree
from passdown.store.sparse import require_checked_out
from passdown.store.store import Store
from passdown.system.git import Git


class Problem(Struct):
    subject: str
    problem: str
    fix: str


class HostHealth(Struct):
    host: str
    found: bool
    installed: bool = False
    file: str | None = None
    program: str | None = None  # what the hooks would start, if anything
    trusted: str = "unknown"
    trust_detail: str = ""
    last_fired: str | None = None


class Health(Struct):
    ok: bool
    project: dict[str, str]
    hosts: list[HostHealth]
    problems: list[Problem]
    advice: list[Advice]  # none of it makes `ok` false


class _Found(NamedTuple):
    """A host's installed hooks."""

    file: str
    named: str | None  # the path that they try before PATH
    hooks: list[Placed]
    faults: list[tuple[str, str]]


def examine(root: Path) -> Health:
    project, problems = {}, []
    for subject, check in (("git", _git), ("settings", _settings), ("store", _store)):
        try:
            project[subject] = check(root)
        except PassdownError as error:
            project[subject] = "broken"
            problems.append(Problem(subject, error.message, error.fix))
    found = find_hosts(root)
    hosts = [HostHealth(host, host in found) for host in HOSTS]
    for health in hosts:
        try:
            faults = _examine_host(root, health)
        except PassdownError as error:
            faults = [(error.message, error.fix)]
        problems += [Problem(health.host, *fault) for fault in faults]
    # A host without hooks may be a choice, unless that leaves the project with none.
    if found and not problems and not any(health.installed for health in hosts):
        problems.append(Problem("hooks", "No host has passdown's hooks.", "Run `passdown init`."))
    return Health(not problems, project, hosts, problems, find_outdated(root))


def _git(root: Path) -> str:
    if find_worktree(str(root)) is None:
        return "no repository; content hashes are used"
    require_checked_out(root)
    git = Git(root)
    git.require_supported()
    git.run("ls-files", "--", SETTINGS)  # reads the repository and its index
    return git.text("--version").removeprefix("git ")


def _settings(root: Path) -> str:
    settings = load_settings(root)
    state = SETTINGS if (root / SETTINGS).exists() else f"no {SETTINGS}; the defaults apply"
    return state if settings.policy.enforce else f"{state}; enforce = false, so hooks only report"


def _store(root: Path) -> str:
    store = Store(root)
    nearest = next(path for path in (store.folder, *store.folder.parents) if os.path.lexists(path))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise PassdownError(
            f"{nearest} is not a folder that can be written, so sessions cannot be recorded.",
            "Make it one, or run this outside the agent's sandbox.",
        )
    damaged = min(len(store.newest("sessions")), 20) - len(list(recent_records(store, 20)))
    return (
        f"{store.folder}; unreadable session records: {damaged}" if damaged else str(store.folder)
    )


def _examine_host(root: Path, health: HostHealth) -> list[tuple[str, str]]:
    host = health.host
    fired = Store(root).folder / "fired" / host
    if os.path.exists(fired):
        moment = datetime.fromtimestamp(fired.stat().st_mtime, UTC)
        health.last_fired = moment.strftime("%Y-%m-%dT%H:%M:%SZ")
    again = f"Run `passdown init --host {host}`."
    if (main := hooks_root(host, root)) != root:
        again = f"Run `passdown init --host {host}` in {main}."
        if _has_hooks(root, host) and not _has_hooks(main, host):
            title = HOSTS[host].title
            return [(f"In a linked worktree {title} uses only the main checkout's hooks.", again)]
        root = main
    setup = setup_of(host)
    found = _find_plugin(root, setup, again) if setup.plugin else _find_hooks(root, setup, again)
    if found is None:
        return []
    health.file, named, hooks, faults = found
    health.installed = True
    health.program = (shutil.which(named) if named else None) or shutil.which("passdown")
    if health.program is None:
        gone = f"{named} is gone and passdown" if named else "passdown"
        fix = again if named else "Put passdown on PATH, for example with `uv tool install`."
        faults.append((f"{gone} is not on PATH, so the hooks do nothing.", fix))
    if named and _tracked(root, health.file):
        faults.append((f"{health.file} is in git, and names a path of one machine.", again))
    trust = _trust_of(setup, root, hooks)
    health.trusted = trust.state
    health.trust_detail = trust.why
    if trust.state == "no":
        faults.append((f"The hooks will not run: {trust.why}.", trust.fix))
    elif trust.fix:
        health.trust_detail = f"{trust.why.rstrip('.')}. {trust.fix}"
    return faults


def _trust_of(setup: Setup, root: Path, hooks: list[Placed]) -> Trust:
    try:
        return setup.trust(root, hooks)
    except PassdownError as error:
        return Trust("unknown", error.message, error.fix)


def _has_hooks(root: Path, host: str) -> bool:
    name = HOSTS[host].shared
    return bool(hookfile.our_hooks(read_exact(root / name), name))


def _tracked(root: Path, name: str) -> bool:
    return find_worktree(str(root)) is not None and bool(Git(root).ask("ls-files", "--", name))


def _find_plugin(root: Path, setup: Setup, again: str) -> _Found | None:
    name = HOSTS[setup.name].shared
    text = (read_exact(root / name) or "").replace("\r\n", "\n")
    program = plugin_program(text)
    if not program:
        return None
    faults = []
    if texts.is_untouched(text) and text != texts.plugin(setup, program):
        faults.append((f"{name} is from another release of passdown.", again))
    return _Found(name, None if tuple(program) == ON_PATH else program[0], [], faults)


def _find_hooks(root: Path, setup: Setup, again: str) -> _Found | None:
    sets = {n: hookfile.our_hooks(read_exact(root / n), n) for n in HOSTS[setup.name].hook_files}
    files = [name for name in sets if sets[name]]
    if not files:
        return None
    hooks = sets[files[0]]
    faults = _table_faults(root, setup, files[0], hooks, again)
    if len(files) > 1:
        faults.append((f"Hooks in both {' and '.join(files)} fire twice.", again))
    return _Found(files[0], named_program(str(hooks[0].hook["command"])), hooks, faults)


def _table_faults(
    root: Path, setup: Setup, name: str, hooks: list[Placed], again: str
) -> list[tuple[str, str]]:
    faults = []
    covered = {placed.event for placed in hooks if not placed.matcher}
    if missing := [event for event in setup.events if event not in covered]:
        faults.append((f"{name} has no unfiltered hook for {', '.join(missing)}.", again))
    table = setup.hook_table()
    for placed in hooks:
        wanted = table[placed.event][0]["hooks"][0] if placed.event in table else {}
        if placed.hook.get("onFailure") != wanted.get("onFailure"):
            faults.append((f"In {name}, onFailure was changed on {placed.event}.", again))
    if fault := hookfile.unloadable(read_exact(root / name) or "", name):
        faults.append(fault)
    return faults
