"""The settings' commands that a person has seen in this clone. No other is run unasked."""

from __future__ import annotations

import contextlib
import hashlib
import json
from collections.abc import Collection, Iterable, Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

from passdown.contract.findings import Finding
from passdown.project import Project
from passdown.records.record import named_record, recent_records
from passdown.settings import Settings
from passdown.store.layout import SEEN_COMMANDS, SETTINGS, clone_store_paths, find_worktree
from passdown.store.store import Store
from passdown.tasks.files import TASKS

UNSEEN = "command_unseen"
JUST_SEEN = "command_accepted"  # in a session's record, until that session is verified again
REVISION = "revision"
_UNASKED = ContextVar("unasked", default=False)


class Command(NamedTuple):
    setting: str
    text: str  # whole, quoted and in ASCII, so that no two commands look alike

    def __str__(self) -> str:
        return f"{self.setting} = {self.text}"

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()

    @property
    def finding(self) -> Finding:
        fix = "Tell the person. If it is safe to run, they reply `passdown accept`."
        found = f"{self}, which was not run"
        expected = "commands that a person has seen in this clone"
        return Finding(UNSEEN, SETTINGS, expected, found, fix, "changed")


@contextlib.contextmanager
def unasked() -> Iterator[None]:
    """For what no person typed: a hook, an MCP call, a status line, or an agent's own command."""
    token = _UNASKED.set(True)
    try:
        yield
    finally:
        _UNASKED.reset(token)


def is_unasked() -> bool:
    return _UNASKED.get()


def commands_of(settings: Settings) -> list[Command]:
    """Those that verifying and sealing run."""
    commands = []
    if settings.revision:
        commands.append(Command(REVISION, json.dumps(settings.revision)))
    for name, tool in settings.tools.items():
        if tool.version:
            commands.append(Command(f"tools.{name}.version", json.dumps(tool.version)))
        if tool.mcp:
            passed = f" with env = {json.dumps(tool.env)}" if tool.env else ""
            commands.append(Command(f"tools.{name}.mcp", json.dumps(tool.mcp) + passed))
    return commands


def among(commands: Iterable[Command], findings: Collection[Finding]) -> list[Command]:
    """Those that the findings name as unseen."""
    return [command for command in commands if command.finding in findings]


def unseen_commands(project: Project) -> list[Command]:
    commands = commands_of(project.settings)
    if not commands:
        return []
    seen = set(_seen(project))
    harness = named_record(project.store)
    if harness and not harness.context.attended:  # a person started it, and it has run them
        seen.update(_digests(commands_of(harness.settings)))
    return [command for command in commands if command.digest not in seen]


def mark_seen(project: Project, commands: Iterable[Command]) -> bool:
    """Returns whether that could be stored."""
    seen = dict.fromkeys([*_seen(project), *_digests(commands)])
    return _stores(project)[0].write(SEEN_COMMANDS, list(seen), durable=True)


def start_list(project: Project) -> None:
    """Settle what 0.1.0 ran here, so that a command that comes later is not taken for one."""
    if not _stores(project)[0].path(SEEN_COMMANDS).exists():
        mark_seen(project, [])


def _digests(commands: Iterable[Command]) -> list[str]:
    return [command.digest for command in commands]


def _stores(project: Project) -> list[Store]:
    if find_worktree(str(project.root)) is None:
        return [project.store]  # which `continue` keeps out of the person's folder
    return [Store(project.root, Path(path)) for path in clone_store_paths(str(project.root))]


def _seen(project: Project) -> list[str]:
    # Never `recall`: the spare store lies among the project's files, so a commit could bring one.
    stores = _stores(project)
    if stores[0].path(SEEN_COMMANDS).exists():
        return stores[0].read(SEEN_COMMANDS, list[str]) or []
    return _digests(_run_by_first_release(stores, project))


def _run_by_first_release(stores: list[Store], project: Project) -> list[Command]:
    """0.1.0 kept no list. Its sessions' records hold their settings, and say no `scope`."""
    records = [record for store in stores for record in recent_records(store)]
    if not records and _was_set_up(project):
        return commands_of(project.settings)
    earlier = [record.settings for record in records if record.scope is None]
    return [command for each in earlier for command in commands_of(each)]


def _was_set_up(project: Project) -> bool:
    """`init` names the merge driver for the project's tasks, where no commit can."""
    git = project.git
    if git is None:
        return False
    file = git.folder / git.text("rev-parse", "--git-path", "info/attributes")
    line = f"/{git.prefix()}{TASKS}/*.json merge=passdown".encode(errors="replace")
    return file.is_file() and line in file.read_bytes().splitlines()
