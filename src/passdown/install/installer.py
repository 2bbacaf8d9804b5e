"""What `init` puts into a project, and what `uninstall` takes out.

Personal hooks name this installation by its full path, and fall back on PATH. Shared ones use PATH
alone. So does a host's only settings file, if it holds the user's own settings and git does not
ignore it, so that no machine's path can be committed. Without the store, `uninstall` also removes
what was there and empty before, such as an empty `hooks` object.
"""

from __future__ import annotations

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct

from passdown.base.errors import PassdownError
from passdown.hosts.hook_commands import ON_PATH
from passdown.hosts.setup import Setup, setup_of
from passdown.hosts.table import HOSTS, PROJECT_LEVEL, Host
from passdown.install import hookfile, mcpfile, texts
from passdown.install.file_edits import FileEdits
from passdown.install.layout import hooks_root
from passdown.install.program import cache_notes, installed_program
from passdown.records.caller import require_person

_Step = tuple[str, Callable[[FileEdits, str], None]]


class Installed(Struct):
    host: str
    file: str
    shared: bool  # git sees the file, so it names no path of this machine
    skill: str | None
    trust_step: str
    notes: list[str]
    mcp: str | None = None  # the file that registers our MCP server


class Removed(Struct):
    files: dict[str, str]
    kept: list[str]  # what still holds something of ours, and why
    left: list[str] = []  # hooks at other levels, and how each is removed


def plan_host(plan: FileEdits, name: str, handoff: str, *, shared: bool) -> Installed:
    host = HOSTS[name]
    setup = setup_of(name)
    notes = []
    if not shared and _committed_hooks(plan, host):
        shared = True
        notes.append(f"{host.shared} has committed hooks, so they stay the only set.")
    file = host.shared if shared else host.personal
    _require_within(plan, file)
    private = not shared and _can_be_private(plan, host, file)
    _plan_hooks(plan, host, file, private=private)
    if not private and not shared:
        notes.append(f"git sees {file}, so its hooks look for passdown on PATH only.")
    notes += _obstacles(plan, host, file, private=private)
    skill = _plan_skill(plan, host, handoff, shared=shared)
    if skill is None:
        notes.append(f"{host.skill} is your own, and was left as it is.")
    return Installed(name, file, not private, skill, setup.trust_step, notes)


def _plan_hooks(plan: FileEdits, host: Host, file: str, *, private: bool) -> None:
    """Put them in this file, and in no other of the host's."""
    program = installed_program() if private else ON_PATH
    put_hooks(plan, setup_of(host.name), file, program, PROJECT_LEVEL)
    plan.hide(file, private)
    for other in host.hook_files:
        if other != file and plan.within_project(other):
            _remove_hooks(plan, other)


def put_hooks(plan: FileEdits, setup: Setup, file: str, program: Sequence[str], level: str) -> None:
    if not setup.plugin:
        table = setup.hook_table(program, level=level)
        plan.put(file, hookfile.add(plan.read(file), file, table, plan.vacant(file)))
    elif not put_whole(plan, file, texts.plugin(setup, program, level)):
        raise PassdownError(
            f"{file} was edited, or is not passdown's.", "Move it away and try again."
        )


def _obstacles(plan: FileEdits, host: Host, file: str, *, private: bool) -> list[str]:
    """What will keep the new hooks from running."""
    notes = cache_notes() if private else []
    if not private and not shutil.which("passdown"):
        notes.append("passdown is not on PATH, and these hooks do nothing until it is.")
    if fault := hookfile.unloadable(plan.read(file) or "", file):
        notes.append(" ".join(fault))
    if (main := hooks_root(host.name, plan.root)) != plan.root:
        notes.append(
            f"In a linked worktree {host.title} uses the hooks of {main}. Run init there too."
        )
    return notes


def _plan_skill(plan: FileEdits, host: Host, handoff: str, *, shared: bool) -> str | None:
    """The skill's file, or None if that is the user's own."""
    if not put_whole(plan, host.skill, texts.skill(setup_of(host.name), handoff)):
        return None
    plan.hide(host.skill, not shared and not plan.tracked(host.skill))
    return host.skill


def plan_mcp(plan: FileEdits, hooks: Installed) -> None:
    """Register our server beside a host's hooks, as personal or as shared as they are."""
    setup = setup_of(hooks.host)
    file = setup.mcp
    _require_within(plan, file.name)
    text = plan.read(file.name)
    vacant = plan.vacant(file.name)
    private = not hooks.shared and not plan.tracked(file.name)
    if private and file.name != hooks.file and plan.git and not plan.ignored(file.name):
        private = mcpfile.remove(text, file, vacant) is None
    text = mcpfile.add(text, setup, installed_program() if private else ON_PATH, vacant)
    if text is None:
        hooks.notes.append(
            f"The passdown server in {file.name} is your own, and was left as it is."
        )
        return
    plan.put(file.name, text)
    plan.hide(file.name, private)
    hooks.mcp = file.name
    if not private and not hooks.shared:
        hooks.notes.append(f"git sees {file.name}, so it looks for passdown on PATH only.")


def has_mcp(plan: FileEdits, host: str) -> bool:
    file = setup_of(host).mcp
    try:
        text = plan.read(file.name) if plan.within_project(file.name) else None
        return mcpfile.remove(text, file, {}) != text
    except PassdownError:
        return False


