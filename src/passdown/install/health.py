"""What `doctor` finds. It changes nothing, and runs none of the settings' commands."""

from __future__ import annotations

import os
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct

from passdown.base.errors import PassdownError
from passdown.hooks.in_use import uses_passdown
from passdown.hosts.setup import setup_of
from passdown.hosts.table import HOSTS, PROJECT_LEVEL
from passdown.install import hookfile
from passdown.install.file_edits import read_exact
from passdown.install.hook_health import Examination, Fault, SetHealth
from passdown.install.hook_sets import HookSet, installed_hooks
from passdown.install.hook_trial import FIRST_RELEASE, is_in_a_cache
from passdown.install.layout import find_hosts, hooks_root, main_checkout
from passdown.install.outdated import Advice, find_outdated
from passdown.project import Project
from passdown.records.record import recent_records
from passdown.settings import load_settings
from passdown.store.layout import SETTINGS, find_worktree, fired_path, store_path
from passdown.store.sparse import require_checked_out
from passdown.store.store import Store
from passdown.system.git import Git
from passdown.verifier.seen_commands import unseen_commands

_RECORDS_TRIED = 20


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
    sets: list[SetHealth] = []  # every copy of the hooks; the fields above are the first's
    borrowed: str | None = None  # another host's file, whose hooks this one runs


class Health(Struct):
    ok: bool
    project: dict[str, str]
    hosts: list[HostHealth]
    problems: list[Problem]
    advice: list[Advice]  # none of it makes `ok` false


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
            faults = [Fault(error.message, error.fix)]
        problems += [Problem(health.host, *fault) for fault in faults]
    problems += _borrow_hooks(hosts)
    # A host without hooks may be a choice, unless that leaves the project with none.
    if found and not problems and not any(health.installed for health in hosts):
        problems.append(Problem("hooks", "No host has passdown's hooks.", "Run `passdown init`."))
    levels = {each.level for health in hosts for each in health.sets}
    if levels and PROJECT_LEVEL not in levels and not uses_passdown(str(root)):
        said = f"They do nothing here, since there is no {SETTINGS} and no sealed handoff."
        problems.append(Problem("hooks", said, "Run `passdown init`."))
    advice = [*find_outdated(root), *_cached_programs(hosts), *_unseen_commands(root)]
    return Health(not problems, project, hosts, problems, advice)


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
    tried = min(len(store.newest("sessions")), _RECORDS_TRIED)
    if damaged := tried - len(list(recent_records(store, _RECORDS_TRIED))):
        return f"{store.folder}; unreadable session records: {damaged}"
    return str(store.folder)


def _examine_host(root: Path, health: HostHealth) -> list[Fault]:
    fired = fired_path(store_path(str(root)), health.host)
    if os.path.exists(fired):
        moment = datetime.fromtimestamp(os.path.getmtime(fired), UTC)
        health.last_fired = moment.strftime("%Y-%m-%dT%H:%M:%SZ")
    sets, faults = _sets_that_fire(root, health.host)
    for hooks, checkout in sets:
        examination = Examination(hooks, root, checkout)
        examination.run()
        health.sets.append(examination.health)
        faults += examination.faults
    files = [each.file for each in health.sets if each.level == PROJECT_LEVEL]
    if len(files) > 1:
        said = f"Hooks in both {' and '.join(files)} fire twice."
        faults.append(Fault(said, f"Run `passdown init --host {health.host}`."))
    if health.sets:
        first = health.sets[0]
        health.installed = True
        health.file, health.program = first.file, first.program
        health.trusted, health.trust_detail = first.trusted, first.trust_detail
    return list(dict.fromkeys(faults))


def _sets_that_fire(root: Path, host: str) -> tuple[list[tuple[HookSet, Path]], list[Fault]]:
    """Each with its checkout: in a linked worktree, they may be the main checkout's."""
    setup, title, main = setup_of(host), HOSTS[host].title, main_checkout(root)
    checkout = hooks_root(host, root)
    sets = [(hooks, checkout) for hooks in installed_hooks(root, host)]
    if main == root or any(hooks.level == PROJECT_LEVEL for hooks, _ in sets):
        return sets, []
    mains = [hooks for hooks in installed_hooks(main, host) if hooks.level == PROJECT_LEVEL]
    if setup.reaches_worktrees:
        personal = main / HOSTS[host].personal
        sets = [(hooks, main) for hooks in mains if hooks.file == personal] + sets
    if sets:
        return sets, []
    name = HOSTS[host].shared
    if setup.uses_main_checkout and hookfile.our_hooks(read_exact(root / name), name):
        said = f"In a linked worktree {title} uses only the main checkout's hooks."
        return [], [Fault(said, f"Run `passdown init --host {host}` in {main}.")]
    if mains:
        said = f"The main checkout's hooks do not reach this worktree, so {title} is unguarded."
        fix = f"Run `passdown init --host {host}` here, or add `--user` for every worktree."
        return [], [Fault(said, fix)]
    return [], []


def _borrow_hooks(hosts: list[HostHealth]) -> Iterator[Problem]:
    """One host may run another's hooks, which 0.1.0 answered in the wrong terms."""
    for health in hosts:
        lender = next((h for h in hosts if h.host == HOSTS[health.host].runs_hooks_of), None)
        if not health.found or health.installed or lender is None:
            continue
        if borrowed := next((each for each in lender.sets if each.level == PROJECT_LEVEL), None):
            health.borrowed = borrowed.file
            if borrowed.version == FIRST_RELEASE:
                said = f"It runs the hooks in {borrowed.file}, and 0.1.0 gives it no briefing."
                yield Problem(health.host, said, f"Run `passdown init --host {lender.host}`.")


def _cached_programs(hosts: list[HostHealth]) -> Iterator[Advice]:
    for health in hosts:
        if health.program and is_in_a_cache(health.program):
            said = f"{health.program} is in a cache, and the hooks end when that is pruned."
            fix = "Install passdown to stay, as with `uv tool install`, and run `init` again."
            yield Advice(health.host, said, fix)


def _unseen_commands(root: Path) -> Iterator[Advice]:
    try:
        commands = unseen_commands(Project(root))
    except PassdownError:  # broken settings are a problem, and are reported as one
        return
    for command in commands:
        fix = "If it is safe to run, run `passdown accept`."
        yield Advice("settings", f"Hooks will not run {command} until it is accepted.", fix)
