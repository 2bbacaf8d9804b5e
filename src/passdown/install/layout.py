"""Which hosts a project has, and where each looks for its hooks."""

from __future__ import annotations

from pathlib import Path

from passdown.hosts.setup import Setup, setup_of
from passdown.hosts.table import HOSTS
from passdown.store.layout import find_worktree
from passdown.system.git import Git


def find_hosts(root: Path) -> list[str]:
    """The hosts that are on PATH, or have their folder in the project."""
    return [host for host in HOSTS if setup_of(host).is_on_path() or (root / f".{host}").is_dir()]


def reader_of(hook_file: str) -> Setup:
    """The file is one of a project's, or the user's own by its full path."""
    for setup in map(setup_of, HOSTS):
        if hook_file in (*HOSTS[setup.name].hook_files, str(setup.home() / setup.user_hooks)):
            return setup
    raise LookupError(hook_file)


def hooks_root(host: str, root: Path) -> Path:
    """In a linked worktree, a host may take its hooks and their trust from the main checkout."""
    return main_checkout(root) if setup_of(host).uses_main_checkout else root


def main_checkout(root: Path) -> Path:
    """The project's folder there, if this is a linked worktree."""
    top = find_worktree(str(root))
    if top is None or not Path(top, ".git").is_file():
        return root
    common = (root / (Git(root).ask("rev-parse", "--git-common-dir") or ".")).resolve()
    return common.parent / root.relative_to(top) if common.name == ".git" else root