def plan_agents_paragraph(plan: FileEdits, handoff: str) -> None:
    _require_within(plan, texts.AGENTS_FILE)
    paragraph = texts.AGENTS_PARAGRAPH.format(handoff=handoff)
    text = texts.with_block(plan.read(texts.AGENTS_FILE), texts.AGENTS_MARKERS, paragraph)
    plan.put(texts.AGENTS_FILE, text)


def uninstall(root: Path, hosts: Sequence[str] = ()) -> Removed:
    """With no hosts named, all of them and the AGENTS.md paragraph."""
    require_person("uninstall")
    plan = FileEdits(root)
    steps: list[_Step] = []
    for name in hosts or HOSTS:
        host = HOSTS[name]
        setup = setup_of(name)
        steps += removal_steps(setup, host.hook_files, host.skill)
        if setup.mcp.name not in host.hook_files and not _serves_another(plan, name, hosts):
            steps.append((setup.mcp.name, _forget_edits))
    if not hosts:
        steps.append((texts.AGENTS_FILE, _remove_paragraph))
    kept = take_out(plan, steps)
    files = plan.apply()
    if not hosts and not kept:
        plan.forget()
    return Removed(files, kept)


def removal_steps(setup: Setup, hook_files: Sequence[str], skill: str) -> list[_Step]:
    remove_hooks = _remove_plugin if setup.plugin else _remove_hooks
    return [*((file, remove_hooks) for file in hook_files), (skill, _remove_skill)]


def take_out(plan: FileEdits, steps: list[_Step]) -> list[str]:
    """Returns what has to stay, and why."""
    kept = []
    for file, remove in dict(steps).items():
        if not plan.within_project(file):
            continue
        try:
            plan.put(file, _without_mcp(plan, file))
            remove(plan, file)
        except PassdownError as error:
            # One broken file must not keep the other hosts' hooks in place.
            path = plan.root / file
            if path.is_file() and b"passdown" in path.read_bytes():
                kept.append(str(error))
    return kept


def _serves_another(plan: FileEdits, name: str, leaving: Sequence[str]) -> bool:
    """Whether a host that keeps its hooks reads the same MCP file."""
    staying = [host for host in HOSTS.values() if leaving and host.name not in leaving]
    for host in staying:
        if setup_of(host.name).mcp == setup_of(name).mcp:
            files = [plan.root / file for file in host.hook_files]
            if any(file.is_file() and b"passdown hook" in file.read_bytes() for file in files):
                return True
    return False


def _without_mcp(plan: FileEdits, name: str) -> str | None:
    text = plan.read(name)
    for host in HOSTS:
        file = setup_of(host).mcp
        if file.name == name:
            text = mcpfile.remove(text, file, plan.vacant(name))
    return "" if text is None and name in plan.ledger.paths else text


def _remove_paragraph(plan: FileEdits, name: str) -> None:
    text = plan.read(name)
    if text and (rest := texts.without_block(text, texts.AGENTS_MARKERS)) != text:
        plan.put(name, rest if rest or name in plan.ledger.paths else None)


def _remove_skill(plan: FileEdits, name: str) -> None:
    if texts.is_untouched(plan.read(name) or ""):
        plan.put(name, None)
    plan.hide(name, False)


def _remove_plugin(plan: FileEdits, name: str) -> None:
    if text := plan.read(name):
        if not texts.is_untouched(text):
            raise PassdownError(
                f"{name} was edited, so it was kept.", "Delete it to stop its hooks."
            )
        plan.put(name, None)
    plan.hide(name, False)


def _remove_hooks(plan: FileEdits, name: str) -> None:
    plan.put(name, hookfile.remove(plan.read(name), name, plan.vacant(name)))
    _forget_edits(plan, name)


def _forget_edits(plan: FileEdits, name: str) -> None:
    plan.vacant(name).clear()
    plan.hide(name, False)


def _require_within(plan: FileEdits, name: str) -> None:
    if not plan.within_project(name):
        raise PassdownError(
            f"{plan.root / name} is in your home's own settings, or leads out of the project.",
            "Run `passdown init` in a project's folder, or choose other hosts with --host.",
        )


def put_whole(plan: FileEdits, name: str, text: str) -> bool:
    """Write a file that is wholly ours. Returns False if it is the user's."""
    if not plan.within_project(name):
        return False
    present = plan.read(name)
    if present is not None and not texts.is_untouched(present):
        return False
    if present is None or present.replace("\r\n", "\n") != text:
        plan.put(name, text)
    return True


def _committed_hooks(plan: FileEdits, host: Host) -> bool:
    """A teammate's plain `init` must not take the team's hooks away."""
    name = host.shared
    mark = f"passdown hook {host.name} --event"
    if setup_of(host.name).plugin:
        mark = "Written by passdown init"
    if not plan.within_project(name) or mark not in (plan.read(name) or ""):
        return False
    return mark.encode() in plan.committed(name)


def _can_be_private(plan: FileEdits, host: Host, name: str) -> bool:
    """Whether the file can be kept out of git without hiding settings that the user may commit."""
    if plan.tracked(name):
        return False
    if plan.git is None or setup_of(host.name).plugin or name != host.shared or plan.ignored(name):
        return True
    return hookfile.remove(_without_mcp(plan, name), name, plan.vacant(name)) is None
