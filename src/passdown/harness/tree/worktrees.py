"""Scratch worktrees, for tasks that run side by side and for replays."""

from __future__ import annotations

import os
import shutil
import tempfile
from pathlib import Path

from passdown.handoff.register import REGISTER
from passdown.project import Project
from passdown.store.layout import DATA_DIR, SETTINGS, find_worktree
from passdown.system.atomic import write_atomic
from passdown.system.git import Git
from passdown.tasks.files import TASKS

CHECKOUT_VARIABLE = "PASSDOWN_CHECKOUT"  # tells `setup` where the user's own files are


def scratch_folder() -> str:
    """Not under the git directory, which some hosts will not write to. It does not exist yet."""
    return os.path.join(
        os.path.realpath(tempfile.gettempdir()), f"passdown-tree-{os.urandom(6).hex()}"
    )


def job_folder(project: Project) -> str:
    """Beside the checkout if it can be, so that a path such as `../lib` means the same in both."""
    folder = scratch_folder()
    parent = os.path.dirname(os.path.realpath(find_worktree(str(project.root)) or project.root))
    if find_worktree(parent) or not os.access(parent, os.W_OK):
        return folder
    return os.path.join(parent, os.path.basename(folder))


def add_tree(project: Project, git: Git, folder: str, commit: str, task: str) -> Project:
    """Check a commit out in `folder`, and open the same project there."""
    Path(folder).mkdir(mode=0o700)
    git.run("worktree", "add", "-q", "--detach", folder, commit)
    root = Path(folder, git.prefix())
    (root / DATA_DIR).mkdir(parents=True, exist_ok=True)
    tree = Project(root, project.handoff_name, project.settings)
    share_files(project, tree, task)
    return tree


def share_files(project: Project, tree: Project, task: str) -> None:
    """The user's tree has the newest of passdown's own files, committed or not."""
    for name in (SETTINGS, REGISTER, project.handoff_name, f"{TASKS}/{task}.json"):
        if (project.root / name).is_file():
            if (tree.root / name).is_symlink() and tree.handoff_target == name:
                (tree.root / name).unlink()  # a link that leaves the tree
            write_atomic(tree.root / name, (project.root / name).read_bytes(), durable=False)


def remove_tree(git: Git, folder: str) -> None:
    if git.ask("worktree", "remove", "--force", "--force", folder) is None:
        shutil.rmtree(folder, ignore_errors=True)
        git.ask("worktree", "remove", "--force", "--force", folder)
