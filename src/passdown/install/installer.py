"""What `init` puts into a project, and what `uninstall` takes out."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from passdown.base.errors import PassdownError
from passdown.install import hookfile, mcpfile, texts
from passdown.install.definitions import ON_PATH, hook_table, installed_program
from passdown.install.file_edits import FileEdits
from passdown.install.layout import HOSTS, PLUGIN, hooks_root
from passdown.records.caller import require_person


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


def plan_host(plan: FileEdits, host: str, handoff: str, *, shared: bool) -> Installed:
    layout, notes = HOSTS[host], []
    if not shared and _committed_hooks(plan, host):
        shared = True
        notes.append(f"{layout.shared} has committed hooks, so they stay the only set.")
    name = layout.shared if shared else layout.personal
    _require_within(plan, name)
    private = not shared and _can_be_private(plan, host, name)
    program = installed_program() if private else ON_PATH
    if name == PLUGIN:
        if not _put_whole(plan, name, texts.plugin(program)):
            raise PassdownError(
                f"{name} was edited, or is not passdown's.", "Move it away and try again."
            )
    else:
        table = hook_table(host, program)
        plan.put(name, hookfile.add(plan.read(name), name, table, plan.vacant(name)))
    plan.hide(name, private)
    for other in layout.hook_files:
        if other != name and plan.within_project(other):
            _remove_hooks(plan, other)
    if not private and not shared:
        notes.append(f"git sees {name}, so its hooks look for passdown on PATH only.")
    if not private and not shutil.which("passdown"):
        notes.append("passdown is not on PATH, and these hooks do nothing until it is.")
    if fault := hookfile.unloadable(plan.read(name) or "", name):
        notes.append(" ".join(fault))
    if (main := hooks_root(host, plan.root)) != plan.root:
        notes.append(f"In a linked worktree Codex uses the hooks of {main}. Run init there too.")
    skill: str | None = layout.skill
    if _put_whole(plan, layout.skill, texts.skill(host, handoff)):
        plan.hide(layout.skill, not shared and not plan.tracked(layout.skill))
    else:
        skill = None
        notes.append(f"{layout.skill} is your own, and was left as it is.")
    return Installed(host, name, not private, skill, layout.trust_step, notes)


def plan_mcp(plan: FileEdits, hooks: Installed) -> None:
    """Register our server beside a host's hooks, as personal or as shared as they are."""
    file = mcpfile.FILES[hooks.host]
    _require_within(plan, file.name)
    text, vacant = plan.read(file.name), plan.vacant(file.name)
    private = not hooks.shared and not plan.tracked(file.name)
    if private and file.name != hooks.file and plan.git and not plan.ignored(file.name):
        private = mcpfile.remove(text, file, vacant) is None
    text = mcpfile.add(text, file, installed_program() if private else ON_PATH, vacant)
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
    file = mcpfile.FILES[host]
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
    plan, kept = FileEdits(root), []
    names = [n for host in hosts or HOSTS for n in (*HOSTS[host].hook_files, HOSTS[host].skill)]
    names = list(dict.fromkeys(names + [mcpfile.FILES[host].name for host in hosts or HOSTS]))
    for name in filter(plan.within_project, names if hosts else [*names, texts.AGENTS_FILE]):
        try:
            _remove_ours(plan, name)
        except PassdownError as error:
            # One broken file must not keep the other hosts' hooks in place.
            if (root / name).is_file() and b"passdown" in (root / name).read_bytes():
                kept.append(str(error))
    files = plan.apply()
    if not hosts and not kept:
        plan.forget()
    return Removed(files, kept)


def _without_mcp(plan: FileEdits, name: str) -> str | None:
    text = plan.read(name)
    for file in mcpfile.FILES.values():
        if file.name == name:
            text = mcpfile.remove(text, file, plan.vacant(name))
    return "" if text is None and name in plan.ledger.paths else text


def _remove_ours(plan: FileEdits, name: str) -> None:
    plan.put(name, _without_mcp(plan, name))
    if name.endswith(".json") and any(name in layout.hook_files for layout in HOSTS.values()):
        _remove_hooks(plan, name)
        return
    if any(name == file.name for file in mcpfile.FILES.values()):
        plan.vacant(name).clear()
        plan.hide(name, False)
        return
    text = plan.read(name)
    if name == texts.AGENTS_FILE:
        if text and (rest := texts.without_block(text, texts.AGENTS_MARKERS)) != text:
            plan.put(name, rest if rest or name in plan.ledger.paths else None)
        return
    if text and texts.is_untouched(text):
        plan.put(name, None)
    elif text and name == PLUGIN:
        raise PassdownError(f"{name} was edited, so it was kept.", "Delete it to stop its hooks.")
    plan.hide(name, False)


def _remove_hooks(plan: FileEdits, name: str) -> None:
    plan.put(name, hookfile.remove(plan.read(name), name, plan.vacant(name)))
    plan.vacant(name).clear()
    plan.hide(name, False)


def _require_within(plan: FileEdits, name: str) -> None:
    if not plan.within_project(name):
        raise PassdownError(
            f"{plan.root / name} is in your home's own settings, or leads out of the project.",
            "Run `passdown init` in a project's folder, or choose other hosts with --host.",
        )


def _put_whole(plan: FileEdits, name: str, text: str) -> bool:
    """Write a file that is wholly ours. Returns False if it is the user's."""
    if not plan.within_project(name):
        return False
    present = plan.read(name)
    if present is not None and not texts.is_untouched(present):
        return False
    if present is None or present.replace("\r\n", "\n") != text:
        plan.put(name, text)
    return True


def _committed_hooks(plan: FileEdits, host: str) -> bool:
    """A teammate's plain `init` must not take the team's hooks away."""
    name = HOSTS[host].shared
    mark = "Written by passdown init" if name == PLUGIN else f"passdown hook {host} --event"
    if not plan.within_project(name) or mark not in (plan.read(name) or ""):
        return False
    return mark.encode() in plan.committed(name)


def _can_be_private(plan: FileEdits, host: str, name: str) -> bool:
    """Whether the file can be kept out of git without hiding settings that the user may commit."""
    if plan.tracked(name):
        return False
    if plan.git is None or name == PLUGIN or name != HOSTS[host].shared or plan.ignored(name):
        return True
    return hookfile.remove(_without_mcp(plan, name), name, plan.vacant(name)) is None
